"""Answers for emissions that depend on earlier states, from the chain of runs of states.

A run is numbered as in `histories`, so those that end in one state lie together. A sequence begins
as if its first state had always lasted. That is harmless, since no row's density looks back beyond
the sequence.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Arranged
from sojourn.emissions import Emissions
from sojourn.emissions.linear.histories import ByHistory
from sojourn.errors import SojournError
from sojourn.parameters import DISTRIBUTION, Parameter
from sojourn.transitions import Dynamics, Graph
from sojourn.transitions.matrix import Matrix
from sojourn.transitions.sparse import Sparse
from sojourn.transitions.starts import Given


class Runs:
    """A chain's runs of 1 + `earlier` states. With no earlier ones, it changes nothing."""

    def __init__(self, chain: engine.Chain, earlier: int) -> None:
        if earlier and isinstance(chain, engine.AgedChain):
            raise SojournError(
                "SemiMarkov does not work where a row's density depends on earlier states: in "
                "MeanAdjustedAR, or after a gap. Use AutoRegressive(order, longest_gap=0), which "
                "starts afresh after every gap."
            )
        self._plain: Any = chain
        #: How many runs end in each state.
        self.count = chain.states**earlier
        self._earlier = earlier

    @property
    def chain(self) -> engine.Chain:
        return _lifted_chain(self._plain, self.count)[0] if self._earlier else self._plain

    def graph(self, graph: Graph) -> Graph:
        if not self._earlier:
            return graph
        edges, made = _lifted_moves(graph.edges, self._plain.states, self.count)
        return Graph(edges, graph.weights[:, made], graph.codes, 1, graph.logs[:, made])

    def source(self, source: engine.Source) -> engine.Source:
        if not self._earlier:
            return source
        lift = lru_cache(1)(lambda term: _lifted_term(term, self.count))

        def lifted(rows: Any) -> engine.Block:
            block = source(rows)
            own, values, statistics, moves = block.term, block.values, block.statistics, block.moves
            term = lift(own)
            return engine.Block(
                term,
                values,
                lambda sums: statistics(_folded_sums(own, term, sums, self.count)),
                moves,
            )

        return lifted

    def _by_move(self, counts: Floats) -> Floats:
        """The expected moves between states, from those between runs."""
        _, made = _lifted_chain(self._plain, self.count)
        return _folded(counts[..., made.argsort(kind="stable")], self.count)

    def answer(
        self, question: Callable[..., Any], source: engine.Source, offsets: Ints, *options: Any
    ) -> Any:
        """The engine's, in terms of states. Where that is for cells, each run is one."""
        found, plain = question(self.chain, self.source(source), offsets, *options), self._plain
        if question in (engine.filtered, engine.smoothed):
            return found[0], _folded(found[1], self.count)
        if question is engine.best_path:
            return found[0], found[1] // self.count
        if question not in (engine.expect, engine.expect_stack):
            return found
        score, (first, moves, statistics) = found
        if not isinstance(plain, engine.VaryingChain):
            moves = self._by_move(moves)
        if isinstance(plain, engine.MatrixChain):
            moves = moves.reshape(plain.matrix.shape)
        return score, engine.Tally(_folded(first, self.count), moves, statistics)


def _folded(amounts: Floats, count: int) -> Floats:
    """The sum over each state's runs, on the last axis."""
    by_run = amounts.reshape(*amounts.shape[:-1], amounts.shape[-1] // count, count)
    return np.einsum("...r->...", by_run)  # Far quicker than `sum` along so short an axis.


@lru_cache(2)
def _lifted_chain(plain: Any, count: int) -> tuple[engine.Chain, Ints]:
    """That of the runs, and which of the `plain` chain's moves each of its own makes."""
    dense, initial = isinstance(plain, engine.MatrixChain), _lifted_initial(plain.initial, count)
    if dense:
        edges, made = _moves_of_matrix(plain.states, count)
    else:
        edges, made = _lifted_moves(plain.edges, plain.states, count)
    if isinstance(plain, engine.VaryingChain):
        return engine.VaryingChain(initial, edges, made), made
    weights = (plain.matrix if dense else plain.weights).reshape(*initial.shape[:-1], -1)
    return engine.SparseChain(initial, edges, weights[..., made]), made


def _lifted_moves(edges: engine.Edges, states: int, count: int) -> tuple[engine.Edges, Ints]:
    """Those between runs, and which of the `edges` between states each makes."""
    origins = (edges.origins[:, None] * count + np.arange(count)).ravel()
    order = origins.argsort(kind="stable")
    origins, made = origins[order], order // count
    return engine.Edges(origins, edges.destinations[made] * count + origins // states), made


@lru_cache(8)
def _moves_of_matrix(states: int, count: int) -> tuple[engine.Edges, Ints]:
    return _lifted_moves(engine.Edges(*np.divmod(np.arange(states**2), states)), states, count)


def _lifted_initial(initial: Floats, count: int) -> Floats:
    """The runs that hold one state throughout are evenly spaced, from the first to the last."""
    states = initial.shape[-1]
    by_run = np.zeros((*initial.shape[:-1], states * count))
    by_run[..., :: (states * count - 1) // max(states - 1, 1) or 1] = initial
    return by_run


def by_runs(
    states: Sequence[Any], emissions: Emissions, dynamics: Dynamics
) -> tuple[Sequence[Any], Dynamics, Emissions]:
    """The parts of an ordinary model whose states are the runs."""
    if (
        not isinstance(dynamics.transitions, Matrix | Sparse)
        or dynamics.ends
        or not dynamics.steady
    ):
        raise SojournError(
            "To go row by row, MeanAdjustedAR needs `transitions` to be one matrix, with no "
            "`end` and no covariates in `initial`. Otherwise, use AutoRegressive."
        )
    earlier = emissions.earlier_states
    count = len(states) ** earlier
    graph = dynamics.transitions.graph()
    edges, made = _lifted_moves(graph.edges, len(states), count)
    first = Parameter("initial", DISTRIBUTION, _lifted_initial(dynamics.initial, count))
    moves = Sparse(*edges, graph.weights[0, made])
    return range(len(states) * count), Dynamics(Given(first), moves), emissions.by_runs(earlier)


def check_no_labels(emissions: Emissions, arranged: Arranged) -> None:
    """A known state does not say which run it ends."""
    if arranged.labels is not None and emissions.earlier_states:
        raise SojournError(
            "With MeanAdjustedAR, beliefs, forecasts and residuals take no known states. "
            "Leave `labels` out, or use AutoRegressive."
        )


def _lifted_term(term: engine.Term, count: int) -> engine.Term:
    """Evidence is the same for all the runs that differ only in states that it does not need."""
    if isinstance(term, ByHistory):
        term, count = term.lifted, count // term.count
    if count == 1 and not term.children:
        return term
    children = [_lifted_term(child, count) for child in term.children]
    parameters = term.parameters.repeat(count, axis=1)
    return engine.Term(term.kind, parameters, term.columns, term.sums, children)


def _folded_sums(term: engine.Term, lifted: engine.Term, sums: Floats, count: int) -> Floats:
    if isinstance(term, ByHistory):
        return term.stacked(_folded(sums, count // term.count))
    children = zip(term.children, lifted.children, lifted.split(sums)[1:], strict=True)
    parts = [_folded_sums(*child, count) for child in children]
    return np.concatenate([_folded(sums[: term.sums], count), *parts])
