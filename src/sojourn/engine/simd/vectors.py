"""Vectors of floats, one for each lane, and arithmetic on them, as Numba types.

LLVM lowers a vector to whatever registers the processor has. A *quad* is four vectors that are
worked on together, one for each of four neighbouring states. Numbers and single vectors broadcast.

A vector's type names the *ring* in which it holds weights, so one kernel serves all three:

======  ==============  =======  =======  =======
ring    holds           a * b    a / b    a + b
======  ==============  =======  =======  =======
REAL    the weight      a · b    a / b    a + b
LOG     its logarithm   a + b    a − b    (see `rings.total`)
MAX     its logarithm   a + b    a − b    max(a, b)
======  ==============  =======  =======  =======
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from sojourn.engine.compiler import AVX2, WIDE, keep_small

#: Two registers' worth with AVX-512 or AVX2, so that a quad leaves room for its operands.
LANES = 16 if WIDE else 8
QUAD = 4
REAL, LOG, MAX = "real", "log", "max"

FLOATS = ir.VectorType(ir.DoubleType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(64), LANES)
BITS = ir.VectorType(ir.IntType(1), LANES)

# Names for annotating kernels. Python never runs them, so these only inform the reader.
type Vector = Any
type Mask = Any


class VectorType(types.Type):
    """One vector or a quad: of floats in a ring, or of truth values (a mask) with no ring."""

    def __init__(self, ring: str | None, count: int = 1) -> None:
        self.ring, self.count = ring, count
        super().__init__(f"Vector({ring}, {count})")


@register_model(VectorType)
def _model(manager: Any, kind: VectorType) -> Any:
    element = FLOATS if kind.ring else BITS
    return models.PrimitiveModel(manager, kind, ir.ArrayType(element, kind.count))


def primitive(result: Callable[..., Any], name: Any = None) -> Callable[[Any], Any]:
    """Make `emit(builder, *values)` an operation of kernels, or a meaning of the operator `name`.

    `result` maps the arguments' types to the result's, or to None where they do not suit. `emit`
    finds the signature in `builder.signature`. This compiles far faster than `numba.intrinsic`.
    """

    def define(emit: Any) -> Any:
        key = name or emit
        lowered = set()

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            builder.context, builder.signature = context, signature
            # Otherwise a vector that is set aside straddles two cache lines, or even two pages.
            builder.function.attributes.alignstack = 64
            builder.function.attributes.add("nounwind")  # llvmlite prints no empty set.
            if keep_small.get():
                builder.function.attributes.add("optsize")
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        class Template(AbstractTemplate):
            def generic(self, arguments: Any, _: Any) -> Any:
                arguments = tuple(map(types.unliteral, arguments))
                returned = result(*arguments)
                if returned is None:
                    return None
                if arguments not in lowered:
                    lowered.add(arguments)
                    lower_builtin(key, *arguments)(lower)
                return returned(*arguments)

        Template.key = key
        infer_global(key, types.Function(Template))
        return key

    return define


def broadcast(builder: Any, number: Any, kind: Any = FLOATS) -> Any:
    """The LLVM vector that has `number` in every lane."""
    first = builder.insert_element(kind(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c"""
    return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))


