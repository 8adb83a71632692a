"""Gaps so long, or jumps so rare, that the chance of some move is too small for a float.

Each gap is halved until no move that matters is, and the logarithms of that short gap's matrix are
squared.
"""

import math
from itertools import count

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, least_positive, log
from sojourn.engine.by_row.exponentials import MOST_EVENTS, squared_logs
from sojourn.transitions.long_run import log_product
from sojourn.transitions.rates import generators

#: The logarithm of a chance that is near the smallest float.
LOG_RAREST = -600.0


def may_underflow(states: int, departures: float, slowest: float, shortest: float) -> bool:
    """In gaps with room for so many `departures`, given the `least_positive` rate and gap."""
    return (states - 1) * _log_jump(states, slowest, shortest) - departures < LOG_RAREST


def _log_jump(states: int, slowest: float, shortest: float) -> float:
    """At worst, what each jump of a move adds to the logarithm of its chance."""
    return math.log(slowest) + math.log(shortest) - math.log(states)


def _parting(states: int, log_jump: float) -> int:
    """The halvings after which all but 2⁻⁵³ of a move's ways have, in each part of the gap, no
    more jumps than a float can hold the chance of."""
    for halvings in count():
        held = int(LOG_RAREST / (log_jump - halvings * math.log(2)))
        crowds = math.comb(states - 1, held + 1) if held else states**2
        if crowds << 53 <= 1 << halvings * max(held, 1):
            break
    return halvings


class LongGaps:
    """`gaps` in order of the `groups` of `rates` that they have, and then any `last` moves."""

    def __init__(self, rates: Floats, groups: Ints, gaps: Floats, last: Floats | None) -> None:
        self.used, firsts, own = np.unique(groups, return_index=True, return_inverse=True)
        self._rates, self._firsts, states = rates[self.used], firsts, rates.shape[-1]
        departures = np.fmin(self._rates.sum(axis=-1).max(axis=-1)[own] * gaps, MOST_EVENTS)
        calming = np.frexp(departures)[1].clip(0)
        calm = least_positive(np.ldexp(gaps, -calming))
        parting = _parting(states, _log_jump(states, least_positive(self._rates), calm))
        self._halvings = calming + parting
        short, bounds = np.ldexp(gaps, -self._halvings), np.append(firsts, len(gaps))
        self._short = engine.Exponentials(generators(self._rates)[None], bounds, short)
        # Where even one jump is too rare, the gap is now so short that its chance is rate · gap.
        single = log(self._rates)[own] + (log(gaps) - self._halvings * np.log(2))[:, None, None]
        self._logs = log(self._short.matrices[0])
        self._single = self._logs < LOG_RAREST - 2
        self._logs[self._single] = single[self._single]
        self._last = None if last is None else log(last)

    def logarithms(self) -> Floats:
        found = squared_logs(self._logs, self._halvings)
        return found if self._last is None else log_product(found, self._last)

    def shared_out(self, counts: Floats) -> tuple[Floats, Floats]:
        """From the expected moves, and for each group that is `used`: the gradient in its
        generator, and the expected last moves."""
        levels, last_moves = [self._logs], np.zeros(counts.shape)
        for done in range(self._halvings.max()):
            levels.append(squared_logs(levels[-1], self._halvings > done))
        if self._last is not None:
            counts, last_moves = _of_factors(counts, levels[-1], self._last)
        for done in reversed(range(len(levels) - 1)):
            halves = sum(_of_factors(counts, levels[done], levels[done]))
            counts = np.where(self._halvings[:, None, None] > done, halves, counts)
        worth = counts * ~self._single / np.maximum(self._short.matrices, 1e-300)
        jumps = np.add.reduceat(counts * self._single, self._firsts)
        gradient = self._short.gradient(worth)[0] + jumps / np.maximum(self._rates, 1e-300)
        return gradient, np.add.reduceat(last_moves, self._firsts)


def _of_factors(counts: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The expected moves of two matrices, given as logarithms, from those of their product."""
    ways = first[..., None] + second[:, None]
    ways = np.exp(ways - ways.max(axis=2, keepdims=True, initial=-1e301))
    ways *= (counts / np.maximum(ways.sum(axis=2), 1.0))[:, :, None]
    return ways.sum(axis=3), ways.sum(axis=1)
