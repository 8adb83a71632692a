"""Hamilton's autoregression, in which a row depends on the states of the rows before it too."""

from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.base import Past
from sojourn.emissions.groups import Groups
from sojourn.emissions.linear.autoregressive import AutoRegressive
from sojourn.emissions.linear.base import Linear
from sojourn.emissions.linear.gaps import Regressions
from sojourn.emissions.linear.histories import MOST_HISTORIES, ByHistory, histories
from sojourn.emissions.linear.noise import Sums
from sojourn.emissions.linear.normal import regression_term, shifted
from sojourn.emissions.linear.steps import ascent, solved_together
from sojourn.engine.densities.recurrence import recur
from sojourn.errors import SojournError
from sojourn.parameters import Parameter, Slope
from sojourn.parameters.distributions import NO_WEIGHT


class MeanAdjustedAR(AutoRegressive):
    """y[t] − mean[t] = Σ coefficients[i] · (y[t − 1 − i] − mean[t − 1 − i]) + Gaussian noise.

    Each row has the mean of its own state, so a switch moves the level at once, where in
    `AutoRegressive` it moves gradually. The coefficients and sd are those of the present state.
    The work grows as states ** (order + 1). Rows are scored, and gaps are integrated out, as in
    `AutoRegressive`.

    Parameters
    ----------
    order : int
    mean : (states,) array_like, optional
    coefficients : (states, order) array_like, optional
    sd : (states,) array_like, optional
    longest_gap : int, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> family = sj.MeanAdjustedAR(1, mean=[0, 5], coefficients=0.5, sd=0.5)
    >>> truth = sj.HMM(initial=[1, 0], transitions=[[0.9, 0.1], [0.1, 0.9]], emissions=family)
    >>> model = sj.HMM(states=2, emissions=sj.MeanAdjustedAR(1, coefficients=sj.tied()))
    >>> sj.fit(model, truth.sample(5000, seed=0).observations).model.emissions.coefficients.round(1)
    array([[0.5],
           [0.5]])
    """

    settings = ("order", "longest_gap")  # type: ignore[assignment]
    _level = "mean"

    def __init__(
        self,
        order: int = 1,
        mean: Any = None,
        coefficients: Any = None,
        sd: Any = None,
        *,
        longest_gap: int | None = None,
        columns: Any = None,
    ) -> None:
        super().__init__(
            order,
            mean,
            coefficients,
            sd,
            covariance="diagonal",
            longest_gap=longest_gap,
            columns=columns,
        )

    @property
    def earlier_states(self) -> int:
        return self.order

    @property
    def cost(self) -> float:
        return (super().cost + 7) * (self._states or 1) ** self.order

    @property
    def _intercept(self) -> Parameter:
        """No step moves an intercept directly, so the sums may always be centred."""
        return self.own[0]._replace(fixed=None, ties=None)

    def _sized(self, width: int) -> Self:
        if width > 1 or any(
            np.ndim(p.values) > n for p, n in zip(self.own, (1, 2, 1), strict=True)
        ):
            raise SojournError(
                "MeanAdjustedAR takes one column, with `mean` and `sd` as (states,). "
                "For several, use AutoRegressive."
            )
        if (self._states or 0) ** (self.order + 1) > MOST_HISTORIES:
            raise SojournError(
                f"MeanAdjustedAR({self.order}) must follow {self._states} ** {self.order + 1} runs "
                f"of states, and the limit is {MOST_HISTORIES}. Lower the order, or use "
                "AutoRegressive."
            )
        return super()._sized(width)

    # Each history is a plain autoregression, whose intercept follows from the means.

    @property
    def _weights(self) -> Floats:
        """Those of a state that has lasted."""
        intercepts = self.mean * (1 - self.coefficients.sum(axis=1))
        return np.column_stack([intercepts, self.coefficients])[:, None]

    @property
    def _count(self) -> int:
        """How many histories lead to each state."""
        return (self._states or 0) ** self.order

    def _means(self, mean: Floats) -> Floats:
        """(all histories, 1 + order)"""
        states = self._states or 0
        return mean.reshape(-1, states)[:, histories(states, self.order)].reshape(
            -1, 1 + self.order
        )

    def _loadings(self, coefficients: Floats) -> Floats:
        """(all histories, 1 + order): what each of `_means` adds to the intercept."""
        return np.column_stack([np.ones(len(coefficients)), -coefficients]).repeat(self._count, 0)

    @property
    def _regressions(self) -> Regressions:
        noise = self._noise
        weights, whitener = (a.repeat(self._count, 0) for a in (noise.weights, noise.whitener))
        weights[:, 0, 0] = self._intercepts
        return Regressions(weights, whitener, noise.centre, self._states or 0, self.order)

    def _complete_block(self, encoded: Floats) -> engine.Block:
        if "term" not in self.cache:
            lifted = regression_term(*self._regressions[:3])
            self.cache["term"] = ByHistory.of(self._noise.term.parameters, lifted)
        term = self.cache["term"]
        return engine.Block(term, encoded, lambda sums: self._noise.unpacked(term.unstacked(sums)))

    @property
    def _intercepts(self) -> Floats:
        """That of each history."""
        return (self._means(self.mean) * self._loadings(self.coefficients)).sum(axis=1)

    def by_runs(self, earlier: int) -> AutoRegressive:
        longer = (self._states or 0) ** (earlier - self.order)
        lags, sd = (each.repeat(self._count * longer, 0) for each in (self.coefficients, self.sd))
        intercepts = self._intercepts.repeat(longer)
        plain = AutoRegressive(self.order, intercepts, lags, sd, columns=self.columns)
        return plain.for_states(range(len(sd)))

    def at_most(self, x: Floats, y: Floats) -> Floats:
        raise SojournError(
            "In MeanAdjustedAR a row's distribution depends on earlier states too, so a state "
            "has no cumulative distribution function of its own. Use AutoRegressive."
        )

    def _recur(self, paths: Ints, shocks: Floats, past: Past | None) -> Floats:
        gaps = np.zeros((len(paths), self.order, 1))
        if past is not None:
            if past.states is None or np.shape(past.states)[-1] < self.order:
                raise SojournError(
                    f"To continue MeanAdjustedAR, give the states of the last {self.order} rows."
                )
            gaps += self._last_rows(past) - self.mean[past.states[..., -self.order :], None]
        return recur(gaps, shocks, self._matrices, paths) + self.mean[paths, None]

    # Learning

    def embed(self, x: Floats, rng: np.random.Generator) -> Floats:
        return x[:, -1:].copy()

    def started(self, x: Floats, groups: Groups, rng: np.random.Generator) -> Self:
        mean, *rest = self.own
        plain = AutoRegressive(self.order).but(
            own=(mean._replace(values=None, fixed=None, ties=None), *rest),
            _survey=self._survey,
            _width=1,
        )
        means = mean.started(groups.moments(x[:, -1:])[0][:, 0])
        return self.holding([means, *Linear.started(plain, x, groups, rng).own[1:]])

    def _folded(self, amounts: Floats) -> Floats:
        """The sum over each state's histories."""
        return amounts.reshape(-1, self._count, *amounts.shape[1:]).sum(axis=1)

    def _by_state(self, sums: Sums) -> Sums:
        return Sums(*map(self._folded, sums))

    def _gaps(self) -> Floats:
        """(all histories, order, predictors): from centred predictors to lags less their means."""
        offsets = self._noise.centre[1:] - self._means(self.mean)[:, 1:]
        gaps = np.eye(1 + self.order)[None, 1:].repeat(len(offsets), axis=0)
        gaps[..., 0] = offsets
        return gaps

    def _in_coefficients(self, sums: Sums, gaps: Floats) -> tuple[Floats, Floats]:
        """The gradient and information of each state."""
        precision = self.sd[:, None] ** -2
        gradient = self._folded(gaps @ sums.moments[:, :-1, -1:])[..., 0]
        information = self._folded(gaps @ sums.moments[:, :-1, :-1] @ gaps.mT)
        return gradient * precision, information * precision[..., None]

    def _effects(self, coefficients: Floats) -> Floats:
        """(models, histories, states): the slope of each history's intercept in each mean."""
        states = self._states or 0
        visits = np.eye(states)[histories(states, self.order)]
        loadings = self._loadings(coefficients).reshape(-1, len(visits), 1, 1 + self.order)
        return (loadings @ visits)[:, :, 0]

    def _in_means(self, sums: Sums, effects: Floats) -> tuple[Floats, Floats]:
        """The gradient and information of each model."""
        weighted = effects * (self.sd**-2).repeat(self._count).reshape(len(effects), -1, 1)
        residuals, rows = (
            a.reshape(len(effects), -1, 1) for a in (sums.moments[:, 0, -1], sums.rows)
        )
        return (weighted * residuals).sum(axis=1), (weighted * rows).mT @ effects

    def maximised(self, statistics: Sums) -> list[Floats]:
        """The coefficients, the means and the sd in turn, each exactly given the others."""
        (mean, lags, _), gaps, rows = self.own, self._gaps(), self._folded(statistics.rows)
        step = ascent(*self._in_coefficients(statistics, gaps), rows, [lags])
        coefficients = lags.values + step
        statistics = shifted(statistics, step.repeat(self._count, axis=0)[:, None] @ gaps)

        effects = self._effects(coefficients)
        states = effects.shape[2]
        free = (~mean.held & (mean.pooled(rows) > NO_WEIGHT)).reshape(-1, states)
        owners = np.arange(states) if mean.ties is None else mean.ties
        step = solved_together(*self._in_means(statistics, effects), free, owners)
        change = np.zeros((len(gaps), 1, 1 + self.order))
        change[:, 0, 0] = (effects @ step[..., None]).ravel()
        sums = self._by_state(shifted(statistics, change))
        sd = self._noise.best_spread(sums, np.zeros(self._noise.weights.shape))
        return [mean.values + step.ravel(), coefficients, *sd]

    def slopes(self, statistics: Sums) -> list[Slope]:
        (mean, lags, _), effects = self.own, self._effects(self.coefficients)
        halves = (
            self._in_means(statistics, effects),
            self._in_coefficients(statistics, self._gaps()),
        )
        slopes = [
            p.slope(*(a.reshape(p.values.shape) for a in (gradient, information.diagonal(0, 1, 2))))
            for p, (gradient, information) in zip((mean, lags), halves, strict=True)
        ]
        return slopes + self._noise.spread_slopes(self._by_state(statistics))

    def about_centre(self, statistics: Sums) -> None:
        """Its coefficients act about the means already."""

    def starved(self, statistics: Sums) -> Any:
        return super().starved(self._by_state(statistics))

    def positions(self) -> Floats:
        return self.mean
