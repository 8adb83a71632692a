"""A model's chain: its initial distribution, its transitions, and its chances of ending."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.parameters import Marked, Parameter, Slope, distributions
from sojourn.parameters.parsing import as_marked
from sojourn.transitions import long_run

MOST_STATES = 20_000


class Counts(NamedTuple):
    """Expected first states (models, K), and moves in the shape of `Dynamics.rows`."""

    first: Floats
    moves: Floats


@dataclass(frozen=True, eq=False)
class Dynamics:
    """One chain, or a stack of them laid end to end.

    Attributes
    ----------
    first : Parameter or None
        (1, K) for each chain. None if the chain starts from its stationary distribution.
    rows : Parameter
        (K, K) for each chain or, if it `ends`, with a further column for the end. While only the
        transitions or only the end is known, the other is NaN.
    """

    states: int
    first: Parameter | None
    rows: Parameter
    ends: bool = False

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.rows,) if self.first is None else (self.first, self.rows)

    def holding(self, parameters: Sequence[Parameter]) -> "Dynamics":
        return Dynamics(self.states, self.first and parameters[0], parameters[-1], self.ends)

    def _known(self, columns: Any) -> Any:
        values = None if self.rows.values is None else self.rows.values[:, columns]
        return None if values is None or (self.ends and np.isnan(values.flat[0])) else values

    @property
    def matrix(self) -> Any:
        return self._known(slice(self.states))

    @property
    def end(self) -> Any:
        return self._known(-1) if self.ends else None

    @cached_property
    def initial(self) -> Any:
        """(chains, K), or None."""
        if self.first is not None:
            return self.first.values
        return None if self.matrix is None else long_run.stationary(self._matrices)

    @property
    def _matrices(self) -> Floats:
        return self.matrix.reshape(-1, self.states, self.states)

    @cached_property
    def lacking(self) -> list[str]:
        """The names of what has no values yet."""
        known = {"initial": self.initial, "transitions": self.matrix}
        known |= {"end": self.end} if self.ends else {}
        return [name for name, values in known.items() if values is None]

    @cached_property
    def chain(self) -> engine.Chain:
        if len(self.initial) > 1:
            return engine.MatrixChain(self.initial, self._matrices)
        return engine.MatrixChain(self.initial[0], self.matrix)

    @cached_property
    def log_matrix(self) -> Floats:
        return log(self.matrix)

    def arguments(self) -> dict[str, Any]:
        def columns(chosen: Any) -> Marked:
            return as_marked(self.rows.mapped(lambda rows: rows[:, chosen]))

        unknown = Marked(ties=self.rows.ties)
        return {
            "initial": as_marked(self.first.mapped(np.ravel)) if self.first else "stationary",
            "transitions": unknown if self.matrix is None else columns(slice(self.states)),
            "end": (self.ends or None) if self.end is None else replace(columns(-1), ties=None),
        }

    def reordered(self, order: Ints) -> "Dynamics":
        columns = np.append(order, self.states) if self.ends else order
        first = self.first and self.first.mapped(lambda values: values[:, order])
        return Dynamics(self.states, first, self.rows.reordered(order, columns), self.ends)

    def sample(self, rows: int, rng: np.random.Generator) -> Ints:
        """A path, which is shorter than `rows` if the chain ends."""
        first = np.append(self.initial, [0.0] * self.ends)
        return engine.walk(np.vstack([self.rows.values, first]), rng.random(rows))

    # Learning

    def started(self, counts: Counts) -> "Dynamics":
        """With first values where it has none, from counts that are all positive."""
        rows = distributions.started(self.rows, counts.moves)
        if self.ends and (unknown := np.isnan(rows.values)).any():
            guess = rows.averaged(counts.moves / counts.moves.sum(axis=1, keepdims=True))
            if self.end is None:
                weights = np.where(unknown, guess / (1 - guess[:, -1:]), rows.values)
                rows = rows.holding(weights / weights.sum(axis=1, keepdims=True))
            else:
                moves = guess * (1 - rows.values[:, -1:]) / (1 - guess[:, -1:])
                rows = rows.holding(np.where(unknown, moves, rows.values))
        return self.holding(
            [distributions.started(self.first, counts.first), rows] if self.first else [rows]
        )

    def _counts(self, counts: Counts) -> list[Floats]:
        """The counts for each of `parameters`."""
        if self.first is not None:
            return list(counts)
        pull = long_run.first_as_moves(self._matrices, self.initial, counts.first)
        return [counts.moves + pull.reshape(counts.moves.shape)]

    def maximised(self, counts: Counts) -> list[Floats]:
        return list(map(distributions.most_likely, self.parameters, self._counts(counts)))

    def slopes(self, counts: Counts) -> list[Slope]:
        return list(map(distributions.slope, self.parameters, self._counts(counts)))

    def with_counts(self, counts: Counts, initial: Any, transitions: Any) -> tuple[Counts, Floats]:
        """Add pseudo-counts. Also gives each chain's log-prior."""
        first, moves = counts
        shape = self.states, moves.shape[1]
        added = distributions.pseudo_counts("transitions", transitions, shape, len(moves))
        prior = distributions.log_probability(self.rows, added).reshape(len(first), -1).sum(axis=1)
        if self.first is not None:
            starts = distributions.pseudo_counts("initial", initial, (1, self.states), len(first))
            first, prior = first + starts, prior + distributions.log_probability(self.first, starts)
        return Counts(first, moves + added), prior
