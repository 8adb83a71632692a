"""What some rows imply for those beyond their open ends, so that parts of the data can be joined.

A probe runs the rows at one end from every state. If all those runs leave the same belief, so
does any mixture of them: the seam is then known exactly, whatever the other parts hold. Where the
chain does not forget so soon, the seams are relayed from part to part.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.job import Ends, Job, read
from sojourn.engine.kernels import task
from sojourn.engine.kernels.seams import ROUNDING, TOLERANCE
from sojourn.engine.kernels.task import BEGIN, BOUNDS, END, ENTERING, LEAVING, SEAMS, START, STOP
from sojourn.engine.launch import launch
from sojourn.engine.pieces import Sizes
from sojourn.engine.schedule import solve
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LANES, MAX

# Probes lengthen from the first of these, and give up at the second or at a share of the rows.
_SHORTEST, _ALWAYS_TRIED, _SHARE = 128, 512, 1 / 32
_MOST_STATES = 512


class Probe(NamedTuple):
    """The logarithms of β at the first row, up to a constant, and of the prior after the last.

    Each is None if that end is closed, or if it depends on what lies beyond the other end.
    `whole` says that all the rows belong to one sequence, which is open at both ends.
    """

    continues: bool
    goes_on: bool
    whole: bool
    onward: Floats | None
    leaving: Floats | None


def probed(job: Job, ends: Ends, looks_back: bool) -> Probe:
    """All that can be said of the two ends without knowing any other rows."""
    single, rows = len(job.offsets) == 2, int(job.offsets[-1])
    whole, onward, leaving = single and ends.continues and ends.goes_on, None, None
    if ends.continues and looks_back:
        length = int(job.offsets[1])
        for size in _sizes(job, length):
            scores, forgotten = _from_each_state(job, 0, size)
            if forgotten is not None or (size == length and not whole):
                onward = scores
                break
    if ends.goes_on:
        length = rows - int(job.offsets[-2])
        for size in _sizes(job, length if whole else length - _ALWAYS_TRIED):
            if (leaving := _from_each_state(job, rows - size, rows)[1]) is not None:
                break
        if leaving is None and not whole:
            leaving = relayed_forward(job, ends)
    return Probe(ends.continues, ends.goes_on, whole, onward, leaving)


def _sizes(job: Job, length: int) -> Iterator[int]:
    """The lengths of probe that are worth a try."""
    chain, size = job.chain, _SHORTEST
    if chain.cells == chain.states <= _MOST_STATES and length > 0:
        most = max(_ALWAYS_TRIED, _SHARE * length / -(-chain.states // LANES))
        while size <= most and size < 4 * length:
            yield min(size, length)
            size *= 4


def _from_each_state(job: Job, start: int, stop: int) -> tuple[Floats, Floats | None]:
    """The score of some rows of one sequence from each state, and what all leave if they agree."""
    states, bounds = job.chain.states, [*range(start, stop, Sizes(job).longest), stop]
    job = job._replace(offsets=np.array([-1, job.offsets[-1] + 1]))
    pieces, seams = np.zeros((states, BOUNDS), np.int64), np.zeros((states, SEAMS, states))
    seams[:, LEAVING], scores = np.where(np.eye(states, dtype=bool), 0.0, -np.inf), np.zeros(states)
    for first, following in pairwise(bounds):
        pieces[:, [BEGIN, START, STOP, END]] = first, first, following, following
        seams[:, ENTERING] = seams[:, LEAVING]
        scores += launch(job, *read(job, pieces), seams)[0]
        scores -= scores.max(initial=LOWEST)
    leaving = seams[scores > -np.inf, LEAVING]
    if not len(leaving):
        return scores, np.full(states, -np.inf)
    return scores, leaving[0] if np.allclose(leaving, leaving[0], ROUNDING, TOLERANCE) else None


def posterior(entering: Floats, onward: Floats, ring: str) -> Floats:
    """The LATER seam before a first row, from that row's prior and its β."""
    weights = entering + onward
    if ring == MAX:
        return _naming(int(weights.argmax()), len(weights))
    return weights - max(np.logaddexp.reduce(weights), LOWEST)


def _naming(cell: int, cells: int) -> Floats:
    return np.append(float(cell), np.zeros(cells - 1))


def relayed_forward(job: Job, ends: Ends) -> Floats:
    """The prior after the last row, by a forward pass over the last sequence."""
    start, stop = job.offsets[-2:].tolist()
    own: Any = Ends(False, True) if start else Ends(ends.continues, True, ends.entering)
    solve(_of_rows(job, start, stop)._replace(ends=own))
    return own.leaving


def relayed_back(job: Job, ends: Ends) -> Floats:
    """The LATER seam before the first row, by both passes over the first sequence."""
    rows, best = int(job.offsets[1]), job.ring == MAX
    goes_on = ends.goes_on and len(job.offsets) == 2
    own: Any = Ends(True, goes_on, ends.entering, ends.later if goes_on else None)
    job = _of_rows(job, 0, rows)._replace(ends=own)
    if not best:
        solve(job._replace(tallied=True))
        return own.earlier
    solve(job._replace(kind=task.PATH, output=(path := np.empty((rows, 1)))))
    return _naming(int(path.view(np.int64)[0, 0]), job.chain.cells)


def _of_rows(job: Job, start: int, stop: int) -> Job:
    def source(rows: Any) -> Any:
        whole = isinstance(rows, slice)
        return job.source(slice(start + rows.start, start + rows.stop) if whole else start + rows)

    return job._replace(source=source, offsets=np.array([0, stop - start]))
