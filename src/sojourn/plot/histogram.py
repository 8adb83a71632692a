"""Each state's density over a histogram of the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sojourn.arrays import Floats
from sojourn.emissions import Likelihoods, Multinomial, ZeroInflated
from sojourn.emissions.linear.base import Linear
from sojourn.errors import SojournError
from sojourn.plot import style
from sojourn.plot.reading import Column, Reading

_MOST_BARS, _MOST_SYMBOLS, _POINTS = 60, 30, 400
#: The share of rows at each end that may be left out, so that outliers do not flatten the rest.
_TAIL = 0.002


def densities(model: Any, data: Any, column: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each state's density, times its share of the rows, and their total, over a histogram.

    Parameters
    ----------
    model, data, column, ax
        As for `series`.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> sj.plot.densities(fit, counts).get_ylabel()
    'probability'
    """
    reading = Reading(model, data)
    return draw_densities(reading, reading.column(column), ax)


def draw_densities(reading: Reading, column: Column, ax: Any) -> Axes:
    families = list(_within(column.family))
    _require_density(families)
    weights = _weights(reading, column)
    shares = weights @ reading.smoothed
    values, weights = column.values[weights > 0], weights[weights > 0]
    ax = style.axes(ax, style.PLAIN)
    if column.symbols is not None:
        _symbols(ax, reading, column, np.bincount(values.astype(int), weights), shares)
        return ax

    counts = any(isinstance(f, Multinomial) or _emits_counts(f) for f in families)
    # A density has no height at which to draw a lump of probability.
    lump = (values == 0) & (not counts and any(isinstance(f, ZeroInflated) for f in families))
    zeros, values, weights = weights[lump].sum(), values[~lump], weights[~lump]
    edges, points = _grid(values if len(values) else np.ones(1), counts)
    heights = np.histogram(values, edges, weights=weights)[0] / np.diff(edges)
    bars = ax.stairs(heights, edges, fill=True, color=style.PALE, label="data")

    curves = _marginal(column, points) * shares
    colours, marker = style.colours(len(shares)), "o" * (len(points) <= _MOST_BARS)
    lines = [np.column_stack([points, curve]) for curve in curves.T]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.8, zorder=2))
    if marker:  # Only whole numbers have a probability.
        each = np.tile(points, len(shares)), curves.T.ravel()
        ax.scatter(*each, s=12, c=colours.repeat(len(points), axis=0), zorder=2)
    if counts:
        style.whole_ticks(ax.xaxis)
    (total,) = ax.plot(points, curves.sum(axis=1), f"{marker}--", c=style.INK, lw=1, ms=2.5)
    total.set_label("total")
    # A density may be infinite at the end of its range.
    top = max(heights.max(), min(curves.sum(axis=1).max(), 2 * heights.max())) or 1

    beyond = ((values < edges[0]) | (values > edges[-1])).sum()
    unseen = [f"{zeros:.1%} zeros"] * bool(zeros) + [f"{beyond:,} far out"] * bool(beyond)
    note = f" (not shown: {', '.join(unseen)})" if unseen else ""
    ax.set(xlabel=style.text(column.name, 32) + note, ylim=(0, 1.05 * top))
    ax.set_ylabel("probability" if counts else "density")
    style.key(ax, reading.states, total, bars)
    return ax


def _within(family: Any) -> Iterator[Any]:
    yield family
    for part in family.parts:
        yield from _within(part)


def _emits_counts(family: Any) -> bool:
    return hasattr(family, "support") and family.support.counts


def _require_density(families: list[Any]) -> None:
    for family in families:
        if isinstance(family, Linear):
            reason = "differs from row to row. See sj.plot.residuals"
        elif isinstance(family, Likelihoods):
            reason = "is not part of the model. See sj.plot.probabilities"
        elif isinstance(family, Multinomial) and family.trials is None:
            reason = "depends on each row's total. Give it `trials`, or see sj.plot.series"
        else:
            continue
        raise SojournError(f"With {type(family).__name__}, a state's density {reason}.")


def _weights(reading: Reading, column: Column) -> Floats:
    """Each row's share of the column's observations."""
    weights = np.isfinite(column.values) * 1.0
    if reading.evidence.weights is not None:
        weights *= reading.evidence.weights.repeat(np.diff(reading.layout.offsets))
    if not weights.any():
        raise SojournError(f"Every row of {column.name!r} is missing. Choose another `column`.")
    return weights / weights.sum()


def _grid(values: Floats, counts: bool) -> tuple[Floats, Floats]:
    """The histogram's edges, and the points at which to draw densities."""
    least, low, high, most = np.quantile(values, [0, _TAIL, 1 - _TAIL, 1], method="nearest")
    reach = (high - low) / 4 or np.inf
    low, high = max(least, low - reach), min(most, high + reach)
    if counts:
        low, high = np.floor(low), np.ceil(high)
        width = np.ceil((high - low + 1) / _MOST_BARS)
        edges = np.arange(low, high + width + 1, width) - 0.5
        return edges, np.unique(np.linspace(low, high, _POINTS).round())
    if low == high:
        low, high = low - (abs(low) or 1) / 100, high + (abs(high) or 1) / 100
    bars = int(np.clip(np.sqrt(len(values)), 8, _MOST_BARS))
    points = np.linspace(low, high, _POINTS)
    return np.linspace(low, high, bars + 1), points[points != 0]


def _marginal(column: Column, points: Floats) -> Floats:
    """(points, states). The family's other columns are missing, and so are integrated out."""
    rows = np.full((len(points), column.family.width), np.nan)
    rows[:, column.place] = points
    return np.exp(column.family.log_densities(rows))


def _symbols(ax: Axes, reading: Reading, column: Column, seen: Any, shares: Floats) -> None:
    """The commonest symbols, each with the states' parts stacked within the data's bar."""
    seen = np.pad(seen, (0, len(column.symbols) - len(seen)))
    chosen = np.sort(np.argsort(-seen, kind="stable")[:_MOST_SYMBOLS])
    places, parts = np.arange(len(chosen)), column.family.probabilities[:, chosen] * shares[:, None]
    bars = ax.bar(places, seen[chosen], 0.9, color=style.PALE, label="data")
    tops, colours = parts.cumsum(axis=0), style.colours(len(shares))
    ax.vlines(
        np.tile(places, len(shares)),
        (tops - parts).ravel(),
        tops.ravel(),
        colors=colours.repeat(len(chosen), axis=0),
        linewidths=min(24, 130 / len(chosen)),
    )
    style.name_ticks(ax.xaxis, [column.symbols[index] for index in chosen], _MOST_SYMBOLS)
    note = f" (the commonest {len(chosen)} of {len(seen):,})" * (len(chosen) < len(seen))
    ax.set(xlabel=style.text(column.name, 32) + note, ylabel="probability")
    style.key(ax, reading.states, bars)
