"""The kernel behind `Exponentials`: Σₖ Poisson(k; events) Bᵏ, and its steps in reverse.

A matrix is a vector for each of its entries, row after row.
"""

import math
from typing import Any

from sojourn.engine.by_row.batches import TILE, row_numbers
from sojourn.engine.compiler import inlined
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.elementary import exp, log
from sojourn.engine.simd.memory import Lanes, Parameters, lanes, quad, shared
from sojourn.engine.simd.rings import largest, total
from sojourn.engine.simd.tables import cross, load_rows, padded, store_rows
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, any_lane, smaller, splat, where

# Gaps are halved until their events are within the reach. The series ends a term for each state
# after the first that is negligible, which is at the latest the one numbered `TERMS`.
_REACH, _NEGLIGIBLE, TERMS = 2.0, 3e-17, 24


def most_halvings(events: float) -> int:
    return max(math.frexp(events / _REACH)[1], 0)


def series(events: Any, firsts: Any, powers: Any, matrices: Any, slopes: Any, work: Any) -> int:
    """Fill `matrices` or, if there are `slopes`, read their worth and work out that of `powers`.

    `powers[model, group]` has all of B's, padded. Or else it has B alone, for each gap in turn.
    """
    models, rows, states, _ = matrices.shape
    size, terms, alone = states * states, TERMS + states, powers.shape[2] == 1
    width, backward = padded(size), len(slopes) > 0
    stride, spare = terms + width, lanes(work)
    tile = spare + 3 * width
    own = tile + TILE * stride
    halves = own + terms * width * alone
    for m in range(models):
        for g in range(len(firsts) - 1):
            at, stop, steps = (m * powers.shape[1] + g) * terms * width, firsts[g + 1], 0
            for first in range(firsts[g], stop, LANES):
                numbers = row_numbers(first, stop) + m * rows
                chances, worth = tile + steps * stride, tile + (steps * stride + terms)
                load_rows(shared(events), numbers, 1, spare)
                used = terms_for(spare[0], states)
                halvings, most = poisson(spare[0], terms if backward else used, chances)
                if alone:
                    load_rows(shared(powers), numbers * width, size, own + width)
                    _raise(own, states, used)
                    mix(chances, own, used, width, halves)
                elif most or not backward:
                    mix(chances, shared(powers) + at, used, width, halves)
                square(halves, states, halvings, most)
                if not backward:
                    store_rows(halves + most * width, size, shared(matrices), numbers * size)
                    continue

                load_rows(shared(matrices), numbers * size, size, worth)
                square_back(halves, states, halvings, most, worth, spare)
                if alone:
                    _raise_back(own, states, used, chances, worth, spare)
                    store_rows(spare, size, shared(slopes), numbers * width)
                    continue
                for e in range(size):
                    worth[e] = where(lane_numbers() < stop - first, worth[e], 0.0)
                steps += 1
                if steps == TILE or first + LANES >= stop:
                    sums = shared(slopes) + at
                    cross(tile, terms, stride, tile + terms, size, stride, steps, sums)
                    steps = 0
    return 1


@inlined
def terms_for(means: Vector, states: int) -> int:
    """How many matter, with up to this many events on average."""
    mean, chance, count = smaller(means, _REACH), splat(1.0), 0
    while any_lane(chance > _NEGLIGIBLE):
        count += 1
        chance *= mean * (1.0 / count)
    return count + states


@inlined
def poisson(mean: Vector, terms: int, chances: Lanes) -> tuple[Vector, int]:
    """The chance of each number of events, after some halvings. Returns those, and their most."""
    halvings, most = splat(0.0), 0
    while any_lane(mean > _REACH):
        long = mean > _REACH
        mean, halvings = where(long, 0.5 * mean, mean), where(long, halvings + 1.0, halvings)
        most += 1
    chances[0] = chance = exp(0.0 - mean)
    for k in range(1, terms):
        chances[k] = chance = chance * (mean * (1.0 / k))
    return halvings, most


