"""Forward selection of single columns, with swaps after each step until no single swap gains."""

import math
from typing import NamedTuple

from ..arrays import Bools, Floats
from .jit import entry, kernel
from .moves import pivot_variances, residual_products, score_adds
from .simd import LANES, load, lowest_bit, store
from .tableau import Tableau, back_substitute, enter, is_real, leave, rounding, unexplained
from .views import matrix_in, views


class Exchange(NamedTuple):
    barred: Floats  # by column of the tableau: zero if it may enter, else infinite
    loadings: Floats  # flat, like `inverse`: room for `rank` rows of the tableau
    inverse: Floats
    vectors: Floats  # four rows


@kernel
def _best_swap(
    t: Tableau, space: Exchange, locked: int, rank: int, response: int, least: float
) -> tuple[int, int]:
    """The row to leave and the column to enter that would bring the RSS furthest below `least`, or -1."""
    width = len(t.a[0])
    squares, cross, variance, dependent = (
        space.vectors[0],
        space.vectors[1],
        space.vectors[2],
        space.vectors[3],
    )
    residual_products(t, rank, response, squares, cross)
    pivot_variances(t, rank, matrix_in(space.inverse, 0, rank, (rank + LANES - 1) & -LANES), variance)
    loadings = matrix_in(space.loadings, 0, rank, width)  # every column's coefficients on the pivots
    for i in range(rank):
        for c in range(0, width, LANES):
            store(loadings[i], c, load(t.a[i], c))
    back_substitute(t, 0, rank, loadings)
    for c in range(0, width, LANES):
        store(dependent, c, load(space.barred, c))
    for i in range(rank):
        dependent[t.pivots[i]] = math.inf
    row = column = -1
    for i in range(locked, rank):
        coef, inverse = loadings[i, response], 1 / variance[i]
        without = squares[response] + coef * coef * inverse
        for c in range(0, width, LANES):
            loading = load(loadings[i], c)
            top = load(cross, c) + loading * (coef * inverse)
            bottom = load(squares, c) + loading * loading * inverse
            hits = (top * top > bottom * (without - least)) & (bottom > load(dependent, c))
            while hits:
                j = c + lowest_bit(hits)
                hits &= hits - 1
                left = squares[j] + loadings[i, j] * loadings[i, j] * inverse
                product = cross[j] + loadings[i, j] * coef * inverse
                rss = without - product * product / left
                if rss < least and is_real(math.sqrt(left), rounding(t, rank, j, math.sqrt(left))):
                    row, column, least = i, j, rss
    return row, column


@kernel
def _exchange(t: Tableau, space: Exchange, locked: int, rank: int, response: int, tolerance: float) -> None:
    """Swap while that lowers the residual norm by `tolerance`. The first `locked` pivots stay."""
    while True:
        goal = math.sqrt(unexplained(t, rank, response)) - tolerance
        row, column = _best_swap(t, space, locked, rank, response, goal * goal) if goal > 0 else (-1, -1)
        if row < 0:
            return
        old = t.pivots[row]
        leave(t, rank, row)
        if not (enter(t, rank - 1, column, 0) and unexplained(t, rank, response) < goal * goal):
            enter(t, rank - 1, old, 0)  # the gain was rounding
            return


@entry
def climb(
    tableau: Tableau, workspace: Exchange, locked: int, rank: int, tolerance: float, models: Bools
) -> int:
    """Sequential replacement: add the best column, then exchange. Each step fills a row of `models`.

    Returns the number of steps, which is less than the rows if the fit is perfect or can grow no more.
    """
    t, space, path = views(tableau), views(workspace), views(models)
    response, rss = models.shape[1], space.vectors[0]
    for step in range(len(path)):
        score_adds(t, rank, response, space.vectors[1], space.vectors[2], rss)
        best, least = -1, math.inf
        for j in range(response):
            if math.sqrt(rss[j]) + space.barred[j] < least - tolerance:
                best, least = j, math.sqrt(rss[j])
        if best < 0 or unexplained(t, rank, response) <= tolerance * tolerance or not enter(t, rank, best, 0):
            return step
        rank += 1
        _exchange(t, space, locked, rank, response, tolerance)
        for i in range(locked, rank):
            path[step, t.pivots[i]] = True
    return len(path)
