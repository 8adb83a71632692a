"""Keeping a user's text from becoming a formula when a spreadsheet opens it."""

from typing import Any

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed number in any spelling, or a lone sign such as a DNA strand.
_HARMLESS = r"^ *[+-]([\d.,][\d.,'’\s]*([eE][+-]?\d+)?%?)? *$"


def defused(cells: pl.Series) -> pl.Series:
    """With an apostrophe before text that a spreadsheet would run."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    # Patterns are slow, so they see only text that begins suspiciously and is not a number.
    suspects = _suspects(text)
    numbers = suspects.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    if numbers.all():
        return text
    suspects = suspects.filter(~numbers).unique()
    risky = suspects.filter(suspects.str.contains(_FORMULA) & ~suspects.str.contains(_HARMLESS))
    return text.replace(risky, "'" + risky) if len(risky) else text


def _suspects(text: pl.Series) -> pl.Series:
    """At least the cells that begin with a space, a sign, = or @, by how they sort."""
    last: Any = text.max() or ""
    early = text < "."
    if last < "=":  # As in any column of numbers or dates.
        return text.filter(early)
    return text.filter(early | ((text >= "=") & (text < "A")) | (text > "~"))
