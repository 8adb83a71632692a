"""Proportions."""

import numpy as np
from scipy import special

from sojourn.arrays import Floats
from sojourn.emissions.exponential_family import ExponentialFamily
from sojourn.emissions.support import FRACTIONS
from sojourn.parameters import POSITIVE


class Beta(ExponentialFamily):
    """Numbers strictly between 0 and 1, with mean a / (a + b).

    Parameters
    ----------
    a, b : (states,) or (states, columns) array_like, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Beta()), [0.2, 0.5, 0.8]).model.emissions.a.round(2)
    array([1.9])
    """

    domains = {"a": POSITIVE, "b": POSITIVE}
    support = FRACTIONS
    kind = "beta"

    def natural(self, a: Floats, b: Floats) -> tuple[Floats, ...]:
        return -special.betaln(a, b), a - 1, b - 1

    def centre(self, a: Floats, b: Floats) -> Floats:
        return a / (a + b)

    def spread(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(a * b / (a + b + 1)) / (a + b)

    def cdf(self, x: Floats, a: Floats, b: Floats) -> Floats:
        return special.betainc(a, b, np.clip(x, 0, 1))

    def moments(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        return self.centre(a, b), self.spread(a, b) ** 2

    def draw(self, rng: np.random.Generator, a: Floats, b: Floats) -> Floats:
        return np.clip(rng.beta(a, b), np.finfo(float).tiny, 1 - 2.0**-53)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        total = np.clip(mean * (1 - mean) / variance - 1, 0.2, 1e6)
        return mean * total, (1 - mean) * total
