"""Parquet and NumPy, whose columns have types."""

from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from sojourn.cli.reading.sheet import Sheet, numbered
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError
from sojourn.labels import listed


def read_parquet(source: Source) -> Sheet:
    with source.read_as(
        "Parquet", pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
    ):
        frame = pl.read_parquet(source.content())
    return Sheet.of(source.name, frame.with_columns(map(_printable, frame)))


def _printable(column: pl.Series) -> pl.Series:
    """What a cell of CSV cannot hold becomes text, and a duration becomes seconds."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column


def read_numpy(source: Source) -> Sheet:
    with source.read_as("NumPy", ValueError, TypeError, OSError, EOFError, BadZipFile):
        array = _array(source)
        names = array.dtype.names
        if array.ndim not in ((1,) if names else (1, 2)):
            raise SojournError(
                f"{source.name} has the shape {array.shape}. Save rows, or rows × columns."
            )
        columns = [array[name] for name in names] if names else np.atleast_2d(array.T)
        frame = pl.DataFrame(
            pl.Series(name, _native(column))
            for name, column in zip(names or numbered(len(columns)), columns, strict=True)
        )
    return Sheet.of(source.name, frame, named=bool(names))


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
