"""Gaps so long that the chance of some move is too small for a float.

Each is halved until none is, and the logarithms of that short gap's matrix are squared.
"""

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, log
from sojourn.engine.by_row.exponentials import MOST_EVENTS, squared_logs
from sojourn.transitions.long_run import log_product
from sojourn.transitions.rates import generators

#: In a gap with room for this many departures, the chance of none is near the smallest float.
DEPARTURES = 600


class LongGaps:
    """Each of `gaps` has its own `rates`, and then any `last` move: (gaps, states, states)."""

    def __init__(self, rates: Floats, gaps: Floats, last: Floats | None) -> None:
        departures = np.fmin(rates.sum(axis=-1).max(axis=-1) * gaps, MOST_EVENTS)
        self._halvings = np.frexp(departures / (DEPARTURES / 2))[1]
        each, short = np.arange(len(gaps) + 1), np.ldexp(gaps, -self._halvings)
        self._short = engine.Exponentials(generators(rates)[None], each, short)
        self._last = None if last is None else log(last)

    def logarithms(self) -> Floats:
        found = squared_logs(log(self._short.matrices[0]), self._halvings)
        return found if self._last is None else log_product(found, self._last)

    def shared_out(self, counts: Floats) -> tuple[Floats, Floats]:
        """From the expected moves: the gradient in each generator, and the expected last moves."""
        levels, last_moves = [log(self._short.matrices[0])], np.zeros(counts.shape)
        for done in range(self._halvings.max()):
            levels.append(squared_logs(levels[-1], self._halvings > done))
        if self._last is not None:
            counts, last_moves = _of_factors(counts, levels[-1], self._last)
        for done in reversed(range(len(levels) - 1)):
            halves = sum(_of_factors(counts, levels[done], levels[done]))
            counts = np.where(self._halvings[:, None, None] > done, halves, counts)
        worth = counts / np.maximum(self._short.matrices, 1e-300)
        return self._short.gradient(worth)[0], last_moves


def _of_factors(counts: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The expected moves of two matrices, given as logarithms, from those of their product."""
    ways = first[..., None] + second[:, None]
    ways = np.exp(ways - ways.max(axis=2, keepdims=True, initial=-1e301))
    ways *= (counts / np.maximum(ways.sum(axis=2), 1.0))[:, :, None]
    return ways.sum(axis=3), ways.sum(axis=1)
