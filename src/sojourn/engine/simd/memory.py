"""Pointers to vectors, and the moves between users' rows and the lanes.

`pointer[i]` is a vector, and `pointer + i` moves on by i of them. Behind a *lanes* pointer each
element is a whole vector. Behind a *shared* pointer it is one float that stands for every lane.
A kernel takes its parameters through either, so it serves one model or a model in each lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from sojourn.engine.simd.vectors import (
    FLOATS,
    LANES,
    QUAD,
    REAL,
    VectorType,
    parts,
    primitive,
    shuffle,
    whole,
)

# Names for annotating kernels: a lanes pointer; either kind; plain pointers to numbers.
type Lanes = Any
type Parameters = Any
type Integers = Any

INTEGER_POINTER = types.CPointer(types.int64)
_INDEX = ir.IntType(64)
_FOUR = ir.VectorType(ir.DoubleType(), QUAD)


class PointerType(types.Type):
    def __init__(self, ring: str = REAL, shared: bool = False) -> None:
        self.ring, self.shared = ring, shared
        super().__init__(f"Pointer({ring}, {shared})")


@register_model(PointerType)
def _model(manager: Any, kind: PointerType) -> Any:
    element = ir.DoubleType() if kind.shared else FLOATS
    return models.PrimitiveModel(manager, kind, element.as_pointer())


def _of_pointer(result: Any) -> Any:
    """The typing rule of an operation whose first argument must be a pointer."""
    return lambda first, *_: result(first) if isinstance(first, PointerType) else None


_A_VECTOR = _of_pointer(lambda pointer: VectorType(pointer.ring))
_A_QUAD = _of_pointer(lambda pointer: VectorType(pointer.ring, QUAD))
_NOTHING = _of_pointer(lambda _: types.void)


def _is_shared(pointer: Any) -> bool:
    return pointer.type.pointee != FLOATS


@primitive(_of_pointer(lambda _: types.boolean))
def is_shared(builder: Any, pointer: Any) -> Any:
    """A constant, so branches on it vanish."""
    return ir.IntType(1)(_is_shared(pointer))


def _load(builder: Any, pointer: Any, index: Any, count: int) -> Any:
    first = builder.gep(pointer, [index])
    loaded = [builder.load(builder.gep(first, [_INDEX(i)]), align=8) for i in range(count)]
    if _is_shared(pointer):
        loaded = [parts(builder, number, 1)[0] for number in loaded]
    return cgutils.pack_array(builder, loaded)


def _add_to(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(builder.fadd(builder.load(pointer, align=8), value), pointer, align=8)


@primitive(_of_pointer(lambda pointer: pointer), operator.add)
def _moved(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(pointer, [index])


@primitive(_A_VECTOR, operator.getitem)
def _get(builder: Any, pointer: Any, index: Any) -> Any:
    return _load(builder, pointer, index, 1)


@primitive(_NOTHING, operator.setitem)
def _set(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    first = builder.gep(pointer, [index])
    for i, part in enumerate(parts(builder, value, getattr(value.type, "count", 1))):
        builder.store(part, builder.gep(first, [_INDEX(i)]), align=8)


@primitive(_NOTHING)
def store_first(builder: Any, pointer: Any, count: Any, value: Any) -> None:
    """Store at most `count` of some vectors. If it is a constant, the rest are never computed."""
    for i, part in enumerate(cgutils.unpack_tuple(builder, value)):
        with builder.if_then(builder.icmp_signed(">", count, _INDEX(i)), likely=True):
            builder.store(part, builder.gep(pointer, [_INDEX(i)]), align=8)


def several(count: int) -> Any:
    """The operation that loads `count` vectors from `pointer[index]` on. They are stored as one."""
    result = _of_pointer(lambda pointer: VectorType(pointer.ring, count))
    return primitive(result)(lambda builder, pointer, index: _load(builder, pointer, index, count))


quad = several(QUAD)


def _transpose(builder: Any, vectors: list[Any]) -> list[Any]:
    """Transpose the 4 × 4 block that four vectors make in each run of four lanes."""

    def mix(a: Any, b: Any, picks: tuple[int, ...]) -> Any:
        order = [run + pick for run in range(0, LANES, QUAD) for pick in picks]
        return shuffle(builder, a, b, order)

    even, odd = (0, LANES, 2, LANES + 2), (1, LANES + 1, 3, LANES + 3)
    low, high = (0, 1, LANES, LANES + 1), (2, 3, LANES + 2, LANES + 3)
    a, b, c, d = vectors
    pairs = [(mix(a, b, picks), mix(c, d, picks)) for picks in (even, odd)]
    return [mix(*pair, picks) for picks in (low, high) for pair in pairs]


def _places(builder: Any, pointer: Any, offsets: Any) -> list[Any]:
    """For each lane, a pointer to the four floats at its offset."""
    indices = whole(builder, builder.extract_value(offsets, 0))
    # Lanes are quicker to read back from memory than to extract. Atomic loads keep LLVM to that.
    slot = cgutils.alloca_once(builder, indices.type)
    builder.store(indices, slot)
    first = builder.bitcast(slot, _INDEX.as_pointer())
    spilled = (builder.gep(first, [_INDEX(lane)]) for lane in range(LANES))
    lanes = [builder.load_atomic(index, "monotonic", 8) for index in spilled]
    return [builder.bitcast(builder.gep(pointer, [at]), _FOUR.as_pointer()) for at in lanes]


def _by_lane(builder: Any, value: Any) -> list[Any]:
    """Each lane's four floats of a quad."""
    vectors = _transpose(builder, parts(builder, value, QUAD))
    runs = [range(run, run + QUAD) for run in range(0, LANES, QUAD)]
    return [shuffle(builder, vector, vector, run) for run in runs for vector in vectors]


