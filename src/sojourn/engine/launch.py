"""One call of the compiled driver: the only way from Python into the kernels."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.chain import Chain
from sojourn.engine.compiler import entry_point, routine
from sojourn.engine.kernels import driver, sweeps
from sojourn.engine.kernels.driver import BEGIN, END, PATH, PLACE, SMOOTHED
from sojourn.engine.kernels.moves import NO_LINKS
from sojourn.engine.simd.memory import INTEGER_POINTER, PointerType
from sojourn.engine.simd.vectors import LANES, LOG, QUAD, REAL
from sojourn.engine.terms import Block, side_by_side

#: Gives the evidence of some rows, chosen by a slice or by their numbers.
Source = Callable[[Any], Block]

NO_SEAMS = np.empty((0, 0, 0))
NO_OUTPUT = np.empty((0, 0))
_UNUSED = np.empty(0)
_FLOAT = np.dtype(np.float64)


class Job(NamedTuple):
    """A question about some sequences.

    Attributes
    ----------
    offsets : (sequences + 1,) array
        The first row of each sequence, and then the number of rows. No sequence is empty.
    kind, output
        What the driver writes for each row, and the (rows, size) array that it writes to.
    tallied : bool
        Whether to gather the statistics of an E-step.
    weights : (sequences,) array or None
    ring : str
        The ring to try. Wherever REAL proves too narrow, LOG takes over.
    """

    chain: Chain
    source: Source
    offsets: Ints
    kind: int = driver.NOTHING
    output: Floats = NO_OUTPUT
    tallied: bool = False
    weights: Floats | None = None
    ring: str = REAL

    @property
    def looks_back(self) -> bool:
        return self.tallied or self.kind >= SMOOTHED

    def scoring(self) -> "Job":
        """The forward pass alone."""
        return Job(self.chain, self.source, self.offsets, ring=self.ring)


class Tally(NamedTuple):
    """The expected first states, moves and emission statistics of some rows."""

    first: Floats
    moves: Floats
    emissions: Any

    def merged(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def read(job: Job, pieces: Ints) -> tuple[Block, Ints]:
    """The evidence for `pieces`, and the pieces with their places in it."""
    pieces, begins, ends = pieces.copy(), pieces[:, BEGIN], pieces[:, END]
    firsts, lasts = begins.tolist(), ends.tolist()
    low, high, total = min(firsts), max(lasts), sum(lasts) - sum(firsts)
    if high - low <= 2 * total:
        pieces[:, PLACE] = begins - low
        return evidence(job, slice(low, high)), pieces
    lengths = ends - begins
    pieces[:, PLACE] = places = lengths.cumsum() - lengths
    return evidence(job, np.arange(total) + (begins - places).repeat(lengths)), pieces


def evidence(job: Job, rows: Any) -> Block:
    block = job.source(rows)
    if job.weights is None:
        return block
    numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
    weights = job.weights[np.searchsorted(job.offsets, numbers, "right") - 1]
    return block._replace(values=side_by_side([block.values, weights[:, None]]))


def launch(
    job: Job, block: Block, pieces: Ints, seams: Floats, bank: int = 0
) -> tuple[Floats, Floats, Floats, str]:
    """Run pieces, and return their scores, the raw counts and sums, and the ring that held them."""
    chain, term, values, ring = job.chain, block.term, block.values, job.ring
    states, stacked, tallied = chain.states, chain.stacked, job.tallied
    models = LANES if stacked else 1
    integral = values.dtype != _FLOAT
    scores = np.empty(len(pieces) * models)
    counts = sums = _UNUSED
    while True:
        initial, moves, links, edges = chain.packed(ring)
        # Scaling a table in advance pays once its rows are used more than once.
        scaled = ring == REAL and term.kind == "table" and len(term.parameters) < len(values)
        terms, parameters = term.packed(states, stacked, tallied, scaled)
        if tallied:
            counts = np.zeros(chain.counts_size(ring) * models)
            sums = np.zeros(term.all_sums * (states + -states % QUAD) * models)
        task = _task(
            ring, edges is None, states, job.kind, stacked, tallied, job.weights is not None
        )
        status = _driver()(
            task, moves[bank], links, initial[bank], chain.least_move,
            terms, parameters[bank], scaled, values.view(_FLOAT) if integral else values, integral,
            job.offsets, pieces, seams, scores, job.output, counts, sums, _own.workspace,
        )  # fmt: skip
        if status == driver.DONE:
            if len(_own.workspace) > _KEPT_WORKSPACE:
                _own.workspace = _UNUSED
            return scores, counts, sums, ring
        if status == driver.OUT_OF_RANGE:
            ring = LOG
        else:
            _own.workspace = _UNUSED  # Free the old one first.
            _own.workspace = np.zeros(status)


def run(job: Job, block: Block, pieces: Ints, seams: Floats) -> tuple[Floats, Any]:
    """Run pieces for a single model, and return their scores and, if it is wanted, their tally."""
    scores, counts, sums, ring = launch(job, block, pieces, seams)
    if not job.tallied:
        return scores, None
    emissions = block.statistics(sums.reshape(block.term.all_sums, -1)[:, : job.chain.states])
    return scores, Tally(*job.chain.unpack_counts(ring, counts), emissions)


class _PerThread(threading.local):
    """Fresh memory is slow to touch, so each thread keeps its workspace between calls."""

    workspace = _UNUSED


_own = _PerThread()
_KEPT_WORKSPACE = 10_000_000
_FEW_STATES = 4


@cache
def _task(
    ring: str, dense: bool, states: int, kind: int, stacked: bool, tallied: bool, weighted: bool
) -> Ints:
    integer, real, weights = types.int64, PointerType(), PointerType(ring)
    # With few states the loops cost more than their bodies, so each such count is compiled in.
    count = (
        types.literal(states) if ring != LOG and dense and 1 < states <= _FEW_STATES else integer
    )
    common = (
        PointerType(ring, shared=not stacked), NO_LINKS if dense else INTEGER_POINTER,
        count, integer, INTEGER_POINTER, weights, weights, weights, real,
    )  # fmt: skip
    forward = routine(
        sweeps.forward, *common, weights, weights, integer, types.float64, real, integer
    )
    backward = 0
    if tallied or kind >= SMOOTHED:
        sweep = sweeps.traceback if kind == PATH else sweeps.backward
        backward = routine(sweep, *common, real, integer, PointerType(shared=not stacked)).address
    return np.array(
        [forward.address, backward, states, kind, ring == REAL, stacked, tallied, weighted]
    )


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
        *(array(real, 2), array(real, 1), array(real, 1), array(real, 1)),
    )
