"""Sixteen float32 lanes as a Numba type, and the few operations on them that the kernels are written in.

They are plain LLVM vectors, which become one AVX-512 register, two of AVX2 or four of NEON. No operation checks
bounds: an index is a flat offset into a contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from vedute.index.layout import LANES

LEAD = 8192  # bytes to fetch ahead of their use: with fewer in flight, memory waits on latency
I8, I16, I32, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()
INTS, FLOATS = ir.VectorType(I32, LANES), ir.VectorType(F32, LANES)

# Without reference counts, and so without allocation, passing arrays about costs nothing.
_LEAN: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner: Callable[[Any], Any] = njit(forceinline=True, error_model="numpy", **_LEAN)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: once for each CPU, and kept on disk if any folder is writable."""
    try:
        return njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:
        return njit(function, nogil=True, error_model="numpy")


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def instruction_set(context: Any) -> str:
    """The kernel for the CPU that Numba compiles for: this one, unless NUMBA_CPU_FEATURES says otherwise."""
    features = set(context.codegen().magic_tuple()[2].split(","))
    if {"+avx512vnni", "+avx512bw"} <= features:
        return "avx512"
    return "avx2" if {"+avx2", "+f16c"} <= features else "portable"


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def pick(builder: Any, left: Any, right: Any, indices: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(I32, len(indices))(list(indices)))


def spread(builder: Any, value: Any, count: int = LANES) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
    return pick(builder, one, one, [0] * count)


def read(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer()), align=1)


def write(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(builder.gep(pointer, [index]), value.type.as_pointer()), align=1)


def fetch(builder: Any, pointer: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(pointer, [index]), I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


def primitive(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(builder, *values)`. It gets arrays as pointers, integers as int64, reals as float32.

    `result` is its type, or a function from the types of the arguments to it.
    `builder.target` names the instruction set.
    """

    def lowered(kind: Any) -> Any:
        return types.int64 if kind in types.integer_domain else types.float32 if kind in types.real_domain else kind

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = []
            for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True):
                if isinstance(kind, types.Array):
                    values.append(context.make_array(kind)(context, builder, value).data)
                else:
                    values.append(context.cast(builder, value, kind, lowered(types.unliteral(kind))))
            builder.target = instruction_set(context)
            return emit(builder, *values) or context.get_dummy_value()

        def typed(typing_context: Any, *kinds: Any) -> Any:
            kind = result if isinstance(result, types.Type) else result(*kinds)
            return kind(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


@primitive(lanes)
def splat(builder: Any, value: Any) -> Any:
    return spread(builder, value)


@primitive(lanes)
def load(builder: Any, floats: Any, index: Any) -> Any:
    return read(builder, floats, index, FLOATS)


@primitive(lanes)
def load_bytes(builder: Any, data: Any, index: Any) -> Any:
    return builder.uitofp(read(builder, data, index, ir.VectorType(I8, LANES)), FLOATS)


@primitive(lanes)
def load_halves(builder: Any, data: Any, index: Any) -> Any:
    if builder.target != "portable":
        return builder.fpext(read(builder, data, index, ir.VectorType(ir.HalfType(), LANES)), FLOATS)
    # Where the CPU has no conversion LLVM would call a library that is not linked. Move the bits, then the exponent.
    bits = builder.shl(builder.sext(read(builder, data, index, ir.VectorType(I16, LANES)), INTS), INTS(13))
    return builder.fmul(builder.bitcast(builder.and_(bits, INTS(~0x70000000)), FLOATS), FLOATS(2.0**112))


@primitive(types.none)
def store(builder: Any, floats: Any, index: Any, values: Any) -> None:
    write(builder, floats, index, values)


@primitive(types.none)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    fetch(builder, array, index)


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", INTS(list(range(LANES))), spread(builder, builder.trunc(count, I32)))


@primitive(lanes)
def first(builder: Any, values: Any, count: Any, filler: Any) -> Any:
    """`values` in the first `count` lanes, and `filler` in the rest."""
    return builder.select(_first(builder, count), values, spread(builder, filler))


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", right, left), right, left)


def _folded(builder: Any, values: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (8, 4, 2, 1):
        values = combine(*(pick(builder, values, values, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(values, I32(0))


smaller = primitive(lanes)(_smaller)


@primitive(types.float32)
def least(builder: Any, values: Any) -> Any:
    return _folded(builder, values, lambda left, right: _smaller(builder, left, right))


@primitive(types.float32)
def total(builder: Any, values: Any) -> Any:
    return _folded(builder, values, builder.fadd)


@primitive(types.int64)
def below(builder: Any, values: Any, limit: Any) -> Any:
    """One bit for each lane that is less than `limit`. NaN is not."""
    bits = builder.bitcast(builder.fcmp_ordered("<", values, spread(builder, limit)), I16)
    return builder.zext(bits, ir.IntType(64))


@primitive(types.int64)
def ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@primitive(lanes)
def numbered(builder: Any, start: Any) -> Any:
    """The int32s from `start` up, as the bits of the lanes: to be stored in an int32 array, not computed with."""
    return builder.bitcast(builder.add(spread(builder, builder.trunc(start, I32)), INTS(list(range(LANES)))), FLOATS)


@primitive(types.none)
def append(builder: Any, array: Any, index: Any, values: Any, bits: Any) -> None:
    """Store the lanes that `bits` marks, packed, from `index`. What follows them, up to 16 in all, may be spoilt."""
    if builder.target == "avx512":
        mask = builder.bitcast(builder.trunc(bits, I16), ir.VectorType(ir.IntType(1), LANES))
        packed = call(builder, "llvm.x86.avx512.mask.compress.v16f32", FLOATS, values, FLOATS(None), mask)
        return write(builder, array, index, packed)
    spilled, rest = cgutils.alloca_once_value(builder, values), cgutils.alloca_once_value(builder, bits)
    with cgutils.for_range(builder, builder.ctpop(bits)) as loop:
        marks = builder.load(rest)
        lane = read(builder, builder.bitcast(spilled, I32.as_pointer()), builder.cttz(marks, cgutils.true_bit), I32)
        write(builder, array, builder.add(index, loop.index), lane)
        builder.store(builder.and_(marks, builder.sub(marks, marks.type(1))), rest)


def _arithmetic(symbol: Callable[[Any, Any], Any], name: str) -> None:
    operation = primitive(lanes)(lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"]))
    overload(symbol, jit_options={"forceinline": True})(
        lambda left, right: (lambda left, right: operation(left, right)) if left == right == lanes else None
    )


for _symbol, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _arithmetic(_symbol, _name)
