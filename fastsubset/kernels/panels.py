"""Folds a block of rows into a triangle, by Householder reflections that are applied eight at a time.

A panel is the eight columns of one vector. Its reflections are found within it, and then applied together
to each later vector, which is so read and written once instead of eight times.
"""

from typing import NamedTuple

from ..arrays import Floats
from .jit import inline, kernel
from .rotations import reflector
from .simd import LANES, lane_numbers, load, splat, store, where


class Panel(NamedTuple):
    """By reflection. Its direction is its `head` in the triangle's row, and its column of the block."""

    head: Floats
    scale: Floats
    overlap: Floats  # the products of its column with the panel's columns
    step: Floats  # how much of its direction one vector's columns lose


@inline
def _products(a: Floats, first: int, end: int, c: int, column: int) -> Floats:
    """Of one column of the block with the vector at c. Four sums take turns, so that none waits."""
    s0 = s1 = s2 = s3 = splat(0.0)
    for i in range(first, end):
        s0, s1, s2, s3 = s1, s2, s3, s0 + load(a[i], c) * a[i, column]
    products: Floats = (s0 + s1) + (s2 + s3)
    return products


@inline
def _find_reflection(a: Floats, first: int, end: int, c: int, k: int, panel: Panel) -> None:
    """For the panel's kth column, and apply it to the panel's later ones."""
    products = _products(a, first, end, c, c + k)
    store(panel.overlap[k], 0, products)
    head, scale = reflector(a[c + k, c + k], panel.overlap[k, k])
    panel.head[k], panel.scale[k] = head, scale
    step = where(lane_numbers() > k, (load(a[c + k], c) * head + products) * scale, 0.0)
    store(a[c + k], c, load(a[c + k], c) - where(1 << k, 1.0, step) * head)
    for i in range(first, end):
        store(a[i], c, load(a[i], c) - step * a[i, c + k])


@inline
def eight_products(a: Floats, first: int, end: int, c: int, d: int) -> tuple[Floats, ...]:
    """Of each column of the vector at c with the vector at d, over rows `first` to `end`."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for i in range(first, end):
        v, x = a[i], load(a[i], d)
        s0, s1, s2, s3 = s0 + x * v[c], s1 + x * v[c + 1], s2 + x * v[c + 2], s3 + x * v[c + 3]
        s4, s5, s6, s7 = s4 + x * v[c + 4], s5 + x * v[c + 5], s6 + x * v[c + 6], s7 + x * v[c + 7]
    return s0, s1, s2, s3, s4, s5, s6, s7


@inline
def _find_steps(a: Floats, first: int, end: int, c: int, d: int, panel: Panel) -> None:
    """For the vector at d, and take them in the triangle. Each must allow for those before it."""
    for k, products in enumerate(eight_products(a, first, end, c, d)):
        step = load(a[c + k], d) * panel.head[k] + products
        for earlier in range(k):
            step -= load(panel.step[earlier], 0) * panel.overlap[k, earlier]
        store(panel.step[k], 0, step * panel.scale[k])
        store(a[c + k], d, load(a[c + k], d) - load(panel.step[k], 0) * panel.head[k])


@inline
def _take_steps(a: Floats, first: int, end: int, c: int, d: int, steps: Floats) -> None:
    s0, s1, s2, s3 = load(steps[0], 0), load(steps[1], 0), load(steps[2], 0), load(steps[3], 0)
    s4, s5, s6, s7 = load(steps[4], 0), load(steps[5], 0), load(steps[6], 0), load(steps[7], 0)
    for i in range(first, end):
        v = a[i]
        x = load(v, d) - s0 * v[c] - s1 * v[c + 1] - s2 * v[c + 2] - s3 * v[c + 3]
        store(v, d, x - s4 * v[c + 4] - s5 * v[c + 5] - s6 * v[c + 6] - s7 * v[c + 7])


@kernel
def fold_block(a: Floats, first: int, end: int, columns: int, panel: Panel) -> None:
    """Fold rows `first` to `end` into the triangle in the first so many rows and columns. They are spoilt."""
    for c in range(0, columns, LANES):
        for k in range(min(LANES, columns - c)):
            _find_reflection(a, first, end, c, k, panel)
        for d in range(c + LANES, columns, LANES):
            _find_steps(a, first, end, c, d, panel)
            _take_steps(a, first, end, c, d, panel.step)
