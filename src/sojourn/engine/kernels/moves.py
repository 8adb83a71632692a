"""Products with the transition matrix, held densely or as a list of edges.

Dense `moves` come in panels of four columns, `[column // 4, row, column % 4]`, and have no `links`.
Edges are grouped by the state that a product computes: group j is `links[j]` to `links[j + 1]`,
and the state at the other end of edge e is `links[states + 1 + e]`.
"""

import math
from typing import Any

from numba import types

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    floats,
    quad,
)
from sojourn.engine.simd.rings import to_real, total, zero
from sojourn.engine.simd.tables import look_up
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple, splat, split, where

#: The type of `links` for a dense matrix.
NO_LINKS = types.int64


@inlined
def padded(states: int) -> int:
    """`states` rounded up to whole quads."""
    return (states + QUAD - 1) & -QUAD


def _dense_product(
    moves: Parameters, links: int, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    for j in range(0, states, QUAD):
        panel = moves + j * states
        arriving = weights[0] * quad(panel, 0)
        for i in range(1, states):
            arriving += weights[i] * quad(panel, i * QUAD)
        result[j] = arriving


def _sparse_product(
    moves: Parameters, links: Integers, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    for j in range(states):
        first, count = links[j], links[j + 1] - links[j]
        scratch[0] = zero(weights)
        for e in range(count):
            scratch[e] = weights[links[states + 1 + first + e]] * moves[first + e]
        result[j] = total(scratch, count)


@chosen_by_type
def product(moves: Any, links: Any, states: Any, weights: Any, result: Any, scratch: Any) -> Any:
    """result[j] = Σᵢ weights[i] · moves[i, j]. It may write up to a quad's end."""
    return _dense_product if links == NO_LINKS else _sparse_product


@inlined
def cross(
    left: Lanes,
    left_count: int,
    left_stride: int,
    right: Lanes,
    right_count: int,
    right_stride: int,
    steps: int,
    sums: Parameters,
) -> None:
    """sums[i, j] += Σₜ left[t, i] · right[t, j], where rows of `sums` are padded to quads."""
    width = padded(right_count)
    for j in range(0, right_count, QUAD):
        for i in range(0, left_count, 2):
            other = min(i + 1, left_count - 1)
            upper = lower = quadruple(0.0)
            for t in range(steps):
                four = quad(right, t * right_stride + j)
                upper += left[t * left_stride + i] * four
                lower += left[t * left_stride + other] * four
            accumulate(sums, i * width + j, upper)
            if other > i:
                accumulate(sums, other * width + j, lower)


def _count_dense(
    moves: Parameters, links: int, states: int, steps: int, record: Lanes, counts: Parameters
) -> None:
    stride = 2 * states + 1
    cross(record, states, stride, record + states, states, stride, steps, counts)


def _count_sparse(
    moves: Parameters, links: Integers, states: int, steps: int, record: Lanes, counts: Lanes
) -> None:
    stride = 2 * states + 1
    for i in range(states):
        for e in range(links[i], links[i + 1]):
            j, count = links[states + 1 + e], splat(0.0)
            for t in range(steps):
                step = record + t * stride
                count += to_real(step[i] * moves[e] * step[states + j])
            accumulate(counts, e * QUAD, quadruple(count))


@chosen_by_type
def count_pairs(moves: Any, links: Any, states: Any, steps: Any, record: Any, counts: Any) -> Any:
    """Add up ξₜ(i, j) = filteredₜ(i) · moves[i, j] · ratioₜ(j) from a tile's record.

    Dense counts still lack the factor moves[i, j]. Each edge's count is written four times.
    """
    return _count_dense if links == NO_LINKS else _count_sparse


def _dense_origin(moves: Parameters, links: int, states: int, scores: Lanes, state: Lanes) -> None:
    best, origin, width = splat(-math.inf), splat(0.0), padded(states)
    for i in range(0, states, QUAD):
        a, b, c, d = split(look_up(moves + i, state[0], states, width) * quad(scores, i))
        # Past the last state the moves are −∞, and a sum with one never wins.
        first, second = larger(b, a), larger(d, c)
        top = larger(second, first)
        which = where(second > first, where(d > c, 3.0, 2.0), where(b > a, 1.0, 0.0))
        origin, best = where(top > best, which + i, origin), larger(best, top)
    state[0] = origin


def _sparse_origin(
    moves: Parameters, links: Integers, states: int, scores: Lanes, state: Lanes
) -> None:
    for lane in range(LANES):
        j, best = int(floats(state)[lane]), -math.inf
        for e in range(links[j], links[j + 1]):
            i = links[states + 1 + e]
            score = floats(scores + i)[lane] + floats(moves)[e]
            if score > best:
                floats(state)[lane], best = i, score


@chosen_by_type
def best_origin(moves: Any, links: Any, states: Any, scores: Any, state: Any) -> Any:
    """Replace `state` with the i that maximises scores[i] · moves[i, state].

    Dense moves are here plain rows, `[state, i]`, padded to quads with −∞.
    """
    return _dense_origin if links == NO_LINKS else _sparse_origin
