"""Plain text: a table, or else one long run of words or of letters."""

import re
import unicodedata

import polars as pl

from sojourn.cli.reading.delimited import parse_table
from sojourn.cli.reading.header import SEPARATORS
from sojourn.cli.reading.numbers import is_numeric
from sojourn.cli.reading.sheet import Sheet, folded, numbered
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError

_NUMBER = r"(?:[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|nan?)"
_SPACED_NUMBERS = re.compile(rf" *{_NUMBER}(?: +{_NUMBER})+ *", re.I)
_CELL = re.compile(r'"[^"]*"(?!\S)|\S+')
# Commas need a space after them, or else may be decimal marks.
_LISTED_NUMBERS = re.compile(rf"\[?\s*({_NUMBER}(?:,?\s+{_NUMBER})+)\s*]?", re.I)


def read_text(source: Source) -> Sheet:
    """A table, in which spaces too may separate cells."""
    text = source.text().rstrip()
    if not text:
        return _tokens(source, [], "word")
    above, _, last = text.rpartition("\n")
    if not above.strip() and (listing := _LISTED_NUMBERS.fullmatch(last)):
        return _tokens(source, listing[1].replace(",", "").split(), "word")
    if above and (_SPACED_NUMBERS.fullmatch(last) or _has_spaced_header(text, source.wanted)):
        return _spaced_table(source, text)
    if above:
        sheet = parse_table(source, text.encode())
        headed = folded(sheet.names[0]) in map(folded, source.wanted)
        if headed or len(sheet.names) > 1 or is_numeric(sheet, 0):
            return sheet
    raise SojournError(
        f"{source.name} may hold words, letters, or a column below a header. "
        "Say which: --format words, --format letters or --format csv."
    )


def _has_spaced_header(text: str, wanted: list[str]) -> bool:
    first = text[: text.index("\n")]
    names = [folded(name.strip('"')) for name in first.split()]
    spaced = len(names) > 1 and not any(separator in first for separator in SEPARATORS)
    return spaced and bool(wanted) and {*map(folded, wanted)} <= {*names}


def _spaced_table(source: Source, text: str) -> Sheet:
    lines = (_CELL.findall(line.replace("# ", "#")) for line in text.split("\n"))
    sheet = parse_table(source, "\n".join(map("\t".join, lines)).encode())
    if len(short := sheet.cells.to_series(-1).is_null().arg_true()):
        raise SojournError(
            f"{sheet.place(short[0])} has too few cells, and spaces do not show which is absent. "
            "Write NA in its place."
        )
    return sheet


def read_words(source: Source) -> Sheet:
    return _tokens(source, source.text().split(), "word")


def read_letters(source: Source) -> Sheet:
    """A space is a letter, except at the end of a line. A line end is not."""
    lines = unicodedata.normalize("NFC", source.text()).split("\n")
    return _tokens(source, list(re.sub(r"\s", "␣", "".join(map(str.rstrip, lines)))), "letter")


def _tokens(source: Source, tokens: list[str], unit: str) -> Sheet:
    cells = pl.DataFrame(pl.Series(numbered(1)[0], tokens, pl.String))
    return Sheet.of(source.name, cells, named=False, unit=unit)
