"""Cutting data into windows, each of which can be arranged without the others.

A window is read with a few rows before its own and one after. Those show whether its sequences
are open at its ends, and they hold the lags and the covariates that reach across.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.data import containers, sequences
from sojourn.data.layout import Arranged, Layout
from sojourn.data.lazy.rows import Held, Rows, Wanted, joined
from sojourn.data.lazy.sources import rows_of
from sojourn.data.lazy.workers import made
from sojourn.data.sequences import Sequences
from sojourn.errors import SojournError
from sojourn.memory import fits

#: About how many numbers a window holds. Data with no more than this is simply read whole.
NUMBERS = 2**22
_BY_ROW = ("by", "time", "labels")
_MOST_KEYS = 32
# A verb that needs all the rows may hold about this many numbers for each of theirs.
_COPIES = 20

Opener = Callable[[Any, Wanted], Rows]


class Window(NamedTuple):
    """Its own steps are `arranged[start:stop]`, of the `sequences`, and `layout` is theirs."""

    arranged: Arranged
    start: int
    stop: int
    sequences: slice
    layout: Layout

    @property
    def continues(self) -> bool:
        """Whether its first sequence began before it."""
        return bool(self.arranged.layout.offsets[self.sequences.start] < self.start)

    @property
    def goes_on(self) -> bool:
        return bool(self.arranged.layout.offsets[self.sequences.stop] > self.stop)


class _Plan(NamedTuple):
    """The rows that are read and those that are owned, and the first sequence that is read."""

    read: range
    own: range
    sequence: int = 0
    skipped: int = 0  # rows of that sequence


class Windows:
    """The windows of some data. `handles` stand for them, and `cuts` are their first rows.

    Parameters
    ----------
    memory : int
        How many earlier rows a row needs.
    made_for_row : int
        How many numbers will be made for each row, besides those that are read.
    columns : sequence, optional
        Those that the model reads, if it names them.
    opener : callable
        Makes `Rows` of the data, and of any option that has a value for each row.
    """

    def __init__(
        self,
        data: Any,
        memory: int,
        made_for_row: int,
        columns: Sequence[Any] | None,
        opener: Opener,
    ) -> None:
        given = sequences.wrapped(data)
        rows = _rows(given, columns, opener)
        self.workers, self.lengths = rows.workers(), _lengths(given, rows)
        by_row = _options(given, rows, opener)
        if rows.cuts is None:
            width = rows.width * (1 + memory) + len(by_row) + made_for_row
            count = min(rows.count, -(-rows.count * width // NUMBERS))
            self.cuts = [rows.count * index // count for index in range(count + 1)]
        else:
            self.cuts = rows.cuts
        everything, before = range(rows.count), max(memory, 1)
        plans = [
            _Plan(everything[max(start - before, 0) : stop + 1], range(start, stop))
            for start, stop in pairwise(self.cuts)
        ]
        self.handles = self.workers.kept(list(self._handles(given, rows, by_row, plans)))

    def _handles(
        self, given: Sequences, rows: Rows, by_row: dict[str, Rows], plans: list[_Plan]
    ) -> Iterator[Any]:
        lengths, weights = self.lengths, given.weights
        edges = np.array([(plan.read.start, plan.read.stop - 1) for plan in plans])
        numbers, starts = np.zeros_like(edges), edges
        if lengths is not None:
            numbers, starts = _located(lengths, edges, rows.count)
        if listed := weights is not None and not isinstance(weights, str):
            weights = _checked_weights(weights, lengths)
        names = {role: getattr(given, role) for role in (*_BY_ROW, "step", "weights", "_former")}
        for plan, (first, last), start in zip(plans, numbers.tolist(), starts[:, 0], strict=True):
            read, own = (plan.read.start, plan.read.stop), slice(first, last + 1)
            options = {role: values.window(*read) for role, values in by_row.items()}
            options |= {} if lengths is None else {"lengths": lengths[own]}
            options |= {"weights": weights[own]} if listed else {}
            plan = plan._replace(sequence=first, skipped=int(plan.read.start - start))
            plain = {role: value for role, value in names.items() if role not in options}
            reader = _Reader(plan, plain, tuple(options))
            yield self.workers.later(reader.window, rows.window(*read), *options.values())


def _rows(given: Sequences, columns: Sequence[Any] | None, opener: Opener) -> Rows:
    roles = [name for role in (*_BY_ROW, "weights") for name in _names(getattr(given, role))]
    if not (rows := opener(given.data, Wanted(roles, columns))).count:
        raise SojournError("The data is empty. Give at least one row.")
    return rows


def _names(option: Any) -> Sequence[Any]:
    """The columns that an option may name."""
    if isinstance(option, list | tuple) and len(option) <= _MOST_KEYS:
        return option if all(isinstance(name, str) for name in option) else ()
    return [option] if isinstance(option, str | int) else ()


def _options(given: Sequences, rows: Rows, opener: Opener) -> dict[str, Rows]:
    """Those that have a value for each row."""
    options = {}
    for role in _BY_ROW:
        values = getattr(given, role)
        spelt = isinstance(values, str | list | tuple) and len(values) == rows.count > _MOST_KEYS
        spelt |= role != "by" and isinstance(values, list | tuple)
        if values is None or (_names(values) and not spelt):
            continue
        if containers.is_dask(values) and not containers.is_dask(given.data):
            raise SojournError(f"`{role}` is a Dask collection, so the data must be one too.")
        if role == "labels" and containers.holds_sequences(values, containers.Expected(1), True):
            values = values if containers.is_lazy(values) else containers.joined(values)[0]
        options[role] = opener(values, Wanted())
        if options[role].count != rows.count:
            raise SojournError(
                f"`{role}` has {options[role].count} values, "
                f"but needs a value for each of {rows.count} rows."
            )
    return options


def _lengths(given: Sequences, rows: Rows) -> Any:
    """Those of the sequences, unless `by` tells them apart."""
    if rows.lengths is not None and (given.lengths is not None or given.by is not None):
        raise SojournError("The data is already several sequences. Drop `lengths` or `by`.")
    if given.by is not None:
        return None
    if given.lengths is not None:
        return sequences.as_array(given.lengths)
    return np.array([rows.count]) if rows.lengths is None else rows.lengths


def _located(lengths: Any, rows: Ints, count: int) -> tuple[Ints, Ints]:
    """The sequence of each of some rows, and its first row. The lengths are taken in blocks."""
    numbers, starts, passed, size = np.zeros_like(rows), np.zeros_like(rows), 0, NUMBERS // 4 + 1
    for first in range(0, max(lengths.size, 1), size):
        block = lengths[first : first + size] if lengths.ndim == 1 else lengths
        offsets = passed + sequences.offsets_of(block, first)
        here = (rows >= passed) & (rows < offsets[-1])
        within = offsets.searchsorted(rows[here], "right") - 1
        numbers[here], starts[here], passed = first + within, offsets[within], int(offsets[-1])
    sequences.check_total(passed, count)
    return numbers, starts


def _checked_weights(given: Any, lengths: Any) -> Any:
    if lengths is None:
        raise SojournError(
            "With `by` on data that is read in blocks, `weights` must name a column."
        )
    weights = sequences.as_array(given)
    sequences.check_weights_shape(weights, len(lengths))
    if not weights.any():
        raise SojournError("Every weight is 0. One at least must be positive.")
    return weights


class _Reader:
    """Arranges one window. `roles` are those of the options that come with its rows."""

    def __init__(self, plan: _Plan, options: dict[str, Any], roles: tuple[str, ...]) -> None:
        self.plan, self.options, self.roles = plan, options, roles

    def window(self, data: Any, *values: Any) -> Window:
        (read, own, sequence, skipped), options = self.plan, dict(self.options)
        options.update(zip(self.roles, values, strict=True))
        if (lengths := options.get("lengths")) is not None:
            options["lengths"] = lengths = lengths.astype(np.int64)
            lengths[0] -= skipped
            lengths[-1] -= lengths.sum() - len(read)
        arranged = sequences.arrange_some(Sequences(data, **options), read, sequence)
        offsets, places, names, origin, _ = arranged.layout
        start, stop = rows = own.start - read.start, own.stop - read.start
        if places is not None:
            _check_order(places, read)
            # Absent rows go with the row that follows them.
            start, stop = np.append(0, places + 1)[list(rows)].tolist()
            places = places[slice(*rows)] - start
        first, last = (offsets.searchsorted([start, stop - 1], "right") - 1).tolist()
        layout = Layout(
            offsets[first : last + 2].clip(start, stop) - start,
            places,
            None if names is None else names[first : last + 1],
            origin and origin.part(slice(*rows)),
            own,
        )
        return Window(arranged, start, stop, slice(first, last + 1), layout)


def _check_order(places: Ints, read: range) -> None:
    if len(falls := np.flatnonzero(places[1:] < places[:-1])):
        raise SojournError(f"Row {read[falls[0] + 1]} of the data is out of order. {SORT_IT}")


SORT_IT = (
    "Data that is read in blocks needs each sequence's rows together and in time order: "
    "sort it by the columns of `by` and then of `time`."
)


def flattened(data: Any, expected: containers.Expected) -> Sequences:
    """Data in memory as one array or frame, even if it is a list of sequences."""
    given = sequences.wrapped(data)
    if not sequences.is_a_list(given, expected):
        return given
    return replace(given, data=joined(*given.data), lengths=list(map(len, given.data)))


def small(data: Any) -> Any:
    """The same data in memory if it is no more than one window, and otherwise None."""
    return _loaded(data, lambda numbers: numbers <= NUMBERS)


def _loaded(data: Any, allowed: Callable[[int], bool]) -> Any:
    given = sequences.wrapped(data)
    if containers.is_dask(given.data):
        return None
    rows = _rows(given, None, rows_of)
    if rows.cuts is not None or not allowed(rows.count * rows.width):
        return None
    for role in _BY_ROW:
        if isinstance(values := getattr(given, role), Rows):
            given = replace(given, **{role: made(values.window(0, values.count))})
    if isinstance(rows, Held):
        return replace(given, data=np.asarray(given.data))
    if rows.lengths is not None:
        return replace(given, data=list(map(np.asarray, given.data)))
    return replace(given, data=made(rows.window(0, rows.count)))


def in_memory(data: Any) -> Sequences:
    """For a verb that needs all the rows at once."""
    if (found := _loaded(data, lambda numbers: fits(_COPIES * numbers))) is None:
        raise SojournError(
            "This call needs all the data in memory. Data that is on Dask, or too large for that, "
            "works with `sj.fit`, `sj.select`, `log_likelihood`, `filter`, `smooth` and `viterbi`. "
            "Give this call fewer rows, or load them yourself: np.asarray or Dask's compute."
        )
    return found
