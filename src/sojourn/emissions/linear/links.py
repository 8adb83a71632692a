"""Noise that is not Gaussian: generalised linear models, by weighted least squares."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.families.binomial import Bernoulli
from sojourn.emissions.families.gamma import Gamma
from sojourn.emissions.families.poisson import Poisson
from sojourn.emissions.linear.noise import Noise, Sums
from sojourn.emissions.scalar import Scalar
from sojourn.parameters import POSITIVE, Parameter, Slope
from sojourn.parameters.distributions import NO_WEIGHT

#: Beyond this, rounding would show in a Gamma's log-density.
SHAPE = POSITIVE.up_to(1e8)


def _exp(linear: Floats) -> Floats:
    """Kept small enough that a row with no weight adds zero to a sum, and not NaN."""
    return np.exp(np.minimum(linear, 400.0))


class Linked(Noise):
    """One response, whose mean is a function of the linear predictor η.

    Its `moments` hold the information, bordered by the gradient, with the spread's statistic in the
    corner. `y` is (rows, 1), and η is (rows, states).
    """

    family: ClassVar[Scalar]

    def log_density(self, y: Floats, linear: Floats) -> Floats:
        raise NotImplementedError

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats, Any]:
        """The log-density's slope in η, its curvature negated, and the spread's statistic."""
        raise NotImplementedError

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        """The parameters of `family`."""
        raise NotImplementedError

    def block(self, encoded: Floats) -> engine.Block:
        scored = encoded[:, 0] == encoded[:, 0]
        rows = encoded if scored.all() else encoded[scored]
        predictors, y = rows[:, :-1], rows[:, -1:]
        # Further out, a term in η would outgrow the `_exp` that should swamp it.
        linear = (predictors @ self.weights[:, 0].T).clip(-1e100, 1e100)
        codes = np.where(scored, scored.cumsum() - 1, np.nan)[:, None]

        def statistics(sums: Floats) -> Sums:
            posteriors, gaps = sums[:-2], predictors - self.centre
            slope, bend, extra = self.derivatives(y, linear)
            moments = np.empty((len(self.weights), self.size + 1, self.size + 1))
            bend = (posteriors * bend).T
            for index, column in enumerate(gaps.T):
                moments[:, index, :-1] = bend @ (gaps * column[:, None])
            moments[:, -1, :-1] = moments[:, :-1, -1] = (posteriors * slope).T @ gaps
            moments[:, -1, -1] = (posteriors * extra).sum(axis=0)
            return Sums(posteriors.sum(axis=0), moments)

        return engine.Block(engine.table(self.log_density(y, linear)), codes, statistics)

    def curvature(self, sums: Sums) -> tuple[Floats, Floats]:
        return sums.moments[:, -1, :-1], sums.moments[:, :-1, :-1]

    def safe_share(self, step: Floats) -> Floats:
        """If no η moves by more than δ, no curvature grows by more than e^δ in these families."""
        if self.survey is None:
            return super().safe_share(step)
        most = abs(step[:, 0]) @ self.survey.reach
        return np.where(most > 1, np.log1p(most) / np.maximum(most, 1), 1.0)

    def cdf(self, responses: Floats, linear: Floats) -> Floats:
        return self.family.cdf(responses, *self.natural(linear, slice(None)))

    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        return self.family.moments(*self.natural(linear, slice(None)))

    def draw(self, linear: Floats, states: Ints, rng: np.random.Generator) -> Any:
        return self.family.draw(rng, *self.natural(linear, states))


class LogPoisson(Linked):
    family = Poisson()
    support = family.support

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        return np.log(responses + 0.5)

    def log_density(self, y: Floats, linear: Floats) -> Floats:
        return y * linear - _exp(linear) - special.gammaln(y + 1)

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats, Any]:
        rate = _exp(linear)
        return y - rate, rate, 0.0

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        return (_exp(linear),)


class Logistic(Linked):
    family = Bernoulli()
    support = family.support

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        return 4 * responses - 2

    def log_density(self, y: Floats, linear: Floats) -> Floats:
        return special.log_expit((2 * y - 1) * linear)

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats, Any]:
        sign = 2 * y - 1
        otherwise = special.expit(-sign * linear)
        return sign * otherwise, otherwise * (1 - otherwise), 0.0

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        return (special.expit(linear),)


class LogGamma(Linked):
    """Its spread is the shape, whose statistic is 1 + log r − r, where r = y / mean."""

    family: ClassVar[Gamma] = Gamma()
    support = family.support

    @property
    def shape(self) -> Floats:
        return self.spread[0].values

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        return np.log(responses)

    @staticmethod
    def first_spread(spread: Parameter, squares: Floats) -> Floats:
        return np.minimum(1 / squares[:, 0, 0], 1e4)

    def log_density(self, y: Floats, linear: Floats) -> Floats:
        shape, log_y = self.shape, np.log(y)
        constant = shape * np.log(shape) - special.gammaln(shape)
        return constant + shape * (log_y - linear - _exp(log_y - linear)) - log_y

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats, Any]:
        log_ratio = np.log(y) - linear
        ratio = _exp(log_ratio)
        return self.shape * (ratio - 1), self.shape * ratio, 1 + log_ratio - ratio

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        mean = _exp(linear)
        return mean, mean / np.sqrt(self.shape[states, None])

    def best_spread(self, sums: Sums, step: Floats) -> list[Floats]:
        (spread,) = self.spread
        count, total = spread.pooled(sums.rows), spread.pooled(sums.moments[:, -1, -1])
        with np.errstate(all="ignore"):
            shape = self.family.estimate(np.array([count, count, total]))[1] ** -2
        usable = (count > NO_WEIGHT) & (shape > 0)
        return [spread.updated(np.where(usable, np.minimum(shape, SHAPE.limit), self.shape))]

    def spread_slopes(self, sums: Sums) -> list[Slope]:
        shape, rows = self.shape, sums.rows
        gradient = rows * (np.log(shape) - special.digamma(shape)) + sums.moments[:, -1, -1]
        information = rows * shape * (shape * special.zeta(2, shape) - 1)
        return [self.spread[0].slope(shape * gradient, information)]

    def collapsed(self) -> Any:
        return (self.shape > SHAPE.limit / 4) & ~self.spread[0].held
