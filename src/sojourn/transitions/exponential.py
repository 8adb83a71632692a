"""The matrix exponential of generators over many gaps at once, and its derivative.

With λ at least the fastest rate of leaving, B = I + Q / λ is a matrix of probabilities, and
exp(Q t) = Σₖ Poisson(k; λt) Bᵏ. Long gaps are halved, and the result is squared. Nothing is ever
subtracted, so the smallest probabilities are exact, and a defective Q is no special case.
"""

import numpy as np

from sojourn.arrays import Floats, Ints

# The series is summed for λt up to this, with this many terms more than there are states.
_REACH, _TERMS = 2.0, 24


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
        self.matrices = (self._chances @ flat).reshape(len(gaps), *generators.shape[1:])
        self._halves = []
        for done in range(halvings.max()):
            rows = np.flatnonzero(halvings > done)
            self._halves.append((rows, half := self.matrices[rows]))
            squared = half @ half
            # Each squaring would double the rounding in a row's sum of 1.
            self.matrices[rows] = squared / squared.sum(-1, keepdims=True) if done > 3 else squared

    def gradient(self, worth: Floats) -> Floats:
        """That of Σ worth · matrices, in each generator: the same steps in reverse."""
        worth = worth.copy()
        for rows, half in reversed(self._halves):
            worth[rows] = worth[rows] @ half.mT + half.mT @ worth[rows]
        by_power = (self._chances.T @ worth.reshape(len(worth), -1)).reshape(self._powers.shape)
        carried, total = np.zeros((2, *self._step.shape))
        for k in range(len(by_power) - 1, 0, -1):
            carried = by_power[k] + carried @ self._step.mT
            total += self._powers[k - 1].mT @ carried
        return total / self._rates[:, None, None, None]


def _poisson(means: Floats, terms: int, groups: Ints, count: int) -> Floats:
    """(gaps, terms · groups): the chance of each number of events, under each gap's own group."""
    chances = np.empty((terms, len(means)))
    chances[0] = np.exp(-means)
    for k in range(1, terms):
        np.multiply(chances[k - 1], means / k, out=chances[k])
    if count == 1:
        return chances.T
    from scipy.sparse import csr_array

    columns = groups[:, None] + np.arange(terms) * count
    firsts = np.arange(len(means) + 1) * terms
    return csr_array((chances.T.ravel(), columns.ravel(), firsts), (len(means), terms * count))
