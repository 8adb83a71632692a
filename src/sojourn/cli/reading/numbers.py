"""Cells as numbers."""

import polars as pl

from sojourn.cli.reading.choices import DecimalMark
from sojourn.cli.reading.sheet import Sheet, parsed

_MISSING = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none"]
_JUDGED_ROWS = 10_000
_SPACERS = "'’ \u00a0\u2009\u202f"


def numbers(sheet: Sheet, column: int, mark: DecimalMark | None) -> pl.Series:
    """Floats, with null for what is missing. All of a column has the same decimal mark."""
    cells = sheet.cells.to_series(column)
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).fill_nan(None)
    text = cells if cells.dtype == pl.String else sheet.text(column)
    values = parsed(text, pl.Float64)
    # Where commas are decimal marks, which semicolons suggest, 1.234 is over a thousand.
    doubt_points = mark is DecimalMark.COMMA or (mark is None and sheet.separator == ";")
    if values.null_count() == text.null_count() and not doubt_points:
        return values.fill_nan(None)

    text = _present(sheet.text(column))
    readings = {each: _read(text, each) for each in ([mark] if mark else DecimalMark)}
    values = min(readings.values(), key=pl.Series.null_count)
    if len(dirty := (values.is_null() & text.is_not_null()).arg_true()):
        more = f" (nor are {len(dirty) - 1:,} more below it)" if len(dirty) > 1 else ""
        reason = f"is not a number{more}. Correct it, or write NA if it is missing"
        raise sheet.refusal(dirty[0], column, reason)

    if mark is None and readings[DecimalMark.COMMA].null_count() == values.null_count():
        differ = (readings[DecimalMark.COMMA] != values).arg_true()
        if not len(differ):
            return values
        points = text.str.contains(".", literal=True).any()
        if points and not doubt_points:
            return values
        if doubt_points and not points:
            return readings[DecimalMark.COMMA]
        reason = "may have a decimal or a thousands mark. Say --decimal point or --decimal comma"
        raise sheet.refusal(differ[0], column, reason)
    return values


def is_numeric(sheet: Sheet, column: int) -> bool:
    """Whether at least half the cells are numbers. Any others are then mistakes, not categories."""
    return column not in sheet.worded and surplus_of_numbers(sheet, column) >= 0


def surplus_of_numbers(sheet: Sheet, column: int) -> int:
    """About how many more of the cells are numbers than are text."""
    step = sheet.rows // _JUDGED_ROWS + 1
    spread = sheet.cells.to_series(column).gather_every(step)
    text = _present(spread.cast(pl.String).str.strip_chars().replace("", None))
    return step * (2 * max(_read(text, mark).count() for mark in DecimalMark) - text.count())


def _present(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(_MISSING), None).str.replace_all("−", "-")


def _read(text: pl.Series, mark: DecimalMark) -> pl.Series:
    """Null where a cell is not a number with this mark, and perhaps its thousands set apart."""
    decimal, other = ".," if mark is DecimalMark.POINT else ",."
    spacer, cell = f"[{other}{_SPACERS}]", pl.first()
    grouped = cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({spacer}\d{{3}})+([{decimal}]\d*)?$")
    plain = (
        pl.when(grouped)
        .then(cell.str.replace_all(spacer, ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
        .str.replace(decimal, ".", literal=True)
    )
    return text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
