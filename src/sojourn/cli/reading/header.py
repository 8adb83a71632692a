"""Finding the separator and the header among a file's first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from sojourn.cli.reading.sheet import folded, numbered
from sojourn.errors import SojournError

#: The separator of a file with one column: a character that text does not have.
UNSPLIT = "\x1f"
# Commas come last, because a file with another separator may have one in every number.
SEPARATORS = "\t;|,"
_SAMPLE_ROWS, _SAMPLE_BYTES = 200, 2_000_000
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
_PREAMBLE = re.compile(r"#\s*\S|sep=")
_DATE = re.compile(r"\s*\d+[-/.]\d+[-/.]\d+.*")


class Header(NamedTuple):
    """A row that may be the header: its cells as written, and the lines on which they lie."""

    names: list[str]
    first_line: int
    last_line: int
    separator: str
    named: bool = True

    def has(self, names: Sequence[str]) -> bool:
        return {*map(folded, names)} <= _folded(self)


def find_header(
    name: str, text: bytes, wanted: Sequence[str], separators: str = SEPARATORS
) -> Header:
    """The first row that has the `wanted` names, or else the first that is as wide as the data."""
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore")  # The cut may fall within a letter.
    try:
        rows = _split(sample, {folded(name) for name in wanted}, separators)
    except csv.Error as error:
        raise SojournError(
            f"{name} cannot be read as CSV: {error}. Look for a quote that is never closed."
        ) from error
    if not rows:
        raise SojournError(f"{name} is empty. It needs a header, and then a row for each step.")

    width = _usual_width(rows)
    tabular = [row for row in rows if _width(row) >= min(width, 2)]
    named = [row for row in tabular if wanted and row.has(wanted)]
    by_place = {*wanted} <= {*numbered(width)}
    if named and not (by_place and _is_data(named[0])):
        return named[0]
    rows = _without_preamble(rows)
    header = next((row for row in rows if _width(row) >= width), rows[0])
    if _is_data(header):
        # The data may have cells beyond the header's last name.
        above = [row for row in tabular if row.first_line < header.first_line]
        if not above or _is_data(above[-1]):
            return _absent(next(filter(_is_data, rows)), width)
        return above[-1]
    if width > 1:
        return _below_titles(header, rows)
    if not wanted and _may_be_title(rows):
        raise SojournError(
            f"{name}, line {header.first_line}: {header.names[0]!r:.60} may be a title or the "
            "header. Give the column's name with --column."
        )
    return header


def _absent(first: Header, width: int) -> Header:
    """The header of a file that begins with data."""
    return first._replace(names=numbered(width), last_line=first.first_line - 1, named=False)


def _split(sample: str, wanted: set[str], separators: str) -> list[Header]:
    """The first rows, under the separator that splits the most of them."""
    whole = _rows(sample, UNSPLIT)
    if not whole:
        return []
    splits = [_rows(sample, separator) for separator in separators]
    tables = [rows for rows in splits if rows and _split_share(rows) >= 0.5]
    if not tables:
        # Rows may leave off their empty cells, so a header that splits is evidence enough.
        if wanted and not any(wanted <= _folded(row) for row in whole):
            return next((r for r in splits if any(wanted <= _folded(row) for row in r)), whole)
        return whole
    most = max(map(_split_share, tables))
    best = next(rows for rows in tables if _split_share(rows) >= 0.8 * most)
    # One column with decimal commas splits too, but its header does not.
    first = next(i for i, row in enumerate(best) if len(row.names) > 1)
    commas = first > 0 and best[0].separator == ","
    return whole if commas and _NUMBER.fullmatch(",".join(best[first].names)) else best


def _rows(sample: str, separator: str) -> list[Header]:
    """Those that are not empty. Polars cannot read rows whose width is not yet known."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator)
    rows, previous = [], 0
    for cells in islice(reader, _SAMPLE_ROWS):
        if any(cell.strip() for cell in cells):
            rows.append(Header(cells, previous + 1, reader.line_num, separator))
        previous = reader.line_num
    return rows


def _without_preamble(rows: list[Header]) -> list[Header]:
    """Comments and Excel's `sep=` go, but a comment right above the numbers is their header."""
    first = next((i for i, row in enumerate(rows) if not _PREAMBLE.match(row.names[0])), 0)
    return rows[max(first - 1, 0) if _is_data(rows[first]) else first :]


def _below_titles(header: Header, rows: list[Header]) -> Header:
    """A title with separators in it is as wide as a header, but has an empty line below it."""
    below = rows[rows.index(header) + 1 :][:2]
    set_apart = below and below[0].first_line > header.last_line + 1
    if set_apart and [_has_values(row) for row in below] == [False, True]:
        return below[0]
    return header


def _may_be_title(rows: list[Header]) -> bool:
    """In one column, a title shows only by the gap below it or by the words above the numbers."""
    words = next((i for i, row in enumerate(rows) if _is_data(row)), None)
    if words is None:
        return len(rows) > 1 and rows[1].first_line > rows[0].last_line + 1
    return words > 1 and rows[words - 1].first_line > words


def _split_share(rows: list[Header]) -> float:
    return sum(len(row.names) > 1 for row in rows) / len(rows)


def _width(row: Header) -> int:
    """Up to the last cell that is filled: a spreadsheet pads a title with separators."""
    return max(i for i, cell in enumerate(row.names, 1) if cell.strip())


def _usual_width(rows: list[Header]) -> int:
    widths = Counter(width for width in map(_width, rows) if width > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _folded(row: Header) -> set[str]:
    return set(map(folded, row.names))


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def _has_values(row: Header) -> bool:
    return any(map(_is_value, row.names))


def _is_data(row: Header) -> bool:
    cells = [cell for cell in row.names if cell.strip().lower() not in ("", "nan")]
    return all(map(_is_value, cells))
