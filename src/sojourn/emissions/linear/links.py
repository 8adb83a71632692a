"""Noise that is not Gaussian: generalised linear models, by weighted least squares."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.families.binomial import Bernoulli
from sojourn.emissions.families.gamma import Gamma
from sojourn.emissions.families.poisson import Poisson
from sojourn.emissions.linear.noise import Noise, Sums
from sojourn.emissions.scalar import Scalar
from sojourn.engine.densities.links import LARGEST_EXPONENT
from sojourn.parameters import POSITIVE, Parameter, Slope
from sojourn.parameters.distributions import NO_WEIGHT

#: Beyond this, rounding would show in a Gamma's log-density.
SHAPE = POSITIVE.up_to(1e8)


def _exp(linear: Floats) -> Floats:
    return np.exp(np.minimum(linear, LARGEST_EXPONENT))


class Linked(Noise):
    """One response, whose mean is a function of the linear predictor η.

    Its `moments` hold the information, bordered by the gradient, with the spread's statistic in the
    corner.
    """

    family: ClassVar[Scalar]
    #: That of its term.
    kind: ClassVar[str]

    @property
    def peak_and_shape(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        """The parameters of `family`."""
        raise NotImplementedError

    @cached_property
    def term(self) -> engine.Term:
        size, rows = self.size, np.empty((2 + 2 * self.size, len(self.weights)))
        rows[0], rows[1] = self.peak_and_shape
        rows[2 : 2 + size], rows[2 + size :] = self.weights[:, 0].T, self.centre[:, None]
        return engine.Term(self.kind, rows, size + 1, 1 + (size + 1) * (size + 2) // 2)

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
    kind = "poisson regression"
    support = family.support

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        return np.log(responses + 0.5)

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        return (_exp(linear),)


class Logistic(Linked):
    family = Bernoulli()
    kind = "logistic regression"
    support = family.support

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        return 4 * responses - 2

    def natural(self, linear: Floats, states: Any) -> tuple[Floats, ...]:
        return (special.expit(linear),)


class LogGamma(Linked):
    """Its spread is the shape, whose statistic is 1 + log r − r, where r = y / mean."""

    family: ClassVar[Gamma] = Gamma()
    kind = "gamma regression"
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

    @property
    def peak_and_shape(self) -> tuple[Floats, Floats]:
        return self.shape * np.log(self.shape) - special.gammaln(self.shape), self.shape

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
