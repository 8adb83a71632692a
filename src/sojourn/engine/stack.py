"""The E-step for many models at once, one in each lane: how a fit tries its starts."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.job import Job, Tally, evidence
from sojourn.engine.kernels.task import PLACE, START
from sojourn.engine.launch import NO_SEAMS, finished, launch
from sojourn.engine.pieces import cut, even_pieces, step_cost
from sojourn.engine.simd.vectors import LANES
from sojourn.engine.threads import in_parallel

# Sequences are not cut here, so the record of the longest must fit in this many bytes.
_RECORD_BYTES = 72_000_000
# The nanoseconds of a bank's work from which threads pay.
_SHARED_COST = 60_000


def can_stack(states: int, offsets: Ints) -> bool:
    """Whether every sequence is short enough to be run for a stack of models."""
    return int(np.diff(offsets).max()) * (2 * states + 1) * LANES * 8 <= _RECORD_BYTES


def solve_stack(job: Job) -> tuple[Floats, Tally]:
    """The score of each model, and a tally with a leading axis of models."""
    chain, rows = job.chain, int(job.offsets[-1])
    block = evidence(job, slice(0, rows))
    if len(job.offsets) == 2:
        pieces = even_pieces(rows, 1, 0)
    else:
        pieces = cut(job.offsets, -(-rows // 256), 0, rows)
        pieces[:, PLACE] = pieces[:, START]

    def run_bank(bank: int) -> tuple[Any, ...]:
        scores, raw = launch(job, block, pieces, NO_SEAMS, bank)
        return scores.reshape(-1, LANES).sum(axis=0)[: len(raw[0])], *raw

    banks = range(-(-len(chain.initial) // LANES))
    shared = rows * step_cost(job) > _SHARED_COST
    results = in_parallel(run_bank, banks) if shared else [run_bank(bank) for bank in banks]
    scores, first, moves, sums = map(np.concatenate, zip(*results, strict=True))
    return scores, finished(block, first, moves, sums.swapaxes(0, 1).reshape(sums.shape[1], -1))
