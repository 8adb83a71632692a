"""CSV and its relatives."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sojourn.cli.reading.choices import EmptyLines
from sojourn.cli.reading.header import Header, find_header
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.strays import without_strays
from sojourn.cli.reading.text import read_text
from sojourn.errors import SojournError

# Columns to read beyond the header's, so that a row with too many cells shows itself.
_SPARE = 2


def read_delimited(path: Path, wanted: Sequence[str], empty_lines: EmptyLines | None) -> Sheet:
    """`wanted` are names that the header should have, which tell it from any title."""
    name, text = read_text(path)
    header = find_header(name, text, wanted)
    body = "".join(text.split("\n", header.last_line)[header.last_line :])
    del text  # A large file should be held only once.
    cells = _cells(name, _requoted(name, body, header), header)
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    spans = cells.select(breaks.cast(pl.Int64) + 1).to_series()
    lines = spans.cum_sum() - spans + header.last_line + 1
    sheet = Sheet(name, header.names, cells, lines, header.separator)
    return without_strays(_trimmed(sheet), empty_lines)


def _requoted(name: str, body: str, header: Header) -> str:
    """With quotes as Polars needs them. It takes the one in `5" pipe` to open a cell."""
    if '"' not in body:
        return body
    edge = f"{re.escape(header.separator)}\\n"
    quoted = r'"(?:[^"]++|"")*+"'
    regular = re.compile(rf'(?:[^"]++|(?<![^{edge}]){quoted}(?![^{edge}]))*+')
    if regular.fullmatch(body):
        return body

    def mended(cell: re.Match[str]) -> str:
        if cell[1]:
            return cell[1]
        if cell[0].lstrip().startswith('"'):
            line = header.last_line + body.count("\n", 0, cell.start()) + 1
            raise SojournError(
                f"{name}, line {line}: the quote that opens {cell[0]!r:.60} does not close at the "
                "end of the cell. Close it, and double any quote inside."
            )
        return '"{}"'.format(cell[0].replace('"', '""'))

    return re.sub(
        rf'(?<![^{edge}])(?: *+({quoted}) *+(?![^{edge}])|[^{edge}"]*+"[^{edge}]*+)', mended, body
    )


def _cells(name: str, body: str, header: Header) -> pl.DataFrame:
    positions = header.separator.join(map(str, range(len(header.names) + _SPARE)))
    try:
        return pl.read_csv(
            f"{positions}\n{body}".encode(errors="replace"),
            separator=header.separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise SojournError(f"{name} cannot be read as CSV: {reason:.200}") from error


def _trimmed(sheet: Sheet) -> Sheet:
    """Without the spare columns, and any others that have neither a name nor a value."""
    width = len(sheet.header)
    for spare in range(width, sheet.cells.width):
        if len(rows := sheet.text(spare).is_not_null().arg_true()):
            raise SojournError(
                f"{sheet.place(rows[0])}: there are more cells than the header's {width}, such as "
                f"{sheet.cells.item(rows[0], spare)!r:.60}. Put quotes around a cell that contains "
                f"{sheet.separator!r}, or name the extra column."
            )
    used = [c for c, name in enumerate(sheet.names) if name or sheet.text(c).is_not_null().any()]
    return replace(sheet, header=[sheet.header[c] for c in used], cells=sheet.cells[:, used])
