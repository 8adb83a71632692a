"""Quantiles from a cumulative distribution function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sojourn.arrays import Floats

_MAGNITUDE = np.int64(2**63 - 1)


def quantiles(cdf: Callable[[Floats], Floats], levels: Floats) -> Floats:
    """For each level, the least float at which `cdf` reaches it.

    The floats themselves are bisected, so a count or any other atom comes out exactly.
    """
    low, high = np.full(levels.shape, -1.0), np.ones(levels.shape)
    with np.errstate(all="ignore"):
        while (short := (cdf(high) < levels) & (high < np.inf)).any():
            high[short] *= 16
        while (short := (cdf(low) >= levels) & (low > -np.inf)).any():
            low[short] *= 16
        below, above = _in_order(low.view(np.int64)), _in_order(high.view(np.int64))
        for _ in range(64):
            middle = (below >> 1) + (above >> 1) + (below & above & 1)
            reached = cdf(_in_order(middle).view(np.float64)) >= levels
            below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    return _in_order(above).view(np.float64) + 0.0


def _in_order(bits: Any) -> Any:
    """Between the bits of floats, and integers that are ordered as those floats are."""
    return np.where(bits < 0, bits ^ _MAGNITUDE, bits)
