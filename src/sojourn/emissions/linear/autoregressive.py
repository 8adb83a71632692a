"""Rows that follow from those before them, in a way that depends on the state."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.data import BadValueError, Table
from sojourn.emissions.base import Past, column_names
from sojourn.emissions.extremes import finite_draws
from sojourn.emissions.gaussian import forms
from sojourn.emissions.linear.base import Linear
from sojourn.emissions.linear.gaps import Bridged, Regressions, spans
from sojourn.emissions.linear.histories import MOST_HISTORIES
from sojourn.emissions.support import REALS
from sojourn.engine.densities.recurrence import recur
from sojourn.engine.layout import assign
from sojourn.engine.threads import in_parallel
from sojourn.errors import SojournError, whole_number
from sojourn.parameters import REAL, Parameter
from sojourn.parameters.parsing import parse, parse_factors, sized

MOST_LAGS, MOST_PREDICTORS = 1000, 2000
# Across gaps, the limits on the runs of states times the rows of the data, and on a gap's rows.
_MOST_NUMBERS, _LONGEST_GAP = 100_000_000, 50
# A thread lays out this many numbers at a time, so that they stay in its cache.
_BLOCK = 100_000


class AutoRegressive(Linear):
    """y[t] = intercept + Σ coefficients[i] · y[t − 1 − i] + Gaussian noise, all by state.

    A sequence is scored from after its first `order` complete rows in a row, which are conditioned
    on. Later missing values are integrated out. The work grows as states ** (order + the longest
    gap), where a gap lasts until `order` rows in a row are complete, so a long one is refused.

    Parameters
    ----------
    order : int
    intercept : (states,) or (states, columns) array_like, optional
    coefficients : (states, order) or (states, order, columns, columns) array_like, optional
        `coefficients[k, i, a, b]` is the effect on column a of column b, i + 1 rows earlier.
    sd, cov, covariance : optional
        Those of the noise, as for `Gaussian`.
    longest_gap : int, optional
        After a gap of more rows than this, start afresh, as a sequence does. That is approximate.

    Examples
    --------
    >>> import sojourn as sj
    >>> family = sj.AutoRegressive(1, intercept=[0, 3], coefficients=[[0.9], [-0.5]], sd=1)
    >>> truth = sj.HMM(initial=[1, 0], transitions=[[0.99, 0.01], [0.01, 0.99]], emissions=family)
    >>> y = truth.sample(20_000, seed=0).observations
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.AutoRegressive(1)), y)
    >>> fit.model.emissions.coefficients.round(1)
    array([[ 0.9],
           [-0.5]])
    """

    settings = ("order", "covariance", "longest_gap")
    _width: int | None = None

    def __init__(
        self,
        order: int = 1,
        intercept: Any = None,
        coefficients: Any = None,
        sd: Any = None,
        cov: Any = None,
        covariance: str | None = None,
        *,
        longest_gap: int | None = None,
        columns: Any = None,
    ) -> None:
        self.order = whole_number("order", order, 1, MOST_LAGS)
        self.longest_gap = None if longest_gap is None else whole_number("longest_gap", longest_gap)
        self.columns = column_names(columns)
        self.covariance, spread = forms.parse_spread(sd, cov, covariance)
        self.own = (
            parse(self._level, REAL, intercept, (0, 1, 2)),
            parse_factors("coefficients", REAL, coefficients, (0, 2, 4)),
            spread,
        )

    #: What its first parameter is called.
    _level = "intercept"

    @property
    def memory(self) -> int:
        return self.order

    @property
    def sd(self) -> Any:
        """That of the noise, in the shape of the first parameter."""
        if not all(np.ndim(parameter.values) for parameter in self.own):
            return self.own[2].values if self.own[2].name == "sd" else None
        return self._noise.form.sd.reshape(self.own[0].values.shape)

    @property
    def cov(self) -> Any:
        """That of the noise: (states, columns, columns)."""
        if not all(np.ndim(parameter.values) for parameter in self.own):
            return self.own[2].values if self.own[2].name == "cov" else None
        return self._noise.form.cov

    # Parameters

    def _implied_size(self) -> tuple[int | None, int | None]:
        level, lags, spread = self.own
        states, width = forms.implied_size(level, spread, self.covariance, self.columns)
        if shape := np.shape(lags.values):
            return states or shape[0], width or (*shape[2:], 1)[0]
        return states, width

    @property
    def states(self) -> int | None:
        return self._implied_size()[0]

    @property
    def width(self) -> int | None:
        return self._width or self._implied_size()[1]

    @property
    def _places(self) -> Ints:
        width = self.width or 1
        lags = np.arange(self.order * width**2).reshape(self.order, width, width).swapaxes(0, 1)
        return np.column_stack([np.arange(width), width + lags.reshape(width, -1)])

    @property
    def _intercept(self) -> Parameter:
        return self.own[0]

    def for_states(self, labels: Sequence[Any]) -> Self:
        family = self.but(_states=len(labels))
        given = all(parameter.values is not None for parameter in self.own)
        return family._sized(self.width or 1) if given or self.width else family

    def for_table(self, table: Table) -> Self:
        return self._named(table)._sized(table.width)

    def _sized(self, width: int) -> Self:
        (level, lags, spread), states = self.own, self._states or 0
        whole_number("order × columns", self.order * width, 1, MOST_PREDICTORS)
        names = self.columns or tuple(range(width))
        by_column = (names,) * len(forms.mean_shape(level, spread, width))
        level, spread = forms.settled(level, spread, self.covariance, states, width)
        axes: tuple[Any, ...] = (tuple(f"lag {lag + 1}" for lag in range(self.order)),)
        axes += (names, names) * (width > 1 or np.ndim(lags.values) == 4)
        spread_axes = () if self.covariance == "spherical" else by_column
        if forms.is_correlated(self.covariance, width):
            spread_axes = (names, names)
        own = (
            level._replace(axes=by_column),
            sized(lags, (states, *map(len, axes)))._replace(axes=axes),
            spread._replace(axes=spread_axes),
        )
        return self.but(own=own, _width=width)

    # Data. A row of `x` is 1, or NaN unless all else is known; its lags; and its own values. If any
    # row is scored across a gap, the lags go further back, and then comes its stretch's length.

    def read(self, table: Table) -> Floats:
        """As if the rows were one sequence. `in_sequences` corrects that."""
        y, order, width = table.numbers(), self.order, table.width
        x = np.empty((len(y), 1 + (order + 1) * width))

        def fill(start: int) -> None:
            own, early = x[start : start + size], np.full((max(order - start, 0), width), np.nan)
            longer = np.concatenate([early, y[max(start - order, 0) : start + size]])
            own[:, 0] = 1.0
            for place, lag in enumerate([*range(1, order + 1), 0]):
                assign(own[:, 1 + place * width :][:, :width], longer[order - lag :][: len(own)])

        size = _BLOCK // x.shape[1] + 1
        in_parallel(fill, range(0, len(y), size))
        x[:order, 0] = np.nan
        if (missing := np.isnan(y)).any():
            gaps = np.append(0, missing.any(axis=1).cumsum())
            x[order:, 0][gaps[order + 1 :] > gaps[: -order - 1]] = np.nan
        return x

    def in_sequences(self, x: Floats, offsets: Ints) -> Floats:
        # Past the end of a short sequence lie only the first rows of others.
        firsts = (offsets[:-1, None] + np.arange(self.order)).ravel()
        (predictors, y), firsts = self._halves(x), firsts[(firsts >= 0) & (firsts < len(x))]
        predictors[firsts] = np.nan
        if self.longest_gap == 0 or not (missing := np.isnan(y)).any():
            return x
        lengths, gaps = spans(missing, np.isnan(predictors[:, 1:]), offsets)
        rows = np.flatnonzero((gaps > 0) & (gaps <= (self.longest_gap or np.inf)) & ~missing.all(1))
        if not len(rows):
            return x
        self._check_gaps(rows - lengths[rows] + 1, gaps[rows], len(x))
        further, width = max(int(lengths[rows].max()) - 1, 1), y.shape[1]
        more = np.zeros((len(x), further * width + 1))
        before = np.maximum(rows[:, None] - 1 - np.arange(further), 0)
        more[rows, :-1], more[rows, -1] = (
            predictors[before, -width:].reshape(len(rows), -1),
            lengths[rows],
        )
        return np.hstack([predictors, more, y])

    def _check_gaps(self, starts: Ints, gaps: Ints, rows: int) -> None:
        states, earlier = self._states or 1, self.order + self.earlier_states
        most = min(MOST_HISTORIES, _MOST_NUMBERS // rows)
        longest = sum(states ** (earlier + gap) <= most for gap in range(1, _LONGEST_GAP + 1))
        if len(refused := np.unique(starts[gaps > longest])):
            others = f", as do {len(refused) - 1} more" * (len(refused) > 1)
            raise BadValueError(
                int(refused[0]),
                np.nan,
                f"begins a gap that is too long to integrate out{others}. It lasts "
                f"{gaps[starts == refused[0]].max()} rows, and the limit for this model and data "
                f"is {longest}. To start afresh after longer gaps, as a sequence does, give "
                f"{type(self).__name__}({self.order}, longest_gap={longest})",
            )

    def _halves(self, x: Floats) -> tuple[Floats, Floats]:
        width = self.width or 1
        return x[:, : 1 + self.order * width], x[:, -width:]

    def reach(self, x: Floats) -> int:
        width = self.width or 1
        more = x.shape[1] - 1 - (self.order + 1) * width
        return more and (more - 1) // width + self.earlier_states

    def without_gaps(self, x: Floats) -> Floats:
        return np.hstack(self._halves(x)) if self.reach(x) else x

    def _bridged(self, x: Floats) -> Bridged:
        width = self.width or 1
        own = x[rows := x[:, -width - 1] > 0]
        values = np.hstack([own[:, -width:], own[:, 1 : -width - 1]])
        shape = len(own), values.shape[1] // width, width
        return Bridged(rows, values.reshape(shape), own[:, -width - 1].astype(np.int64))

    def observed(self, x: Floats) -> Flags:
        return self._complete(x) | (self.reach(x) > 0 and self._bridged(x).rows)

    def unseen(self, covariates: Table) -> Floats:
        return self.read(Table(super().unseen(covariates), covariates.rows))

    def after(self, x: Floats, earlier: Floats) -> Floats:
        x = self.without_gaps(x).copy()
        lags = earlier[:, ::-1][:, : self.order].reshape(len(earlier), -1)
        x[:, 1 : 1 + lags.shape[1]] = lags
        x[:, 0] = np.where(np.isnan(x[:, 1:]).any(axis=1), np.nan, 1.0)
        return x

    def check(self, x: Floats, table: Table) -> None:
        REALS.check(self._halves(x)[1], table, type(self).__name__)

    def block(self, encoded: Floats) -> engine.Block:
        complete = self._complete_block(self.without_gaps(encoded))
        if not self.reach(encoded) or not (bridged := self._bridged(encoded)).rows.any():
            return complete
        blocks = [complete, bridged.block(self._regressions)]
        return engine.together(blocks, lambda sums: reduce(add, sums))

    def _complete_block(self, encoded: Floats) -> engine.Block:
        return super().block(encoded)

    @property
    def _regressions(self) -> Regressions:
        noise = self._noise
        return Regressions(noise.weights, noise.whitener, noise.centre, self._states or 0, 0)

    def across_gaps(self, x: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        """`Bridged.forecasts`, for rows that have a `reach`."""
        return self._bridged(x).forecasts(self._regressions)

    # Sampling

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return self.sample_given(states, rng)

    @finite_draws
    def sample_given(
        self,
        states: Ints,
        rng: np.random.Generator,
        table: Table | None = None,
        past: Past | None = None,
    ) -> Floats:
        """`states` may be (paths, rows), for many ways in which the same `past` could go on."""
        paths, width = np.atleast_2d(states), self.width or 1
        flat = paths.ravel()
        shocks = self._noise.draw(np.zeros((len(flat), width)), flat, rng)
        rows = self._recur(paths, shocks.reshape(*paths.shape, width), past)
        return rows.reshape(*states.shape, *self.own[0].values.shape[1:])

    @property
    def _matrices(self) -> Floats:
        """(states, order, columns, columns)"""
        return self.coefficients.reshape(-1, self.order, self.width, self.width)

    def _recur(self, paths: Ints, shocks: Floats, past: Past | None) -> Floats:
        intercepts = self._weights[..., 0]
        earlier = self._at_rest()[paths[:, :1]] if past is None else self._last_rows(past)
        earlier = np.broadcast_to(earlier, (len(paths), self.order, shocks.shape[2]))
        return recur(earlier, shocks + intercepts[paths], self._matrices, paths)

    @property
    def companions(self) -> Floats:
        """For each state, the matrix that takes the last `order` rows, latest first, a row on."""
        weights, width = self._weights, self.width or 1
        companions = np.eye(self.order * width, k=-width)[None].repeat(len(weights), axis=0)
        companions[:, :width] = weights[..., 1:]
        return companions

    def _at_rest(self) -> Floats:
        """(states, columns): the level to which each state returns, or zero if there is none."""
        weights, width = self._weights, self.width or 1
        stable = abs(np.linalg.eigvals(self.companions)).max(axis=1) < 1 - 1e-9
        levels, pull = np.zeros(weights.shape[:2]), np.eye(width) - self._matrices.sum(axis=1)
        levels[stable] = np.linalg.solve(pull[stable], weights[stable, :, :1])[..., 0]
        return levels

    def _last_rows(self, past: Past) -> Floats:
        rows = self.select(past.rows).numbers()[-self.order :].astype(np.float64)
        if len(rows) < self.order or not np.isfinite(rows).all():
            raise SojournError(
                f"To continue an autoregression of order {self.order}, the data must end with "
                f"{self.order} complete row{'s' * (self.order > 1)}. End it at such a place."
            )
        return rows
