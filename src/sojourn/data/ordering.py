"""Gathering rows into sequences by `by`, and putting them in order by `time` and `step`."""

from datetime import date, timedelta
from typing import Any

import numpy as np

from sojourn.arrays import Ints
from sojourn.data.layout import Layout
from sojourn.data.table import NUMERIC, Coded, coded
from sojourn.errors import SojournError
from sojourn.labels import is_missing, listed, plain

#: The most steps with no data that `step` may put between the rows.
MOST_ABSENT_ROWS = 100_000_000


def grouped(keys: list[Any], rows: int, first: int) -> tuple[Layout, Ints | None]:
    """Sequences in order of first appearance and, if they are mingled, each row's sequence.

    Here and below, `first` is the number by which a message calls the first row.
    """
    for key in keys:
        if not isinstance(key, np.ndarray) and (row := key.first_missing()) is not None:
            _refuse_missing("by", first + row)
    runs = len(changes := _changes(keys, rows)) + 1
    # One row stands for each run of rows, unless that would spare hardly any.
    starts = None if runs > 0.9 * rows else np.append(0, changes + 1)
    firsts = [_codes(key, starts, first) for key in keys]
    ids = firsts[0].codes
    for other in firsts[1:]:
        ids = coded(ids * len(other.values) + other.codes).codes
    leaders = np.full(count := ids.max() + 1, len(ids))
    np.minimum.at(leaders, ids, np.arange(len(ids)))
    leaders = np.sort(leaders[leaders < len(ids)])
    names = [np.fromiter(values, object, len(values))[codes[leaders]] for values, codes in firsts]
    labels = names[0] if len(keys) == 1 else list(zip(*(n.tolist() for n in names), strict=True))
    if len(leaders) == runs:
        return Layout(np.append(leaders if starts is None else starts, rows), names=labels), None
    rank = np.empty(count, np.int64)
    rank[ids[leaders]] = np.arange(len(leaders))
    sequences = rank.take(ids)
    if starts is not None:
        sequences = sequences.repeat(np.diff(starts, append=rows))
    return Layout(np.append(0, np.bincount(sequences).cumsum()), names=labels), sequences


def _changes(keys: list[Any], rows: int) -> Ints:
    """The rows after which any key changes."""
    each = [
        np.flatnonzero(key[1:] != key[:-1]) if isinstance(key, np.ndarray) else key.changes()
        for key in keys
    ]
    if len(each) == 1:
        return each[0]
    changed = np.zeros(rows, bool)
    changed[np.concatenate(each)] = True
    return np.flatnonzero(changed)


def _codes(key: Any, starts: Ints | None, first: int) -> Coded:
    if not isinstance(key, np.ndarray):
        return (key if starts is None else key.only(starts)).coded()
    values, codes = coded(key if starts is None else key[starts])
    if key.dtype.kind not in "biuU":
        missing = np.array([is_missing(value) for value in values])[codes]
        if missing.any():
            run = int(missing.argmax())
            _refuse_missing("by", first + (run if starts is None else int(starts[run])))
    return Coded(values, codes)


def _refuse_missing(role: str, row: int) -> None:
    raise SojournError(f"`{role}` is missing in row {row}. Fill it in, or drop the row.")


def as_times(times: Any, role: str = "time", first: int = 0) -> Any:
    """Finite numbers or dates, none of them missing."""
    if times.dtype.kind not in NUMERIC + "Mm":
        missing = [is_missing(time) for time in times]
        if any(missing):
            _refuse_missing(role, first + missing.index(True))
        if hasattr(times[0], "ordinal"):  # Periods, such as months.
            return np.array([time.ordinal for time in times])
        if not all(isinstance(time, date) for time in times):
            raise SojournError(
                f"`{role}` must hold numbers or dates, but begins with {plain(times[0])!r}. "
                "Text does not sort reliably, so convert it first."
            )
        times = np.array([np.datetime64(time, "us") for time in times])
    if times.dtype.kind in "fMm" and not (finite := np.isfinite(times)).all():
        row = int(finite.argmin())
        if np.isinf(times[row]):
            raise SojournError(
                f"`{role}` is {times[row]} in row {first + row}. Correct it, or drop the row."
            )
        _refuse_missing(role, first + row)
    return times