@contextmanager
def rolled(builder: Any, count: Any) -> Iterator[Any]:
    """Emit a loop that LLVM leaves as it is, and give its index."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        last = builder.block
    module = builder.module
    hints = ir.MDValue(module, [], str(len(module.metadata)))
    hints.operands = hints, module.add_metadata(["llvm.loop.unroll.disable"])
    last.terminator.set_metadata("llvm.loop", hints)


def joined(builder: Any, pieces: list[Any]) -> Any:
    """One LLVM vector from short ones, end to end."""
    if not (half := len(pieces) // 2):
        return pieces[0]
    low, high = joined(builder, pieces[:half]), joined(builder, pieces[half:])
    return shuffle(builder, low, high, range(2 * low.type.count))


def cut(builder: Any, vector: Any, size: int) -> list[Any]:
    """The inverse of `joined`."""
    starts = range(0, vector.type.count, size)
    return [shuffle(builder, vector, vector, range(at, at + size)) for at in starts]


def parts(builder: Any, value: Any, count: int) -> list[Any]:
    """`count` LLVM vectors from a quad, a vector or a number."""
    if isinstance(value.type, ir.IntType):
        value = builder.sitofp(value, ir.DoubleType())
    if isinstance(value.type, ir.DoubleType):
        return [broadcast(builder, value)] * count
    return cgutils.unpack_tuple(builder, value) * (count // value.type.count)


def lanewise(ring: Callable[..., str | None] | None = None, name: Any = None) -> Any:
    """Make a primitive of `emit(builder, *vectors)`, which is applied to each vector of a quad.

    `ring` maps the arguments' rings to the result's; by default that is the first which is given.
    """

    def result(*arguments: Any) -> Any:
        vectors = [kind for kind in arguments if isinstance(kind, VectorType)]
        if not vectors:
            return None
        rings = [kind.ring for kind in vectors]
        chosen = ring(*rings) if ring else next(filter(None, rings), REAL)
        return VectorType(chosen, max(kind.count for kind in vectors))

    def define(emit: Any) -> Any:
        def each(builder: Any, *values: Any) -> Any:
            count = builder.signature.return_type.count
            columns = zip(*(parts(builder, value, count) for value in values), strict=True)
            return cgutils.pack_array(builder, [emit(builder, *column) for column in columns])

        return primitive(result, name)(each)

    return define


def as_one(emit: Any) -> Any:
    """Make a primitive of `emit(builder, vector)`, which is given a quad as one long vector."""

    def whole(builder: Any, value: Any) -> Any:
        result = emit(builder, joined(builder, cgutils.unpack_tuple(builder, value)))
        return cgutils.pack_array(builder, cut(builder, result, LANES))

    return primitive(lambda value: VectorType(REAL, value.count))(whole)


@lanewise()
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(mask, chosen, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


larger = lanewise()(_larger)


@lanewise()
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _intrinsic(builder: Any, name: str, *vectors: Any) -> Any:
    kind, name = ir.FunctionType(FLOATS, [FLOATS] * len(vectors)), f"llvm.{name}.v{LANES}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


@lanewise()
def square_root(builder: Any, vector: Any) -> Any:
    return _intrinsic(builder, "sqrt", vector)


def disguised(builder: Any, value: Any) -> Any:
    """The same integer or pointer, of which LLVM then knows nothing."""
    same = builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)
    same.attributes.add("readnone")
    same.attributes.add("nounwind")
    return same


@lanewise()
def busy_product(builder: Any, a: Any, b: Any) -> Any:
    """a * b in a long sum of products. A sum of logarithms is written a · 1 + b, which gives the
    multipliers half of Viterbi's work."""
    if builder.signature.return_type.ring == REAL:
        return builder.fmul(a, b, flags=("contract",))
    if not AVX2:
        return builder.fadd(a, b)
    bits = builder.bitcast(ir.DoubleType()(1.0), ir.IntType(64))
    one = broadcast(builder, builder.bitcast(disguised(builder, bits), ir.DoubleType()))
    return _intrinsic(builder, "fma", a, one, b)


def _arithmetic(names: list[Any], instructions: dict[str, str]) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        instruction = instructions[builder.signature.return_type.ring]
        if instruction == "max":
            return _larger(builder, a, b)
        return getattr(builder, instruction)(a, b, flags=("contract",))

    for name in names:
        lanewise(name=name)(emit)


def _logic(name: Any, emit: Any) -> None:
    lanewise(lambda *_: None, name)(emit)


def _comparison(name: Any, symbol: str) -> None:
    _logic(name, lambda builder, a, b: builder.fcmp_ordered(symbol, a, b))


_arithmetic([operator.add, operator.iadd], {REAL: "fadd", MAX: "max"})
_arithmetic([operator.sub], {REAL: "fsub"})
_arithmetic([operator.mul, operator.imul], {REAL: "fmul", LOG: "fadd", MAX: "fadd"})
_arithmetic([operator.truediv], {REAL: "fdiv", LOG: "fsub", MAX: "fsub"})
_comparison(operator.lt, "<")
_comparison(operator.gt, ">")
_comparison(operator.eq, "==")
_logic(operator.and_, lambda builder, a, b: builder.and_(a, b))
_logic(operator.or_, lambda builder, a, b: builder.or_(a, b))
_logic(operator.invert, lambda builder, a: builder.not_(a))


def _repeated(count: int) -> Any:
    """The operation that gives a vector, or a number in every lane, `count` times over."""
    define = primitive(lambda value: VectorType(getattr(value, "ring", REAL), count))
    return define(lambda builder, value: cgutils.pack_array(builder, parts(builder, value, count)))


splat, twice, quadruple = map(_repeated, (1, 2, QUAD))


@primitive(lambda quad: types.UniTuple(VectorType(quad.ring), QUAD))
def split(builder: Any, quad: Any) -> Any:
    """The four vectors of a quad."""
    vectors = [cgutils.pack_array(builder, [part]) for part in parts(builder, quad, QUAD)]
    return cgutils.pack_array(builder, vectors)


