"""What the user has said about a file."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class EmptyLines(StrEnum):
    SKIP = "skip"
    MISSING = "missing"


class Choices(NamedTuple):
    """The columns' roles, and the answers to what a file may leave open."""

    columns: Sequence[str]
    by: Sequence[str]
    time: str | None
    decimal: DecimalMark | None
    dates: DateOrder | None
    empty_lines: EmptyLines | None
