"""The recursions and their scheduling. Arrays in, arrays out: it knows no family, frame or name.

Every function takes a `Chain`, a source that gives the `Block` of evidence for any rows, and
`offsets`: the first row of each sequence, then the number of rows. Impossible data gives a score
of −∞, and the other results are then meaningless. Rows that are a part of larger data also have
`ends`, whose seams `beyond` finds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine import forgetting
from sojourn.engine.by_row.exponentials import Exponentials
from sojourn.engine.by_row.logits import LogitMoves
from sojourn.engine.by_row.tabled import TabledMoves
from sojourn.engine.chains import AgedChain, Chain, Edges, MatrixChain, SparseChain, VaryingChain
from sojourn.engine.densities.gaussian import in_pairs
from sojourn.engine.densities.ways import with_ways
from sojourn.engine.job import Ends, Job, Source, Tally
from sojourn.engine.kernels import task
from sojourn.engine.pieces import suits_lanes
from sojourn.engine.schedule import solve
from sojourn.engine.simd.vectors import LANES, MAX, REAL
from sojourn.engine.stack import can_stack, solve_stack
from sojourn.engine.stepping import standing_still, step
from sojourn.engine.terms import Block, Moves, Term, side_by_side, summed, table, together, totalled
from sojourn.engine.walk import draw, walk

__all__ = [
    "AgedChain",
    "Block",
    "Chain",
    "Edges",
    "Ends",
    "Exponentials",
    "LogitMoves",
    "MatrixChain",
    "Moves",
    "Source",
    "SparseChain",
    "TabledMoves",
    "Tally",
    "Term",
    "VaryingChain",
    "best_path",
    "can_stack",
    "draw",
    "examine",
    "expect",
    "expect_stack",
    "filtered",
    "in_pairs",
    "log_beliefs",
    "log_densities",
    "row_scores",
    "score",
    "side_by_side",
    "smoothed",
    "standing_still",
    "step",
    "summed",
    "table",
    "together",
    "totalled",
    "walk",
    "with_ways",
]


def score(
    chain: Chain,
    source: Source,
    offsets: Ints,
    weights: Floats | None = None,
    ends: Ends | None = None,
) -> float:
    """The log-likelihood."""
    return solve(Job(chain, source, offsets, weights=weights, ends=ends)).score


def _rows(
    chain: Chain,
    source: Source,
    offsets: Ints,
    kind: int,
    size: int,
    ends: Ends | None,
    output: Floats | None = None,
) -> tuple[float, Floats]:
    output = np.empty((offsets[-1], size)) if output is None else output
    return solve(Job(chain, source, offsets, kind, output, ends=ends)).score, output


def row_scores(chain: Chain, source: Source, offsets: Ints, ends: Ends | None = None) -> Floats:
    """log P(row | earlier rows), which is −∞ from an impossible row to its sequence's end."""
    return _rows(chain, source, offsets, task.SCORES, 1, ends)[1][:, 0]


def filtered(
    chain: Chain,
    source: Source,
    offsets: Ints,
    ends: Ends | None = None,
    output: Floats | None = None,
) -> tuple[float, Floats]:
    """The log-likelihood, and P(state | rows so far), in `output` if that is given."""
    return _rows(chain, source, offsets, task.FILTERED, chain.states, ends, output)


def smoothed(
    chain: Chain,
    source: Source,
    offsets: Ints,
    ends: Ends | None = None,
    output: Floats | None = None,
) -> tuple[float, Floats]:
    """The log-likelihood, and P(state | all rows), in `output` if that is given."""
    return _rows(chain, source, offsets, task.SMOOTHED, chain.states, ends, output)


def best_path(
    chain: Chain,
    source: Source,
    offsets: Ints,
    weights: Floats | None = None,
    ends: Ends | None = None,
    output: Ints | None = None,
) -> tuple[float, Ints]:
    """The log-probability of the most probable path with the data, and its states."""
    path = np.empty((offsets[-1], 1)) if output is None else output.view(np.float64)[:, None]
    best = solve(
        Job(chain, source, offsets, task.PATH, path, False, weights, MAX, False, ends)
    ).score
    if ends is not None and ends.later is not None and ends.leaving is not None:
        # The path must go on to a given cell, which need not be its best.
        shortfall = float(ends.leaving[int(ends.later[0])])
        best += shortfall * (1.0 if weights is None else float(weights[-1]))
    cells, ages = path.view(np.int64)[:, 0], chain.cells // chain.states
    return best, cells // ages if ages > 1 else cells


def log_beliefs(
    chain: Chain, source: Source, offsets: Ints, best: bool = False
) -> tuple[Floats, Floats, Floats]:
    """For each row, and exact however small: log P(row | earlier rows), then the logarithms of
    P(cell | rows so far) and of P(next cell | rows so far). With `best`, each is of the best path,
    in place of the sum over all."""
    job, cells = Job(chain, source, offsets, task.RECORDS, ring=MAX if best else REAL), chain.cells
    # A record cannot change its layout, so a sequence that cannot be cut must be foreseen.
    alone = len(offsets) == 2 and 2 * chain.cost_across < chain.cost
    across = not suits_lanes(job) or (alone and not forgetting.margin(job, int(offsets[1]) // 64))
    width = cells + -cells % LANES if across else cells
    order: Any = "F" if width < LANES else "C"  # NumPy is slow along a short last axis.
    record = np.empty((offsets[-1], 2 * width + 1), order=order)
    solve(job._replace(output=record, across=across))
    return record[:, -1].copy(), record[:, :cells], record[:, width : width + cells]


def log_densities(source: Source, rows: int, states: int) -> Floats:
    """log P(row | state): the first step of a chain in which every state has weight 1."""
    totals, shares, _ = log_beliefs(standing_still(states), source, np.arange(rows + 1), best=True)
    return shares + totals[:, None]


def expect(
    chain: Chain,
    source: Source,
    offsets: Ints,
    weights: Floats | None = None,
    ends: Ends | None = None,
) -> tuple[float, Tally]:
    """The E-step: the log-likelihood and the expected statistics."""
    return solve(Job(chain, source, offsets, tallied=True, weights=weights, ends=ends))


def examine(
    chain: Chain, source: Source, offsets: Ints, how: Callable[..., Any], ring: str, *options: Any
) -> Any:
    """Apply one of the functions of `beyond`, in the `ring` of the question that is to follow."""
    return how(Job(chain, source, offsets, ring=ring), *options)


def expect_stack(
    chain: Chain, source: Source, offsets: Ints, weights: Floats | None = None
) -> tuple[Floats, Tally]:
    """The E-step of each model in a stack, where `can_stack` allows it."""
    return solve_stack(Job(chain, source, offsets, tallied=True, weights=weights))
