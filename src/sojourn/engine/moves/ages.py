"""A semi-Markov chain, as a chain on (state, age of the stay).

`links` holds the number of states, K, and the number of vectors of ages that each has. `moves`
holds the chance of staying for every cell, then that of leaving, then the K × K jumps. A stay at
the last age remains there. Last comes the least probability that any length of stay has. Across, a
vector holds an age in each lane.
"""

import math
from typing import Any

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.moves.forms import ACROSS, whole_total
from sojourn.engine.simd.across import (
    lane_numbers,
    one_by_one,
    shifted_down,
    shifted_up,
)
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, floats, lanes
from sojourn.engine.simd.rings import multiplied, plus, to_real, total, zero
from sojourn.engine.simd.vectors import LANES, Vector, any_lane, in_lane, smaller, splat, where


@chosen_by_type
def _first_age(weights: Any, links: Any) -> Any:
    """The weight of the first age in `weights[0]`."""
    if links.form in ACROSS:
        return lambda weights, links: one_by_one(weights)[0]
    return lambda weights, links: weights[0]


@chosen_by_type
def _aged(younger: Any, own: Any, links: Any) -> Any:
    """What a vector holds once its `own` weights, and the `younger` ones, have aged by a row."""
    if links.form in ACROSS:
        return lambda younger, own, links: shifted_up(younger, own)
    return lambda younger, own, links: younger


@chosen_by_type
def _last_age(own: Any, links: Any) -> Any:
    """Only the weight of the vector's last age."""
    if links.form in ACROSS:
        return lambda own, links: where(lane_numbers() == LANES - 1, own, zero(own))
    return lambda own, links: own


@chosen_by_type
def _after_staying(ratio: Any, last: Any, links: Any) -> Any:
    """`ratio` at the next age, for each age in `ratio[0]`, which may be its state's `last`."""
    if links.form in ACROSS:
        return lambda ratio, last, links: shifted_down(ratio[0], one_by_one(ratio)[LANES - last])
    return lambda ratio, last, links: ratio[1 - last]


@inlined
def _leaving(moves: Parameters, links: Integers, weights: Lanes, k: int, scratch: Lanes) -> Vector:
    """The weight of leaving state k."""
    span = links[1]
    chances = moves + (links[0] + k) * span
    return whole_total(multiplied(weights + k * span, chances, span, scratch), links)


@inlined
def _after_leaving(
    moves: Parameters, links: Integers, ratio: Lanes, k: int, scratch: Lanes
) -> Vector:
    """Σⱼ jumps[k, j] · ratio[j, first age]. Its terms are left in `scratch`."""
    states, span = links[0], links[1]
    jumps = moves + (2 * states * span + k * states)
    for j in range(states):
        scratch[j] = jumps[j] * _first_age(ratio + j * span, links)
    return total(scratch, states)


def replenished(
    moves: Parameters, links: Integers, cells: int, predicted: Lanes, safe: float
) -> bool:
    """Whether new stays in every state outweigh whatever old ones may have been lost to underflow.

    The rest of an old stay could as well be a whole new one, with the same densities.
    """
    states, span = links[0], links[1]
    least_new = _first_age(predicted, links)
    for k in range(1, states):
        least_new = smaller(least_new, _first_age(predicted + k * span, links))
    return not any_lane(~(least_new * moves[2 * cells + states * states] > safe))


def product(
    moves: Parameters, links: Integers, cells: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    states, span = links[0], links[1]
    jumps, terms = moves + 2 * cells, scratch + states
    for k in range(states):
        scratch[k] = _leaving(moves, links, weights, k, terms)
    for j in range(states):
        for k in range(states):
            terms[k] = scratch[k] * jumps[k * states + j]
        younger, last = total(terms, states), (j + 1) * span - 1
        for at in range(j * span, last + 1):
            staying = weights[at] * moves[at]
            result[at], younger = _aged(younger, staying, links), staying
        result[last] = plus(result[last], _last_age(younger, links))


def product_back(
    moves: Parameters, links: Integers, cells: int, ratio: Lanes, result: Lanes, scratch: Lanes
) -> None:
    span = links[1]
    for k in range(links[0]):
        left, last = _after_leaving(moves, links, ratio, k, scratch), (k + 1) * span - 1
        for at in range(k * span, last + 1):
            stayed = _after_staying(ratio + at, at == last, links)
            result[at] = plus(moves[at] * stayed, moves[cells + at] * left)


def count(
    moves: Parameters, links: Integers, cells: int, steps: int, record: Lanes, counts: Parameters,
    scratch: Lanes,
) -> None:  # fmt: skip
    """In the layout of `moves`, but always with a vector for each."""
    states, span, sums = links[0], links[1], lanes(counts)
    for t in range(steps):
        filtered = record + t * (2 * cells + 1)
        ratio = filtered + cells
        for k in range(states):
            leaving, last = _leaving(moves, links, filtered, k, scratch), (k + 1) * span - 1
            left = _after_leaving(moves, links, ratio, k, scratch)
            for j in range(states):
                sums[2 * cells + k * states + j] += to_real(leaving * scratch[j])
            for at in range(k * span, last + 1):
                stayed = _after_staying(ratio + at, at == last, links)
                sums[at] += to_real(filtered[at] * moves[at] * stayed)
                sums[cells + at] += to_real(filtered[at] * moves[cells + at] * left)


def origin(
    moves: Parameters, links: Integers, cells: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    states, ages, later = links[0], links[1], state[0]
    found, best = later - 1.0, zero(scores)
    for k in range(states):
        last = (k + 1) * ages - 1
        remained = scores[last] * moves[last] > scores[last - 1] * moves[last - 1]
        found = where((later == last) & remained, last, found)
        found = where(later == k * ages, later, found)
    for k in range(states):
        leaver, leaving = splat(k * ages), zero(scores)
        for cell in range(k * ages, (k + 1) * ages):
            score = scores[cell] * moves[cells + cell]
            leaver, leaving = where(score > leaving, cell, leaver), leaving + score
        for j in range(states):
            score = leaving * moves[2 * cells + k * states + j]
            better = (later == j * ages) & (score > best)
            found, best = where(better, leaver, found), where(better, score, best)
    state[0] = found


def origin_across(
    moves: Lanes, links: Integers, cells: int, scores: Lanes, state: Lanes, scratch: Lanes
) -> None:
    states, ages, cell = links[0], links[1] * LANES, in_lane(state[0], 0)
    score, staying, leaving = floats(scores), floats(moves), floats(moves + cells)
    (j, age), best = divmod(cell, ages), -math.inf
    if age:
        remained = score[cell] + staying[cell] > score[cell - 1] + staying[cell - 1]
        state[0] = cell if age == ages - 1 and remained else cell - 1
        return
    for k in range(states):
        jump = floats(moves + (2 * cells + k * states + j))[0]
        for other in range(k * ages, (k + 1) * ages):
            if score[other] + leaving[other] + jump > best:
                state[0], best = other, score[other] + leaving[other] + jump
