"""What bare data means: one sequence or several, and of how many columns."""

import os
import struct
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.data.table import NUMERIC, Table
from sojourn.errors import SojournError

PARQUET_ENDINGS = (".parquet", ".pq")
_ENDINGS = (*PARQUET_ENDINGS, ".csv", ".tsv", ".txt", ".xlsx", ".npy", ".fa", ".fasta", ".gz")
_LIBRARIES = "pandas", "polars", "pyarrow", "narwhals"
_REMEDY = (
    "For one sequence give a 2-D array; for several, give a list of arrays "
    "or sj.Sequences(data, lengths=...)."
)


class Expected(NamedTuple):
    """What the model knows that settles how to read a list.

    `width` is its number of columns, and `letters` says whether all its symbols are letters.
    """

    width: int | None = None
    letters: bool = False


def is_frame(data: Any) -> bool:
    """Whether this is a frame or a column of one, found without importing any such library."""
    return library_of(data) is not None


def library_of(data: Any) -> str | None:
    kind: Any = type(data)
    return _library(kind)


@cache
def _library(kind: type) -> str | None:
    if issubclass(kind, np.ndarray | list):
        return None
    packages = (each.__module__.partition(".")[0] for each in kind.__mro__)
    return next((package for package in packages if package in _LIBRARIES), None)


class Unread:
    """Data whose rows are read only as they are needed."""


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_path(data: Any) -> bool:
    """A string is a sequence of letters, unless it plainly names files or a folder."""
    if isinstance(data, str):
        return 1 < len(data) < 4096 and (data.lower().endswith(_ENDINGS) or _is_folder(data))
    return hasattr(data, "__fspath__")


def _is_folder(name: str) -> bool:
    """Letters may happen to spell a folder's name, but hardly that of a table in Parquet."""
    return os.path.isdir(name) and (os.sep in name or any(Path(name).glob("*.parquet")))


def is_lazy(data: Any) -> bool:
    """Whether this is data to read a window at a time, as `sojourn.data.lazy` does."""
    kind: Any = type(data)
    if kind is np.ndarray or kind is int or kind is float:
        return False
    if kind is list or kind is tuple:
        first = data[0] if data else 0
        return first.endswith(PARQUET_ENDINGS) if type(first) is str else is_lazy(first)
    return _is_lazy_kind(kind) or (kind is str and is_path(data))


@cache
def _is_lazy_kind(kind: type) -> bool:
    return issubclass(kind, np.memmap | Unread | os.PathLike) or hasattr(kind, "__dask_graph__")


def as_array(data: Any) -> Any:
    """An array in which None stays missing, and numbers are not turned into text."""
    if type(data) is np.ndarray:
        return data
    if isinstance(data, np.ma.MaskedArray):
        missing: Any = np.nan if data.dtype.kind in NUMERIC else None
        return np.where(np.ma.getmaskarray(data), missing, data)
    if isinstance(data, np.ndarray):
        return data
    if isinstance(data, str):
        return np.frombuffer(data.encode("utf-32-le", "surrogatepass"), "<U1")
    if _is_another_table(data):
        raise SojournError(
            f"The columns of a {type(data).__name__} cannot be read by name. Convert it to a "
            "pandas, Polars or PyArrow table, as with pyarrow.table(data)."
        )
    if not hasattr(data, "__len__") or isinstance(data, dict | set | frozenset | bytes):
        raise SojournError(
            f"Data must be an array, a list, a string or a frame, not {type(data).__name__}."
        )
    if isinstance(data, list) and data and isinstance(data[0], str):
        return np.fromiter(data, object, len(data))
    if isinstance(data, list) and data and type(data[0]) is float:
        # The sum shows that all are plain numbers, which `struct` packs far sooner than NumPy.
        with suppress(TypeError, ValueError, OverflowError, struct.error):
            if type(sum(data)) is float:
                return np.frombuffer(struct.Struct(f"{len(data)}d").pack(*data))
    try:
        array = np.asarray(data)
    except ValueError:
        if _is_list(data[0]) and (odd := _odd_row(data)) is not None:
            raise SojournError(
                f"Row {odd} does not have {len(data[0])} values, as row 0 does. {_REMEDY}"
            ) from None
        return np.fromiter(data, object, len(data))
    return array if array.dtype.kind in NUMERIC + "Mm" else np.array(data, object)


