"""A single row, as a belief takes it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sojourn.data.containers import Expected, as_array, is_frame
from sojourn.data.sequences import arrange
from sojourn.data.table import Table
from sojourn.errors import SojournError


def one_row(row: Any, columns: Sequence[Any] | None) -> Table:
    """From a value, a list of values, a dict by column, a pandas row, or a frame of one row."""
    if is_frame(row) and hasattr(row, "to_dict") and np.ndim(row) == 1:
        row = row.to_dict() if columns and set(columns) <= set(row.index) else list(row)
    elif isinstance(row, np.void):
        row = dict(zip(row.dtype.names or (), row.item(), strict=True))
    if isinstance(row, Mapping):
        return Table([as_array([value]) for value in row.values()], 1, list(row))
    if is_frame(row) and hasattr(row, "__len__"):
        table = arrange(row, Expected()).table
    else:
        values = as_array(row if isinstance(row, list | tuple | np.ndarray) else [row])
        values = np.atleast_2d(values)
        table = Table(values, len(values) if values.ndim == 2 else values.size)
    if table.rows != 1:
        raise SojournError(f"A belief takes one row at a time, not {table.rows}. Use model.filter.")
    return table
