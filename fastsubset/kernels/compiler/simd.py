"""A vector of eight float64 numbers as one value. LLVM lowers it to whatever the processor has.

Vectors add, subtract, multiply and divide with each other and with numbers. A comparison gives a whole
number with one bit an element, and is false in an element that holds NaN. Each function below is documented
with the arguments that a kernel passes.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import cgutils
from .views import address, primitive

VECTOR = 8
_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}


class _Packed(types.Type):  # type: ignore[misc]
    pass


packed = _Packed("Packed")
register_model(_Packed)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, VECTOR), order))


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == packed:
        return value
    number = context.cast(builder, value, kind, types.float64)
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), number, _INT32(0)), [0] * VECTOR)


def _elementwise(result: Any, kinds: tuple[Any, ...], operation: Any) -> Any:
    """The signature and code of an operation on vectors, any of which may be given as a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(signature.args, args, strict=True)
        return operation(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    return result(*kinds), emit


def _define(symbol: Any, result: Any, operation: Any) -> None:
    type_callable(symbol)(lambda _: lambda left, right: result if packed in (left, right) else None)
    for kinds in ((packed, packed), (packed, types.Number), (types.Number, packed)):
        lower_builtin(symbol, *kinds)(_elementwise(result, (), operation)[1])


def _arithmetic(name: str) -> Any:
    return lambda builder, x, y: getattr(builder, name)(x, y, flags=("contract",))


def _comparison(sign: str) -> Any:
    return lambda b, x, y: b.zext(b.bitcast(b.fcmp_ordered(sign, x, y), ir.IntType(VECTOR)), _INT64)


for _symbol, _name in _ARITHMETIC.items():
    _define(_symbol, packed, _arithmetic(_name))
    _define(getattr(operator, f"i{_symbol.__name__}"), packed, _arithmetic(_name))
for _symbol, _name in _COMPARISONS.items():
    _define(_symbol, types.int64, _comparison(_name))


def _pointer(context: Any, builder: Any, kind: Any, vector: Any, start: Any) -> tuple[Any, Any]:
    """A pointer to eight elements, and their type as a vector."""
    address(context, builder, vector, [builder.add(start, _INT64(VECTOR - 1))])  # for the bounds check
    elements = ir.VectorType(context.get_data_type(kind.dtype), VECTOR)
    return builder.bitcast(address(context, builder, vector, [start])[0], elements.as_pointer()), elements


@primitive
def load(_: Any, vector: Any, start: Any) -> Any:
    """load(vector, start): the eight numbers from vector[start] on, which may be whole or float32."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer, elements = _pointer(context, builder, vector, *args)
        x = builder.load(pointer, align=4)
        widen = builder.fpext if vector.dtype == types.float32 else builder.sitofp
        return x if elements == _VECTOR else widen(x, _VECTOR)

    return packed(vector, types.intp), emit


@primitive
def store(_: Any, vector: Any, start: Any, x: Any) -> Any:
    """store(vector, start, x): overwrite the eight numbers from vector[start] on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer, elements = _pointer(context, builder, vector, *args[:2])
        value = _broadcast(context, builder, x, args[2])
        narrow = builder.fptrunc if vector.dtype == types.float32 else builder.fptosi
        builder.store(value if elements == _VECTOR else narrow(value, elements), pointer, align=4)

    return types.none(vector, types.intp, x), emit


@primitive
def splat(_: Any, number: Any) -> Any:
    """splat(number): the number in every element."""
    return _elementwise(packed, (number,), lambda _, x: x)


@primitive
def larger(_: Any, x: Any, y: Any) -> Any:
    """larger(x, y): the larger in each element; y where either is NaN."""
    return _elementwise(packed, (x, y), lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@primitive
def smaller(_: Any, x: Any, y: Any) -> Any:
    """smaller(x, y): the smaller in each element; y where either is NaN."""
    return _elementwise(packed, (x, y), lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


def _call(builder: Any, name: str, x: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name)
    return builder.call(function, [x])


@primitive
def magnitude(_: Any, x: Any) -> Any:
    """magnitude(x): the absolute value of each element."""
    return _elementwise(packed, (x,), lambda builder, x: _call(builder, "llvm.fabs.v8f64", x))


@primitive
def root(_: Any, x: Any) -> Any:
    """root(x): the square root of each element."""
    return _elementwise(packed, (x,), lambda builder, x: _call(builder, "llvm.sqrt.v8f64", x))


@primitive
def where(_: Any, bits: Any, x: Any, y: Any) -> Any:
    """where(bits, x, y): x in the elements whose bit is set, and y in the others."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        mask = builder.bitcast(
            builder.trunc(args[0], ir.IntType(VECTOR)), ir.VectorType(ir.IntType(1), VECTOR)
        )
        choices = _broadcast(context, builder, x, args[1]), _broadcast(context, builder, y, args[2])
        return builder.select(mask, *choices)

    return packed(types.int64, x, y), emit


@primitive
def ramp(_: Any) -> Any:
    """ramp(): 0, 1, ..., 7."""
    return _elementwise(packed, (), lambda _: _VECTOR([float(element) for element in range(VECTOR)]))


def _fold(builder: Any, x: Any, combine: Any) -> Any:
    for step in (4, 2, 1):
        x = combine(x, _shuffle(builder, x, [element ^ step for element in range(VECTOR)]))
    return builder.extract_element(x, _INT32(0))


@primitive
def total(_: Any, x: Any) -> Any:
    """total(x): the sum of the elements."""
    return _elementwise(types.float64, (x,), lambda builder, x: _fold(builder, x, builder.fadd))


@primitive
def largest(_: Any, x: Any) -> Any:
    """largest(x): the largest element. None may be NaN."""
    return _elementwise(
        types.float64, (x,), lambda b, x: _fold(b, x, lambda u, v: b.select(b.fcmp_ordered(">", u, v), u, v))
    )


@primitive
def count_bits(_: Any, bits: Any) -> Any:
    """count_bits(bits): how many are set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@primitive
def lowest_bit(_: Any, bits: Any) -> Any:
    """lowest_bit(bits): the position of the lowest one that is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)
