"""Positive numbers whose logarithm is normal."""

import numpy as np
from scipy import special

from sojourn.arrays import Floats, log
from sojourn.emissions.exponential_family import ExponentialFamily
from sojourn.emissions.support import POSITIVES
from sojourn.parameters import POSITIVE, REAL


class LogNormal(ExponentialFamily):
    """Positive numbers with a long right tail.

    Parameters
    ----------
    mean_log, sd_log : (states,) or (states, columns) array_like, optional
        The mean and standard deviation of the natural logarithm.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.LogNormal()), [1, 10, 100])
    >>> fit.model.emissions.mean_log.round(3)
    array([2.303])
    """

    domains = {"mean_log": REAL.in_units_of("sd_log"), "sd_log": POSITIVE}
    support = POSITIVES

    def features(self, x: Floats) -> tuple[Floats, Floats]:
        logs = np.log(x)
        return logs, logs * logs

    def natural(self, mean_log: Floats, sd_log: Floats) -> tuple[Floats, ...]:
        precision = sd_log**-2
        constant = -(mean_log**2) * precision / 2 - np.log(sd_log * np.sqrt(2 * np.pi))
        return constant, mean_log * precision - 1, -precision / 2

    def estimate(self, statistics: Floats) -> tuple[Floats, Floats]:
        mean, square = statistics[1:] / statistics[0]
        return mean, np.sqrt(square - mean**2)

    def centre(self, mean_log: Floats, sd_log: Floats) -> Floats:
        return np.exp(mean_log + sd_log**2 / 2)

    def spread(self, mean_log: Floats, sd_log: Floats) -> Floats:
        return np.exp(mean_log) * sd_log

    def cdf(self, x: Floats, mean_log: Floats, sd_log: Floats) -> Floats:
        return special.ndtr((log(np.maximum(x, 0)) - mean_log) / sd_log)

    def draw(self, rng: np.random.Generator, mean_log: Floats, sd_log: Floats) -> Floats:
        return rng.lognormal(mean_log, sd_log)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        square = np.log1p(variance / mean**2) + 1e-6
        return np.log(mean) - square / 2, np.sqrt(square)
