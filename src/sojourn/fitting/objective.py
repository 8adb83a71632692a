"""What a fit maximises: the log-likelihood, plus the log-prior if there is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions import Emissions
from sojourn.engine.threads import in_parallel
from sojourn.fitting.checkpoint import NOWHERE, Arrays, Checkpoint
from sojourn.fitting.prior import Prior
from sojourn.fitting.space import Space
from sojourn.model.evidence import Evidence
from sojourn.parameters import DISTRIBUTION, Parameter, Slope
from sojourn.records import Record
from sojourn.transitions import Counts, Dynamics, Given, Matrix, SemiMarkov

# The nanoseconds that Python takes over a step of one model on long data.
_OVERHEAD = 700_000


def step_work(states: int, emission_cost: float) -> float:
    """Roughly the nanoseconds that a row takes in the E-step of a stack of sixteen models."""
    return 30 + states * (20 + 3 * emission_cost + states)


@dataclass(slots=True, eq=False)
class Expectation(Record):
    """The E-step of one model or a stack. `first` is the weight of first rows in each state."""

    emissions: Emissions
    dynamics: Dynamics
    scores: Any
    counts: Counts
    statistics: Any
    first: Floats


class Evaluation:
    """The objective at some points, and all else that their E-steps show."""

    def __init__(self, space: Space, expectations: list[Expectation], counted: bool) -> None:
        """`counted` says that no row weighs less than 1, so that a small weight means few rows."""
        self.space, self.expectations, self._counted = space, expectations, counted
        self.scores: Floats = np.fmax(_joined([e.scores for e in expectations]), -np.inf)

    def maximised(self) -> Floats:
        """Where an M-step goes from each point."""
        return _joined(
            [
                self.space.packed(
                    e.dynamics.maximised(e.counts) + e.emissions.maximised(e.statistics)
                )
                for e in self.expectations
            ]
        )

    def slope(self) -> Slope:
        slopes = [
            e.dynamics.slopes(e.counts) + e.emissions.slopes(e.statistics)
            for e in self.expectations
        ]
        halves = ([self.space.packed(half) for half in zip(*each, strict=True)] for each in slopes)
        return Slope(
            *(
                np.nan_to_num(_joined(half), posinf=0, neginf=0)
                for half in zip(*halves, strict=True)
            )
        )

    def collapsed(self) -> Any:
        """(points, states): whether the likelihood owes anything to a state's being degenerate."""
        flags = [
            e.emissions.collapsed() | (self._counted and e.emissions.starved(e.statistics))
            for e in self.expectations
        ]
        sizes = [len(e.scores) for e in self.expectations]
        return _joined(list(map(self.space.by_model, flags, sizes, strict=True)))

    def flaws(self) -> Ints:
        return self.collapsed().sum(axis=1)

    def rows(self) -> Floats:
        """The weight of all rows in each state, at the first point."""
        found = self.expectations[0]
        return (found.first + found.dynamics.transitions.arrivals(found.counts.moves))[0]

    def in_full(self) -> list[Any]:
        return [self.scores, self.maximised(), *self.slope(), self.collapsed(), self.rows()]


