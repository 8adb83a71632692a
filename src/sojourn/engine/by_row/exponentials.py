"""The matrix exponential of generators over many gaps at once, and its derivative.

With λ at least the fastest rate of leaving, B = I + Q / λ is a matrix of probabilities, and
exp(Q t) = Σₖ Poisson(k; λt) Bᵏ. Long gaps are halved, and the result is squared. Nothing is ever
subtracted, so the smallest probabilities are exact, and a defective Q is no special case.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import (
    FLOATS,
    INTEGERS,
    TABLE,
    TILE,
    load_columns,
    row_numbers,
    workspace,
)
from sojourn.engine.compiler import entry_point, inlined, subroutine
from sojourn.engine.layout import pad
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.elementary import exp
from sojourn.engine.simd.memory import Lanes, Parameters, lanes, quad, shared
from sojourn.engine.simd.tables import cross, load_rows, padded, store_rows
from sojourn.engine.simd.vectors import LANES, QUAD, Mask, Vector, any_lane, smaller, splat, where

# The series is summed for λt up to the reach. It ends a term for each state after the first that
# is negligible, which is at the latest the one numbered `_TERMS`.
_REACH, _NEGLIGIBLE, _TERMS = 2.0, 3e-17, 24
_MOST_EVENTS = 1e300


class Exponentials:
    """`matrices[m, n]` = exp(`generators[m, g]` · `gaps[n]`), where group g has the gaps from
    `firsts[g]` to `firsts[g + 1]`."""

    def __init__(self, generators: Floats, firsts: Ints, gaps: Floats) -> None:
        models, groups, states, _ = generators.shape
        self._rates = np.maximum(-np.einsum("...ii->...i", generators).min(axis=2), 1e-300)
        self._firsts, self._gaps, terms = firsts, gaps, _TERMS + states
        # The powers of B lie one below another, so one product doubles their number.
        self._powers = powers = np.empty((models, groups, terms * states, states))
        powers[:, :, :states] = identity = np.eye(states)
        powers[:, :, states : 2 * states] = identity + generators / self._rates[..., None, None]
        for lower, highest, higher in _doublings(states):
            np.matmul(powers[lower], powers[highest], out=powers[higher])
        self._table = pad(powers.reshape(models, groups, terms, -1))
        self.matrices = np.empty((models, len(gaps), states, states))
        self._run(self.matrices, self._table[:0])

    def gradient(self, worth: Floats) -> Floats:
        """That of Σ worth · matrices, in each generator: the same steps in reverse."""
        powers, states = self._powers, worth.shape[-1]
        self._run(np.ascontiguousarray(worth), sums := np.zeros_like(self._table))
        by_power = sums[..., : states**2].reshape(powers.shape)
        for lower, highest, higher in reversed(_doublings(states)):
            by_power[lower] += by_power[higher] @ powers[highest].mT
            by_power[highest] += powers[lower].mT @ by_power[higher]
        return by_power[:, :, states : 2 * states] / self._rates[..., None, None]

    def _run(self, matrices: Floats, by_power: Floats) -> None:
        events = min(float(self._rates.max()) * float(self._gaps.max()), _MOST_EVENTS)
        (terms, width), halvings = self._table.shape[2:], max(math.frexp(events)[1], 0)
        work = workspace(TILE * (terms + width) + (halvings + 2) * width)
        entry_point(_series, FLOATS[2], INTEGERS, TABLE, *[FLOATS[4]] * 3, FLOATS[1])(
            self._rates, self._firsts, self._gaps[:, None], self._table, matrices, by_power, work
        )


@lru_cache(16)
def _doublings(states: int) -> list[tuple]:
    """Where the powers 1 to n, n itself and n + 1 to 2n lie, for n = 1, 2, 4, ..."""
    terms = _TERMS + states

    def place(low: int, high: int) -> tuple:
        return np.s_[:, :, low * states : high * states]

    return [
        (place(1, min(n + 1, terms - n)), place(n, n + 1), place(n + 1, 2 * n + 1))
        for n in (2**i for i in range((terms - 2).bit_length()))
    ]


def _series(
    rates: Any, firsts: Any, gaps: Any, powers: Any, matrices: Any, by_power: Any, work: Any
) -> int:
    """Fill `matrices` or, if there is a `by_power`, read their worth and add up each power's."""
    (models, groups, terms, width), states = powers.shape, matrices.shape[2]
    size, stride, table = states * states, terms + width, shared(matrices)
    tile, spare = lanes(work), lanes(work) + TILE * stride
    halves = spare + width
    for m in range(models):
        for g in range(groups):
            at, stop, steps = (m * groups + g) * terms * width, firsts[g + 1], 0
            for first in range(firsts[g], stop, LANES):
                load_columns(gaps, first, stop, spare)
                events = smaller(spare[0] * rates[m, g], _MOST_EVENTS)
                chances, worth = tile + steps * stride, tile + (steps * stride + terms)
                halvings, most = _poisson(events, terms, chances)
                if most or not len(by_power):
                    _mix(chances, shared(powers) + at, states, halves)
                for done in range(most):
                    _square(halves + done * width, states, halvings > done, done > 3)
                offsets = (row_numbers(first, stop) + m * len(gaps)) * size
                if not len(by_power):
                    store_rows(halves + most * width, size, table, offsets)
                    continue
                load_rows(table, offsets, size, worth)
                for done in range(most - 1, -1, -1):
                    _square_back(halves + done * width, states, halvings > done, worth, spare)
                for e in range(size):
                    worth[e] = where(lane_numbers() < stop - first, worth[e], 0.0)
                steps += 1
                if steps == TILE or first + LANES >= stop:
                    sums = shared(by_power) + at
                    cross(tile, terms, stride, tile + terms, size, stride, steps, sums)
                    steps = 0
    return 1


@inlined
def _poisson(mean: Vector, terms: int, chances: Lanes) -> tuple[Vector, int]:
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
def _mix(chances: Lanes, powers: Parameters, states: int, matrix: Lanes) -> None:
    width, last = padded(states * states), _TERMS
    while not any_lane(chances[last - 1] > _NEGLIGIBLE * chances[0]) and last > 1:
        last -= 1
    for e in range(0, width, QUAD):
        total = chances[0] * quad(powers, e)
        for k in range(1, last + states):
            total += chances[k] * quad(powers, k * width + e)
        matrix[e] = total


@subroutine
def _square(half: Lanes, states: int, long: Mask, normalised: bool) -> None:
    """Into the matrix that follows `half`. Each squaring doubles the rounding in a row's sum."""
    whole = half + padded(states * states)
    for row in range(0, states * states, states):
        total = splat(0.0)
        for j in range(states):
            entry = splat(0.0)
            for k in range(states):
                entry += half[row + k] * half[k * states + j]
            whole[row + j], total = entry, total + entry
        factor = 1.0 / total if normalised else splat(1.0)
        for e in range(row, row + states):
            whole[e] = where(long, whole[e] * factor, half[e])


@subroutine
def _square_back(half: Lanes, states: int, long: Mask, worth: Lanes, spare: Lanes) -> None:
    """worth ← worth · halfᵀ + halfᵀ · worth"""
    for i in range(states):
        for j in range(states):
            entry = splat(0.0)
            for k in range(states):
                entry += worth[i * states + k] * half[j * states + k]
                entry += half[k * states + i] * worth[k * states + j]
            spare[i * states + j] = entry
    for e in range(states * states):
        worth[e] = where(long, spare[e], worth[e])