def _joined(builder: Any, pieces: list[Any]) -> Any:
    """One LLVM vector from short ones, end to end."""
    if not (half := len(pieces) // 2):
        return pieces[0]
    low, high = _joined(builder, pieces[:half]), _joined(builder, pieces[half:])
    return shuffle(builder, low, high, range(2 * low.type.count))


def _first_offset(builder: Any, offsets: Any) -> Any:
    first = builder.extract_element(builder.extract_value(offsets, 0), _INDEX(0))
    return builder.fptosi(first, _INDEX)


@primitive(_A_QUAD)
def gather(builder: Any, pointer: Any, offsets: Any) -> Any:
    """In each lane, the four elements from that lane's offset on.

    Behind a lanes pointer the offsets must be equal, as they are when models share their data.
    """
    if not _is_shared(pointer):
        return _load(builder, pointer, _first_offset(builder, offsets), QUAD)
    fours = [builder.load(place, align=8) for place in _places(builder, pointer, offsets)]
    vectors = [_joined(builder, fours[i::QUAD]) for i in range(QUAD)]
    return cgutils.pack_array(builder, _transpose(builder, vectors))


def _prefetch(builder: Any, places: list[Any]) -> None:
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [_FOUR.as_pointer(), flag, flag, flag])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for place in places:
        builder.call(hint, [place, flag(0), flag(2), flag(1)])


@primitive(_NOTHING)
def prefetch(builder: Any, pointer: Any, offsets: Any) -> None:
    """Start to bring into the cache what `gather` would read. It need not exist."""
    _prefetch(builder, _places(builder, pointer, offsets))


