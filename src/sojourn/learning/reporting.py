"""From what a method found to the report that its user gets."""

import warnings
from itertools import compress
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.errors import SojournWarning
from sojourn.fitting.ordering import canonical_order
from sojourn.fitting.problem import Outcome, Problem
from sojourn.labels import listed
from sojourn.learning.report import Fit


def reported(problem: Problem, outcome: Outcome, data: Any) -> Fit:
    evidence, options, score = problem.evidence, problem.options, outcome.log_likelihood
    if score is None:
        score = evidence.ask(engine.score, *outcome.model.parts, evidence.weights)
    if problem.model.lacking:
        outcome = _in_canonical_order(problem, outcome)
    model = outcome.model
    empty = tuple(compress(model.states, outcome.empty.tolist()))
    collapsed = tuple(compress(model.states, outcome.collapsed.tolist()))
    unwanted = () if options.method == "variational" else empty
    return Fit(
        model=model,
        log_likelihood=score,
        history=np.array(outcome.history),
        converged=outcome.converged,
        reason=_reason(outcome, options.tolerance),
        n_rows=problem.rows,
        starts=outcome.starts,
        agreeing_starts=outcome.agreeing_starts,
        empty_states=empty,
        collapsed_states=collapsed,
        notes=(*model.parts[0].notes, *_notes_on_states(unwanted, collapsed)),
        _data=data,
        _options=options,
    )


def warn_about(fit: Fit, must_converge: bool) -> None:
    """At the line that called the caller."""
    unfinished = [fit.reason] if must_converge and not fit.converged else []
    for message in (*unfinished, *fit.notes):
        warnings.warn(message, SojournWarning, stacklevel=3)


def _in_canonical_order(problem: Problem, outcome: Outcome) -> Outcome:
    given, prior, (emissions, dynamics) = problem.model, problem.options.prior, outcome.model.parts
    order = unchanged = np.arange(len(given.states))
    if problem.evidence.labels is None and not (prior and prior.by_state):
        order = canonical_order(given, outcome.model)
    if (order != unchanged).any():
        emissions, dynamics = emissions.reordered(order), dynamics.reordered(order)
    return outcome._replace(
        model=given.assembled(given.states, dynamics, emissions.in_canonical_order(given.parts[0])),
        empty=outcome.empty[order],
        collapsed=outcome.collapsed[order],
    )


def _reason(outcome: Outcome, tolerance: float) -> str:
    steps = len(outcome.history) - 1
    if outcome.converged:
        return f"Converged after {steps} steps: the gain fell below {tolerance:g}."
    if outcome.interrupted:
        return f"Interrupted after {steps} steps. This is the best model so far."
    return f"Not converged: the limit of {steps} steps (max_iter) was reached."


def _states(labels: tuple[Any, ...], singular: str, plural: str) -> str:
    return (
        f"States {listed(labels)} {plural}" if labels[1:] else f"State {listed(labels)} {singular}"
    )


def _notes_on_states(empty: tuple[Any, ...], collapsed: tuple[Any, ...]) -> list[str]:
    notes = []
    if empty:
        notes.append(
            f"{_states(empty, 'is', 'are')} empty. Values that no row uses mean nothing. "
            "Try fewer states, or other starting values."
        )
    if collapsed:
        notes.append(
            f"{_states(collapsed, 'has', 'have')} collapsed onto tied values or very few rows, "
            "which inflates the likelihood. Try fewer states, a tied spread, a prior, or another "
            "family."
        )
    return notes
