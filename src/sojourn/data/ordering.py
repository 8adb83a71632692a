"""Gathering rows into sequences by `by`, and putting them in order by `time` and `step`."""

from datetime import date, timedelta
from typing import Any

import numpy as np
lazy import pandas as pd

from sojourn.arrays import Ints
from sojourn.data import passes
from sojourn.data.layout import Layout
from sojourn.data.table import NUMERIC, BadValueError, Coded, coded, scattered
from sojourn.errors import SojournError
from sojourn.labels import is_missing, listed, plain

#: The most steps with no data that `step` may put between the rows.
MOST_ABSENT_ROWS = 100_000_000
# The rows from which the quickest way is chosen. Any way gives the same result.
_GLANCE = 1000
# With more than this for each row, their bits would take more memory than a sort does.
_MOST_TICKS = 64


def grouped(keys: list[Any], rows: int, first: int) -> tuple[Layout, Ints | None]:
    """Sequences in order of first appearance and, if they are mingled, each row's sequence.

    Here and below, `first` is the number by which a message calls the first row.
    """
    for key in keys:
        if not isinstance(key, np.ndarray) and (row := key.first_missing()) is not None:
            _refuse_missing("by", first + row)
    try:  # One row stands for each run of rows, unless that would spare hardly any.
        bounds = None if _are_mingled(keys, rows) else _runs(keys, rows)
    except TypeError:  # pandas.NA cannot be compared, and is refused below.
        bounds = None
    starts = None if bounds is None else bounds[:-1]
    heads = [_heads(key, starts, first) for key in keys]
    if len(keys) == 1 and isinstance(ids := heads[0], np.ndarray) and (ids[1:] > ids[:-1]).all():
        return Layout(np.arange(rows + 1) if bounds is None else bounds, names=ids.copy()), None
    sequences, leaders, counts = passes.numbered(_ids(heads[0]))
    for head in heads[1:]:
        others, found, _ = passes.numbered(_ids(head))
        sequences, leaders, counts = passes.numbered(sequences * len(found) + others)
    each = [_names(head, leaders) for head in heads]
    names = each[0] if len(keys) == 1 else list(zip(*(n.tolist() for n in each), strict=True))
    if bounds is not None:
        if len(leaders) == len(sequences):
            return Layout(bounds, names=names), None
        sequences = sequences.repeat(np.diff(bounds))
        counts = np.bincount(sequences)
    offsets = np.append(0, counts.cumsum())
    together = bounds is None and (leaders == offsets[:-1]).all()
    return Layout(offsets, names=names), None if together else sequences


def _are_mingled(keys: list[Any], rows: int) -> bool:
    """Whether nearly every row begins a run, as far as the first of many rows show."""
    return rows >= 10 * _GLANCE and len(_changes(keys, slice(0, _GLANCE))) > 0.9 * _GLANCE


def _runs(keys: list[Any], rows: int) -> Ints:
    """The first row of each run of equal keys, and then the number of rows."""
    later = passes.shared_out(lambda own: _changes(keys, own) + (own.start + 1), rows - 1)
    return np.concatenate([[0], *later, [rows]])


def _changes(keys: list[Any], rows: slice) -> Ints:
    """Those among some rows after which any key changes."""
    after = slice(rows.start + 1, rows.stop + 1)
    each = [
        (key[rows] != key[after]).nonzero()[0]
        if isinstance(key, np.ndarray)
        else key.differences(rows, after)
        for key in keys
    ]
    if len(each) == 1:
        return each[0]
    changed = np.zeros(rows.stop - rows.start, bool)
    changed[np.concatenate(each)] = True
    return np.flatnonzero(changed)


def _heads(key: Any, starts: Ints | None, first: int) -> Any:
    """A key in the first row of each run, as integers or as `Coded`."""

    def row_of(run: Any) -> int:
        return first + int(run if starts is None else starts[run])

    try:
        if not isinstance(key, np.ndarray):
            return (key if starts is None else key.only(starts)).coded()
        heads = key if starts is None else key[starts]
        if key.dtype.kind in "iu":
            return heads
        values, codes = whole = coded(heads)
    except BadValueError as error:
        error.column = None
        raise SojournError(error.describe(f"row {row_of(error.row)} of `by`")) from None
    if key.dtype.kind not in "bU" and any(missing := [is_missing(value) for value in values]):
        _refuse_missing("by", row_of(np.array(missing)[codes].argmax()))
    return whole