class _Recalled(Evaluation):
    """An evaluation that was worked out `in_full` and kept."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self.scores, self._maximised, *self._slope, self._collapsed, self._rows = arrays

    def maximised(self) -> Floats:
        return self._maximised

    def slope(self) -> Slope:
        return Slope(*self._slope)

    def collapsed(self) -> Any:
        return self._collapsed

    def rows(self) -> Floats:
        return self._rows


def _joined(arrays: Any) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass(frozen=True)
class Objective:
    """With `hard`, each point is judged by its best path alone: Viterbi training."""

    space: Space
    evidence: Evidence
    prior: Prior | None = None
    imagined: Evidence | None = None
    hard: bool = False
    checkpoint: Checkpoint = NOWHERE

    @cached_property
    def work(self) -> float:
        """Roughly the nanoseconds of an E-step for a stack of sixteen models."""
        states = self.space.dynamics.states
        return self.evidence.rows * step_work(states, self.space.emissions.cost)

    def one_by_one(self, models: int) -> bool:
        """Whether models are quicker in turn, each in all the lanes and threads, than stacked."""
        if self.evidence.in_blocks:
            return True
        dynamics, offsets = self.space.dynamics, self.evidence.offsets
        states = dynamics.states ** (1 + self.space.emissions.earlier_states)
        stackable = dynamics.transitions.can_stack(int(offsets[-1]), models)
        stackable = stackable and engine.can_stack(states, offsets)
        stackable = stackable and not self.space.emissions.reach(self.evidence.x)
        return not stackable or models * (self.work / 28 + _OVERHEAD) < self.work * -(-models // 32)

    def __call__(self, points: Floats) -> Evaluation:
        if not self.checkpoint.kept:
            return self.evaluated(points)
        return _Recalled(self.recalled([points], lambda: self.evaluated(points).in_full()))

    def recalled(self, question: list[Any], answer: Callable[[], Arrays]) -> Arrays:
        """Through the checkpoint, which also holds answers about other rows."""
        return self.checkpoint.recalled([self.evidence.rows, self.hard, *question], answer)

    def evaluated(self, points: Floats) -> Evaluation:
        if len(points) == 1 or not self.one_by_one(len(points)):
            return Evaluation(self.space, [self._expect(points)], self._counted)
        # A semi-Markov chain seldom forgets soon enough for one model to use several threads.
        apart = isinstance(self.space.dynamics.transitions, SemiMarkov)
        each: Any = in_parallel if apart and not self.evidence.in_blocks else map
        return Evaluation(self.space, list(each(self._expect, points[:, None])), self._counted)

    @cached_property
    def _counted(self) -> bool:
        weights = self.evidence.weights
        return weights is None or not ((weights > 0) & (weights < 1)).any()

    def _expect(self, points: Floats) -> Expectation:
        evidence, (emissions, dynamics) = self.evidence, self.space.parts(points)
        if self.hard:
            evidence = evidence._replace(
                labels=evidence.ask(engine.best_path, emissions, dynamics)[1]
            )
        found = self._with_prior(_e_step(evidence, emissions, dynamics))
        if (recentred := emissions.recentred(found.statistics)) is not None:
            return self._with_prior(_e_step(evidence, recentred, dynamics))
        return found

    def _with_prior(self, found: Expectation) -> Expectation:
        if (prior := self.prior) is None:
            return found
        emissions, dynamics, states = found.emissions, found.dynamics, found.dynamics.states
        scores, statistics = found.scores, found.statistics
        if self.imagined is not None:
            ones = np.ones((len(scores), states))
            start = Given(Parameter("", DISTRIBUTION, ones))
            anywhere = Matrix(states, Parameter("", DISTRIBUTION, ones.repeat(states, 0)))
            imagined = _e_step(self.imagined, emissions, Dynamics(start, anywhere))
            scores, statistics = scores + imagined.scores, statistics + imagined.statistics
        counts, for_chain = dynamics.with_counts(found.counts, prior.initial, prior.transitions)
        statistics, by_state = emissions.with_counts(statistics, prior.emissions, states)
        scores = scores + for_chain + self.space.by_model(by_state, len(scores)).sum(axis=1)
        return found._replace(scores=scores, counts=counts, statistics=statistics)


def _e_step(evidence: Evidence, emissions: Emissions, dynamics: Dynamics) -> Expectation:
    question: Any = engine.expect_stack if dynamics.chain.stacked else engine.expect
    scores, (first, moves, statistics) = evidence.ask(
        question, emissions, dynamics, evidence.weights
    )
    first, others = first.reshape(-1, dynamics.states), []
    if evidence.is_mixed(dynamics):
        statistics, *others = statistics
    if isinstance(dynamics.transitions, Matrix):
        moves = moves.reshape(-1, dynamics.states)
        moves = np.column_stack([moves, others.pop(0)]) if dynamics.ends else moves
    counts = Counts(others[0] if dynamics.start.varies else first, moves)
    return Expectation(emissions, dynamics, np.array(scores, ndmin=1), counts, statistics, first)
