"""Products of long vectors, and above all of the first `count` columns of the fit, which are the matrix X."""

from ...arrays import Floats
from ..compiler.jit import inline, kernel
from ..compiler.simd import VECTOR, load, splat, store, total
from .state import BLOCK, DATA, GlmSearch


@inline
def fill(vector: Floats, length: int, value: float) -> None:
    for c in range(0, length, VECTOR):
        store(vector, c, value)


@inline
def copy(source: Floats, target: Floats, length: int) -> None:
    for c in range(0, length, VECTOR):
        store(target, c, load(source, c))


@inline
def add_multiple(target: Floats, source: Floats, factor: float, length: int) -> None:
    for c in range(0, length, VECTOR):
        store(target, c, load(target, c) + load(source, c) * factor)


@inline
def dot(one: Floats, other: Floats, length: int) -> float:
    products = splat(0.0)
    for c in range(0, length, VECTOR):
        products += load(one, c) * load(other, c)
    return float(total(products))


@kernel
def multiply(one: Floats, other: Floats, out: Floats) -> None:
    for c in range(0, len(out), VECTOR):
        store(out, c, load(one, c) * load(other, c))


@inline
def column_at(s: GlmSearch, place: int) -> Floats:
    column: Floats = s.rows.x[s.fit.which[place]] if s.fit.kind[place] == DATA else s.fit.columns[place]
    return column


@kernel
def project(s: GlmSearch, count: int, vector: Floats, out: Floats) -> None:
    """out = X'vector, and zero up to the end of its vector."""
    store(out, count & -VECTOR, 0.0)
    for j in range(0, count, 4):
        j1, j2, j3 = min(j + 1, count - 1), min(j + 2, count - 1), min(j + 3, count - 1)
        z0, z1, z2, z3 = column_at(s, j), column_at(s, j1), column_at(s, j2), column_at(s, j3)
        s0 = s1 = s2 = s3 = splat(0.0)
        for c in range(0, len(vector), VECTOR):
            x = load(vector, c)
            s0, s1 = s0 + load(z0, c) * x, s1 + load(z1, c) * x
            s2, s3 = s2 + load(z2, c) * x, s3 + load(z3, c) * x
        out[j], out[j1], out[j2], out[j3] = total(s0), total(s1), total(s2), total(s3)


@kernel
def accumulate(s: GlmSearch, count: int, coef: Floats, out: Floats) -> None:
    """out += X coef."""
    for j in range(0, count & -4, 4):
        z0, z1, z2, z3 = column_at(s, j), column_at(s, j + 1), column_at(s, j + 2), column_at(s, j + 3)
        b0, b1, b2, b3 = coef[j], coef[j + 1], coef[j + 2], coef[j + 3]
        for c in range(0, len(out), VECTOR):
            store(
                out,
                c,
                load(out, c) + load(z0, c) * b0 + load(z1, c) * b1 + load(z2, c) * b2 + load(z3, c) * b3,
            )
    for j in range(count & -4, count):
        add_multiple(out, column_at(s, j), coef[j], len(out))


@kernel
def combine(s: GlmSearch, count: int, coefs: Floats, many: int, weights: Floats, out: Floats) -> None:
    """For the first `many` rows of each: out = weights × X coefs."""
    last = many - 1
    for c in range(0, len(weights), VECTOR):
        for j in range(count):
            store(s.fit.block[j], 0, load(column_at(s, j), c))
        for i in range(0, many, 5):
            i1, i2, i3, i4 = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
            b0, b1, b2, b3, b4 = coefs[i], coefs[i1], coefs[i2], coefs[i3], coefs[i4]
            s0 = s1 = s2 = s3 = s4 = splat(0.0)
            for j in range(count):
                x = load(s.fit.block[j], 0)
                s0, s1, s2, s3, s4 = (
                    s0 + x * b0[j],
                    s1 + x * b1[j],
                    s2 + x * b2[j],
                    s3 + x * b3[j],
                    s4 + x * b4[j],
                )
            w = load(weights, c)
            store(out[i], c, s0 * w)
            store(out[i1], c, s1 * w)
            store(out[i2], c, s2 * w)
            store(out[i3], c, s3 * w)
            store(out[i4], c, s4 * w)


@inline
def _add_tile(
    panel: Floats, one: Floats, other: Floats, first: int, length: int, out: Floats, i: int, j: int
) -> None:
    s0 = s1 = s2 = t0 = t1 = t2 = splat(0.0)
    for c in range(0, length, VECTOR):
        x, y = load(one, first + c), load(other, first + c)
        a = load(panel[0], c)
        s0, t0 = s0 + a * x, t0 + a * y
        a = load(panel[1], c)
        s1, t1 = s1 + a * x, t1 + a * y
        a = load(panel[2], c)
        s2, t2 = s2 + a * x, t2 + a * y
    for k, (left, right) in enumerate(((s0, t0), (s1, t1), (s2, t2))):
        out[i + k, j] += total(left)
        out[i + k, j + 1] += total(right)


@kernel
def cross_products(s: GlmSearch, count: int, weights: Floats, out: Floats) -> None:
    """The upper triangle of X'WX. `out` needs two spare rows and a spare column."""
    panel = s.fit.panel
    for i in range(count + 2):
        fill(out[i], count + 1, 0.0)
    for first in range(0, len(weights), BLOCK):
        length = min(BLOCK, len(weights) - first)
        for i in range(0, count, 3):
            for k in range(3):
                source = column_at(s, min(i + k, count - 1))
                for c in range(0, length, VECTOR):
                    store(panel[k], c, load(source, first + c) * load(weights, first + c))
            for j in range(i, count, 2):
                _add_tile(
                    panel, column_at(s, j), column_at(s, min(j + 1, count - 1)), first, length, out, i, j
                )
