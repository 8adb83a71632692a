"""How long stays last, as the chances of staying and of leaving at each age."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, log
from sojourn.engine import AgedChain

#: Beyond the length that stays reach with this probability, the chance of leaving is constant.
_RARE = 1e-12
#: The most ages that are told apart.
MOST_AGES = 32_768


def tabulated(family: Any, at_least: int) -> Floats:
    """log P(a stay lasts 1, 2, ... rows) if that less 1 follows `family`, as far as matters.

    The last column holds all that is left.
    """
    size = max(32, at_least)
    while size < MOST_AGES and family.cumulative(np.array([[size]])).min() < 1 - _RARE / 10:
        size *= 2
    extra = np.arange(2.0 * size)
    with np.errstate(all="ignore"):
        logs = np.fmax(family.log_density(extra, *family.by_column), -np.inf)
    left = 1 - np.exp(logs[:, :-1]).sum(axis=1)
    logs[:, -1] = np.where(left > 1e-9, log(abs(left)), logs[:, -1])
    return logs


def pooled(histogram: Floats) -> tuple[Floats, Floats]:
    """The lengths less 1 that have weight, (n, 1), and their weights, (n, states).

    Beyond a thousand rows, those within half a percent of one another count as their mean.
    """
    extra, weights = np.arange(histogram.shape[1]), histogram.sum(axis=0)
    firsts = np.flatnonzero(
        np.diff(np.where(extra < 1000, extra, 200 * np.log(extra + 1) // 1), prepend=-1)
    )
    totals = np.add.reduceat(weights, firsts)
    used = totals > 1e-20 * totals.max()
    means = np.add.reduceat(weights * extra, firsts)[used] / totals[used]
    return means[:, None], np.add.reduceat(histogram, firsts, axis=1).T[used]


class Stays:
    """The stays of some states, from log-probabilities (states, lengths).

    With `longest`, those of longer stays are shared out among the others. With `reach`, it
    serves only for sequences up to that long.

    Attributes
    ----------
    chances : (2, states, ages) array
        Of staying and of leaving.
    """

    def __init__(self, logs: Floats, longest: int | None, reach: int | None) -> None:
        self._all, self._logs = logs, logs[:, :longest]
        lasting = np.logaddexp.accumulate(self._logs[:, ::-1], axis=1)[:, ::-1]
        self._lasting = np.maximum(lasting, -1e300)
        if longest is None:
            self._last = np.minimum((lasting >= np.log(_RARE)).sum(axis=1), lasting.shape[1] - 2)
            self._last = np.minimum(self._last, (lasting > -np.inf).sum(axis=1) - 1)
        else:
            self._last = np.maximum((lasting > -np.inf).sum(axis=1) - 1, 0)
        self._last = np.minimum(self._last, reach or MOST_AGES)
        count = int(self._last.max()) + 1
        self._ages = np.minimum(np.arange(count + -count % AgedChain.AGES), self._last[:, None])
        onward = np.column_stack([lasting[:, 1:], np.full(len(logs), -np.inf)])
        chances = np.exp(np.array([onward, self._logs]) - self._lasting)
        self.chances = np.take_along_axis(chances, self._ages[None], axis=2)

    @property
    def mean(self) -> Floats:
        return np.exp(self._lasting - self._lasting[:, :1]).sum(axis=1)

    def histogram(self, moves: Floats) -> Floats:
        """The expected number of stays of each length, from expected moves like `chances`.

        A stay that the data's end cut short counts by how long it may have gone on. With `longest`,
        so do the stays that would have been too long to be kept.
        """
        states, size = self._logs.shape
        cells = (np.arange(states)[:, None] * size + self._ages).ravel()
        stayed, left = (
            np.bincount(cells, m.ravel(), states * size).reshape(states, -1) for m in moves
        )
        cut_short = np.zeros(stayed.shape)
        cut_short[:, 1:] = stayed[:, :-1] - stayed[:, 1:] - left[:, 1:]
        shares = np.logaddexp.accumulate(log(np.maximum(cut_short, 0.0)) - self._lasting, axis=1)
        counts = left + np.exp(self._logs + shares)
        unseen = np.exp(self._all[:, size:] - self._lasting[:, :1]) * counts.sum(1, keepdims=True)
        return np.hstack([counts, unseen])
