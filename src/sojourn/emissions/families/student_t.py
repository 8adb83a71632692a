"""Numbers with heavy tails."""

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.emissions.families.gamma_ratio import log_gamma_ratio
from sojourn.emissions.scalar import Scalar
from sojourn.parameters import POSITIVE, REAL


class StudentT(Scalar):
    """Like a Gaussian, but an outlier does not drag a state towards it.

    Parameters
    ----------
    location, scale, df : (states,) or (states, columns) array_like, optional
        `df` is the degrees of freedom: the fewer, the heavier the tails.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=1, emissions=sj.StudentT(df=sj.fixed(2)))
    >>> sj.fit(model, [9, 10, 10.5, 9.5, 11, 500]).model.emissions.location.round(1)
    array([10.])
    """

    domains = {"location": REAL.in_units_of("scale"), "scale": POSITIVE, "df": POSITIVE.up_to(1e6)}
    exact = False

    def term(self, location: Floats, scale: Floats, df: Floats) -> engine.Term:
        rows = location, 1 / (scale * np.sqrt(df)), _log_peak(scale, df), (df + 1) / 2
        return engine.Term("student", np.array(rows), 1, 6)

    def objective(self, statistics: Floats, location: Floats, scale: Floats, df: Floats) -> Floats:
        """With Σ log(1 + eᵃ (y − d)²) expanded about a = d = 0, for the kernel's y."""
        count, logs, s, ss, ry, rry = statistics
        width = self.scale * np.sqrt(self.df)
        a, d = 2 * np.log(width / (scale * np.sqrt(df))), (location - self.location) / width
        first = a * s - 2 * d * ry
        second = a * a * (s - ss) / 2 - 2 * a * d * rry + d * d * (count - 3 * s + 2 * ss)
        return count * _log_peak(scale / width, df) - (df + 1) / 2 * (logs + first + second)

    def cdf(self, x: Floats, location: Floats, scale: Floats, df: Floats) -> Floats:
        return special.stdtr(df, (x - location) / scale)

    def moments(self, location: Floats, scale: Floats, df: Floats) -> tuple[Floats, Floats]:
        variance = np.where(df > 2, scale**2 * df / np.where(df > 2, df - 2, 1), np.inf)
        return np.where(df > 1, location, np.nan), variance

    def draw(self, rng: np.random.Generator, location: Floats, scale: Floats, df: Floats) -> Floats:
        return location + scale * rng.standard_t(df)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats, float]:
        return mean, np.sqrt(0.6 * variance), 5.0


def _log_peak(scale: Floats, df: Floats) -> Floats:
    return log_gamma_ratio(df / 2, 0.5) - np.log(scale * np.sqrt(2 * np.pi))
