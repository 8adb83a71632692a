"""Lifetimes, wind speeds and step lengths."""

from typing import Any

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.emissions.scalar import Scalar
from sojourn.emissions.support import POSITIVES
from sojourn.engine.columns import logarithms
from sojourn.parameters import POSITIVE
from sojourn.parameters.newton import Expansion


class Weibull(Scalar):
    """Positive numbers with P(X > x) = exp(−(x / scale)^shape).

    Parameters
    ----------
    shape, scale : (states,) or (states, columns) array_like, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=1, emissions=sj.Weibull(shape=sj.fixed(1)))
    >>> sj.fit(model, [1, 2, 6]).model.emissions.scale.round(2)
    array([3.])
    """

    domains = {"shape": POSITIVE, "scale": POSITIVE}
    support = POSITIVES
    exact = False

    def encode(self, x: Any) -> Floats:
        self.support.check(x, None, "Weibull")
        return logarithms(x)

    def term(self, shape: Floats, scale: Floats) -> engine.Term:
        return engine.Term("weibull", np.array([np.log(scale), shape, np.log(shape)]), 1, 5)

    def expansion(self, statistics: Floats) -> Expansion:
        count, linear, mass, first, second = statistics
        by_shape, by_scale = count + linear - first, self.shape * (mass - count)
        both = by_scale + self.shape * first
        hessian = [[linear - first - second, both], [both, -(self.shape**2) * mass]]
        return Expansion(linear - mass, np.array([by_shape, by_scale]), np.array(hessian))

    def centre(self, shape: Floats, scale: Floats) -> Floats:
        return scale * special.gamma(1 + 1 / shape)

    def spread(self, shape: Floats, scale: Floats) -> Floats:
        return scale / (shape + 1e-3 * shape * shape)  # Huge shapes outrun the differences.

    def cdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return -np.expm1(-((np.maximum(x, 0) / scale) ** shape))

    def moments(self, shape: Floats, scale: Floats) -> tuple[Floats, Floats]:
        mean = self.centre(shape, scale)
        return mean, scale**2 * special.gamma(1 + 2 / shape) - mean**2

    def draw(self, rng: np.random.Generator, shape: Floats, scale: Floats) -> Floats:
        return scale * rng.weibull(shape)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        shape = np.clip(mean / np.sqrt(variance), 0.2, 10)
        return shape, mean / special.gamma(1 + 1 / shape)
