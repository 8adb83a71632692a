"""CSV and its relatives."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import islice

import polars as pl

from sojourn.cli.reading.header import SEPARATORS, Header, find_header
from sojourn.cli.reading.quotes import is_regular, requoted
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.cli.reading.strays import without_strays
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError

# Columns to read beyond the header's, so that a row with too many cells shows itself.
_SPARE = 2


def read_delimited(source: Source) -> Sheet:
    return parse_table(source, source.utf8())


def parse_table(source: Source, text: bytes, separators: str = SEPARATORS) -> Sheet:
    header = find_header(source.name, text, source.wanted, separators)
    expected = source.choices.format or (source.wanted and header.has(source.wanted))
    if header.names[0].startswith(">") and not expected:
        raise SojournError(f"{source.name} begins as FASTA does. Say --format fasta, or csv.")
    if not header.named:
        tell(f"{source.name} has no header, so line {header.first_line} is its first row.")
    sheet = parse_rows(source.name, header, text, header.last_line)
    del text  # A large file should be held only once.
    return without_strays(_without_unused_columns(sheet), source.choices.empty_lines)


def parse_rows(name: str, header: Header, text: bytes, above: int = 0) -> Sheet:
    """The line after the header's last has `above` others before it in `text`."""
    start = sum(map(len, islice(BytesIO(text), above)))
    quoted = text.find(b'"', start) >= 0
    if quoted and not is_regular(memoryview(text)[start:], header.separator):
        text, start = requoted(name, text[start:].decode(), header).encode(), 0
    cells, first = _cells(name, text, start, header), header.last_line + 1
    lines = pl.int_range(first, first + len(cells), dtype=pl.UInt32)
    broken = pl.any_horizontal(pl.all().str.contains("\n", literal=True).any())
    if quoted and cells.select(broken).item():
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        lines += breaks.cum_sum() - breaks
    numbers = cells.select(lines).to_series()
    sheet = Sheet(name, header.names, cells, numbers, header.separator, named=header.named)
    return _without_spare_columns(sheet)


def _cells(name: str, text: bytes, start: int, header: Header) -> pl.DataFrame:
    """Spare columns are slow to read, so only a file with a row that is too long gets them."""
    for spare in (0, _SPARE):
        try:
            return pl.read_csv(
                _headed(text, start, header.separator, len(header.names) + spare),
                separator=header.separator,
                infer_schema=False,
                truncate_ragged_lines=bool(spare),
            )
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
    raise SojournError(f"{name} cannot be read as CSV: {reason:.200}")


def _headed(text: bytes, start: int, separator: str, width: int) -> bytes:
    """The text from `start`, below one line of `width` names. One that is so is not copied."""
    names = re.escape(separator).join([r'(?:[\w .]+|"[\w .]*")'] * width)
    if re.fullmatch(f"{names}\n".encode(), text[:start]):
        return text
    return f"{separator.join(map(str, range(width)))}\n".encode() + memoryview(text)[start:]


def _without_spare_columns(sheet: Sheet) -> Sheet:
    width = len(sheet.header)
    for spare in range(width, sheet.cells.width):
        if sheet.cells.to_series(spare).count() and len(
            rows := sheet.text(spare).is_not_null().arg_true()
        ):
            raise SojournError(
                f"{sheet.place(rows[0])}: there are more cells than the header's {width}, such as "
                f"{sheet.cells.item(rows[0], spare)!r:.60}. Put quotes around a cell that contains "
                f"{sheet.separator!r}, or name the extra column."
            )
    return replace(sheet, cells=sheet.cells[:, :width])


def _without_unused_columns(sheet: Sheet) -> Sheet:
    """Those that have neither a name nor a value."""
    used = [c for c, name in enumerate(sheet.names) if name or sheet.text(c).is_not_null().any()]
    return replace(sheet, header=[sheet.header[c] for c in used], cells=sheet.cells[:, used])
