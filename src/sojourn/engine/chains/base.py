"""What the engine needs to know of any chain."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints, log
from sojourn.engine.layout import aligned_zeros, in_banks, pad
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.vectors import LANES, REAL
from sojourn.records import Record

#: Costs are those of sixteen lanes. With fewer, a belief that is run across takes more vectors.
NARROW = 16 / LANES


@dataclass(slots=True, eq=False)
class Packed(Record):
    """A chain in one ring and form.

    Attributes
    ----------
    vectors : int
        How many hold a belief.
    initial, moves, links : arrays
        `initial` and `moves` have a leading axis of banks: one for a single model, and otherwise
        one for every `LANES`. `moves` and `links` then have a row for each direction.
    terms : int
        The most weights that a product adds up at once.
    counts : int
        How many numbers the kernels count for each model.
    unpack : function
        Makes those into the expected moves, given the index of their models in a stack.
    """

    form: str
    vectors: int
    initial: Floats
    moves: Floats
    links: Ints
    terms: int
    counts: int
    unpack: Callable[[Floats, Any], Any]


class Chain:
    """An initial distribution (K,) and the moves that follow, or a stack of S such chains.

    A state's moves may sum to less than 1.

    Attributes
    ----------
    states, cells : int
        The number of states that emit, and of weights in a belief.
    least_move : float
        The smallest probability that is not zero.
    cost, cost_across : float
        Roughly the nanoseconds of a forward step in all lanes, and of one that is run across.
    """

    cost = cost_across = math.inf
    least_move = 1.0
    #: How many numbers of moves come with each row.
    row_size = 0
    _prior: Floats | None = None

    def __init__(self, initial: Floats) -> None:
        self.initial, self.stacked = initial, initial.ndim == 2
        self.states = self.cells = initial.shape[-1]
        self._packed: dict[tuple[str, bool], Packed] = {}

    def packed(self, ring: str, across: bool) -> Packed:
        if (packed := self._packed.get((ring, across))) is None:
            packed = self._packed[ring, across] = self._pack(ring, across)
        if self._prior is None:
            return packed
        prior = pad(self._prior, -np.inf, LANES) if across else self._prior.repeat(LANES)
        # A weight that is too small for the REAL ring must be seen to be, so it is not made zero.
        real = np.where(prior > -np.inf, np.maximum(np.exp(prior), TINY), 0.0)
        return packed._replace(initial=(real if ring == REAL else prior)[None])

    def share_across(self, ring: str) -> float:
        """The cost of a step that is run across, in steps of all lanes."""
        return self.cost_across / self.cost

    def starting_from(self, prior: Floats) -> Chain:
        """The same chain, but with these log-weights, one for each cell, at each first row."""
        resumed = copy(self)
        resumed._prior = prior
        return resumed

    def _pack(self, ring: str, across: bool) -> Packed:
        raise NotImplementedError

    def _first(self, ring: str, across: bool, by_cell: Floats | None = None) -> Floats:
        initial = self.initial if by_cell is None else by_cell
        initial = in_ring(pad(initial, multiple=LANES) if across else initial, ring)
        if self.stacked:
            return in_banks(initial)
        return initial[None] if across else initial.repeat(LANES)[None]

    def _banked(self, moves: Floats) -> Floats:
        """From the moves for the two directions, (..., 2, numbers), to those of each bank."""
        if not self.stacked:
            return moves[None]
        banks = in_banks(moves)
        return banks.reshape(len(banks), 2, -1)


def in_ring(weights: Floats, ring: str) -> Floats:
    return weights if ring == REAL else log(weights)


def two_rows(first: Any, second: Any) -> Any:
    """Stack on a new last axis but one. The shorter is filled up with zeros."""
    size = max(first.shape[-1], second.shape[-1])
    both = aligned_zeros(*first.shape[:-1], 2, size).view(first.dtype)
    both[..., 0, : first.shape[-1]], both[..., 1, : second.shape[-1]] = first, second
    return both
