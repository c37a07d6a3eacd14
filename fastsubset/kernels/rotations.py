"""Orthogonal transformations of a matrix's rows. Row lengths are whole vectors."""

import math

from ..arrays import Floats
from .jit import kernel
from .simd import LANES, lane_numbers, load, splat, store, where

_UNDERFLOW = 1e-300


@kernel
def reflect(a: Floats, pivot: int, first: int, end: int, column: int, left: int, v: Floats) -> None:
    """Householder: fold a[first:end, column] into a[pivot, column], leaving exact zeros.

    The columns before `left` must be zero in these rows. `v` is scratch, with one number a row.
    """
    below = 0.0
    for i in range(first, end):
        v[i] = a[i, column]
        below += v[i] * v[i]
    if below < _UNDERFLOW:
        for i in range(first, end):
            a[i, column] = 0.0
        return
    top = a[pivot, column]
    norm = math.copysign(math.sqrt(top * top + below), top)
    head = top + norm
    scale = 1.0 / (norm * head)
    for c in range(left & -LANES, len(a[pivot]), LANES):
        even, odd = load(a[pivot], c) * head, splat(0.0)
        for i in range(first, end - 1, 2):
            even += load(a[i], c) * v[i]
            odd += load(a[i + 1], c) * v[i + 1]
        if (end - first) & 1:
            even += load(a[end - 1], c) * v[end - 1]
        w = where(lane_numbers() == column - c, 1.0, (even + odd) * scale)
        store(a[pivot], c, load(a[pivot], c) - w * head)
        for i in range(first, end):
            store(a[i], c, load(a[i], c) - w * v[i])


@kernel
def rotate(upper: Floats, lower: Floats, column: int) -> None:
    """Givens: turn two rows so that lower[column] becomes zero."""
    norm = math.sqrt(upper[column] * upper[column] + lower[column] * lower[column])
    cos, sin = upper[column] / norm, lower[column] / norm
    for c in range(0, len(upper), LANES):
        x, y = load(upper, c), load(lower, c)
        store(upper, c, x * cos + y * sin)
        store(lower, c, y * cos - x * sin)
    lower[column] = 0.0