@inlined
def mix(chances: Lanes, powers: Parameters, terms: int, width: int, matrix: Lanes) -> None:
    for e in range(0, width, QUAD):
        mixed = chances[0] * quad(powers, e)
        for k in range(1, terms):
            mixed += chances[k] * quad(powers, k * width + e)
        matrix[e] = mixed


@inlined
def _times(
    left: Lanes, turn_left: int, right: Lanes, turn_right: int, states: int, result: Lanes, add: int
) -> None:
    """The product of two matrices, of which either may be turned over."""
    left_row, left_step = (1, states) if turn_left else (states, 1)
    right_column, right_step = (states, 1) if turn_right else (1, states)
    for i in range(states):
        for j in range(states):
            row, column = left + i * left_row, right + j * right_column
            entry = result[i * states + j] if add else splat(0.0)
            for k in range(states):
                entry += row[k * left_step] * column[k * right_step]
            result[i * states + j] = entry


@inlined
def _raise(powers: Lanes, states: int, terms: int) -> None:
    """From the first power."""
    width = padded(states * states)
    for i in range(states):
        powers[i * states + i] = 1.0
    for k in range(2, terms):
        _times(powers + (k - 1) * width, 0, powers + width, 0, states, powers + k * width, 0)


@inlined
def _raise_back(
    powers: Lanes, states: int, terms: int, chances: Lanes, worth: Lanes, slope: Lanes
) -> None:
    """The worth of the first power. Two more matrices after `slope` hold those of the others."""
    size, width = states * states, padded(states * states)
    later, present = slope + width, slope + 2 * width
    for e in range(size):
        slope[e] = later[e] = 0.0
    for k in range(terms - 1, 0, -1):
        for e in range(size):
            present[e] = chances[k] * worth[e]
        _times(later, 0, powers + width, 1, states, present, 1)
        _times(powers + (k - 1) * width, 1, present, 0, states, slope, 1)
        later, present = present, later


@inlined
def square(halves: Lanes, states: int, halvings: Vector, most: int) -> None:
    """Each time into the next matrix. Every squaring doubles the rounding in a row's sum."""
    width = padded(states * states)
    for done in range(most):
        half, whole = halves + done * width, halves + (done + 1) * width
        _times(half, 0, half, 0, states, whole, 0)
        for row in range(0, states * states, states):
            factor = 1.0 / total(whole + row, states) if done > 3 else splat(1.0)
            for e in range(row, row + states):
                whole[e] = where(halvings > done, whole[e] * factor, half[e])


@inlined
def square_back(
    halves: Lanes, states: int, halvings: Vector, most: int, worth: Lanes, spare: Lanes
) -> None:
    for done in range(most - 1, -1, -1):
        half = halves + done * padded(states * states)
        _times(worth, 0, half, 1, states, spare, 0)
        _times(half, 1, worth, 0, states, spare, 1)
        for e in range(states * states):
            worth[e] = where(halvings > done, spare[e], worth[e])


def square_logs(logs: Any, times: Any, work: Any) -> int:
    """Square each matrix of probabilities so many `times`, as logarithms and in place.

    Each row is made to sum to 1 again, or its rounding would double every time.
    """
    rows, states, _ = logs.shape
    size, half = states * states, lanes(work)
    whole, ways = half + size, half + 2 * size
    for first in range(0, rows, LANES):
        numbers = row_numbers(first, rows)
        load_rows(shared(times), numbers, 1, ways)
        load_rows(shared(logs), numbers * size, size, half)
        left = ways[0]
        while any_lane(left > 0.0):
            for i in range(states):
                for j in range(states):
                    for k in range(states):
                        ways[k] = half[i * states + k] + half[k * states + j]
                    whole[i * states + j] = _log_total(ways, states)
                excess = _log_total(whole + i * states, states)
                for e in range(i * states, (i + 1) * states):
                    whole[e] = whole[e] - excess
            for e in range(size):
                half[e] = where(left > 0.0, whole[e], half[e])
            left = left - 1.0
        store_rows(half, size, shared(logs), numbers * size)
    return 1


@inlined
def _log_total(logs: Lanes, count: int) -> Vector:
    top, shares = largest(logs, count), splat(0.0)
    for k in range(count):
        shares += exp(logs[k] - top)
    return log(shares) + top
