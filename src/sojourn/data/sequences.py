"""`Sequences`: the one place that says how data is arranged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data import containers, ordering
from sojourn.data.containers import Expected, is_frame
from sojourn.data.layout import Arranged, Layout
from sojourn.data.table import Table, coded, taken
from sojourn.errors import SojournError


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Data, with how its rows make up sequences and what is known about them.

    Parameters
    ----------
    data : array, list, string, frame or series
        Rows of observations, or a list of sequences.
    lengths : array_like of int, optional
        The number of rows in each sequence, where they lie one after another.
    by : column name, list of names, or a value for each row, optional
        Rows with the same value are one sequence. Sequences count in order of first appearance.
    time : column name, or a number or date for each row, optional
        Orders each sequence's rows. Each row is one step, unless `step` is given.
    step : number or timedelta, optional
        The time that one step takes. Steps with no row are time that passed unobserved.
    labels : column name, or a state for each row, optional
        Known states, with None or NaN where the state is not known.
    weights : column name, or a number for each sequence, optional
        How many times each sequence counts.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
    ...                emissions=sj.Poisson(rate=[1, 10]))
    >>> data = sj.Sequences([0, 2, 9, 12, 1], lengths=[2, 3])
    >>> model.log_likelihood(data, per="sequence").round(2)
    array([-3.49, -8.52])
    """

    data: Any
    lengths: Any = None
    by: Any = None
    time: Any = None
    step: Any = None
    labels: Any = None
    weights: Any = None

    @classmethod
    def around(cls, data: Any, **options: Any) -> "Sequences":
        """Add options to bare data, without making a list of lists count as sequences."""
        return _Bare(data, **options)

    def __post_init__(self) -> None:
        if self.lengths is not None and self.by is not None:
            raise SojournError("Give `lengths` or `by`, not both.")
        if self.step is not None and self.time is None:
            raise SojournError("`step` needs `time`, which says when each row was observed.")
        if isinstance(self.data, Sequences):
            raise SojournError("The data is already a Sequences. Give all the options to one.")
        if self.lengths is not None:
            _offsets(self.lengths, None)


class _Bare(Sequences):
    """Data that its user did not wrap."""


def arrange(data: Any, expected: Expected) -> Arranged:
    """Any data that a verb takes, in sojourn's order."""
    if type(data) is np.ndarray and data.dtype.kind != "O" and 0 < data.ndim < 3:
        table = containers.from_array(data)[0]
        return Arranged(table, Layout(np.array([0, table.rows])))
    given = data if isinstance(data, Sequences) else _Bare(data)
    return _Reader(given, expected, wrapped=not isinstance(given, _Bare)).arranged()


def _offsets(lengths: Any, rows: int | None) -> Ints:
    given = np.asarray(lengths)
    whole = given.dtype.kind in "iu" or (
        given.dtype.kind == "f" and (np.rint(given) == given).all()
    )
    if given.ndim != 1 or not given.size or not whole or given.max() > 2**40:
        raise SojournError("`lengths` must be a whole number of rows for each sequence.")
    if given.min() < 1:
        raise SojournError(
            f"Sequence {given.argmin()} is empty: its length is {given.min()}. Leave it out."
        )
    offsets = np.zeros(len(given) + 1, np.int64)
    given.astype(np.int64, copy=False).cumsum(out=offsets[1:])
    if rows is not None and offsets[-1] != rows:
        raise SojournError(f"`lengths` add up to {offsets[-1]}, but the data has {rows} rows.")
    return offsets


