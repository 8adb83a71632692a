"""Operations between the lanes of a vector, for when its lanes hold states."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.simd.elementary import exp, log
from sojourn.engine.simd.memory import PointerType
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import (
    FLOATS,
    LANES,
    LOG,
    MAX,
    REAL,
    Vector,
    VectorType,
    in_ring,
    lanewise,
    larger,
    plain,
    primitive,
    shuffle,
)


@primitive(lambda: VectorType(REAL))
def lane_numbers(builder: Any) -> Any:
    """0, 1, 2, ..."""
    return cgutils.pack_array(builder, [FLOATS(list(map(float, range(LANES))))])


@lanewise()
def shifted_up(builder: Any, before: Any, vector: Any) -> Any:
    """Each lane takes the value below it, and the first takes the last of `before`."""
    return shuffle(builder, before, vector, range(LANES - 1, 2 * LANES - 1))


@lanewise()
def shifted_down(builder: Any, vector: Any, after: Any) -> Any:
    """Each lane takes the value above it, and the last takes the first of `after`."""
    return shuffle(builder, vector, after, range(1, LANES + 1))


@primitive(lambda pointer: PointerType(pointer.ring, shared=True))
def one_by_one(builder: Any, pointer: Any) -> Any:
    """A shared pointer to the numbers behind a lanes pointer."""
    return builder.bitcast(pointer, ir.DoubleType().as_pointer())


@primitive(lambda pointer, *_: VectorType(pointer.ring))
def picked(builder: Any, pointer: Any, indices: Any, at: Any) -> Any:
    """The numbers behind a lanes pointer that the `indices` from `at` on name."""
    numbers, first = (
        builder.bitcast(pointer, ir.DoubleType().as_pointer()),
        builder.gep(indices, [at]),
    )
    vector = FLOATS(ir.Undefined)
    for lane in map(ir.IntType(64), range(LANES)):
        index = builder.load(builder.gep(first, [lane]))
        vector = builder.insert_element(vector, builder.load(builder.gep(numbers, [index])), lane)
    return cgutils.pack_array(builder, [vector])


def _folded(combine: Any) -> Any:
    """The operation that leaves in every lane what `combine` makes of all."""

    def emit(builder: Any, vector: Any) -> Any:
        for distance in (LANES >> level for level in range(1, LANES.bit_length())):
            partners = shuffle(builder, vector, vector, [lane ^ distance for lane in range(LANES)])
            vector = combine(builder, vector, partners)
        return vector

    return lanewise()(emit)


lane_sum = _folded(lambda builder, a, b: builder.fadd(a, b))
lane_max = _folded(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@inlined
def _lane_log_sum(weights: Vector) -> Vector:
    top = larger(lane_max(plain(weights)), LOWEST)
    return in_ring(log(lane_sum(exp(plain(weights) - top))) + top, weights)


@chosen_by_type
def lane_total(weights: Any) -> Any:
    """The ring's sum of all lanes, in each of them."""
    add = {REAL: lane_sum, MAX: lane_max, LOG: _lane_log_sum}[weights.ring]
    return lambda weights: add(weights)