def _is_another_table(data: Any) -> bool:
    """Whether it is some other library's frame, which as an array would lose its names."""
    framed = hasattr(data, "columns") or hasattr(data, "__arrow_c_stream__")
    return framed and not is_frame(data) and len(getattr(data, "shape", ())) != 1


def _is_list(item: Any) -> bool:
    return isinstance(item, list | tuple | range)


def _odd_row(rows: Any) -> int | None:
    odd = (i for i, row in enumerate(rows) if not _is_list(row) or len(row) != len(rows[0]))
    return next(odd, None)


def holds_sequences(data: Any, expected: Expected, wrapped: bool) -> bool:
    """Whether `data` is a list of sequences. `wrapped` says that it came through `Sequences`."""
    if isinstance(data, np.ndarray):
        return (
            data.dtype == object
            and data.ndim == 1
            and holds_sequences(list(data[:1]), expected, wrapped)
        )
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    if isinstance(first, str):
        return (
            expected.letters and all(isinstance(x, str) for x in data) and min(map(len, data)) > 1
        )
    if not _is_list(first):
        return hasattr(first, "__len__") if is_frame(first) else np.ndim(first) > 0
    if first and (_is_list(first[0]) or np.ndim(first[0])):
        return True
    if _odd_row(data) is not None:
        return expected.width in (None, 1) and all(map(_is_list, data))
    if expected.width is None and len(first) > 1 and len(data) <= 2 * len(first):
        raise SojournError(
            f"{len(data)} lists of {len(first)} values could be rows or sequences. {_REMEDY}"
        )
    return wrapped and expected.width == 1 and len(first) > 1


def from_array(data: Any) -> tuple[Table, Ints | None]:
    """One array as a table and, if it has three dimensions, the lengths of its sequences."""
    array, lengths = as_array(data), None
    if (axes := array.ndim) not in (1, 2, 3):
        raise SojournError(f"The data has {axes} dimensions, but needs 1, 2 or 3.")
    if not array.size:
        raise SojournError(f"The data is empty (shape {array.shape}). Give at least one row.")
    if axes == 1 and array.dtype.names:
        return Table(
            [array[name] for name in array.dtype.names], len(array), array.dtype.names
        ), None
    if axes == 3:
        lengths = np.full(len(array), array.shape[1])
    array = array[:, None] if axes == 1 else array.reshape(-1, array.shape[-1])
    return Table(array, len(array)), lengths


def joined(sequences: Any) -> tuple[Any, Ints]:
    """Sequences end to end, and their lengths."""
    if set(map(type, sequences)) != {np.ndarray}:
        sequences = [as_array(sequence) for sequence in sequences]
    try:
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        array = np.concatenate(sequences)
    except TypeError, ValueError:
        return _joined_with_care(sequences)
    if array.dtype.kind in "US" and any(each.dtype.kind in NUMERIC for each in sequences):
        array = np.concatenate(sequences, dtype=object)
    if array.ndim > 2:
        return _joined_with_care(sequences)
    return array, lengths


def _joined_with_care(sequences: Any) -> tuple[Any, Ints]:
    tables = [array[:, None] if array.ndim == 1 else array for array in sequences]
    for index, table in enumerate(tables):
        if table.ndim != 2 or not table.size or table.shape[1] != tables[0].shape[1]:
            raise SojournError(
                f"Sequence {index} has shape {sequences[index].shape}. Every sequence needs at "
                "least one row, and the same columns as the others."
            )
    return np.concatenate(tables), np.array([len(table) for table in tables])
