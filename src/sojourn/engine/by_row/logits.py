"""Moves that follow from covariates through multinomial logits."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import (
    FLOATS,
    INTEGERS,
    TABLE,
    load_columns,
    row_numbers,
    workspace,
)
from sojourn.engine.compiler import entry_point
from sojourn.engine.densities.fields import FILL, TALLY
from sojourn.engine.layout import in_banks, pad
from sojourn.engine.moves import logits
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.memory import PointerType, call, integers, lanes, shared
from sojourn.engine.simd.tables import load_rows, padded, store_rows
from sojourn.engine.simd.vectors import LANES, QUAD, REAL, where
from sojourn.engine.terms import PackedMoves, address_of


class LogitMoves(NamedTuple):
    """From `values` (rows, terms) and `coefficients` (models, edges, terms). The edges of origin i
    are `firsts[i]` to `firsts[i + 1]`.

    `finish` makes the statistics from four arrays, each with a leading axis of models: for each
    edge, its expected moves, the gradient and the information; and for each origin,
    Σ departures · x xᵀ.
    """

    values: Floats
    coefficients: Floats
    firsts: Ints
    finish: Callable[..., Any]

    def packed(self, ring: str, tallied: bool, bank: slice | None, column: int) -> PackedMoves:
        table = pad(self.coefficients[0].T) if bank is None else in_banks(self._tables(bank))
        term = self._term(ring != REAL, tallied, bank is not None, column)
        return PackedMoves(table, term, sum(self._sizes), lambda sums, _: sums)

    def statistics(self, sums: Floats) -> Any:
        (models, edges, terms), size = self.coefficients.shape, self._sizes[0]
        linear = sums[..., :size].reshape(models, 2 * edges, -1)
        squares = sums[..., size:].reshape(models, edges + len(self.firsts) - 1, -1)
        moments = squares[..., : terms**2].reshape(models, -1, terms, terms)
        totals, gradient = linear[:, :edges, terms], linear[:, edges:, :terms]
        return self.finish(totals, gradient, moments[:, :edges], moments[:, edges:])

    def by_code(self) -> tuple[Floats, Ints, Floats | None]:
        shape = len(self.coefficients), len(self.values), self.coefficients.shape[1]
        weights, logs = np.empty(shape), None
        self._run(False, weights, np.empty((0, 0)))
        if weights.min(initial=1.0) <= TINY:
            self._run(True, logs := np.empty(shape), np.empty((0, 0)))
            weights = np.exp(logs)
        return weights, np.arange(len(self.values)), logs

    def statistics_of(self, counts: Floats) -> Any:
        """For expected moves (models, rows, edges) that were found in some other way."""
        sums = np.zeros((len(counts), sum(self._sizes)))
        self._run(False, np.ascontiguousarray(counts), sums)
        return self.statistics(sums)

    @property
    def _sizes(self) -> tuple[int, int]:
        """Those of the tally's two tables."""
        (_, edges, terms), origins = self.coefficients.shape, len(self.firsts) - 1
        linear, square = (width + -width % QUAD for width in (terms + 1, terms**2))
        return 2 * edges * linear, (edges + origins) * square

    def _tables(self, models: slice) -> Floats:
        return pad(self.coefficients[models].mT)

    def _term(self, in_logs: bool, tallied: bool, by_lane: bool, column: int) -> Ints:
        routines = _address("fill", by_lane), tallied and _address("tally", by_lane)
        origins = len(self.firsts) - 1, self.firsts.ctypes.data
        return np.array([*routines, 0, column, self.values.shape[1], *origins, in_logs, 0])

    def _run(self, in_logs: bool, table: Floats, sums: Floats) -> None:
        kernel = entry_point(_by_batch, INTEGERS, TABLE, FLOATS[3], FLOATS[3], FLOATS[2], FLOATS[1])
        work = workspace(QUAD * (self.values.shape[1] + 2 * (table.shape[2] + QUAD)))
        term = self._term(in_logs, len(sums) > 0, False, 0)
        kernel(term, self.values, self._tables(slice(None)), table, sums, work)


def _by_batch(term: Any, x: Any, coefficients: Any, table: Any, sums: Any, work: Any) -> int:
    """Fill `table` with the shares or, if there are `sums`, tally the expected moves in it."""
    (models, rows, edges), terms = table.shape, x.shape[1]
    own, row, stride = integers(term), lanes(work), padded(edges + 1)
    moves, pairs = row + QUAD * terms, row + QUAD * (terms + stride)
    for start in range(0, rows, QUAD * LANES):
        for t in range(QUAD):
            load_columns(x, start + t * LANES, rows, row + t * terms)
        for m in range(models):
            weights = shared(coefficients) + m * terms * padded(edges)
            call(own[FILL], own, row, terms, QUAD, edges, weights, moves, 0)
            for t in range(QUAD):
                first, step = start + t * LANES, t * stride
                offsets = (row_numbers(first, rows) + m * rows) * edges
                if not len(sums):
                    store_rows(moves + step, edges, shared(table), offsets)
                    continue
                load_rows(shared(table), offsets, edges, pairs + step)
                for e in range(step, step + edges):
                    pairs[e] = where(lane_numbers() < rows - first, pairs[e], 0.0)
            if len(sums):
                totals = shared(sums) + m * sums.shape[1]
                call(own[TALLY], own, row, terms, QUAD, edges, moves, pairs, totals)
    return 1


@cache
def _address(action: str, by_lane: bool) -> int:
    own = PointerType(shared=not by_lane)
    if action == "fill":
        return address_of(logits.fill, own)
    return address_of(logits.tally, PointerType(), own)
