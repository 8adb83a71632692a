"""Positive numbers whose logarithm is normal."""

from typing import Any, Self

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, log
from sojourn.emissions.gaussian.independent import normal_term
from sojourn.emissions.scalar import Scalar
from sojourn.emissions.support import POSITIVES
from sojourn.engine.columns import logarithms
from sojourn.parameters import POSITIVE, REAL


class LogNormal(Scalar):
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

    def encode(self, x: Any) -> Floats:
        """Each column's logarithm twice: for the normal density, and for the change of variable."""
        gaps = self.support.check(x, None, "LogNormal")
        logs = logarithms(x)
        return np.stack([logs, np.nan_to_num(logs) if gaps else logs], axis=2).reshape(len(x), -1)

    def term(self, mean_log: Floats, sd_log: Floats) -> engine.Term:
        normal = normal_term(mean_log[:, None], sd_log[:, None], mean_log[:, None])
        return engine.summed([normal, engine.Term("linear", -np.ones((1, len(sd_log))), 1, 1)])

    def objective(self, statistics: Floats, mean_log: Floats, sd_log: Floats) -> Floats:
        (count, first, second, _), shift = statistics, mean_log - self.mean_log
        squares = second - shift * (2 * first - count * shift)
        return -count * np.log(sd_log) - squares / (2 * sd_log**2)

    def estimate(self, statistics: Floats) -> tuple[Floats, Floats]:
        shift, square = statistics[1:3] / statistics[0]
        return self.mean_log + shift, np.sqrt(square - shift**2)

    def anchored(self) -> Self:
        """Its moments are about its present means."""
        return super(Scalar, self).anchored()

    def centre(self, mean_log: Floats, sd_log: Floats) -> Floats:
        return np.exp(mean_log + sd_log**2 / 2)

    def spread(self, mean_log: Floats, sd_log: Floats) -> Floats:
        return np.exp(mean_log) * sd_log

    def cdf(self, x: Floats, mean_log: Floats, sd_log: Floats) -> Floats:
        return special.ndtr((log(np.maximum(x, 0)) - mean_log) / sd_log)

    def moments(self, mean_log: Floats, sd_log: Floats) -> tuple[Floats, Floats]:
        mean = self.centre(mean_log, sd_log)
        return mean, mean**2 * np.expm1(sd_log**2)

    def draw(self, rng: np.random.Generator, mean_log: Floats, sd_log: Floats) -> Floats:
        return rng.lognormal(mean_log, sd_log)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        square = np.log1p(variance / mean**2) + 1e-6
        return np.log(mean) - square / 2, np.sqrt(square)
