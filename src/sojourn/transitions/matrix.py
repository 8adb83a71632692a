"""Transitions as one matrix, perhaps with a chance of ending."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.errors import SojournError
from sojourn.parameters import DISTRIBUTION, Marked, Parameter, Slope, distributions
from sojourn.parameters.parsing import (
    ROUNDING,
    as_marked,
    by_labels,
    normalised,
    parse,
    sized,
    totals,
)
from sojourn.transitions import long_run
from sojourn.transitions.base import Graph, Transitions

MOST_STATES = 20_000


class Matrix(Transitions, saved=False):
    """`rows` is (K, K) for each chain or, if it `ends`, has a further column for the end.

    While only the transitions or only the end is known, the other is NaN. The statistics are the
    expected moves, in the shape of `rows`.
    """

    def __init__(self, states: int, rows: Parameter, ends: bool = False) -> None:
        self.states, self.own, self.ends = states, (rows,), ends

    @classmethod
    def parsed(cls, labels: Sequence[Any], transitions: Any, end: Any) -> Self:
        if (states := len(labels)) > MOST_STATES:
            raise SojournError(
                f"A matrix of transitions may have {MOST_STATES:,} states, not {states:,}. "
                "Give a SciPy sparse matrix."
            )
        given = by_labels("transitions", transitions, labels, labels)
        rows = parse("transitions", DISTRIBUTION, given, (2,), labels, normalise=False)
        rows, ends = sized(rows, (states, states)), end is not None and end is not False
        if ends:
            rows = _with_end(
                rows, vector("end", None if end is True else end, labels, False), labels
            )
        elif rows.values is not None:
            rows = rows.holding(normalised("transitions", rows.values, labels))
        return cls(states, rows, ends)

    @property
    def rows(self) -> Parameter:
        return self.own[0]

    def _known(self, columns: Any) -> Any:
        values = None if self.rows.values is None else self.rows.values[:, columns]
        return None if values is None or np.isnan(values.flat[0]) else values

    def given(self) -> Any:
        return self._known(slice(self.states)) if self.ends else self.rows.values

    @property
    def end(self) -> Any:
        return self._known(-1) if self.ends else None

    @property
    def stack(self) -> Floats:
        return self.given().reshape(-1, self.states, self.states)

    @property
    def lacking(self) -> list[str]:
        return ["transitions"] * (self.given() is None) + ["end"] * (self.ends and self.end is None)

    @property
    def structured(self) -> bool:
        return self.rows.fixed is not None

    def arguments(self) -> dict[str, Any]:
        def columns(chosen: Any) -> Marked:
            return as_marked(self.rows.mapped(lambda rows: rows[:, chosen]))

        unknown = Marked(ties=self.rows.ties)
        return {
            "transitions": unknown if self.given() is None else columns(slice(self.states)),
            "end": (self.ends or None) if self.end is None else replace(columns(-1), ties=None),
        }

    model_arguments = arguments

    def reordered(self, order: Ints) -> Self:
        columns = np.append(order, self.states) if self.ends else order
        return self.holding([self.rows.reordered(order, columns)])

    def chain(self, initial: Floats) -> engine.Chain:
        return engine.MatrixChain(initial, self.stack if initial.ndim > 1 else self.given())

    def graph(self, drivers: Any = None) -> Graph:
        if "graph" not in self.cache:
            ends: Any = np.nonzero(self.given())
            self.cache["graph"] = Graph(engine.Edges(*ends), self.given()[ends][None])
        return self.cache["graph"]

    def elapsed(self, log_weights: Floats, steps: int, drivers: Any = None) -> Floats:
        if "log" not in self.cache:
            self.cache["log"] = log(self.given())
        return long_run.elapsed(log_weights, self.cache["log"], steps)

    def matrices(self, drivers: Any) -> Floats:
        return self.given()

    def long_run(self, drivers: Any, labels: Sequence[Any]) -> Floats:
        if self.ends:
            raise SojournError("A chain with `end` has no long run. Use state_distribution(t).")
        return super().long_run(drivers, labels)

    def mean_stays(self, drivers: Any) -> Floats:
        others = 1 - np.eye(*self.rows.values.shape)
        return long_run.reciprocal((self.rows.values * others).sum(axis=1))

    def started(self, counts: Floats) -> Self:
        rows = distributions.started(self.rows, counts)
        if self.ends and (unknown := np.isnan(rows.values)).any():
            guess = rows.averaged(counts / counts.sum(axis=1, keepdims=True))
            if self.end is None:
                weights = np.where(unknown, guess / (1 - guess[:, -1:]), rows.values)
                rows = rows.holding(weights / weights.sum(axis=1, keepdims=True))
            else:
                moves = guess * (1 - rows.values[:, -1:]) / (1 - guess[:, -1:])
                rows = rows.holding(np.where(unknown, moves, rows.values))
        return self.holding([rows])

    def resembling(self, counts: Floats) -> Self:
        rows = self.rows.started(counts)
        weights = rows.values * counts.sum(axis=1, keepdims=True)
        weights[:, : self.states] = counts
        return self.holding([rows.holding(distributions.most_likely(rows, weights))])

    def pair_counts(self, statistics: Floats) -> Floats:
        return statistics[:, : self.states].reshape(-1, self.states, self.states)

    def maximised(self, statistics: Floats) -> list[Floats]:
        return [distributions.most_likely(self.rows, statistics)]

    def slopes(self, statistics: Floats) -> list[Slope]:
        return [distributions.slope(self.rows, statistics)]

    def with_counts(self, statistics: Floats, counts: Any) -> tuple[Floats, Any]:
        shape = self.states, statistics.shape[1]
        added = distributions.pseudo_counts("transitions", counts, shape, len(statistics))
        prior = distributions.log_probability(self.rows, added).reshape(-1, self.states)
        return statistics + added, prior.sum(axis=1)


def vector(name: str, given: Any, labels: Sequence[Any], normalise: bool) -> Parameter:
    """A probability for each state."""
    found = parse(name, DISTRIBUTION, by_labels(name, given, labels), (1,), normalise=normalise)
    if found.ties is not None:
        raise SojournError(f"`{name}` cannot be tied. Fix it, or tie the transitions.")
    return sized(found, (len(labels),))


def _with_end(moves: Parameter, end: Parameter, labels: Sequence[Any]) -> Parameter:
    """One distribution for each state: over the next states and the end."""
    states = len(labels)
    if moves.values is None and end.values is None:
        return moves
    values, held = np.full((states, states + 1), np.nan), np.zeros((states, states + 1), bool)
    for parameter, columns in ((moves, slice(states)), (end, states)):
        if parameter.values is not None:
            values[:, columns], held[:, columns] = parameter.values, parameter.held
    if moves.values is None:
        if end.values.max() > 1:
            raise SojournError(f"`end` is {end.values.max()} in a state, but cannot be above 1.")
    elif end.values is not None:
        values = normalised("transitions` with `end", values, labels)
    elif (left := 1 - totals(moves.values)).max() > ROUNDING:
        values[:, states] = np.maximum(left, 0.0)
        values = normalised("transitions", values, labels)
    else:
        values[:, :states] = normalised("transitions", moves.values, labels)
        if (held[:, :states] & (moves.values > 0)).any():
            raise SojournError("Fixed transitions that sum to 1 leave no chance of an end.")
    joint = moves._replace(values=values, fixed=held if held.any() else None)
    return joint._replace(learnt=moves.learnt or end.learnt)
