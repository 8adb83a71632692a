"""Proportions."""

import numpy as np
lazy from scipy import special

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

    def estimate(self, statistics: Floats) -> tuple[Floats, Floats] | None:
        """ψ(a) − ψ(a + b) and ψ(b) − ψ(a + b) are known: Newton's method, if it settles."""
        mean_logs = statistics[1:] / statistics[0]
        geometric = np.exp(mean_logs)
        shapes = 0.5 + geometric / (2 * np.maximum(1 - geometric.sum(axis=0), 1e-12))
        for _ in range(20):
            errors = special.digamma(shapes) - special.digamma(shapes.sum(axis=0)) - mean_logs
            own, shared = special.zeta(2, shapes), special.zeta(2, shapes.sum(axis=0))
            common = (errors / own).sum(axis=0) / (1 / shared - (1 / own).sum(axis=0))
            steps = (errors + common) / own
            shapes = np.maximum(shapes - steps, shapes / 4)
            if not (abs(steps) > 1e-8 * shapes).any():
                return shapes[0], shapes[1]
        return None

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
