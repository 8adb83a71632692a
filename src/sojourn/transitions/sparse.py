"""Transitions as a list of the possible moves, for chains with very many states."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.errors import SojournError
from sojourn.parameters import DISTRIBUTION, Marked, Slope, distributions
from sojourn.parameters.parsing import as_marked, divisors, parse
from sojourn.transitions import long_run
from sojourn.transitions.base import Graph, Transitions


def is_sparse(values: Any) -> bool:
    """Found without importing SciPy's sparse module."""
    return hasattr(values, "tocsr")


class Sparse(Transitions):
    """What a SciPy sparse matrix becomes: the origin, destination and probability of each move.

    The statistics are the expected moves, (models, moves).
    """

    def __init__(self, origins: Any, destinations: Any, probabilities: Any) -> None:
        try:
            edges = engine.Edges(np.asarray(origins), np.asarray(destinations))
        except ValueError:
            raise SojournError("Sparse `origins` and `destinations` must be flat lists.") from None
        weights = parse("transitions", DISTRIBUTION, probabilities, (1,), normalise=False)
        shape = np.shape(weights.values)
        if not shape or any(each.dtype.kind not in "iu" or each.shape != shape for each in edges):
            raise SojournError("Sparse transitions need two whole numbers for each probability.")
        if weights.ties is not None:
            self.refuse("sj.tied", "Give a dense matrix.")
        self._edges = edges = engine.Edges(*(each.astype(np.int64) for each in edges))
        self.states = int(max(map(np.max, edges))) + 1
        within = min(map(np.min, edges)) >= 0 and self.states <= 2 * shape[0]
        if not within or (np.diff(edges.origins * self.states + edges.destinations) <= 0).any():
            raise SojournError("Sparse moves must be listed once each, in order, for every state.")
        sums: Any = np.bincount(edges.origins, weights.values, self.states)
        values = weights.values / divisors(sums, "In `transitions`, row {}".format)[edges.origins]
        runs = edges.origins.searchsorted(np.arange(self.states + 1))
        self.own = (weights.holding(values).mapped(lambda each: each[None])._replace(runs=runs),)

    @classmethod
    def of(cls, mark: Marked) -> Self:
        """From a SciPy matrix. If only some values are fixed, `where` is a sparse matrix too."""
        if len(set(mark.values.shape)) > 1 or len(mark.values.shape) != 2:
            raise SojournError(f"`transitions` has shape {mark.values.shape}, but must be square.")
        matrix = mark.values.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if not (degrees := np.diff(matrix.indptr)).all():
            raise SojournError(
                f"In `transitions`, row {degrees.argmin()} is empty, but probabilities must sum "
                "to 1. For a state that is never left, put 1 on the diagonal."
            )
        origins, held = np.arange(len(degrees)).repeat(degrees), mark.fixed
        if is_sparse(held):
            held = np.asarray(held.tocsr()[origins, matrix.indices]).ravel() != 0
        elif np.shape(held) == degrees.shape:
            held = np.asarray(held)[origins]
        return cls(origins, matrix.indices, replace(mark, values=matrix.data, fixed=held))

    def arguments(self) -> dict[str, Any]:
        return self.edges._asdict() | {"probabilities": as_marked(self.own[0].mapped(np.ravel))}

    @property
    def edges(self) -> engine.Edges:
        return self._edges

    structured = True

    def given(self) -> Any:
        weights, size = self.own[0], (self.states, self.states)
        return csr_array(
            (weights.values[0], self.edges.destinations, weights.runs), size, copy=True
        )

    def for_states(self, labels: Sequence[Any]) -> Self:
        if len(labels) != self.states:
            raise SojournError(f"`transitions` has {self.states} rows for {len(labels)} states.")
        return self

    def reordered(self, order: Ints) -> Self:
        origins, destinations = (order.argsort()[each] for each in self.edges)
        listed = np.lexsort([destinations, origins])
        weights = as_marked(self.own[0].mapped(lambda values: values[0, listed]))
        return type(self)(origins[listed], destinations[listed], weights)

    def chain(self, initial: Floats) -> engine.Chain:
        weights = self.own[0].values
        return engine.SparseChain(initial, self.edges, weights if initial.ndim > 1 else weights[0])

    def graph(self, drivers: Any = None) -> Graph:
        return Graph(self.edges, self.own[0].values)

    def matrices(self, drivers: Any) -> Any:
        return self.given()

    def long_run(self, drivers: Any, labels: Sequence[Any]) -> Floats:
        return long_run.sparse_limit(self.given(), labels)

    def mean_stays(self, drivers: Any) -> Floats:
        origins, destinations = self.edges
        leaving = self.own[0].values[0] * (origins != destinations)
        return long_run.reciprocal(np.bincount(origins, leaving, self.states))

    def resembling(self, counts: Floats) -> Self:
        listed = counts.reshape(-1, self.states, self.states)[:, *self.edges]
        return self.holding([distributions.moved_to(self.own[0], listed)])

    def _by_model(self, statistics: Floats) -> Floats:
        return statistics.reshape(self.own[0].values.shape)

    def pair_counts(self, statistics: Floats) -> Floats:
        return self.square(self._by_model(statistics))

    def counts_matrix(self, statistics: Floats) -> Any:
        return self.holding([self.own[0].holding(self._by_model(statistics))]).given()

    def arrivals(self, statistics: Floats) -> Floats:
        into = self.edges.destinations
        return np.array(
            [np.bincount(into, each, self.states) for each in self._by_model(statistics)]
        )

    def maximised(self, statistics: Floats) -> list[Floats]:
        return [distributions.most_likely(self.own[0], self._by_model(statistics))]

    def slopes(self, statistics: Floats) -> list[Slope]:
        return [distributions.slope(self.own[0], self._by_model(statistics))]

    def with_counts(self, statistics: Floats, counts: Any) -> tuple[Floats, Any]:
        weights = self.own[0]
        shape = 1, weights.values.shape[1]
        added = distributions.pseudo_counts("transitions", counts, shape, len(weights.values))
        return self._by_model(statistics) + added, distributions.log_probability(weights, added)
