"""A ratio of gamma functions that stays exact when both are huge."""

import numpy as np
from scipy import special

from sojourn.arrays import Floats


def log_gamma_ratio(a: Floats, x: Floats | float) -> Floats:
    """log(Γ(a + x) / (Γ(a) · aˣ)), which tends to 0 as a grows. Large a uses Stirling's series."""

    def remainder(z: Floats) -> Floats:
        square = 1 / (z * z)
        return (1 / 12 - square * (1 / 360 - square / 1260)) / z

    large = np.maximum(a, 50.0)
    series = (large + x - 0.5) * np.log1p(x / large) - x + remainder(large + x) - remainder(large)
    return np.where(a < 50, special.gammaln(a + x) - special.gammaln(a) - x * np.log(a), series)
