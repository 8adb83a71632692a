"""The recursions and their scheduling. Arrays in, arrays out: it knows no family, frame or name.

Every function takes a `Chain`, a source that gives the `Block` of evidence for any rows, and
`offsets`: the first row of each sequence, then the number of rows. Impossible data gives a score
of −∞, and the other results are then meaningless.
"""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chain import Chain
from sojourn.engine.kernels import driver
from sojourn.engine.launch import Job, Source, Tally
from sojourn.engine.schedule import solve
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LOG, MAX, REAL
from sojourn.engine.stack import can_stack, solve_stack
from sojourn.engine.terms import Block, Term, side_by_side, summed, table, together
from sojourn.engine.walk import walk

__all__ = [
    "Block",
    "Chain",
    "Source",
    "Tally",
    "Term",
    "best_path",
    "can_stack",
    "expect",
    "expect_stack",
    "filtered",
    "log_beliefs",
    "log_densities",
    "row_scores",
    "score",
    "side_by_side",
    "smoothed",
    "summed",
    "table",
    "together",
    "walk",
]


def score(chain: Chain, source: Source, offsets: Ints, weights: Floats | None = None) -> float:
    """The log-likelihood."""
    return solve(Job(chain, source, offsets, weights=weights)).score


def _rows(
    chain: Chain, source: Source, offsets: Ints, kind: int, size: int, ring: str = REAL
) -> tuple[float, Floats]:
    output = np.empty((offsets[-1], size))
    return solve(Job(chain, source, offsets, kind, output, ring=ring)).score, output


def row_scores(chain: Chain, source: Source, offsets: Ints) -> Floats:
    """log P(row | earlier rows), which is −∞ from an impossible row to its sequence's end."""
    return _rows(chain, source, offsets, driver.SCORES, 1)[1][:, 0]


def filtered(chain: Chain, source: Source, offsets: Ints) -> tuple[float, Floats]:
    """The log-likelihood, and P(state | rows so far)."""
    return _rows(chain, source, offsets, driver.FILTERED, chain.states)


def smoothed(chain: Chain, source: Source, offsets: Ints) -> tuple[float, Floats]:
    """The log-likelihood, and P(state | all rows)."""
    return _rows(chain, source, offsets, driver.SMOOTHED, chain.states)


def best_path(
    chain: Chain, source: Source, offsets: Ints, weights: Floats | None = None
) -> tuple[float, Ints]:
    """The log-probability of the most probable path with the data, and its states."""
    path = np.empty((offsets[-1], 1))
    best = solve(Job(chain, source, offsets, driver.PATH, path, False, weights, MAX)).score
    return best, path.view(np.int64)[:, 0]


def log_beliefs(chain: Chain, source: Source, offsets: Ints) -> tuple[Floats, Floats, Floats]:
    """For each row, and exact however small: log P(row | earlier rows), then the logarithms of
    P(state | rows so far) and of P(next state | rows so far)."""
    states = chain.states
    record = _rows(chain, source, offsets, driver.RECORDS, 2 * states + 1, LOG)[1]
    normalised = record[:, :-1] - np.maximum(record[:, -1:], LOWEST)
    return record[:, -1], normalised[:, :states], normalised[:, states:]


def log_densities(source: Source, rows: int, states: int) -> Floats:
    """log P(row | state): the first step of a chain in which every state has weight 1."""
    chain = Chain(np.ones(states), np.eye(states))
    record = _rows(chain, source, np.arange(rows + 1), driver.RECORDS, 2 * states + 1, LOG)[1]
    return record[:, :states]


def expect(
    chain: Chain, source: Source, offsets: Ints, weights: Floats | None = None
) -> tuple[float, Tally]:
    """The E-step: the log-likelihood and the expected statistics."""
    return solve(Job(chain, source, offsets, tallied=True, weights=weights))


def expect_stack(
    chain: Chain, source: Source, offsets: Ints, weights: Floats | None = None
) -> tuple[Floats, Tally]:
    """The E-step of each model in a stack, where `can_stack` allows it."""
    return solve_stack(Job(chain, source, offsets, tallied=True, weights=weights))
