"""Counts that vary more than a Poisson's."""

import numpy as np
lazy from scipy import special

from sojourn.arrays import Floats, Ints
from sojourn.emissions.families.gamma_ratio import log_gamma_ratio, stirling_error
from sojourn.emissions.families.poisson import poisson_draws
from sojourn.emissions.family import Family
from sojourn.emissions.support import COUNTS
from sojourn.parameters import POSITIVE

# From here on, the terms of the plain formula are so large that their sum loses digits.
_LARGE = 1000


class NegativeBinomial(Family):
    """Counts with variance mean + mean² / size.

    Parameters
    ----------
    mean, size : (states,) or (states, columns) array_like, optional
        As `size` grows, the counts become Poisson.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.NegativeBinomial()), [0, 1, 2, 17])
    >>> fit.model.emissions.mean.round(2)
    array([5.])
    """

    domains = {"mean": POSITIVE, "size": POSITIVE.up_to(1e12)}
    support = COUNTS

    def log_density(self, x: Floats, mean: Floats, size: Floats) -> Floats:
        powers = x * np.log(mean) - (x + size) * np.log1p(mean / size)
        plain = log_gamma_ratio(size, x) - special.gammaln(x + 1) + powers
        if not np.any(large := x > _LARGE):
            return plain
        return np.where(large, _by_deviance(np.maximum(x, _LARGE), mean, size), plain)

    def cdf(self, x: Floats, mean: Floats, size: Floats) -> Floats:
        return np.where(x < 0, 0.0, special.betaincc(np.floor(x) + 1, size, mean / (mean + size)))

    def moments(self, mean: Floats, size: Floats) -> tuple[Floats, Floats]:
        return mean, mean + mean**2 / size

    def draw(self, rng: np.random.Generator, mean: Floats, size: Floats) -> Ints:
        return poisson_draws(rng, rng.gamma(size, mean / size))

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        mean = mean + 0.01
        return mean, mean**2 / np.maximum(variance - mean, mean / 4)


def _by_deviance(x: Floats, mean: Floats, size: Floats) -> Floats:
    """The log-probability, with the large terms of Stirling's formula cancelled out."""
    total, excess = size + x, x - mean
    ratio = (size + mean) / total
    deviance = size * _log(ratio, -excess / total) + x * _log(
        ratio * x / mean, size / mean * excess / total
    )
    errors = stirling_error(total) - stirling_error(size) - stirling_error(x)
    return errors - deviance + np.log(size / (2 * np.pi * x * total)) / 2


def _log(ratio: Floats, less_one: Floats) -> Floats:
    """From whichever form of it has more digits."""
    return np.where(less_one > -0.5, np.log1p(np.maximum(less_one, -0.5)), np.log(ratio))
