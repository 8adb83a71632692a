"""A chain that is given by its matrix."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sojourn.arrays import Floats, least_positive, log
from sojourn.engine.chains.base import NARROW, Chain, Packed
from sojourn.engine.chains.edges import Edges, SparseChain, edge_costs
from sojourn.engine.compiler import WIDE
from sojourn.engine.layout import aligned_zeros
from sojourn.engine.moves.dense import panel_width
from sojourn.engine.moves.forms import DENSE, DENSE_ACROSS, PRUNED
from sojourn.engine.simd.vectors import LANES, LOG, MAX, QUAD

_NO_LINKS = np.zeros((2, 1), np.int64)
# Across, each weight is loaded for one use, and beyond this many states from a slower cache.
# Viterbi then does better to prune its moves.
_IN_CACHE = 72


@lru_cache(64)
def _widths(states: int, panel: int) -> tuple[int, ...]:
    """Those of a matrix's panels. The last is half as wide if that is enough."""
    whole, half = divmod(-(-states // (panel // 2)), 2)
    return (panel,) * whole + (panel // 2,) * half


def _lay_out(matrix: Floats, widths: Sequence[int], moves: Floats) -> None:
    """Copy (..., K, K) into (..., numbers), panel after panel, as `moves.dense` reads it."""
    rows, states, first = matrix.shape[:-1], matrix.shape[-1], 0
    for width in widths:
        panel = moves[..., first * states : (first + width) * states].reshape(*rows, width)
        panel[..., : states - first] = matrix[..., first : first + width]
        first += width


class MatrixChain(Chain):
    """`matrix` and the expected moves are (K, K), or (S, K, K) for a stack."""

    def __init__(self, initial: Floats, matrix: Floats) -> None:
        super().__init__(initial)
        states, self.matrix, self.least_move = self.states, matrix, least_positive(matrix)
        self.cost = 12 + 7 * states + 0.3 * states**2
        load = 0.025 if states <= _IN_CACHE else 0.07 if states < 320 else 0.09
        self.cost_across = 40 + NARROW * (states + load * states * max(states, 4 * LANES))
        self._by_edges = False, False
        if states >= 12 and (edges := int(np.count_nonzero(self._possible()))) < states**2 / 4:
            costs = edge_costs(states, edges)
            self._by_edges = costs[0] < self.cost, costs[1] < self.cost_across
            self.cost, self.cost_across = min(self.cost, costs[0]), min(self.cost_across, costs[1])

    def share_across(self, ring: str) -> float:
        if ring != MAX or any(self._by_edges):
            return super().share_across(ring)
        # In lanes, a sum and a maximum take longer than a product.
        in_lanes = self.cost + (0.28 if WIDE else 0.08) * self.states**2
        if self.states <= _IN_CACHE:
            return self.cost_across / in_lanes
        # How much is pruned depends on the data, and is more where states tend to stay.
        load = 0.04 - 0.024 * float(self.matrix.diagonal().mean())
        return (200 + 2 * self.states + load * self.states**2) / in_lanes

    def _possible(self) -> Any:
        return (self.matrix > 0).any(axis=0) if self.stacked else self.matrix > 0

    def _pack(self, ring: str, across: bool) -> Packed:
        if ring == LOG or self._by_edges[across]:
            return self._pack_edges(ring, across)
        states, matrix, lanes = self.states, self.matrix, LANES if across else 1
        width = states + -states % (QUAD * lanes)
        if ring == MAX and across and states > _IN_CACHE:
            return self._pack_pruned(width)
        forward = backward = _widths(states, panel_width(ring) * lanes)
        turned = matrix.mT
        if ring == MAX and WIDE and states <= LANES and not (across or self.stacked):
            turned, backward = matrix, (LANES,)
        elif ring == MAX:
            backward = (width,)
        moves = aligned_zeros(*matrix.shape[:-2], 2, states * max(sum(forward), sum(backward)))
        _lay_out(matrix, forward, moves[..., 0, :])
        _lay_out(turned, backward, moves[..., 1, :])
        if ring == MAX:
            moves[...] = log(moves)

        def unpack(counts: Floats, models: Any) -> Floats:
            return counts.reshape(*counts.shape[:-1], states, width)[..., :states] * matrix[models]

        return Packed(
            DENSE_ACROSS if across else DENSE,
            -(-states // lanes),
            self._first(ring, across),
            self._banked(moves),
            _NO_LINKS + states if across else _NO_LINKS,
            0,
            states * width,
            unpack,
        )

    def _pack_pruned(self, width: int) -> Packed:
        states, matrix = self.states, self.matrix
        moves = aligned_zeros(1, 2, states + 2, width)
        forward, backward = moves[0, :, :, :states]
        forward[:states], forward[states], backward[:states] = matrix, matrix.diagonal(), matrix.T
        matrix.max(axis=0, out=forward[-1], initial=0.0, where=~np.eye(states, dtype=bool))
        moves[...] = log(moves)
        first, vectors = self._first(MAX, True), -(-states // LANES)
        return Packed(
            PRUNED,
            vectors,
            first,
            moves.reshape(1, 2, -1),
            _NO_LINKS + states,
            0,
            0,
            lambda c, _: c,
        )

    def _pack_edges(self, ring: str, across: bool) -> Packed:
        ends: Any = np.nonzero(self._possible())
        packed = SparseChain(self.initial, Edges(*ends), self.matrix[..., *ends]).packed(
            ring, across
        )
        states = self.states

        def unpack(counts: Floats, models: Any) -> Floats:
            moves = np.zeros((*counts.shape[:-1], states, states))
            moves[..., *ends] = packed.unpack(counts, models)
            return moves

        return packed._replace(unpack=unpack)