@primitive(lambda _: VectorType(None))
def mask_of(builder: Any, bits: Any) -> Any:
    """The mask whose lanes are the lowest bits of an integer."""
    if WIDE:
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), BITS)
    else:  # With no registers for masks, LLVM would pick the bits out one by one.
        own = INTEGERS([1 << lane for lane in range(LANES)])
        spread = builder.bitcast(
            broadcast(builder, builder.bitcast(bits, ir.DoubleType())), INTEGERS
        )
        mask = builder.icmp_unsigned("==", builder.and_(spread, own), own)
    return cgutils.pack_array(builder, [mask])


@primitive(lambda _: types.int64)
def bits_of(builder: Any, mask: Any) -> Any:
    """The inverse of `mask_of`."""
    bits = builder.bitcast(builder.extract_value(mask, 0), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@primitive(lambda _: types.boolean)
def any_lane(builder: Any, mask: Any) -> Any:
    bits = bits_of(builder, mask)
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@primitive(lambda *_: types.int64)
def in_lane(builder: Any, vector: Any, lane: Any) -> Any:
    """The whole number in one lane."""
    number = builder.extract_element(builder.extract_value(vector, 0), lane)
    return builder.fptosi(number, ir.IntType(64))


@primitive(lambda _: types.float64)
def first_lane(builder: Any, vector: Any) -> Any:
    return builder.extract_element(builder.extract_value(vector, 0), ir.IntType(64)(0))


@lanewise(lambda _: REAL)
def plain(builder: Any, vector: Any) -> Any:
    """The same numbers, with ordinary arithmetic."""
    return vector


@primitive(lambda value, like: VectorType(like.ring, getattr(value, "count", 1)))
def in_ring(builder: Any, value: Any, like: Any) -> Any:
    """The same numbers, with the arithmetic of the vector or pointer `like`."""
    return cgutils.pack_array(builder, parts(builder, value, builder.signature.return_type.count))


@primitive(lambda like: types.boolean)
def is_real(builder: Any, like: Any) -> Any:
    """Whether a vector or pointer is in the REAL ring: a constant, so branches on it vanish."""
    return ir.IntType(1)(builder.signature.args[0].ring == REAL)


@lanewise()
def from_integers(builder: Any, vector: Any) -> Any:
    """Convert lanes whose bits are really those of 64-bit integers."""
    bits = builder.bitcast(vector, INTEGERS)
    if WIDE:
        return builder.sitofp(bits, FLOATS)
    # With no instruction for that, each half becomes the fraction of a float.
    low = builder.and_(bits, INTEGERS([2**32 - 1] * LANES))
    low = builder.or_(low, builder.bitcast(FLOATS([2.0**52] * LANES), INTEGERS))
    high = builder.lshr(bits, INTEGERS([32] * LANES))
    high = builder.xor(high, builder.bitcast(FLOATS([2.0**84 + 2.0**63] * LANES), INTEGERS))
    added = FLOATS([2.0**84 + 2.0**63 + 2.0**52] * LANES)
    high = builder.fsub(builder.bitcast(high, FLOATS), added)
    return builder.fadd(high, builder.bitcast(low, FLOATS))


def whole(builder: Any, vector: Any) -> Any:
    """Whole numbers below 2⁵² as LLVM integers. Few processors have an instruction for this."""
    shifted = builder.bitcast(builder.fadd(vector, FLOATS([2.0**52] * LANES)), INTEGERS)
    return builder.and_(shifted, INTEGERS([2**52 - 1] * LANES))


def permute(builder: Any, vector: Any, indices: Any) -> Any:
    """The lanes of `vector` that the lowest four bits of `indices` name. It needs `WIDE`."""
    (low, high), halves = cut(builder, vector, 8), cut(builder, indices, 8)
    kind = ir.FunctionType(low.type, [low.type, halves[0].type, high.type])
    pick = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.pd.512")
    return joined(builder, [builder.call(pick, [low, half, high]) for half in halves])


@lanewise()
def permuted(builder: Any, vector: Any, lanes: Any) -> Any:
    """Each lane takes the value of the one whose number it has in `lanes`. It needs `WIDE`."""
    return permute(builder, vector, whole(builder, lanes))


@lanewise()
def to_integers(builder: Any, vector: Any) -> Any:
    """The inverse of `from_integers`, for whole numbers that are not negative."""
    return builder.bitcast(whole(builder, vector), FLOATS)
