"""Answers for emissions that depend on earlier states, from the chain of runs of states.

A run is numbered as in `histories`, so those that end in one state lie together. A sequence begins
as if its first state had always lasted. That is harmless, since no row is scored until the run
lies wholly within the sequence.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Arranged
from sojourn.emissions import Emissions
from sojourn.emissions.linear.mean_adjusted import ByHistory
from sojourn.errors import SojournError
from sojourn.parameters import DISTRIBUTION, Parameter
from sojourn.transitions import Dynamics
from sojourn.transitions.matrix import Matrix
from sojourn.transitions.sparse import Sparse
from sojourn.transitions.starts import Given

_SCORES = (engine.score, engine.row_scores, engine.examine)
_PROBABILITIES = (engine.filtered, engine.smoothed)
_EXPECTATIONS = (engine.expect, engine.expect_stack)


def lifted(question: Callable[..., Any], earlier: int) -> Callable[..., Any]:
    """The engine's `question`, for evidence that depends on the state and on `earlier` ones."""
    if question not in (*_SCORES, *_PROBABILITIES, *_EXPECTATIONS, engine.best_path):
        raise SojournError(
            "With MeanAdjustedAR a row's density depends on earlier states too, and this needs it "
            "one state at a time. Use AutoRegressive."
        )

    def answer(chain: engine.Chain, source: engine.Source, offsets: Ints, *options: Any) -> Any:
        if not isinstance(chain, engine.MatrixChain):
            raise SojournError(
                "MeanAdjustedAR needs `transitions` to be a plain matrix. "
                "With any other kind, use AutoRegressive."
            )
        states, count = chain.states, chain.states**earlier
        lift = cache(lambda term: _lifted_term(term, count))
        runs = _lifted_chain(chain, count)
        found = question(
            runs, lambda rows: _lifted_block(source(rows), lift, count), offsets, *options
        )
        if question in _SCORES:
            return found
        score, result = found
        if question in _PROBABILITIES:
            return score, _folded(result, count)
        if question is engine.best_path:
            return score, result // count
        moves = result.moves.reshape(*result.moves.shape[:-1], states, count, states).sum(axis=-2)
        return score, engine.Tally(_folded(result.first, count), moves, result.emissions)

    return answer


def _folded(amounts: Floats, count: int) -> Floats:
    """The sum over each state's runs, on the last axis."""
    return amounts.reshape(*amounts.shape[:-1], -1, count).sum(axis=-1)


def _moves(states: int, count: int) -> tuple[engine.Edges, tuple[Ints, Ints]]:
    """Those between runs, and the move between states that each makes."""
    origins, following = np.divmod(np.arange(states * count * states), states)
    edges = engine.Edges(origins, following * count + origins // states)
    return edges, (origins // count, following)


def _lifted_initial(initial: Floats, count: int) -> Floats:
    states = initial.shape[-1]
    by_run = np.zeros((*initial.shape[:-1], states * count))
    by_run[..., np.linspace(0, states * count - 1, states).round().astype(int)] = initial
    return by_run


def _lifted_chain(chain: engine.MatrixChain, count: int) -> engine.Chain:
    edges, made = _moves(chain.states, count)
    return engine.SparseChain(
        _lifted_initial(chain.initial, count), edges, chain.matrix[..., *made]
    )


def by_runs(
    states: Sequence[Any], emissions: Emissions, dynamics: Dynamics
) -> tuple[Sequence[Any], Dynamics, Emissions]:
    """The parts of an ordinary model whose states are the runs."""
    if not isinstance(dynamics.transitions, Matrix) or dynamics.ends or not dynamics.steady:
        raise SojournError(
            "To go row by row, MeanAdjustedAR needs `transitions` to be a plain matrix, with no "
            "`end` and no covariates in `initial`. Otherwise, use AutoRegressive."
        )
    earlier = emissions.earlier_states
    count = len(states) ** earlier
    edges, made = _moves(len(states), count)
    first = Parameter("initial", DISTRIBUTION, _lifted_initial(dynamics.initial, count))
    moves = Sparse(*edges, dynamics.transitions.given()[made])
    return range(len(states) * count), Dynamics(Given(first), moves), emissions.by_runs(earlier)


def check_no_labels(emissions: Emissions, arranged: Arranged) -> None:
    """A known state does not say which run it ends."""
    if arranged.labels is not None and emissions.earlier_states:
        raise SojournError(
            "With MeanAdjustedAR, beliefs, forecasts and residuals take no known states. "
            "Leave `labels` out, or use AutoRegressive."
        )


def _lifted_block(block: engine.Block, lift: Callable[..., Any], count: int) -> engine.Block:
    term = lift(block.term)

    def statistics(sums: Floats) -> Any:
        return block.statistics(_folded_sums(block.term, term, sums, count))

    return engine.Block(term, block.values, statistics)


def _lifted_term(term: engine.Term, count: int) -> engine.Term:
    """Other evidence, such as known states or other columns, is the same for all a state's runs."""
    if isinstance(term, ByHistory):
        if term.lifted.parameters.shape[1] != term.parameters.shape[1] * count:
            raise SojournError("Every MeanAdjustedAR in a model must have the same order.")
        return term.lifted
    children = [_lifted_term(child, count) for child in term.children]
    parameters = term.parameters.repeat(count, axis=1)
    return engine.Term(term.kind, parameters, term.columns, term.sums, children)


def _folded_sums(term: engine.Term, lifted: engine.Term, sums: Floats, count: int) -> Floats:
    by_run = sums.reshape(len(sums), sums.shape[1] // count, count)
    if isinstance(term, ByHistory):
        return by_run.transpose(2, 0, 1).reshape(term.sums, -1)
    children = zip(term.children, lifted.children, lifted.split(sums)[1:], strict=True)
    parts = [_folded_sums(*child, count) for child in children]
    return np.concatenate([by_run[: term.sums].sum(axis=2), *parts])
