"""Finds the columns whose coefficient has the wrong sign in every model of a node that holds them.

Take a column's coefficient b and its variance V in the least such model, and b' and V' in the largest. If
their RSSs differ by D, the coefficient in any model between them is within √((V' − V) D) / 2 of the mean of
b and b'. Those are Leamer's extreme bounds. And to move it from b' to zero costs at least b'² / (V' − V).

The tree's own matrices forget the fixed columns, and change the basis of a term. So a node has two more: the
cross-products of [X y] swept on its fixed columns, and on all its columns. A swept column has its coefficient
in the response's row, and −V on the diagonal. Only the rows of columns that may yet move are kept up.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, larger, largest, load, lowest_bit, root, splat, store, where
from ..compiler.views import matrix_in, views
from ..memory import row_length
from ..qr.tableau import MOST_ROUNDING, enter, regress
from .offer import blank_tableau, load_columns
from .ranks import NOTHING
from .sets import count, difference, has, has_terms, put_term, toggle, union
from .state import EPS, STOP, Search, Set
from .tilt import find_tilt, set_response

_LEAST, _LARGEST, _TANGLED = range(3)  # the two matrices and their Sets; that of the columns in a dependency
_DIAGONAL, _SIGNS = 1, 2  # rows after the response's. The sign of a column that is not to be judged is NaN.
_EXACT, _NO_PART = 4 * NOTHING, 1e-13  # a dependency's residual; a column's coefficient in it
_LEAST_RESIDUAL = 1e-4  # of a column that is no exact dependency; with less, the node goes without
_SAFE_PIVOT = 1e-3  # for a column that is part of a dependency


@inline
def _matrix(s: Search, level: int, side: int) -> Floats:
    matrix: Floats = matrix_in(s.stack.sweeps[level, side], 0, s.inputs.p + 3, row_length(s.inputs.p + 1))
    return matrix


@inline
def _sweep_row(old: Floats, new: Floats, pivots: Floats, column: int) -> None:
    share = old[column] / pivots[column]
    for c in range(0, len(pivots), VECTOR):
        store(new, c, load(old, c) - load(pivots, c) * share)
    new[column] = share


@kernel
def _sweep(s: Search, old: Floats, new: Floats, rows: Set, column: int) -> None:
    """Bring a column into the fit or take it out, in these rows. `new` may be `old`."""
    p, pivots = s.inputs.p, old[column]
    inverse = 1 / pivots[column]
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row, bits = 64 * word + lowest_bit(bits), bits & bits - 1
            if row != column:
                _sweep_row(old[row], new[row], pivots, column)
    _sweep_row(old[p], new[p], pivots, column)
    for c in range(0, len(pivots), VECTOR):
        u = load(pivots, c)
        store(new[p + _DIAGONAL], c, load(old[p + _DIAGONAL], c) - u * u * inverse)
        store(new[column], c, u * inverse)
    new[column, column] = new[p + _DIAGONAL, column] = -inverse
    s.meter[0].work += (count(rows) + 4) * len(pivots) // VECTOR


@cold
def _find_basis(s: Search, level: int, basis: Set, tangled: Set) -> bool:
    """Columns that span the node's, and those that are part of a dependency. False if some are nearly so."""
    stack, rank, index = s.stack, 0, s.scratch.positions
    union(basis, stack.fixed[level], stack.free[level])
    difference(tangled, basis, basis)
    if count(basis) >= 2 * len(s.inputs.columns.r):
        return False
    t = views(blank_tableau(s, len(s.inputs.columns.r), count(basis) + 1))
    first = load_columns(s, t, s.inputs.columns, 0, stack.fixed[level])
    for j in range(load_columns(s, t, s.inputs.columns, first, stack.free[level])):
        if rank == len(t.a) or s.inputs.signal[0] == STOP:
            return False
        enter(t, rank, j, j)
        if abs(t.a[rank, j]) > _LEAST_RESIDUAL:
            rank += 1
            continue
        if abs(t.a[rank, j]) > _EXACT:
            return False
        regress(t, rank, j)
        toggle(basis, index[j])
        toggle(tangled, index[j])
        for i in range(rank):
            if abs(t.coef[i]) > _NO_PART and not has(tangled, index[t.pivots[i]]):
                toggle(tangled, index[t.pivots[i]])
    return True


