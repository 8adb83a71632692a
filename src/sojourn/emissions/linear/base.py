"""What regressions and autoregressions have in common: all of their learning."""

from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.emissions.base import Emissions
from sojourn.emissions.groups import Groups
from sojourn.emissions.linear.noise import Noise, Sums
from sojourn.emissions.linear.normal import Normal, shifted
from sojourn.emissions.linear.steps import apart, ascent, side_by_side
from sojourn.emissions.linear.survey import Survey, surveyed, uncentred
from sojourn.errors import SojournError
from sojourn.parameters import REAL, Parameter, Slope

_COLLINEAR = (
    "Some predictors are constant or follow from the others, so their coefficients are not "
    "identified. Leave one out."
)


class Linear(Emissions, abstract=True):
    """Its parameters are coefficients, in any shapes, and then any spread."""

    _noise_kind: type[Noise] = Normal
    _survey: Survey | None = None
    _states: int | None = None

    # What a family supplies

    @property
    def _places(self) -> Ints:
        """(responses, predictors): where each weight is among the coefficients, side by side."""
        raise NotImplementedError

    @property
    def _intercept(self) -> Parameter | None:
        """The parameter that holds the weights of the first predictor, if that is always 1."""
        raise NotImplementedError

    # Parameters

    @property
    def _coefficients(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.own if parameter.domain is REAL)

    @property
    def _spread(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.own if parameter.domain is not REAL)

    @property
    def _weights(self) -> Floats:
        """(states, responses, predictors)"""
        return side_by_side([p.values for p in self._coefficients])[:, self._places]

    @property
    def _noise(self) -> Any:
        if "noise" not in self.cache:
            self.cache["noise"] = self._noise_kind(self._weights, self._spread, self._survey)
        return self.cache["noise"]

    def _as_coefficients(self, weights: Floats) -> list[Floats]:
        flat = weights.reshape(len(weights), -1)
        return apart(flat[:, self._places.argsort(axis=None)], self._coefficients)

    # Data

    def _halves(self, x: Floats) -> tuple[Floats, Floats]:
        """Predictors and responses."""
        width = self.width or 1
        return x[:, :-width], x[:, -width:]

    def _complete(self, x: Floats) -> Flags:
        return ~np.isnan(x[:, 0])

    def observed(self, x: Floats) -> Flags:
        return self._complete(x)

    def for_rows(self, x: Floats) -> Self:
        predictors, responses = self._halves(np.asarray(x).compress(self._complete(x), axis=0))
        if not len(responses):
            needs = f" and the {self.memory} before it in its sequence" * (self.memory > 0)
            raise SojournError(f"There is nothing to fit: no row{needs} can be found complete.")
        free = self._intercept is not None and not self._intercept.constrained
        survey = surveyed(predictors, self._noise_kind.linearised(responses), free)
        notes = survey.resolution.notes(self.columns) if self._spread else ()
        return self.but(_survey=survey, notes=notes + (_COLLINEAR,) * survey.collinear)

    def block(self, encoded: Floats) -> engine.Block:
        return self._noise.block(encoded)

    # Prediction

    def outcomes(self, x: Floats) -> Floats:
        return self._halves(x)[1]

    def _linear(self, x: Floats) -> Floats:
        """(rows, states, responses)"""
        return np.tensordot(self._halves(x)[0], self._weights, (1, 2))

    @property
    def is_continuous(self) -> bool:
        return not self._noise_kind.support.counts

    def at_most(self, x: Floats, y: Floats) -> Floats:
        """It is NaN in a row that is not scored."""
        below = self._noise.cdf(y[:, None], self._linear(x))
        return np.where(self._complete(x)[:, None, None], below, np.nan)

    def mean_and_variance(self, x: Floats) -> tuple[Floats, Floats]:
        return self._noise.moments(self._linear(x))

    # Learning

    def _residuals(self, x: Floats) -> Floats:
        """Those of the regression that ignores the states. NaN in a row that is not scored."""
        assert self._survey is not None
        predictors, responses = self._halves(x)
        return self._noise_kind.linearised(responses) - predictors @ self._survey.pooled.T

    def embed(self, x: Floats, rng: np.random.Generator) -> Floats:
        """Rows that are close in a few predictors, too, are likely to lie on one line."""
        predictors, responses = self._halves(x)
        varying = predictors[:, self._intercept is not None :][:, :3]
        points = np.hstack([self._residuals(x), self._noise_kind.linearised(responses), varying])
        return np.where(self._complete(x)[:, None], points, np.nan)

    def started(self, x: Floats, groups: Groups, rng: np.random.Generator) -> Self:
        """By least squares in each group."""
        assert self._survey is not None
        survey, sums = self._survey, self._sums_by_group(x, groups)
        pooled = np.broadcast_to(survey.pooled, (groups.count, *survey.pooled.shape))
        flat = pooled.reshape(groups.count, -1)[:, self._places.argsort(axis=None)]
        blank = [p.holding(np.empty((groups.count, *self._shape(p)))) for p in self.own]
        guesses = apart(flat, blank[: len(self._coefficients)])
        given = [p.started(guess) for p, guess in zip(self._coefficients, guesses, strict=True)]
        family = self.holding([*given, *blank[len(given) :]])
        sums = shifted(sums, uncentred(family._weights - pooled, -survey.centre))

        held = [
            new if old.values is None else new._replace(fixed=np.ones(old.values.shape, bool))
            for old, new in zip(self._coefficients, given, strict=True)
        ]
        even = Parameter("sd", REAL, np.ones(pooled.shape[:2]))
        step = family._step(Normal(pooled, (even,), survey), sums, held)
        width = pooled.shape[1]
        squares = shifted(sums, step).moments[:, -width:, -width:] / sums.rows[:, None, None]
        squares += np.diag((10 * survey.resolution.floor) ** 2)
        spreads = [
            old.started(self._noise_kind.first_spread(new, squares))
            for old, new in zip(self._spread, family._spread, strict=True)
        ]
        moved = zip(held, given, family._moved(step), strict=True)
        stepped = [p if h.held.all() else p.holding(values) for h, p, values in moved]
        return self.holding([*stepped, *spreads])

    def _shape(self, parameter: Parameter) -> tuple[int, ...]:
        """That of one state's values."""
        return tuple(map(len, parameter.axes or ()))

    def _sums_by_group(self, x: Floats, groups: Groups) -> Sums:
        """Each group also has one row's worth of all the data, so that none is degenerate."""
        assert self._survey is not None
        scored = self._complete(x)
        g = np.hstack([self._halves(x)[0] - self._survey.centre, self._residuals(x)])[scored]
        members = groups.labels[:, None, scored] == np.arange(groups.states)[:, None]
        weights = members.reshape(groups.count, -1) + 1 / max(len(g), 1)
        moments = np.stack([weights @ (g * column[:, None]) for column in g.T], axis=1)
        return Sums(np.maximum(weights.sum(axis=1), 1.0), moments)

    def _step(self, noise: Noise, sums: Sums, coefficients: Any) -> Floats:
        """Newton's, in the shape of the weights."""
        (gradient, information), order = noise.curvature(sums), self._places.argsort(axis=None)
        information = information[:, order[:, None], order]
        step = ascent(gradient[:, order], information, sums.rows, coefficients)[:, self._places]
        share = noise.safe_share(step)
        if tied := [parameter.ties for parameter in coefficients if parameter.ties is not None]:
            share = share.reshape(-1, len(tied[0])).min(axis=1).repeat(len(tied[0]))
        return step * share[:, None, None]

    def _moved(self, step: Floats) -> list[Floats]:
        centre = np.zeros(step.shape[2]) if self._survey is None else self._survey.centre
        return self._as_coefficients(self._weights + uncentred(step, centre))

    def maximised(self, statistics: Sums) -> list[Floats]:
        step = self._step(self._noise, statistics, self._coefficients)
        return self._moved(step) + self._noise.best_spread(statistics, step)

    def slopes(self, statistics: Sums) -> list[Slope]:
        noise = self._noise
        gradient, information = noise.curvature(statistics)
        # A predictor is its distance from the centre, plus the centre times the first predictor.
        plain = np.eye(noise.size)
        plain[0] += noise.centre
        plain = (np.eye(len(self._places))[:, None, :, None] * plain[:, None]).reshape(
            information.shape[1:]
        )
        gradient, information = gradient @ plain, (information @ plain * plain).sum(axis=1)
        halves = map(self._as_coefficients, (gradient, information))
        slopes = list(map(Parameter.slope, self._coefficients, *halves, strict=True))
        return slopes + noise.spread_slopes(statistics)

    def about_centre(self, statistics: Sums) -> tuple[Ints, Floats, Floats] | None:
        """Each weight's place among its values; a centre; and each weight's information about it.

        None unless a free intercept can absorb the centre.
        """
        if self._survey is None or self._survey.collinear or not self._survey.centre.any():
            return None
        sizes = [parameter.values.size for parameter in self._coefficients]
        numbers = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        places = side_by_side([n.reshape(len(statistics.rows), -1) for n in numbers])[
            :, self._places
        ]
        information = self._noise.curvature(statistics)[1].diagonal(0, 1, 2)
        return places, self._survey.centre, information.reshape(places.shape)

    def admissible(self) -> Any:
        return self._noise.admissible()

    def collapsed(self) -> Any:
        return self._noise.collapsed()

    def starved(self, statistics: Sums) -> Any:
        return self._noise.starved(statistics)

    @property
    def cost(self) -> float:
        return self._places.size * (1 if self._noise_kind is Normal else 2)

    def positions(self) -> Floats:
        """The linear predictor at the mean of the predictors."""
        weights = self._weights[:, 0]
        return weights[:, 0] if self._survey is None else weights @ self._survey.mean
