"""The exact fit of one candidate. Every reported RSS comes from here.

A set's fit is computed afresh from the QR factor, in one fixed order, so it is the same to the last
bit whichever thread or path of the tree came upon it.
"""

import math

from ..compiler.jit import call_at, cold, inline, kernel
from ..compiler.simd import VECTOR, load, lowest_bit, ramp, store, where
from ..compiler.views import matrix_in, views
from ..memory import row_length
from ..qr.tableau import Tableau, enter, regress, unexplained
from ..terms import DEPENDANTS, first_column, places
from .incumbents import NEARLY_PERFECT, is_best, record
from .sets import count, has, has_rules, has_terms, remove_columns, union
from .state import ADMITS, EPS, Columns, Search, Set

QR_ERROR = 8 * EPS  # what rounding in the QR factor's transformations can do to a column
_FELT = 0.25  # the share of such an error that can lie along the residual, and so change its norm
_NO_PART = 0.5  # of a column's noise: a pivot that explains less of it is no part of its dependency


@inline
def blank_tableau(s: Search, rows: int, columns: int) -> Tableau:
    """The scratch tableau, in this shape."""
    t = s.scratch.tableau
    a = matrix_in(t.a, 0, rows, row_length(columns))
    return Tableau(a, t.noise, t.storage, t.coarse, t.pivots, t.doubt, t.coef, t.scratch)


@kernel
def load_columns(s: Search, t: Tableau, source: Columns, first: int, columns: Set) -> int:
    """Copy columns into a tableau from position `first`, forced ones first, and the response after them.

    Returns the response's position. `scratch.positions` says which column is at each.
    """
    forced, index, response = s.inputs.forced, s.scratch.positions, first
    for turn in range(2):
        for word in range(len(columns)):
            bits = columns[word] & (forced[word] if turn == 0 else ~forced[word])
            while bits:
                index[response] = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                response += 1
    index[response] = s.inputs.p
    for j in range(first, response + 1):
        t.noise[j], t.storage[j] = source.noise[index[j]], source.storage[index[j]]
    for i in range(len(t.a)):
        new, old = t.a[i], source.r[i]
        for c in range((response + VECTOR) & -VECTOR, len(new), VECTOR):
            store(new, c, 0.0)
        store(
            new,
            response & -VECTOR,
            where(ramp() < response & VECTOR - 1, load(new, response & -VECTOR), 0.0),
        )
        for j in range(first, response + 1):
            new[j] = old[index[j]]
    return response


@kernel
def fit(s: Search, columns: Set) -> tuple[int, bool, float, float]:
    """The rank, whether an unforced column is aliased, the RSS, and the rounding in its root."""
    t = views(blank_tableau(s, len(s.inputs.columns.r), count(columns) + 1))
    response, forced = load_columns(s, t, s.inputs.columns, 0, columns), count(s.inputs.forced)
    rank, aliased = 0, False
    for j in range(response):
        if enter(t, rank, j, j):
            rank += 1
        elif j >= forced:
            aliased = True
    regress(t, rank, response)
    squares = 1.0
    for i in range(rank):
        squares += t.coef[i] * t.coef[i]
    s.meter[0].work += len(t.a) * (response + 1) * (response + 32) // VECTOR
    return rank, aliased, unexplained(t, rank, response), QR_ERROR * math.sqrt(squares)


@inline
def _count_witnesses(s: Search, columns: Set, rank: int) -> None:
    """After `fit`: count in `scratch.tally` each term's pivots that no aliased column can replace."""
    t = views(blank_tableau(s, len(s.inputs.columns.r), count(columns) + 1))
    owner, index, sole, seen = s.inputs.terms.owner, s.scratch.positions, s.scratch.place, 0
    for i in range(rank):
        sole[i] = 1
    for j in range(count(columns)):
        s.scratch.tally[owner[index[j]], 0] = 0.0
        if seen < rank and t.pivots[seen] == j:
            seen += 1
            continue
        regress(t, seen, j)
        for i in range(seen):
            sole[i] &= abs(t.coef[i] * t.a[i, t.pivots[i]]) < _NO_PART * (t.noise[j] + t.storage[j])
    for i in range(rank):
        s.scratch.tally[owner[index[t.pivots[i]]], 0] += sole[i]


@cold
def shed_idle_term(s: Search, columns: Set, rank: int) -> bool:
    """After `fit`: remove the last term that adds no rank, and is neither forced nor another's margin."""
    terms, rest = s.inputs.terms, s.scratch.sets[1]
    _count_witnesses(s, columns, rank)
    for term in range(len(s.scratch.tally) - 1, -1, -1):
        column = first_column(terms, term)
        needed = not has(columns, column) or has(s.inputs.forced, column) or s.scratch.tally[term, 0] > 0
        for i in places(terms, term, DEPENDANTS):
            needed = needed or has(columns, first_column(terms, terms.items[i]))
        if not needed:
            union(rest, columns, columns)
            remove_columns(terms, rest, term)
            if fit(s, rest)[0] >= rank:
                remove_columns(terms, columns, term)
                return True
    return False


@kernel
def offer(s: Search, columns: Set) -> bool:
    """Fit a set of whole terms with their margins, and make it an incumbent if it is good enough.

    Terms that add no rank are first removed from the set. Returns False if only a rule kept it out.

    A model is ranked by its residual norm plus that norm's rounding error. That is no less than the
    norm under any slight change of the QR factor, so no bound from another QR factorisation can exceed it.
    """
    if is_best(s.incumbents, columns, count(columns)):
        return True
    while True:
        rank, aliased, rss, error = fit(s, columns)
        norm = math.sqrt(rss)
        perfect = norm <= s.incumbents.perfect[0] + (error if error < NEARLY_PERFECT else NEARLY_PERFECT)
        norm = 0.0 if perfect else norm + error * _FELT
        if (
            rank >= len(s.incumbents.cutoffs)
            or norm * norm > s.incumbents.proved[rank]
            or (aliased and not has_terms(s))
        ):
            return True
        if not (aliased and shed_idle_term(s, columns, rank)):
            break
    if has_rules(s) and not call_at(s.inputs.rules.code[ADMITS], (s, columns, rank, error)):
        return False
    record(s.incumbents, columns, rank, rss if rank else 1.0, norm)  # exactly the TSS, if empty
    s.meter[0].work += s.incumbents.nbest // VECTOR
    return True
