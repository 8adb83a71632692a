"""One row for each of many beliefs, in logarithms."""

from functools import lru_cache

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains import Chain, Edges, MatrixChain, SparseChain
from sojourn.engine.job import Job
from sojourn.engine.kernels.task import BOUNDS, END, ENTERING, LEAVING, RECORDS, SEAMS, STOP
from sojourn.engine.launch import launch
from sojourn.engine.simd.vectors import LANES, LOG, QUAD
from sojourn.engine.terms import Block

# No row is the first or the last of a sequence.
_ENDLESS = np.array([-1, 2**62])


@lru_cache(8)
def standing_still(states: int) -> Chain:
    """The chain in which every state has weight 1, and stays."""
    if states <= QUAD:  # Its kernels are then the model's own, so no more are compiled.
        return MatrixChain(np.ones(states), np.eye(states))
    everywhere = np.arange(states)
    return SparseChain(np.ones(states), Edges(everywhere, everywhere), np.ones(states))


@lru_cache(8)
def _single_rows(count: int) -> Ints:
    pieces = np.arange(count)[:, None].repeat(BOUNDS, axis=1)
    pieces[:, [STOP, END]] += 1
    return pieces


def step(chain: Chain, block: Block, priors: Floats) -> tuple[Floats, Floats, Floats]:
    """Take a row for each of `priors` (rows, cells), or one row for `priors` (cells,).

    Returns the rows' scores, the beliefs given those rows, and the next priors.
    """
    count, cells = len(block.values), chain.cells
    across = chain.cost_across * min(count, LANES) < chain.cost
    width = cells + -cells % LANES if across else cells
    seams, record = np.empty((count, SEAMS, cells)), np.empty((count, 2 * width + 1))
    seams[:, ENTERING] = priors
    job = Job(chain, None, _ENDLESS, RECORDS, record, False, None, LOG, across)  # type: ignore[arg-type]
    scores = launch(job, block, _single_rows(count), seams)[0]
    return scores, record[:, :cells], seams[:, LEAVING]
