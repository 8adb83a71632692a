"""`sj.fit`"""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.errors import SojournError, SojournWarning, whole_number
from sojourn.fitting.methods import METHODS
from sojourn.fitting.objective import Evaluation, Objective
from sojourn.fitting.ordering import canonical_order
from sojourn.fitting.preparation import prepared, reopened
from sojourn.fitting.prior import as_prior
from sojourn.fitting.report import Fit, notes_on_states
from sojourn.fitting.runs import Run, Runs
from sojourn.fitting.scratch import Found, Scratch
from sojourn.fitting.space import Space
from sojourn.fitting.watch import Watch
from sojourn.model.base import Model
from sojourn.randomness import generator

_MOST_STEPS, _MOST_RESTARTS = 5000, 100_000
# A state with less of a row than this is empty.
_EMPTY = 1e-3


def fit(
    model: Any,
    data: Any,
    method: str | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: Any = 0,
    *,
    prior: Any = None,
    progress: bool | None = None,
) -> Fit:
    """Learn a model's values from data, and return a report that holds the new model.

    Values that are left out are learnt from scratch, from many starts. Those that are given are
    where the fit starts, and those in `sj.fixed` stay. Ctrl-C returns the best model so far.

    Parameters
    ----------
    model : HMM or MarkovChain
    data : array, list, string, frame or Sequences
    method : {"auto", "em", "direct", "viterbi"}, optional
        By default, accelerated EM and then quasi-Newton steps. "em" is plain Baum-Welch, "direct"
        is quasi-Newton, and "viterbi" fits the best path instead of the likelihood.
    restarts : int, optional
        The number of starts. By default it is 16 to 96, and the best is then improved by merging
        and splitting states. A model with all its values given has just that one start.
    max_iter : int, optional
        The most steps that a run may take; by default 5000.
    tol : float, optional
        Stop when a step gains less than this in log-likelihood; by default 1e-8. 0 never stops.
    seed : int or numpy.random.Generator
    prior : float or Prior, optional
        A number is a pseudo-count for every probability. By default there is no prior.
    progress : bool, optional
        By default, a fit that takes over two seconds shows a bar in a terminal or notebook.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), [-1, 0, 1, 9, 10, 11])
    >>> fit.converged, round(fit.log_likelihood, 4)
    (True, -9.2068)
    >>> fit.model.viterbi([-1, 0, 1, 9, 10, 11]).states
    array([0, 0, 0, 1, 1, 1])
    """
    method = "auto" if method is None else method
    if not isinstance(method, str) or method not in METHODS:
        raise SojournError(f"`method` must be one of {tuple(METHODS)}, not {method!r:.40}.")
    tol = 1e-8 if tol is None else tol
    if not isinstance(tol, Real) or not tol >= 0:
        raise SojournError(f"`tol` must be a number that is not negative, not {tol!r:.40}.")
    most_steps = _MOST_STEPS if max_iter is None else whole_number("max_iter", max_iter)
    restarts = None if restarts is None else whole_number("restarts", restarts, 0, _MOST_RESTARTS)

    watch = Watch(progress)
    try:
        with np.errstate(all="ignore"):  # Trial points may overflow. They are then rejected.
            fitter = _Fitter(model, data, method, most_steps, float(tol), watch)
            result = fitter.fit(restarts, seed, prior)
    finally:
        watch.close()
    if (not result.converged and max_iter is None and tol > 0) or fitter.interrupted:
        warnings.warn(result.reason, SojournWarning, stacklevel=2)
    for note in result.notes:
        warnings.warn(note, SojournWarning, stacklevel=2)
    return result


