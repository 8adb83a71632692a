"""The families that `--family` offers: those that need no arguments."""

from enum import StrEnum
from typing import Any

import sojourn


class Family(StrEnum):
    """Each name is the class, and each value is what the user types."""

    Gaussian = "gaussian"
    Poisson = "poisson"
    Categorical = "categorical"
    Bernoulli = "bernoulli"
    Beta = "beta"
    Exponential = "exponential"
    Gamma = "gamma"
    LogNormal = "log-normal"
    NegativeBinomial = "negative-binomial"
    StudentT = "student-t"
    VonMises = "von-mises"
    Weibull = "weibull"

    def emissions(self) -> Any:
        return getattr(sojourn, self.name)()
