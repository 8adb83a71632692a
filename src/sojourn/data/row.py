"""A row or a block of rows, as a belief takes them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sojourn.data.containers import Expected, as_array, is_frame, is_lazy
from sojourn.data.sequences import Sequences
from sojourn.data.table import Table

NUMBERS = float, int, np.float64, np.int64


def is_block(data: Any, expected: Expected, covariates: int) -> bool:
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
    # A tuple is a row. Any other list of values is one only if a row has several.
    return (expected.width or 1) + covariates == 1 and not isinstance(data, tuple)


def one_row(row: Any, columns: Sequence[Any] | None) -> Table:
    """From a value, a list of values, a dict by column, or a pandas row."""
    if type(row) in NUMBERS:
        return Table(np.array(row, ndmin=2), 1)
    if is_frame(row) and hasattr(row, "index") and hasattr(row, "to_dict"):
        row = row.to_dict() if columns and set(columns) <= set(row.index) else list(row)
    elif isinstance(row, np.void):
        row = dict(zip(row.dtype.names or (), row.item(), strict=True))
    if isinstance(row, Mapping):
        return Table([as_array([value]) for value in row.values()], 1, list(row))
    listed = hasattr(row, "__len__") and not isinstance(row, str) and getattr(row, "ndim", True)
    return Table(as_array(list(row) if listed else [row])[None], 1)
