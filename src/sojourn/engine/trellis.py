"""Going back along the edges into each cell, from the weights that a forward pass left.

What leads into a cell at one row does not depend on the rows after it. So kernels work it out for
a neighbouring row in each lane, and only for the cells that they come to.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS, TABLE
from sojourn.engine.chains.edges import Edges
from sojourn.engine.compiler import entry_point, inlined
from sojourn.engine.simd.elementary import exp
from sojourn.engine.simd.memory import Integers, Lanes, address, floats, integers, lanes
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LANES, Vector, larger, splat

#: Further kinds of argument.
FLAGS, INTEGER, RESULTS = types.boolean[::1], types.int64, types.float64[:, ::1]


class Trellis(NamedTuple):
    """Each row's log-weights (rows, cells), and the moves between the rows.

    The edges into cell j are `firsts[j]` to `firsts[j + 1]`. Edge e comes from `origins[e]` and,
    out of row t, has the log-weight `logs[codes[t], numbers[e]]`. With no codes, all are 0.
    One further cell stands for a sequence's end, and every cell leads into it freely.
    """

    firsts: Ints
    origins: Ints
    numbers: Ints
    logs: Floats
    codes: Ints
    weights: Floats

    @classmethod
    def of(cls, edges: Edges, logs: Floats, codes: Any, weights: Floats) -> Trellis:
        numbers, cells = edges.destinations.argsort(kind="stable"), np.arange(weights.shape[1])
        firsts = np.zeros(len(cells) + 2, np.int64)
        np.bincount(edges.destinations, minlength=len(cells)).cumsum(out=firsts[1:-1])
        firsts[-1] = len(numbers) + len(cells)
        codes = np.zeros(0, np.int64) if codes is None else np.ascontiguousarray(codes)
        origins = np.concatenate([edges.origins[numbers], cells])
        return cls(firsts, origins, numbers, np.ascontiguousarray(logs), codes, weights)

    @property
    def end(self) -> int:
        """The cell that follows a last row."""
        return self.weights.shape[1]

    def since(self, row: int) -> Trellis:
        """A copy of the rows from this one on."""
        logs = self.logs[self.codes[row:]] if len(self.codes) else self.logs
        codes = np.arange(len(self.codes[row:]))
        return Trellis(*self[:3], logs, codes, self.weights[row:].copy())

    def extended(self, logs: Floats, codes: Any, weights: Floats) -> Trellis:
        """With more rows, given the code of the move into each."""
        joined = np.empty_like(weights, shape=(len(self.weights) + len(weights), self.end))
        np.concatenate([self.weights, weights], out=joined)
        if codes is None:
            return Trellis(*self[:5], joined)
        codes = np.concatenate([self.codes, codes + len(self.logs)])
        return Trellis(*self[:3], np.ascontiguousarray(np.vstack([self.logs, logs])), codes, joined)


def trellis_kernel(*others: Any) -> Callable[[Any], Callable[..., int]]:
    """Make an entry point whose arguments are a trellis's fields, and then of these kinds."""
    fields = INTEGERS, INTEGERS, INTEGERS, FLOATS[2], INTEGERS, TABLE

    def define(function: Any) -> Callable[..., int]:
        compiled = cache(lambda: entry_point(function, *fields, *others))
        return lambda *arguments: compiled()(*arguments)

    return define


class Bare(NamedTuple):
    """A trellis as pointers, which kernels can hand on without counting references."""

    firsts: Integers
    origins: Integers
    numbers: Integers
    edges: int
    logs: Any
    codes: Integers
    coded: int
    weights: int
    rows: int
    cells: int
    strides: tuple[int, int]


@inlined
def bare(firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any) -> Bare:
    return Bare(
        integers(firsts), integers(origins), integers(numbers), len(numbers), floats(logs),
        integers(codes), len(codes), address(weights), len(weights), weights.shape[1],
        weights.strides,
    )  # fmt: skip


@inlined
def load(trellis: Bare, first: int, tile: Lanes) -> None:
    """The weights of a row in each lane. Lanes beyond the last row repeat it."""
    (down, across), count = trellis.strides, trellis.rows - first
    for cell in range(trellis.cells):
        column = trellis.weights + first * down + cell * across
        if down == 8 and count >= LANES:
            tile[cell] = lanes(column)[0]
        else:
            for lane in range(LANES):
                floats(tile + cell)[lane] = floats(column + min(lane, count - 1) * down)[0]


@inlined
def arrivals(trellis: Bare, first: int, tile: Lanes, cell: int, by_edge: Lanes) -> Vector:
    """Write the log-weight of each edge into `cell`, and return the largest, which is finite.

    `tile` has the weights of the rows from `first` on.
    """
    top = splat(LOWEST)
    for e in range(trellis.firsts[cell], trellis.firsts[cell + 1]):
        if e >= trellis.edges:
            by_edge[e] = 0.0
        elif trellis.coded:
            for lane in range(LANES):
                code = trellis.codes[min(first + lane, trellis.coded - 1)]
                floats(by_edge + e)[lane] = trellis.logs[code * trellis.edges + trellis.numbers[e]]
        else:
            by_edge[e] = trellis.logs[trellis.numbers[e]]
        by_edge[e] += tile[trellis.origins[e]]
        top = larger(top, by_edge[e])
    return top


@inlined
def odds(trellis: Bare, first: int, tile: Lanes, cell: int, by_edge: Lanes) -> Vector:
    """As `arrivals`, but write weights relative to the largest, to which underflow does no harm."""
    top = arrivals(trellis, first, tile, cell, by_edge)
    for e in range(trellis.firsts[cell], trellis.firsts[cell + 1]):
        by_edge[e] = exp(by_edge[e] - top)
    return top
