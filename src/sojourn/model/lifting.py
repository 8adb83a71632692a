"""Answers for emissions that depend on earlier states, from the chain of runs of states.

A run is numbered as in `histories`, so those that end in one state lie together. A sequence begins
as if its first state had always lasted. That is harmless, since no row is scored until the run
lies wholly within the sequence.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.linear.mean_adjusted import ByHistory
from sojourn.errors import SojournError

_SCORES = (engine.score, engine.row_scores)
_PROBABILITIES = (engine.filtered, engine.smoothed)
_EXPECTATIONS = (engine.expect, engine.expect_stack)


def lifted(question: Callable[..., Any], earlier: int) -> Callable[..., Any]:
    """The engine's `question`, for evidence that depends on the state and on `earlier` ones."""
    if question not in (*_SCORES, *_PROBABILITIES, *_EXPECTATIONS, engine.best_path):
        raise SojournError(
            "With MeanAdjustedAR, a model can score, filter, smooth, find the best path, sample "
            "and be fitted. For anything else, use AutoRegressive."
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


def _lifted_chain(chain: engine.MatrixChain, count: int) -> engine.Chain:
    states = chain.states
    origins, following = np.divmod(np.arange(states * count * states), states)
    edges = engine.Edges(origins, following * count + origins // states)
    initial = np.zeros((*chain.initial.shape[:-1], states * count))
    initial[..., np.linspace(0, states * count - 1, states).round().astype(int)] = chain.initial
    return engine.SparseChain(initial, edges, chain.matrix[..., origins // count, following])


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
