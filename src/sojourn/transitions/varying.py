"""What the kinds have in common whose moves differ from row to row."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Flags, Floats, Ints
from sojourn.data import Arranged
from sojourn.engine.by_row.tabled import GivenMoves
from sojourn.errors import SojournError
from sojourn.parameters.parsing import divisors, numbers, totals
from sojourn.transitions.base import Transitions

# A stack's table of moves is held for all its rows, up to this many numbers. Beyond that its models
# take turns, and each builds its moves block by block.
_STACKED_MOVES = 3_000_000


class Varying(Transitions, saved=False):
    """Its statistics are a `Bundle`, led by the expected moves (models, states, states)."""

    varies = True

    @property
    def possible(self) -> Flags:
        """(states, states)"""
        raise NotImplementedError

    @property
    def edges(self) -> engine.Edges:
        if "edges" not in self.cache:
            self.cache["edges"] = engine.Edges(*np.nonzero(self.possible))
        return self.cache["edges"]

    @property
    def structured(self) -> bool:
        return not self.possible.all()

    def chain(self, initial: Floats) -> engine.Chain:
        return engine.VaryingChain(initial, self.edges)

    def can_stack(self, rows: int, models: int) -> bool:
        return rows * models * self.states**2 < _STACKED_MOVES

    def by_edge(self, matrices: Floats) -> Floats:
        """The inverse of `square`."""
        if len(self.edges.origins) == self.states**2:
            return matrices.reshape(*matrices.shape[:-2], -1)
        return np.ascontiguousarray(matrices[..., *self.edges])

    def pair_counts(self, statistics: Any) -> Floats:
        return statistics[0]


def first_rows(arranged: Arranged) -> Flags:
    """The rows that no move leads into."""
    offsets = arranged.layout.offsets
    first = np.zeros(offsets[-1], bool)
    first[offsets[:-1]] = not arranged.continued
    return first


class PerRow(Varying):
    """What an array of shape (rows, states, states) becomes. Nothing in it is learnt.

    The matrix of a row, counted in the data as it was given, is that of the move into the row.
    """

    def __init__(self, matrices: Any) -> None:
        given = np.ascontiguousarray(numbers("transitions", matrices))
        if given.ndim != 3 or given.shape[1] != given.shape[2]:
            raise SojournError(f"`transitions` has shape {given.shape}, but must be square.")

        def place(index: int) -> str:
            return "In the `transitions` of data row {}, row {}".format(
                *divmod(index, given.shape[1])
            )

        if len(bad := np.flatnonzero(~(given >= 0).all(axis=2))):
            raise SojournError(f"{place(bad[0])} has a probability that is negative or missing.")
        given /= divisors(totals(given)[..., None], place)
        self._matrices, self.states = given, given.shape[1]

    def arguments(self) -> dict[str, Any]:
        return {"matrices": self.given()}

    def given(self) -> Floats:
        """It cannot be changed. The engine's table is the same memory."""
        view = self._matrices.view()
        view.flags.writeable = False
        return view

    @property
    def possible(self) -> Flags:
        return np.ones((self.states, self.states), bool)

    def for_states(self, labels: Sequence[Any]) -> Self:
        if len(labels) != self.states:
            raise SojournError(f"`transitions` has {self.states} states, not {len(labels)}.")
        return self

    def reordered(self, order: Ints) -> Self:
        return self.but(_matrices=self._matrices.take(order, axis=1).take(order, axis=2))

    def drivers(self, arranged: Arranged, observed: Flags | None = None) -> Ints:
        rows, places = arranged.table.rows, arranged.layout.places
        if arranged.continued:
            self.refuse("rows beyond their own data", "Use sj.Logit, or give all the rows at once.")
        if rows != len(self._matrices) or (places is not None and len(places) != rows):
            raise SojournError(
                f"The model has a matrix for each of {len(self._matrices)} rows, but the data has "
                f"{rows} steps. Give a matrix for each row, the first included, and all the rows "
                "at once. Otherwise, use sj.Logit."
            )
        return np.arange(rows) if places is None else places.argsort()

    def moves(self, drivers: Ints, models: int) -> engine.Moves:
        weights = self._matrices.reshape(len(self._matrices), -1)
        return GivenMoves(weights, drivers, lambda counts: Bundle([self.square(counts)]))

    def started(self, counts: Floats) -> Self:
        return self
