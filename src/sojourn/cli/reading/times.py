"""Cells as times."""

import re
from datetime import datetime

import polars as pl

from sojourn.cli.reading.choices import Choices, DateOrder
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.sheet import Sheet, parsed

# Dates are matched once their parts have single hyphens between them. Months are in English.
_FORMATS = ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y"]
_ORDERED_FORMATS = {
    DateOrder.DAY_FIRST: ["%d-%m-%Y", "%d-%m-%y"],
    DateOrder.MONTH_FIRST: ["%m-%d-%Y", "%m-%d-%y"],
}
_RESPELLINGS = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*": "",
    r"(\d)(st|nd|rd|th)\b": "$1",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": " $1 ",
    r"^q([1-4])\W*(\d{4})$": "$2 $1",  # Quarters sort as the first four months would.
    r"^(\d{4})\W*[qm](\d+)$": "$1 $2",
    r"[-/.,\s]+": "-",
    r"^-|-$": "",
    r"^(\d{4})(\d\d)(\d\d)$": "$1-$2-$3",
    r"^(\w+)-(\d{4})$": "$2-$1",
    r"^(\d{4}-\w+)$": "$1-1",  # A month stands for its first day.
}
_CLOCK = (
    r"(?:^|t|\s)(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:[.,]\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_NUMBER = r"^[-+−]?(\d*[.,]?\d+([eE][-+]?\d+)?|\d{1,3}([,.\s]\d{3})+([.,]\d+)?)$"
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:(?P<mark>[T ])\d\d:\d\d(?P<seconds>:[\d.]+)?(?P<zone>Z|[+-][\d:]+)?)?"
)
# Years in two digits that seem further apart than this may lie in either century.
_MOST_DAYS = 50 * 366


def times(sheet: Sheet, column: int, choices: Choices, exact: bool = False) -> pl.Series:
    """Numbers or moments. Unless they must be `exact`, any reading in the right order will do."""
    cells = sheet.cells.to_series(column)
    if cells.dtype.is_float() and cells.is_finite().fill_null(False).all():
        return cells.cast(pl.Float64)
    if cells.dtype == pl.String and not (found := _as_programs_write(cells)).has_nulls():
        return found
    if (text := sheet.filled(column, "--time")).dtype != pl.String:
        return text
    if not (found := _as_programs_write(text)).has_nulls():
        return found
    distinct = text.unique()  # Patterns are slow, and sequences mostly share their times.
    places = text.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    numeric = 2 * distinct.str.contains(_NUMBER).gather(places).sum() > len(text)
    if numeric:
        readings = [numbers(sheet, column, choices.decimal)]
    else:
        moments = _moments(sheet, column, distinct.str.to_lowercase(), choices.dates)
        readings = [each.gather(places) for each in moments]

    best, *others = sorted(readings, key=pl.Series.null_count)
    if len(rows := (~best.is_finite().fill_null(False)).arg_true()):
        reason = "is not a time like the others. Write a number, or a date such as 2024-01-31"
        raise sheet.refusal(rows[0], column, reason)
    for other in others:
        if other.has_nulls() or other.equals(best):
            continue
        if not exact and other.arg_sort().equals(best.arg_sort()):
            continue
        raise sheet.refusal(
            (other != best).arg_true()[0],
            column,
            "may have the day or the month first, and the result depends on it. "
            "Say --dates day-first or --dates month-first",
        )
    return best if numeric else best.cast(pl.Datetime("us"))


def _as_programs_write(text: pl.Series) -> pl.Series:
    """A quick reading in the form of the first cell. It has nulls unless all are of that form."""
    if not (iso := _ISO.fullmatch(text[0] or "")):
        first = parsed(text[:1], pl.Int64)  # Floats would round a count of nanoseconds.
        return first if first.has_nulls() else parsed(text, pl.Int64)
    form = "%Y-%m-%d"
    form += f"{iso['mark']}%H:%M" if iso["mark"] else ""
    form += ":%S%.f" if iso["seconds"] else ""
    form += "Z" if iso["zone"] == "Z" else "%z" if iso["zone"] else ""
    read = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
    moments = text.to_frame().select(read.dt.replace_time_zone(None)).to_series()
    doubtful = moments < datetime(1000, 1, 1)  # As in `_days`.
    # %M would take 10:2, which has lost a digit, for 10:02.
    doubtful |= text.str.len_bytes() < len(re.sub(r"\.\d*", "", iso[0]))
    return moments.set(doubtful, None) if doubtful.any() else moments


def _moments(
    sheet: Sheet, column: int, text: pl.Series, order: DateOrder | None
) -> list[pl.Series]:
    """Microseconds since 1970, for each order of day and month that may be meant."""
    dates, clock = text.str.replace(_CLOCK, ""), _since_midnight(text)
    distinct = spelled = dates.unique()
    for pattern, replacement in _RESPELLINGS.items():
        spelled = spelled.str.replace_all(pattern, replacement)

    readings = []
    for each in [order] if order else DateOrder:
        days = _days(spelled, [*_ORDERED_FORMATS[each], *_FORMATS])
        short = days.filter(~spelled.str.contains(r"\d{4}")).drop_nulls().sort()
        if len(short) and short[-1] - short[0] > _MOST_DAYS:
            reason = "is among years whose century is unclear. Write them with four digits"
            raise sheet.refusal(0, column, reason)
        if (dates == "").all():  # Times of day alone.
            days = days.fill_null(0)
        readings.append(dates.replace_strict(distinct, days) * 86_400_000_000 + clock)
    return readings


def _days(dates: pl.Series, formats: list[str]) -> pl.Series:
    """Days since 1970 by the first format that fits each date, or null."""
    attempts = [pl.first().str.to_date(each, strict=False) for each in formats]
    # %Y would take the 24 of 01/02/24 for a year of the first century.
    date = pl.coalesce(pl.when(attempt.dt.year() >= 1000).then(attempt) for attempt in attempts)
    return dates.to_frame().select(date.cast(pl.Int64)).to_series()


def _since_midnight(text: pl.Series) -> pl.Series:
    """In microseconds, and in UTC where there is an offset."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(part("hour"))
        .otherwise(part("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    ahead = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour + part("minute") - ahead * (60 * part("zone") + part("zone_minute"))
    microseconds = (1e6 * (60 * minutes + part("second"))).round().cast(pl.Int64)
    return text.str.extract_groups(_CLOCK).struct.unnest().select(microseconds).to_series()
