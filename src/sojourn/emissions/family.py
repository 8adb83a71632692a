"""`Family`: a scalar family that is defined by its log-density in NumPy."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data.passes import numbered
from sojourn.emissions.scalar import Scalar
from sojourn.engine.layout import stretches
from sojourn.errors import SojournError
from sojourn.parameters import newton

# Counts below this are always looked up in a table of 0, 1, 2, ...
_SMALL_COUNT = 256
# Finding the distinct values costs little beside the rest up to this many rows.
_NUMBERED_ROWS = 20_000
# A formula's intermediate arrays have this many numbers: few enough for a cache, and so many that
# threads seldom wait for one another between its operations.
_CACHED_NUMBERS = 131_072


class Family(Scalar, abstract=True):
    """Subclass this to write a family of your own. It works with every verb and in every fit.

    Set `domains`, and write `log_density` and `from_moments`. Add `draw` for sampling, `cdf` for
    residuals, and `moments`, which gives the mean and the variance, for exact forecasts.
    Set `support` if some values cannot occur. Each method takes the
    parameters in the order of `domains`, as arrays that broadcast. Missing values, several
    columns, fixed and tied values, the M-step and saving are all supplied.

    Examples
    --------
    >>> import numpy as np, sojourn as sj
    >>> class Gumbel(sj.Family):
    ...     domains = {"mode": sj.domains.REAL.in_units_of("scale"), "scale": sj.domains.POSITIVE}
    ...     def log_density(self, x, mode, scale):
    ...         z = (x - mode) / scale
    ...         return -z - np.exp(-z) - np.log(scale)
    ...     def from_moments(self, mean, variance):
    ...         return mean, np.sqrt(variance)
    >>> fit = sj.fit(sj.HMM(states=2, emissions=Gumbel()), [1, 3, 2, 1, 21, 25, 22, 20])
    >>> fit.model.emissions.mode.round(1)
    array([ 1.4, 21.1])
    """

    exact = False

    @property
    def _totalled(self) -> bool:
        """Whether its statistics are only the weight of the rows and their weighted sum."""
        return False

    @property
    def is_continuous(self) -> bool:
        return False  # A censored value, for one, has a probability.

    def log_density(self, x: Floats, *values: Any, **named: Any) -> Floats:
        """The logarithm of the density, or of the probability, at `x`."""
        raise NotImplementedError(f"{type(self).__name__} needs a `log_density` method.")

    def statistics(self, x: Floats, weights: Floats, column: int) -> Floats:
        """Those of values (n, 1) with weights (n, states). By default, the total weight, and the
        gradient and Hessian of the weighted log-density."""
        return self._by_differences(x[:, 0], weights.T, column, None)

    def _by_differences(self, x: Floats, weights: Floats, column: int, known: Any) -> Floats:
        """`weights` are (states, n), as are any log-densities that are `known` already."""
        own = [p.holding(v[:, column]) for p, v in zip(self.own, self.by_column, strict=True)]
        by_state = np.ascontiguousarray(weights)

        def weighted(*values: Floats) -> Floats:
            total, spared = np.zeros(values[0].shape), int(known is not None)
            if spared:  # The first values are the present ones.
                total[0] = _weighted(known, by_state)
            for rows, densities in self._in_stretches(x, [each[spared:] for each in values]):
                total[spared:] += _weighted(densities, by_state[:, rows])
            return total

        _, gradient, hessian = newton.expand(weighted, own)
        return np.concatenate([by_state.sum(axis=1)[None], gradient, *hessian])

    def expansion(self, statistics: Floats) -> newton.Expansion:
        if type(self).objective is not Scalar.objective:
            return super().expansion(statistics)
        size = len(self.own)
        gradient, hessian = statistics[1 : 1 + size], statistics[1 + size :]
        return newton.Expansion(0 * gradient[0], gradient, hessian.reshape(size, *gradient.shape))

    def block(self, encoded: Any) -> engine.Block:
        if self.support.counts:
            top = encoded.max()
            if np.isnan(top):
                top = np.fmax.reduce(encoded, axis=None, initial=0.0)
            if top < max(_SMALL_COUNT, len(encoded) // 8):
                return self._counts_block(encoded, 1 << int(max(top, 1)).bit_length())
        columns = [self._column_block(x, column) for column, x in enumerate(encoded.T)]
        return engine.together(columns, self.joined)

    def _counts_block(self, encoded: Any, size: int) -> engine.Block:
        """The counts are their own codes."""
        x, columns = np.arange(size, dtype=np.float64), range(encoded.shape[1])
        if size not in self.cache:
            tables = [self._table(x, column) for column in columns]
            self.cache[size] = engine.summed(
                [*map(engine.totalled, tables)] if self._totalled else tables
            )
        if self._totalled:
            return engine.Block(self.cache[size], encoded, self._from_sums)

        def statistics(sums: Floats) -> Floats:
            histograms = sums.reshape(len(columns), size + 2, -1)
            return self.joined([self._tally(x, histograms[column], column) for column in columns])

        return engine.Block(self.cache[size], encoded, statistics)

    def _column_block(self, values: Any, column: int) -> engine.Block:
        x, codes = values.astype(np.float64, copy=False), np.arange(len(values))
        if len(x) <= _NUMBERED_ROWS or self.support.counts:
            codes, firsts, _ = numbered(x)
            x = x[firsts]
        term = self._table(x, column)
        known = term.parameters[:-2].T
        return engine.Block(term, codes[:, None], lambda sums: self._tally(x, sums, column, known))

    def _in_stretches(self, x: Floats, values: Sequence[Floats]) -> Iterator[tuple[slice, Floats]]:
        """Log-densities with the rows on the last axis, along which NumPy is quick."""
        shape, values = values[0].shape, [each[..., None] for each in values]
        length = max(_CACHED_NUMBERS // values[0].size, 256)
        for start in range(0, len(x), length):
            part = x[rows := slice(start, start + length)]
            yield rows, np.broadcast_to(self.log_density(part, *values), (*shape, len(part)))

    def _table(self, x: Floats, column: int) -> engine.Term:
        values = [each[:, column] for each in self.by_column]
        densities = np.empty((len(x), len(values[0])), order="F")
        with np.errstate(all="ignore"):
            for rows, part in self._in_stretches(x, values):
                densities[rows] = part.T
        if not (allowed := self.support.allows(x)).all():
            others = np.flatnonzero(~allowed)
            densities[others] = np.where(np.isnan(x[others, None]), 0.0, -np.inf)
        if not densities.max() < np.inf:
            densities = self._without_faults(x, densities)
        return engine.table(densities)

    def _without_faults(self, x: Floats, densities: Floats) -> Floats:
        """A fit may try values at which a formula breaks down, but a user's model must not."""
        faults = ~(densities < np.inf)
        if not self.on_trial:
            row, state = np.argwhere(faults)[0]
            raise SojournError(
                f"{type(self).__name__}.log_density gives {densities[row, state]} for the value "
                f"{x[row]} in state {state}. It must be finite or −∞; or set `support`."
            )
        return np.where(faults, -np.inf, densities)

    def _tally(self, x: Floats, histogram: Floats, column: int, known: Any = None) -> Floats:
        weights = np.ascontiguousarray(histogram[:-2].T)
        if not (used := self.support.allows(x) & weights.any(axis=0)).all():
            x, weights = x[used], weights.compress(used, axis=1)
            known = None if known is None else known.compress(used, axis=1)
        if type(self).statistics is Family.statistics:
            return self._by_differences(x, weights, column, known)
        return self.statistics(x[:, None], weights.T, column)


def _weighted(densities: Floats, weights: Floats) -> Floats:
    """Their sum along the last axis, to which a row with no weight adds nothing."""
    total: Any = 0.0
    for rows in stretches(weights.shape[-1]):  # For longer ones, BLAS starts threads of its own.
        own, shares = densities[..., rows], weights[:, rows]
        if not np.isfinite(part := np.vecdot(own, shares)).all():
            part = np.vecdot(np.where(shares > 0, own, 0.0), shares)
        total = total + part
    return total
