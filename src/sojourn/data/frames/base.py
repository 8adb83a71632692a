"""What is asked of a frame, whatever its library."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn, Protocol

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data.table import Coded, Table
from sojourn.errors import SojournError
from sojourn.labels import listed

_CACHED_NUMBERS = 32_768


class Text(Protocol):
    """A column that is not numeric, left with its library until it is needed."""

    def only(self, rows: Ints) -> Text: ...

    def first_missing(self) -> int | None: ...

    def differences(self, rows: slice, others: slice) -> Ints:
        """Those among some rows that differ from as many others."""

    def coded(self) -> Coded:
        """With the order of its levels, if it declares one."""


class Frame:
    """The user's frame or series, whose library makes the results too.

    Attributes
    ----------
    names : list or None
        Those of the columns, or None for a series.
    by_column : bool
        Whether its library cannot hold a table whose rows lie together.
    """

    by_column = True

    def __init__(self, data: Any, names: list[Any] | None = None) -> None:
        self.data, self.names = data, names
        self.places = {name: place for place, name in enumerate(names or ())}
        if names and len(self.places) < len(names):
            refuse_repeats(names)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.data),) if self.names is None else (len(self.data), len(self.names))

    def part(self, rows: slice) -> Frame:
        return type(self)(self.data[rows], self.names)

    def named(self, role: str, name: Any) -> Any:
        """A column as a series, or as an array."""
        if name not in (names := self.names or []):
            raise SojournError(
                f"`{role}` names the column {name!r}, but the columns are {listed(names, 20)}."
            )
        return self._get(name)

    def table(self, other_roles: Sequence[Any]) -> Table:
        """The columns that have no other role."""
        if self.names is None:
            name = getattr(self.data, "name", None)
            names = None if name in (None, "") else [name]
            return Table([self.column()], len(self.data), names, by_name=False)
        if not (names := [name for name in self.names if name not in other_roles]):
            raise SojournError("The frame has no column left to observe.")
        return Table([partial(self._column_of, name) for name in names], len(self.data), names)

    def _column_of(self, name: Any) -> Any:
        found = self._get(name)
        return found.column() if isinstance(found, Frame) else found

    def is_shuffled(self, other: Any) -> bool:
        """Whether another has the same index labels in another order."""
        return False

    # What a library supplies

    def _get(self, name: Any) -> Any:
        """A frame's column, as a series or, if that is quicker, as its numeric array."""
        raise NotImplementedError

    def column(self) -> Any:
        """A series as a numeric array, as `Text`, or as `objects` if it cannot be compared."""
        raise NotImplementedError

    def times(self) -> Any:
        """A series of times as an array. Those with a time zone come as UTC."""
        array = self.data.to_numpy()
        return array.astype("datetime64[ms]") if array.dtype == "datetime64[D]" else array

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        """Results in its library, and with any index that it has."""
        raise NotImplementedError

    def series(self, results: Any, name: str) -> Any:
        raise NotImplementedError


def objects(values: list[Any]) -> Any:
    """As a column, even if they are lists."""
    return np.fromiter(values, object, len(values))


def refuse_repeats(names: Sequence[Any]) -> NoReturn:
    name, count = Counter(names).most_common(1)[0]
    raise SojournError(f"The frame's columns need distinct names, but {count} are {name!r}.")


def refuse_lazy() -> NoReturn:
    raise SojournError(
        "A lazy frame has no rows yet. Collect it first, or give the path of its Parquet files."
    )


def transposed(table: Floats) -> Floats:
    """Contiguous. A copy is made in blocks that stay in the cache."""
    if table.flags.f_contiguous:
        return table.T
    columns, step = np.empty(table.shape[::-1]), max(64, _CACHED_NUMBERS // table.shape[1])
    for start in range(0, len(table), step):
        columns[:, start : start + step] = table[start : start + step].T
    return columns
