"""The way to a good start for a semi-Markov model whose stays are unknown.

Its own starts can tell states apart by how long they last, but seldom reach very long stays. The
paths of a plain chain show those at once.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.fitting.excerpts import stretch_length
from sojourn.fitting.objective import Objective
from sojourn.fitting.runs import Run
from sojourn.fitting.scratch import Found, Scratch
from sojourn.fitting.search import SAME, Search, distinct
from sojourn.fitting.space import Space
from sojourn.fitting.watch import Watch
from sojourn.model.alternatives import drawn
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics, Matrix, SemiMarkov

# Stretches of a sample show little unless they are this many times as long as the stays.
_STAYS_IN_STRETCH = 4
# On a sample, the optimum that is best for all the rows may lose this much to another.
_CHANCE = 3.0
# States are evident if the average stay has this many rows, and each is this sure of its rows.
_LONG, _SURE = 30, 0.9


class UnknownStays(Scratch):
    """The optimum that a plain chain leads to is the one for its own starts to beat."""

    def __init__(
        self, model: Model, evidence: Evidence, restarts: int | None, rng: np.random.Generator
    ) -> None:
        super().__init__(model, evidence, restarts, rng)
        emissions, dynamics = model.parts
        plain = Dynamics(dynamics.start, Matrix.parsed(model.states, None, None))
        self._plain = model.assembled(model.states, plain, emissions)

    def search(self, whole: Objective, most_steps: int, accelerated: bool, watch: Watch) -> Found:
        if not self.thorough:
            return super().search(whole, most_steps, accelerated, watch)
        search = Search(whole, most_steps, accelerated, watch)
        guided, evident = self._guided(search)
        if evident:
            return guided
        own = self._own(search, guided.runs[0])
        runs = sorted([*own.runs, *guided.runs], key=lambda run: run.rank)
        agreed = own.runs and own.runs[0].score > runs[0].score - SAME
        return (own if agreed else guided)._replace(runs=distinct(runs, 3))

    def _guided(self, search: Search) -> tuple[Found, bool]:
        """Where a plain chain leads, and whether its states are evident.

        A drawn path has too many short stays, and the best path too few, so both are tried.
        """
        rng, whole = self.starter.rng, search.objective
        plain = Scratch(self._plain, whole.evidence, None, rng)
        # After Ctrl-C, its points would be of no use, so it has a watch of its own.
        limits = search.most_steps, search.accelerated, Watch(False)
        found = plain.search(replace(whole, space=plain.space), *limits)
        evidence, parts = plain.starter.evidence, plain.space.parts(found.runs[0].point[None])
        blank, starts = cast(SemiMarkov, self.starter.dynamics.transitions), []
        for path in (drawn(evidence, *parts, 1, rng)[0], evidence.ask(engine.best_path, *parts)[1]):
            chain = Dynamics(parts[1].start, blank.started_from(path, evidence.offsets))
            starts.append(Run(self.space.points(parts[0], chain)[0], []))
        search.watch.stage = "Trying the stays of a plain chain"
        runs = distinct(search.contest(self._opened(starts)), 3)
        return found._replace(runs=runs), _are_evident(evidence.ask(engine.smoothed, *parts)[1])

    def _own(self, search: Search, known: Run) -> Found:
        """What its own starts come to. Ctrl-C must not lose the `known` optimum to a worse one."""
        try:
            return self._from_sample(search, known) if self._sampled else self._tried(search)
        except KeyboardInterrupt:
            best = search.watch.best
            if self._sampled or best is None or known.rank < best.rank:
                search.watch.best = known
            raise

    def _from_sample(self, search: Search, known: Run) -> Found:
        """Only what rivals the `known` optimum is taken on to all the rows."""
        rows, (emissions, chain) = self.starter.evidence, self.space.parts(known.point[None])
        stays = cast(SemiMarkov, chain.transitions)
        # Sequences that are shorter than a stretch are taken whole, and hide nothing.
        stretch = max(rows.rows / (len(rows.offsets) - 1), stretch_length(self.starter.dynamics))
        if self.excerpts.large and stays.mean_stays(None).max() * _STAYS_IN_STRETCH > stretch:
            return Found([])
        # No stay outlasts its stretch, which spares a wild start most of its ages.
        space = Space(emissions, Dynamics(chain.start, stays.within(rows.offsets)), 1)
        sample = replace(search, objective=replace(search.objective, space=space, evidence=rows))
        level, found = sample.contest(self._opened([known]))[0].score, self._tried(sample)
        rivals = [
            run
            for run in found.runs
            if run.score > level - _CHANCE and abs(run.score - level) > 10 * SAME
        ]
        search.watch.stage = "Fitting all the rows"
        return found._replace(runs=search.contest(self._opened(rivals), known) if rivals else [])


def _are_evident(smoothed: Floats) -> bool:
    """Whether a plain chain finds long stays, and leaves little doubt of which rows are whose.

    A stay's length then weighs little beside its rows, so no other start is worth its many ages.
    A state of a few rows may be only spare, so each is given one more row that it is not sure of.
    """
    stays = 1 + np.count_nonzero(np.diff(smoothed.argmax(axis=1)))
    sureness = (smoothed**2).sum(axis=0) / (smoothed.sum(axis=0) + 1)
    return bool(len(smoothed) >= _LONG * stays and sureness.min() >= _SURE)
