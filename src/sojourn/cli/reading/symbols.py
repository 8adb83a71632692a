"""Cells as the symbols of a categorical column, or as the values of a covariate."""

import unicodedata
from functools import partial

import polars as pl

from sojourn.cli.reading.choices import DecimalMark
from sojourn.cli.reading.fasta import LETTERS, SYMBOL, Records
from sojourn.cli.reading.numbers import is_numeric, numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.emissions import Categorical

# Not 007, which may be a code that differs from 7.
_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"


def symbols(sheet: Sheet, column: int, family: Categorical, mark: DecimalMark | None) -> pl.Series:
    """In the types that the family has them in. Only an empty cell is missing: NA is a word."""
    if isinstance(sheet, Records) and column == SYMBOL:
        return _letters(sheet, family)
    cells = sheet.cells.to_series(column)
    if cells.dtype.is_float():  # NaN is missing, and 2.0 is the symbol 2.
        return _whole_if_possible(numbers(sheet, column, mark))
    if family.symbols is None:
        return _new_symbols(sheet, column)
    known = [*family.symbols, *(family.missing or ())]
    kinds = set(map(type, known))
    if kinds <= {int, float}:
        return numbers(sheet, column, mark)
    text = sheet.text(column)
    if kinds == {str}:
        return _respelled(text, known)
    spellings = {str(symbol): symbol for symbol in known}
    truths = {str(symbol).lower(): symbol for symbol in known if isinstance(symbol, bool)}
    values = [cell and spellings.get(cell, truths.get(cell.lower(), cell)) for cell in text]
    return pl.Series(values, dtype=pl.Object)


def _new_symbols(sheet: Sheet, column: int) -> pl.Series:
    """Integers sort as numbers, and make a model that suits arrays in Python too."""
    cells = sheet.cells.to_series(column)
    if column not in sheet.worded:
        if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() < 1e15).all():
            return cells.cast(pl.Int64)
        if sheet.text(column).unique().str.contains(_INTEGER).all():
            return sheet.text(column).cast(pl.Int64)
    return _respelled(sheet.text(column), [])


def _respelled(text: pl.Series, known: list[str]) -> pl.Series:
    """An accent may be part of its letter or follow it, and the word is the same."""
    composed = partial(unicodedata.normalize, "NFC")
    own, strange = {composed(symbol): symbol for symbol in known}, {*text.unique()} - {*known, None}
    spellings = {cell: own.get(composed(cell), composed(cell)) for cell in strange}
    changes = {cell: spelling for cell, spelling in spellings.items() if spelling != cell}
    return text.replace(changes) if changes else text


def covariate(sheet: Sheet, column: int, mark: DecimalMark | None) -> pl.Series:
    """Numbers, or else the levels of a factor."""
    if is_numeric(sheet, column):
        return _whole_if_possible(numbers(sheet, column, mark))
    cells = sheet.cells.to_series(column)
    return cells if cells.dtype == pl.Boolean else sheet.text(column)


def _whole_if_possible(values: pl.Series) -> pl.Series:
    whole = values.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(values).all() else values


def _letters(sheet: Records, family: Categorical) -> pl.Series:
    """Case only marks repeats, and N is missing, unless the family has them as symbols."""
    known, unknown = set(family.symbols or ()), sheet.unknown_letters

    def symbol(letter: str) -> str | None:
        for spelling in (letter, letter.upper(), letter.lower()):
            if spelling in known:
                return spelling
        return None if letter.upper() in unknown else letter.upper()

    meanings = pl.Series(list(map(symbol, LETTERS)), dtype=pl.Enum(LETTERS))
    return meanings.gather(sheet.cells.to_series(SYMBOL).to_physical().cast(pl.UInt32))
