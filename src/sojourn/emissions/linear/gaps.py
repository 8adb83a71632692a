"""Integrating an autoregression's missing values out.

A *stretch* runs from an incomplete row whose lags are known, up to some row that still lacks a lag.
Given the states in it, its residuals are linear in the missing values, so the integral is a problem
of least squares. A row's density is that of its stretch, over that of the stretch up to the last
row that showed anything. Rows are in reverse order here: the latest is first.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.emissions.linear.histories import ByHistory
from sojourn.emissions.linear.noise import Sums


class Regressions(NamedTuple):
    """That of a row on its lags, for each model of a stack and each run of 1 + `earlier` states.

    `weights` are (runs, columns, 1 + order · columns), and `whitener` is (runs, columns, columns).
    """

    weights: Floats
    whitener: Floats
    centre: Floats
    states: int
    earlier: int

    @property
    def order(self) -> int:
        return (self.weights.shape[2] - 1) // self.weights.shape[1]


class Stretches:
    """Some that lack the same values, under every run of states that they depend on.

    `values` is (stretches, length + order, columns). Arrays here have the runs on their first
    axis. On their last are the stretches, with missing values at their means, and then the
    directions in which those values vary.
    """

    def __init__(self, lines: Regressions, values: Floats) -> None:
        count, rows, width = values.shape
        self._lines, self._count, self._length = lines, count, rows - lines.order
        missing = np.flatnonzero(np.isnan(values[0]))
        self._ones = np.append(np.ones(count), np.zeros(len(missing)))
        # Any guess will do, but one that is near keeps an offset from costing digits.
        guessed = np.where(np.isnan(values), values[:, -1:], values).reshape(count, -1).T
        trial = np.hstack([guessed, np.eye(rows * width)[:, missing]])[None]

        whitened, peaks = [], 0.0
        for row in range(self._length):
            whitener = lines.whitener[self._line(row)]
            whitened.append(whitener @ self._residuals(trial, row))
            peaks += np.log(whitener.diagonal(0, 1, 2)).sum(axis=1)
        errors, slopes = np.split(np.concatenate(whitened, axis=1), [count], axis=2)
        basis, triangle = np.linalg.qr(slopes)
        explained, spread = basis.mT @ errors, np.linalg.inv(triangle)
        self._values = trial.repeat(len(errors), axis=0)
        self._values[:, missing, :count] -= spread @ explained
        self._values[:, missing, count:] = spread

        peaks -= np.log(abs(triangle.diagonal(0, 1, 2))).sum(axis=1)
        peaks -= (self._length * width - len(missing)) * np.log(2 * np.pi) / 2
        #: (runs, stretches): of all that was seen.
        self.log_densities = peaks[:, None] - ((errors - basis @ explained) ** 2).sum(axis=1) / 2

    def _line(self, row: int) -> Ints:
        """Which regression each run has in a row."""
        lines = self._lines
        own = lines.states ** (1 + lines.earlier)
        numbers = np.arange(len(lines.weights)).reshape(-1, 1, own, 1)
        shape = len(numbers), lines.states**row, own, lines.states ** (self._length - 1 - row)
        return np.broadcast_to(numbers, shape).ravel()

    def _row(self, values: Floats, row: int) -> tuple[Floats, Floats]:
        """Its lags, and its own values."""
        width, size = self._lines.weights.shape[1:]
        first = (row + 1) * width
        return values[:, first : first + size - 1], values[:, first - width : first]

    def _residuals(self, values: Floats, row: int) -> Floats:
        weights, (lags, own) = self._lines.weights[self._line(row)], self._row(values, row)
        return own - weights[..., 1:] @ lags - weights[..., :1] * self._ones

    def latest(self) -> tuple[Floats, Floats]:
        """The mean and sd of the last row, as (runs, columns, stretches or 1)."""
        means, spread = np.split(self._row(self._values, 0)[1], [self._count], axis=2)
        return means, np.linalg.norm(spread, axis=2, keepdims=True)

    def sums(self, weights: Floats) -> Sums:
        """What the rows are expected to add, from a weight for each run and stretch."""
        lines, totals = self._lines, weights.sum(axis=1, keepdims=True)
        weights = np.hstack([weights, totals.repeat(len(self._ones) - self._count, axis=1)])
        ones = np.broadcast_to(self._ones, (len(weights), 1, len(self._ones)))
        moments = np.zeros((len(lines.weights), *[sum(lines.weights.shape[1:])] * 2))
        for row in range(self._length):
            lags = self._row(self._values, row)[0] - lines.centre[1:, None] * self._ones
            g = np.concatenate([ones, lags, self._residuals(self._values, row)], axis=1)
            np.add.at(moments, self._line(row), (g * weights[:, None]) @ g.mT)
        return Sums(moments[:, 0, 0], moments)


class Bridged(NamedTuple):
    """The rows that are scored across a gap.

    Attributes
    ----------
    rows : (rows,) array of bool
        Which they are.
    values : (bridged, most rows, columns) array
        Each with the rows before it.
    lengths : (bridged,) array
        Those of their stretches.
    """

    rows: Flags
    values: Floats
    lengths: Ints

    def _alike(self, order: int) -> Iterator[tuple[Ints, Floats]]:
        """The numbers and the values of each set of stretches that lack the same values."""
        within = np.arange(self.values.shape[1]) < self.lengths[:, None]
        missing = (np.isnan(self.values) & within[..., None]).reshape(len(within), -1)
        keys = np.packbits(missing, axis=1)
        kinds = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_inverse=True)[1]
        for kind in range(kinds.max() + 1):
            chosen = np.flatnonzero(kinds == kind)
            yield chosen, self.values[chosen, : self.lengths[chosen[0]] + order]

    def block(self, lines: Regressions) -> engine.Block:
        """A table of their densities. It says nothing of other rows."""
        factors = []
        with np.errstate(all="ignore"):
            for chosen, values in self._alike(lines.order):
                factors.append((chosen, Stretches(lines, values), 0, 1))
                seen = ~np.isnan(values[0, 1 : -lines.order]).all(axis=1)
                if seen.any():
                    since = 1 + int(seen.argmax())
                    factors.append((chosen, Stretches(lines, values[:, since:]), since, -1))
            count = lines.states ** (lines.earlier + int(self.lengths.max()) - 1)
            models = len(lines.weights) // lines.states ** (1 + lines.earlier)
            densities = np.zeros((len(self.lengths), models * lines.states * count))

            def by_run(table: Floats, stretches: Stretches, since: int) -> Floats:
                """With axes for the states after those of the stretches, theirs, and earlier."""
                own = len(stretches.log_densities) // models
                return table.reshape(len(table), models, lines.states**since, own, -1)

            for chosen, stretches, since, sign in factors:
                logs = stretches.log_densities.T.reshape(len(chosen), models, 1, -1, 1)
                by_run(densities, stretches, since)[chosen] += sign * logs
        table = engine.table(np.where(densities < np.inf, densities, -np.inf))
        term = ByHistory.of(table.parameters[:, ::count], table)

        def statistics(sums: Floats) -> Sums:
            shares, parts = term.unstacked(sums), []
            for chosen, stretches, since, sign in factors:
                weights = by_run(shares[chosen], stretches, since).sum(axis=(2, 4))
                parts.append(stretches.sums(sign * weights.reshape(len(chosen), -1).T))
            return reduce(add, parts)

        codes = np.where(self.rows, self.rows.cumsum() - 1, np.nan)
        return engine.Block(term, codes[:, None], statistics)

    def forecasts(self, lines: Regressions) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Some rows' numbers, and under each run their mean and sd given the rows before them."""
        for chosen, values in self._alike(lines.order):
            values[:, 0] = np.nan
            yield np.flatnonzero(self.rows)[chosen], *Stretches(lines, values).latest()


def spans(missing: Flags, missing_lags: Flags, offsets: Ints) -> tuple[Ints, Ints]:
    """For each row, the length of its stretch, and that of the gap in it so far.

    Both are 0 until a row of the sequence has had all its lags.
    """
    rows, lagged, incomplete = np.arange(len(missing)), ~missing_lags.any(1), missing.any(1)
    start, last = (np.maximum.accumulate(np.where(f, rows, -1)) for f in (lagged, incomplete))
    firsts = np.maximum(offsets, 0)
    within = (start >= firsts[:-1].repeat(np.diff(firsts))) & (last >= start)
    return (rows - start + 1) * within, (last - start + 1) * within
