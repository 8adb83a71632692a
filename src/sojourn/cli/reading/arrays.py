"""NumPy's files."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.lib.format import open_memmap

from sojourn.cli.reading.book import Book, Needed, from_row
from sojourn.cli.reading.sheet import Sheet, numbered
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError
from sojourn.labels import listed

_FAULTS = ValueError, TypeError, OSError, EOFError, BadZipFile


def open_numpy(source: Source) -> Sheet | Book:
    if source.in_place:
        with suppress(*_FAULTS):  # It is an archive, or else reading it will say what is wrong.
            return _Mapped(source)
    with source.read_as("NumPy", *_FAULTS):
        return _sheet(source.name, _array(source))


class _Mapped(Book):
    def __init__(self, source: Source) -> None:
        self.name, self._source, self._path = source.name, source, source.path.absolute()
        array = open_memmap(self._path, "r")
        self.rows, self.width = len(array), self.sheet(range(1)).cells.width

    def reader(self, rows: range, needed: Needed) -> Callable[[], Sheet]:
        return partial(self._read, rows, needed)

    def _read(self, rows: range, needed: Needed) -> Sheet:
        with self._source.read_as("NumPy", *_FAULTS):
            array = np.asarray(open_memmap(self._path, "r"))[rows.start : rows.stop]
            return from_row(_sheet(self.name, array, needed), rows.start)


def _sheet(name: str, array: Any, needed: Needed = None) -> Sheet:
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)):
        raise SojournError(f"{name} has the shape {array.shape}. Save rows, or rows × columns.")
    columns = [array[field] for field in fields] if fields else np.atleast_2d(array.T)
    frame = pl.DataFrame(
        pl.Series(title, _native(columns[place]))
        if needed is None or place in needed
        else pl.Series(title).clear(len(array))
        for place, title in enumerate(fields or numbered(len(columns)))
    )
    return Sheet.of(name, frame, named=bool(fields))


def _array(source: Source) -> Any:
    try:
        loaded = np.load(BytesIO(source.content()), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        name = source.choices.sheet or (loaded.files[0] if len(loaded.files) == 1 else None)
        if name not in loaded.files:
            raise SojournError(
                f"{source.name} has the arrays {listed(loaded.files, 50)}. Name one with --sheet."
            )
        return loaded[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise SojournError(
            f"{source.name} is not an array of numbers or text. Python objects are never loaded, "
            "since that can run code. Convert it with astype(float) or astype(str), and save that."
        ) from None


def _native(column: Any) -> Any:
    """In a type that Polars takes."""
    if column.dtype.kind == "c":
        raise TypeError("its numbers are complex")
    plain = {"S": str, "f": np.float64, "M": "datetime64[us]"}
    return column.astype(plain.get(column.dtype.kind, column.dtype.newbyteorder("=")), copy=False)
