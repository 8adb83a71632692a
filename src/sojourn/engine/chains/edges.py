"""A chain that is given by its possible moves."""

from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints, least_positive
from sojourn.engine.chains.base import NARROW, Chain, Packed, in_ring, two_rows
from sojourn.engine.moves.forms import EDGES, EDGES_ACROSS
from sojourn.engine.simd.vectors import LANES, MAX


class Edges(NamedTuple):
    """The two ends of each possible move, in order of origin."""

    origins: Ints
    destinations: Ints

    def directions(self, states: int, ring: str, lanes: int = 1) -> tuple[Listing, Listing]:
        """For the forward and the backward sweep. A traceback looks along the same edges."""
        forward = Listing.of(self.destinations, self.origins, states, lanes)
        return forward, forward if ring == MAX else Listing.of(*self, states, lanes)


class Listing(NamedTuple):
    """Edges grouped by one of their ends: the kernels' links, and each edge's place among them."""

    links: Ints
    places: Ints
    size: int
    longest: int

    @classmethod
    def of(cls, ends: Ints, others: Ints, states: int, lanes: int) -> Listing:
        """With more lanes than one, that many states share a group."""
        degrees = np.bincount(ends, minlength=states + -states % lanes)
        order, ranks = np.argsort(ends, kind="stable"), np.empty(len(ends), np.int64)
        ranks[order] = np.arange(len(ends)) - (degrees.cumsum() - degrees).repeat(degrees)
        sizes = degrees.reshape(-1, lanes).max(axis=1)
        firsts = np.append(0, sizes.cumsum())
        places = (firsts[ends // lanes] + ranks) * lanes + ends % lanes
        listed = np.zeros(firsts[-1] * lanes, np.int64)
        listed[places] = others
        links = np.concatenate([firsts, listed, [states]])
        return cls(links, places, len(listed), int(sizes.max()))

    def laid_out(self, weights: Floats, ring: str) -> Floats:
        """From (..., edges)."""
        moves = np.zeros((*weights.shape[:-1], self.size))
        moves[..., self.places] = weights
        return in_ring(moves, ring)


def edge_costs(states: int, edges: int) -> tuple[float, float]:
    return 12 + 7 * states + 1.2 * edges, 40 + NARROW * 1.2 * states + 0.6 * edges


class SparseChain(Chain):
    """`weights` and the expected moves are (edges,), or (S, edges) for a stack."""

    def __init__(self, initial: Floats, edges: Edges, weights: Floats) -> None:
        super().__init__(initial)
        self.edges, self.weights, self.least_move = edges, weights, least_positive(weights)
        self.cost, self.cost_across = edge_costs(self.states, weights.shape[-1])

    def _pack(self, ring: str, across: bool) -> Packed:
        lanes = LANES if across else 1
        forward, backward = self.edges.directions(self.states, ring, lanes)
        moves = (each.laid_out(self.weights, ring) for each in (forward, backward))

        def unpack(counts: Floats, _: Any) -> Floats:
            return counts[..., backward.places]

        return Packed(
            EDGES_ACROSS if across else EDGES,
            -(-self.states // lanes),
            self._first(ring, across),
            self._banked(two_rows(*moves)),
            two_rows(forward.links, backward.links),
            max(forward.longest, backward.longest),
            backward.size,
            unpack,
        )
