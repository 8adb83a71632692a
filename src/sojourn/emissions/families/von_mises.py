"""Angles."""

from typing import Any, Self

import numpy as np
lazy from scipy import special
lazy from scipy.stats import vonmises

from sojourn.arrays import Floats
from sojourn.emissions.base import ANGULAR
from sojourn.emissions.exponential_family import ExponentialFamily
from sojourn.emissions.groups import Groups
from sojourn.engine.columns import half_tangents
from sojourn.parameters import ANGLE, POSITIVE


class VonMises(ExponentialFamily):
    """Angles in radians, such as headings and turns. Whole turns make no difference.

    Parameters
    ----------
    mean, concentration : (states,) or (states, columns) array_like, optional
        A learnt mean lies between −π and π. With no concentration, all angles are as likely.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.VonMises()), [2.9, -3.1, 3.0])
    >>> fit.model.emissions.mean.round(2)
    array([3.03])
    """

    domains = {"mean": ANGLE, "concentration": POSITIVE.or_zero()}
    kind = "von Mises"

    def encode(self, x: Any) -> Floats:
        """The tangent of half the angle, from which the kernel has both its cosine and its sine."""
        self.support.check(x, None, "VonMises")
        return half_tangents(x)

    def natural(self, mean: Floats, concentration: Floats) -> tuple[Floats, ...]:
        constant = -concentration - np.log(2 * np.pi * special.i0e(concentration))
        return constant, concentration * np.cos(mean), concentration * np.sin(mean)

    def estimate(self, statistics: Floats) -> tuple[Floats, Floats]:
        """I₁ / I₀ of the concentration is the length of the mean direction: Newton's method."""
        cosine, sine = statistics[1:] / statistics[0]
        length = np.maximum(np.hypot(cosine, sine), 1e-12)
        kappa = _concentration(length)
        for _ in range(4):
            ratio = special.i1e(kappa) / special.i0e(kappa)
            step = (ratio - length) / (1 - ratio / kappa - ratio**2)
            kappa = np.where(kappa < 1e6, kappa - step, kappa)
        return np.arctan2(sine, cosine), kappa

    def spread(self, mean: Floats, concentration: Floats) -> Floats:
        return (concentration + 1e-6) ** -0.5

    def cdf(self, x: Floats, mean: Floats, concentration: Floats) -> Floats:
        """From −π."""
        law = vonmises(np.maximum(concentration, 1e-300), mean)
        return law.cdf(np.clip(x, -np.pi, np.pi)) - law.cdf(-np.pi)

    @property
    def scales(self) -> tuple[str, ...]:
        return (ANGULAR,) * (self.width or 1)

    def outcomes(self, x: Any) -> Floats:
        return ANGLE.from_coordinates(x.astype(np.float64))

    def moments(self, mean: Floats, concentration: Floats) -> tuple[Any, Floats]:
        length = special.i1e(concentration) / special.i0e(concentration)
        return length * np.exp(1j * mean), np.full(mean.shape, np.nan)

    def draw(self, rng: np.random.Generator, mean: Floats, concentration: Floats) -> Floats:
        return rng.vonmises(mean, abs(concentration))  # NumPy takes −0.0 to be negative.

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        return np.hstack([part(x, dtype=np.float64) for part in (np.cos, np.sin)])

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        cosine, sine = np.hsplit(groups.moments(self.embed(x, rng))[0], 2)
        length = np.clip(np.hypot(cosine, sine), 0.05, 0.99)
        return self.starting_at([np.arctan2(sine, cosine), _concentration(length)])


def _concentration(length: Floats) -> Floats:
    """Roughly the concentration at which the mean direction has this length."""
    return length * (2 - length**2) / (1 - length**2)
