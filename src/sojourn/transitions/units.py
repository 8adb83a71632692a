"""Lengths of time, in the unit that rates are per."""

from datetime import timedelta
from typing import Any

import numpy as np

from sojourn.errors import SojournError

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SECONDS |= {"month": 2_629_800, "year": 31_557_600}


def checked(unit: Any) -> Any:
    """A name, or a number of seconds."""
    if isinstance(unit, str) and unit.lower().removesuffix("s") in _SECONDS:
        return unit.lower().removesuffix("s")
    if isinstance(unit, timedelta | np.timedelta64):
        unit = float(np.timedelta64(unit) / np.timedelta64(1, "s"))
    if unit is None or (isinstance(unit, int | float) and unit is not True and 0 < unit < 1e300):
        return unit
    raise SojournError(f"`unit` must be a timedelta or one of {tuple(_SECONDS)}, not {unit!r:.40}.")


def in_units(spans: Any, unit: Any) -> Any:
    """Numbers from differences between times."""
    spans = np.asarray(np.timedelta64(spans) if isinstance(spans, timedelta) else spans)
    if spans.dtype.kind != "m":
        return spans.astype(np.float64, copy=False)
    if unit is None:
        raise SojournError(
            'The times are dates, so say what the rates are per: ContinuousTime(unit="day").'
        )
    return spans / np.timedelta64(1, "s") / _SECONDS.get(unit, unit)


def span(time: Any, unit: Any) -> float:
    """One checked length of time."""
    numeric = isinstance(time, int | float | np.number | timedelta) and type(time) is not bool
    if not numeric or not 0 <= (length := float(in_units(time, unit))) < np.inf:
        raise SojournError(
            f"A length of time is a number or timedelta of 0 or more, not {time!r:.40}."
        )
    return length
