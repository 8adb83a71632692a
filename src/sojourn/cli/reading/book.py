"""Files of which any rows can be read without the others."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, Self

from sojourn.cli.reading.sheet import Sheet
from sojourn.data.lazy import windows

#: The places of the columns that are needed, or None for all. Any others may be left empty.
Needed = Collection[int] | None
#: The 64-bit numbers' worth of memory that reading a cell takes, with the copies made of it.
CELL = 3


class Book:
    """`width` counts its columns. `lengths` are those of its sequences, if it knows them."""

    name: str
    rows: int
    width: int
    lengths: Any = None

    def reader(self, rows: range, needed: Needed) -> Callable[[], Sheet]:
        """A call that can be sent to another machine."""
        raise NotImplementedError

    def sheet(self, rows: range, needed: Needed = None) -> Sheet:
        return self.reader(rows, needed)()

    def reopened(self) -> Self:
        """For a reader that goes through it at a pace of its own."""
        return self

    def whole(self) -> Sheet:
        return self.sheet(range(self.rows))

    @property
    def is_large(self) -> bool:
        return self.rows * self.width > windows.NUMBERS

    def sheets(self, needed: Collection[int]) -> Iterator[Sheet]:
        return (self.sheet(rows, needed) for rows in blocks(range(self.rows), len(needed)))


def blocks(rows: range, columns: int) -> list[range]:
    """Ranges that are small enough to hold, with this many cells in a row."""
    size = windows.NUMBERS // (CELL * max(columns, 1)) + 1
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def from_row(sheet: Sheet, first: int) -> Sheet:
    """With its rows numbered as in the file, where `first` others come before them."""
    return replace(sheet, lines=sheet.lines + first)
