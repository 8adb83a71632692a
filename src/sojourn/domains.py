"""For a family of your own: the kinds of parameter, and the kinds of value that it can emit."""

from sojourn.emissions.support import COUNTS, FRACTIONS, NOT_NEGATIVE, POSITIVES, REALS, Support
from sojourn.parameters import ANGLE, POSITIVE, PROBABILITY, RATE, REAL

__all__ = [
    "ANGLE",
    "COUNTS",
    "FRACTIONS",
    "NOT_NEGATIVE",
    "POSITIVE",
    "POSITIVES",
    "PROBABILITY",
    "RATE",
    "REAL",
    "REALS",
    "Support",
]
