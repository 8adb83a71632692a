"""The user's rows in the user's order: the observations, and the columns with another role."""

from typing import Any

import numpy as np

from sojourn.data import containers
from sojourn.data.containers import Expected, is_frame
from sojourn.data.table import Table
from sojourn.errors import SojournError


def _frames() -> Any:
    """Imported on first use, so that arrays do not wait for narwhals."""
    from sojourn.data import frames

    return frames


class Source:
    """One container or, with `several`, a list of them laid end to end.

    Attributes
    ----------
    rows : int
    lengths : array or None
        Those of the sequences, if the container's shape gives any.
    origin : frames.Origin or None
        Makes frames like the user's.
    """

    def __init__(self, data: Any, several: bool) -> None:
        self.lengths: Any = None
        self.origin: Any = None
        self._with_roles: list[Any] = []
        framed = is_frame(data[0] if several else data)
        if several:
            data, self.lengths = (_frames() if framed else containers).joined(data)
        elif framed:
            data = _frames().wrap(data)
        if framed and not isinstance(data, np.ndarray):
            self._data, self.rows, self.origin = data, len(data), _frames().Origin(data)
            if not self.rows:
                raise SojournError("The data is empty. Give at least one row.")
        else:
            self._data, stacked = containers.from_array(data)
            self.rows, self.lengths = self._data.rows, self.lengths if several else stacked

    def observations(self, unwanted: Any) -> Table:
        """The columns that have not been asked for in any role, and are not `unwanted`."""
        if self.origin is None:
            return self._data
        return _frames().table(
            self._data, self._with_roles + [unwanted] * self._is_column(unwanted)
        )

    def keys(self, by: Any) -> list[Any]:
        """The columns that tell sequences apart."""
        several = isinstance(by, list | tuple) and by and all(map(self._is_column, by))
        return [self.column("by", key) for key in (by if several else [by])]

    def times(self, given: Any) -> Any:
        values = self._role("time", given)
        return values if isinstance(values, np.ndarray) else _frames().times(values)

    def column(self, role: str, given: Any) -> Any:
        values = self._role(role, given)
        return values if isinstance(values, np.ndarray) else _frames().column(values)

    def numbers(self, role: str, name: str) -> Any:
        return Table([self.column(role, name)], self.rows, [name]).numbers()[:, 0]

    def _is_column(self, name: Any) -> bool:
        return isinstance(name, str | int) and name in getattr(self._data, "columns", ())

    def _role(self, role: str, given: Any) -> Any:
        """An array or a narwhals series with a value for each row."""
        if isinstance(given, str | int) and hasattr(self._data, "columns"):
            self._with_roles.append(given)
            return _frames().named(self._data, role, given)
        if is_frame(given):
            values = _frames().wrap(given)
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
