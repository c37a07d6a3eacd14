"""Brings the signs into every bound of the tree, by Lagrange's multipliers.

Add to the response y a vector w, so that y + w is no longer than y. Let w be orthogonal to a node's columns,
but for some whose product with it has their own sign. Any coefficients b that keep the signs then have
w'Xb >= 0, so they leave no more of y + w than of y, and the tree may bound its models by that response.
With the multipliers of non-negative least squares, the node's largest model has the RSS of that fit.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline
from ..compiler.simd import VECTOR, load, store
from ..qr.moves import dot
from .sets import has
from .state import EPS, Search, Set

_SWEEPS = 8  # of coordinate ascent on the multipliers
_TAKEN = 0.999  # of what they gain; the rest pays for rounding
_MOST_COEFFICIENT = 1e6  # in any model of a node whose matrices are usable, on unit columns


@inline
def _add_multiple(out: Floats, row: Floats, factor: float, end: int) -> None:
    for c in range(0, end, VECTOR):
        store(out, c, load(out, c) + load(row, c) * factor)


@inline
def _find_multipliers(s: Search, whole: Floats, signs: Floats, coef: Floats) -> float:
    """Leave in `coef` the coefficients of the tilted response. Returns what that adds to the RSS."""
    p, multipliers, gain = s.inputs.p, s.scratch.vectors[1], 0.0
    for c in range(0, p + 1, VECTOR):
        store(coef, c, load(whole[p], c))
        store(multipliers, c, 0.0)
    for _ in range(_SWEEPS):
        for j in range(p):
            step = signs[j] * coef[j] / whole[j, j] if signs[j] == signs[j] else 0.0
            if step > 0 or multipliers[j] > 0:
                step = max(step, -multipliers[j])
                multipliers[j] += step
                _add_multiple(coef, whole[j], -signs[j] * step, p)
    for j in range(p):
        gain -= multipliers[j] * signs[j] * (whole[p, j] + coef[j]) if multipliers[j] else 0.0
    return gain


@inline
def set_response(s: Search, tilted: bool) -> None:
    """For the next refresh, in this thread's own `reduced`: with or without what `find_tilt` last found."""
    for i in range(len(s.inputs.columns.r)):
        tilt = s.scratch.vectors[2, i] if tilted else 0.0
        s.inputs.reduced.r[i, s.inputs.p] = s.inputs.columns.r[i, s.inputs.p] + tilt


@cold
def find_tilt(s: Search, whole: Floats, signs: Floats, basis: Set, columns: Set) -> bool:
    """From the matrix that is swept on a basis of these columns. Returns whether it has checked out."""
    p, r, vectors = s.inputs.p, s.inputs.columns.r, s.scratch.vectors
    coef, tilt, products = vectors[0], vectors[2], vectors[3]
    gain = _find_multipliers(s, whole, signs, coef)
    if not (gain > 0 and whole[p, p] > 0):
        return False
    stretch = math.sqrt(1 + _TAKEN * gain / whole[p, p])  # of the residuals, which takes up the gain
    for j in range((p + VECTOR) & -VECTOR):
        coef[j], products[j] = coef[j] - stretch * whole[p, j] if j < p and has(basis, j) else 0.0, 0.0
    coef[p], longer = stretch - 1, 0.0
    for i in range(len(r)):
        tilt[i] = dot(r[i], coef, 0, p + 1)
        longer += tilt[i] * (2 * r[i, p] + tilt[i])
        _add_multiple(products, r[i], tilt[i], p)
    for j in range(p):
        if has(columns, j) and not products[j] * signs[j] > 0:
            longer += 2 * _MOST_COEFFICIENT * abs(products[j])
    return bool(longer < -_MOST_COEFFICIENT * EPS * stretch)
