"""A chain as a list of its possible moves, whose weights may differ from step to step.

Edges are grouped by the vector that a product computes: group j is `links[j]` to `links[j + 1]`.
The states at their other ends follow, from `links[states + 1]` on. Across, an edge has one of those
for each lane, and lanes with fewer moves than others are filled up with impossible ones. Last in
`links` comes the chain's number of states.
"""

import math
from typing import Any

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.moves.forms import EDGES_ACROSS, VARYING, all_reach
from sojourn.engine.simd.across import picked
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, accumulate, floats
from sojourn.engine.simd.rings import to_real, total, zero
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, Vector, in_lane, splat, where


@chosen_by_type
def stride(links: Any, states: Any) -> Any:
    """The distance from one step's moves to the next's."""
    if links.form == VARYING:
        return lambda links, states: padded(links[states] + 1)
    return lambda links, states: 0


@chosen_by_type
def _other_end(weights: Any, links: Any, states: Any, e: Any) -> Any:
    if links.form == EDGES_ACROSS:
        return lambda weights, links, states, e: picked(weights, links, states + 1 + e * LANES)
    return lambda weights, links, states, e: weights[links[states + 1 + e]]


def product(
    moves: Parameters, links: Integers, states: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    for j in range(states):
        first, size = links[j], links[j + 1] - links[j]
        scratch[0] = zero(weights)
        for e in range(size):
            scratch[e] = _other_end(weights, links, states, first + e) * moves[first + e]
        result[j] = total(scratch, size)


def replenished_across(
    moves: Lanes, links: Integers, states: int, predicted: Lanes, safe: float
) -> bool:
    return all_reach(predicted, states, links[states + 1 + links[states] * LANES], safe)


@inlined
def _expected(
    moves: Parameters, links: Integers, states: int, record: Lanes, t: int, i: int, e: int
) -> Vector:
    step, move = record + t * (2 * states + 1), moves[t * stride(links, states) + e]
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
    """Each step's own counts: `counts[t, edge]`."""
    for t in range(steps):
        for i in range(states):
            for e in range(links[i], links[i + 1]):
                counts[t * links[states] + e] = _expected(moves, links, states, record, t, i, e)


def origin(
    moves: Parameters, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    for lane in range(LANES):
        j, best = int(floats(state)[lane]), -math.inf
        for e in range(links[j], links[j + 1]):
            i = links[states + 1 + e]
            score = floats(scores + i)[lane] + floats(moves)[e]
            if score > best:
                floats(state)[lane], best = i, score


def origin_varying(
    moves: Lanes, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    later, best = state[0], zero(scores)
    for j in range(states):
        for e in range(links[j], links[j + 1]):
            i = links[states + 1 + e]
            better = (later == j) & (scores[i] * moves[e] > best)
            state[0], best = where(better, i, state[0]), where(better, scores[i] * moves[e], best)


def origin_across(
    moves: Lanes, links: Integers, states: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    (j, lane), best = divmod(in_lane(state[0], 0), LANES), -math.inf
    for e in range(links[j], links[j + 1]):
        i = links[states + 1 + e * LANES + lane]
        score = floats(scores)[i] + floats(moves + e)[lane]
        if score > best:
            state[0], best = i, score
