"""Waiting times."""

import numpy as np

from sojourn.arrays import Floats
from sojourn.emissions.exponential_family import ExponentialFamily
from sojourn.emissions.support import NOT_NEGATIVE
from sojourn.parameters import POSITIVE


class Exponential(ExponentialFamily):
    """The time until an event that is as likely at any moment.

    Parameters
    ----------
    rate : (states,) or (states, columns) array_like, optional
        One over the mean.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Exponential()), [1, 2, 9]).model.emissions.rate
    array([0.25])
    """

    domains = {"rate": POSITIVE}
    support = NOT_NEGATIVE
    kind = "exponential"

    def natural(self, rate: Floats) -> tuple[Floats, Floats]:
        return np.log(rate), -rate

    def estimate(self, statistics: Floats) -> tuple[Floats]:
        return (statistics[0] / statistics[1],)

    def centre(self, rate: Floats) -> Floats:
        return 1 / rate

    def spread(self, rate: Floats) -> Floats:
        return 1 / rate

    def cdf(self, x: Floats, rate: Floats) -> Floats:
        return -np.expm1(-rate * np.maximum(x, 0))

    def moments(self, rate: Floats) -> tuple[Floats, Floats]:
        return 1 / rate, rate**-2

    def draw(self, rng: np.random.Generator, rate: Floats) -> Floats:
        return rng.exponential(1 / rate)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats]:
        return (1 / np.maximum(mean, np.sqrt(variance) / 10),)
