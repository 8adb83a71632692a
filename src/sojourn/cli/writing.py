"""Results as CSV, or in the format that the name of the output asks for."""

import gzip
import json
import math
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from sojourn.cli.defusing import defused
from sojourn.cli.destination import RESULT_SUFFIXES, check_suffix, opened, suffix_of
from sojourn.cli.retyping import Column, typed
lazy from sojourn.model.large.writing import write_parquet

# Rows are encoded in slices, of which only so many are held as bytes.
_SLICE_CELLS, _HELD_SLICES = 400_000, 10


def write_table(
    batches: Iterable[list[Column]], output: Path | None, as_json: bool = False
) -> None:
    """Each batch of rows is written as it comes. There is at least one, which may be empty."""
    suffix = ".json" if as_json else suffix_of(output)
    if not as_json:
        check_suffix(output, *RESULT_SUFFIXES)
    with _compressing(output) as stream:
        if suffix == ".parquet":
            _write_parquet(typed(batches), stream)
        elif suffix == ".json":
            stream.writelines(_json(typed(batches)))
        else:
            stream.writelines(_csv(batches, "\t" if suffix == ".tsv" else ","))


def write_bed(batches: Iterable[list[Column]], output: Path | None) -> None:
    with _compressing(output) as stream:
        for table in map(_numbered, batches):
            text = table.write_csv(separator="\t", include_header=False, quote_style="never")
            stream.write(_as_bytes(text, output))


def write_live(batches: Iterable[list[Column]], as_json: bool) -> None:
    """Send on each batch at once. JSON has an object on each line."""
    for number, columns in enumerate(batches):
        with opened(None) as stream:
            if as_json:
                stream.write(next(typed([columns])).write_ndjson().encode())
            else:
                stream.writelines(_csv([columns], ",", headed=not number))


def write_json(document: dict[str, Any], output: Path | None = None) -> None:
    with _compressing(output) as stream:
        stream.write(json.dumps(_finite(document), indent=2).encode() + b"\n")


def write_text(text: str, output: Path | None = None) -> None:
    with _compressing(output) as stream:
        stream.write(_as_bytes(text, output))


def _as_bytes(text: str, output: Path | None) -> bytes:
    return text.encode("utf-8" if output else sys.stdout.encoding, "backslashreplace")


def _write_parquet(frames: Iterator[pl.DataFrame], stream: Any) -> None:
    first, second = next(frames), next(frames, None)
    if second is None:  # A small result is spared the import of PyArrow.
        first.write_parquet(stream)
    else:
        write_parquet(stream, map(pl.DataFrame.to_arrow, chain([first, second], frames)))


def _json(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """One list of the rows, of which there is at least one."""
    before = b"["
    for frame in frames:
        for rows in _slices(frame):
            yield before + rows.write_json()[1:-1].encode()
            before = b","
    yield b"]\n"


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


def _slices(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(_SLICE_CELLS // frame.width + 1)


def _csv(batches: Iterable[list[Column]], separator: str, headed: bool = True) -> Iterator[bytes]:
    """Python does the writing, because Polars reports a closed pipe as any other failure.

    Other threads encode the rows while this one writes earlier ones, or works out the next batch.
    """
    waiting = deque[Any]()
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for number, columns in enumerate(batches):
            if headed and not number:
                header = _numbered([(name, pl.Series([name or None])) for name, _ in columns])
                yield _encoded(header, separator)
            for rows in _slices(_numbered(columns)):
                waiting.append(pool.submit(_encoded, rows, separator))
                if len(waiting) > _HELD_SLICES:
                    yield waiting.popleft().result()
        yield from (encoding.result() for encoding in waiting)


def _encoded(rows: pl.DataFrame, separator: str) -> bytes:
    buffer = BytesIO()
    pl.DataFrame(map(defused, rows)).write_csv(buffer, separator=separator, include_header=False)
    return buffer.getvalue()
