"""Writing rows of results into a file as they come."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
lazy import polars as pl
lazy import pyarrow as pa
lazy from pyarrow.parquet import ParquetWriter

from sojourn.data import lazy
from sojourn.errors import SojournError
from sojourn.files import replacing

_ENDINGS = (".npy", ".parquet")


def checked_path(out: Any, data: Any) -> str:
    path = os.fspath(out) if isinstance(out, str | os.PathLike) else None
    if not isinstance(path, str) or not path.endswith(_ENDINGS):
        raise SojournError(f"`out` must be a path that ends in .npy or .parquet, not {out!r:.80}.")
    if lazy.is_read_from(data, path):
        raise SojournError(
            f"Writing {path} would overwrite the data, or become part of it. Give another `out`."
        )
    return path


def written(path: str, blocks: Iterator[Any], columns: Sequence[str]) -> Any:
    """The file's content, unread: a mapped array, or a Polars lazy frame."""
    if path.endswith(".npy"):
        with replacing(path) as stream:
            _as_npy(stream, blocks)
        return np.load(path, mmap_mode="r")
    tables = (pa.table(list(block.reshape(-1, len(columns)).T), list(columns)) for block in blocks)
    with replacing(path) as stream:
        write_parquet(stream, tables)
    return pl.scan_parquet(os.path.abspath(path), glob=False)


def _as_npy(stream: BinaryIO, blocks: Iterator[Any]) -> None:
    """A header leaves room for its number of rows to grow, so it can be written again."""
    rows, block = 0, next(blocks)
    header: dict[str, Any] = np.lib.format.header_data_from_array_1_0(block) | {
        "fortran_order": False
    }
    np.lib.format.write_array_header_1_0(stream, header)
    while block is not None:
        stream.write(np.ascontiguousarray(block).data)
        rows, block = rows + len(block), next(blocks, None)
    stream.seek(0)
    np.lib.format.write_array_header_1_0(stream, header | {"shape": (rows, *header["shape"][1:])})


def write_parquet(stream: BinaryIO, tables: Iterator[Any]) -> None:
    """Arrow tables with the same columns, as one."""
    schema = (first := next(tables)).schema
    # Floats seldom repeat, so a dictionary of them would only cost time.
    repeating = [column.name for column in schema if not pa.types.is_floating(column.type)]
    with ParquetWriter(stream, schema, compression="zstd", use_dictionary=repeating) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table)
