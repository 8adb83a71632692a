"""The way to a good start for a model that lacks values."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.large import excerpts_of
from sojourn.fitting.objective import Objective
from sojourn.fitting.preparation import reopened
from sojourn.fitting.runs import Run
from sojourn.fitting.search import SAME, Search, distinct, effort
from sojourn.fitting.space import Space
from sojourn.fitting.starts import Starter
from sojourn.fitting.watch import Watch
from sojourn.model import MarkovChain
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence

_SLOW_STEPS = 25
# Merging and splitting weighs every pair of states.
_SEARCHED_STATES = 300


class Found(NamedTuple):
    """Runs to finish, best first, and how many of how many starts reached the best."""

    runs: list[Run]
    starts: int = 1
    agreeing: int = 1


def _agreeing(runs: list[Run], best: Run) -> int:
    return sum(run.flaws == best.flaws and run.score > best.score - SAME for run in runs)


class Scratch:
    """Makes the starts at once, since they settle the form of the model's `space`."""

    def __init__(
        self, model: Model, evidence: Evidence, restarts: int | None, rng: np.random.Generator
    ) -> None:
        emissions, dynamics = model.parts
        # Integrating gaps out is slow, so only the best runs are taken on to that.
        if gaps := not evidence.in_blocks and emissions.reach(evidence.x):
            x = emissions.without_gaps(evidence.x)
            evidence = evidence._replace(x=x, encoded=emissions.encode(x))
        self.excerpts = excerpts_of(evidence, dynamics, rng)
        self._sampled = self.excerpts.large or bool(gaps)
        self.starter = Starter(emissions, dynamics, self.excerpts.sample(), rng)
        known = evidence.labels is not None and not np.isnan(evidence.labels).any()
        nothing_hidden = known or dynamics.states == 1 or isinstance(model, MarkovChain)
        # Given all else, the likelihood has one optimum in `initial`.
        nothing_hidden = nothing_hidden or model.lacking == ["initial"]
        self.thorough = (
            restarts is None and not nothing_hidden and dynamics.states <= _SEARCHED_STATES
        )
        if restarts is None:
            rows = len(self.starter.evidence.x)
            stackable = dynamics.transitions.can_stack(rows, 16)
            restarts = effort(rows, dynamics.states, emissions.cost) if stackable else 16
            restarts = 1 if nothing_hidden and not emissions.hides_more else restarts
        stack = self.starter.starts(max(restarts, 1))
        self.space = Space(*stack, max(restarts, 1))
        self.points = self.space.points(*stack)

    def search(self, whole: Objective, most_steps: int, accelerated: bool, watch: Watch) -> Found:
        if len(self.points) == 1:
            return Found([Run(self.points[0], [])])
        sample = replace(whole, evidence=self.starter.evidence)
        found = self._tried(search := Search(sample, most_steps, accelerated, watch))
        if not self._sampled:
            return found
        runs = found.runs
        if self.thorough and self.excerpts.large:
            watch.stage = "Looking for rare states"
            runs = self._on_more_rows(whole, search, runs)
        watch.stage, watch.best = "Fitting all the rows", None
        runs = replace(search, objective=whole).contest(self._opened(distinct(runs, 3)))
        return found._replace(runs=distinct(runs, 3))

    def _tried(self, search: Search) -> Found:
        """What its starts and their neighbours come to."""
        count, starter = len(self.points), self.starter
        search.watch.stage = f"Trying {count} starts"
        runs = first = search.contest(self.points)
        if self.thorough:
            search.watch.stage = "Merging and splitting states"
            # An optimum that many starts find is seldom bettered.
            rare = _agreeing(first, first[0]) < count / 4
            patience = 1 + rare * min(starter.states // 2, 5)
            runs = search.improved(runs, starter, max(count // 2, min(count, 32)), patience)
        return Found(distinct(runs, 3), count, max(1, _agreeing(first, runs[0])))

    def _on_more_rows(self, whole: Objective, search: Search, runs: list[Run]) -> list[Run]:
        """A fit that was slow has states that overlap, which few rows cannot tell apart."""
        points, old = self._opened(runs), self.starter
        slow = np.sum(np.array(runs[0].history) < runs[0].score - 0.1) > _SLOW_STEPS
        times = 4 if slow else 1
        evidence = self.excerpts.with_extremes(times, *self.space.parts(points[:1]))
        search.watch.best = None
        search = replace(search, objective=replace(whole, evidence=evidence))
        many = old.states > 8
        starter = Starter(old.emissions, old.dynamics, evidence, old.rng)
        return search.improved(search.contest(points), starter, 16 + 16 * many, 1 + many)

    def _opened(self, runs: list[Run]) -> Floats:
        """Other rows may need what a sample never showed, and may begin in any state."""
        points = np.array([run.point for run in runs])
        parameters = (p._replace(learnt=True) for p in self.space.parameters(points))
        return self.space.packed(
            reopened(p, 0.5 if p.name == "initial" else 1e-5).values for p in parameters
        )
