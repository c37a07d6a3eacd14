"""Tabu search: the best term enters or leaves, and then may not move again for a while. It proves nothing.

It works on the cross-products S of [X y], swept on the model's columns. Moving column j changes the RSS by
−S[j, y]² / S[j, j]. To sweep it, its row and column of S are cleared, and a matrix of rank one is taken away.
Those updates are kept as a list, so only the row that moves is ever worked out. Cross-products have half the
digits of a QR factor, so what it finds is fitted again.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from .compiler.jit import entry, inline, kernel
from .compiler.simd import VECTOR, larger, largest, load, lowest_bit, splat, store, where
from .compiler.views import matrix_in, views
from .terms import COLUMNS, DEPENDANTS, MARGINS, Terms, first_column, places, term_width

FOLD_EVERY = 16  # updates; so many stay in the first-level cache
_SPANNED = 1e-11  # a column with no more than this left of its unit sum of squares adds no rank
_GAIN = 1e-9  # the share by which a score must fall to count as better

COUNTERS = np.dtype(
    [
        ("rank", np.int64),
        ("updates", np.int64),
        ("sweeps", np.int64),  # since S was last made afresh; -1 asks for that
        ("waiting", np.int64),
        ("aliased", np.int64),
        ("patience", np.int64),  # a run ends after so many moves without a better score
        ("moves", np.int64),
        ("best_at", np.int64),
        ("work", np.int64),
        ("best", float),
    ]
)


class Sweeps(NamedTuple):
    """S, for the terms that are `held`."""

    r: Floats  # a QR factor whose columns have unit norm
    unswept: Floats  # the diagonal of r'r
    products: Floats  # rows of r'r, each at its column's number modulo their count
    product_of: Ints  # by row of those: its column, or -1
    folded: Floats  # the lower triangle of S before the `updates`; it has no rows where that would not pay
    updates: Floats  # each takes weight × its outer product from S
    weights: Floats
    uncleared: Floats  # by column: 0 if one of the updates swept it, else 1
    factors: Floats  # scratch, by update or row of r
    diagonal: Floats
    cross: Floats  # the response's row
    side: Floats  # by column: -1 if it is swept, else 1
    wide: Ints  # the terms of several columns
    blocks: Floats  # for each of those, twice its part of S: as it is, and unswept
    pivots: Floats  # scratch, for one block
    held: Bools  # by term
    waiting: Ints  # columns that have yet to follow their terms
    aliased: Ints  # held columns that add no rank
    counters: NDArray[Any]  # one COUNTERS


class Run(NamedTuple):
    """One run of the search, which can stop after any sweep and go on."""

    blocked: Floats  # by a term's first column: missing margins, held dependants and rivals; NaN if not free
    single: Floats  # by column: 0 if it is a whole term, else NaN
    barred_until: Floats  # by a term's first column
    tenure: Ints  # by move, in a cycle: for how many moves the term that it takes is barred
    slope: Floats  # by size: score = slope × RSS + offset. No larger size is visited.
    offset: Floats
    least_rss: Floats  # by size: to be beaten by each model that it visits
    found: Bools  # by size: whether one has, since this was last cleared
    models: Bools  # by size: the terms of the last that did
    scores: Floats  # scratch, by column
    conflicts: Bools  # by term and term; empty if there are none
    signs: Floats  # by column: the sign that its coefficient must have, or 0


@kernel
def _subtract_rows(
    s: Sweeps, source: Floats, share: float, rows: Floats, count: int, out: Floats, end: int
) -> None:
    """out = share × source, where it is uncleared, − Σ factor × row. Four sums run side by side."""
    last, factors, mask = (end - 1) & -VECTOR, s.factors, s.uncleared
    for c0 in range(0, end, 4 * VECTOR):
        c1 = c0 + VECTOR * (c0 < last)
        c2 = c1 + VECTOR * (c1 < last)
        c3 = c2 + VECTOR * (c2 < last)
        s0, s1 = load(source, c0) * load(mask, c0) * share, load(source, c1) * load(mask, c1) * share
        s2, s3 = load(source, c2) * load(mask, c2) * share, load(source, c3) * load(mask, c3) * share
        for k in range(count):
            row, x = rows[k], factors[k]
            s0 -= load(row, c0) * x
            s1 -= load(row, c1) * x
            s2 -= load(row, c2) * x
            s3 -= load(row, c3) * x
        store(out, c0, s0)
        store(out, c1, s1)
        store(out, c2, s2)
        store(out, c3, s3)


@kernel
def _products(s: Sweeps, column: int) -> int:
    """Which row of `products` holds a column's."""
    slot = column % len(s.products)
    if s.product_of[slot] != column:
        s.product_of[slot], out = column, s.products[slot]
        for i in range(len(s.r)):
            s.factors[i] = -s.r[i, column]
        _subtract_rows(s, s.r[0], 0.0, s.r, len(s.r), out, len(out))
        s.counters[0].work += len(s.r) * len(out)
    return int(slot)


