"""The matrix exponential of generators over many gaps at once, and its derivative.

With λ at least the fastest rate of leaving, B = I + Q / λ is a matrix of probabilities, and
exp(Q t) = Σₖ Poisson(k; λt) Bᵏ. Long gaps are halved, and the result is squared. Nothing is ever
subtracted, so the smallest probabilities are exact, and a defective Q is no special case.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS, TILE, workspace
from sojourn.engine.by_row.series import TERMS, most_halvings, series, square_logs
from sojourn.engine.compiler import entry_point
from sojourn.engine.layout import pad

MOST_EVENTS = 1e300
# A group shares B's powers from this many gaps × states on. Below, each gap raises B in its lane.
_SHARING = 64


class Uniformised:
    """Generators (models, groups, states, states), as their `rates` λ and their matrices B."""

    def __init__(self, generators: Floats) -> None:
        self.generators, self.states = generators, generators.shape[-1]
        leaving = -np.einsum("...ii->...i", generators).min(axis=2)
        self.rates = np.maximum(leaving, 1e-300)[..., None, None]
        self.step = np.eye(self.states) + generators / self.rates

    @cached_property
    def _powers(self) -> Floats:
        """They lie one below another, so that one product doubles their number."""
        *leading, states = self.step.shape[:-1]
        powers = np.empty((*leading, (TERMS + states) * states, states))
        powers[:, :, :states], powers[:, :, states : 2 * states] = np.eye(states), self.step
        for lower, highest, higher in _doublings(states):
            np.matmul(powers[lower], powers[highest], out=powers[higher])
        return powers

    @cached_property
    def table(self) -> Floats:
        """(models, groups, powers, entries): B's powers, padded."""
        return pad(self._powers.reshape(*self.step.shape[:2], -1, self.states**2))

    def gradient(self, worth: Floats) -> Floats:
        """That of Σ worth · table, in each generator. It spoils `worth`."""
        powers, states = self._powers, self.states
        slopes = worth[..., : states**2].reshape(powers.shape)
        for lower, highest, higher in reversed(_doublings(states)):
            slopes[lower] += slopes[higher] @ powers[highest].mT
            slopes[highest] += powers[lower].mT @ slopes[higher]
        return slopes[:, :, states : 2 * states] / self.rates


class Exponentials:
    """`matrices[m, n]` = exp(`generators[m, g]` · `gaps[n]`), where group g has the gaps from
    `firsts[g]` to `firsts[g + 1]`."""

    def __init__(self, generators: Floats, firsts: Ints, gaps: Floats) -> None:
        (models, groups, states, _), sizes = generators.shape, firsts[1:] - firsts[:-1]
        self._firsts, self._chains = firsts, (chains := Uniformised(generators))
        self._events = events = chains.rates[..., 0, 0].repeat(sizes, axis=1)
        np.fmin(np.multiply(events, gaps, out=events), MOST_EVENTS, out=events)
        self._shared = (groups - 1) * _SHARING < len(gaps) * states
        steps = chains.step.reshape(models, groups, 1, -1)
        self._table = chains.table if self._shared else pad(steps.repeat(sizes, axis=1))
        self.matrices = np.empty((models, len(gaps), states, states))
        self._run(self.matrices, self._table[:0])

    def gradient(self, worth: Floats) -> Floats:
        """That of Σ worth · matrices, in each generator: the same steps in reverse."""
        self._run(np.ascontiguousarray(worth), sums := np.zeros(self._table.shape))
        if self._shared:
            return self._chains.gradient(sums)
        slopes = sums[..., : worth.shape[-1] ** 2].reshape(worth.shape)
        return np.add.reduceat(slopes, self._firsts[:-1], axis=1) / self._chains.rates

    def _run(self, matrices: Floats, slopes: Floats) -> None:
        terms, width = TERMS + matrices.shape[-1], self._table.shape[-1]
        kept = most_halvings(self._events.max()) + 4 + terms * (not self._shared)
        firsts = self._firsts if self._shared else self._firsts[[0, -1]]
        work = workspace(TILE * (terms + width) + kept * width)
        kernel = entry_point(series, FLOATS[2], INTEGERS, *[FLOATS[4]] * 3, FLOATS[1])
        kernel(self._events, firsts, self._table, matrices, slopes, work)


def squared_logs(logs: Floats, times: Any) -> Floats:
    """The logarithms of matrices of probabilities, after each has been squared so many `times`."""
    logs, states = np.array(logs, order="C"), logs.shape[-1]
    kernel = entry_point(square_logs, FLOATS[3], FLOATS[1], FLOATS[1])
    kernel(logs, times.astype(np.float64), workspace(2 * states**2 + states))
    return logs


@lru_cache(16)
def _doublings(states: int) -> list[tuple]:
    """Where the powers 1 to n, n itself and n + 1 to 2n lie, for n = 1, 2, 4, ..."""
    terms = TERMS + states

    def place(low: int, high: int) -> tuple:
        return np.s_[:, :, low * states : high * states]

    return [
        (place(1, min(n + 1, terms - n)), place(n, n + 1), place(n + 1, 2 * n + 1))
        for n in (2**i for i in range((terms - 2).bit_length()))
    ]
