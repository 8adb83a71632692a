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
    # A tuple is a row, and so is any other list of values if a row has several.
    if isinstance(data, tuple) or (expected.width or 1) + covariates != 1:
        return False
    # A number in an index may only count the rows of a column, and a column has its own name.
    names = [name for name in columns or () if not isinstance(name, Integral)]
    return names == [getattr(data, "name", None)] or not _is_named(data, names)


def one_row(row: Any, columns: Sequence[Any] | None) -> Table:
    """From a value, a list of values, a dict by column, a named tuple or a pandas row."""
    if type(row) in NUMBERS:
        return Table(np.array(row, ndmin=2), 1)
    if _is_named(row, columns or ()):
        row = row._asdict() if hasattr(row, "_asdict") else dict(row.items())
    elif isinstance(row, np.void):
        row = dict(zip(row.dtype.names or (), row.item(), strict=True))
    if isinstance(row, Mapping):
        return Table([as_array([value]) for value in row.values()], 1, list(row))
    listed = hasattr(row, "__len__") and not isinstance(row, str) and getattr(row, "ndim", True)
    return Table(as_array(list(row) if listed else [row])[None], 1)


def _is_named(row: Any, columns: Sequence[Any]) -> bool:
    """Whether a named tuple or a pandas series is to be read by its labels.

    One name is enough, so that a row which lacks the others is refused. A number is not.
    """
    if not columns:
        return False
    labels = _labels(row)
    found = [name for name in columns if name in labels]
    if len(found) == len(columns):
        return True
    # In place of a name that is no identifier, `itertuples` puts its position.
    if len(labels) == len(columns) and all(
        label in (name, f"_{place}")
        for place, (label, name) in enumerate(zip(labels, columns, strict=True))
    ):
        return False
    return not all(isinstance(name, Integral) for name in found)


def _labels(row: Any) -> Any:
    """Those that could be the names of columns: not dates, which match text, and not repeats."""
    if library_of(row) != "pandas" or not hasattr(row, "iloc"):
        return getattr(row, "_fields", ())
    if hasattr(index := row.index.to_flat_index(), "freq"):
        return ()
    return index if index.is_unique else index.drop_duplicates(keep=False)
