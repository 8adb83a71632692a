"""Small helpers for arrays that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]

#: Sums of products of two numbers up to this size are still finite.
LARGEST_FACTOR = 1e150


def log(weights: Any) -> Floats:
    """The logarithm, with log 0 = −∞ and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(weights)


def least_positive(weights: Floats) -> float:
    """Of numbers that are not negative. It is 1 at most."""
    least = np.minimum.reduce(weights, None, initial=1.0)
    return float(least or weights.min(where=weights > 0, initial=1.0))


class Bundle(tuple):
    """Statistics of several things, which add one by one."""

    def __add__(self, other: Any) -> Bundle:
        return Bundle(mine + theirs for mine, theirs in zip(self, other, strict=True))
