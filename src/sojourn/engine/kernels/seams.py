"""Where pieces meet: checking seams that were guessed, and working out exact ones."""

import math
from typing import Any

from sojourn.engine.compiler import inlined
from sojourn.engine.kernels.task import EARLIER, ENTERING, LATER, LEAVING
from sojourn.engine.simd.rings import LOWEST

#: Weights agree when their ratio is this close to 1, or their logarithms differ by rounding.
TOLERANCE, ROUNDING = 1e-12, 4e-15
# Posteriors below e⁻⁵⁵ are not compared: a backward step never magnifies an error.
_NEGLIGIBLE = -55.0


@inlined
def _agree(a: float, b: float) -> bool:
    return a == b or abs(a - b) <= TOLERANCE + ROUNDING * min(abs(a), abs(b))


def check(seams: Any, joints: Any, posteriors: int, wrong: Any) -> int:
    """Count the weights that were guessed wrongly, and set `wrong[piece, seam]` for them.

    `joints` are the pieces whose last sequence goes on in the next. `posteriors` is how many
    numbers of a LATER seam have a meaning.
    """
    faults = 0
    for p in joints:
        for k in range(seams.shape[2]):
            if not _agree(seams[p, LEAVING, k], seams[p + 1, ENTERING, k]):
                wrong[p + 1, ENTERING], faults = True, faults + 1
            later, earlier = seams[p, LATER, k], seams[p + 1, EARLIER, k]
            if k < posteriors and not _agree(max(later, _NEGLIGIBLE), max(earlier, _NEGLIGIBLE)):
                wrong[p, LATER], faults = True, faults + 1
    return faults


@inlined
def _plus(a: float, b: float, best: int) -> float:
    if best or min(a, b) == -math.inf:
        return max(a, b)
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def join(scores: Any, leaving: Any, best: int, goes_on: int, seams: Any) -> int:
    """Fill each piece's ENTERING and LATER seams, for posteriors or for the `best` path.

    Begun in state i, piece p scores `scores[p, i]` and leaves the log-prior `leaving[p, i]`, which
    is overwritten. So the pieces are the steps of a short chain, to be filtered and then smoothed.
    `seams` has a spare row after the last piece's, whose LATER is given if it `goes_on`.
    """
    pieces, states = scores.shape
    for p in range(pieces):
        total = -math.inf
        for i in range(states):
            total = _plus(total, seams[p, ENTERING, i] + scores[p, i], best)
        for j in range(states):
            arriving = -math.inf
            for i in range(states):
                leaving[p, i, j] += seams[p, ENTERING, i] + scores[p, i]
                arriving = _plus(arriving, leaving[p, i, j], best)
            for i in range(states):  # Now the log-probability of i given j.
                leaving[p, i, j] -= max(arriving, LOWEST)
            seams[p + 1, ENTERING, j] = arriving - max(total, LOWEST)

    # If the last piece ends its sequence, any state that can follow it will do.
    for j in range(0 if goes_on else states):
        if not best:
            seams[pieces - 1, LATER, j] = seams[pieces, ENTERING, j]
        elif seams[pieces, ENTERING, j] > -math.inf:
            seams[pieces - 1, LATER, 0] = j
    for p in range(pieces - 1, 0, -1):
        for i in range(states):
            if not best:
                posterior = -math.inf
                for j in range(states):
                    posterior = _plus(posterior, leaving[p, i, j] + seams[p, LATER, j], best)
                seams[p - 1, LATER, i] = posterior
            elif leaving[p, i, int(seams[p, LATER, 0])] == 0.0:
                seams[p - 1, LATER, 0] = i
    return 1
