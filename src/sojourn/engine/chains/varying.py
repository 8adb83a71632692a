"""A chain whose moves differ from row to row, and so come with each block of evidence."""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains.base import Chain, Packed
from sojourn.engine.chains.edges import Edges, edge_costs
from sojourn.engine.moves.forms import VARYING
from sojourn.engine.simd.vectors import LANES
from sojourn.engine.terms import Moves


class VaryingChain(Chain):
    """Its expected moves are what each block's `Moves.statistics` makes of them.

    Edge e has the probability of a row's move number `made[e]`. By default each has its own.
    """

    def __init__(self, initial: Floats, edges: Edges, made: Ints | None = None) -> None:
        super().__init__(initial)
        self.edges, self._made = edges, np.arange(len(edges.origins)) if made is None else made
        self.row_size = int(self._made.max()) + 1
        self.cost = edge_costs(self.states, len(self._made) + 3 * self.row_size)[0]

    def _pack(self, ring: str, across: bool) -> Packed:
        links = [
            np.concatenate([each.links[:-1], [self.row_size], self._made[each.places.argsort()]])
            for each in self.edges.directions(self.states, ring)
        ]
        first, no_moves = self._first(ring, False), np.empty(0)
        return Packed(
            VARYING, self.states, first, no_moves, np.array(links), self.states, 0, lambda c, _: c
        )

    def packed_with(
        self, moves: Moves, ring: str, tallied: bool, bank: int, column: int
    ) -> tuple[Packed, Ints]:
        """With one bank's moves, and the term that gives them from the values at `column`."""
        models = slice(bank * LANES, min((bank + 1) * LANES, len(self.initial)))
        own = moves.packed(ring, tallied, models if self.stacked else None, column)
        packed, table = self.packed(ring, False), own.table.reshape(1, 1, -1)
        return packed._replace(moves=table, counts=own.counts, unpack=own.unpack), own.term
