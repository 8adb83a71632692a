"""Tables with a column for each state, padded to quads: reading rows, and adding to them."""

from sojourn.engine.compiler import WIDE, inlined
from sojourn.engine.simd.memory import (
    Lanes,
    Parameters,
    accumulate,
    accumulate_spaced,
    floats,
    gather,
    is_shared,
    quad,
    scatter,
)
from sojourn.engine.simd.outer import ROWS, outer
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, in_lane, quadruple, where

# Up to this many rows, choosing among them all beats a load for each lane.
_SHORT = 8 if WIDE else 4
# This many columns of a tile stay in the first cache.
_CACHED = 6 * ROWS


@inlined
def padded(states: int) -> int:
    """`states` rounded up to whole quads."""
    return (states + QUAD - 1) & -QUAD


@inlined
def look_up(table: Parameters, row: Vector, rows: int, width: int) -> Vector:
    """In each lane, the first quad of that lane's row."""
    if not is_shared(table) or rows > _SHORT:
        return gather(table, row * width)
    found = quad(table, 0)
    for other in range(1, rows):
        found = where(row == other, quad(table, other * width), found)
    return found


@inlined
def load_rows(table: Parameters, offsets: Vector, size: int, tile: Lanes) -> None:
    """tile[i] = table[offsets + i] for i < size, from rows that are not padded."""
    for i in range(0, size if size >= QUAD else 0, QUAD):
        at = min(i, size - QUAD)
        tile[at] = gather(table + at, offsets)
    for lane in range(LANES if size < QUAD else 0):
        for i in range(size):
            floats(tile + i)[lane] = floats(table)[in_lane(offsets, lane) + i]


@inlined
def store_rows(tile: Lanes, size: int, table: Parameters, offsets: Vector) -> None:
    """The inverse of `load_rows`."""
    for i in range(0, size if size >= QUAD else 0, QUAD):
        at = min(i, size - QUAD)
        scatter(table + at, offsets, quad(tile, at))
    for lane in range(LANES if size < QUAD else 0):
        for i in range(size):
            floats(table)[in_lane(offsets, lane) + i] = floats(tile + i)[lane]


@inlined
def add_column(table: Parameters, width: int, amounts: Lanes, rows: int) -> None:
    """Add to the first column of a table."""
    for row in range(0, rows, QUAD):
        accumulate_spaced(table, row * width, width, rows - row, quad(amounts, row))


@inlined
def dot(row: Lanes, size: int, table: Parameters, width: int) -> Vector:
    """Σⱼ row[j] · the first quad of the table's row j."""
    total = quadruple(0.0)
    for j in range(size):
        total += quad(table, j * width) * row[j]
    return total


@inlined
def moment(weights: Lanes, left: Lanes, right: Lanes, steps: int) -> Vector:
    """Σₜ left[t] · right[t] · the quad of `weights` for step t."""
    total = quadruple(0.0)
    for t in range(steps):
        total += quad(weights, t * QUAD) * (left[t] * right[t])
    return total


@inlined
def cross(
    left: Lanes,
    left_count: int,
    left_stride: int,
    right: Lanes,
    right_count: int,
    right_stride: int,
    steps: int,
    sums: Parameters,
) -> None:
    """sums[i, j] += Σₜ left[t, i] · right[t, j], where rows of `sums` are padded to quads."""
    width = padded(right_count)
    for first in range(0, left_count, _CACHED):
        for j in range(0, right_count, QUAD):
            for i in range(first, min(first + _CACHED, left_count), ROWS):
                products = outer(left + i, left_stride, right + j, right_stride, steps)
                for row in range(ROWS):
                    if i + row < left_count:
                        accumulate(sums, (i + row) * width + j, products[row])
