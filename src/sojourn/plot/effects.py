"""A covariate's effect on the chain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sojourn.arrays import Floats, Ints
from sojourn.data import Table, arrange
from sojourn.data.table import coded
from sojourn.errors import SojournError
from sojourn.labels import as_array, in_order, is_missing, listed
from sojourn.learning import Fit
from sojourn.model import HMM
from sojourn.plot import style
from sojourn.plot.reading import model_of

_POINTS = 50


def effect(
    model: Any,
    data: Any,
    covariate: Any = None,
    *,
    leaving: Any = None,
    at: Mapping[Any, Any] | None = None,
    level: float | None = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The long-run share of each state, or the moves out of one, as a covariate varies.

    Parameters
    ----------
    model : HMM, MarkovChain or Fit
        A fit gives intervals too.
    data : frame or Sequences
        It gives the covariate's range, and the values at which the others are held: the median of
        a number, and the commonest of anything else.
    covariate : name, optional
        By default the first that the transitions depend on.
    leaving : state, optional
        Draw the probability of each move out of this state. In continuous time, it is within one
        unit of time.
    at : dict, optional
        Values at which to hold other covariates.
    level : float or None
        The confidence of the intervals, which hold at each point on its own. None draws none.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import pandas as pd, sojourn as sj
    >>> moves = sj.Logit("~ dose", [[[0, 0], [-2, 1]], [[-1, 0], [0, 0]]])
    >>> chain = sj.MarkovChain(["ill", "well"], transitions=moves)
    >>> sj.plot.effect(chain, pd.DataFrame({"dose": [0, 1, 2]}), leaving="ill").get_ylabel()
    'P(next state | ill)'
    """
    fitted = model_of(model, "transitions")
    states, names = fitted.states, _driving(fitted, covariate, at)
    covariate = names[0] if covariate is None else covariate
    origin = None if leaving is None else fitted._numbers([leaving])[0]
    table = arrange(data, fitted.expected).table
    held = typical(fitted, table) | dict(at or {})
    values = _spread(table, covariate)
    grid = held | {covariate: values}

    def curves(model: Any) -> Floats:
        if origin is None:
            return model.stationary(grid)
        return model.transition_matrix(grid)[:, origin]

    estimates, ends = curves(fitted), None
    if isinstance(model, Fit) and level is not None:
        intervals = model.derived(curves, level, (0, 1))[["lower", "upper"]]
        ends = intervals.to_numpy().T.reshape(2, *estimates.shape)

    ax, numeric = style.axes(ax, style.PLAIN), values.dtype.kind in "iuf"
    for k, colour in enumerate(style.colours(len(states))):
        if numeric:
            ax.plot(values, estimates[:, k], color=colour, marker="o" * (len(values) < 10))
            if ends is not None:
                ax.fill_between(values, *ends[..., k], color=colour, alpha=0.2, linewidth=0)
        else:
            places = np.arange(len(values)) + 0.4 * ((k + 0.5) / len(states) - 0.5)
            ax.plot(places, estimates[:, k], "o", color=colour)
            if ends is not None:
                ax.vlines(places, *ends[..., k], color=colour)
    if not numeric:
        style.name_ticks(ax.xaxis, values.tolist())
    others = {name: value for name, value in held.items() if name != covariate}
    ax.set_xlabel(style.text(covariate) + f" (at {style.text(stated(others), 50)})" * bool(others))
    name = "long-run share" if leaving is None else f"P(next state | {style.text(leaving)})"
    ax.set(ylabel=name, ylim=(-0.02, 1.02))
    style.key(ax, states)
    return ax


def typical(model: HMM, table: Table) -> dict[Any, Any]:
    """A value for each covariate of the transitions: one that occurs, so any formula takes it."""
    held = {}
    for name in model.parts[1].transitions.covariates:
        values, counts = _levels(table, name)
        median = counts.cumsum().searchsorted(counts.sum() / 2)
        held[name] = values[median if values.dtype.kind in "iuf" else counts.argmax()]
    return held


def stated(covariates: Mapping[Any, Any]) -> str:
    return ", ".join(
        f"{name} = {value:.3g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in covariates.items()
    )


def _driving(model: HMM, covariate: Any, at: Any) -> tuple[Any, ...]:
    """The covariates of the transitions, which must include those that the user named."""
    kind = model.parts[1].transitions
    if not kind.covariates:
        raise SojournError(
            f"This draws a covariate's effect on the moves, and {type(kind).__name__} transitions "
            'have none here. Use sj.Logit("~ x"); for a Regression, see its `coefficients`.'
        )
    if not isinstance(at, Mapping | None) or any(map(np.ndim, (at or {}).values())):
        raise SojournError(f"`at` must be a dict with one value for a covariate, not {at!r:.40}.")
    named = [*(at or ()), *([] if covariate is None else [covariate])]
    if strangers := [name for name in named if name not in kind.covariates]:
        raise SojournError(
            f"The transitions do not depend on {listed(strangers)}. "
            f"Choose among {listed(kind.covariates)}."
        )
    return kind.covariates


def _levels(table: Table, name: Any) -> tuple[Any, Ints]:
    """A column's distinct values in order, and how often each occurs."""
    if not table.names or name not in table.names:
        raise SojournError(f"The data must be a frame with the covariate {name!r} as a column.")
    column = table.column(list(table.names).index(name))
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    else:
        distinct, codes = coded(column)
        seen = {distinct[code]: n for code, n in enumerate(np.bincount(codes)) if n}
        ordered = in_order(value for value in seen if not is_missing(value))
        numeric = set(map(type, ordered)) <= {int, float}
        values = np.array(ordered) if numeric else as_array(ordered)
        counts = np.array([seen[value] for value in ordered])
    if not len(values):
        raise SojournError(f"The covariate {name!r} is missing in every row. Fill it in.")
    return values, counts


def _spread(table: Table, name: Any) -> Any:
    """Values that occur, evenly through a covariate's range."""
    values = _levels(table, name)[0]
    if values.dtype.kind not in "iuf" or len(values) <= _POINTS:
        return values
    return np.unique(values[values.searchsorted(np.linspace(values[0], values[-1], _POINTS))])
