"""Sixteen neighbouring rows, one in each lane. Spare lanes repeat the last row."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats
from sojourn.engine.compiler import inlined
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.memory import Lanes, floats
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, smaller

#: How many batches of rows are gathered before their products are added up.
TILE = 8


def array_of(dimensions: int, layout: str = "C", element: Any = types.float64) -> Any:
    """The type of an argument, which kernels change only through pointers."""
    return types.Array(element, dimensions, layout, readonly=True)


def workspace(vectors: int) -> Floats:
    """It begins at a cache line, and may be overrun by a quad."""
    memory = np.zeros((vectors + QUAD + 1) * LANES)
    return memory[-memory.ctypes.data % 64 // 8 :]


@inlined
def row_numbers(first: int, stop: int) -> Vector:
    return smaller(lane_numbers() + first, stop - 1)


@inlined
def load_columns(table: Any, first: int, stop: int, tile: Lanes) -> None:
    """From a narrow table of any layout."""
    for column in range(table.shape[1]):
        for lane in range(LANES):
            floats(tile + column)[lane] = table[min(first + lane, stop - 1), column]
