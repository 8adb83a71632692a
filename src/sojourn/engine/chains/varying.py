"""A chain whose moves differ from row to row, and so come with each block of evidence."""

from functools import cache

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains.base import Chain, Packed
from sojourn.engine.chains.edges import Edges, edge_costs
from sojourn.engine.compiler import routine
from sojourn.engine.moves import varying
from sojourn.engine.moves.forms import VARYING
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.memory import INTEGER_POINTER, PointerType
from sojourn.engine.simd.vectors import LANES, QUAD, REAL
from sojourn.engine.terms import Moves


class VaryingChain(Chain):
    """Its expected moves are what each block's `Moves.statistics` makes of them."""

    def __init__(self, initial: Floats, edges: Edges) -> None:
        super().__init__(initial)
        self.edges, self.row_size = edges, len(edges.origins)
        self.cost = edge_costs(self.states, 4 * len(edges.origins))[0]

    def _pack(self, ring: str, across: bool) -> Packed:
        listings = self.edges.directions(self.states, ring)
        links = np.array([np.append(each.links, each.places.argsort()) for each in listings])
        first, no_moves = self._first(ring, False), np.empty(0)
        return Packed(VARYING, self.states, first, no_moves, links, self.states, 0, lambda c, _: c)

    def packed_with(
        self, moves: Moves, ring: str, tallied: bool, bank: int, column: int
    ) -> tuple[Packed, Ints]:
        """With one bank's table of moves, and the term that looks up the codes in `column`."""
        table = moves.weights if moves.logs is None or ring == REAL else moves.logs
        table = table[bank * LANES : (bank + 1) * LANES] if len(table) > 1 else table
        if moves.logs is not None and ring == REAL:
            # That ring must see that a weight is too small for it, so none is made zero.
            table = np.maximum(table, TINY)
        (models, codes, edges), counted = table.shape, LANES if self.stacked else 1
        memory = np.zeros(tallied * counted * codes * edges + QUAD)
        counts = memory[:-QUAD].reshape(counted, -1, edges)
        counts = counts[: len(self.initial) - bank * LANES] if self.stacked else counts[0]
        fields = column, codes, models, ring != REAL and moves.logs is None, memory.ctypes.data
        term = np.array([_address("fill"), tallied and _address("tally"), 0, *fields, counted])
        packed = self.packed(ring, False)
        return packed._replace(moves=table.reshape(1, 1, -1), unpack=lambda *_: counts), term


@cache
def _address(action: str) -> int:
    lanes, integer = PointerType(), types.int64
    arguments = lanes, integer, integer, integer, PointerType(shared=True), lanes, integer
    return routine(getattr(varying, action), INTEGER_POINTER, *arguments).address
