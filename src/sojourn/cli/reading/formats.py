"""Which reader a file needs."""

from sojourn.cli.destination import suffix_of
from sojourn.cli.reading.arrays import read_numpy, read_parquet
from sojourn.cli.reading.choices import Format
from sojourn.cli.reading.delimited import read_delimited
from sojourn.cli.reading.excel import read_excel
from sojourn.cli.reading.fasta import read_fasta
from sojourn.cli.reading.plain import read_letters, read_text, read_words
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError

_READERS = {
    Format.CSV: read_delimited,
    Format.TEXT: read_text,
    Format.WORDS: read_words,
    Format.LETTERS: read_letters,
    Format.PARQUET: read_parquet,
    Format.EXCEL: read_excel,
    Format.NUMPY: read_numpy,
    Format.FASTA: read_fasta,
}
_SUFFIXES = {
    Format.TEXT: ".txt .dat",
    Format.PARQUET: ".parquet .pq",
    Format.EXCEL: ".xlsx .xlsm .xls .ods",
    Format.NUMPY: ".npy .npz",
    Format.FASTA: ".fasta .fa .fna .faa .fas",
}


def read_sheet(source: Source) -> Sheet:
    suffix = suffix_of(source.path)
    if suffix in (".json", ".jsonl") and not source.choices.format:
        raise SojournError(f"{source.name} is JSON, which is not read as data. Save it as CSV.")
    implied = (kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
    sheet = _READERS[source.choices.format or next(implied, Format.CSV)](source)
    if sheet.cells.is_empty():
        raise SojournError(f"{sheet.name} holds no values. It needs a row for each step.")
    return sheet
