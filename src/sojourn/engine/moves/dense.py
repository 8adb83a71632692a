"""A chain as a matrix.

`moves` come in panels of a few columns, `[panel, row, vector in the panel]`, of which the last may
be half as wide. For finding origins they are plain rows, `[destination, origin]`, padded with −∞,
or `[origin, destination]` for one model whose row fits in a `WIDE` vector. Across, `links[0]`
counts the states.
"""

import math
from typing import Any

from sojourn.engine.compiler import WIDE, chosen_by_type, inlined
from sojourn.engine.moves.forms import all_reach, first_equal
from sojourn.engine.simd.across import lane_total, one_by_one
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    is_shared,
    lanes,
    quad,
    several,
    store_first,
)
from sojourn.engine.simd.rings import multiplied
from sojourn.engine.simd.tables import cross, look_up, padded
from sojourn.engine.simd.vectors import (
    LANES,
    MAX,
    QUAD,
    Vector,
    busy_product,
    in_lane,
    larger,
    permuted,
    splat,
    split,
    where,
)

#: With this few states the loops cost more than their bodies, so each count is compiled in.
FEW_STATES = 8


def panel_width(ring: str) -> int:
    """As many sums as stay in registers."""
    return 8 if WIDE else 4 if ring == MAX else 6


@inlined
def _times_panel(weights: Parameters, rows: int, moves: Parameters, row: Any, width: int) -> Vector:
    arriving = weights[0] * row(moves, 0)
    for i in range(1, rows if rows <= FEW_STATES else 0):
        arriving += weights[i] * row(moves, i * width)
    for i in range(1, rows if rows > FEW_STATES else 0):
        arriving += busy_product(weights[i], row(moves, i * width))
    return arriving


@chosen_by_type
def _times_panels(weights: Any, rows: Any, moves: Any, size: Any, result: Any) -> Any:
    width, half = panel_width(weights.ring), panel_width(weights.ring) // 2
    whole_row, half_row = several(width), several(half)

    def times(weights: Parameters, rows: int, moves: Parameters, size: int, result: Lanes) -> None:
        for j in range(0, size, width):
            own, left = moves + j * rows, size - j
            if left > half:
                store_first(result + j, left, _times_panel(weights, rows, own, whole_row, width))
            else:
                store_first(result + j, left, _times_panel(weights, rows, own, half_row, half))

    return times


def product(
    moves: Parameters, links: Integers, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    _times_panels(weights, states, moves, states, result)


def product_across(
    moves: Lanes, links: Integers, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    _times_panels(one_by_one(weights), links[0], moves, states, result)


def replenished_across(
    moves: Lanes, links: Integers, states: int, predicted: Lanes, safe: float
) -> bool:
    return all_reach(predicted, states, links[0], safe)


def count(
    moves: Parameters, links: Integers, states: int, steps: int, record: Lanes, counts: Parameters,
    scratch: Lanes,
) -> None:  # fmt: skip
    """These counts still lack the factor moves[i, j]."""
    stride = 2 * states + 1
    cross(record, states, stride, record + states, states, stride, steps, counts)


def count_across(
    moves: Lanes, links: Integers, states: int, steps: int, record: Lanes, counts: Lanes,
    scratch: Lanes,
) -> None:  # fmt: skip
    stride, filtered = 2 * states + 1, one_by_one(record)
    cross(filtered, links[0], stride * LANES, record + states, states, stride, steps, counts)


def origin(
    moves: Parameters, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    best, found, width = splat(-math.inf), splat(0.0), padded(states)
    if WIDE and is_shared(moves) and states <= LANES:
        for i in range(states):
            score = scores[i] * permuted(lanes(moves)[i], state[0])
            found, best = where(score > best, i, found), larger(best, score)
        state[0] = found
        return
    for i in range(0, states, QUAD):
        a, b, c, d = split(look_up(moves + i, state[0], states, width) * quad(scores, i))
        # Past the last state the moves are −∞, and a sum with one never wins.
        first, second = larger(b, a), larger(d, c)
        top = larger(second, first)
        which = where(second > first, where(d > c, 3.0, 2.0), where(b > a, 1.0, 0.0))
        found, best = where(top > best, which + i, found), larger(best, top)
    state[0] = found


def origin_across(
    moves: Lanes, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    row = moves + min(in_lane(state[0], 0), links[0] - 1) * padded(states)
    best = lane_total(multiplied(scores, row, states, scratch))
    state[0] = first_equal(scratch, states, best, links)
