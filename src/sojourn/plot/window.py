"""The rows that a picture shows, and where they lie along its horizontal axis."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from sojourn.arrays import Floats, Ints
from sojourn.data import Sequences, arrange
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.plot import style
from sojourn.plot.reading import Reading

DAY = np.timedelta64(1, "D")
_MOST_BINS, _MOST_NAMED, _MOST_DIVIDED = 600, 12, 60


class Window(NamedTuple):
    """`rows` lie at `x`, and sequences begin at `starts` among them."""

    rows: slice
    x: Floats
    starts: Ints
    names: list[Any]
    title: str
    dated: bool

    def edges(self) -> Floats:
        """(rows + 1,): halfway between neighbours."""
        x = self.x
        before, after = (x[1] - x[0], x[-1] - x[-2]) if len(x) > 1 else (1, 1)
        return np.r_[x[0] - before / 2, (x[1:] + x[:-1]) / 2, x[-1] + after / 2]

    def bins(self) -> Ints:
        """The bounds of runs of rows, each too narrow for its rows to be told apart."""
        count = len(self.x)
        if count <= 2 * _MOST_BINS:
            return np.arange(count + 1)
        even = np.linspace(self.x[0], self.x[-1], _MOST_BINS, endpoint=False)
        return np.unique(np.append(self.x.searchsorted(even), count))

    def broken(self, values: Floats) -> tuple[Floats, Floats]:
        """A line that does not join one sequence to the next."""
        breaks = self.starts[1:]
        return np.insert(self.x, breaks, np.nan), np.insert(values * 1.0, breaks, np.nan)

    def mark(self, ax: Axes) -> None:
        edges = self.edges()
        ax.set(xlim=(edges[0], edges[-1]), xlabel=self.title)
        if self.dated:
            ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif (self.x[:2] % 1 == 0).all():
            style.whole_ticks(ax.xaxis)
            if self.title.startswith("row"):
                ax.xaxis.set_major_formatter("{x:,.0f}")
        if len(self.starts) <= _MOST_DIVIDED:
            for edge in edges[self.starts[1:]]:
                ax.axvline(edge, color=style.INK, linewidth=0.6)
        if len(self.names) > 1:
            bounds = np.append(edges[self.starts], edges[-1])
            names = [style.text(name, 80 // len(self.names)) for name in self.names]
            ax.set_xticks((bounds[1:] + bounds[:-1]) / 2, names)
            ax.set_xlabel("sequence")


def window(reading: Reading, sequence: Any = None, rows: Any = None) -> Window:
    """Some `rows` of one `sequence`, or of all of them laid end to end."""
    layout, offsets = reading.layout, reading.layout.offsets
    first, stop, several = 0, int(offsets[-1]), len(offsets) > 2
    if sequence is not None:
        number = _number(reading, sequence)
        first, stop, several = int(offsets[number]), int(offsets[number + 1]), False
    within = _chosen(rows, stop - first)
    shown = slice(first + within.start, first + within.stop)
    numbers = range(layout.locate(shown.start)[0], layout.locate(shown.stop - 1)[0] + 1)
    starts = np.maximum(offsets[numbers.start : numbers.stop] - shown.start, 0)
    names = list(map(layout.name, numbers)) if len(numbers) <= _MOST_NAMED else []

    times, title = (None, "") if several else _times(reading)
    if times is None:
        title = f"row, through {len(numbers):,} sequences" if len(numbers) > 1 else "row"
        return Window(shown, np.arange(within.start, within.stop, 1.0), starts, names, title, False)
    title += " (days)" * (times.dtype.kind == "m")
    return Window(shown, positions(times[shown]), starts, names, title, times.dtype.kind == "M")


def positions(times: Any) -> Floats:
    """Times along the axis, where dates and spans of time count in days."""
    if times.dtype.kind == "M":
        return dates.date2num(times)
    return times / DAY if times.dtype.kind == "m" else times.astype(np.float64)


def _number(reading: Reading, sequence: Any) -> int:
    names = list(map(reading.layout.name, range(len(reading.layout.offsets) - 1)))
    if isinstance(sequence, np.ndarray) or sequence not in names:
        raise SojournError(f"`sequence` must be one of {listed(names)}, not {sequence!r:.40}.")
    return names.index(sequence)


def _chosen(rows: Any, count: int) -> range:
    try:
        chosen = range(count)[slice(None) if rows is None else rows]
    except TypeError, ValueError, IndexError:
        chosen = range(0)
    if not isinstance(chosen, range) or not chosen or chosen.step != 1:
        raise SojournError(
            f"`rows` must be a slice with some of the {count:,} rows and no step, such as "
            f"slice(0, 100), not {rows!r:.40}."
        )
    return chosen


def _times(reading: Reading) -> tuple[Any, str]:
    """Those of all rows, if the data has any, and what to call them."""
    data, layout = reading.data, reading.layout
    if not isinstance(data, Sequences) or data.time is None:
        native = layout.origin and layout.origin.data
        index: Any = getattr(native, "index", None)
        index = index.to_timestamp() if hasattr(index, "asfreq") else index
        if layout.places is None and hasattr(index, "tz") and index.is_monotonic_increasing:
            return index.tz_localize(None).to_numpy(), style.text(index.name or "time")
        return None, ""
    title = style.text(data.time) if isinstance(data.time, str) else "time"
    if data.step is None:
        return reading.arranged.times, title
    # Absent rows lie evenly between those on either side.
    present = arrange(replace(data, step=None), reading.model.expected).times
    present = present.astype("datetime64[us]") if present.dtype.kind == "M" else present
    if layout.places is None:
        return present, title
    every = np.interp(np.arange(layout.offsets[-1]), np.sort(layout.places), present.astype(float))
    return every.astype(present.dtype) if present.dtype.kind in "Mm" else every, title
