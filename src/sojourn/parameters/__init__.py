"""Values that can be learnt, and what a user may say about them."""

from sojourn.parameters.domains import (
    ANGLE,
    COVARIANCE,
    DISTRIBUTION,
    POSITIVE,
    PROBABILITY,
    RATE,
    REAL,
    Domain,
)
from sojourn.parameters.marks import Marked, fixed, tied
from sojourn.parameters.parameter import Parameter, Slope

__all__ = [
    "ANGLE",
    "COVARIANCE",
    "DISTRIBUTION",
    "POSITIVE",
    "PROBABILITY",
    "RATE",
    "REAL",
    "Domain",
    "Marked",
    "Parameter",
    "Slope",
    "fixed",
    "tied",
]
