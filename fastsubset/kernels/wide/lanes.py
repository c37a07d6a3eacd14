"""The columns as the bounds see them: centred, weighted, of unit length, and cheap to multiply.

A lane is such a column to within a known error. Dense data is rounded to 16 bits a cell. Sparse data stays
as it is, and is centred in each product.
"""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ..compiler.jit import cold, entry, inline, kernel
from ..compiler.shorts import LARGEST_SHORT, RUN_LENGTH, prefetch_run, run_products
from ..compiler.simd import VECTOR, larger, largest, load, magnitude, splat, store, total
from ..compiler.views import views
from ..qr.reduce import _SAFE_MAGNITUDE
from ..tolerances import ROUNDING

Wholes = NDArray[Any]
_ROUGH_STEPS = LARGEST_SHORT / 127  # in one step of a rough lane
_WHOLE = 1.5 * 2.0**52  # adding this and taking it away rounds to a whole number


class Lanes(NamedTuple):
    """Lane j is step[j] × codes[j], or else step[j] × roots × (the sparse column − mean[j])."""

    codes: Wholes  # int16, by lane and row; no lanes if the data is sparse
    values: Floats  # the three arrays of a CSC matrix; empty if the data is dense
    rows: Wholes  # int32
    starts: Ints
    step: Floats  # 0 for a constant column
    mean: Floats
    scale: Floats  # the column's centred norm
    error: Floats  # its distance from the exact column is at most this
    cross: Floats  # its product with y
    y: Floats  # of unit length. This and all vectors by row are padded with zeros to whole runs.
    roots: Floats  # of the weights
    weight: float  # their sum if there is an intercept, and else infinite, so that every mean is 0
    rounding: float  # the most in a computed product of two lanes
    rough: Wholes  # int8: the first lanes again, or none. Where memory is the limit, these are read first.
    rough_error: Floats


class Probe(NamedTuple):
    """A vector by row, ready for products with the lanes."""

    values: Floats
    codes: Wholes
    weighted: Floats
    scattered: Floats  # all zero between uses
    factor: Floats  # one number: the step of `codes`, or the sum of `weighted`


@inline
def is_sparse(lanes: Lanes) -> bool:
    return len(lanes.starts) > 0


