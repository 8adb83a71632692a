"""A family of one's own, for measurements that were rounded."""

import numpy as np
from scipy import special

import sojourn as sj


class RoundedNormal(sj.Family):
    """A normal value that was recorded to the nearest whole number."""

    domains = {"mean": sj.domains.REAL.in_units_of("sd"), "sd": sj.domains.POSITIVE}

    def log_density(self, x, mean, sd):
        near = special.log_ndtr((0.5 - abs(x - mean)) / sd)
        far = special.log_ndtr((-0.5 - abs(x - mean)) / sd)
        return near + np.log(-np.expm1(far - near))

    def from_moments(self, mean, variance):
        return mean, np.sqrt(variance)
