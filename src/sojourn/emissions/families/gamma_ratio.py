"""A ratio of gamma functions that stays exact when both are huge."""

import numpy as np
lazy from scipy import special

from sojourn.arrays import Floats


def _remainder(z: Floats) -> Floats:
    """Of Stirling's series, from 50 on."""
    square = 1 / (z * z)
    return (1 / 12 - square * (1 / 360 - square / 1260)) / z


def stirling_error(z: Floats) -> Floats:
    """log Γ(z), less Stirling's formula for it."""
    formula = (z - 0.5) * np.log(z) - z + np.log(2 * np.pi) / 2
    return np.where(z < 50, special.gammaln(z) - formula, _remainder(np.maximum(z, 50.0)))


def log_gamma_ratio(a: Floats, x: Floats | float) -> Floats:
    """log(Γ(a + x) / (Γ(a) · aˣ)), which tends to 0 as a grows. Large a uses Stirling's series."""
    large = np.maximum(a, 50.0)
    series = (large + x - 0.5) * np.log1p(x / large) - x + _remainder(large + x) - _remainder(large)
    return np.where(a < 50, special.gammaln(a + x) - special.gammaln(a) - x * np.log(a), series)
