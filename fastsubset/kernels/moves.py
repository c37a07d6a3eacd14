"""What adding or dropping one column of a tableau would do to the fit of its response."""

import math

from ..arrays import Bools, Floats, Ints
from .jit import entry, kernel
from .simd import LANES, load, splat, store, total
from .tableau import Tableau, enter, invert, leave, regress, unexplained, would_add_rank
from .views import views

_CANCELLATION = 0.05  # a move that leaves less than this share of the RSS is measured, not subtracted


@kernel
def residual_products(t: Tableau, rank: int, response: int, squares: Floats, cross: Floats) -> None:
    """Of each column's residual with itself, and with the response's."""
    for c in range(0, len(t.a[0]), LANES):
        store(squares, c, 0.0)
        store(cross, c, 0.0)
    for i in range(rank, len(t.a)):
        row = t.a[i]
        y = row[response]
        for c in range(0, len(row), LANES):
            x = load(row, c)
            store(squares, c, load(squares, c) + x * x)
            store(cross, c, load(cross, c) + x * y)


@kernel
def score_adds(t: Tableau, rank: int, response: int, squares: Floats, cross: Floats, rss: Floats) -> None:
    """The RSS after adding each column; infinite for one that would add no rank. Two rows are scratch."""
    residual_products(t, rank, response, squares, cross)
    for j in range(response):
        residual = math.sqrt(squares[j])
        if residual == 0 or not would_add_rank(t, rank, j, residual):
            rss[j] = math.inf
            continue
        slope = cross[j] / squares[j]
        rss[j] = squares[response] - slope * cross[j]
        if rss[j] < _CANCELLATION * squares[response]:
            rss[j] = 0.0
            for i in range(rank, len(t.a)):
                left = t.a[i, response] - slope * t.a[i, j]
                rss[j] += left * left


@kernel
def pivot_variances(t: Tableau, rank: int, inverse: Floats, variance: Floats) -> None:
    """By row, the diagonal of (R'R)⁻¹. Dropping a pivot costs its coefficient squared over that."""
    invert(t, 0, rank, inverse)
    for i in range(rank):
        squares = splat(0.0)
        for c in range(i & -LANES, rank, LANES):
            squares += load(inverse[i], c) * load(inverse[i], c)
        variance[i] = total(squares)


@kernel
def score_drops(t: Tableau, rank: int, response: int, inverse: Floats, variance: Floats, rss: Floats) -> None:
    """The RSS after dropping each pivot column. `inverse` and `variance` are scratch."""
    pivot_variances(t, rank, inverse, variance)
    regress(t, rank, response)
    now = unexplained(t, rank, response)
    for i in range(rank):
        rss[t.pivots[i]] = now + t.coef[i] * t.coef[i] / variance[i]


@entry
def score_columns(tableau: Tableau, rank: int, response: int, inverse: Floats, work: Floats) -> None:
    """Leave in work[0] the RSS after each column enters and, if `inverse` has rows, after each leaves."""
    t, rows = views(tableau), views(work)
    score_adds(t, rank, response, rows[1], rows[2], rows[0])
    if len(inverse):
        score_drops(t, rank, response, views(inverse), rows[1], rows[0])


@entry
def change_columns(tableau: Tableau, rank: int, response: int, held: Bools, adds: Ints) -> tuple[int, float]:
    """Drop the pivots that are not `held`, then try `adds` in order. Returns the rank and the RSS."""
    t, keep, new = views(tableau), views(held), views(adds)
    for row in range(rank - 1, -1, -1):
        if not keep[t.pivots[row]]:
            leave(t, rank, row)
            rank -= 1
    left = 0  # the columns before this are pivots, so are zero below them
    for i in range(len(new)):
        while left < rank and t.pivots[left] == left:
            left += 1
        rank += enter(t, rank, new[i], left)
    return rank, unexplained(t, rank, response)


@entry
def fit_response(tableau: Tableau, rank: int, response: int, inverse: Floats) -> None:
    """Leave the response's coefficients in tableau.coef and, if `inverse` has rows, R⁻¹ in it."""
    t = views(tableau)
    regress(t, rank, response)
    if len(inverse):
        invert(t, 0, rank, views(inverse))
