"""Plain text: a table, or else one long run of words or of letters."""

import re

import polars as pl

from sojourn.cli.reading.delimited import parse_table
from sojourn.cli.reading.numbers import is_numeric
from sojourn.cli.reading.sheet import Sheet, folded, numbered
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError

_NUMBER = r"(?:[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|nan?)"
_SPACED_NUMBERS = re.compile(rf" *{_NUMBER}(?: +{_NUMBER})+ *", re.I)


def read_text(source: Source) -> Sheet:
    """A table, in which spaces too may separate numbers."""
    text = source.text().rstrip()
    if not text:
        return _tokens(source, [], "word")
    above, _, last = text.rpartition("\n")
    if _SPACED_NUMBERS.fullmatch(last):
        if not above:
            return _tokens(source, last.split(), "word")
        text = "\n".join("\t".join(line.replace("# ", "#").split()) for line in text.split("\n"))
    if above:
        sheet = parse_table(source, text)
        headed = folded(sheet.names[0]) in map(folded, source.wanted)
        if headed or len(sheet.names) > 1 or is_numeric(sheet, 0):
            return sheet
    raise SojournError(
        f"{source.name} may hold words, letters, or a column below a header. "
        "Say which: --format words, --format letters or --format csv."
    )


def read_words(source: Source) -> Sheet:
    return _tokens(source, source.text().split(), "word")


def read_letters(source: Source) -> Sheet:
    """Line ends are not letters, but a space is one."""
    return _tokens(source, list(source.text().replace("\n", "").replace(" ", "␣")), "letter")


def _tokens(source: Source, tokens: list[str], unit: str) -> Sheet:
    cells = pl.DataFrame(pl.Series(numbered(1)[0], tokens, pl.String))
    return Sheet.of(source.name, cells, named=False, unit=unit)
