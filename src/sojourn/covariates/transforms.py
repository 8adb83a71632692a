"""The functions that a formula may call. There are no others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy from formulaic.transforms import TRANSFORMS

from sojourn.arrays import Floats

#: Those that treat each row on its own.
ROW_BY_ROW: dict[str, Callable[[Floats], Floats]] = {
    "I": np.positive,
    "abs": np.abs,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}

#: Those that learn from the data of a fit, with the options that each takes, in order.
LEARNING: dict[str, tuple[str, ...]] = {
    "center": (),
    "scale": (),
    "standardize": (),
    "poly": ("degree",),
    "bs": ("df", "knots", "degree", "include_intercept", "lower_bound", "upper_bound"),
    "cr": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
    "cc": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
}

#: The most that an option may be, where the work grows with it.
SIZES = {"df": 1000, "degree": 30}
# A spline's own knots, and its bounds as often as its degree needs.
_MOST_KNOTS = SIZES["df"] + 2 * (SIZES["degree"] + 1)


def transformed(name: str, x: Floats, options: dict[str, Any], state: Any) -> tuple[Floats, Any]:
    """One of `LEARNING` applied to `x`, and its state, which it learns if that is None."""
    transform = TRANSFORMS[name]
    if name == "bs":
        # Later data will stray beyond the range of the data of the fit.
        transform = partial(transform, extrapolation="extend")
    learnt = _restored(state or {})
    if max(np.size(each.get("knots", ())) for each in (learnt, options)) > _MOST_KNOTS:
        raise ValueError(f"a spline may have {SIZES['df']:,} knots")
    result = transform(x, **options, _state=learnt)
    if state and (relearnt := _plain(learnt).keys() - state.keys() - {"cyclic", "ddof"}):
        raise ValueError(f"it lacks {', '.join(sorted(relearnt))}")
    result = getattr(result, "__wrapped__", result)
    columns = np.column_stack(list(result.values())) if isinstance(result, dict) else result
    return np.asarray(columns, np.float64), _plain(learnt)


def _plain(state: Any) -> Any:
    """As JSON holds it."""
    if isinstance(state, dict):
        return {str(key): _plain(value) for key, value in state.items() if value is not None}
    return np.asarray(state).tolist()


def _restored(state: Any) -> Any:
    """As formulaic holds it, with numbers for some keys and arrays for matrices."""
    if isinstance(state, dict):
        return {int(key) if key.isdigit() else key: _restored(v) for key, v in state.items()}
    return np.array(state) if np.ndim(state) > 1 else state
