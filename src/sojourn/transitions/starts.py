"""The distribution at a sequence's first row: given, stationary, or by covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, Ints, log
from sojourn.data import Arranged
from sojourn.errors import SojournError
from sojourn.parameters import Parameter, Slope, distributions
from sojourn.parameters.parsing import as_marked
from sojourn.transitions import long_run
from sojourn.transitions.logit import Logit


@dataclass(frozen=True)
class Start:
    """The stationary start, which has no parameters. The other kinds override what differs.

    Counts of first states are (chains, K).
    """

    varies: ClassVar[bool] = False

    @property
    def own(self) -> tuple[Parameter, ...]:
        return ()

    @property
    def covariates(self) -> tuple[Any, ...]:
        return ()

    def holding(self, parameters: Sequence[Parameter]) -> Self:
        return self

    def argument(self) -> Any:
        return "stationary"

    def probabilities(self, transitions: Any) -> Any:
        return None if transitions.lacking else long_run.stationary(transitions.stack)

    def reordered(self, order: Ints) -> Self:
        return self

    def for_data(self, arranged: Arranged) -> Self:
        return self

    def drivers(self, arranged: Arranged) -> Any:
        return None

    def logs_given(self, drivers: Floats) -> Floats:
        raise NotImplementedError

    def started(self, counts: Floats) -> Self:
        return self

    def resembling(self, counts: Floats) -> Self:
        return self.started(counts)

    def pulling(self, moves: Any, first: Floats, transitions: Any, initial: Floats) -> Any:
        """The statistics of the transitions, with what the first states add to them."""
        return moves + long_run.first_as_moves(transitions.stack, initial, first).reshape(
            moves.shape
        )

    def maximised(self, first: Any) -> list[Floats]:
        return []

    def slopes(self, first: Any) -> list[Slope]:
        return []

    def with_counts(self, first: Any, counts: Any) -> tuple[Any, Any]:
        return first, 0.0


@dataclass(frozen=True)
class _Independent(Start):
    def pulling(self, moves: Any, first: Floats, transitions: Any, initial: Floats) -> Any:
        return moves


@dataclass(frozen=True)
class Given(_Independent):
    """`first` is (1, K) for each chain."""

    first: Parameter

    @property
    def own(self) -> tuple[Parameter, ...]:
        return (self.first,)

    def holding(self, parameters: Sequence[Parameter]) -> Self:
        return type(self)(parameters[0])

    def argument(self) -> Any:
        return as_marked(self.first.mapped(np.ravel))

    def probabilities(self, transitions: Any) -> Any:
        return self.first.values

    def reordered(self, order: Ints) -> Self:
        return self.holding([self.first.mapped(lambda values: values[:, order])])

    def started(self, counts: Floats) -> Self:
        return self.holding([distributions.started(self.first, counts)])

    def resembling(self, counts: Floats) -> Self:
        return self.holding([distributions.moved_to(self.first, counts)])

    def maximised(self, first: Floats) -> list[Floats]:
        return [distributions.most_likely(self.first, first)]

    def slopes(self, first: Floats) -> list[Slope]:
        return [distributions.slope(self.first, first)]

    def with_counts(self, first: Floats, counts: Any) -> tuple[Floats, Any]:
        added = distributions.pseudo_counts("initial", counts, (1, first.shape[1]), len(first))
        return first + added, distributions.log_probability(self.first, added)


@dataclass(frozen=True)
class ByCovariates(_Independent):
    """To the engine, every state is as likely, and the rest is evidence about each first row."""

    logit: Logit
    varies = True

    @property
    def own(self) -> tuple[Parameter, ...]:
        return self.logit.own

    @property
    def covariates(self) -> tuple[Any, ...]:
        return self.logit.covariates

    def holding(self, parameters: Sequence[Parameter]) -> Self:
        return replace(self, logit=self.logit.holding(parameters))

    def argument(self) -> Logit:
        return self.logit

    def probabilities(self, transitions: Any) -> Any:
        values, states = self.own[0].values, self.logit.states
        return None if values is None else np.full((len(values), states), 1 / states)

    def reordered(self, order: Ints) -> Self:
        return replace(self, logit=self.logit.reordered(order))

    def for_data(self, arranged: Arranged) -> Self:
        return replace(self, logit=self.logit.for_data(arranged))

    def drivers(self, arranged: Arranged) -> Floats:
        return self.logit.drivers(arranged)

    def logs_given(self, drivers: Floats) -> Floats:
        return self._logs(self.logit.moves(drivers, 1))[0]

    def _logs(self, moves: engine.Moves) -> Floats:
        """(models, sequences, states)"""
        weights, _, exact = moves.by_code()
        logs = np.full((*weights.shape[:2], self.logit.states), -np.inf)
        logs[..., self.logit.edges.destinations] = log(weights) if exact is None else exact
        return logs

    def evidence(self, drivers: Floats, codes: Floats) -> engine.Block:
        """For rows whose `codes` say which of `drivers` they begin, or are NaN."""
        models, states = len(self.own[0].values), self.logit.states
        moves, allowed = self.logit.moves(drivers, models), self.logit.edges.destinations
        table = self._logs(moves).swapaxes(0, 1).reshape(len(drivers), models * states) + np.log(
            states
        )

        def statistics(sums: Floats) -> Bundle:
            counts = sums[:-2].reshape(len(drivers), models, states).swapaxes(0, 1)
            return moves.statistics_of(counts[..., allowed])

        return engine.Block(engine.table(table), codes[:, None], statistics)

    def started(self, counts: Floats) -> Self:
        return replace(self, logit=self.logit.started(counts))

    def maximised(self, first: Bundle) -> list[Floats]:
        return self.logit.maximised(first)

    def slopes(self, first: Bundle) -> list[Slope]:
        return self.logit.slopes(first)

    def with_counts(self, first: Any, counts: Any) -> tuple[Any, Any]:
        if np.any(counts):
            raise SojournError(
                "An `initial` with covariates takes no pseudo-counts. Set them to 0."
            )
        return first, 0.0
