"""A file's cells as they were written, and where each came from."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from sojourn.errors import SojournError
from sojourn.labels import listed


def folded(name: str) -> str:
    """A column's name without what people vary: case, spacing, underscores for spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Sheet:
    """Columns go by position, because a file's names may repeat or be empty.

    Attributes
    ----------
    name : str
        What to call the file in a message.
    lines : Series
        The line on which each row begins, from 1.
    """

    name: str
    header: list[str]
    cells: pl.DataFrame
    lines: pl.Series
    separator: str

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in self.header]

    def find(self, name: str, option: str) -> int:
        """The column with exactly this name, or else the one with nearly this name."""
        exact = [i for i, own in enumerate(self.names) if own == name]
        found = exact or [i for i, own in enumerate(self.names) if folded(own) == folded(name)]
        if not found:
            raise SojournError(
                f"{self.name} has no column {name!r}. Its columns are {listed(self.names, 50)}. "
                f"Name one with {option}."
            )
        if len(found) > 1:
            raise SojournError(f"{self.name} has {len(found)} columns named {name!r}. Rename one.")
        return found[0]

    def written(self, column: int) -> tuple[str, pl.Series]:
        return self.header[column], self.cells.to_series(column)

    def text(self, column: int) -> pl.Series:
        """Without surrounding spaces, and null where that leaves nothing."""
        return self.cells.to_series(column).str.strip_chars().replace("", None)

    def filled(self, column: int, option: str) -> pl.Series:
        """The text of a column that every row needs."""
        text = self.text(column)
        if text.has_nulls():
            reason = f"is empty, but {option} needs a value in every row. Fill it in, or remove it"
            raise self.refusal(text.is_null().arg_true()[0], column, reason)
        return text

    def keeping(self, rows: pl.Series) -> Self:
        return replace(self, cells=self.cells.filter(rows), lines=self.lines.filter(rows))

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def refusal(self, row: int, column: int, reason: str) -> SojournError:
        """An error that shows a cell. `reason` continues a sentence about it."""
        cell = self.cells.item(row, column)
        shown = f"{cell!r:.60}" if cell else "the cell"
        return SojournError(f"{self.place(row)}, column {self.names[column]!r}: {shown} {reason}.")
