"""Positive amounts."""

import numpy as np
lazy from scipy import special

from sojourn.arrays import Floats
from sojourn.emissions.exponential_family import ExponentialFamily
from sojourn.emissions.support import POSITIVES
from sojourn.parameters import POSITIVE


class Gamma(ExponentialFamily):
    """Positive numbers, with shape (mean / sd)² and rate mean / sd².

    Parameters
    ----------
    mean, sd : (states,) or (states, columns) array_like, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Gamma()), [1, 2, 6]).model.emissions.mean.round(2)
    array([3.])
    """

    domains = {"mean": POSITIVE, "sd": POSITIVE}
    support = POSITIVES
    kind = "gamma"

    def natural(self, mean: Floats, sd: Floats) -> tuple[Floats, ...]:
        shape = (mean / sd) ** 2
        return shape * np.log(shape / mean) - special.gammaln(shape), -shape / mean, shape - 1

    def estimate(self, statistics: Floats) -> tuple[Floats, Floats]:
        """log shape − ψ(shape) is known, and nearly linear in 1 / shape: Newton's method."""
        mean, mean_log = statistics[1:] / statistics[0]
        # On tied values the gap is only rounding, and SciPy's zeta hangs on a negative shape.
        gap = np.maximum(np.log(mean) - mean_log, 1e-12)
        shape = 0.5 / gap
        for _ in range(6):
            error = np.log(shape) - special.digamma(shape) - gap
            shape = 1 / abs(1 / shape + error / (shape - shape**2 * special.zeta(2, shape)))
        return mean, mean / np.sqrt(shape)

    def spread(self, mean: Floats, sd: Floats) -> Floats:
        return sd

    def cdf(self, x: Floats, mean: Floats, sd: Floats) -> Floats:
        return special.gammainc((mean / sd) ** 2, np.maximum(x, 0) * mean / sd**2)

    def moments(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        return mean, sd**2

    def draw(self, rng: np.random.Generator, mean: Floats, sd: Floats) -> Floats:
        return np.maximum(rng.gamma((mean / sd) ** 2, sd**2 / mean), np.finfo(float).tiny)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return mean, np.maximum(np.sqrt(variance), 1e-3 * mean)
