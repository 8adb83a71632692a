"""Where each sequence lies among the rows, and how results get back into the user's order."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data.table import BadValueError, Coded, Table
from sojourn.errors import SojournError
from sojourn.labels import plain


class BadRowError(SojournError):
    """A bad value in data that is read in blocks. Its `row` is counted in all of that."""

    def __init__(self, message: str, row: int = 0, column: Any = None, reason: str = "") -> None:
        super().__init__(message)
        self.row, self.column, self.reason = row, column, reason


class Layout(NamedTuple):
    """Inside sojourn, each sequence's rows are together and in time order.

    Attributes
    ----------
    offsets : (sequences + 1,) array
        The first row of each sequence, and then the number of rows.
    places : (input rows,) array or None
        Where each of the user's rows went, if any moved. Other rows are steps with no data.
    names : sequence or None
        The value of `by` for each sequence.
    origin : frames.Frame or None
        Makes frames like the user's.
    numbers : range, array or None
        If the user's rows are only some of the data, their numbers in all of it.
    """

    offsets: Ints
    places: Ints | None = None
    names: Any = None
    origin: Any = None
    numbers: Any = None

    def locate(self, row: int) -> tuple[int, int]:
        """A row's sequence, and its number within it."""
        sequence = int(np.searchsorted(self.offsets, row, "right")) - 1
        return sequence, row - int(self.offsets[sequence])

    def name(self, sequence: int) -> Any:
        return sequence if self.names is None else plain(self.names[sequence])

    def number(self, rows: Any) -> Any:
        """The `numbers` of rows that were in order. An absent one has that of the row before."""
        given = rows if self.places is None else self.places.searchsorted(rows, "right") - 1
        numbers = self.numbers
        return numbers.start + given if isinstance(numbers, range) else numbers[given]

    def describe(self, row: int) -> str:
        """A row, for a message."""
        sequence, within = self.locate(row)
        if self.numbers is not None:
            alone = self.names is None
            return f"row {self.number(row)}" + (
                "" if alone else f" of the data (sequence {self.name(sequence)!r})"
            )
        if len(self.offsets) == 2 and self.places is None:
            return f"row {row}"
        place = f"row {within} of sequence {self.name(sequence)!r}"
        given = [row] if self.places is None else np.flatnonzero(self.places == row)
        return f"{place} (row {given[0]} of the data)" if len(given) else place

    def locating[Result](self, action: Callable[..., Result], *arguments: Any) -> Result:
        """Do something to arranged rows, and name a bad value's place as its user knows it."""
        try:
            return action(*arguments)
        except BadValueError as error:
            place = self.describe(error.row)
            if self.numbers is None:
                raise SojournError(error.describe(place)) from None
            message, row = error.describe(place, self.number), int(self.number(error.row))
            raise BadRowError(message, row, error.column, error.reason) from None

    def restored(self, results: Any) -> Any:
        """Results for the user's rows, in the user's order."""
        return results if self.places is None else results.take(self.places, axis=0)

    def scores(self, scores: Floats) -> Floats:
        """`restored`, and each with those of the absent rows before it, where a chain may end."""
        if self.places is not None and len(self.places) < len(scores):
            shown, scores = np.sort(self.places), scores.copy()
            scores[shown] = np.add.reduceat(scores, np.append(0, shown[:-1] + 1))
        return self.restored(scores)

    @property
    def by_column(self) -> bool:
        """Whether a result is of most use with each of its columns together in memory."""
        return self.places is None and self.origin is not None and self.origin.by_column

    def table(self, results: Floats, columns: Sequence[Any]) -> Any:
        results = self.restored(results)
        return results if self.origin is None else self.origin.frame(results, columns)

    def column(self, results: Any, name: str) -> Any:
        results = self.restored(results)
        return results if self.origin is None else self.origin.series(results, name)


@lru_cache(64)
def one_sequence(rows: int) -> Layout:
    """The result is shared, so it must not be changed."""
    return Layout(np.array([0, rows]))


class Arranged(NamedTuple):
    """Data in sojourn's order, with any known states, weights of sequences, and times.

    It is `continued` if its first row follows on from earlier ones.
    """

    table: Table
    layout: Layout
    labels: Coded | None = None
    weights: Floats | None = None
    times: Any = None
    continued: bool = False
