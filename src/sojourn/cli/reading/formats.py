"""Which reader a file needs."""

from collections.abc import Callable

from sojourn.cli.destination import suffix_of
from sojourn.cli.reading.arrays import open_numpy
from sojourn.cli.reading.book import Book
from sojourn.cli.reading.choices import Format
from sojourn.cli.reading.delimited import read_delimited
from sojourn.cli.reading.excel import read_excel
from sojourn.cli.reading.fasta import Fasta
from sojourn.cli.reading.parquet import open_parquet
from sojourn.cli.reading.plain import read_letters, read_text, read_words
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError

_READERS: dict[Format, Callable[[Source], Sheet | Book]] = {
    Format.CSV: read_delimited,
    Format.TEXT: read_text,
    Format.WORDS: read_words,
    Format.LETTERS: read_letters,
    Format.PARQUET: open_parquet,
    Format.EXCEL: read_excel,
    Format.NUMPY: open_numpy,
    Format.FASTA: Fasta,
}
_SUFFIXES = {
    Format.TEXT: ".txt .dat",
    Format.PARQUET: ".parquet .pq",
    Format.EXCEL: ".xlsx .xlsm .xls .ods",
    Format.NUMPY: ".npy .npz",
    Format.FASTA: ".fasta .fa .fna .faa .fas",
}


def read_sheet(source: Source) -> Sheet:
    found = open_file(source)
    return found.whole() if isinstance(found, Book) else found


def open_file(source: Source) -> Sheet | Book:
    """A book if the format lets it be read in blocks."""
    suffix = ".parquet" if source.is_folder else suffix_of(source.path)
    if suffix in (".json", ".jsonl") and not source.choices.format:
        raise SojournError(f"{source.name} is JSON, which is not read as data. Save it as CSV.")
    implied = (kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
    found = _READERS[source.choices.format or next(implied, Format.CSV)](source)
    if not (found.rows and found.width):
        raise SojournError(f"{found.name} holds no values. It needs a row for each step.")
    return found
