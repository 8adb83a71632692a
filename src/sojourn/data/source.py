"""The user's rows in the user's order: the observations, and the columns with another role."""

from typing import Any

import numpy as np

from sojourn.data import containers, frames
from sojourn.data.containers import Expected, is_frame
from sojourn.data.table import Table
from sojourn.errors import SojournError


class Source:
    """One container or, with `several`, a list of them laid end to end.

    Attributes
    ----------
    rows : int
    lengths : array or None
        Those of the sequences, if the container's shape gives any.
    origin : frames.Frame or None
        Makes frames like the user's.
    """

    def __init__(self, data: Any, several: bool) -> None:
        self.lengths: Any = None
        self.origin: Any = None
        self._names: list[Any] | None = None
        self._with_roles: list[Any] = []
        if several:
            framed = is_frame(data[0])
            data, self.lengths = (frames.module("narwhals") if framed else containers).joined(data)
        if is_frame(data) and isinstance(data := frames.wrap(data), frames.Frame):
            self.origin, self.rows, self._names = data, len(data.data), data.names
            if not self.rows:
                raise SojournError("The data is empty. Give at least one row.")
        else:
            self._table, stacked = containers.from_array(data)
            self.rows, self.lengths = self._table.rows, self.lengths if several else stacked

    def observations(self, unwanted: Any) -> Table:
        """The columns that have not been asked for in any role, and are not `unwanted`."""
        if self.origin is None:
            return self._table
        return self.origin.table(self._with_roles + [unwanted] * self._is_column(unwanted))

    def keys(self, by: Any) -> list[Any]:
        """The columns that tell sequences apart."""
        several = isinstance(by, list | tuple) and by and all(map(self._is_column, by))
        return [self.column("by", key) for key in (by if several else [by])]

    def times(self, given: Any) -> Any:
        values = self._role("time", given)
        return values if isinstance(values, np.ndarray) else values.times()

    def column(self, role: str, given: Any) -> Any:
        values = self._role(role, given)
        return values if isinstance(values, np.ndarray) else values.column()

    def numbers(self, role: str, name: str) -> Any:
        return Table([self.column(role, name)], self.rows, [name]).numbers()[:, 0]

    def _is_column(self, name: Any) -> bool:
        return isinstance(name, str | int) and name in (self._names or ())

    def _role(self, role: str, given: Any) -> Any:
        """An array or a series with a value for each row."""
        if isinstance(given, str | int) and self._names is not None:
            self._with_roles.append(given)
            return self.origin.named(role, given)
        if is_frame(given):
            values = frames.wrap(given)
            if self.origin is not None and self.origin.is_shuffled(values):
                raise SojournError(
                    f"`{role}` has the data's index, but in another order, and rows are matched by "
                    "position. Make it a column of the frame, or reindex it like the frame."
                )
        elif role == "labels" and containers.holds_sequences(given, Expected(1), True):
            values = containers.joined(given)[0]
        elif isinstance(given, int) or (isinstance(given, str) and role != "labels"):
            raise SojournError(
                f"`{role}` names the column {given!r}, but the data is not a frame. "
                "Give a value for each row."
            )
        else:
            values = containers.as_array(given)
        if values.shape != (self.rows,):
            raise SojournError(
                f"`{role}` has shape {values.shape}, "
                f"but needs a value for each of {self.rows} rows."
            )
        return values