def _ids(heads: Any) -> Any:
    return heads.codes if isinstance(heads, Coded) else heads


def _names(heads: Any, leaders: Ints) -> Any:
    if not isinstance(heads, Coded):
        return heads[leaders]
    return np.fromiter(heads.values, object, len(heads.values))[heads.codes[leaders]]


def _refuse_missing(role: str, row: int) -> None:
    raise SojournError(f"`{role}` is missing in row {row}. Fill it in, or drop the row.")


def as_times(times: Any, role: str = "time", first: int = 0, step: Any = None) -> Any:
    """Finite numbers or dates, none of them missing.

    pandas' periods are the dates on which they begin, unless `step` is a number of them.
    """
    if times.dtype.kind not in NUMERIC + "Mm":
        missing = [is_missing(time) for time in times]
        if any(missing):
            _refuse_missing(role, first + missing.index(True))
        if hasattr(times[0], "ordinal"):
            periods = _periods(times, role)
            dated = step is None or isinstance(step, timedelta | np.timedelta64)
            return periods.to_timestamp().to_numpy() if dated else periods.asi8
        if not all(isinstance(time, date) for time in times):
            remedy = (
                "Text does not sort reliably, so convert it first."
                if isinstance(times[0], str)
                else "Convert it to dates, or to integers or floats of up to 64 bits."
            )
            raise SojournError(
                f"`{role}` must hold numbers or dates, but begins with {plain(times[0])!r}. "
                + remedy
            )
        times = np.array([np.datetime64(time, "us") for time in times])
    if times.dtype.kind in "fMm" and not (finite := np.isfinite(times)).all():
        row = int(finite.argmin())
        if np.isinf(times[row]):
            raise SojournError(
                f"`{role}` is {times[row]} in row {first + row}. Correct it, or drop the row."
            )
        _refuse_missing(role, first + row)
    # Dates are compared by their bits, which must be in this processor's order.
    return times if times.dtype.isnative else times.astype(times.dtype.newbyteorder())


def _periods(times: Any, role: str) -> Any:
    try:
        return pd.PeriodIndex(times)
    except TypeError, ValueError:
        raise SojournError(
            f"`{role}` begins with {times[0]!r}, but not all of it is periods of that length. "
            "Convert it to dates."
        ) from None


def in_time_order(
    layout: Layout, sequences: Ints | None, times: Any, first: int
) -> tuple[Ints | None, Any]:
    """Each row's place once each sequence's are sorted, and the times in that order."""
    count, rows, numbers = len(layout.offsets) - 1, len(times), _comparable(times)
    if sequences is None:
        if len(_not_rising(layout, times)) == 0:
            return None, times
        sequences = np.arange(count).repeat(np.diff(layout.offsets))
    low, high = float(numbers.min()), float(numbers.max())
    # The share of the whole span that a unit of time is, or 0 if floats cannot hold that.
    share = 1 / (high - low) if 1e-200 < high - low < np.inf else 0.0
    if share and (ticks := _ticks(numbers, high - low, rows / count)) * count < _MOST_TICKS * rows:
        places = passes.ranked(sequences, count, numbers, low, share, int(ticks))
        if places is not None:
            return places, scattered(times, places, rows)
    order, keys = _roughly_sorted(sequences, count, numbers, low, share)
    ordered = times.take(order)
    if (same := keys[1:] == keys[:-1]).any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        these = order[tied]
        order[tied] = these = these[np.lexsort((numbers[these], sequences[these]))]
        ordered[tied] = times[these]
        _refuse_repeats(layout, ordered, order, first)
    return scattered(np.arange(rows), order, rows), ordered


def _ticks(times: Any, span: float, length: float) -> float:
    """Enough to tell a sequence's times apart, if they lie on a grid such as that of days."""
    some = times[:_GLANCE].astype(np.float64)
    some.sort()
    gaps = some[1:] - some[:-1]
    return 2 * max(span / float(gaps.min(initial=span, where=gaps > 0)), length) + 2


