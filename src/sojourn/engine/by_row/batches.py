"""Sixteen neighbouring rows, one in each lane. Spare lanes repeat the last row."""

from typing import Any

from numba import types

from sojourn.arrays import Floats
from sojourn.engine.compiler import inlined
from sojourn.engine.layout import aligned_zeros
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.memory import Lanes, floats
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, smaller

#: How many batches of rows are gathered before their products are added up.
TILE = 8
#: The kinds of argument: a table of any layout, integers, and contiguous arrays by their axes.
TABLE, INTEGERS = types.Array(types.float64, 2, "A", readonly=True), types.int64[::1]
FLOATS = {axes: types.Array(types.float64, axes, "C", readonly=True) for axes in range(1, 5)}


def workspace(vectors: int) -> Floats:
    """It may be overrun by a quad."""
    return aligned_zeros((vectors + QUAD) * LANES)


@inlined
def row_numbers(first: int, stop: int) -> Vector:
    return smaller(lane_numbers() + first, stop - 1)


@inlined
def load_columns(table: Any, first: int, stop: int, tile: Lanes) -> None:
    """From a narrow table of any layout."""
    for column in range(table.shape[1]):
        for lane in range(LANES):
            floats(tile + column)[lane] = table[min(first + lane, stop - 1), column]
