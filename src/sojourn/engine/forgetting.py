"""How soon a filter forgets where it began."""

import math

import numpy as np

from sojourn.engine.compiler import WIDE
from sojourn.engine.job import Job, read
from sojourn.engine.kernels.seams import TOLERANCE
from sojourn.engine.kernels.task import BEGIN, BOUNDS, END, ENTERING, LEAVING, SEAMS, START, STOP
from sojourn.engine.launch import launch
from sojourn.engine.pieces import SHARED_COST, tasks
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import MAX
from sojourn.engine.threads import in_parallel

_PAIRS = 8
# There are more seams than pairs, and some take longer. Fewer lanes mean longer pieces, for which
# a margin costs less and mending more.
_ALLOWANCE = 1.4 if WIDE else 2.0


def margin(job: Job, budget: int) -> int | None:
    """The rows after which a guess should no longer matter, or None if `budget` rows do not show.

    Pairs of filters begin at eight places with different beliefs, and their distance is watched.
    This is only an estimate: whoever uses it checks the seams.
    """
    rows, cells = int(job.offsets[-1]), job.chain.cells
    pieces = np.zeros((2 * _PAIRS, BOUNDS), np.int64)
    pieces[:, STOP] = (np.arange(2 * _PAIRS) // 2) * (rows - budget) // _PAIRS + 1
    seams = np.zeros((2 * _PAIRS, SEAMS, cells))
    seams[1::2, ENTERING] = -8 * (np.arange(cells) * 0.618034 % 1)
    scoring, taken, distance = job.scoring(), 0, 5.0
    # A call costs about as much as 20 µs of steps.
    steps = max(20, int(4000 / job.chain.cost))

    def run(task: slice) -> None:
        launch(scoring, *read(scoring, pieces[task]), seams[task])

    while taken + steps < budget:
        pieces[:, BEGIN] = pieces[:, START] = pieces[:, STOP]
        pieces[:, STOP] = pieces[:, END] = pieces[:, START] + steps
        shared = steps * job.chain.cost > SHARED_COST
        in_parallel(run, tasks(scoring, pieces) if shared else [slice(None)])
        taken += steps
        seams[:, ENTERING] = beliefs = seams[:, LEAVING]
        floored = np.maximum(beliefs, LOWEST)
        earlier, distance = distance, float(abs(floored[::2] - floored[1::2]).max())
        if distance < TOLERANCE:
            return int(_ALLOWANCE * taken)
        # Best scores meet all at once, but probabilities close in at a steady rate.
        if distance < min(1e-3, earlier / 10) and job.ring != MAX:
            more = steps * math.log(TOLERANCE / distance) / math.log(distance / earlier)
            return int(_ALLOWANCE * (taken + more))
        steps = taken // 2 if job.chain.cost > 500 else 3 * taken
    return None
