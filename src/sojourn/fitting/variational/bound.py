"""The variational step (Beal's, for hidden Markov models).

Given expected statistics, the best posterior q over the parameters is conjugate. The E-step then
runs with exp E log p in place of each probability p, and the bound is its score less KL(q ‖ prior).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, log
from sojourn.fitting.problem import Problem
from sojourn.fitting.space import Space
from sojourn.fitting.variational.conjugates import dirichlet
from sojourn.fitting.variational.scope import check_chain, conjugates_of


class Statistics(NamedTuple):
    """Expected first states (1, K), moves (K, K), and each family's sums (K, features)."""

    first: Floats
    moves: Floats
    families: Sequence[Floats]

    @property
    def rows(self) -> Floats:
        """The weight of the data in each state."""
        return self.first[0] + self.moves.sum(axis=0)

    def without(self, state: int) -> Statistics:
        kept = np.arange(len(self.moves)) != state
        families = [sums * kept[:, None] for sums in self.families]
        return Statistics(self.first * kept, self.moves * np.outer(kept, kept), families)


class Step(NamedTuple):
    """A posterior's bound and estimates, and the statistics that are expected under it."""

    bound: float
    values: list[Floats]
    statistics: Statistics


class Bound:
    """`point` is any in the space. It supplies the shapes, and the values that are fixed."""

    def __init__(self, problem: Problem, space: Space, point: Floats) -> None:
        emissions, dynamics = space.parts(point[None])
        check_chain(problem, dynamics.parameters)
        self.space, self.evidence, self.states = space, problem.evidence, dynamics.states
        self.chain, self.families = dynamics.parameters, conjugates_of(emissions, self.evidence)
        self.checkpoint = problem.checkpoint

    def start(self, point: Floats) -> Statistics:
        """Those that an ordinary model expects."""
        emissions, dynamics = self.space.parts(point[None])
        silent = [family.source(np.zeros((self.states, family.size))) for family in self.families]
        sources = [*silent, emissions.source(self.evidence.x)]
        score, first, moves, *families = self._expect(dynamics.chain, sources)
        if not score > -np.inf:
            self.evidence.refuse(emissions, dynamics)
        return Statistics(first, moves, families)

    def step(self, statistics: Statistics) -> Step:
        first, moves = (
            dirichlet(parameter, counts, 1 / self.states)
            for parameter, counts in zip(self.chain, statistics[:2], strict=True)
        )
        posteriors = [first, moves]
        sources = []
        for family, sums in zip(self.families, statistics.families, strict=True):
            posteriors.append(family.posterior(sums))
            sources.append(family.source(posteriors[-1].weights))
        chain = engine.MatrixChain(np.exp(first.weights[0]), np.exp(moves.weights))
        score, starts, pairs, *families = self.checkpoint.recalled(
            [posterior.weights for posterior in posteriors], lambda: self._expect(chain, sources)
        )
        bound = score - sum(posterior.divergence for posterior in posteriors)
        values = [*each.values for each in posteriors]
        return Step(float(bound), values, Statistics(starts, pairs, families))

    def _expect(self, chain: engine.Chain, sources: list[engine.Source]) -> list[Any]:
        """The score, and then the arrays of `Statistics`."""
        evidence, cache = self.evidence, dict[str, Any]()
        if (labels := evidence.labels) is not None:
            known = engine.table(log(np.eye(self.states)))
            sources = [*sources, lambda rows: engine.Block(known, labels[rows, None], np.sum)]

        def source(rows: Any) -> engine.Block:
            blocks = [each(rows) for each in sources]
            return engine.together(blocks, lambda sums: Bundle(sums[: len(self.families)]), cache)

        score, (first, moves, sums) = engine.expect(
            chain, source, evidence.offsets, evidence.weights
        )
        return [score, first[None], moves, *sums]
