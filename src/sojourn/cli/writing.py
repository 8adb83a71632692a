"""Results as CSV, or in the format that the name of the output asks for."""

import gzip
import json
import math
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import Any

import polars as pl

from sojourn.cli.defusing import defused
from sojourn.cli.destination import RESULT_SUFFIXES, check_suffix, opened, suffix_of

#: A name and its cells. A file's names may repeat or be empty, which a frame's may not.
Column = tuple[str, pl.Series]

# A batch is encoded while others are written, and only so many rows are held as bytes.
_BATCH_ROWS, _HELD_ROWS = 100_000, 1_000_000
_JSON_NUMBER = r"^-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?$"


def write_table(columns: list[Column], output: Path | None, as_json: bool = False) -> None:
    suffix = ".json" if as_json else suffix_of(output)
    if not as_json:
        check_suffix(output, *RESULT_SUFFIXES)
    with _compressing(output) as stream:
        if suffix == ".parquet":
            _typed(columns).write_parquet(stream)
        elif suffix == ".json":
            stream.write(_typed(columns).write_json().encode() + b"\n")
        else:
            stream.writelines(_csv(columns, "\t" if suffix == ".tsv" else ","))


def write_bed(columns: list[Column], output: Path | None) -> None:
    text = _numbered(columns).write_csv(separator="\t", include_header=False, quote_style="never")
    write_text(text, output)


def write_live(batches: Iterable[list[Column]], as_json: bool) -> None:
    """Send on each batch at once. JSON has an object on each line."""
    for number, columns in enumerate(batches):
        with opened(None) as stream:
            if as_json:
                stream.write(_typed(columns).write_ndjson().encode())
            else:
                stream.writelines(_csv(columns, ",", headed=not number))


def write_json(document: dict[str, Any], output: Path | None = None) -> None:
    with _compressing(output) as stream:
        stream.write(json.dumps(_finite(document), indent=2).encode() + b"\n")


def write_text(text: str, output: Path | None = None) -> None:
    with _compressing(output) as stream:
        stream.write(text.encode("utf-8" if output else sys.stdout.encoding, "backslashreplace"))


@contextmanager
def _compressing(output: Path | None) -> Iterator[Any]:
    zipped = output is not None and output.suffix.lower() == ".gz"
    with (
        opened(output) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as stream,
    ):
        yield stream


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _numbered(columns: list[Column]) -> pl.DataFrame:
    return pl.DataFrame({str(i): cells for i, (_, cells) in enumerate(columns)})


def _csv(columns: list[Column], separator: str, headed: bool = True) -> Iterator[memoryview]:
    """Python does the writing, because Polars reports a closed pipe as any other failure."""
    header = _numbered([(name, pl.Series([name or None])) for name, _ in columns])
    if headed:
        yield _encoded(header, separator)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for held in _numbered(columns).iter_slices(_HELD_ROWS):
            yield from pool.map(_encoded, held.iter_slices(_BATCH_ROWS), repeat(separator))


def _encoded(batch: pl.DataFrame, separator: str) -> memoryview:
    buffer = BytesIO()
    pl.DataFrame(map(defused, batch)).write_csv(buffer, separator=separator, include_header=False)
    return buffer.getbuffer()


def _typed(columns: list[Column]) -> pl.DataFrame:
    """With distinct names, and with numbers where a column's text is plainly that."""
    typed: dict[str, pl.Series] = {}
    for place, (name, cells) in enumerate(columns, 1):
        if cells.dtype == pl.String and cells.str.contains(_JSON_NUMBER).all():
            whole = cells.cast(pl.Int64, strict=False)
            cells = whole if whole.count() == cells.count() else cells.cast(pl.Float64)
        typed[f"{name}_{place}" if name in typed else name] = cells
    return pl.DataFrame(typed)
