"""Rows that are not observations: empty lines, remarks, a second header, totals."""

import math
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from sojourn.cli.reading.choices import EmptyLines
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma|mean|average)\b", re.I
)
_FOOTER_ROWS = 3


def without_strays(sheet: Sheet, empty_lines: EmptyLines | None, whole: bool = True) -> Sheet:
    """If the sheet is not the `whole` file, its first and last rows lie between others."""
    sheet = _without_empty_rows(sheet, empty_lines, whole)
    if len(sheet.names) > 1:
        sheet = _without_remarks(sheet)
        if sheet.named and len(rows := _matching(sheet.cells, sheet.names).arg_true()):
            raise SojournError(f"{sheet.place(rows[0])}: the header is repeated. Remove the line.")
    return sheet


def _matching(cells: pl.DataFrame, texts: list[str]) -> pl.Series:
    """Which rows hold just these texts, apart from spaces."""
    # Comparing is much quicker than stripping, and rules out nearly every row.
    first = pl.first()
    possible = ~first.is_between(pl.lit("!"), pl.lit("~")).fill_null(False)
    possible = possible | first.str.starts_with(texts[0]) if texts[0] else possible
    rows = cells.select(possible).to_series().arg_true()
    same = (pl.nth(c).str.strip_chars().fill_null("") == text for c, text in enumerate(texts))
    rows = rows.filter(cells[rows].select(pl.all_horizontal(same)).to_series())
    return pl.repeat(False, len(cells), eager=True).scatter(rows, True)


def _blank(cells: pl.DataFrame) -> pl.Series:
    return _matching(cells, [""] * cells.width)


def _without_empty_rows(sheet: Sheet, meaning: EmptyLines | None, whole: bool) -> Sheet:
    empty, single = _blank(sheet.cells), len(sheet.names) == 1
    if single:  # Quotes with nothing in them are how pandas and others write a missing value.
        empty &= sheet.cells.to_series().ne_missing("")
    if whole and empty.all():
        raise SojournError(f"{sheet.name} has a header, but no rows below it.")
    if not empty.any():
        return sheet
    inside = (~empty).cum_max() & (~empty).cum_max(reverse=True) | (not whole)
    if single and meaning is None and len(rows := (empty & inside).arg_true()):
        raise SojournError(
            f"{sheet.place(rows[0])} is empty, which in a file of one column may be a missing "
            "value or mere spacing. Say which: --empty-lines missing, or --empty-lines skip."
        )
    return sheet.keeping(inside if meaning is EmptyLines.MISSING else ~empty)


def _without_remarks(sheet: Sheet) -> Sheet:
    """A remark is alone on its line: after a #, or as words in a column of numbers or dates."""
    alone = _blank(sheet.cells[:, 1:])
    if not alone.any():
        return sheet
    first = sheet.text(0)
    numeric = first.str.contains(r"^[-+−.]?\d")
    marked = first.str.contains(r"^#(\D|$)")
    words = ~numeric & first.str.contains(r"[\s:]") if numeric.filter(~alone).all() else False
    remarks = (alone & (marked | words)).fill_null(False)
    if remarks.all() or not remarks.any():
        return sheet
    place = sheet.place(remarks.arg_true()[0])
    tell(f"Skipped {remarks.sum()} line(s) of remarks. The first is {place}.")
    return sheet.keeping(~remarks)


def refuse_totals(
    sheet: Sheet, observed: dict[int, pl.Series], sum_of: Callable[[int], float] | None = None
) -> None:
    """A total at the foot of a table would pass for one very large observation.

    If the sheet is only the foot of its file, `sum_of` adds up a whole column.
    """
    if sheet.own_by:
        return
    rows = len(sheet.lines)
    others = sorted(set(range(len(sheet.names))) - observed.keys())
    for column in others[:2]:
        labels = sheet.cells.to_series(column)
        if labels.dtype != pl.String:
            continue
        for row in range(max(rows - _FOOTER_ROWS, 1), rows):
            label = (labels[row] or "").strip()
            unlabelled_sum = column == others[0] and not label and _sums_up(observed, row, sum_of)
            if (unlabelled_sum or _TOTAL.match(label)) and _stands_out(sheet, column, row):
                raise SojournError(
                    f"{sheet.place(row)} looks like a row of totals"
                    f"{f' ({label!r:.40})' if label else ''}, not an observation. Remove it."
                )


def _sums_up(
    observed: dict[int, pl.Series], row: int, sum_of: Callable[[int], float] | None
) -> bool:
    def above(column: int, values: Any) -> float:
        return sum_of(column) - values[row:].sum() if sum_of else values[:row].sum()

    return all(
        values.dtype.is_float()
        and values[row]
        and math.isclose(values[row], above(column, values), rel_tol=1e-6)
        for column, values in observed.items()
    )


def _stands_out(sheet: Sheet, column: int, row: int) -> bool:
    """In a column of running text, or one with gaps, such a label is nothing special."""
    labels = sheet.text(column)
    above = labels[:row]
    if labels[row] is None:
        return not above.has_nulls()
    return bool(_TOTAL.fullmatch(labels[row].rstrip(":")) or above.str.contains(r"\d").all())
