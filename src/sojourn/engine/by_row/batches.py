"""Neighbouring rows, one in each lane. Spare lanes repeat the last row."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats
from sojourn.engine.compiler import inlined
from sojourn.engine.layout import aligned_zeros
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.elementary import log_of_any
from sojourn.engine.simd.memory import (
    Lanes,
    Parameters,
    accumulate,
    address,
    floats,
    lanes,
    quad,
    store_spaced,
)
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, quadruple, smaller

#: How many batches of rows are gathered before their products are added up.
TILE = 8
#: The kinds of argument: a table of any layout, integers, and contiguous arrays by their axes.
TABLE, INTEGERS = types.Array(types.float64, 2, "A", readonly=True), types.int64[::1]
FLOATS = {axes: types.Array(types.float64, axes, "C", readonly=True) for axes in range(1, 5)}


def workspace(vectors: int) -> Floats:
    """It may be overrun by a quad."""
    return aligned_zeros((vectors + QUAD) * LANES)


@inlined
def room(vectors: int) -> tuple[Any, Lanes]:
    """A kernel's own `workspace`: an array that must be kept alive, and a pointer into it."""
    memory = np.empty((vectors + QUAD + 1) * LANES)
    return memory, lanes(address(memory) + 63 & -64)


@inlined
def take_logarithms(moves: Lanes, steps: int, edges: int) -> None:
    """Of a tile's moves, up to a whole quad of steps."""
    stride = padded(edges + 1)
    for step in range(0, steps * stride, QUAD * stride):
        for at in range(step, step + edges):
            store_spaced(moves, at, stride, log_of_any(quad(moves, at, stride)))


@inlined
def add_up(pairs: Lanes, steps: int, edges: int, sums: Parameters) -> None:
    """Add a tile's expected moves to `sums`, up to a quad's end."""
    for e in range(0, edges, QUAD):
        total = quadruple(0.0)
        for t in range(steps):
            total += quad(pairs, t * padded(edges + 1) + e)
        accumulate(sums, e, total)


@inlined
def row_numbers(first: int, stop: int) -> Vector:
    return smaller(lane_numbers() + first, stop - 1)


@inlined
def load_columns(table: Any, first: int, stop: int, tile: Lanes) -> None:
    """From a narrow table of any layout."""
    for column in range(table.shape[1]):
        for lane in range(LANES):
            floats(tile + column)[lane] = table[min(first + lane, stop - 1), column]
