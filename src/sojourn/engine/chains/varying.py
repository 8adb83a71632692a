"""A chain whose moves differ from row to row, and so come with each block of evidence."""

from functools import cache, partial
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains.base import Chain, Packed, in_ring, least_positive, two_rows
from sojourn.engine.chains.edges import Edges, edge_costs
from sojourn.engine.layout import in_banks
from sojourn.engine.moves.forms import VARYING
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.vectors import LANES, MAX, QUAD, REAL
from sojourn.engine.terms import Moves, Term


class VaryingChain(Chain):
    """Its expected moves are what each block's `Moves.statistics` makes of them."""

    def __init__(self, initial: Floats, edges: Edges) -> None:
        super().__init__(initial)
        self.edges, self._listings = edges, cache(partial(edges.directions, self.states))
        self.row_size = len(edges.origins)
        self.cost = edge_costs(self.states, 4 * len(edges.origins))[0]

    def _pack(self, ring: str, across: bool) -> Packed:
        links = two_rows(*(each.links for each in self._listings(ring)))
        first = self._first(ring, False)
        no_moves = np.empty((len(first), 2, 0))
        return Packed(VARYING, self.states, first, no_moves, links, self.states, 0, lambda c, _: c)

    def packed_with(
        self, moves: Moves, ring: str, looks_back: bool, bank: int
    ) -> tuple[Packed, Ints, float]:
        """With one bank's table of moves for each direction; the term that reads one; the least."""
        codes, edges = len(moves.weights), len(self.edges.origins)
        width, (forward, backward) = edges + -edges % QUAD, self._listings(ring)
        models = slice(bank * LANES, (bank + 1) * LANES)
        own = moves.weights.reshape(codes, -1, edges)[:, models]
        if moves.logs is None:
            weights = in_ring(own, ring).swapaxes(0, 1)
        else:  # The REAL ring must see that a weight is too small for it, so none is made zero.
            own = np.maximum(own, TINY)
            weights = (own if ring == REAL else moves.logs[:, models]).swapaxes(0, 1)
        tables: Floats = np.empty((len(weights), 1 + looks_back, codes + 2, width))
        tables[:, :, codes:], tables[..., edges:] = 0.0, 0.0
        for direction, listing in enumerate((forward, backward)[: 1 + looks_back]):
            tables[:, direction, :codes, :edges] = weights.take(listing.places.argsort(), axis=2)
        tables = (in_banks(tables) if self.stacked else tables).reshape(1, 1 + looks_back, -1)

        def unpack(counts: Floats, _: Any) -> Floats:
            return counts.reshape(*counts.shape[:-1], -1, width)[..., :codes, backward.places]

        packed = self.packed(ring, False)._replace(
            moves=tables, counts=(codes + 2) * width, unpack=unpack
        )
        term = Term("table", np.empty((codes + 2, 0)), 1, 0).listed(
            self.stacked, looks_back and ring != MAX
        )
        return packed, term, least_positive(own)
