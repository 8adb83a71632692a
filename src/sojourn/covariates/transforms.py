"""The functions that a formula may call. There are no others."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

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
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "include_intercept", "lower_bound", "upper_bound"),
    "cr": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
    "cc": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
}

#: The options that set a number of columns.
SIZES = ("df", "degree")


def transformed(name: str, x: Floats, options: dict[str, Any], state: Any) -> tuple[Floats, Any]:
    """One of `LEARNING` applied to `x`, and its state, which it learns if that is None."""
    transform = import_module("formulaic.transforms").TRANSFORMS[name]
    if name == "bs":
        # Later data will stray beyond the range of the data of the fit.
        transform = partial(transform, extrapolation="extend")
    learnt = {} if state is None else _rekeyed(state, lambda k: int(k) if k.isdigit() else k)
    result = transform(x, **options, _state=learnt)
    result = getattr(result, "__wrapped__", result)
    columns = np.column_stack(list(result.values())) if isinstance(result, dict) else result
    return np.asarray(columns, np.float64), _rekeyed(learnt, str)


def _rekeyed(state: Any, key: Callable[[Any], Any]) -> Any:
    """A copy in Python's own types. JSON's keys are text, where formulaic's may be numbers."""
    if isinstance(state, dict):
        return {key(name): _rekeyed(value, key) for name, value in state.items()}
    return np.asarray(state).tolist()
