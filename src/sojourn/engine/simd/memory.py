"""Pointers to vectors, and the moves between users' rows and the lanes.

`pointer[i]` is a vector, and `pointer + i` moves on by i of them. Behind a *lanes* pointer each
element is a whole vector. Behind a *shared* pointer it is one float that stands for every lane.
A kernel takes its parameters through either, so it serves one model or a model in each lane.
"""

import operator
from functools import cache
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
    cut,
    disguised,
    joined,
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
_ONE = _INDEX(1)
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


def _series(builder: Any, pointer: Any, index: Any, count: int, stride: Any = _ONE) -> list[Any]:
    first = builder.gep(pointer, [index])
    return [builder.gep(first, [builder.mul(_INDEX(i), stride)]) for i in range(count)]


def _load(builder: Any, pointer: Any, index: Any, count: int, stride: Any = _ONE) -> Any:
    places = _series(builder, pointer, index, count, stride)
    loaded = [builder.load(place, align=8) for place in places]
    if _is_shared(pointer):
        loaded = [parts(builder, number, 1)[0] for number in loaded]
    return cgutils.pack_array(builder, loaded)


def _store(builder: Any, pointer: Any, index: Any, value: Any, stride: Any = _ONE) -> None:
    vectors = parts(builder, value, getattr(value.type, "count", 1))
    places = _series(builder, pointer, index, len(vectors), stride)
    for place, vector in zip(places, vectors, strict=True):
        builder.store(vector, place, align=8)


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
    _store(builder, pointer, index, value)


@primitive(_NOTHING)
def store_spaced(builder: Any, pointer: Any, index: Any, stride: Any, value: Any) -> None:
    """Store some vectors `stride` apart."""
    _store(builder, pointer, index, value, stride)


@primitive(_NOTHING)
def store_first(builder: Any, pointer: Any, count: Any, value: Any) -> None:
    """Store at most `count` of some vectors. If it is a constant, the rest are never computed."""
    for i, part in enumerate(cgutils.unpack_tuple(builder, value)):
        with builder.if_then(builder.icmp_signed(">", count, _INDEX(i)), likely=True):
            builder.store(part, builder.gep(pointer, [_INDEX(i)]), align=8)


@cache
def several(count: int) -> Any:
    """The operation that loads `count` vectors from `pointer[index]` on. They are stored as one.

    It may be given a stride too, usually that from one step to the next.
    """

    @primitive(_of_pointer(lambda pointer: VectorType(pointer.ring, count)))
    def load(builder: Any, pointer: Any, index: Any, stride: Any = _ONE) -> Any:
        return _load(builder, pointer, index, count, stride)

    return load


pair, quad = several(2), several(QUAD)


@primitive(lambda pointer, index, stride, like: like)
def load_like(builder: Any, pointer: Any, index: Any, stride: Any, like: Any) -> Any:
    """As many vectors as `like` has."""
    return _load(builder, pointer, index, like.type.count, stride)


def _transpose(builder: Any, vectors: list[Any]) -> list[Any]:
    """Transpose the 4 × 4 block that four vectors make in each run of four lanes."""

    size = vectors[0].type.count

    def mix(a: Any, b: Any, picks: tuple[int, ...]) -> Any:
        order = [run + pick for run in range(0, size, QUAD) for pick in picks]
        return shuffle(builder, a, b, order)

    even, odd = (0, size, 2, size + 2), (1, size + 1, 3, size + 3)
    low, high = (0, 1, size, size + 1), (2, 3, size + 2, size + 3)
    a, b, c, d = vectors
    pairs = [(mix(a, b, picks), mix(c, d, picks)) for picks in (even, odd)]
    return [mix(*pair, picks) for picks in (low, high) for pair in pairs]


def _offset(builder: Any, offsets: Any, lane: int = 0) -> Any:
    """From a vector, or from a pointer to an integer for each lane."""
    if isinstance(offsets.type, ir.PointerType):
        return builder.load(builder.gep(offsets, [_INDEX(lane)]))
    return builder.extract_element(whole(builder, builder.extract_value(offsets, 0)), _INDEX(lane))


def _places(builder: Any, pointer: Any, offsets: Any) -> list[Any]:
    """For each lane, a pointer to the four floats at its offset."""
    places = (builder.gep(pointer, [_offset(builder, offsets, lane)]) for lane in range(LANES))
    return [builder.bitcast(place, _FOUR.as_pointer()) for place in places]


def _by_lane(builder: Any, value: Any) -> list[Any]:
    """Each lane's four floats of a quad."""
    vectors = _transpose(builder, parts(builder, value, QUAD))
    runs = [range(run, run + QUAD) for run in range(0, LANES, QUAD)]
    return [shuffle(builder, vector, vector, run) for run in runs for vector in vectors]


@primitive(_A_QUAD)
def gather(builder: Any, pointer: Any, offsets: Any) -> Any:
    """In each lane, the four elements from that lane's offset on.

    Behind a lanes pointer the offsets must be equal, as they are when models share their data.
    """
    if not _is_shared(pointer):
        return _load(builder, pointer, _offset(builder, offsets), QUAD)
    fours = [builder.load(place, align=8) for place in _places(builder, pointer, offsets)]
    vectors = [joined(builder, fours[i::QUAD]) for i in range(QUAD)]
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
        _add_lanes(builder, pointer, _offset(builder, offsets), value)
        return
    places = _places(builder, pointer, offsets)
    for place, four in zip(places, _by_lane(builder, value), strict=True):
        _add_to(builder, place, four)


def _over_lanes(builder: Any, value: Any) -> Any:
    """Four floats: the sum of each vector of a quad."""
    vectors = parts(builder, value, QUAD)
    while (half := vectors[0].type.count // 2) >= QUAD:
        vectors = [builder.fadd(*cut(builder, vector, half)) for vector in vectors]
    a, b, c, d = _transpose(builder, vectors)
    return builder.fadd(builder.fadd(a, b), builder.fadd(c, d))


@primitive(_NOTHING)
def accumulate(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    """Add a vector or a quad to the elements from `index` on. A shared one takes every lane's."""
    if not _is_shared(pointer):
        _add_lanes(builder, pointer, index, value)
        return
    total, first = _over_lanes(builder, value), builder.gep(pointer, [index])
    if value.type.count == QUAD:
        _add_to(builder, builder.bitcast(first, _FOUR.as_pointer()), total)
    else:
        _add_to(builder, first, builder.extract_element(total, _INDEX(0)))


@primitive(_NOTHING)
def accumulate_spaced(
    builder: Any, pointer: Any, index: Any, stride: Any, count: Any, value: Any
) -> None:
    """Likewise for at most `count` vectors of a quad, whose elements are `stride` apart."""
    amounts = parts(builder, value, QUAD)
    if _is_shared(pointer):
        totals = _over_lanes(builder, value)
        amounts = [builder.extract_element(totals, _INDEX(i)) for i in range(QUAD)]
    for i, place in enumerate(_series(builder, pointer, index, QUAD, stride)):
        with builder.if_then(builder.icmp_signed(">", count, _INDEX(i)), likely=True):
            _add_to(builder, place, amounts[i])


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


@primitive(_of_pointer(lambda pointer: pointer))
def reread(builder: Any, pointer: Any) -> Any:
    """The same pointer, disguised for a rare branch. LLVM would otherwise set aside at every
    step a copy of all that the branch might read."""
    return disguised(builder, pointer)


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
