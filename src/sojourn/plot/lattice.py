"""The trellis, with the Viterbi path through it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sojourn.arrays import Ints
from sojourn.errors import SojournError
from sojourn.plot import style
from sojourn.plot.diagram import moves_of
from sojourn.plot.reading import Reading
from sojourn.plot.window import Window, window

_ROWS, _MOST_ROWS, _MOST_STATES, _MOST_MOVES = 20, 200, 12, 40


def trellis(
    model: Any,
    data: Any,
    column: Any = None,
    *,
    sequence: Any = None,
    rows: slice | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A node for each row and state, filled by its smoothed probability, and the Viterbi path.

    Of many states, it shows those on the path and the likeliest others.

    Parameters
    ----------
    model, data, ax
        As for `series`.
    column : name or position, optional
        The one whose values are written along the top.
    sequence : name or number, optional
        By default the first.
    rows : slice, optional
        By default the first 20, and at most 200. The path is still found from all the data.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
    ...                emissions=sj.Poisson([1, 10]))
    >>> sj.plot.trellis(model, [0, 1, 12]).lines[0].get_ydata()
    array([0, 0, 1])
    """
    reading = Reading(model, data)
    sequence = reading.layout.name(0) if sequence is None else sequence
    shown = window(reading, sequence, slice(_ROWS) if rows is None else rows)
    if len(shown.x) > _MOST_ROWS:
        raise SojournError(
            f"A trellis can show {_MOST_ROWS} rows, not {len(shown.x):,}. Give fewer `rows`, "
            "or see sj.plot.probabilities."
        )
    observed = reading.column(column)
    path, smoothed = reading.path[shown.rows], reading.smoothed[shown.rows]
    ranked = np.argsort(-smoothed.max(axis=0) - np.isin(range(smoothed.shape[1]), path))
    states = np.sort(ranked[: max(_MOST_STATES, len(set(path)))])

    ax = style.axes(ax, (style.WIDE[0], 1.8 + 0.3 * min(len(states), 20)))
    _possible_moves(ax, reading, shown, states)
    ax.plot(shown.x, states.searchsorted(path), color=style.INK, linewidth=2, zorder=2)
    x, y = (each.ravel() for each in np.meshgrid(shown.x, range(len(states)), indexing="ij"))
    colours = style.colours(len(reading.states))[states][y]
    area = min(16, 400 / len(shown.x), 160 / len(states)) ** 2
    ax.scatter(x, y, area, color=ax.get_facecolor(), edgecolors=colours, linewidths=0.8, zorder=3)
    ax.scatter(x, y, area * smoothed[:, states].ravel(), colours, linewidths=0, zorder=4)

    shown.mark(ax)
    style.name_ticks(ax.yaxis, [reading.states[state] for state in states], 30)
    some = f" ({len(states)} of {len(reading.states):,})" * (len(states) < len(reading.states))
    ax.set(ylim=(len(states) - 0.5, -0.5), ylabel=f"state{some}")
    if len(shown.x) <= _ROWS:
        words = [_word(value, observed.symbols) for value in observed.values[shown.rows]]
        top = ax.secondary_xaxis("top")
        top.set_xticks(shown.x, words, fontsize="small")
        top.tick_params(length=0, labelrotation=45 * (max(map(len, words)) * len(words) > 110))
        top.spines[:].set_visible(False)
    return ax


def _word(value: float, symbols: Any) -> str:
    if np.isnan(value):
        return "–"
    if symbols is not None:
        return style.text(symbols[int(value)], 12)
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.2g}"


def _possible_moves(ax: Axes, reading: Reading, shown: Window, states: Ints) -> None:
    """Faint lines, where the same moves are possible in every row, and are few."""
    if reading.model.parts[1].transitions.varies:
        return
    possible = moves_of(reading.model).matrix.tocsr()[states][:, states].toarray() > 0
    possible |= np.diag(reading.model.mean_stays()[states] > 1)
    if possible.sum() > _MOST_MOVES:
        return
    lines = [
        [(before, i), (after, j)]
        for before, after in zip(shown.x, shown.x[1:], strict=False)
        for i, j in np.argwhere(possible)
    ]
    ax.add_collection(LineCollection(lines, colors=style.PALE, linewidths=0.7, zorder=1))
