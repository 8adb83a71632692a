"""Results as CSV, or in the format that the name of the output asks for."""

import gzip
import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from sojourn.cli.destination import opened, suffix_of
from sojourn.errors import SojournError

#: A name and its cells. A file's names may repeat or be empty, which a frame's may not.
Column = tuple[str, pl.Series]

_BATCH_ROWS = 200_000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed number in any spelling, or a lone sign such as a DNA strand.
_HARMLESS = r"^ *[+-]([\d.,][\d.,'’\s]*([eE][+-]?\d+)?%?)? *$"
_JSON_NUMBER = r"^-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?$"


def write_table(columns: list[Column], output: Path | None, as_json: bool = False) -> None:
    suffix = ".json" if as_json else suffix_of(output)
    if suffix in (".bed", ".npy", ".npz", ".xls", ".xlsx"):
        raise SojournError(f"Cannot write this as {suffix}. Use .csv, .tsv, .json or .parquet.")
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
    for batch in (*[header] * headed, *_numbered(columns).iter_slices(_BATCH_ROWS)):
        buffer = BytesIO()
        defused = batch.with_columns(map(_defused, batch))
        defused.write_csv(buffer, separator=separator, include_header=False)
        yield buffer.getbuffer()


def _defused(cells: pl.Series) -> pl.Series:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    # Patterns are slow, so they see only text that begins suspiciously and is not a number.
    suspects = text.filter((text < ".") | ((text >= "=") & (text < "A")) | (text > "~"))
    suspects = suspects.filter(
        ~suspects.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    )
    risky = suspects.filter(suspects.str.contains(_FORMULA) & ~suspects.str.contains(_HARMLESS))
    return text.replace({cell: f"'{cell}" for cell in risky.unique()}) if len(risky) else text


def _typed(columns: list[Column]) -> pl.DataFrame:
    """With distinct names, and with numbers where a column's text is plainly that."""
    typed: dict[str, pl.Series] = {}
    for place, (name, cells) in enumerate(columns, 1):
        if cells.dtype == pl.String and cells.str.contains(_JSON_NUMBER).all():
            whole = cells.cast(pl.Int64, strict=False)
            cells = whole if whole.count() == cells.count() else cells.cast(pl.Float64)
        typed[f"{name}_{place}" if name in typed else name] = cells
    return pl.DataFrame(typed)
