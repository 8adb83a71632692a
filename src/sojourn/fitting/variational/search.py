"""Finding the highest bound: several starts, and then the winner with fewer states."""

from typing import NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.maximum import given_start
from sojourn.fitting.methods import has_settled
from sojourn.fitting.problem import Outcome, Problem
from sojourn.fitting.scratch import Scratch
from sojourn.fitting.search import SAME
from sojourn.fitting.space import Space
from sojourn.fitting.variational.bound import Bound, Statistics, Step
from sojourn.fitting.watch import Watch

_STARTS = 8
# Rivals are compared once a step gains less than this, or after this many steps.
_ROUGH_GAIN, _ROUGH_STEPS = 1e-3, 150
# The prior leaves every state a trace of the data, so one with less of a row than this is empty.
_EMPTY = 0.5


class _Run(NamedTuple):
    history: list[float]
    last: Step
    converged: bool = False


class _Search:
    """`best` is always a finished step, for Ctrl-C's sake."""

    def __init__(self, bound: Bound, problem: Problem, watch: Watch) -> None:
        self.bound, self.options, self.watch = bound, problem.options, watch
        self.least_rows = _EMPTY * problem.row_weight
        self.best: _Run | None = None
        self.rivals: list[float] = []

    def run(self, starts: Floats) -> None:
        self.watch.stage = "Trying starts"
        for start in starts:
            run = self._rough(self.bound.start(start))
            self.rivals.append(run.last.bound)
            if self.best is None or run.last.bound > self.best.last.bound:
                self.best = run
        assert self.best is not None
        self.watch.stage = "Emptying states"
        while self._has_steps(self.best) and (leaner := self._leaner(self.best)):
            self.best = leaner
        self.watch.stage = "Converging"
        while self._has_steps(self.best) and not self.best.converged:
            self.best = self._advanced(self.best, self.options.tolerance)

    def _has_steps(self, run: _Run) -> bool:
        return len(run.history) <= self.options.most_steps

    def _advanced(self, run: _Run, tolerance: float) -> _Run:
        step = self.bound.step(run.last.statistics)
        self.watch.tell(len(run.history), step.bound)
        settled = has_settled(run.last.bound, step.bound, tolerance)
        return _Run([*run.history, step.bound], step, settled)

    def _rough(self, statistics: Statistics) -> _Run:
        step = self.bound.step(statistics)
        run = _Run([step.bound], step)
        while self._has_steps(run) and len(run.history) < _ROUGH_STEPS and not run.converged:
            run = self._advanced(run, _ROUGH_GAIN)
        return run._replace(converged=False)

    def _leaner(self, run: _Run) -> _Run | None:
        """Steps alone are slow to part two states that share one's work, so try each state's
        removal. One that raises the bound counts as a single step."""
        statistics = run.last.statistics
        used = [k for k in np.argsort(statistics.rows) if statistics.rows[k] >= self.least_rows]
        for state in used if len(used) > 1 else ():
            last = self._rough(statistics.without(state)).last
            if last.bound > run.last.bound + SAME:
                return _Run([*run.history, last.bound], last)
        return None


def variational(problem: Problem, rng: np.random.Generator, watch: Watch) -> Outcome:
    model, restarts = problem.model, problem.options.restarts
    if model.lacking:
        scratch = Scratch(model, problem.evidence, _STARTS if restarts is None else restarts, rng)
        space, starts = scratch.space, scratch.points
    else:
        space = Space(*model.parts, 1)
        starts = given_start(problem, space)[None]
    problem.begin(space, starts)
    search, interrupted = _Search(Bound(problem, space, starts[0]), problem, watch), False
    try:
        search.run(starts)
    except KeyboardInterrupt:
        if search.best is None:
            raise
        interrupted = True
    assert search.best is not None
    history, last, converged = search.best
    return Outcome(
        model=problem.model_at(space, space.packed(last.values)[0]),
        log_likelihood=None,
        history=history,
        converged=converged,
        interrupted=interrupted,
        empty=last.statistics.rows < search.least_rows,
        collapsed=np.zeros(len(model.states), bool),
        starts=len(starts),
        agreeing_starts=max(1, sum(bound > last.bound - SAME for bound in search.rivals)),
    )
