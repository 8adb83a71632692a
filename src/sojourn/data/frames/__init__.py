"""pandas, Polars and PyArrow. Each has a module, which is imported when its data first comes.

They are read through their own calls, since wrapping a frame in narwhals takes longer than a small
model takes to answer. That is left for slicing and joining them.
"""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from sojourn.data.containers import library_of
from sojourn.data.frames.base import Frame

__all__ = ["Frame", "module", "wrap"]


@cache
def module(library: str) -> Any:
    return import_module(f"sojourn.data.frames._{library}")


def wrap(data: Any) -> Any:
    """A `Frame` for a frame or a series, and an array for anything else of their libraries."""
    if library_of(data) == "narwhals":
        data = module("narwhals").unwrap(data)
    wrapped = module(library_of(data)).wrap(data)
    return np.asarray(data) if wrapped is None else wrapped
