"""One call of the compiled driver: the only way from Python into the recursions."""

import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains.base import Chain, Packed
from sojourn.engine.compiler import entry_point, routine
from sojourn.engine.job import Job, Tally
from sojourn.engine.kernels import driver, scaling, sweeps
from sojourn.engine.kernels.task import DONE, OUT_OF_RANGE, PATH, SMOOTHED, Task
from sojourn.engine.layout import BY_MODEL, BY_STATE, SHARED, aligned_zeros
from sojourn.engine.moves import forms
from sojourn.engine.moves.dense import FEW_STATES
from sojourn.engine.simd.memory import INTEGER_POINTER, PointerType
from sojourn.engine.simd.vectors import LANES, LOG, QUAD, REAL
from sojourn.engine.terms import Block

NO_SEAMS = np.empty((0, 0, 0))
_UNUSED, _NO_OUTPUT = np.empty(0), np.empty((0, 0))
_FLOAT = np.dtype(np.float64)
_KEPT_WORKSPACE = 10_000_000


class _PerThread(threading.local):
    """Fresh memory is slow to touch, so each thread keeps its workspace between calls."""

    workspace = _UNUSED


_own = _PerThread()
# For the same reason, a block should reuse the memory of the one before. glibc gives freed memory
# back to the system unless it is under twice the largest array yet freed, so free one, untouched.
np.empty(16_000_000, np.uint8)


def run(job: Job, block: Block, pieces: Ints, seams: Floats) -> tuple[list[float], Any]:
    """Run pieces for a single model, and return their scores and, if it is wanted, their tally."""
    scores, raw = launch(job, block, pieces, seams)
    return scores.tolist(), raw and finished(block, *raw)


def finished(block: Block, first: Floats, moves: Any, sums: Floats) -> Tally:
    """With the statistics that a block's owners make of its sums."""
    moves = moves if block.moves is None else block.moves.statistics(moves)
    return Tally(first, moves, block.statistics(sums))


def launch(
    job: Job, block: Block, pieces: Ints, seams: Floats, bank: int = 0
) -> tuple[Floats, Any]:
    """Run pieces, and return their scores and any tally of plain sums, for one bank of models."""
    chain: Any = job.chain
    term, values, varying = block.term, block.values, block.moves
    ring, across, tallied, weighted = job.ring, job.across, job.tallied, job.weights is not None
    states, stacked, aged = chain.states, chain.stacked, chain.cells > chain.states
    layout = BY_MODEL if stacked else BY_STATE if across and not aged else SHARED
    models, integral = LANES if stacked else 1, values.dtype != _FLOAT
    scores, counts, sums, edges = np.empty(len(pieces) * models), _UNUSED, _UNUSED, 0
    output, workspace = _NO_OUTPUT if job.output is None else job.output, _own.workspace
    while True:
        scaled = ring == REAL and not (across or aged) and term.scales(len(values))
        terms, parameters = term.packed(states, layout, tallied, scaled)
        if varying is None:
            packed = chain.packed(ring, across)
        else:
            column = values.shape[1] - varying.values.shape[1] - weighted
            packed, move_term = chain.packed_with(varying, ring, tallied, bank, column)
            edges, terms = chain.row_size, np.concatenate([terms, move_term[None]])
        if tallied:
            width = states + -states % (QUAD * LANES if layout == BY_STATE else QUAD)
            counts = aligned_zeros((width + packed.counts) * models)
            sums = aligned_zeros(term.all_sums * width * models)
        task = _task(
            ring, packed.form, job.kind, stacked, tallied, weighted,
            packed.vectors, states, chain.cells, edges, packed.terms,
        )  # fmt: skip
        status = _driver()(
            task, packed.moves[0 if edges else bank], packed.links, packed.initial[bank],
            chain.least_move, terms, parameters[bank], scaled,
            values.view(_FLOAT) if integral else values, integral,
            job.offsets, pieces, seams, scores, output, counts, sums, workspace,
        )  # fmt: skip
        if status == DONE:
            if len(workspace) > _KEPT_WORKSPACE:
                _own.workspace = _UNUSED
            return scores, _unpacked(chain, packed, counts, sums, width, bank) if tallied else None
        if status == OUT_OF_RANGE:
            ring = LOG
        else:
            _own.workspace = workspace = _UNUSED  # Free the old one first.
            _own.workspace = workspace = np.zeros(status)


def _unpacked(
    chain: Chain, packed: Packed, counts: Floats, sums: Floats, width: int, bank: int
) -> tuple[Floats, Any, Floats]:
    """The first states, moves and sums. For a stack, all three have a leading axis of models."""
    states = chain.states
    if not chain.stacked:
        return (
            counts[:states],
            packed.unpack(counts[width:], ...),
            sums.reshape(-1, width)[:, :states],
        )
    models = slice(bank * LANES, (bank + 1) * LANES)
    used = len(chain.initial[models])
    counts, sums = (each.reshape(-1, LANES).T[:used] for each in (counts, sums))
    sums = sums.reshape(used, -1, width)[..., :states]
    return counts[:, :states], packed.unpack(counts[:, width:], models), sums


@lru_cache(1024)
def _task(
    ring: str, form: str, kind: int, stacked: bool, tallied: bool, weighted: bool,
    vectors: int, states: int, cells: int, edges: int, terms: int,
) -> Ints:  # fmt: skip
    integer, real, weights = types.int64, PointerType(), PointerType(ring)
    across = form in forms.ACROSS
    shared = not (stacked or across or form == forms.VARYING)
    count = types.literal(vectors) if form == forms.DENSE and vectors <= FEW_STATES else integer
    common = (
        PointerType(ring, shared), forms.LinksType(form), count,
        integer, INTEGER_POINTER, weights, weights, weights, real,
    )  # fmt: skip
    own = weights, weights, integer, types.float64, real, integer
    forward, backward = routine(sweeps.forward, *common, *own).address, 0
    if tallied or kind >= SMOOTHED:
        sweep = sweeps.traceback if kind == PATH else sweeps.backward
        backward = routine(sweep, *common, real, integer, PointerType(shared=shared)).address
    scale = 0
    if ring == REAL:
        scale = routine(scaling.scale, real, integer, integer, integer, small=True).address
    flags = ring == REAL, stacked, across, tallied, weighted
    span = vectors // states if cells > states else 0
    addresses = forward, backward, scale
    return np.array(Task(*addresses, kind, *flags, vectors, cells, span, edges, terms))


@cache
def _driver() -> Any:
    def array(element: Any, dimensions: int, readonly: bool = False) -> Any:
        return types.Array(element, dimensions, "C", readonly=readonly)

    real, integer = types.float64, types.int64
    return entry_point(
        driver.run,
        *(array(integer, 1), array(real, 2), array(integer, 2), array(real, 1), real),
        *(array(integer, 2), array(real, 1), integer, array(real, 2, readonly=True), integer),
        *(array(integer, 1, readonly=True), array(integer, 2), array(real, 3), array(real, 1)),
        *(types.Array(real, 2, "A"), array(real, 1), array(real, 1), array(real, 1)),
    )
