"""The series coloured by state, and the states' probabilities along it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sojourn.arrays import Floats, Ints
from sojourn.plot import style
from sojourn.plot.reading import Column, Reading
from sojourn.plot.window import Window, window

_MOST_JOINED, _MOST_POINTS = 1500, 20_000
#: The cells, across and up, that each keep one point when there are too many to draw.
_GRID = 450, 110
_RIBBON = 0.04


def series(
    model: Any,
    data: Any,
    column: Any = None,
    *,
    sequence: Any = None,
    rows: slice | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The observations, coloured by their state on the Viterbi path.

    A ribbon along the bottom gives the state of every row, missing ones included.

    Parameters
    ----------
    model : HMM or Fit
    data : array, list, string, frame or Sequences
    column : name or position, optional
        By default the first that is observed.
    sequence : name or number, optional
        The one to show. By default all are laid end to end.
    rows : slice, optional
        The part to show, counted in time order. The states are still found from all the data.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> sj.plot.series(fit, counts).get_xlabel()
    'row'
    """
    reading = Reading(model, data)
    return draw_series(reading, reading.column(column), window(reading, sequence, rows), ax)


def probabilities(
    model: Any,
    data: Any,
    *,
    filtered: bool = False,
    sequence: Any = None,
    rows: slice | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each state's probability in each row: stacked, or as a heat map for more than 8 states.

    Parameters
    ----------
    model, data, sequence, rows, ax
        As for `series`.
    filtered : bool
        Whether each row's are given only the rows so far, and not its whole sequence.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> sj.plot.probabilities(fit, counts, filtered=True).get_ylabel()
    'filtered probability'
    """
    reading = Reading(model, data)
    return draw_probabilities(reading, filtered, window(reading, sequence, rows), ax)


def draw_series(reading: Reading, column: Column, shown: Window, ax: Any) -> Axes:
    values, path = column.values[shown.rows], reading.path[shown.rows]
    ax, colours = style.axes(ax, style.WIDE), style.colours(len(reading.states))
    if len(values) <= _MOST_JOINED and column.symbols is None:
        ax.plot(*shown.broken(values), color=style.PALE, linewidth=0.8, zorder=1)
    kept = visible(shown.x, values)
    ax.scatter(shown.x[kept], values[kept], c=colours[path[kept]], **dots(len(kept)))
    value_axis(ax, column)
    ax.margins(y=0.1)

    bins = shown.bins()
    ribbon = colours[_commonest(path, bins, len(colours))][None]
    limits, along = ax.get_ylim(), ax.get_xaxis_transform()
    ax.pcolormesh(shown.edges()[bins], [0, _RIBBON], ribbon, transform=along, rasterized=True)
    ax.set_ylim(limits)
    shown.mark(ax)
    style.key(ax, reading.states)
    return ax


def draw_probabilities(reading: Reading, filtered: bool, shown: Window, ax: Any) -> Axes:
    each = (reading.filtered if filtered else reading.smoothed)[shown.rows]
    bins, states = shown.bins(), reading.states
    means, edges = np.add.reduceat(each, bins[:-1]).T / np.diff(bins), shown.edges()[bins]
    ax, name = style.axes(ax, style.WIDE), "filtered probability" if filtered else "probability"
    if len(states) <= style.MOST_IN_KEY:
        steps, colours = np.hstack([means, means[:, -1:]]), style.colours(len(states))
        ax.stackplot(edges, steps, colors=colours, step="post", linewidth=0, rasterized=True)
        ax.set(ylim=(0, 1), ylabel=name)
        style.key(ax, states)
    else:
        # Neighbouring states share a band if there are more of them than pixels.
        firsts = np.arange(0, len(states), -(-len(states) // 150))
        bands, shares = np.append(firsts, len(states)) - 0.5, np.add.reduceat(means, firsts)
        mesh = ax.pcolormesh(edges, bands, shares, cmap="Blues", vmin=0, rasterized=True)
        style.colour_bar(ax, mesh, name)
        style.name_ticks(ax.yaxis, states, 10)
        ax.set_ylabel("state")
    shown.mark(ax)
    return ax


def value_axis(ax: Axes, column: Column) -> None:
    ax.set_ylabel(style.text(column.name, 32))
    if column.symbols is not None:
        style.name_ticks(ax.yaxis, column.symbols, 12)
    elif not (column.values[:1000] % 1 > 0).any():
        style.whole_ticks(ax.yaxis)


def dots(count: int) -> dict[str, Any]:
    """How to draw that many points."""
    size = float(np.clip(250 / np.sqrt(count + 1), 2.5, 24))
    return {"s": size, "linewidths": 0, "rasterized": count > _MOST_JOINED, "zorder": 2}


def visible(x: Floats, y: Floats) -> Ints:
    """The points worth drawing. Of very many, one in each small cell: so no outlier is lost."""
    present = np.flatnonzero(np.isfinite(y))
    if len(present) <= _MOST_POINTS:
        return present
    # A shuffle gives each point the same chance to be kept, and to be drawn on top.
    rng, kept = np.random.default_rng(0), np.full(_GRID, -1)
    present = rng.permutation(present)
    kept[_cells(x[present], _GRID[0]), _cells(y[present], _GRID[1])] = present
    return rng.permutation(kept[kept >= 0])


def _cells(values: Floats, count: int) -> Ints:
    return ((values - values.min()) / (np.ptp(values) or 1) * (count - 1)).astype(np.int64)


def _commonest(path: Ints, bins: Ints, states: int) -> Ints:
    return np.array([np.bincount(run, None, states).argmax() for run in np.split(path, bins[1:-1])])
