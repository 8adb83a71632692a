"""How a fit converged, and how fits with different numbers of states compare."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sojourn.errors import SojournError
from sojourn.learning import Fit, Selection
from sojourn.plot import style

_PENALISED = ("bic", "aic", "icl")


def convergence(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The objective after each step of the run that won.

    Parameters
    ----------
    fit : Fit
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), [3, 5, 4, 2, 14, 11, 13, 12])
    >>> sj.plot.convergence(fit).get_ylabel()
    'log-likelihood'
    """
    if not isinstance(fit, Fit):
        raise SojournError(f"Give the Fit that sj.fit returns, not {fit!r:.60}.")
    ax, history = style.axes(ax, style.PLAIN), fit.history
    (line,) = ax.plot(history, color=style.ACCENT, marker="o" * (len(history) <= 60), markersize=4)
    plain = np.isclose(history[-1], fit.log_likelihood, rtol=1e-9)
    name = "log-likelihood" if plain else "objective" if fit.bound is None else "variational bound"
    ax.set(xlabel="step", ylabel=name)
    style.whole_ticks(ax.xaxis)
    ax.ticklabel_format(axis="y", useOffset=False, scilimits=(-6, 9))
    outcome = "converged" if fit.converged else "not converged"
    style.legend(ax, [line], [f"{outcome} at {history[-1]:,.2f}"])
    return ax


def selection(selection: Selection, *, ax: Axes | None = None) -> Axes:
    """The criteria against the number of states. The best is ringed, and flawed fits are crossed.

    Parameters
    ----------
    selection : Selection
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [1, 0, 2, 1, 1, 0, 29, 31, 30, 35, 26, 30] * 3
    >>> chosen = sj.select(sj.HMM(emissions=sj.Poisson()), counts, states=[1, 2])
    >>> [text.get_text() for text in sj.plot.selection(chosen).get_legend().texts]
    ['BIC', 'AIC', 'ICL', 'best']
    """
    if not isinstance(selection, Selection):
        raise SojournError(f"Give the Selection that sj.select returns, not {selection!r:.60}.")
    ax, table, by = style.axes(ax, style.PLAIN), selection.table, selection.by
    names = {"held_out": "held out"} if by == "held_out" else {c: c.upper() for c in _PENALISED}
    for (criterion, name), colour in zip(names.items(), style.PALETTE, strict=False):
        look: Any = {"linewidth": 2, "zorder": 3} if criterion == by else {"ls": "--", "lw": 1}
        ax.plot(table.index, table[criterion], marker=".", color=colour, label=name, **look)

    best = len(selection.best.model.states)
    marks: dict[str, Any] = {"color": style.INK, "linestyle": "", "zorder": 4}
    ax.plot(best, table[by][best], marker="o", ms=13, fillstyle="none", label="best", **marks)
    flawed = table[table["note"] != ""]
    for (note, rows), marker in zip(flawed.groupby("note"), "x+1", strict=False):
        ax.plot(rows.index, rows[by], marker=marker, ms=9, label=note, **marks)
    better = "log-likelihood (higher" if by == "held_out" else "criterion (lower"
    ax.set(xlabel="states", ylabel=f"{better} is better)")
    style.whole_ticks(ax.xaxis)
    style.legend(ax, *ax.get_legend_handles_labels())
    return ax
