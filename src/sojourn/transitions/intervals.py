"""What a chain in continuous time does between one row and the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, Ints, log
from sojourn.transitions.effects import second_moments
from sojourn.transitions.long_run import log_product
from sojourn.transitions.rates import generators

# A row's drivers are its gap; whether it and the row before were seen, or zeros if no state is
# `exact`; and then 1 and the covariates.
GAP, SEEN, SEEN_BEFORE, ONE = range(4)
# With up to this many rates, an exponential is quicker to make again than to find among the others.
_FEW_RATES = 25
# In a gap with room for this many departures, the chance of none is near the smallest float.
_DEPARTURES = 600


def lasting(drivers: Floats, time: Any, seen: Any = True, seen_before: bool = True) -> Floats:
    """The same drivers, but for other gaps, which need not end in a row that is `seen`."""
    drivers = drivers.copy()
    drivers[:, GAP] = time
    drivers[:, SEEN] *= seen
    drivers[:, SEEN_BEFORE] = np.append(drivers[0, SEEN_BEFORE] * seen_before, drivers[:-1, SEEN])
    return drivers


class Intervals:
    """Those that lead into some rows. `rates_at` is given the drivers from `ONE` on.

    Attributes
    ----------
    matrices : (models, kinds, states, states) array
        For each distinct kind of interval.
    codes : (rows,) array
        The kind of each row's.
    """

    def __init__(self, drivers: Floats, rates_at: Callable[[Floats], Floats], exact: Ints) -> None:
        kinds, self._x, self._firsts = drivers, drivers[:1, ONE:], np.array([0, len(drivers)])
        self._rates, self.codes = rates_at(self._x), np.arange(len(drivers))
        if self._x.size > 1 or self._rates.size > _FEW_RATES:
            kinds, codes = _distinct(drivers)
            self._x, groups = _distinct(kinds[:, ONE:])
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

    def logarithms(self) -> Floats | None:
        """Those of `matrices`, if any gap is so long that a probability may have underflowed."""
        groups = np.arange(len(self._x)).repeat(np.diff(self._firsts))
        departures = self._rates.sum(axis=-1).max(axis=(0, 2))[groups] * self._gaps
        if not len(long := np.flatnonzero(departures > _DEPARTURES)):
            return None
        halvings = int(np.log2(departures.max() / _DEPARTURES)) + 1
        rates, each = self._rates[:, groups[long]], np.arange(len(long) + 1)
        short = engine.Exponentials(generators(rates), each, self._gaps[long] / 2.0**halvings)
        found = log(short.matrices)
        for _ in range(halvings):
            found = np.minimum(log_product(found, found), 0.0)
        if len(seen := np.flatnonzero(np.isin(long, self._seen))):
            last = log(self._last_move[:, self._seen.searchsorted(long[seen])])
            found[:, seen] = log_product(found[:, seen], last)
        logs = log(self.matrices)
        logs[:, long] = np.where(logs[:, long] < -_DEPARTURES, found, logs[:, long])
        logs[..., self._exact, :] = log(self.matrices[..., self._exact, :])
        return logs

    def statistics(self, counts: Floats) -> Bundle:
        """From the expected moves, in the shape of `matrices`: their total, and for each direct
        move Σ jumps · x and Σ rate · time · x xᵀ."""
        rates, seen, x = self._rates, self._seen, self._x
        worth, direct = np.maximum(self.matrices, 1e-300), np.zeros(rates.shape)
        np.divide(counts, worth, out=worth)
        if len(seen):
            by_group, arrived = direct.swapaxes(0, 1), self._before.mT @ worth[:, seen]
            np.add.at(by_group, self._groups, arrived.swapaxes(0, 1))
            direct *= np.isin(np.arange(rates.shape[-1]), self._exact)
            worth[:, seen] = worth[:, seen] @ self._last_move.mT
        gradient = self._solved.gradient(worth)
        jumps = np.moveaxis(rates * (gradient + direct), 1, -1)
        dwelt = np.einsum("...ii->...i", gradient)[..., None]
        expected = np.moveaxis(rates * dwelt, 1, -1)
        return Bundle([np.einsum("mnij->mij", counts), jumps @ x, second_moments(expected, x)])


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
