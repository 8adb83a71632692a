"""What the user has said about a file: the options of every command that reads one."""

from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import typer


class Format(StrEnum):
    CSV = "csv"
    TEXT = "text"
    WORDS = "words"
    LETTERS = "letters"
    PARQUET = "parquet"
    EXCEL = "excel"
    NUMPY = "numpy"
    FASTA = "fasta"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class EmptyLines(StrEnum):
    SKIP = "skip"
    MISSING = "missing"


def _role(help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=help)


def _reading(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading the file")


class Choices(NamedTuple):
    """The columns' roles, and the answers to what a file may leave open."""

    columns: Annotated[
        list[str] | None, _role("An observed column. Repeat for several.", "--column", "-c")
    ] = None
    by: Annotated[
        list[str] | None,
        _role("Rows that agree in this column are one sequence. Repeatable.", "--by"),
    ] = None
    time: Annotated[str | None, _role("Order the rows by these numbers or dates.", "--time")] = None
    format: Annotated[
        Format | None, _reading(f"If its name does not tell: {', '.join(Format)}.", "KIND")
    ] = None
    sheet: Annotated[str | None, _reading("A workbook's sheet, or a .npz array.", "NAME")] = None
    encoding: Annotated[str, _reading("Of text with no byte-order mark.", "NAME")] = "utf-8"
    decimal: Annotated[DecimalMark | None, _reading("The decimal mark in 1,234.")] = None
    dates: Annotated[DateOrder | None, _reading("The order in 01/02/2024.")] = None
    empty_lines: Annotated[EmptyLines | None, _reading("What an empty line means.")] = None

    @property
    def roles(self) -> list[str]:
        """The columns that arrange the rows."""
        return [*(self.by or ()), *filter(None, [self.time])]
