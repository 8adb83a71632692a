"""Counts of events."""

import numpy as np
lazy from scipy import special

from sojourn.arrays import Floats, Ints
from sojourn.emissions.extremes import too_extreme
from sojourn.emissions.family import Family
from sojourn.emissions.support import COUNTS
from sojourn.parameters import RATE


def poisson_draws(rng: np.random.Generator, rate: Floats) -> Ints:
    if not np.max(rate, initial=0.0) <= 2**52:
        raise too_extreme("draw rows")
    return rng.poisson(rate)


class Poisson(Family):
    """Counts whose variance equals their mean.

    Parameters
    ----------
    rate : (states,) or (states, columns) array_like, optional
        The mean count.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), [1, 0, 2, 1, 29, 31, 30, 30])
    >>> fit.model.emissions.rate.round(2)
    array([ 1., 30.])
    """

    domains = {"rate": RATE}
    support = COUNTS
    exact = True

    @property
    def _totalled(self) -> bool:
        return type(self).statistics is Poisson.statistics

    def log_density(self, x: Floats, rate: Floats) -> Floats:
        return special.xlogy(x, rate) - rate - special.gammaln(x + 1)

    def cdf(self, x: Floats, rate: Floats) -> Floats:
        return np.where(x < 0, 0.0, special.pdtr(x, rate))

    def moments(self, rate: Floats) -> tuple[Floats, Floats]:
        return rate, rate

    def draw(self, rng: np.random.Generator, rate: Floats) -> Ints:
        return poisson_draws(rng, rate)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats]:
        return (mean + 0.01,)

    def statistics(self, x: Floats, weights: Floats, column: int) -> Floats:
        return np.array([weights.sum(axis=0), x[:, 0] @ weights])

    def objective(self, statistics: Floats, rate: Floats) -> Floats:
        return special.xlogy(statistics[1], rate) - statistics[0] * rate

    def estimate(self, statistics: Floats) -> tuple[Floats]:
        return (statistics[1] / statistics[0],)
