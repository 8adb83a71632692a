"""A forecast, as a fan that opens from the last rows."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from sojourn.arrays import Floats
from sojourn.data.ordering import as_times
from sojourn.errors import SojournError, whole_number
from sojourn.plot import style
from sojourn.plot.reading import Reading
from sojourn.plot.timeline import dots, value_axis, visible
from sojourn.plot.window import Window, window

_LEVELS = np.array([0.95, 0.8, 0.5])
_SHADES = ("#d6e8f3", "#a3cce3", "#66aad1")


def forecast(
    model: Any,
    data: Any,
    steps: int,
    column: Any = None,
    *,
    covariates: Any = None,
    times: Any = None,
    history: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The last rows of one sequence, and the mean and central intervals of those that follow.

    Parameters
    ----------
    model, data, column, ax
        As for `series`.
    steps, covariates, times
        As for `HMM.forecast`.
    history : int, optional
        How many of the last rows to show. By default three times `steps`, and at least 30.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [3, 5, 4, 2, 14, 11, 13, 12, 4, 3]
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts)
    >>> [text.get_text() for text in sj.plot.forecast(fit, counts, 5).get_legend().texts]
    ['data', 'mean', '95%', '80%', '50%']
    """
    reading = Reading(model, data)
    observed, position = reading.column(column), reading.position(column)
    if observed.symbols is not None:
        raise SojournError(
            "The symbols of a Categorical have no order, and so no fan. For their probabilities, "
            "use model.forecast(data, steps).density()."
        )
    future = reading.model.forecast(data, steps, covariates, times)
    mean = future.mean.reshape(steps, -1)[:, position]
    ends = future.quantiles(0.5 + np.outer(_LEVELS, [-0.5, 0.5]).ravel())
    ends = ends.reshape(steps, len(_LEVELS), 2, -1)[..., position]
    history = max(3 * steps, 30) if history is None else whole_number("history", history, 1)
    past = window(reading, rows=slice(-history, None))
    ahead, values = _ahead(reading, past, steps, times), observed.values[past.rows]
    whole = past._replace(x=np.append(past.x, ahead))

    ax, kept = style.axes(ax, style.WIDE), visible(past.x, values)
    ax.scatter(past.x[kept], values[kept], color=style.INK, label="data", **dots(len(whole.x)))
    ax.plot(ahead, mean, color=style.INK, marker="_" * (steps == 1), label="mean")
    edges = whole.edges()[len(past.x) :]
    for index, (level, shade) in enumerate(zip(_LEVELS, _SHADES, strict=True)):
        low, high = ends[:, index].T
        ax.stairs(high, edges, baseline=low, fill=True, color=shade, label=f"{level:.0%}")
    ax.use_sticky_edges = False
    value_axis(ax, observed)
    whole.mark(ax)
    style.legend(ax, *ax.get_legend_handles_labels())
    return ax


def _ahead(reading: Reading, past: Window, steps: int, times: Any) -> Floats:
    """Where the future rows lie: at their `times`, or as far apart as past ones tend to be."""
    if not reading.model.parts[1].transitions.timed:
        gap = np.median(np.diff(past.x)) if len(past.x) > 1 else 1
        return past.x[-1] + gap * np.arange(1, steps + 1)
    if times is None:
        return past.x[-1] + np.arange(1, steps + 1)
    times = as_times(np.asarray(times))
    return dates.date2num(times) if past.dated else times.astype(np.float64)
