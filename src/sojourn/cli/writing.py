"""Results as CSV."""

from pathlib import Path

import polars as pl

from sojourn.cli.destination import opened

#: A name and its cells. A file's names may repeat or be empty, which a frame's may not.
Column = tuple[str, pl.Series]

_BATCH_ROWS = 100_000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed number in any spelling, or a lone sign such as a DNA strand.
_HARMLESS = r"^ *[+-]([\d.,][\d.,'’\s]*([eE][+-]?\d+)?%?)? *$"


def write_csv(columns: list[Column], output: Path | None) -> None:
    """Comma-separated UTF-8, to a file or to standard output."""
    header = pl.DataFrame({str(i): [name or None] for i, (name, _) in enumerate(columns)})
    rows = pl.DataFrame({str(i): cells for i, (_, cells) in enumerate(columns)})
    with opened(output) as stream:
        # Python does the writing, because Polars reports a closed pipe as any other failure.
        for batch in (header, *rows.iter_slices(_BATCH_ROWS)):
            stream.write(_defused(batch).write_csv(include_header=False).encode())


def _defused(rows: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return rows.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
