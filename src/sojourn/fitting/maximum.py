"""Fitting by the highest point of an objective: find good starts, and take the best to its end."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.excerpts import stays_are_unknown
from sojourn.fitting.methods import METHODS
from sojourn.fitting.objective import Evaluation, Objective
from sojourn.fitting.options import Options
from sojourn.fitting.preparation import reopened
from sojourn.fitting.problem import Outcome, Problem
from sojourn.fitting.runs import Run, Runs
from sojourn.fitting.scratch import Found, Scratch
from sojourn.fitting.space import Space
from sojourn.fitting.stays import UnknownStays
from sojourn.fitting.watch import Watch

# A state with less of a row than this is empty.
_EMPTY = 1e-3


class _End(NamedTuple):
    run: Run
    evaluation: Evaluation
    converged: bool = False
    interrupted: bool = False


def maximum(problem: Problem, rng: np.random.Generator, watch: Watch) -> Outcome:
    model, options = problem.model, problem.options
    kind = UnknownStays if stays_are_unknown(model.parts[1]) else Scratch
    scratch = kind(model, problem.evidence, options.restarts, rng) if model.lacking else None
    space = Space(*model.parts, 1) if scratch is None else scratch.space
    objective, found = problem.objective(space), Found([])
    starts = given_start(problem, space)[None] if scratch is None else scratch.points
    problem.begin(space, starts)
    try:
        if scratch is None:
            found = Found([Run(starts[0], [])])
        else:
            found = scratch.search(objective, options.most_steps, options.method != "em", watch)
        end = _finished(objective, found.runs, options, watch)
    except KeyboardInterrupt:
        if (best := watch.so_far()) is None:
            raise
        end = _interrupted(objective, best)
    is_likelihood = options.prior is None and options.method != "viterbi"
    return Outcome(
        model=problem.model_at(space, end.run.point),
        log_likelihood=float(end.evaluation.scores[0]) if is_likelihood else None,
        history=end.run.history,
        converged=end.converged,
        interrupted=end.interrupted,
        empty=end.evaluation.rows() < _EMPTY * problem.row_weight,
        collapsed=end.evaluation.collapsed()[0],
        starts=found.starts,
        agreeing_starts=found.agreeing,
    )


def given_start(problem: Problem, space: Space) -> Floats:
    """A set number of textbook steps must not be nudged, beyond what a zero needs."""
    model, options = problem.model, problem.options
    if not options.most_steps:
        return space.points(*model.parts)[0]
    textbook = options.method == "em" and options.tolerance == 0
    least = 1e-12 if textbook else 1e-4
    return space.packed(reopened(p, least, textbook).values for p in model.parameters)[0]


def _finished(objective: Objective, starts: list[Run], options: Options, watch: Watch) -> _End:
    """Take the best run to its end, and if it collapses on the way, the next best."""
    hard, ends = options.method == "viterbi", []
    objective = replace(objective, hard=True) if hard else objective
    watch.stage, watch.best = "Converging", None
    for start in starts:
        runs = Runs(objective, start.point[None], watch, [] if hard else start.history[:-1])
        if runs.scores[0] == -np.inf:
            objective.evidence.refuse(*objective.space.parts(runs.points))
        converged = METHODS[options.method](runs, options.most_steps, options.tolerance)
        flaws = int(runs.evaluation.flaws()[0]) if len(starts) > 1 else 0
        ends.append(_End(runs.run(0, flaws), runs.evaluation, converged))
        if flaws <= start.flaws:
            break
    return min(ends, key=lambda end: end.run.rank)


def _interrupted(objective: Objective, best: Run) -> _End:
    """The run may have been on a sample of the rows, and then its history does not apply."""
    evaluation = objective(best.point[None])
    score = float(evaluation.scores[0])
    run = best if np.isclose(best.score, score, rtol=1e-9) else Run(best.point, [score])
    return _End(run, evaluation, interrupted=True)
