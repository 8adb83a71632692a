"""A model's chain: how it starts, and how it moves."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints, log
from sojourn.data import Arranged
from sojourn.parameters import Parameter, Slope
from sojourn.transitions.base import Transitions
from sojourn.transitions.starts import Start


class Counts(NamedTuple):
    """The statistics of the start, and those of the transitions."""

    first: Any
    moves: Any


class Drivers(NamedTuple):
    """What decides the first state of each sequence, and the move out of each row, if they vary."""

    first: Any = None
    moves: Any = None


STEADY = Drivers()


def _rolled(drivers: Any) -> Any:
    """Each row becomes the next, and the last the first: in place, as fresh memory is slow."""
    drivers, first = np.ascontiguousarray(drivers), drivers[0].copy()
    flat = drivers.reshape(-1)
    flat[: flat.size - first.size] = flat[first.size :]
    drivers[-1] = first
    return drivers


class Dynamics:
    """One chain, or a stack of them laid end to end. It is never changed."""

    def __init__(self, start: Start, transitions: Transitions) -> None:
        self.start, self.transitions, self.ends = start, transitions, transitions.ends
        self.states: int = transitions.states
        #: Whether it needs nothing from the data.
        self.steady = not (start.varies or transitions.varies)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.start.own + self.transitions.own

    def holding(self, parameters: Sequence[Parameter]) -> Dynamics:
        own = len(self.start.own)
        return Dynamics(
            self.start.holding(parameters[:own]), self.transitions.holding(parameters[own:])
        )

    @cached_property
    def covariates(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys((*self.start.covariates, *self.transitions.covariates)))

    @cached_property
    def initial(self) -> Any:
        """(chains, K), or None. If it varies, this is even, and `Start.evidence` has the rest."""
        return self.start.probabilities(self.transitions)

    @cached_property
    def lacking(self) -> list[str]:
        """The names of what has no values yet."""
        return ["initial"] * (self.initial is None) + self.transitions.lacking

    @cached_property
    def chain(self) -> engine.Chain:
        initial = self.initial
        return self.transitions.chain(initial if len(initial) > 1 else initial[0])

    def arguments(self) -> dict[str, Any]:
        return {"initial": self.start.argument(), **self.transitions.model_arguments()}

    def reordered(self, order: Ints) -> Dynamics:
        return Dynamics(self.start.reordered(order), self.transitions.reordered(order))

    def renamed(self, labels: Sequence[Any]) -> Dynamics:
        return Dynamics(self.start, self.transitions.renamed(labels))

    def for_data(self, arranged: Arranged) -> Dynamics:
        return Dynamics(self.start.for_data(arranged), self.transitions.for_data(arranged))

    def for_any_data(self) -> Dynamics:
        return Dynamics(self.start, self.transitions.for_any_data())

    def drivers(self, arranged: Arranged, observed: Flags | None = None) -> Drivers:
        """A sequence's last row has the drivers of the next one's first. They are never used."""
        moves = self.transitions.drivers(arranged, observed)
        return Drivers(self.start.drivers(arranged), None if moves is None else _rolled(moves))

    def first_probabilities(self, drivers: Drivers) -> Floats:
        """(sequences or 1, K)"""
        return self.initial if drivers.first is None else np.exp(self.first_logs(drivers))

    def first_logs(self, drivers: Drivers) -> Floats:
        """Their logarithms, which are exact even where they are too small for a float."""
        return log(self.initial) if drivers.first is None else self.start.logs_given(drivers.first)

    # Learning

    def started(self, first: Floats, moves: Floats) -> Dynamics:
        """With first values where it has none, from counts that are all positive."""
        transitions = self.transitions
        if transitions.lacking:
            return Dynamics(self.start.started(first), transitions.started(moves))
        repeated = [parameter.repeated(len(first)) for parameter in transitions.own]
        return Dynamics(self.start.started(first), transitions.holding(repeated))

    def resembling(self, first: Floats, moves: Floats) -> Dynamics:
        """A stack like this one chain, but in the proportions of these counts."""
        return Dynamics(self.start.resembling(first), self.transitions.resembling(moves))

    def _for_transitions(self, counts: Counts) -> Any:
        return self.start.pulling(counts.moves, counts.first, self.transitions, self.initial)

    def maximised(self, counts: Counts) -> list[Floats]:
        return self.start.maximised(counts.first) + self.transitions.maximised(
            self._for_transitions(counts)
        )

    def slopes(self, counts: Counts) -> list[Slope]:
        return self.start.slopes(counts.first) + self.transitions.slopes(
            self._for_transitions(counts)
        )

    def with_counts(self, counts: Counts, initial: Any, transitions: Any) -> tuple[Counts, Floats]:
        """Add pseudo-counts. Also gives each chain's log-prior."""
        first, for_start = self.start.with_counts(counts.first, initial)
        moves, for_moves = self.transitions.with_counts(counts.moves, transitions)
        return Counts(first, moves), for_start + for_moves
