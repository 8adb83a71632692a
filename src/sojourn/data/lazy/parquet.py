"""Parquet files as rows, which are decoded in small batches however large their groups are."""

import glob
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sojourn.data.containers import PARQUET_ENDINGS
from sojourn.data.lazy.rows import Rows, Wanted, joined, overlaps
from sojourn.data.lazy.workers import Later
from sojourn.errors import SojournError
from sojourn.labels import listed

_BATCH_ROWS, _BUFFER_BYTES = 65_536, 1 << 16
_OTHER_KINDS = ' Read other files into a frame first, or map them: np.load(path, mmap_mode="r").'


class Parquet(Rows):
    """Files whose rows follow one another. A folder or a pattern stands for its files."""

    def __init__(self, paths: Any, wanted: Wanted) -> None:
        given = paths if isinstance(paths, list | tuple) else [paths]
        self._paths = [*files(os.fspath(path)) for path in given]
        counts, columns = zip(*(_outline(path, wanted.roles) for path in self._paths), strict=True)
        for path, own in zip(self._paths, columns, strict=True):
            if set(own) != set(columns[0]):
                raise SojournError(
                    f"{path} has the columns {listed(own)}, but {self._paths[0]} has "
                    f"{listed(columns[0])}. All the files need the same."
                )
        self._columns, self._bounds = wanted.among(columns[0]), [0, *accumulate(counts)]
        self.count = self._bounds[-1]
        self._reader: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_reader": None}

    @property
    def width(self) -> int:
        return 3 * len(self._columns)  # Decoding makes copies.

    def window(self, start: int, stop: int) -> Any:
        places = overlaps(self._bounds, start, stop)
        return Later(joined, *(Later(self._read, self._paths[i], *rows) for i, *rows in places))

    def _read(self, path: str, start: int, stop: int) -> Any:
        with _reading(path):
            if self._reader is None or self._reader.path != path:
                self._reader = _Reader(path, self._columns)
            return pl.from_arrow(self._reader.read(start, stop))


class _Reader:
    """It goes on from its last rows if it can, as a group can be entered only at its start."""

    def __init__(self, path: str, columns: list[str]) -> None:
        self.path, self._columns = path, columns
        self._file = file = pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        sizes = (file.metadata.row_group(index).num_rows for index in range(file.num_row_groups))
        self._groups = [0, *accumulate(sizes)]
        self._enter(0)

    def _enter(self, group: int) -> None:
        """`_held` are the batches from row `_first` up to `_reached`."""
        groups = range(group, len(self._groups) - 1)
        self._batches = self._file.iter_batches(_BATCH_ROWS, groups, self._columns)
        self._held: list[Any] = []
        self._first = self._reached = self._groups[group]

    def read(self, start: int, stop: int) -> Any:
        group = bisect_right(self._groups, start) - 1
        if start < self._first or self._groups[group] > self._reached:
            self._enter(group)
        while True:
            while self._held and self._first + len(self._held[0]) <= start:
                self._first += len(self._held.pop(0))
            if self._reached >= stop:
                return pa.Table.from_batches(self._held).slice(start - self._first, stop - start)
            self._held.append(next(self._batches))
            self._reached += len(self._held[-1])


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, StopIteration, pa.ArrowException) as error:
        reason = str(error) or "It has changed since it was opened."
        remedy = "" if path.endswith(PARQUET_ENDINGS) else _OTHER_KINDS
        raise SojournError(f"Cannot read {path} as Parquet: {reason}{remedy}") from None


def _outline(path: str, roles: Sequence[Any]) -> tuple[int, list[str]]:
    """Its number of rows, and its columns. An index that pandas stored is one only in a role."""
    with _reading(path), pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        return file.metadata.num_rows, [n for n in schema.names if n in roles or n not in index]


def files(path: str) -> list[str]:
    """In the order of their names, with numbers by value, so that part.10 follows part.9."""
    if os.path.isfile(path):
        return [os.path.abspath(path)]
    found = map(str, Path(path).glob("*.parquet")) if os.path.isdir(path) else glob.glob(path)
    names = sorted(found, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(30), name))
    if not names:
        raise SojournError(f"There is no Parquet file at {path}. Check the path.{_OTHER_KINDS}")
    return list(map(os.path.abspath, names))