@inline
def _may_be_aliased(s: Search, basis: Set, inflation: float) -> bool:
    """Whether `fit` could take one of these columns for the others' rounding, and so fit without it.

    No combination of them, with coefficients of unit norm, has a norm below 1 / √inflation.
    """
    columns, squares = s.inputs.columns, 0.0
    for column in range(s.inputs.p):
        squares += (columns.noise[column] + columns.storage[column]) ** 2 if has(basis, column) else 0.0
    return bool(4 * inflation * min(squares, MOST_ROUNDING * MOST_ROUNDING) > 1)


@cold
def _start(s: Search, level: int) -> None:
    """Make both matrices afresh. The least model's is left unswept."""
    p, gram, state = s.inputs.p, s.inputs.rules.gram, s.stack.swept[level]
    least, whole = _matrix(s, level, _LEAST), _matrix(s, level, _LARGEST)
    sets, basis = s.stack.swept_sets[level], s.scratch.sets[0]
    state.tilted, state.usable = False, _find_basis(s, level, basis, sets[_TANGLED])
    if not state.usable:
        return
    state.least_at = state.largest_at = state.frame = level
    difference(sets[_LEAST], basis, basis)
    union(sets[_LARGEST], s.stack.fixed[level], s.stack.free[level])
    for i in range(p + 2):
        for c in range(0, len(gram[i]) * (i >= p or has(sets[_LARGEST], i)), VECTOR):
            store(least[i], c, load(gram[i], c))
            store(whole[i], c, load(gram[i], c))
    for column in range(p):
        if has(basis, column) and s.inputs.signal[0] != STOP:
            _sweep(s, whole, whole, basis, column)
    inflation = count(sets[_TANGLED]) / _SAFE_PIVOT
    for column in range(len(whole[0])):
        held = column < p and has(basis, column)
        judged = held and s.inputs.rules.signs[column] != 0 and not has(sets[_TANGLED], column)
        whole[p + _SIGNS, column] = s.inputs.rules.signs[column] if judged else math.nan
        inflation += abs(whole[p + _DIAGONAL, column]) if held else 0.0
    state.doubt = 8 * EPS * (count(basis) + VECTOR) * inflation
    state.usable = (
        s.inputs.signal[0] != STOP and state.doubt < 0.01 and not _may_be_aliased(s, basis, inflation)
    )
    state.tilted = state.usable and find_tilt(s, whole, whole[p + _SIGNS], basis, sets[_LARGEST])


@kernel
def _catch_up(s: Search, level: int, side: int, at: int) -> int:
    """Sweep the columns that were fixed, or else dropped, since. Returns the level that holds the matrix.

    A column of a dependency may stay out of the least model, or in the largest, which only widens the bounds.
    """
    stack, due, rows = s.stack, s.scratch.sets[0], s.scratch.sets[1]
    held, tangled = stack.swept_sets[at, side], stack.swept_sets[stack.swept[level].frame, _TANGLED]
    for word in range(len(due)):
        gone = held[word] & ~(stack.fixed[level, word] | stack.free[level, word] | tangled[word])
        due[word] = stack.fixed[level, word] & ~held[word] if side == _LEAST else gone
    union(rows, stack.free[level], due)
    for word in range(len(due)):
        bits = due[word]
        while bits:
            column, bits, old = 64 * word + lowest_bit(bits), bits & bits - 1, _matrix(s, at, side)
            if not has(tangled, column) or old[column, column] > _SAFE_PIVOT:
                toggle(rows, column)
                _sweep(s, old, _matrix(s, level, side), rows, column)
                union(stack.swept_sets[level, side], stack.swept_sets[at, side], stack.swept_sets[at, side])
                toggle(stack.swept_sets[level, side], column)
                at = level
    return at


@inline
def _bits_at(columns: Set, c: int) -> int:
    """Those of one vector."""
    return int(columns[c >> 6] >> (c & 63) & (1 << VECTOR) - 1)


