"""Between users' rows, which lie one after another, and tiles, where they lie side by side."""

from sojourn.engine.compiler import inlined, subroutine
from sojourn.engine.kernels.sweeps import FIRST, IDLE, LAST
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    floats,
    gather,
    prefetch,
    quad,
    scatter,
)
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, any_lane, bits_of, in_lane

_CACHE_LINE = 8


@subroutine
def interleave(rows: Parameters, first: Vector, count: Vector, size: int, tile: Lanes) -> None:
    """tile[i] = rows[first + i] in the lanes where i < count, and 0 in the others, for i < size."""
    common = _common(count, size)
    for i in range(0, common, QUAD):
        tile[i] = gather(rows + i, first)
    _prefetch_next(rows + size, first, common)
    for i in range(common, size):
        tile[i] = 0.0
    for lane in range(LANES if common < size else 0):
        source = floats(rows + in_lane(first, lane))
        for i in range(common, min(size, in_lane(count, lane))):
            floats(tile + i)[lane] = source[i]


@subroutine
def deinterleave(
    tile: Lanes, first: Vector, count: Vector, size: int, rows: Parameters, onward: int
) -> None:
    """The inverse of `interleave`. The next tile will lie `onward` from this one."""
    common = _common(count, size)
    for i in range(0, common, QUAD):
        scatter(rows + i, first, quad(tile, i))
    _prefetch_next(rows + onward, first, common)
    for lane in range(LANES if common < size else 0):
        target = floats(rows + in_lane(first, lane))
        for i in range(common, min(size, in_lane(count, lane))):
            target[i] = floats(tile + i)[lane]


@inlined
def _prefetch_next(rows: Parameters, first: Vector, size: int) -> None:
    """Processors do not foresee so many streams that advance in bursts."""
    for i in range(0, size, _CACHE_LINE):
        prefetch(rows + i, first)


@inlined
def _common(count: Vector, size: int) -> int:
    """How many of the elements every lane has, in whole quads."""
    return 0 if any_lane(count < (size & -QUAD)) else size & -QUAD


@subroutine
def mark(
    offsets: Integers, sequences: int, first: Lanes, count: Lanes, steps: int, marks: Integers
) -> None:
    """Set the marks of `steps` steps for lanes that take `count` rows from row `first` on."""
    for t in range(steps):
        marks[t] = bits_of(count[0] < t + 1) << IDLE
    for lane in range(LANES):
        begin, rows = int(floats(first)[lane]), int(floats(count)[lane])
        if not rows:
            continue
        sequence, above = 0, sequences
        while sequence < above:
            middle = (sequence + above) >> 1
            if offsets[middle] < begin:
                sequence = middle + 1
            else:
                above = middle
        while sequence <= sequences and offsets[sequence] <= begin + rows:
            t = offsets[sequence] - begin
            if t < rows:
                marks[t] |= 1 << (FIRST + lane)
            if t > 0:
                marks[t - 1] |= 1 << (LAST + lane)
            sequence += 1
