"""Parquet: a file, or a folder of them."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import polars as pl

from sojourn.cli.reading.book import Book, Needed, from_row
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.data.lazy.rows import Wanted
from sojourn.data.lazy.workers import made
lazy from sojourn.data.frames._polars import periods
lazy from sojourn.data.lazy.parquet import Parquet, files

_FAULTS = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError


def open_parquet(source: Source) -> Sheet | Book:
    return ParquetBook(source) if source.in_place or source.is_folder else _read_whole(source)


def _read_whole(source: Source) -> Sheet:
    with source.read_as("Parquet", *_FAULTS):
        return _sheet(source.name, pl.read_parquet(source.content()))


class ParquetBook(Book):
    """PyArrow reads the blocks, as it can do so within a group of rows. A small file is spared
    its import."""

    def __init__(self, source: Source) -> None:
        self.name, self._source, self._tables = source.name, source, dict[Any, Any]()
        paths = [str(source.path.absolute())]
        if source.is_folder:
            paths = files(source.name)
        with source.read_as("Parquet", *_FAULTS):
            scan = pl.scan_parquet(paths, glob=False)
            self._schema, self.rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
        self.width = len(self._schema)

    def reopened(self) -> Self:
        other = copy(self)
        other._tables = {}
        return other

    def whole(self) -> Sheet:
        return super().whole() if self._source.is_folder else _read_whole(self._source)

    def reader(self, rows: range, needed: Needed) -> Callable[[], Sheet]:
        names = tuple(n for c, n in enumerate(self._schema) if needed is None or c in needed)
        if names not in self._tables:  # Each goes on from where it was.
            self._tables[names] = Parquet(self._source.path, Wanted(names, names))
        return partial(_read_some, self._source, self._tables[names], self._schema, rows)


def _read_some(source: Source, table: Any, schema: pl.Schema, rows: range) -> Sheet:
    with source.read_as("Parquet", *_FAULTS):
        found = made(table.window(rows.start, rows.stop))
        frame = pl.DataFrame(
            found[name].cast(kind) if name in found else pl.Series(name).clear(len(rows))
            for name, kind in schema.items()
        )
    return from_row(_sheet(source.name, frame), rows.start)


def _sheet(name: str, frame: pl.DataFrame) -> Sheet:
    return Sheet.of(name, frame.with_columns(map(_printable, frame)))


def _printable(column: pl.Series) -> pl.Series:
    """What a cell of CSV cannot hold becomes text, a duration seconds, and a period its start."""
    if isinstance(column.dtype, pl.Extension) and (found := periods(column)) is not None:
        return pl.Series(column.name, found.to_timestamp().to_numpy())
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column
