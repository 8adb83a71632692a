"""A chain as a list of its possible moves, whose weights may differ from step to step.

Edges are grouped by the vector that a product computes: group j is `links[j]` to `links[j + 1]`.
The states at their other ends follow, from `links[states + 1]` on. Across, an edge has one of those
for each lane, and lanes with fewer moves than others are filled up with impossible ones. Last in
`links` comes the chain's number of states. If moves vary, it is instead the number of them that a
step has, and the number of each edge's move follows.
"""

import math
from typing import Any

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.moves.forms import EDGES_ACROSS, VARYING, all_reach
from sojourn.engine.simd.across import picked
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, accumulate, floats
from sojourn.engine.simd.rings import to_real, total, zero
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import (
    LANES,
    LOG,
    QUAD,
    Vector,
    in_lane,
    quadruple,
    smaller,
    splat,
    where,
)

# Up to this many edges, trying all in every lane is quicker than finding each lane's own.
_FEW_EDGES = 64


@chosen_by_type
def stride(links: Any, states: Any) -> Any:
    """The distance from one step's moves to the next's."""
    if links.form == VARYING:
        return lambda links, states: padded(links[states + 1 + links[states]] + 1)
    return lambda links, states: 0


@inlined
def _made(links: Integers, states: int, e: int) -> int:
    return links[states + 2 + links[states] + e]


@chosen_by_type
def _move(moves: Any, links: Any, states: Any, e: Any) -> Any:
    if links.form == VARYING:
        return lambda moves, links, states, e: moves[_made(links, states, e)]
    return lambda moves, links, states, e: moves[e]


@chosen_by_type
def least_of_step(moves: Any, links: Any, states: Any, least_move: Any) -> Any:
    """The least move that is not zero: the chain's, or this step's if they vary."""
    return _least if links.form == VARYING else lambda moves, links, states, least_move: least_move


def _least(moves: Lanes, links: Integers, states: int, least_move: float) -> Vector:
    least = splat(least_move)
    for e in range(links[states]):
        move = _move(moves, links, states, e)
        least = where(move > 0.0, smaller(least, move), least)
    return least


@chosen_by_type
def _other_end(weights: Any, links: Any, states: Any, e: Any) -> Any:
    if links.form == EDGES_ACROSS:
        return lambda weights, links, states, e: picked(weights, links, states + 1 + e * LANES)
    return lambda weights, links, states, e: weights[links[states + 1 + e]]


@inlined
def _along(moves: Parameters, links: Integers, states: int, weights: Lanes, e: int) -> Vector:
    return _other_end(weights, links, states, e) * _move(moves, links, states, e)


def _added_up(
    moves: Parameters, links: Integers, states: int, weights: Lanes, j: int, scratch: Lanes
) -> Vector:
    arriving = zero(weights)
    for e in range(links[j], links[j + 1]):
        arriving += _along(moves, links, states, weights, e)
    return arriving


def _added_in_logarithms(
    moves: Parameters, links: Integers, states: int, weights: Lanes, j: int, scratch: Lanes
) -> Vector:
    first, scratch[0] = links[j], zero(weights)
    for e in range(first, links[j + 1]):
        scratch[e - first] = _along(moves, links, states, weights, e)
    return total(scratch, links[j + 1] - first)


@chosen_by_type
def _group_total(moves: Any, links: Any, states: Any, weights: Any, j: Any, scratch: Any) -> Any:
    return _added_in_logarithms if weights.ring == LOG else _added_up


def product(
    moves: Parameters, links: Integers, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    for j in range(states):
        result[j] = _group_total(moves, links, states, weights, j, scratch)


def replenished_across(
    moves: Lanes, links: Integers, states: int, predicted: Lanes, safe: float
) -> bool:
    return all_reach(predicted, states, links[states + 1 + links[states] * LANES], safe)


@inlined
def _expected(
    moves: Parameters, links: Integers, states: int, record: Lanes, t: int, i: int, e: int
) -> Vector:
    step = record + t * (2 * states + 1)
    move = _move(moves + t * stride(links, states), links, states, e)
    return to_real(step[i] * move * _other_end(step + states, links, states, e))


def count(
    moves: Parameters, links: Integers, states: int, steps: int, record: Lanes, counts: Parameters,
    scratch: Lanes,
) -> None:  # fmt: skip
    for i in range(states):
        for e in range(links[i], links[i + 1]):
            taken = splat(0.0)
            for t in range(steps):
                taken += _expected(moves, links, states, record, t, i, e)
            accumulate(counts, e, taken)


def count_varying(
    moves: Lanes, links: Integers, states: int, steps: int, record: Lanes, counts: Lanes,
    scratch: Lanes,
) -> None:  # fmt: skip
    """Each step's own counts, laid out as its moves are, with zeros for the padding."""
    for t in range(steps):
        own = counts + t * stride(links, states)
        for e in range(0, stride(links, states), QUAD):
            own[e] = quadruple(0.0)
        for i in range(states):
            for e in range(links[i], links[i + 1]):
                own[_made(links, states, e)] += _expected(moves, links, states, record, t, i, e)


def origin_varying(
    moves: Parameters, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    later, best = state[0], zero(scores)
    found = later
    for j in range(states):
        for e in range(links[j], links[j + 1]):
            i = links[states + 1 + e]
            score = scores[i] * _move(moves, links, states, e)
            better = (later == j) & (score > best)
            found, best = where(better, i, found), where(better, score, best)
    state[0] = found


_origin_among_few = inlined(origin_varying)


def origin(
    moves: Parameters, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    if links[states] <= _FEW_EDGES:
        _origin_among_few(moves, links, states, scores, state, scratch)
        return
    for lane in range(LANES):
        found = j = int(floats(state)[lane])
        best = -math.inf
        for e in range(links[j], links[j + 1]):
            i = links[states + 1 + e]
            score = floats(scores + i)[lane] + floats(moves)[e]
            found, best = found + (i - found & -(score > best)), max(best, score)  # With no branch.
        floats(state)[lane] = found


def origin_across(
    moves: Lanes, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    (j, lane), best = divmod(in_lane(state[0], 0), LANES), -math.inf
    for e in range(links[j], links[j + 1]):
        i = links[states + 1 + e * LANES + lane]
        score = floats(scores)[i] + floats(moves + e)[lane]
        if score > best:
            state[0], best = i, score