@kernel
def _update_row(s: Sweeps, column: int, source: Floats, out: Floats, end: int) -> None:
    """From a row of S as it was before the updates to that row now, but for its diagonal."""
    now = s.counters[0]
    for k in range(now.updates):
        s.factors[k] = s.updates[k, column] * s.weights[k]
    _subtract_rows(s, source, s.uncleared[column], s.updates, now.updates, out, end)
    now.work += (now.updates + VECTOR) * end


@inline
def _sweep(s: Sweeps, terms: Terms, column: int) -> None:
    """Bring a column into the model, or take it out."""
    now, side, pivot, at = s.counters[0], s.side[column], s.diagonal[column], 0
    update, weight, slope = s.updates[now.updates], 1 / pivot, s.cross[column] / pivot
    if now.sweeps > now.updates:
        for c in range(0, len(update), VECTOR):
            store(update, c, load(s.folded[column], c) if c < column else splat(0.0))
        for j in range(column, len(s.folded)):
            update[j] = s.folded[j, column]
        _update_row(s, column, update, update, len(update))
    else:
        _update_row(s, column, s.products[_products(s, column)], update, len(update))
    update[column], update[len(terms.owner)], s.uncleared[column] = -side, s.cross[column], 0.0
    for k in range(now.updates):
        s.updates[k, column] = 0.0
    for c in range(0, len(update), VECTOR):
        u = load(update, c)
        store(s.diagonal, c, load(s.diagonal, c) - u * weight * u)
        store(s.cross, c, load(s.cross, c) - u * slope)
    s.diagonal[column], s.cross[column], s.side[column] = -weight, side * slope, -side
    for k in range(len(s.wide)):
        first, width = terms.starts[3 * s.wide[k]], term_width(terms, s.wide[k])
        for i in range(width):
            s.pivots[i] = update[terms.items[first + i]]
            for j in range(i):
                cleared = terms.items[first + i] == column or terms.items[first + j] == column
                s.blocks[0, at + j] = s.blocks[0, at + j] * (not cleared) - s.pivots[i] * weight * s.pivots[j]
            at += i
    s.weights[now.updates], now.rank = weight, now.rank + int(side)
    now.updates, now.sweeps, now.work = now.updates + 1, now.sweeps + 1, now.work + VECTOR * at
    if len(s.folded) and now.updates == FOLD_EVERY:
        for j in range(len(s.folded)):
            source = s.folded[j] if now.sweeps > now.updates else s.products[_products(s, j)]
            _update_row(s, j, source, s.folded[j], j + 1)
        _forget_updates(s)


@inline
def _forget_updates(s: Sweeps) -> None:
    s.counters[0].updates = 0
    for c in range(0, len(s.uncleared), VECTOR):
        store(s.uncleared, c, 1.0)


