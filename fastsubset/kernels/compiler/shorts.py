"""Exact products of 8- and 16-bit whole numbers, which are far cheaper than those of float64."""

import math
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from .jit import cgutils
from .simd import VECTOR, packed
from .views import address, primitive

RUN_LENGTH = 128
LARGEST_SHORT = math.isqrt(2**31 // (RUN_LENGTH // VECTOR))  # so that a run's sums fit 32 bits

_CACHE_LINE = 512  # bits
_INT32 = ir.IntType(32)


def _widened(context: Any, builder: Any, kind: Any, vector: Any, start: Any) -> Any:
    address(context, builder, vector, [builder.add(start, start.type(2 * VECTOR - 1))])  # the bounds check
    several = ir.VectorType(ir.IntType(kind.dtype.bitwidth), 2 * VECTOR)
    pointer = builder.bitcast(address(context, builder, vector, [start])[0], several.as_pointer())
    return builder.sext(builder.load(pointer, align=1), ir.VectorType(_INT32, 2 * VECTOR))


@primitive
def run_products(_: Any, one: Any, other: Any, start: Any) -> Any:
    """run_products(one, other, start): a vector whose total is the product of two runs from `start` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        sums = []
        for offset in range(0, RUN_LENGTH, 2 * VECTOR):
            at = builder.add(args[2], args[2].type(offset))
            each = builder.mul(*(_widened(context, builder, (one, other)[i], args[i], at) for i in (0, 1)))
            halves = (ir.VectorType(_INT32, VECTOR)(list(range(first, 2 * VECTOR, 2))) for first in (0, 1))
            sums.append(builder.add(*(builder.shuffle_vector(each, each, half) for half in halves)))
        return builder.sitofp(reduce(builder.add, sums), ir.VectorType(ir.DoubleType(), VECTOR))

    return packed(one, other, types.intp), emit


@primitive
def prefetch_run(_: Any, vector: Any, start: Any) -> Any:
    """prefetch_run(vector, start): ask for a run to be brought into the cache."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        for offset in range(0, RUN_LENGTH, _CACHE_LINE // vector.dtype.bitwidth):
            pointer = address(context, builder, args[0], [builder.add(args[1], args[1].type(offset))])[0]
            values = [builder.bitcast(pointer, cgutils.voidptr_t), _INT32(0), _INT32(3), _INT32(1)]
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            builder.call(builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind), values)

    return types.none(vector, types.intp), emit