@kernel
def _find_ranges(s: Search, level: int, highest: Floats, lowest: Floats, cost: Floats) -> float:
    """The extreme bounds, and what a wrong sign costs each column. Returns the most that one must cost."""
    p, state, fixed, free = s.inputs.p, s.stack.swept[level], s.stack.fixed[level], s.stack.free[level]
    least, whole = _matrix(s, state.least_at, _LEAST), _matrix(s, state.largest_at, _LARGEST)
    signs, doubt, rise = _matrix(s, state.frame, _LARGEST)[p + _SIGNS], state.doubt, splat(0.0)
    for c in range(0, p, VECTOR):
        inside, pivot, cross = _bits_at(fixed, c), load(least[p + _DIAGONAL], c), load(least[p], c)
        first, last = where(inside, cross, cross / pivot), load(whole[p], c)
        variance = load(whole[p + _DIAGONAL], c) * -(1 + doubt)
        spread, error = variance - where(inside, 0.0 - pivot, 1.0 / pivot), root(variance) * doubt
        gap = least[p, p] - whole[p, p] + 2 * doubt - where(inside, 0.0, cross * first)
        middle, half = (first + last) * 0.5, root(spread * gap) * 0.5 + error
        store(highest, c, middle + half)
        store(lowest, c, middle - half)
        short = last * load(signs, c) + error
        squared = where((inside | _bits_at(free, c)) & (short < 0.0), short * short, 0.0)
        store(cost, c, squared / spread)
        rise = larger(squared / where(inside, spread, variance), rise)
    return float(largest(rise))


@kernel
def _find_pushes(s: Search, level: int, highest: Floats, lowest: Floats, pushes: Floats) -> None:
    """By column: at least its coefficient times its sign, but for a positive factor.

    The normal equations give it from the free columns' coefficients, and each of those is zero or within its
    extreme bounds, on the side of its sign. Columns that are alike can then only take from each other.
    """
    p, state, free = s.inputs.p, s.stack.swept[level], s.stack.free[level]
    least, signs = _matrix(s, state.least_at, _LEAST), _matrix(s, state.frame, _LARGEST)[p + _SIGNS]
    whole, reach = _matrix(s, state.largest_at, _LARGEST), 1.0
    for c in range(0, p, VECTOR):
        store(pushes, c, load(least[p], c) * load(signs, c))
    for word in range(len(free)):
        bits = free[word]
        while bits:
            column, bits = 64 * word + lowest_bit(bits), bits & bits - 1
            up = 0.0 if highest[column] < 0 or signs[column] < 0 else highest[column]
            down = 0.0 if lowest[column] > 0 or signs[column] > 0 else lowest[column]
            reach += up - down
            for c in range(0, p, VECTOR):
                push = load(least[column], c) * load(signs, c)
                store(pushes, c, load(pushes, c) + larger(push * -up, push * -down))
    for c in range(0, p, VECTOR):
        store(pushes, c, load(pushes, c) + root(0.0 - load(whole[p + _DIAGONAL], c)) * (reach * state.doubt))
    s.meter[0].work += count(free) * p // VECTOR


@inline
def _is_determined(s: Search, level: int) -> bool:
    """Whether every free coefficient has bounds, and the least model's matrix has every fixed column."""
    stack, state, loose = s.stack, s.stack.swept[level], 0
    for word in range(len(stack.free[level])):
        unswept = (stack.fixed[level, word] | stack.free[level, word]) & ~stack.swept_sets[
            state.least_at, _LEAST, word
        ]
        loose |= unswept & stack.swept_sets[state.frame, _TANGLED, word]
    return loose == 0


