"""The heart of a product of two tiles, which must keep all its sums in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sojourn.engine.simd.vectors import (
    FLOATS,
    LANES,
    QUAD,
    REAL,
    VectorType,
    broadcast,
    fused,
    joined,
    primitive,
    rolled,
)

#: As many quads of half vectors as leave room for their operands.
ROWS = 3
_HALF = ir.VectorType(ir.DoubleType(), LANES // 2)
_INDEX = ir.IntType(64)


def _half(builder: Any, pointer: Any, index: Any, offset: int, half: int) -> Any:
    """Half of `pointer[index + offset]`."""
    place = builder.gep(builder.gep(pointer, [index]), [_INDEX(offset)])
    if pointer.type.pointee != FLOATS:
        return broadcast(builder, builder.load(place), _HALF)
    halves = builder.bitcast(place, _HALF.as_pointer())
    return builder.load(builder.gep(halves, [_INDEX(half)]), align=8)


@primitive(lambda *_: types.UniTuple(VectorType(REAL, QUAD), ROWS))
def outer(
    builder: Any, left: Any, left_stride: Any, right: Any, right_stride: Any, steps: Any
) -> Any:
    """Σₜ left[t, i] · the quad at right[t], for each i below `ROWS`.

    Half of the lanes go at a time. Otherwise only one i would fit, and loads would set the pace.
    """
    halves = []
    for half in range(2):
        sums = [cgutils.alloca_once_value(builder, _HALF(None)) for _ in range(ROWS * QUAD)]
        with rolled(builder, steps) as t:
            at, other = (builder.mul(t, each) for each in (left_stride, right_stride))
            lefts = [_half(builder, left, at, i, half) for i in range(ROWS)]
            for j in range(QUAD):
                factor = _half(builder, right, other, j, half)
                for value, total in zip(lefts, sums[j::QUAD], strict=True):
                    builder.store(fused(builder, value, factor, builder.load(total)), total)
        halves.append([builder.load(total) for total in sums])
    vectors = [joined(builder, list(both)) for both in zip(*halves, strict=True)]
    rows = [vectors[at : at + QUAD] for at in range(0, len(vectors), QUAD)]
    return cgutils.pack_array(builder, [cgutils.pack_array(builder, row) for row in rows])
