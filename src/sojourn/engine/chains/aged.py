"""A semi-Markov chain: one that knows how long the present stay has lasted."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.chains.base import Chain, Packed, in_ring, least_positive
from sojourn.engine.moves.forms import AGES
from sojourn.engine.simd.vectors import LANES


class AgedChain(Chain):
    """Its cells are the ages of the first state, then those of the second, ...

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

    AGES = LANES

    def __init__(self, initial: Floats, chances: Floats, jumps: Floats) -> None:
        super().__init__(initial)
        self.chances, self.jumps, self.cells = chances, jumps, chances[0].size
        self.least_move = least_positive(chances) * least_positive(jumps)
        self.cost_across = 40 + 1.5 * self.cells + 2 * self.states**2

    def _pack(self, ring: str, across: bool) -> Packed:
        first, size = np.zeros(self.chances.shape[1:]), self.chances.size
        first[:, 0] = self.initial
        reached = np.cumprod(np.insert(self.chances[0, :, :-1], 0, 1.0, axis=1), axis=1)
        least_stay = (reached * self.chances[1]).min(where=reached > 0, initial=1.0)
        others = np.append(self.jumps, least_stay).repeat(LANES)
        moves = in_ring(np.append(self.chances, others), ring)
        span = self.cells // self.states // LANES

        def unpack(counts: Floats, _: Any) -> Floats:
            return np.append(counts[:size], counts[size:-LANES:LANES])

        return Packed(
            AGES,
            self.cells // LANES,
            in_ring(first.reshape(1, -1), ring),
            self._both(moves, moves),
            np.array([[self.states, span]] * 2),
            2 * self.states + span,
            len(moves),
            unpack,
        )