@kernel
def _judge(s: Search, level: int) -> bool:
    """Close the sizes that the signs cost too much for, and drop free columns. Returns whether it dropped."""
    p, node, state, cutoffs = s.inputs.p, s.stack.nodes[level], s.stack.swept[level], s.incumbents.cutoffs
    fixed, free, vectors = s.stack.fixed[level], s.stack.free[level], s.scratch.vectors
    highest, lowest, cost, pushes = vectors[0], vectors[1], vectors[2], vectors[3]
    rss, room = _matrix(s, state.largest_at, _LARGEST)[p, p] - state.doubt, 0.0
    bound = rss + _find_ranges(s, level, highest, lowest, cost)
    while node.lo <= node.hi and bound > cutoffs[node.hi]:
        node.hi -= 1
    while node.lo < node.hi and bound > cutoffs[node.lo]:
        node.lo += 1
    for size in range(node.lo, node.hi + 1):
        room = max(room, cutoffs[size] - rss)
    pushed, dropped = node.lo <= node.hi and _is_determined(s, level), False
    if pushed:
        _find_pushes(s, level, highest, lowest, pushes)
    for c in range(0, p, VECTOR):
        sign = load(_matrix(s, state.frame, _LARGEST)[p + _SIGNS], c)
        doomed = (where(sign > 0.0, load(highest, c), load(lowest, c)) * sign < 0.0) | (load(cost, c) > room)
        doomed |= (load(pushes, c) < 0.0) * pushed
        if doomed & _bits_at(fixed, c):
            node.hi = -1
            return False
        doomed &= _bits_at(free, c)
        while doomed:
            column, doomed, dropped = c + lowest_bit(doomed), doomed & doomed - 1, True
            if has_terms(s):
                put_term(s.inputs.terms, free, s.inputs.terms.owner[column], False)
            else:
                toggle(free, column)
    s.meter[0].work += 4 * p
    return dropped


@inline
def narrow_by_signs(s: Search, level: int) -> None:
    node, state = s.stack.nodes[level], s.stack.swept[level]
    if node.stale:
        _start(s, level)
        set_response(s, state.tilted)
    going = state.usable
    while going and node.lo <= node.hi:
        state.least_at = _catch_up(s, level, _LEAST, state.least_at)
        state.largest_at = _catch_up(s, level, _LARGEST, state.largest_at)
        going = _judge(s, level)
        node.hi = min(node.hi, count(s.stack.fixed[level]) + count(s.stack.free[level]))


@inline
def hand_down(s: Search, level: int) -> None:
    """A child reads its parent's matrices until it has to change them."""
    s.stack.swept[level + 1] = s.stack.swept[level]


@kernel
def _is_wrong_near(s: Search, level: int, side: int, at: int, columns: Set) -> bool:
    """For a model that is at most two columns from one of the matrices; False for any other."""
    p, state, matrix, one, other = s.inputs.p, s.stack.swept[level], _matrix(s, at, side), -1, -1
    for word in range(len(columns)):
        bits = columns[word] ^ s.stack.swept_sets[at, side, word]
        if bits & s.stack.swept_sets[state.frame, _TANGLED, word]:
            return False
        while bits:
            if other >= 0:
                return False
            one, other, bits = 64 * word + lowest_bit(bits), one, bits & bits - 1
    coef, second, whole = (
        s.scratch.vectors[4],
        s.scratch.tableau.scratch,
        _matrix(s, state.largest_at, _LARGEST),
    )
    for c in range(0, len(matrix[p]), VECTOR):
        store(coef, c, load(matrix[p], c))
    if one >= 0:
        _sweep_row(coef, coef, matrix[one], one)
    if other >= 0:
        _sweep_row(matrix[other], second, matrix[one], one)
        _sweep_row(coef, coef, second, other)
    signs, wrong = _matrix(s, state.frame, _LARGEST)[p + _SIGNS], 0
    for c in range(0, p, VECTOR):
        most = load(coef, c) * load(signs, c) + root(0.0 - load(whole[p + _DIAGONAL], c)) * state.doubt
        wrong |= (most < 0.0) & _bits_at(columns, c)
    s.meter[0].work += p
    return wrong != 0


@inline
def has_wrong_sign(s: Search, level: int, columns: Set) -> bool:
    """Whether a model that a scan has come upon is sure to."""
    state = s.stack.swept[level]
    return bool(
        state.usable
        and (
            _is_wrong_near(s, level, _LEAST, state.least_at, columns)
            or _is_wrong_near(s, level, _LARGEST, state.largest_at, columns)
        )
    )
