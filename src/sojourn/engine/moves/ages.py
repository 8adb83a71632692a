"""A semi-Markov chain, as a chain on (state, age of the stay). It is always run across.

`links` holds the number of states, K, and the number of vectors of ages that each has. `moves`
holds the chance of staying for every cell, then that of leaving, then the K × K jumps. A stay at
the last age remains there. Last comes the least probability that any length of stay has.
"""

import math

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.across import (
    lane_numbers,
    lane_total,
    one_by_one,
    shifted_down,
    shifted_up,
)
from sojourn.engine.simd.memory import Integers, Lanes, floats
from sojourn.engine.simd.rings import multiplied, plus, to_real, total, zero
from sojourn.engine.simd.vectors import LANES, Vector, in_lane, where


@inlined
def _leaving(moves: Lanes, span: int, cells: int, weights: Lanes, k: int, scratch: Lanes) -> Vector:
    """The weight of leaving state k."""
    return lane_total(multiplied(weights + k * span, moves + (cells + k * span), span, scratch))


@inlined
def _after_leaving(moves: Lanes, links: Integers, ratio: Lanes, k: int, scratch: Lanes) -> Vector:
    """Σⱼ jumps[k, j] · ratio[j, first age]. Its terms are left in `scratch`."""
    states, span = links[0], links[1]
    jumps = moves + (2 * states * span + k * states)
    for j in range(states):
        scratch[j] = jumps[j] * one_by_one(ratio + j * span)[0]
    return total(scratch, states)


@inlined
def _after_staying(ratio: Lanes, at: int, last: int) -> Vector:
    """`ratio` at the next age, for each age in the vector `at`."""
    beyond = one_by_one(ratio + at)[LANES - 1 if at == last else LANES]
    return shifted_down(ratio[at], beyond)


def replenished(moves: Lanes, links: Integers, cells: int, predicted: Lanes, safe: float) -> bool:
    """Whether new stays in every state outweigh whatever old ones may have been lost to underflow.

    The rest of an old stay could as well be a whole new one, with the same densities.
    """
    states, span = links[0], links[1]
    least_stay = floats(moves + (2 * cells + states * states))[0]
    least_new = math.inf
    for k in range(states):
        least_new = min(least_new, floats(predicted + k * span)[0])
    return least_new * least_stay > safe


def product(
    moves: Lanes, links: Integers, cells: int, weights: Lanes, result: Lanes, scratch: Lanes
) -> None:
    states, span = links[0], links[1]
    jumps, terms = moves + 2 * cells, scratch + states
    for k in range(states):
        scratch[k] = _leaving(moves, span, cells, weights, k, terms)
    for j in range(states):
        for k in range(states):
            terms[k] = scratch[k] * jumps[k * states + j]
        younger, last = total(terms, states), (j + 1) * span - 1
        for at in range(j * span, last + 1):
            staying = weights[at] * moves[at]
            result[at], younger = shifted_up(younger, staying), staying
        oldest = where(lane_numbers() == LANES - 1, younger, zero(weights))
        result[last] = plus(result[last], oldest)


def product_back(
    moves: Lanes, links: Integers, cells: int, ratio: Lanes, result: Lanes, scratch: Lanes
) -> None:
    span = links[1]
    for k in range(links[0]):
        left, last = _after_leaving(moves, links, ratio, k, scratch), (k + 1) * span - 1
        for at in range(k * span, last + 1):
            result[at] = plus(moves[at] * _after_staying(ratio, at, last), moves[cells + at] * left)


def count(
    moves: Lanes, links: Integers, cells: int, steps: int, record: Lanes, counts: Lanes,
    scratch: Lanes,
) -> None:  # fmt: skip
    """In the layout of `moves`."""
    states, span = links[0], links[1]
    for t in range(steps):
        filtered = record + t * (2 * cells + 1)
        ratio = filtered + cells
        for k in range(states):
            leaving, last = _leaving(moves, span, cells, filtered, k, scratch), (k + 1) * span - 1
            left = _after_leaving(moves, links, ratio, k, scratch)
            for j in range(states):
                counts[2 * cells + k * states + j] += to_real(leaving * scratch[j])
            for at in range(k * span, last + 1):
                counts[at] += to_real(filtered[at] * moves[at] * _after_staying(ratio, at, last))
                counts[cells + at] += to_real(filtered[at] * moves[cells + at] * left)


def origin(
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
