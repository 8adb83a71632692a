"""Pseudo-residuals, against what they would be if the model were right."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
lazy from scipy import special

from sojourn.arrays import Floats, Ints
from sojourn.errors import SojournError
from sojourn.plot import style
from sojourn.plot.reading import Reading
from sojourn.plot.timeline import dots, visible
from sojourn.plot.window import window

_KINDS = ("qq", "time", "acf")
_MOST_RANKS, _LAGS, _REACH = 500, 20, 1.96
_BAND: dict[str, Any] = {"color": style.PALE, "linewidth": 0, "zorder": 0, "label": "95% band"}


def residuals(
    model: Any, data: Any, column: Any = None, *, kind: str = "qq", ax: Axes | None = None
) -> Axes:
    """`model.residuals(data)`, which are independent and standard normal if the model is right.

    Each point would then lie in the grey band with probability 0.95.

    Parameters
    ----------
    model, data, column, ax
        As for `series`.
    kind : {"qq", "time", "acf"}
        Against normal quantiles, row by row, or as their autocorrelation within sequences.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> sj.plot.residuals(fit, counts).get_xlabel()
    'normal quantile'
    """
    if not isinstance(kind, str) or kind not in _KINDS:
        raise SojournError(f"`kind` must be one of {_KINDS}, not {kind!r:.40}.")
    return draw_residuals(Reading(model, data), column, kind, ax)


def draw_residuals(reading: Reading, column: Any, kind: str, ax: Any) -> Axes:
    values, name = reading.residuals[:, reading.position(column)], reading.column(column).name
    if np.isnan(values).all():
        raise SojournError(f"No row of {name!r} has a residual. Choose another `column`.")
    ax = style.axes(ax, style.WIDE if kind == "time" else style.PLAIN)
    ax.set_ylabel(f"residual of {style.text(name)}")
    if kind == "qq":
        _against_normal(ax, np.sort(values[~np.isnan(values)]))
    elif kind == "acf":
        _autocorrelation(ax, values, reading.layout.offsets)
    else:
        shown = window(reading)
        kept = visible(shown.x, values)
        ax.scatter(shown.x[kept], values[kept], color=style.ACCENT, **dots(len(kept)))
        ax.axhspan(-_REACH, _REACH, **_BAND)
        ax.hlines([-_REACH, _REACH], *shown.edges()[[0, -1]], style.INK, linewidth=0.6, zorder=3)
        shown.mark(ax)
    style.legend(ax, *ax.get_legend_handles_labels())
    return ax


def _against_normal(ax: Axes, ordered: Floats) -> None:
    """Of many, it draws ranks that are evenly spread along the axis, and so keeps the extremes."""
    count = len(ordered)
    normal, ranks = special.ndtri((np.arange(count) + 0.5) / count), np.arange(count)
    if count > _MOST_RANKS:
        ranks = np.unique(normal.searchsorted(np.linspace(normal[0], normal[-1], _MOST_RANKS)))
    # The rank-th of so many uniform values has a beta distribution.
    ends = special.ndtri(special.betaincinv(ranks + 1, count - ranks, [[0.025], [0.975]]))
    ax.fill_between(normal[ranks], *ends, **_BAND)
    ax.plot(normal[ranks], ordered[ranks], "o", color=style.ACCENT, markersize=3)
    ax.axline((0, 0), slope=1, color=style.INK, linewidth=0.8)
    ax.set_xlabel("normal quantile")


def _autocorrelation(ax: Axes, values: Floats, offsets: Ints) -> None:
    seen, lengths = ~np.isnan(values), np.diff(offsets)
    centred = np.where(seen, values - values[seen].mean(), 0)
    behind = np.arange(len(values)) - offsets[:-1].repeat(lengths)
    lags = np.arange(1, min(_LAGS, lengths.max() - 1) + 1)
    products, pairs = np.zeros((2, len(lags)))
    for index, lag in enumerate(lags):
        paired = seen[lag:] & seen[:-lag] & (behind[lag:] >= lag)
        products[index], pairs[index] = (centred[lag:] * paired) @ centred[:-lag], paired.sum()
    pairs[pairs == 0] = np.nan
    variance, reach = centred[seen].var() or np.nan, _REACH / np.sqrt(pairs)
    edges, reach = np.add.outer(lags, [-0.5, 0.5]).ravel(), reach.repeat(2)
    ax.fill_between(edges, -reach, reach, **_BAND)
    ax.bar(lags, products / pairs / variance, 0.3, color=style.ACCENT)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    style.whole_ticks(ax.xaxis)
    ax.set(xlabel="lag", ylabel=f"autocorrelation, {ax.get_ylabel()}")