@inline
def product_work(lanes: Lanes) -> int:
    return 12 + (2 * len(lanes.values) // len(lanes.step) if is_sparse(lanes) else len(lanes.y) // 16)


@inline
def _dot(one: Wholes, other: Wholes, following: Wholes) -> float:
    sums = splat(0.0)
    for start in range(0, len(one), RUN_LENGTH):
        prefetch_run(following, start)
        sums += run_products(one, other, start)
    return float(total(sums))


@inline
def _gather(lanes: Lanes, lane: int, weighted: Floats, whole: float) -> float:
    """A sparse lane's product with a vector, from that vector times the roots, and the sum of this."""
    part = 0.0
    for at in range(lanes.starts[lane], lanes.starts[lane + 1]):
        part += lanes.values[at] * weighted[lanes.rows[at]]
    return float(lanes.step[lane] * (part - lanes.mean[lane] * whole))


@inline
def product(lanes: Lanes, lane: int, probe: Probe, following: int) -> float:
    """`following` is the lane that is likely to be next."""
    if is_sparse(lanes):
        return _gather(lanes, lane, probe.weighted, probe.factor[0])
    return float(
        lanes.step[lane] * probe.factor[0] * _dot(lanes.codes[lane], probe.codes, lanes.codes[following])
    )


@inline
def rough_product(lanes: Lanes, lane: int, probe: Probe, following: int) -> float:
    whole = _dot(lanes.rough[lane], probe.codes, lanes.rough[following])
    return float(_ROUGH_STEPS * lanes.step[lane] * probe.factor[0] * whole)


@kernel
def cross_products(lanes: Lanes, lane: int, others: Ints, count: int, out: Floats, probe: Probe) -> None:
    """Of a lane with the first so many others."""
    if not is_sparse(lanes):
        for i in range(count):
            codes, following = lanes.codes[others[i]], lanes.codes[others[min(i + 1, count - 1)]]
            out[i] = lanes.step[lane] * lanes.step[others[i]] * _dot(codes, lanes.codes[lane], following)
        return
    whole = 0.0
    for at in range(lanes.starts[lane], lanes.starts[lane + 1]):  # the others are centred, so it need not be
        row = lanes.rows[at]
        probe.scattered[row] = lanes.step[lane] * lanes.values[at] * lanes.roots[row] * lanes.roots[row]
        whole += probe.scattered[row]
    for i in range(count):
        out[i] = _gather(lanes, others[i], probe.scattered, whole)
    for at in range(lanes.starts[lane], lanes.starts[lane + 1]):
        probe.scattered[lanes.rows[at]] = 0.0


@kernel
def _encode(values: Floats, step: float, codes: Wholes) -> float:
    """Round to whole steps. Returns the norm of what is lost."""
    lost, inverse = splat(0.0), 1 / step if step else 0.0
    for c in range(0, len(values), VECTOR):
        steps = load(values, c) * inverse
        code = (steps + _WHOLE) - _WHOLE
        store(codes, c, code)
        lost += (steps - code) * (steps - code)
    return step * math.sqrt(total(lost))


@kernel
def aim_at_residual(lanes: Lanes, held: Ints, coef: Floats, count: int, probe: Probe) -> float:
    """Make the probe y less these lanes times their coefficients. Returns the norm of its rounding."""
    r, shift, peak, whole = probe.values, 0.0, splat(0.0), splat(0.0)
    for c in range(0, len(r), VECTOR):
        store(r, c, 0.0)
    for i in range(count):
        lane, factor = held[i], coef[i] * lanes.step[held[i]]
        if factor and is_sparse(lanes):
            shift += factor * lanes.mean[lane]
            for at in range(lanes.starts[lane], lanes.starts[lane + 1]):
                r[lanes.rows[at]] += factor * lanes.values[at]
        elif factor:
            codes = lanes.codes[lane]
            for c in range(0, len(r), VECTOR):
                store(r, c, load(r, c) + factor * load(codes, c))
    for c in range(0, len(r), VECTOR):
        if is_sparse(lanes):
            store(r, c, load(lanes.y, c) - load(lanes.roots, c) * (load(r, c) - shift))
            store(probe.weighted, c, load(r, c) * load(lanes.roots, c))
            whole += load(probe.weighted, c)
        else:
            store(r, c, load(lanes.y, c) - load(r, c))
            peak = larger(magnitude(load(r, c)), peak)
    probe.factor[0] = total(whole) + largest(peak) / LARGEST_SHORT
    return 0.0 if is_sparse(lanes) else _encode(r, probe.factor[0], probe.codes)


@cold
def _set_scale(lanes: Lanes, lane: int, shift: float, mean: float, squares: float, peak: float) -> bool:
    """As the QR factor would, judge whether a column is constant. Returns whether it can be squared."""
    along = abs(shift + mean) * math.sqrt(lanes.weight) if lanes.weight < math.inf else 0.0
    scale = math.sqrt(squares)
    varies = scale > ROUNDING * math.hypot(scale, along)
    lanes.mean[lane], lanes.scale[lane] = mean, scale if varies else 1.0
    lanes.step[lane] = 1 / scale if varies else 0.0
    lanes.error[lane] = ROUNDING * (1 + along * lanes.step[lane] / 100)
    return peak == 0 or 1 / _SAFE_MAGNITUDE <= peak <= _SAFE_MAGNITUDE


@kernel
def _read_dense(lanes: Lanes, lane: int, column: Floats, heaviest: int) -> bool:
    shift = column[heaviest] if lanes.weight < math.inf else 0.0
    sums, squares, peak, cross = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for c in range(0, len(column), VECTOR):
        store(column, c, (load(column, c) - shift) * load(lanes.roots, c))
        sums += load(column, c) * load(lanes.roots, c)
    mean = total(sums) / lanes.weight
    for c in range(0, len(column), VECTOR):
        value = load(column, c) - mean * load(lanes.roots, c)
        store(column, c, value)
        squares += value * value
        peak = larger(magnitude(value), peak)
    if not _set_scale(lanes, lane, shift, mean, total(squares), largest(peak)):
        return False
    step, codes = largest(peak) / LARGEST_SHORT, lanes.codes[lane]
    if len(lanes.rough):
        lost = _encode(column, step * _ROUGH_STEPS, lanes.rough[lane])
        lanes.rough_error[lane] = lanes.error[lane] + lost * lanes.step[lane]
    lanes.error[lane] += _encode(column, step, codes) * lanes.step[lane]
    lanes.step[lane] *= step
    for c in range(0, len(column), VECTOR):
        cross += load(codes, c) * load(lanes.y, c)
    lanes.cross[lane] = lanes.step[lane] * total(cross)
    return True


@cold
def _read_sparse(lanes: Lanes, lane: int, n: int, probe: Probe) -> bool:
    first, end = lanes.starts[lane], lanes.starts[lane + 1]
    mean = held = squares = peak = 0.0
    for at in range(first, end):
        weight = lanes.roots[lanes.rows[at]] * lanes.roots[lanes.rows[at]]
        mean, held = mean + weight * lanes.values[at], held + weight
    mean /= lanes.weight
    for at in range(first, end):
        value = lanes.roots[lanes.rows[at]] * (lanes.values[at] - mean)
        squares, peak = squares + value * value, max(peak, abs(value))
    if mean and end - first < n:
        squares += max(lanes.weight - held, 0.0) * mean * mean
    safe = _set_scale(lanes, lane, lanes.mean[lane], mean, squares, peak)
    lanes.cross[lane] = product(lanes, lane, probe, lane)
    return safe


@entry
def read_dense(
    target: Lanes, first: int, block: Floats, n: int, by_row: bool, heaviest: int, space: Floats
) -> int:
    """Make a flat block of columns the lanes from `first` on. Returns one that cannot be squared, or -1."""
    lanes, x, tile, count = views(target), views(block), views(space), len(block) // n
    for start in range(0, count, len(tile)):
        width = min(len(tile), count - start)
        for i in range(n if by_row else 0):
            for j in range(width):
                tile[j, i] = x[i * count + start + j]
        for j in range(width):
            column = tile[j if by_row else 0]
            for i in range(0 if by_row else n):
                column[i] = x[(start + j) * n + i]
            if not _read_dense(lanes, first + start + j, column, heaviest):
                return first + start + j
    return -1


@entry
def read_sparse(target: Lanes, n: int, space: Probe) -> int:
    """Fill in the lanes, whose `mean` is what the values were shifted by. Returns as `read_dense` does."""
    lanes, probe = views(target), views(space)
    aim_at_residual(lanes, lanes.starts, lanes.step, 0, probe)
    for lane in range(len(lanes.step)):
        if not _read_sparse(lanes, lane, n, probe):
            return lane
    return -1


@entry
def multiply(source: Lanes, space: Probe, products: Floats) -> float:
    """Every lane's product with `y`. Returns the norm of the rounding of that."""
    lanes, probe, out = views(source), views(space), views(products)
    lost = aim_at_residual(lanes, lanes.starts, lanes.step, 0, probe)
    for lane in range(len(out)):
        out[lane] = product(lanes, lane, probe, lane)
    return lost