def _roughly_sorted(
    sequences: Ints, count: int, times: Any, low: float, share: float
) -> tuple[Ints, Ints]:
    """An `argsort` by keys that hold the sequence and as much of the time as fits; and those keys.

    It is far quicker to sort one number for each row, whose last bits hold its position.
    """
    bits = len(sequences).bit_length()
    spare = 63 - count.bit_length() - bits
    keys = sequences << spare if spare >= 0 else sequences >> -spare
    if share and spare > 0:
        ticks = np.subtract(times, low, dtype=np.float64)
        ticks *= share * 2.0 ** (spare - 1)
        np.add(keys, ticks, out=keys, dtype=np.int64, casting="unsafe")
    keys <<= bits
    keys |= (order := np.arange(len(keys)))
    keys.sort()
    np.bitwise_and(keys, (1 << bits) - 1, out=order)
    keys >>= bits
    return order, keys


def _refuse_repeats(layout: Layout, ordered: Any, order: Ints, first: int) -> None:
    if len(repeats := _not_rising(layout, ordered)):
        sequence = layout.locate(repeats[0])[0]
        own = repeats[repeats < layout.offsets[sequence + 1]]
        one, other = first + np.sort(order[own[0] : own[0] + 2])
        rows = f"rows {one} and {other} of the data"
        raise SojournError(
            f"Sequence {layout.name(sequence)!r} has more than one row at time "
            f"{listed([str(time) for time in np.unique(ordered[own])])} (first in {rows}). "
            "Drop the repeats, or say with `by` which sequence each row belongs to."
        )


def _comparable(times: Any) -> Any:
    """NumPy compares and sorts integers much sooner than dates."""
    return times.view(np.int64) if times.dtype.kind in "Mm" else times


def _not_rising(layout: Layout, times: Any) -> Ints:
    """The rows whose next row in the same sequence is not later."""
    numbers, stalled = _comparable(times), np.empty(len(times) - 1, bool)
    earlier, later = numbers[:-1], numbers[1:]
    passes.shared_out(lambda own: np.less_equal(later[own], earlier[own], stalled[own]), len(later))
    stalled[layout.offsets[1:-1] - 1] = False
    return stalled.nonzero()[0]


def spaced(layout: Layout, places: Ints | None, times: Any, step: Any) -> tuple[Ints, Ints | None]:
    """The offsets and the rows' places once there is a row for every step."""
    size, times = _step_size(step, times)
    numbers = _comparable(times)
    # Times held as floats are themselves rounded.
    slack = 1e-6 + (4 * np.spacing(abs(times).max()) / size if times.dtype.kind == "f" else 0)
    steps, row = passes.stepped(numbers, layout.offsets, size, float(slack))
    if row:
        earlier, later = numbers[row - 1 : row + 1].tolist()
        raise SojournError(
            f"In sequence {layout.name(layout.locate(row)[0])!r}, the times {times[row - 1]} and "
            f"{times[row]} are {(later - earlier) / size:.6g} steps apart, which "
            "is not a whole number. Choose a smaller `step`, or round the times."
        )
    if (absent := (rows := int(steps[-1]) + 1) - len(steps)) > MOST_ABSENT_ROWS:
        raise SojournError(
            f"With a `step` of {step!r}, {'over ' * (rows > 2**62)}{absent:.3g} rows would be "
            f"absent, and the limit is {MOST_ABSENT_ROWS:,}. Check its unit, or split the data at "
            "long gaps."
        )
    if not absent:
        return layout.offsets, places
    offsets = np.concatenate([steps[layout.offsets[:-1]], [rows]])
    return offsets, steps if places is None else steps.take(places)


def _step_size(step: Any, times: Any) -> tuple[float, Any]:
    """The step in the unit of the times, and those as they are to be counted."""
    if times.dtype.kind in NUMERIC:
        number = isinstance(step, int | float | np.integer | np.floating)
        if number and not isinstance(step, np.timedelta64) and 0 < step < np.inf:
            whole = times.dtype.kind != "f"
            return float(step), times.astype(np.int64, copy=False) if whole else times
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
    if unit in ("M", "Y"):
        times = times.astype(f"datetime64[{unit}]")
    elif unit != "generic" and times.dtype in ("datetime64[M]", "datetime64[Y]"):
        times = times.astype("datetime64[D]")
    tick: Any = np.datetime_data(times.dtype)
    return float(size / np.timedelta64(1, tick)), times
