"""What a chain in continuous time does between one row and the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Flags, Floats, Ints, least_positive, log
from sojourn.transitions.effects import second_moments
from sojourn.transitions.long_gaps import LOG_RAREST, LongGaps, may_underflow
from sojourn.transitions.rates import generators

# A row's drivers are its gap and, unless that is all that matters: whether it and the row before
# were seen, or zeros if no state is `exact`; and then 1 and the covariates.
GAP, SEEN, SEEN_BEFORE, ONE = range(4)
#: With up to this many rates, an exponential is quicker to make again than to find among others.
FEW_RATES = 25


def lasting(drivers: Floats, time: Any, seen: Any = True, seen_before: bool = True) -> Floats:
    """The same drivers, but for other gaps, which need not end in a row that is `seen`."""
    drivers = drivers.copy()
    drivers[:, GAP] = time
    if drivers.shape[1] > SEEN:
        drivers[:, SEEN] *= seen
        first = drivers[0, SEEN_BEFORE] * seen_before
        drivers[:, SEEN_BEFORE] = np.append(first, drivers[:-1, SEEN])
    return drivers


def terms(drivers: Floats) -> Floats:
    """For each row, 1 and the covariates."""
    return drivers[:, ONE:] if drivers.shape[1] > ONE else np.ones((len(drivers), 1))


def summed_up(
    counts: Floats, rates: Floats, gradient: Floats, x: Floats, direct: Any = 0
) -> Bundle:
    """The expected moves, and for each direct move Σ jumps · x and Σ rate · time · x xᵀ.

    Each row of `x` has its `rates`, their generator's `gradient`, and any further `direct` jumps.
    """
    jumps = (rates * gradient + direct).transpose(0, 2, 3, 1)
    expected = (rates * gradient.diagonal(0, 2, 3)[..., None]).transpose(0, 2, 3, 1)
    return Bundle([counts, jumps @ x, second_moments(expected, x)])


class Intervals:
    """Those that lead into some rows. `rates_at` is given their `terms`.

    Attributes
    ----------
    matrices : (models, kinds, states, states) array
        For each distinct kind of interval.
    codes : (rows,) array
        The kind of each row's.
    logs : array or None
        Those of `matrices`, if one of the `edges` has underflowed.
    """

    def __init__(
        self,
        drivers: Floats,
        rates_at: Callable[[Floats], Floats],
        exact: Ints,
        edges: engine.Edges,
    ) -> None:
        kinds, self._x, self._firsts = drivers, terms(drivers[:1]), np.array([0, len(drivers)])
        self._rates, self.codes = rates_at(self._x), np.arange(len(drivers))
        if self._x.size > 1 or self._rates.size > FEW_RATES:
            kinds, codes = _distinct(drivers)
            self._x, groups = _distinct(terms(kinds))
            order = groups.argsort(kind="stable")
            kinds, self.codes = kinds[order], order.argsort(kind="stable")[codes]
            self._rates, self._firsts = (
                rates_at(self._x),
                np.append(0, np.bincount(groups).cumsum()),
            )
        self._gaps = kinds[:, GAP]
        self._solved = engine.Exponentials(generators(self._rates), self._firsts, self._gaps)
        self.matrices, self._exact = self._solved.matrices, exact
        self._seen = seen = np.flatnonzero(kinds[:, SEEN] if len(exact) else ())
        if len(seen):
            # To arrive at this very time is to be elsewhere just before, and then to move.
            self._groups = self._firsts.searchsorted(seen, "right") - 1
            self._before = before = self.matrices[:, seen]
            self._last_move = np.broadcast_to(np.eye(before.shape[-1]), before.shape).copy()
            self._last_move[..., exact] = self._rates[:, self._groups][..., exact]
            self.matrices[:, seen] = before @ self._last_move
            # Only a row that was seen can have shown that it had happened already.
            staying = np.where(kinds[:, SEEN], kinds[:, SEEN_BEFORE], 1.0)
            self.matrices[..., exact, exact] = staying[:, None]
        self.logs: Any = None
        departures = self._rates.sum(axis=-1).max() * self._gaps.max()
        least = least_positive(self._rates), least_positive(self._gaps)
        if may_underflow(self.matrices.shape[-1], departures, *least):
            self._recover(edges)

    def _recover(self, edges: engine.Edges) -> None:
        """Find the moves that are `_lost`, and their logarithms."""
        self._group_of = np.arange(len(self._x)).repeat(np.diff(self._firsts))
        possible = np.zeros(self.matrices.shape[2:], bool)
        possible[edges], possible[self._exact] = True, False
        self._lost = (self.matrices < np.exp(LOG_RAREST)) & (self._gaps > 0)[:, None, None]
        self._lost &= possible
        if (chosen := self._lost.any(axis=(2, 3))).any():
            self.logs, found = log(self.matrices), self._long(chosen).logarithms()
            self.logs[self._lost] = found[self._lost[chosen]]

    def _long(self, chosen: Flags) -> LongGaps:
        """For some of (models, kinds)."""
        (models, kinds), last = np.nonzero(chosen), None
        if (seen := np.isin(kinds, self._seen)).any():
            last = np.tile(np.eye(self.matrices.shape[-1]), (len(kinds), 1, 1))
            last[seen] = self._last_move[models[seen], self._seen.searchsorted(kinds[seen])]
        rates, groups = np.concatenate(self._rates), models * len(self._x) + self._group_of[kinds]
        return LongGaps(rates, groups, self._gaps[kinds], last)

    def statistics(self, counts: Floats) -> Bundle:
        """From the expected moves, in the shape of `matrices`."""
        rates, seen = self._rates, self._seen
        worth, direct = np.maximum(self.matrices, 1e-300), np.zeros(rates.shape)
        np.divide(counts, worth, out=worth)
        if self.logs is not None:
            worth[self._lost] = 0.0
        if len(seen):
            by_group, arrived = direct.swapaxes(0, 1), self._before.mT @ worth[:, seen]
            np.add.at(by_group, self._groups, arrived.swapaxes(0, 1))
            direct *= rates
            worth[:, seen] = worth[:, seen] @ self._last_move.mT
        gradient = self._solved.gradient(worth)
        if self.logs is not None:
            self._add_lost(counts * self._lost, gradient, direct)
        arrivals = np.zeros(rates.shape)
        arrivals[..., self._exact] = direct[..., self._exact]
        return summed_up(np.einsum("mnij->mij", counts), rates, gradient, self._x, arrivals)

    def _add_lost(self, counts: Floats, gradient: Floats, direct: Floats) -> None:
        """Add what follows from the expected moves that are `_lost`."""
        chosen: Any = counts.any(axis=(2, 3))
        if chosen.any():
            long = self._long(chosen)
            for total, more in zip(
                (gradient, direct), long.shared_out(counts[chosen]), strict=True
            ):
                total[np.divmod(long.used, len(self._x))] += more


def _distinct(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows of a table, and which of them each row is. Rare repeats are let be."""
    sample = np.sort(rows[:: -(-len(rows) // 256)], axis=0)
    if (sample[1:] > sample[:-1]).sum(axis=0).max() >= 0.95 * (len(sample) - 1):
        return rows, np.arange(len(rows))
    codes = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if column.min() < column.max():
            values, own = np.unique(column, return_inverse=True)
            codes = (
                np.unique(codes * len(values) + own, return_inverse=True)[1] if codes.any() else own
            )
    firsts = np.empty(codes.max() + 1, np.int64)
    firsts[codes] = np.arange(len(rows))
    return rows[firsts], codes