@primitive(_NOTHING)
def prefetch_pair(builder: Any, pointer: Any, index: Any) -> None:
    """Likewise for vectors 2 · `index` and the next, behind a lanes pointer."""
    first = builder.gep(pointer, [builder.add(index, index)])
    fours = builder.bitcast(first, _FOUR.as_pointer())
    _prefetch(builder, [builder.gep(fours, [_INDEX(at)]) for at in range(0, LANES // 2, 2)])


@primitive(_NOTHING)
def scatter(builder: Any, pointer: Any, offsets: Any, value: Any) -> None:
    """The inverse of `gather`, through a shared pointer."""
    places = _places(builder, pointer, offsets)
    for place, four in zip(places, _by_lane(builder, value), strict=True):
        builder.store(four, place, align=8)


def _add_lanes(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    first = builder.gep(pointer, [index])
    for i, part in enumerate(cgutils.unpack_tuple(builder, value)):
        _add_to(builder, builder.gep(first, [_INDEX(i)]), part)


@primitive(_NOTHING)
def scatter_add(builder: Any, pointer: Any, offsets: Any, value: Any) -> None:
    """Add a quad to the elements that `gather` would read."""
    if not _is_shared(pointer):
        _add_lanes(builder, pointer, _first_offset(builder, offsets), value)
        return
    places = _places(builder, pointer, offsets)
    for place, four in zip(places, _by_lane(builder, value), strict=True):
        _add_to(builder, place, four)


@primitive(_NOTHING)
def accumulate(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    """Add a vector or a quad to the elements from `index` on. A shared one takes every lane's."""
    if not _is_shared(pointer):
        _add_lanes(builder, pointer, index, value)
        return
    a, b, c, d = _transpose(builder, parts(builder, value, QUAD))
    total = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
    while (half := total.type.count // 2) >= QUAD:
        halves = [shuffle(builder, total, total, range(at, at + half)) for at in (0, half)]
        total = builder.fadd(*halves)
    first = builder.gep(pointer, [index])
    if value.type.count == QUAD:
        _add_to(builder, builder.bitcast(first, _FOUR.as_pointer()), total)
    else:
        _add_to(builder, first, builder.extract_element(total, _INDEX(0)))


def _view(result: Any) -> Any:
    """An operation that sees an array, a pointer or an address as a pointer of another type."""

    def emit(builder: Any, value: Any) -> Any:
        kind = builder.signature.args[0]
        if isinstance(kind, types.Array):
            value = builder.context.make_array(kind)(builder.context, builder, value).data
        if isinstance(value.type, ir.PointerType):
            value = builder.ptrtoint(value, _INDEX)
        if result == types.int64:
            return value
        return builder.inttoptr(value, builder.context.get_value_type(result))

    return primitive(lambda _: result)(emit)


address = _view(types.int64)
lanes = _view(PointerType())
shared = _view(PointerType(shared=True))
floats = _view(types.CPointer(types.float64))
integers = _view(INTEGER_POINTER)


@primitive(lambda *_: types.int64)
def call(builder: Any, routine: Any, *arguments: Any) -> Any:
    """Call the routine at an address. Integers may stand for its pointers."""
    kind = ir.FunctionType(_INDEX, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(routine, kind.as_pointer()), arguments)


@primitive(lambda: types.void)
def pointers_are_disjoint(builder: Any) -> None:
    """Promise that of the calling function's arguments, so that values can stay in registers."""
    for argument in builder.function.args:
        if isinstance(argument.type, ir.PointerType):
            argument.add_attribute("noalias")


@primitive(lambda _: types.int64)
def flush_denormals(builder: Any, wanted: Any) -> Any:
    """Set whether results below TINY become zero, and return what was set before.

    Such results are very slow on many x86 processors. Others take them at full speed.
    """
    if not builder.module.triple.startswith("x86"):
        return wanted
    slot = cgutils.alloca_once(builder, ir.IntType(32))
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])

    def control_register(action: str) -> None:
        name, place = f"llvm.x86.sse.{action}mxcsr", builder.bitcast(slot, cgutils.voidptr_t)
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [place])

    control_register("st")
    before, position = builder.zext(builder.load(slot), _INDEX), _INDEX(15)
    after = builder.or_(builder.and_(before, _INDEX(~(1 << 15))), builder.shl(wanted, position))
    builder.store(builder.trunc(after, ir.IntType(32)), slot)
    control_register("ld")
    return builder.and_(builder.lshr(before, position), _INDEX(1))
