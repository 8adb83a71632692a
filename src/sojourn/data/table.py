"""Rows and columns of observations, whatever container they came in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.data import passes
from sojourn.errors import SojournError
from sojourn.labels import is_missing, listed, plain

NUMERIC = "biuf"


class BadValueError(SojournError):
    """A value that cannot be used. Whoever knows the layout adds where its row came from."""

    def __init__(self, row: int, value: Any, reason: str, column: Any = None) -> None:
        self.row, self.value, self.reason, self.column = row, plain(value), reason, column
        super().__init__(self.describe(f"row {row}"))

    def why(self, numbered: Callable[[Ints], Ints]) -> str:
        """The reason, in which any other rows go by the numbers that their user knows."""
        return self.reason

    def describe(self, place: str, numbered: Callable[[Ints], Ints] = np.asarray) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"The value {self.value!r:.60} in {place}{column} {self.why(numbered)}."


class Declared(list):
    """Distinct values, with the order of `levels` that their column declares."""

    def __init__(self, values: Iterable[Any], levels: Sequence[Any]) -> None:
        super().__init__(values)
        self.levels = levels


class Coded(NamedTuple):
    """A column as its distinct values and, for each row, which one it has."""

    values: list[Any]
    codes: Ints

    def recoded(self, values: list[Any], codes: Ints) -> Coded:
        """Other rows of the same column, which keep any declared order."""
        old = self.values
        return Coded(Declared(values, old.levels) if isinstance(old, Declared) else values, codes)

    def mapped(self, function: Callable[[Any], Any], column: Any = None) -> Any:
        """`function` of each row as a number, or NaN where it is missing.

        The function refuses a value by raising a ValueError that gives the reason.
        """
        results = []
        for code, value in enumerate(self.values):
            try:
                results.append(np.nan if is_missing(value) else function(value))
            except ValueError as error:
                raise BadValueError(
                    int(np.argmax(self.codes == code)), value, str(error), column
                ) from None
        return np.array(results).take(self.codes)


def coded(column: Any, name: Any = None) -> Coded:
    """Any column, by its distinct values. Several of those may be missing ones."""
    if isinstance(column, Coded):
        return column
    if not isinstance(column, np.ndarray):
        return column.coded()
    if _fits_a_word(column):
        codes, firsts, _ = passes.numbered(column)
        values = column[firsts].tolist()
        signed_zeros = column.dtype.kind == "f" and values.count(0) > 1
        return coded(column + 0.0) if signed_zeros else Coded(values, codes)
    numbering: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbering.__getitem__, column.tolist()), np.int64, len(column))
    except TypeError:
        row = next(row for row, value in enumerate(column) if value.__hash__ is None)
        reason = "is not a single value. Give each of its parts a column or a row of its own"
        raise BadValueError(row, column[row], reason, name) from None
    from_numpy = any(issubclass(kind, np.generic) for kind in set(map(type, numbering)))
    return Coded(list(map(plain, numbering) if from_numpy else numbering), codes)


def _fits_a_word(column: Any) -> bool:
    """Whether its values are numbers, times or letters that can be numbered by their bits."""
    return column.dtype.kind in NUMERIC + "MmU" and column.itemsize in (1, 2, 4, 8)


def _number(value: Any) -> float:
    if isinstance(value, complex) or not hasattr(value, "__float__"):
        raise ValueError("is not a number. Correct it, or use None or NaN if it is missing")
    try:
        return float(value)
    except OverflowError:
        raise ValueError("is too large for a float") from None


def taken(column: Any, rows: Ints) -> Any:
    """Some rows of a column, where −1 gives a missing value."""
    if isinstance(column, np.ndarray) and column.dtype.kind in NUMERIC:
        if rows.min(initial=0) < 0:
            column = np.concatenate([column, [np.nan]], dtype=np.result_type(column, np.nan))
        return column.take(rows)
    values, codes = whole = coded(column)
    return whole.recoded([*values, None], np.where(rows < 0, len(values), codes[rows]))


def placed(column: Any, places: Ints, rows: int) -> Any:
    """A column of `rows`, in which this one's go to their `places` and any others are missing."""
    gaps = len(places) < rows
    if isinstance(column, np.ndarray) and column.dtype.kind in NUMERIC:
        return scattered(column, places, rows, np.nan if gaps else None)
    values, codes = whole = coded(column)
    return whole.recoded([*values, None], scattered(codes, places, rows, len(values)))


