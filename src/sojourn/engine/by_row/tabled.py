"""Moves that are looked up in a table."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.moves import tabled
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.memory import PointerType
from sojourn.engine.simd.vectors import LANES, QUAD, REAL
from sojourn.engine.terms import PackedMoves, address_of


class TabledMoves(NamedTuple):
    """In model m, row t takes the probabilities `weights[m, codes[t]]`, one for each edge.

    Models that are all alike may be given once. `statistics` is given the expected moves: (codes,
    edges), or (S, codes, edges). `logs` are the weights', if some are too small for a float.
    """

    weights: Floats
    codes: Any
    statistics: Callable[[Floats], Any]
    logs: Floats | None = None

    @property
    def values(self) -> Any:
        return self.codes[:, None]

    def by_code(self) -> tuple[Floats, Any, Floats | None]:
        return self.weights, self.codes, self.logs

    def packed(self, ring: str, tallied: bool, bank: slice | None, column: int) -> PackedMoves:
        table = self.weights if self.logs is None or ring == REAL else self.logs
        table = table[bank] if len(table) > 1 else table
        if self.logs is not None and ring == REAL:
            # That ring must see that a weight is too small for it, so none is made zero.
            table = np.maximum(table, TINY)
        (models, codes, edges), counted = table.shape, 1 if bank is None else LANES
        memory = np.zeros(tallied * counted * codes * edges + QUAD)
        counts = memory[:-QUAD].reshape(counted, -1, edges)
        counts = counts[0] if bank is None else counts[: bank.stop - bank.start]
        fields = column, codes, models, ring != REAL and self.logs is None, memory.ctypes.data
        term = np.array([_address("fill"), tallied and _address("tally"), 0, *fields, counted])
        return PackedMoves(table, term, 0, lambda *_: counts)


class GivenMoves(NamedTuple):
    """In every model, row t takes the probabilities `weights[codes[t]]`, from a table of any size.

    Nothing is learnt, so `finish` is given only the total of the expected moves: (models, edges).
    """

    weights: Floats
    codes: Ints
    finish: Callable[[Floats], Any]

    @property
    def values(self) -> Ints:
        return self.codes[:, None]

    def by_code(self) -> tuple[Floats, Ints, None]:
        return self.weights.take(self.codes, axis=0)[None], np.arange(len(self.codes)), None

    def packed(self, ring: str, tallied: bool, bank: slice | None, column: int) -> PackedMoves:
        (codes, edges), tally = self.weights.shape, tallied and _pooled(bank is not None)
        term = np.array([_address("fill"), tally, 0, column, codes, 1, ring != REAL, 0, 0])
        return PackedMoves(self.weights, term, edges + -edges % QUAD, lambda sums, _: sums)

    def statistics(self, sums: Floats) -> Any:
        return self.finish(np.atleast_2d(sums)[:, : self.weights.shape[1]])


@cache
def _address(action: str) -> int:
    return address_of(getattr(tabled, action), PointerType(shared=True))


@cache
def _pooled(by_lane: bool) -> int:
    return address_of(tabled.tally_pooled, PointerType(), PointerType(shared=not by_lane))
