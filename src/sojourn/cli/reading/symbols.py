"""Cells as the symbols of a categorical column."""

import polars as pl

from sojourn.cli.reading.choices import DecimalMark
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.emissions import Categorical

# Not 007, which may be a code that differs from 7.
_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"


def symbols(sheet: Sheet, column: int, family: Categorical, mark: DecimalMark | None) -> pl.Series:
    """In the types that the family has them in. Only an empty cell is missing: NA is a word."""
    text = sheet.text(column)
    if family.symbols is None:
        # Integers sort as numbers, and make a model that suits arrays in Python too.
        return text.cast(pl.Int64) if text.str.contains(_INTEGER).all() else text
    known = [*family.symbols, *(family.missing or ())]
    kinds = set(map(type, known))
    if kinds == {str}:
        return text
    if kinds <= {int, float}:
        return numbers(sheet, column, mark)
    spellings = {str(symbol): symbol for symbol in known}
    truths = {str(symbol).lower(): symbol for symbol in known if isinstance(symbol, bool)}
    values = [cell and spellings.get(cell, truths.get(cell.lower(), cell)) for cell in text]
    return pl.Series(values, dtype=pl.Object)