class _Fitter:
    def __init__(
        self, model: Any, data: Any, method: str, most_steps: int, tolerance: float, watch: Watch
    ) -> None:
        self.model, self.evidence = prepared(model, data)
        self.method, self.most_steps, self.tolerance = method, most_steps, tolerance
        self.watch, self.interrupted = watch, False
        observed: Any = self.model.parts[0].observed(self.evidence.x)
        weights = self.evidence.weights
        if weights is not None:
            observed = np.add.reduceat(observed, self.evidence.offsets[:-1], dtype=int) * weights
        self.rows = int(np.count_nonzero(observed)) if weights is None else float(observed.sum())
        if not self.rows:
            raise SojournError("Every value in the data is missing, so there is nothing to fit.")

    def fit(self, restarts: int | None, seed: Any, prior: Any) -> Fit:
        model, prior, scratch = self.model, as_prior(prior), None
        if model.lacking:
            scratch = Scratch(model, self.evidence, restarts, generator(seed))
        space = Space(*model.parts, 1) if scratch is None else scratch.space
        imagined = prior and prior.imagined(model.parts[0], len(model.states))
        objective = Objective(space, self.evidence, prior, imagined)
        found = Found([])
        try:
            if scratch is None:
                found = Found([Run(self._given(space), [])])
            else:
                found = scratch.search(objective, self.most_steps, self.method != "em", self.watch)
            run, evaluation, converged = self._finish(objective, found.runs)
        except KeyboardInterrupt:
            if (best := self.watch.so_far()) is None:
                raise
            evaluation, converged = objective(best.point[None]), False
            # The run may have been on a sample of the rows.
            on_all = np.isclose(best.score, evaluation.scores[0], rtol=1e-9)
            run = best if on_all else Run(best.point, [float(evaluation.scores[0])])
            self.interrupted = True
        return self._report(objective, run, evaluation, converged, found)

    def _given(self, space: Space) -> Any:
        """A set number of textbook steps must not be nudged, beyond what a zero needs."""
        textbook = self.method == "em" and self.tolerance == 0
        least = 1e-12 if textbook else 1e-4
        parameters = self.model.parameters if self.most_steps else ()
        arrays = [reopened(p, least, textbook).values for p in parameters]
        return (space.packed(arrays) if arrays else space.points(*self.model.parts))[0]

    def _finish(self, objective: Objective, runs: list[Run]) -> tuple[Run, Evaluation, bool]:
        """Take the best run to its end, and if it collapses on the way, the next best."""
        hard, results = self.method == "viterbi", []
        self.watch.stage, self.watch.best = "Converging", None
        for start in runs:
            earlier = [] if hard else start.history[:-1]
            last = Runs(
                replace(objective, hard=hard) if hard else objective,
                start.point[None],
                self.watch,
                earlier,
            )
            if last.scores[0] == -np.inf:
                self.evidence.refuse(*objective.space.parts(last.points))
            converged = METHODS[self.method](last, self.most_steps, self.tolerance)
            flaws = int(last.evaluation.flaws()[0]) if len(runs) > 1 else 0
            results.append((last.run(0, flaws), last.evaluation, converged))
            if flaws <= start.flaws:
                break
        return min(results, key=lambda result: result[0].rank)

    def _report(
        self, objective: Objective, run: Run, evaluation: Evaluation, converged: bool, found: Found
    ) -> Fit:
        given, space = self.model, objective.space
        parameters = [
            p.holding(p.values.copy(), learnt=True) for p in space.parameters(run.point[None])
        ]
        emissions, dynamics = space.holding(parameters, on_trial=False)
        fitted: Model = given.assembled(given.states, dynamics, emissions)
        score = float(evaluation.scores[0])
        if objective.prior is not None or self.method == "viterbi":
            score = self.evidence.ask(engine.score, emissions, dynamics, self.evidence.weights)

        unit = self.rows / len(self.evidence.x) if self.evidence.weights is not None else 1
        flags = evaluation.expectations[0].rows < _EMPTY * min(unit, 1), evaluation.collapsed()[0]
        if given.lacking:
            order = np.arange(len(given.states))
            if self.evidence.labels is None and not (objective.prior and objective.prior.by_state):
                order = canonical_order(given, fitted)
            if (order != np.arange(len(order))).any():
                emissions, dynamics = emissions.reordered(order), dynamics.reordered(order)
            fitted = given.assembled(
                given.states, dynamics, emissions.in_canonical_order(given.parts[0])
            )
            flags = flags[0][order], flags[1][order]
        empty, collapsed = (tuple(given.states[k] for k in np.flatnonzero(each)) for each in flags)

        steps = len(run.history) - 1
        if converged:
            reason = f"Converged after {steps} steps: the gain fell below {self.tolerance:g}."
        elif self.interrupted:
            reason = f"Interrupted after {steps} steps. This is the best model so far."
        else:
            reason = f"Not converged: the limit of {steps} steps (max_iter) was reached."
        return Fit(
            model=fitted,
            log_likelihood=score,
            history=np.array(run.history),
            converged=converged,
            reason=reason,
            n_parameters=sum(parameter.free_count for parameter in parameters),
            n_rows=self.rows,
            starts=found.starts,
            agreeing_starts=found.agreeing,
            empty_states=empty,
            collapsed_states=collapsed,
            notes=(*emissions.notes, *notes_on_states(empty, collapsed)),
        )