class _Reader:
    """Reads one `Sequences`, keeping track of the columns that have a role."""

    def __init__(self, given: Sequences, expected: Expected, wrapped: bool) -> None:
        self.given, self.roles = given, []  # type: Sequences, list[Any]
        self.data, self.lengths, self.frames = given.data, given.lengths, None  # type: Any, Any, Any
        flat = given.lengths is not None or given.by is not None
        several = not flat and containers.holds_sequences(self.data, expected, wrapped)
        if is_frame(self.data[0] if several else self.data):
            from sojourn.data import frames

            self.data, found = (
                frames.joined(self.data) if several else (frames.wrap(self.data), None)
            )
            self.frames = None if isinstance(self.data, np.ndarray) else frames
        elif several:
            self.data, found = containers.joined(self.data)
        if several:
            self.lengths = found
        if self.frames is None:
            self.table, found = containers.from_array(self.data)
            if found is not None and flat:
                raise SojournError(
                    "A 3-D array is already several sequences. Drop `lengths` or `by`."
                )
            self.lengths = self.lengths if found is None else found
        elif not len(self.data):
            raise SojournError("The data is empty. Give at least one row.")
        self.rows = len(self.data) if self.frames else self.table.rows

    def arranged(self) -> Arranged:
        given, order = self.given, None
        if given.by is not None:
            several = isinstance(given.by, list | tuple) and all(map(self._is_name, given.by))
            keys = [
                self._role("by", key) for key in (given.by if several and given.by else [given.by])
            ]
            layout, order = ordering.grouped(keys)
        else:
            layout = Layout(
                _offsets([self.rows] if self.lengths is None else self.lengths, self.rows)
            )
        if given.time is not None:
            times = self._role("time", given.time)
            if not isinstance(times, np.ndarray):
                from sojourn.data import frames

                times = frames.times(times)
            order, times = ordering.in_time_order(layout, order, ordering.as_times(times))
        labels = None if given.labels is None else self._column("labels", given.labels)
        weights = None if given.weights is None else self._weights(layout, order)
        table: Table = self.frames.table(self.data, self.roles) if self.frames else self.table

        if given.step is not None:
            places, offsets = ordering.spaced(layout, times, given.step)
            if offsets[-1] > self.rows:
                spread = np.full(offsets[-1], -1)
                spread[places] = np.arange(self.rows) if order is None else order
                layout, order = layout._replace(offsets=offsets), spread
        if order is not None:
            places = np.empty(self.rows + 1, np.int64)
            places[order] = np.arange(len(order))
            table, layout = table.take(order), layout._replace(places=places[:-1])
            labels = None if labels is None else taken(labels, order)
        if self.frames:
            layout = layout._replace(origin=self.frames.Origin(self.data))
        return Arranged(table, layout, None if labels is None else coded(labels), weights)

    def _is_name(self, value: Any) -> bool:
        return isinstance(value, str | int) and value in getattr(self.data, "columns", ())

    def _role(self, role: str, value: Any) -> Any:
        """An array or a narwhals series with a value for each row."""
        if isinstance(value, str | int) and hasattr(self.data, "columns"):
            self.roles.append(value)
            return self.frames.named(self.data, role, value)
        if is_frame(value):
            from sojourn.data import frames

            values = frames.wrap(value)
        elif role == "labels" and containers.holds_sequences(value, Expected(1), True):
            values = containers.joined(value)[0]
        elif isinstance(value, int) or (isinstance(value, str) and role != "labels"):
            raise SojournError(
                f"`{role}` names the column {value!r}, but the data is not a frame. "
                "Give a value for each row."
            )
        else:
            values = containers.as_array(value)
        if values.shape != (self.rows,):
            raise SojournError(
                f"`{role}` has shape {values.shape}, but needs a value for each of {self.rows} rows."
            )
        return values

    def _column(self, role: str, value: Any) -> Any:
        values = self._role(role, value)
        if isinstance(values, np.ndarray):
            return values
        from sojourn.data import frames

        return frames.column(values)

    def _weights(self, layout: Layout, order: Ints | None) -> Floats:
        count, given = len(layout.offsets) - 1, self.given.weights
        if isinstance(given, str):
            rows = Table([self._column("weights", given)], self.rows, [given]).numbers()[:, 0]
            rows = rows if order is None else rows[order]
            weights = rows[layout.offsets[:-1]]
            if len(odd := np.flatnonzero(rows != weights.repeat(np.diff(layout.offsets)))):
                raise SojournError(
                    f"The weight is missing or changes within sequence "
                    f"{layout.name(layout.locate(odd[0])[0])!r}. A sequence has one weight."
                )
        else:
            weights = np.asarray(given)
        if weights.shape != (count,) or weights.dtype.kind not in "biuf":
            raise SojournError(f"`weights` must be a number for each of the {count} sequences.")
        if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))) or not weights.any():
            which = int(bad[0]) if len(bad) else 0
            raise SojournError(
                f"The weight of sequence {layout.name(which)!r} is {weights[which]}. "
                "Weights must be finite and not negative, and one at least must be positive."
            )
        return weights.astype(np.float64)
