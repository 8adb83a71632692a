"""Evidence that depends on a run of states: the present one, and some before it.

Runs are numbered with the latest state as the leading digit, so those that end in one state lie
together.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints

MOST_HISTORIES = 4096


def histories(states: int, earlier: int) -> Ints:
    """Every run of states that ends now, as (runs, 1 + earlier) with the latest first, in order."""
    runs, places = np.arange(states ** (1 + earlier)), states ** np.arange(earlier, -1, -1)
    return runs[:, None] // places % states


@dataclass(frozen=True, eq=False)
class ByHistory(engine.Term):
    """A term for states that have lasted, with the true one for each of their `histories`.

    Its sums are those of `lifted`, with each state's histories one under another.
    """

    lifted: Any = None

    @classmethod
    def of(cls, lasted: Floats, lifted: engine.Term) -> ByHistory:
        """From the parameters for states that have lasted."""
        count = lifted.parameters.shape[1] // lasted.shape[1]
        return cls(lifted.kind, lasted, lifted.columns, lifted.sums * count, lifted=lifted)

    @property
    def count(self) -> int:
        """How many histories lead to each state."""
        return self.sums // self.lifted.sums

    def stacked(self, sums: Floats) -> Floats:
        """Its own sums, from those of `lifted`."""
        return sums.reshape(len(sums), -1, self.count).transpose(2, 0, 1).reshape(self.sums, -1)

    def unstacked(self, sums: Floats) -> Floats:
        """The inverse of `stacked`."""
        by_history = sums.reshape(self.count, self.lifted.sums, -1).transpose(1, 2, 0)
        return by_history.reshape(len(by_history), -1)
