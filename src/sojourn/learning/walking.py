"""`sj.walk_forward`"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.data import Arranged, Layout, Table
from sojourn.data.table import only
from sojourn.errors import ImpossibleSequenceError, SojournError, SojournWarning, whole_number
from sojourn.fitting.options import checked_options
from sojourn.fitting.preparation import arranged_for, prepared_from
from sojourn.fitting.problem import Problem
from sojourn.fitting.solving import solved_in_full
from sojourn.labels import listed
from sojourn.learning.reporting import reported
from sojourn.model import evidence
from sojourn.randomness import generator


@dataclass(frozen=True, eq=False, repr=False)
class WalkForward:
    """The result of `sj.walk_forward`. The rows before its `start` are NaN.

    Attributes
    ----------
    probabilities : (rows, states) array, or a frame for a frame
        P(state | this row and those before it), under a model fitted to earlier rows only.
    scores : (rows,) array, or a series for a frame
        log P(row | those before it), under the same model.
    log_likelihood : float
        The total of the scores: one that is wholly out of sample.
    models : dict
        Each fitted model, by the first row for which it was used.
    """

    probabilities: Any
    scores: Any
    log_likelihood: float
    models: dict[int, Any]

    def __repr__(self) -> str:
        return (
            f"WalkForward({len(self.models)} fits from row {min(self.models)}, "
            f"log_likelihood={self.log_likelihood:.6g})"
        )


def walk_forward(
    model: Any,
    data: Any,
    start: int,
    every: int = 1,
    window: int | None = None,
    *,
    method: str | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: Any = 0,
    prior: Any = None,
) -> WalkForward:
    """The states' probabilities as they could have been known at each row, refitting on the way.

    Each refit starts from the one before, so that states keep their meaning.

    Parameters
    ----------
    model : HMM
    data : array, list, string, frame or Sequences
        One sequence.
    start : int
        How many rows the first fit has.
    every : int
        How many rows pass between fits.
    window : int, optional
        The most rows that a fit looks back on. By default it has all.
    method, restarts, max_iter, tol, seed, prior
        As for `sj.fit`.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [1, 0, 2, 1, 29, 31, 30, 35] * 3
    >>> walk = sj.walk_forward(sj.HMM(states=2, emissions=sj.Poisson()), counts, start=16, every=4)
    >>> list(walk.models), walk.probabilities[15:, 1].round()
    ([16, 20], array([nan,  0.,  0.,  0.,  0.,  1.,  1.,  1.,  1.]))
    """
    options, rng = checked_options(method, restarts, max_iter, tol, prior), generator(seed)
    whole = arranged_for(model, data)
    layout, rows = whole.layout, whole.table.rows
    if len(layout.offsets) > 2 or getattr(model, "end", None) is not None:
        raise SojournError("A walk follows one sequence that has no `end`. Give each on its own.")
    start, every = whole_number("start", start, 1, rows - 1), whole_number("every", every, 1)
    window = rows if window is None else whole_number("window", window, 1)

    models, flawed, shares, scores = {}, [], [], np.full(rows, np.nan)
    for now in range(start, rows, every):
        first, stop = max(now - window, 0), min(now + every, rows)
        problem = Problem(*prepared_from(model, _between(whole, first, now)), options)
        fit = reported(problem, solved_in_full(problem, rng), None)
        model = models[now] = fit.model
        if fit.collapsed_states or (options.must_converge and not fit.converged):
            flawed.append(now)
        emissions, dynamics = model.parts
        given = evidence.read(_between(whole, first, stop), emissions, model.states, dynamics)
        steps: Any = given.ask(engine.row_scores, *model.parts)
        scores[now:stop] = steps[now - first :]
        if not steps.min() > -np.inf:
            given.check(emissions)
            row = first + int(np.argmin(steps > -np.inf))
            raise ImpossibleSequenceError(
                f"The data is impossible at {layout.describe(row)} under the fit to earlier rows, "
                "which never show such a value or move. Give `prior=1`, or a later `start`.",
                0,
                row,
            )
        shares.append(given.ask(engine.filtered, *model.parts)[1][now - first :].copy())
    if flawed:
        message = f"The fits at rows {listed(flawed)} collapsed or did not converge."
        warnings.warn(f"{message} Give them more rows, or fewer states.", SojournWarning, 2)
    probabilities = np.vstack([np.full((start, len(model.states)), np.nan), *shares])
    return WalkForward(
        layout.table(probabilities, model.states),
        layout.column(scores, "score"),
        float(scores[start:].sum()),
        models,
    )


class _Window(Layout):
    """Some rows of a longer sequence, which are named by their numbers in that."""

    first = 0

    def describe(self, row: int) -> str:
        return f"row {self.first + row}"


def _between(whole: Arranged, first: int, stop: int) -> Arranged:
    """Some rows, with no trace of the others."""
    layout, labels = _Window(np.array([0, stop - first])), whole.labels
    layout.first = first
    rows = np.arange(first, stop)
    columns = [only(whole.table.column(index), rows) for index in range(whole.table.width)]
    table = Table(columns, len(rows), whole.table.names, whole.table.by_name)
    times = None if whole.times is None else whole.times[first:stop]
    return Arranged(table, layout, labels and only(labels, rows), whole.weights, times)