def gathered(sequences: Ints, count: int, times: Any = None) -> Ints:
    """A stable `argsort` of rows by their sequence, and then roughly by any times.

    It is far quicker to sort one number for each row, whose bits hold the sequence, as much of the
    time as there is room for, and the position.
    """
    bits = len(sequences).bit_length()
    if (spare := 63 - count.bit_length() - bits) < 1:
        return np.argsort(sequences, kind="stable")
    keys = sequences << spare
    if times is not None:
        low, high = float(times.min()), float(times.max())
        if 1e-200 < high - low < np.inf:
            ticks = np.subtract(times, low, dtype=np.float64)
            ticks *= 2.0 ** (spare - 1) / (high - low)
            keys |= ticks.astype(np.int64)
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def in_time_order(
    layout: Layout, sequences: Ints | None, times: Any, first: int
) -> tuple[Ints | None, Any]:
    """The order of the rows once each sequence's are sorted, and their times in that order."""
    count = len(layout.offsets) - 1
    if sequences is None:
        if len(_not_rising(layout, times)) == 0:
            return None, times
        sequences = np.arange(count).repeat(np.diff(layout.offsets))
    order = gathered(sequences, count, _comparable(times))
    if len(_not_rising(layout, ordered := times.take(order))) == 0:
        return order, ordered
    order = np.argsort(_comparable(times))  # Some times were too close to be told apart.
    order = order[gathered(sequences[order], count)]
    if len(repeats := _not_rising(layout, ordered := times[order])):
        sequence = layout.locate(repeats[0])[0]
        own = repeats[repeats < layout.offsets[sequence + 1]]
        one, other = first + np.sort(order[own[0] : own[0] + 2])
        rows = f"rows {one} and {other} of the data"
        raise SojournError(
            f"Sequence {layout.name(sequence)!r} has more than one row at time "
            f"{listed([str(time) for time in np.unique(ordered[own])])} (first in {rows}). "
            "Drop the repeats, or say with `by` which sequence each row belongs to."
        )
    return order, ordered


def _comparable(times: Any) -> Any:
    """NumPy compares and sorts integers much sooner than dates."""
    return times.view(np.int64) if times.dtype.kind in "Mm" else times


def _not_rising(layout: Layout, times: Any) -> Ints:
    """The rows whose next row in the same sequence is not later."""
    comparable = _comparable(times)
    rising = comparable[1:] > comparable[:-1]
    rising[layout.offsets[1:-1] - 1] = True
    return np.zeros(0, np.int64) if rising.all() else np.flatnonzero(~rising)


def spaced(layout: Layout, order: Ints | None, times: Any, step: Any) -> tuple[Layout, Ints | None]:
    """The layout and the order once there is a row for every step, with −1 for the absent ones."""
    size, times = _step_size(step, times)
    gaps = (times[1:] - times[:-1]) / size
    gaps[layout.offsets[1:-1] - 1] = 1
    steps = np.rint(gaps)
    # Times held as floats are themselves rounded.
    slack = 1e-6 + (4 * np.spacing(abs(times).max()) / size if times.dtype.kind == "f" else 0)
    off = np.flatnonzero((gaps != steps) | (steps < 1))
    if len(off := off[(abs(gaps[off] - steps[off]) > slack) | (steps[off] < 1)]):
        raise SojournError(
            f"In sequence {layout.name(layout.locate(off[0])[0])!r}, the times {times[off[0]]} and "
            f"{times[off[0] + 1]} are {gaps[off[0]]:.6g} steps apart, which is not a whole number. "
            "Choose a smaller `step`, or round the times."
        )
    if (absent := steps.sum() - len(steps)) > MOST_ABSENT_ROWS:
        raise SojournError(
            f"With a `step` of {step!r}, {absent:.3g} rows would be absent, and "
            f"the limit is {MOST_ABSENT_ROWS:,}. Check its unit, or split the data at long gaps."
        )
    if not absent:
        return layout, order
    places = np.zeros(len(times), np.int64)
    places[1:] = steps
    places.cumsum(out=places)
    spread = np.full(places[-1] + 1, -1)
    spread[places] = np.arange(len(times)) if order is None else order
    return layout._replace(offsets=np.append(places[layout.offsets[:-1]], len(spread))), spread


def _step_size(step: Any, times: Any) -> tuple[Any, Any]:
    """The step, and the times in a type that can be divided by it."""
    if times.dtype.kind in NUMERIC:
        number = isinstance(step, int | float | np.integer | np.floating)
        if number and not isinstance(step, np.timedelta64) and 0 < step < np.inf:
            return step, times if times.dtype.kind == "f" else times.astype(np.int64, copy=False)
        raise SojournError(
            f"The times are numbers, so `step` must be a positive one, not {step!r}."
        )
    size = np.timedelta64(step) if isinstance(step, timedelta) else step
    if not isinstance(size, np.timedelta64) or not size.astype(np.int64) > 0:
        raise SojournError(
            f"The times are dates, so `step` must be a positive timedelta, not {step!r}. "
            'For calendar months, use numpy.timedelta64(1, "M").'
        )
    unit = np.datetime_data(size.dtype)[0]
    return size, times.astype(f"datetime64[{unit}]") if unit in ("M", "Y") else times
