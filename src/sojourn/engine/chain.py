"""A Markov chain, laid out for the kernels."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints, log
from sojourn.engine.layout import in_banks, pad
from sojourn.engine.simd.vectors import LANES, LOG, MAX, QUAD, REAL

_NO_LINKS = np.zeros((2, 0), np.int64)


class Packed(NamedTuple):
    """A chain in one ring. `kernels.moves` describes the layouts.

    `initial` and `moves` have a leading axis of banks: one for a single model, and otherwise one
    for every sixteen.
    """

    initial: Floats
    moves: Floats
    links: Ints
    edges: tuple[Ints, Ints] | None  # origins and destinations, in the order of their counts


class Chain:
    """An initial distribution (K,) and a matrix (K, K), or a stack of them, (S, K) and (S, K, K).

    Rows of the matrix may sum to less than 1. `log_initial` replaces `initial` where that holds
    weights too small for a float.
    """

    def __init__(self, initial: Floats, matrix: Floats, log_initial: Floats | None = None) -> None:
        self.stacked = matrix.ndim == 3
        self.states = matrix.shape[-1]
        self.initial, self.matrix, self._log_initial = initial, matrix, log_initial
        self._packed: dict[str, Packed] = {}

    @cached_property
    def _possible(self) -> Any:
        return (self.matrix > 0).any(axis=0) if self.stacked else self.matrix > 0

    @cached_property
    def least_move(self) -> float:
        """The smallest probability that is not zero."""
        return float(self.matrix.min(where=self.matrix > 0, initial=1.0))

    @cached_property
    def sparse(self) -> bool:
        """Whether following the edges is quicker than a dense product."""
        return self.states >= 12 and np.count_nonzero(self._possible) < self.states**2 / 5

    @cached_property
    def cost(self) -> float:
        """Roughly the nanoseconds that a forward step takes in sixteen lanes."""
        products = 4 * np.count_nonzero(self._possible) if self.sparse else self.states**2
        return 12 + 7 * self.states + 0.3 * products

    def packed(self, ring: str) -> Packed:
        if ring not in self._packed:
            self._packed[ring] = self._pack(ring)
        return self._packed[ring]

    def _pack(self, ring: str) -> Packed:
        initial, matrix = self.initial, self.matrix
        if ring != REAL:
            initial = log(initial) if self._log_initial is None else self._log_initial
            matrix = log(matrix)
        initial = in_banks(initial) if self.stacked else initial.repeat(LANES).reshape(1, -1)

        if ring == LOG or self.sparse:
            destinations, origins = np.nonzero(self._possible.T)
            edges: Any = np.nonzero(self._possible)
            forward = matrix[..., origins, destinations], self._links(destinations, origins)
            backward = forward if ring == MAX else (matrix[..., *edges], self._links(*edges))
            moves, links = (forward[0], backward[0]), np.array([forward[1], backward[1]])
        else:
            transposed, nothing = matrix.swapaxes(-1, -2), 0.0 if ring == REAL else -np.inf
            back = pad(transposed, nothing) if ring == MAX else self._panels(transposed)
            moves, links, edges = (self._panels(matrix), back), _NO_LINKS, None

        both = np.concatenate([half.reshape(*matrix.shape[:-2], -1) for half in moves], axis=-1)
        both = in_banks(both) if self.stacked else both[None]
        return Packed(initial, both.reshape(len(both), 2, -1), links, edges)

    def _panels(self, matrix: Floats) -> Floats:
        return pad(matrix).reshape(*matrix.shape[:-1], -1, QUAD).swapaxes(-2, -3)

    def _links(self, groups: Ints, others: Ints) -> Ints:
        return np.concatenate([np.searchsorted(groups, np.arange(self.states + 1)), others])

    def counts_size(self, ring: str) -> int:
        """How many numbers the kernels count for each model."""
        width, edges = self.states + -self.states % QUAD, self.packed(ring).edges
        return width + (self.states * width if edges is None else QUAD * len(edges[0]))

    def unpack_counts(self, ring: str, counts: Floats, models: Any = ...) -> tuple[Floats, Floats]:
        """The expected first states and moves, from the kernels' counts for some of the models."""
        states, edges, matrix = self.states, self.packed(ring).edges, self.matrix[models]
        width = states + -states % QUAD
        first, pairs = counts[..., :states], counts[..., width:]
        if edges is None:
            return first, pairs.reshape(*matrix.shape[:-1], width)[..., :states] * matrix
        moves = np.zeros(matrix.shape)
        moves[..., *edges] = pairs[..., ::QUAD]
        return first, moves
