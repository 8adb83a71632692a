"""Cutting rows into pieces, and pieces into tasks. None of it depends on the thread count."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
from numba import types

from sojourn.arrays import Ints
from sojourn.engine.compiler import entry_point
from sojourn.engine.job import Job
from sojourn.engine.kernels.task import BEGIN, BOUNDS, END, FEW_MOVES, PATH, START, STOP
from sojourn.engine.simd.vectors import LANES

# A backward pass reads a record of each step. It is quickest within the cache, is worth some
# time to keep modest, and has a limit.
_CACHE_BYTES, _MODEST_BYTES, _RECORD_BYTES = 600_000, 10_000_000, 64_000_000
# With this many weights in a belief, that limit is reached within a hundred steps of all lanes.
_MOST_CELLS = _RECORD_BYTES // (100 * 2 * LANES * 8)
# The most steps in a piece. This bounds the blocks that families are asked for.
_STEPS = 16_384
# Work is shared between threads from this many nanoseconds on, in tasks of about this many.
SHARED_COST, _TASK_COST = 150_000, 1_500_000


class Sizes:
    """For a job: the `most_steps` in a task, and the `longest` that a piece's own rows may be."""

    def __init__(self, job: Job) -> None:
        chain, looks_back = job.chain, job.looks_back
        self.rows, self.together = job.offsets.item(-1), _together(job)
        kept = chain.cells * (1 if job.kind == PATH else 2)
        kept += chain.row_size if chain.row_size <= FEW_MOVES else 0
        step_bytes = 8 * (kept * self.together + LANES)
        self.step_cost = step_cost(job)
        self.most_steps = min(_STEPS, max(256, _STEPS // (chain.row_size or 1)))
        self._best = _CACHE_BYTES // step_bytes if looks_back else _TASK_COST / self.step_cost
        self._modest = _MODEST_BYTES // step_bytes if looks_back else math.inf
        self._repaid = 32 if job.kind == PATH else 16  # A path's record is half the size.
        # A piece's record may take as much memory as all the seams.
        room = _RECORD_BYTES // (step_bytes if looks_back else step_bytes // 16)
        self.longest = min(self.most_steps, max(room, math.isqrt(2 * self.rows) // self.together))

    def count(self, margin: int = 0) -> int:
        """How many pieces to cut: whole groups, each long enough to repay its margins."""
        repaying = min(max(self._modest, 8 * margin), self._repaid * margin)
        length = min(max(self._best, repaying, 256), self.longest)
        groups = math.ceil(self.rows / (self.together * length))
        if self.rows * self.step_cost > self.together * SHARED_COST:
            groups += groups % 2
        return min(groups * self.together, self.rows)


def _together(job: Job) -> int:
    """How many pieces make a group, which is run at once."""
    return 1 if job.across else LANES


def step_cost(job: Job) -> float:
    """Roughly the nanoseconds that a step of a group takes."""
    cost = job.chain.cost_across if job.across else job.chain.cost
    return 2.5 * cost if job.looks_back else cost


def suits_lanes(job: Job) -> bool:
    """Whether every lane can run a piece, in reasonable memory, or must be."""
    chain = job.chain
    fits = chain.cost < math.inf and chain.cells < _MOST_CELLS
    return fits or chain.cost_across == math.inf


def cut(offsets: Ints, count: int, margin: int, slack: int) -> Ints:
    """About `count` even pieces. A cut within `slack` rows of a sequence's start is moved there.

    Those of a single sequence are shared, so copy them to change them.
    """
    if len(offsets) == 2:
        return even_pieces(offsets.item(1), count, margin)
    cuts = np.zeros(count + 1, np.int64)
    return between(offsets, cuts[: _placer()(offsets, slack, cuts)], margin)


@cache
def _placer() -> Callable[..., int]:
    offsets = types.Array(types.int64, 1, "C", readonly=True)
    return entry_point(_place, offsets, types.int64, types.int64[::1])


def _place(offsets: Ints, slack: int, cuts: Ints) -> int:
    """Fill `cuts` from the start, and count those that differ."""
    count, placed, following = len(cuts) - 1, 1, 1
    for index in range(1, count + 1):
        row = index * offsets[-1] // count
        while offsets[following] < row:
            following += 1
        before, after = offsets[following - 1], offsets[following]
        nearest = before if row - before < after - row else after
        row = nearest if abs(nearest - row) <= slack else row
        if row > cuts[placed - 1]:
            cuts[placed] = row
            placed += 1
    return placed


@lru_cache(32)
def even_pieces(rows: int, count: int, margin: int) -> Ints:
    """Of one sequence. The result is shared, so copy it to change it."""
    return between(np.array([0, rows]), np.arange(count + 1) * rows // count, margin)


def between(offsets: Ints, cuts: Ints, margin: int) -> Ints:
    """The pieces between cuts, with margins that do not leave the sequence which was cut."""
    pieces = np.zeros((len(cuts) - 1, BOUNDS), np.int64)
    pieces[:, BEGIN] = pieces[:, START] = starts = cuts[:-1]
    pieces[:, STOP] = pieces[:, END] = stops = cuts[1:]
    if margin:
        first_rows = offsets[np.searchsorted(offsets, starts, "right") - 1]
        pieces[:, BEGIN] = np.maximum(starts - margin, first_rows)
        pieces[:, END] = np.minimum(stops + margin, offsets[np.searchsorted(offsets, stops)])
    return pieces


def cut_sparingly(offsets: Ints, count: int, longest: int) -> Ints:
    """About `count` pieces, cutting inside a sequence only to keep them to `longest` rows."""
    rows = int(offsets[-1])
    whole = cut(offsets, min(count, len(offsets) - 1), 0, rows)
    return between(offsets, subdivided(np.append(whole[:, START], rows), longest), 0)


def subdivided(cuts: Ints, longest: int) -> Ints:
    """With further cuts, evenly spaced, wherever two are more than `longest` apart."""
    lengths = np.diff(cuts)
    parts = -(-lengths // longest)
    index = np.arange(parts.sum()) - (parts.cumsum() - parts).repeat(parts)
    starts = cuts[:-1].repeat(parts) + index * lengths.repeat(parts) // parts.repeat(parts)
    return np.append(starts, cuts[-1])


def joints(offsets: Ints, pieces: Ints) -> Ints:
    """The pieces whose last sequence goes on in the next piece."""
    if len(offsets) == 2:
        return np.arange(len(pieces) - 1)
    stops = pieces[:, STOP]
    return np.flatnonzero(offsets[np.searchsorted(offsets, stops)] != stops)


def tasks(job: Job, pieces: Ints) -> list[slice]:
    """Runs of whole groups: enough to share out, and few enough that Python's part is small."""
    if len(pieces) <= (together := _together(job)):
        return [slice(0, len(pieces))]
    groups, sizes = -(-len(pieces) // together), Sizes(job)
    steps = int((pieces[:, END] - pieces[:, BEGIN]).sum()) // together
    count = max(steps * sizes.step_cost / _TASK_COST, steps / sizes.most_steps)
    count = min(groups, 2 * math.ceil(count / 2))
    size, larger = divmod(groups, count)  # The larger come first, so that threads end together.
    cuts = [(index * size + min(index, larger)) * together for index in range(count + 1)]
    return [slice(*pair) for pair in pairwise(cuts)]
