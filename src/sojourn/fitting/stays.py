"""The way to a good start for a semi-Markov model whose stays are unknown.

Its own starts can tell states apart by how long they last, but seldom reach very long stays. The
paths of a plain chain show those at once.
"""

from dataclasses import replace

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.fitting.objective import Objective
from sojourn.fitting.runs import Run
from sojourn.fitting.scratch import Found, Scratch
from sojourn.fitting.search import SAME, Search, distinct
from sojourn.fitting.watch import Watch
from sojourn.model.alternatives import drawn
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics, Matrix, SemiMarkov


class UnknownStays(Scratch):
    """Its search is followed by that of a plain chain."""

    def __init__(
        self, model: Model, evidence: Evidence, restarts: int | None, rng: np.random.Generator
    ) -> None:
        super().__init__(model, evidence, restarts, rng)
        emissions, dynamics = model.parts
        plain = Dynamics(dynamics.start, Matrix.parsed(model.states, None, None))
        self._plain = model.assembled(model.states, plain, emissions)

    def search(self, whole: Objective, most_steps: int, accelerated: bool, watch: Watch) -> Found:
        found = super().search(whole, most_steps, accelerated, watch)
        if not self.thorough:
            return found
        watch.stage, best = "Trying the stays of a plain chain", found.runs[0]
        plain = Scratch(self._plain, whole.evidence, None, self.starter.rng)
        # After Ctrl-C, its points would be of no use, so it has a watch of its own.
        question = replace(whole, space=plain.space), most_steps, accelerated, Watch(False)
        points = self._with_stays(plain, plain.search(*question).runs[0].point)
        rival = Search(whole, most_steps, accelerated, watch).contest(self.opened(points), best)[0]
        if rival.rank < (best.flaws, -best.score - SAME):
            return Found(distinct([rival, *found.runs], 3), found.starts)
        return found

    def _on_more_rows(self, whole: Objective, search: Search, runs: list[Run]) -> list[Run]:
        """Rare states are left to the plain chain, which is far quicker to find them."""
        return runs

    def _with_stays(self, plain: Scratch, point: Floats) -> Floats:
        """A drawn path has too many short stays, and the best path too few, so both are tried."""
        (emissions, chain), evidence = plain.space.parts(point[None]), plain.starter.evidence
        paths = [
            drawn(evidence, emissions, chain, 1, self.starter.rng)[0],
            evidence.ask(engine.best_path, emissions, chain)[1],
        ]
        blank: SemiMarkov = self.starter.dynamics.transitions  # type: ignore[assignment]
        chains = (Dynamics(chain.start, blank.started_from(p, evidence.offsets)) for p in paths)
        return np.concatenate([self.space.points(emissions, each) for each in chains])
