"""A semi-Markov chain: one that knows how long the present stay has lasted."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, least_positive
from sojourn.engine.chains.base import NARROW, Chain, Packed, in_ring, two_rows
from sojourn.engine.moves.forms import AGES, AGES_ACROSS
from sojourn.engine.simd.vectors import LANES

# With more cells than this, a step in all lanes outgrows the cache.
_CELLS_IN_LANES = 128


class AgedChain(Chain):
    """Its cells are the ages of the first state, then those of the second, ...

    A stack has a further axis of models before all others.

    Parameters
    ----------
    initial : (K,) array
        A stay begins at the first row.
    chances : (2, K, ages) array
        Of staying and of leaving, after 1, 2, ... rows. The last hold for all longer stays.
        `ages` is a multiple of `AgedChain.AGES`.
    jumps : (K, K) array

    Its expected moves are those for `chances` and then those for `jumps`, flattened.
    """

    #: Beliefs hold a weight for each cell, so this must not depend on the processor.
    AGES = 16

    def __init__(self, initial: Floats, chances: Floats, jumps: Floats) -> None:
        super().__init__(initial)
        self.chances, self.jumps = chances, jumps
        self.cells = self.states * chances.shape[-1]
        self.least_move = least_positive(chances) * least_positive(jumps)
        self.cost_across = 40 + NARROW * 0.5 * self.cells + 2 * self.states**2
        if self.stacked or self.cells <= _CELLS_IN_LANES:
            self.cost = 12 + 7 * self.states + 8 * self.cells + 0.5 * self.states**2

    def _pack(self, ring: str, across: bool) -> Packed:
        *models, _, states, ages = self.chances.shape
        lanes, size = LANES if across else 1, 2 * self.cells
        first = np.zeros((*models, states, ages))
        first[..., 0] = self.initial
        staying, leaving = np.moveaxis(self.chances, -3, 0)
        reached = np.cumprod(np.insert(staying[..., :-1], 0, 1.0, axis=-1), axis=-1)
        least_stay = (reached * leaving).min(axis=(-2, -1), where=reached > 0, initial=1.0)
        others = np.concatenate([self.jumps.reshape(*models, -1), least_stay[..., None]], axis=-1)
        parts = self.chances.reshape(*models, -1), others.repeat(lanes, axis=-1)
        moves = in_ring(np.concatenate(parts, axis=-1), ring)
        # Every number of `moves` is counted in a lane of its own for each piece.
        pieces = 1 if across or self.stacked else LANES

        def unpack(counts: Floats, _: Any) -> Floats:
            counts = counts.reshape(*counts.shape[:-1], -1, pieces).sum(axis=-1)
            return np.concatenate([counts[..., :size], counts[..., size:-lanes:lanes]], axis=-1)

        return Packed(
            AGES_ACROSS if across else AGES,
            self.cells // lanes,
            self._first(ring, across, first.reshape(*models, -1)),
            self._banked(two_rows(moves, moves)),
            np.array([[states, ages // lanes]] * 2),
            2 * states + ages // lanes,
            moves.shape[-1] * pieces,
            unpack,
        )
