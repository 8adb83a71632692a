"""A row or a block of rows, as a belief takes them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from sojourn.data.containers import Expected, as_array, is_lazy, library_of
from sojourn.data.sequences import Sequences
from sojourn.data.table import Table

NUMBERS = float, int, np.float64, np.int64


def is_block(data: Any, expected: Expected, columns: Sequence[Any] | None, covariates: int) -> bool:
    """Whether this is to be read as several rows, and not as the values of one."""
    if type(data) in NUMBERS or isinstance(data, Mapping | np.void):
        return False
    if is_lazy(data) and not isinstance(data, str | list | tuple | np.memmap):
        return True
    if isinstance(data, str):
        return expected.letters and len(data) != 1
    if isinstance(data, Sequences) or len(getattr(data, "shape", ())) > 1:
        return True
    if not hasattr(data, "__len__") or getattr(data, "shape", None) == ():
        return False
    if getattr(getattr(data, "dtype", None), "names", None):
        return True
    if isinstance(data, list | tuple) and data and np.ndim(data[0]):
        return True
    # A number in an index may only count the rows of a column.
    if _has_any(data, [name for name in columns or () if not isinstance(name, Integral)]):
        return False
    # A tuple is a row. Any other list of values is one only if a row has several.
    return (expected.width or 1) + covariates == 1 and not isinstance(data, tuple)


def one_row(row: Any, columns: Sequence[Any] | None) -> Table:
    """From a value, a list of values, a dict by column, a named tuple or a pandas row."""
    if type(row) in NUMBERS:
        return Table(np.array(row, ndmin=2), 1)
    if _has_any(row, columns or ()):
        row = dict(zip(_labels(row), row, strict=True))
    elif isinstance(row, np.void):
        row = dict(zip(row.dtype.names or (), row.item(), strict=True))
    if isinstance(row, Mapping):
        return Table([as_array([value]) for value in row.values()], 1, list(row))
    listed = hasattr(row, "__len__") and not isinstance(row, str) and getattr(row, "ndim", True)
    return Table(as_array(list(row) if listed else [row])[None], 1)


def _has_any(row: Any, columns: Sequence[Any]) -> bool:
    return any(name in _labels(row) for name in columns)


def _labels(row: Any) -> Any:
    """Those of a named tuple or of a pandas series, if they could be the names of columns."""
    if library_of(row) == "pandas" and hasattr(row, "iloc"):
        return row.index if row.index.is_unique else ()
    return getattr(row, "_fields", ())
