"""Estimates with their errors and intervals, as a frame."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from scipy import special

from sojourn.arrays import Floats
from sojourn.errors import SojournError

ESTIMATED, FIXED, BOUNDARY, UNIDENTIFIED = "estimated", "fixed", "on the boundary", "not identified"


def share(name: str, given: Any) -> float:
    """A checked number strictly between 0 and 1."""
    if not isinstance(given, Real) or not 0 < float(given) < 1:
        raise SojournError(f"`{name}` must be a number between 0 and 1, not {given!r:.40}.")
    return float(given)


def tails(level: Any) -> Floats:
    """The probabilities below an interval's two ends."""
    return 0.5 + share("level", level) * np.array([-0.5, 0.5])


def intervals(values: Floats, se: Floats, low: Any, high: Any, level: float) -> Floats:
    """(2, values): symmetric in the logit or logarithm that sends `low` and `high` to infinity."""
    reach = special.ndtri(tails(level))[:, None] * se
    above, below = values - low, high - values
    with np.errstate(all="ignore"):
        logit = np.log(above / below) + reach * (1 / above + 1 / below)
        ends = np.select(
            [se == 0, np.isfinite(above + below), np.isfinite(above), np.isfinite(below)],
            [
                values,
                low + (high - low) * special.expit(logit),
                low + above * np.exp(reach / above),
                high - below * np.exp(-reach / below),
            ],
            values + reach,
        )
    return np.where(np.isnan(ends), np.clip(values + reach, low, high), ends)


def table(labels: Sequence[Any], values: Floats, se: Floats, ends: Floats, status: Any) -> Any:
    columns = {"estimate": values, "se": se, "lower": ends[0], "upper": ends[1], "status": status}
    return pd.DataFrame(columns, index=labels)