@inline
def _start_afresh(s: Sweeps, terms: Terms) -> None:
    """Unsweep S, which sheds the updates and their rounding."""
    now, response = s.counters[0], len(terms.owner)
    now.rank = now.sweeps = now.waiting = now.aliased = 0
    _forget_updates(s)
    cross = s.products[_products(s, response)]
    for c in range(0, len(cross), VECTOR):
        store(s.diagonal, c, load(s.unswept, c))
        store(s.cross, c, load(cross, c))
        store(s.side, c, 1.0)
    for i in range(len(s.blocks[0])):
        s.blocks[0, i] = s.blocks[1, i]
    for column in range(response - 1, -1, -1):
        s.waiting[now.waiting] = column
        now.waiting += s.held[terms.owner[column]]


@kernel
def _flip(s: Sweeps, terms: Terms, run: Run, term: int) -> None:
    step = -1 if s.held[term] else 1
    s.held[term] = not s.held[term]
    for i in places(terms, term, MARGINS):
        run.blocked[first_column(terms, terms.items[i])] += step
    for i in places(terms, term, DEPENDANTS):
        run.blocked[first_column(terms, terms.items[i])] -= step
    for other in range(len(run.conflicts)):
        run.blocked[first_column(terms, other)] += step * run.conflicts[term, other]


@inline
def _follow_term(s: Sweeps, terms: Terms, run: Run, column: int) -> None:
    """Sweep a column if its term asks for that. A single one that adds no rank leaves, if it may."""
    now, held = s.counters[0], s.held[terms.owner[column]]
    if held != (s.side[column] > 0):
        return
    if not held or (s.diagonal[column] > _SPANNED and now.rank + 1 < len(run.slope)):
        _sweep(s, terms, column)
    elif run.blocked[column] + run.single[column] == 0:
        _flip(s, terms, run, terms.owner[column])
    else:
        s.aliased[now.aliased] = column
        now.aliased += 1


@kernel
def _try_block(s: Sweeps, terms: Terms, term: int, at: int) -> tuple[float, int]:
    """What moving a term of several columns would take from the RSS, and add to the rank."""
    first, width, gain, ranks = terms.starts[3 * term], term_width(terms, term), 0.0, 0
    side, lower = -1.0 if s.held[term] else 1.0, matrix_in(s.pivots, 0, width + 2, width)
    inverses, cross = lower[width], lower[width + 1]
    for i in range(width):  # a row of L in LDL'
        column, row = terms.items[first + i], lower[i]
        pivot, rest = s.diagonal[column], s.cross[column]
        for j in range(i):
            entry = s.blocks[0, at + j]
            for k in range(j):
                entry -= row[k] * lower[j, k]
            row[j] = entry
        for j in range(i):
            pivot -= row[j] * row[j] * inverses[j]
            row[j] *= inverses[j]
            rest -= row[j] * cross[j]
        moves = s.side[column] == side and pivot * side > _SPANNED
        inverses[i], cross[i], at = 1 / pivot if moves else 0.0, rest, at + i
        gain, ranks = gain + rest * rest * inverses[i], ranks + moves
    s.counters[0].work += width * width * (width + VECTOR)
    return gain, ranks * int(side)