def scattered(values: Any, places: Ints, rows: int, filler: Any = None) -> Any:
    """An array of `rows`, with the values at their `places` and any `filler` elsewhere."""
    if filler is None:
        result = np.empty(rows, values.dtype)
    else:
        result = np.full(rows, filler, np.result_type(values, filler))
    passes.shared_out(lambda own: result.__setitem__(places[own], values[own]), len(places))
    return result


def only(column: Any, rows: Ints) -> Any:
    """A column's rows, without the levels that only other rows have."""
    if isinstance(column, np.ndarray):
        column = column[rows]
        return column if column.dtype.kind in NUMERIC else coded(column)
    if not isinstance(column, Coded):
        return column.only(rows).coded()
    used, codes = np.unique(column.codes[rows], return_inverse=True)
    return column.recoded([column.values[code] for code in used], codes)


class Table:
    """A (rows, columns) array, or a list of columns.

    A column is a 1-D array, a `Coded`, or anything with the methods `coded` and `only`. A
    `partial` stands for one until it is used, since most of a wide frame never is. `names` is None
    for data that is matched by position, and `by_name` is False for a Series, whose name need not
    match.
    """

    __slots__ = ("_content", "by_name", "names", "rows", "width")

    def __init__(
        self, content: Any, rows: int, names: Sequence[Any] | None = None, by_name: bool = True
    ) -> None:
        self._content, self.rows, self.names = content, rows, names
        self.by_name = by_name and names is not None
        self.width = len(content) if isinstance(content, list) else content.shape[1]

    def column(self, index: int) -> Any:
        if not isinstance(self._content, list):
            return self._content[:, index]
        if isinstance(column := self._content[index], partial):
            column = self._content[index] = column()
        return column

    def name(self, index: int) -> Any:
        """What to call a column in a message, if anything."""
        return self.names[index] if self.names else index if self.width > 1 else None

    def matched(self, names: Sequence[Any] | None, width: int | None) -> Table:
        """The columns that a model needs: by name if both have names, and otherwise by position."""
        if names is not None and self.names is not None and self.by_name:
            if absent := [name for name in names if name not in self.names]:
                raise SojournError(
                    f"The data has no column {listed(absent)}, which the model needs. "
                    f"Its columns are {listed(self.names)}."
                )
            return self.only([self.names.index(name) for name in names])
        if width is not None and width != self.width:
            shown = f" ({listed(self.names)})" if self.names else ""
            raise SojournError(
                f"The model has {width} column{'s' * (width > 1)}, but the data has {self.width}"
                f"{shown}. Give a row for each time step and a column for each variable; "
                "for several sequences, use a list of arrays or sj.Sequences."
            )
        return self

    def only(self, indices: Sequence[int]) -> Table:
        names = [self.name(index) for index in indices]
        return Table([self.column(index) for index in indices], self.rows, names, self.by_name)

    def without(self, names: Sequence[Any]) -> Table:
        kept = [index for index, name in enumerate(self.names or ()) if name not in names]
        return self.only(kept) if self.by_name and 0 < len(kept) < self.width else self

    def renamed(self, names: Sequence[Any]) -> Table:
        return Table(self._content, self.rows, list(names))

    def take(self, rows: Ints) -> Table:
        """Some rows, where −1 gives a missing one."""
        return self._changed(len(rows), taken, rows)

    def placed(self, places: Ints, rows: int) -> Table:
        """A table of `rows`, in which these go to their `places` and any others are missing."""
        return self._changed(rows, placed, places, rows)

    def _changed(self, rows: int, *change: Any) -> Table:
        columns = [partial(self._change, index, *change) for index in range(self.width)]
        return Table(columns, rows, self.names, self.by_name)

    def _change(self, index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.column(index), *arguments)

    def numbers(self) -> Any:
        """A (rows, columns) array of some numeric type, with NaN for what is missing."""
        if isinstance(self._content, np.ndarray) and self._content.dtype.kind in NUMERIC:
            return self._content
        columns = [self._numeric(index) for index in range(self.width)]
        return columns[0][:, None] if self.width == 1 else np.array(columns).T

    def _numeric(self, index: int) -> Any:
        column = self.column(index)
        if isinstance(column, np.ndarray) and column.dtype.kind in NUMERIC:
            return column
        if isinstance(column, np.ndarray) and set(map(type, column)) <= {float, int, type(None)}:
            with suppress(OverflowError):
                return column.astype(np.float64)
        return coded(column, name := self.name(index)).mapped(_number, name)
