"""A file's cells as they were written, and where each came from."""

import unicodedata
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from sojourn.errors import SojournError
from sojourn.labels import listed

# With more categories, an Enum takes longer to make and to hand over than it saves.
_MOST_CODES = 50_000


def folded(name: str) -> str:
    """A column's name without what people vary: case, spacing, underscores, a leading #."""
    plain = unicodedata.normalize("NFKC", name).casefold().removeprefix("#")
    return " ".join(plain.replace("_", " ").split())


def numbered(count: int) -> list[str]:
    """Names for columns that have none."""
    return ["value"] if count == 1 else [str(number + 1) for number in range(count)]


def parsed(text: pl.Series, kind: type[pl.DataType] | pl.DataType) -> pl.Series:
    """Null where a cell is not plainly of this kind. A query, unlike a cast, uses every core."""
    return text.to_frame().select(pl.first().cast(kind, strict=False)).to_series()


@dataclass(frozen=True)
class Sheet:
    """Columns go by position, because a file's names may repeat or be empty.

    Attributes
    ----------
    name : str
        What to call the file in a message.
    lines : Series
        The line, or other `unit`, on which each row begins, from 1.
    named : bool
        Whether the file itself gave the names.
    own_by : tuple of int
        Columns that the reader added: one that tells the sequences apart, and then any others.
    worded : frozenset of int
        If these are only some of the file's rows, the columns that others show to be text.
    """

    name: str
    header: list[str]
    cells: pl.DataFrame
    lines: pl.Series
    separator: str = ""
    unit: str = "line"
    named: bool = True
    own_by: tuple[int, ...] = ()
    worded: frozenset[int] = frozenset()
    _texts: dict[int, pl.Series] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, name: str, cells: pl.DataFrame, named: bool = True, unit: str = "row") -> Self:
        numbers = pl.int_range(1, len(cells) + 1, eager=True)
        # Polars would take a name such as ^x$ or * for a pattern.
        by_place = pl.DataFrame({str(place): column for place, column in enumerate(cells)})
        return cls(name, cells.columns, by_place, numbers, unit=unit, named=named)

    @property
    def rows(self) -> int:
        return self.cells.height

    @property
    def width(self) -> int:
        return self.cells.width

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in self.header]

    def find(self, name: str, option: str | None) -> int:
        """The column with exactly this name, or else the one with nearly this name."""
        exact = [i for i, own in enumerate(self.names) if own == name]
        found = exact or [i for i, own in enumerate(self.names) if folded(own) == folded(name)]
        if not found:
            raise SojournError(
                f"{self.name} has no column {name!r}. Its columns are {listed(self.names, 50)}. "
                + (f"Name one with {option}." if option else "The model needs it as a covariate.")
            )
        if len(found) > 1:
            raise SojournError(f"{self.name} has {len(found)} columns named {name!r}. Rename one.")
        return found[0]

    def columns(self) -> list[tuple[str, pl.Series]]:
        """As they were written."""
        return list(zip(self.header, self.cells.get_columns(), strict=True))

    def text(self, column: int) -> pl.Series:
        """Without surrounding spaces, and null where that leaves nothing."""
        if column not in self._texts:
            text = self.cells.to_series(column).cast(pl.String)
            if parsed(text, pl.Int64).has_nulls():  # Quicker to try than stripping.
                text = text.str.strip_chars()
            self._texts[column] = text.replace("", None) if (text == "").any() else text
        return self._texts[column]

    def filled(self, column: int, option: str) -> pl.Series:
        """A column that every row needs: as text, unless the file gave it another type."""
        cells = self.cells.to_series(column)
        typed = cells.dtype.is_integer() or cells.dtype in (pl.Date, pl.Datetime)
        if (cells := cells if typed else self.text(column)).has_nulls():
            reason = f"is empty, but {option} needs a value in every row. Fill it in, or remove it"
            raise self.refusal(cells.is_null().arg_true()[0], column, reason)
        return cells

    def coded(self, column: int, option: str) -> pl.Series:
        """As `filled`, for names that repeat. An accent may be part of its letter or follow it."""
        if self.cells.dtypes[column] not in (pl.String, pl.Categorical):
            return self.filled(column, option)
        cells = self.cells.to_series(column).cast(pl.String)
        distinct = cells.unique()
        tidied = distinct.str.strip_chars().str.normalize("NFC").replace("", None)
        if tidied.has_nulls() or not tidied.equals(distinct):
            return self.filled(column, option).str.normalize("NFC")
        return parsed(cells, pl.Enum(distinct)) if len(distinct) <= _MOST_CODES else cells

    def keeping(self, rows: pl.Series) -> Self:
        if rows.all():
            return self
        return replace(self, cells=self.cells.filter(rows), lines=self.lines.filter(rows))

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def refusal(self, row: int, column: int, reason: str) -> SojournError:
        """An error that shows a cell. `reason` continues a sentence about it."""
        cell = self.cells.item(row, column)
        shown = "the cell" if cell in (None, "") else f"{str(cell)!r:.60}"
        return SojournError(f"{self.place(row)}, column {self.names[column]!r}: {shown} {reason}.")