@inline
def _choose(s: Sweeps, terms: Terms, run: Run, rss: float) -> int:
    """The first column of the best move that is not barred, or that beats the whole run; or -1."""
    now, best, at = s.counters[0], splat(-math.inf), 0
    up, down, record = min(now.rank + 1, len(run.slope) - 1), max(now.rank - 1, 0), _record(now.best)
    top = run.offset[up] if up > now.rank else math.nan
    for c in range(0, len(s.side), VECTOR):
        cross, pivot, side = load(s.cross, c), load(s.diagonal, c), load(s.side, c)
        after, enters = rss - cross * cross / pivot, side > 0.0
        score = where(enters, after * run.slope[up] + top, after * run.slope[down] + run.offset[down])
        allowed = (load(run.barred_until, c) <= now.moves) | (score < record)
        allowed &= (load(run.blocked, c) + load(run.single, c) == 0.0) & (pivot * side > _SPANNED)
        allowed &= ~(enters & (cross * load(run.signs, c) < 0.0))
        store(run.scores, c, where(allowed, 0.0 - score, math.nan))
        best = larger(load(run.scores, c), best)
    most, chosen = largest(best), -1
    for c in range(0, len(s.side), VECTOR):
        hit = load(run.scores, c) == most
        chosen = c + lowest_bit(hit) if hit else chosen
    for k in range(len(s.wide)):
        term = s.wide[k]
        column, width = first_column(terms, term), term_width(terms, term)
        if run.blocked[column] == 0:
            gain, ranks = _try_block(s, terms, term, at)
            size, useful = now.rank + ranks, ranks or s.held[term] or len(places(terms, term, DEPENDANTS))
            if useful and size < len(run.slope):
                value = run.slope[size] * (rss - gain) + run.offset[size]
                if -value > most and (run.barred_until[column] <= now.moves or value < record):
                    most, chosen = -value, column
        at += width * (width - 1) // 2
    return int(chosen)


@inline
def _wrong_sign(s: Sweeps, run: Run) -> int:
    """A held column whose coefficient has it, and if possible one that may leave; or -1."""
    found = -1
    for c in range(0, len(s.side), VECTOR):
        wrong = (load(s.side, c) < 0.0) & (load(s.cross, c) * load(run.signs, c) < 0.0)
        leaving = wrong & (load(run.blocked, c) + load(run.single, c) == 0.0)
        if leaving:
            return int(c + lowest_bit(leaving))
        found = c + lowest_bit(wrong) if wrong else found
    return int(found)


@inline
def _record(best: float) -> float:
    return best * (1 - _GAIN)


@inline
def _move(s: Sweeps, terms: Terms, run: Run) -> bool:
    """Note the model, and flip the next term, or one with the wrong sign. Returns whether it goes on."""
    now, rss = s.counters[0], s.diagonal[len(terms.owner)]
    if not rss > 0:  # all that is left is rounding
        return False
    column = _wrong_sign(s, run)
    if column < 0 and now.rank < len(run.least_rss) and rss < run.least_rss[now.rank]:
        run.least_rss[now.rank], run.found[now.rank] = _record(rss), True
        for term in range(len(s.held)):
            run.models[now.rank, term] = s.held[term]
    score = run.slope[now.rank] * rss + run.offset[now.rank]
    if column < 0 and score < _record(now.best):
        now.best, now.best_at = score, now.moves
    if column < 0 or run.blocked[column] + run.single[column] != 0:
        column = _choose(s, terms, run, rss)
    if column < 0 or now.moves - now.best_at >= now.patience:
        return False
    term = terms.owner[column]
    _flip(s, terms, run, term)
    if not s.held[term]:  # aliased columns may take its place
        for i in range(now.aliased):
            s.waiting[i] = s.aliased[i]
        now.waiting, now.aliased = now.aliased, 0
    for i in places(terms, term, COLUMNS):
        s.waiting[now.waiting] = terms.items[i]
        now.waiting += 1
    now.moves += 1
    run.barred_until[column] = now.moves + run.tenure[now.moves % len(run.tenure)]
    return True


@entry
def search(sweeps: Sweeps, structure: Terms, state: Run, work: int) -> bool:
    """Do about so many multiplications. Returns whether the run goes on."""
    s, terms, run = views(sweeps), views(structure), views(state)
    now = s.counters[0]
    now.work = 0
    while now.work < work:
        now.work += len(s.side)
        worn = now.sweeps > (FOLD_EVERY if len(s.folded) else 2) * now.rank + 2 * FOLD_EVERY
        if now.sweeps < 0 or now.updates == len(s.updates) or (worn and not now.waiting):
            _start_afresh(s, terms)
        elif now.waiting:
            now.waiting -= 1
            _follow_term(s, terms, run, s.waiting[now.waiting])
        elif not _move(s, terms, run):
            return False
    return True
