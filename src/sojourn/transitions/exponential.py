"""The matrix exponential of generators over many gaps at once, and its derivative.

With λ at least the fastest rate of leaving, B = I + Q / λ is a matrix of probabilities, and
exp(Q t) = Σₖ Poisson(k; λt) Bᵏ. Long gaps are halved, and the result is squared. Nothing is ever
subtracted, so the smallest probabilities are exact, and a defective Q is no special case.
"""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints

# The series is summed for λt up to this, with this many terms more than there are states.
_REACH, _TERMS = 2.0, 24
# A product with this many gaps is too small for BLAS to start threads that would fight ours.
_RUN = 512


class Exponentials:
    """`matrices[n]` = exp(`generators[groups[n]]` · `gaps[n]`), each (models, states, states)."""

    def __init__(self, generators: Floats, groups: Ints, gaps: Floats) -> None:
        count, states = len(generators), generators.shape[-1]
        self._rates = np.maximum(-np.einsum("...ii->...i", generators).min(axis=(1, 2)), 1e-300)
        self._step = np.eye(states) + generators / self._rates[:, None, None, None]
        self._powers = np.empty((_TERMS + states, *generators.shape))
        self._powers[0] = np.eye(states)
        for k in range(1, len(self._powers)):
            self._powers[k] = self._powers[k - 1] @ self._step

        events = np.minimum(self._rates[groups] * gaps, 1e300)
        halvings = np.maximum(np.frexp(events / _REACH)[1], 0)
        self._chances = _poisson(np.ldexp(events, -halvings), len(self._powers), groups, count)
        flat = self._powers.reshape(count * len(self._powers), -1)
        self.matrices = np.empty((len(gaps), *generators.shape[1:]))
        for rows, chances in self._chances:
            self.matrices[rows] = (chances @ flat).reshape(-1, *generators.shape[1:])
        self._halves = []
        for done in range(halvings.max()):
            long = np.flatnonzero(halvings > done)
            self._halves.append((long, half := self.matrices[long]))
            squared = half @ half
            # Each squaring would double the rounding in a row's sum of 1.
            self.matrices[long] = squared / squared.sum(-1, keepdims=True) if done > 3 else squared

    def gradient(self, worth: Floats) -> Floats:
        """That of Σ worth · matrices, in each generator: the same steps in reverse."""
        worth = worth.copy()
        for rows, half in reversed(self._halves):
            worth[rows] = worth[rows] @ half.mT + half.mT @ worth[rows]
        flat = worth.reshape(len(worth), -1)
        by_power: Any = sum(chances.T @ flat[rows] for rows, chances in self._chances)
        by_power = by_power.reshape(self._powers.shape)
        carried, total = np.zeros((2, *self._step.shape))
        for k in range(len(by_power) - 1, 0, -1):
            carried = by_power[k] + carried @ self._step.mT
            total += self._powers[k - 1].mT @ carried
        return total / self._rates[:, None, None, None]


def _poisson(means: Floats, terms: int, groups: Ints, count: int) -> list[tuple[slice, Any]]:
    """Runs of gaps, with (gaps, terms · groups): the chance of each number of events."""
    chances = np.empty((terms, len(means)))
    chances[0] = np.exp(-means)
    for k in range(1, terms):
        np.multiply(chances[k - 1], means / k, out=chances[k])
    if count == 1:
        runs = (slice(start, start + _RUN) for start in range(0, len(means), _RUN))
        return [(rows, chances.T[rows]) for rows in runs]
    from scipy.sparse import csr_array

    columns = groups[:, None] + np.arange(terms) * count
    firsts = np.arange(len(means) + 1) * terms
    size = len(means), terms * count
    return [(slice(None), csr_array((chances.T.ravel(), columns.ravel(), firsts), size))]
