"""A chain that is given by its matrix."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.chains.base import Chain, Packed, in_ring, least_positive
from sojourn.engine.chains.edges import Edges, SparseChain, edge_costs
from sojourn.engine.layout import pad
from sojourn.engine.moves.dense import PANEL
from sojourn.engine.moves.forms import DENSE, DENSE_ACROSS
from sojourn.engine.simd.vectors import LANES, LOG, MAX, QUAD

_NO_LINKS = np.zeros((2, 1), np.int64)


class MatrixChain(Chain):
    """`matrix` and the expected moves are (K, K), or (S, K, K) for a stack."""

    def __init__(self, initial: Floats, matrix: Floats) -> None:
        super().__init__(initial)
        states, self.matrix, self.least_move = self.states, matrix, least_positive(matrix)
        self.cost = 12 + 7 * states + 0.3 * states**2
        # Across, each weight is loaded for one use, and beyond 72 states from a slower cache.
        self.cost_across = 40 + states + (0.09 if states > 72 else 0.05) * states * max(states, 64)
        self._by_edges = False, False
        if states >= 12 and (edges := int(np.count_nonzero(self._possible()))) < states**2 / 4:
            costs = edge_costs(states, edges)
            self._by_edges = costs[0] < self.cost, costs[1] < self.cost_across
            self.cost, self.cost_across = min(self.cost, costs[0]), min(self.cost_across, costs[1])

    def _possible(self) -> Any:
        return (self.matrix > 0).any(axis=0) if self.stacked else self.matrix > 0

    def _pack(self, ring: str, across: bool) -> Packed:
        if ring == LOG or self._by_edges[across]:
            return self._pack_edges(ring, across)
        states, matrix, lanes = self.states, self.matrix, LANES if across else 1
        width = states + -states % (QUAD * lanes)

        def rows(matrix: Floats, multiple: int = QUAD * lanes) -> Floats:
            return in_ring(pad(matrix, 0.0, multiple), ring)

        def panels(matrix: Floats) -> Floats:
            shape = *matrix.shape[:-1], -1, PANEL * lanes
            return rows(matrix, PANEL * lanes).reshape(shape).swapaxes(-2, -3)

        def unpack(counts: Floats, models: Any) -> Floats:
            return counts.reshape(*counts.shape[:-1], states, width)[..., :states] * matrix[models]

        return Packed(
            DENSE_ACROSS if across else DENSE,
            -(-states // lanes),
            self._first(ring, across),
            self._both(panels(matrix), (rows if ring == MAX else panels)(matrix.mT)),
            _NO_LINKS + states if across else _NO_LINKS,
            0,
            states * width,
            unpack,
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
