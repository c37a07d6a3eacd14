"""One pass over the rows of [X y], which leaves a small matrix with the same cross-products.

The work matrix has p + 2 columns: the predictors, the response, and the intercept's ones. Its first
`rows` rows become the QR factor, the next one belongs to the intercept, and the rest hold a block of data.
With no more rows than columns there is nothing to gain, so the data is only centred, in the first rows.
"""

import math
from typing import NamedTuple

from ...arrays import Floats
from ..compiler.jit import entry, inline, kernel
from ..compiler.simd import VECTOR, larger, load, magnitude, ramp, root, splat, store, where
from ..compiler.views import views
from ..tolerances import ROUNDING, TIE
from .precision import column_precision, sampled_row
from .rotations import Panel, fold_block, reflect

_SAFE_MAGNITUDE = 1e130  # squares, and squares of their rounding errors, stay in range
_SAMPLE = 32
_LIGHT = 0.01  # of the largest weight


class Rows(NamedTuple):
    x: Floats  # flat: row i, column j is at i * row_step + j * column_step
    row_step: int
    column_step: int
    y: Floats
    weights: Floats  # empty for equal weights
    precision: Floats  # by predictor: see precision.py. Empty if it is to be judged from these rows.
    p: int
    intercept: bool


class Reduction(NamedTuple):
    work: Floats
    rows: int
    mean: Floats  # until `finish`, the shift
    peak: Floats  # the largest weighted, shifted magnitude in each column
    scale: Floats
    noise: Floats
    storage: Floats
    scratch: Floats
    panel: Panel


@inline
def _read(data: Rows, i: int, row: Floats) -> None:
    x, first, step = data.x, i * data.row_step, data.column_step
    if step == 1 and data.p >= VECTOR:
        for c in range(0, data.p, VECTOR):
            at = min(c, data.p - VECTOR)  # the last vector overlaps the one before
            store(row, at, load(x, first + at))
    else:
        for j in range(data.p):
            row[j] = x[first + j * step]
    row[data.p] = data.y[i]


@kernel
def _begin(data: Rows, out: Reduction) -> None:
    """Clear the QR factor and choose each column's shift.

    That is its value nearest zero in a sample of rows, so subtracting it removes a large offset exactly.
    A light row may lie far from the weighted mean, so the heaviest is read in its place.
    """
    row, heaviest = out.work[out.rows], 0
    for i in range(len(data.weights)):
        heaviest = i if data.weights[i] > data.weights[heaviest] else heaviest
    for c in range(0, len(row), VECTOR):
        store(out.mean, c, 0.0)
        store(out.peak, c, 0.0)
    for draw in range(min(_SAMPLE, len(data.y) // 32 + 2) if data.intercept else 0):
        i = sampled_row(draw, len(data.y))
        light = len(data.weights) > 0 and data.weights[i] < _LIGHT * data.weights[heaviest]
        _read(data, heaviest if light else i, row)
        for c in range(0, data.p + 1, VECTOR):
            new, old = where(ramp() <= data.p - c, load(row, c), 0.0), load(out.mean, c)
            store(out.mean, c, where(magnitude(new) < magnitude(old) if draw else -1, new, old))
    for i in range(out.rows + 1):
        for c in range(0, len(row), VECTOR):
            store(out.work[i], c, 0.0)


@kernel
def _absorb(data: Rows, out: Reduction, start: int, count: int, top: int) -> None:
    """Put `count` rows of data at work[top], and fold them into the rows above."""
    for i in range(count):
        row = out.work[top + i]
        for c in range((data.p + 1) & -VECTOR, len(row), VECTOR):
            store(row, c, where(ramp() == data.p + 1 - c, data.intercept, 0.0))
        _read(data, start + i, row)
    for i in range(count):
        row = out.work[top + i]
        weight = math.sqrt(data.weights[start + i]) if len(data.weights) else 1.0
        for c in range(0, len(row), VECTOR):
            value = (load(row, c) - load(out.mean, c)) * weight
            store(row, c, value)
            store(out.peak, c, larger(magnitude(value), load(out.peak, c)))
    reflect(out.work, out.rows, top, top + count, data.p + 1, 0, out.scratch)  # takes out the means
    if top:
        fold_block(out.work, top, top + count, data.p + 1, out.panel)


@kernel
def _finish(data: Rows, out: Reduction) -> None:
    """Scale each column to unit norm, or to zeros if it is constant."""
    ones = out.work[out.rows, data.p + 1] if data.intercept else 1.0
    for c in range(0, len(out.mean), VECTOR):
        squares = splat(0.0)
        for i in range(out.rows):
            squares += load(out.work[i], c) * load(out.work[i], c)
        mean = load(out.mean, c) + load(out.work[out.rows], c) / ones
        noise = root(squares + (mean * ones) * (mean * ones)) * ROUNDING
        varies = root(squares) > where(ramp() == data.p - c, noise * (TIE / ROUNDING), noise)
        scale = where(varies, root(squares), 1.0)
        inverse = where(varies, 1.0 / scale, 0.0)
        for i in range(out.rows):
            store(out.work[i], c, load(out.work[i], c) * inverse)
        store(out.mean, c, mean)
        store(out.scale, c, scale)
        store(out.noise, c, where(varies, noise * inverse, ROUNDING))
        store(out.storage, c, 0.0)
    for j in range(data.p):
        if len(data.precision):
            precision = data.precision[j]
        else:
            precision = column_precision(data.x, j * data.column_step, data.row_step, len(data.y))
        out.storage[j] = precision * out.noise[j] / ROUNDING


@kernel
def fold_rows(data: Rows, out: Reduction, start: int, stop: int) -> int:
    """Fold in rows start to stop. Call it on consecutive ranges, from the first row to the last.

    Returns a column whose values are too large or too small to square, or -1.
    """
    if start == 0:
        _begin(data, out)
    top = 0 if len(out.work) == out.rows + 1 else out.rows + 1
    block = len(out.work) - top
    while start < stop:
        _absorb(data, out, start, block if start + block < stop else stop - start, top)
        start += block
    if stop < len(data.y):
        return -1
    _finish(data, out)
    for j in range(data.p + 1):
        if out.peak[j] > _SAFE_MAGNITUDE or 0 < out.peak[j] < 1 / _SAFE_MAGNITUDE:
            return j
    return -1


@entry
def reduce_rows(data: Rows, out: Reduction, start: int, stop: int) -> int:
    """`fold_rows`, for Python."""
    return fold_rows(views(data), views(out), start, stop)
