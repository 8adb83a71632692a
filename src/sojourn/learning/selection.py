"""`sj.select`"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from sojourn import engine
from sojourn.analysis.held_out import held_out_score
from sojourn.analysis.tables import share
from sojourn.errors import SojournError, whole_number
from sojourn.fitting.options import checked_options
from sojourn.fitting.preparation import prepared
from sojourn.fitting.problem import Problem
from sojourn.fitting.solving import solved_in_full
from sojourn.learning.report import Fit
from sojourn.learning.reporting import reported, warn_about
from sojourn.model import HMM
from sojourn.randomness import generator

_CRITERIA = ("bic", "aic", "icl", "held_out")
_COLLAPSED = "collapsed"


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of `sj.select`. It prints as its table.

    Attributes
    ----------
    table : pandas.DataFrame
        Indexed by the number of states, with `log_likelihood`, `n_parameters`, `aic`, `bic`, `icl`,
        `held_out` if that was asked for, and a `note` on a fit that is flawed.
    best : Fit
        Fitted to all the data.
    fits : dict
        The fit for each number of states.
    by : str
        The criterion.
    """

    table: Any
    best: Fit
    fits: dict[int, Fit]
    by: str

    def __repr__(self) -> str:
        count = len(self.best.model.states)
        chosen = f"Best by {self.by}: {count} state{'s' * (count > 1)}."
        return f"{self.table.round(2).to_string()}\n{chosen}"


def select(
    model: Any,
    data: Any,
    states: Iterable[int],
    by: str = "bic",
    *,
    held_out: float = 0.25,
    method: str | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: Any = 0,
    prior: Any = None,
    progress: bool | None = None,
) -> Selection:
    """Fit a model with each number of states, and choose one. A fit that collapsed cannot win.

    Parameters
    ----------
    model : HMM
        With its states left out.
    data : array, list, string, frame or Sequences
    states : sequence of int
        The numbers to try.
    by : {"bic", "aic", "icl", "held_out"}
        "icl" is BIC with a charge for doubt about the best path. "held_out" is the log-likelihood
        of data that a fit did not see.
    held_out : float
        For that, the share to keep back: the end of a single series, or else whole sequences.
    method, restarts, max_iter, tol, seed, prior, progress
        As for `sj.fit`.

    Examples
    --------
    >>> import sojourn as sj
    >>> counts = [1, 0, 2, 1, 1, 0, 29, 31, 30, 35, 26, 30] * 3
    >>> sj.select(sj.HMM(emissions=sj.Poisson()), counts, states=[1, 2, 3]).best.model.states
    (0, 1)
    """
    if not isinstance(model, HMM):
        raise SojournError(
            f"`model` must be an HMM, such as sj.HMM(emissions=sj.Gaussian()), not {model!r:.60}."
        )
    if not isinstance(by, str) or by not in _CRITERIA:
        raise SojournError(f"`by` must be one of {_CRITERIA}, not {by!r:.40}.")
    options, kept_back = checked_options(method, restarts, max_iter, tol, prior), None
    if by == "held_out":
        kept_back = share("held_out", held_out)
    candidates = {count: _with_states(model, count) for count in _counts(states)}
    # Every candidate is tested on the same sequences, even if the seed is a generator.
    split_seed = int(generator(seed).integers(2**63)) if kept_back else 0

    fits, rows = {}, []
    for count, candidate in candidates.items():
        problem = Problem(*prepared(candidate, data), options)
        if kept_back:
            problem.require_in_memory('by="held_out"', "Choose by BIC")
        fit = fits[count] = reported(problem, solved_in_full(problem, seed, progress), data)
        row, note = _criteria(problem, fit), _note(fit)
        if kept_back:
            row["held_out"], collapsed = held_out_score(problem, kept_back, split_seed, progress)
            note = _COLLAPSED if collapsed else note
        rows.append(row | {"note": note})
    table = pd.DataFrame(rows, index=pd.Index(list(fits), name="states"))
    best = fits[_winner(table, by)]
    warn_about(best, options.must_converge)
    return Selection(table, best, fits, by)


def _counts(states: Any) -> list[int]:
    if not isinstance(states, Iterable) or not (counts := list(states)):
        raise SojournError(
            f"`states` must list the numbers to try, such as range(1, 5), not {states!r:.40}."
        )
    return sorted({whole_number("states", count, 1) for count in counts})


def _with_states(model: HMM, count: int) -> HMM:
    try:
        return model.with_states(count)
    except SojournError as error:
        raise SojournError(
            f"The model does not allow states={count}. {error} Choose other `states`, or leave "
            "out of the model any values that imply their number."
        ) from None


def _criteria(problem: Problem, fit: Fit) -> dict[str, Any]:
    evidence = problem.evidence
    with_best_path = evidence.ask(engine.best_path, *fit.model.parts, evidence.weights)[0]
    own = {name: getattr(fit, name) for name in ("log_likelihood", "n_parameters", "aic", "bic")}
    return own | {"icl": fit.bic + 2 * (fit.log_likelihood - with_best_path)}


def _note(fit: Fit) -> str:
    if fit.collapsed_states:
        return _COLLAPSED
    return "not converged" if not fit.converged else "empty state" if fit.empty_states else ""


def _winner(table: Any, by: str) -> int:
    costs = table[by][table["note"] != _COLLAPSED] * (-1 if by == "held_out" else 1)
    if costs.empty:
        raise SojournError(
            "Every fit has a state that collapsed onto tied values or very few rows. Try fewer "
            "states, a tied spread, a prior, or another family."
        )
    if not np.isfinite(costs).any():
        raise SojournError(
            "The held-out data is impossible under every fit: it has a value or a move that the "
            "rest never shows. Give `prior=1`, or choose by BIC."
        )
    return int(costs.idxmin())
