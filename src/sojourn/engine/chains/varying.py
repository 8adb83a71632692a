"""A chain whose moves differ from row to row, and so come with each block of evidence."""

from functools import cache, partial
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains.base import Chain, Packed, least_positive, two_rows
from sojourn.engine.chains.edges import Edges, Listing, edge_costs
from sojourn.engine.layout import BY_MODEL, SHARED
from sojourn.engine.moves.forms import VARYING
from sojourn.engine.simd.vectors import MAX, QUAD
from sojourn.engine.terms import Moves, table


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

    def packed_with(self, moves: Moves, ring: str, looks_back: bool) -> tuple[Packed, Ints, float]:
        """With a table of the moves for each direction; the term that reads one; and the least."""
        if (key := (ring, looks_back)) in moves.cache:
            return moves.cache[key]
        codes, edges = len(moves.weights), len(self.edges.origins)
        width, layout = edges + -edges % QUAD, BY_MODEL if self.stacked else SHARED
        forward, backward = self._listings(ring)

        def tabled(listing: Listing) -> tuple[Ints, Floats]:
            term = table(listing.laid_out(moves.weights, ring).reshape(codes, -1))
            return term.packed(edges, layout, looks_back and ring != MAX, False)

        def unpack(counts: Floats, _: Any) -> Floats:
            return counts.reshape(*counts.shape[:-1], -1, width)[..., :codes, backward.places]

        term, onward = tabled(forward)
        back = tabled(backward)[1] if looks_back and backward is not forward else onward
        packed = self.packed(ring, False)._replace(
            moves=two_rows(onward, back), counts=(codes + 2) * width, unpack=unpack
        )
        return moves.cache.setdefault(key, (packed, term, least_positive(moves.weights)))
