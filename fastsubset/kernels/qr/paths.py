"""The paths of `step` and of forward and backward selection, for the cutoffs that they set."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats
from ..compiler.jit import entry, inline
from ..compiler.simd import VECTOR, store
from ..compiler.views import views
from ..terms import DEPENDANTS, MARGINS, Terms, places
from .moves import Trials, dot, try_moves
from .tableau import Tableau, enter, invert, leave, unexplained

_GAIN = 1e-12  # a score must fall by this much to count as better
_TOO_LARGE = 1e6  # added to a score for each size past the last

COURSE = np.dtype(
    [
        ("rank", np.int64),
        ("direction", np.int64),  # 1 only adds, -1 only drops, and 0 does both
        ("greedy", np.int64),  # 1 takes the best move for each coefficient, for as long as there is one
        ("idle", np.int64),  # moves since the score last fell
        ("best", float),
    ]
)


class Route(NamedTuple):
    """One path, which can stop after any move and go on."""

    course: NDArray[Any]  # one COURSE
    free: Bools  # by term
    logarithmic: bool  # the score by size is log(RSS) + offset, or slope × RSS + offset
    slope: Floats
    offset: Floats
    least_rss: Floats  # by size: to be beaten by each model that it looks at
    found: Bools  # by size: whether one has, since this was last cleared
    models: Bools  # by size: the terms of the last that did
    inverse: Floats  # R⁻¹


@inline
def _may_move(terms: Terms, held: Bools, term: int) -> bool:
    """Whether a term has all its margins to enter, or is no held term's margin to leave."""
    blocked = False
    for i in places(terms, term, DEPENDANTS if held[term] else MARGINS):
        blocked |= held[terms.items[i]] == held[term]
    return not blocked


@inline
def _score(route: Route, rss: float, size: int) -> float:
    known = min(size, len(route.offset) - 1)
    fit = math.log(rss) if route.logarithmic else route.slope[known] * rss
    return float(fit + route.offset[known] + _TOO_LARGE * (size - known))


@inline
def _note(route: Route, held: Bools, rss: float, size: int, moved: int) -> None:
    if size < len(route.least_rss) and rss < route.least_rss[size]:
        route.least_rss[size], route.found[size] = rss, True
        for term in range(len(held)):
            route.models[size, term] = held[term] != (term == moved)


@inline
def _choose(terms: Terms, space: Trials, route: Route, rss: float) -> int:
    """The best move; -1 if the route is to end."""
    course, chosen, least = route.course[0], -1, math.inf
    for term in range(len(space.held)):
        if not space.wanted[term]:
            continue
        change, leaving = space.rank[term] - course.rank, space.held[term]
        _note(route, space.held, space.rss[term], space.rank[term], term)
        score = _score(route, space.rss[term], space.rank[term])
        if course.greedy:
            score = (space.rss[term] - rss) / abs(change)
        if leaving and not change:  # as in `step`, the last term that adds no rank goes first
            score = -math.inf
        allowed = leaving or (change > 0 and space.rank[term] < len(route.offset))
        if allowed and (score < least or score == -math.inf):
            chosen, least = term, score
    # A move may promise a gain that it does not bring, so even promises run out.
    promising = least < course.best - _GAIN and course.idle < len(space.held)
    return chosen if course.greedy or promising else -1


@inline
def _shrink_inverse(t: Tableau, inverse: Floats, rank: int, row: int) -> None:
    """Follow `leave`: R⁻¹ loses the same row, and its columns turn as the rows of R did."""
    for i in range(rank - 1):
        old, new, first = inverse[i + (i >= row)], inverse[i], max(i, row)
        carried = old[first]
        for k in range(first, rank - 1):
            cos, sin, following = t.coef[k], t.scratch[k], old[k + 1]
            new[k], carried = cos * carried + sin * following, cos * following - sin * carried
        new[rank - 1] = 0.0


@inline
def _grow_inverse(t: Tableau, inverse: Floats, rank: int, above: Floats) -> None:
    """Follow `enter`, with a new last row and column."""
    column, end = t.pivots[rank], (rank + VECTOR) & -VECTOR
    for i in range(end):
        above[i] = t.a[i, column] if i < rank else 0.0
    for c in range(0, end, VECTOR):
        store(inverse[rank], c, 0.0)
    inverse[rank, rank] = 1 / t.a[rank, column]
    for i in range(rank):
        if rank % VECTOR == 0:
            store(inverse[i], rank, 0.0)
        inverse[i, rank] = -dot(inverse[i], above, i, rank) * inverse[rank, rank]


@inline
def _move(t: Tableau, terms: Terms, space: Trials, inverse: Floats, rank: int, term: int) -> int:
    """Returns the new rank. When a term leaves, the aliased columns of others may take its place."""
    space.held[term] = not space.held[term]
    for j in range(len(terms.owner)):
        space.row_of[j] = -1
    for row in range(rank - 1, -1, -1):
        space.row_of[t.pivots[row]] = row
        if terms.owner[t.pivots[row]] == term:
            leave(t, rank, row)
            _shrink_inverse(t, inverse, rank, row)
            rank -= 1
    for j in range(len(terms.owner)):
        entering = terms.owner[j] == term if space.held[term] else space.held[terms.owner[j]]
        if entering and space.row_of[j] < 0 and enter(t, rank, j, 0):
            _grow_inverse(t, inverse, rank, space.vectors[0])
            rank += 1
    return rank


@entry
def follow(
    tableau: Tableau, structure: Terms, trials: Trials, run: Route, perfect: float, moves: int
) -> bool:
    """Make up to so many moves. Returns whether the route goes on."""
    t, terms, space, route = views(tableau), views(structure), views(trials), views(run)
    course, response = route.course[0], len(terms.owner)
    inverse = route.inverse
    invert(t, 0, course.rank, inverse, 0, course.rank)  # the moves update it, which wears its digits
    for _ in range(moves):
        rank, rss = course.rank, unexplained(t, course.rank, response)
        _note(route, space.held, rss, rank, -1)
        if _score(route, rss, rank) < course.best - _GAIN:
            course.best, course.idle = _score(route, rss, rank), 0
        for term in range(len(space.held)):
            wanted = route.free[term] and course.direction != (1 if space.held[term] else -1)
            space.wanted[term] = wanted and _may_move(terms, space.held, term)
        try_moves(t, terms, space, rank, response, inverse)
        term = _choose(terms, space, route, rss)
        if term < 0 or (rss <= perfect * perfect and not space.held[term]):
            return False
        course.rank = _move(t, terms, space, inverse, rank, term)
        course.idle += 1
    return True
