"""Exact dependencies among an anchor's columns, such as every dummy of a factor.

Each is a linear constraint on the pulls of drops.py. The first of its columns to be dropped costs nothing,
and uses it up.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, larger, load, magnitude, splat, store
from ..compiler.views import views
from ..qr.tableau import SURELY_ROUNDING, Tableau, enter, regress, rounding
from ..tree.offer import blank_tableau, load_columns
from ..tree.sets import count
from ..tree.state import Set
from .newton import add_unmixed
from .products import fill
from .state import COEF, GlmSearch

NO_PART, REAL_PART = 1e-13, 1e-4  # of a column in a dependency; between them, dropping it proves nothing
_EXACT = 1e-12  # a dependency leaves no more than this


@inline
def _is_exact(t: Tableau, rank: int, position: int) -> bool:
    """Of a column that did not enter. Its coefficients are left in the tableau."""
    residual, spread = abs(t.a[rank, position]) if rank < len(t.a) else 0.0, 0.0
    exact = residual <= min(_EXACT, SURELY_ROUNDING * rounding(t, rank, position, residual))
    regress(t, rank, position)
    for i in range(rank):
        spread += abs(t.coef[i])
    return bool(exact and spread * REAL_PART < 1)


@inline
def _new_dependency(s: GlmSearch, level: int) -> Floats:
    row: Floats = s.anchors.dependencies[s.places[level].slot, 0, s.places[level].left]
    fill(row, len(row), 0.0)
    return row


@cold
def _keep_dependency(s: GlmSearch, level: int) -> None:
    """The new one. If there is no room for it, its lanes are untracked."""
    a, place, tangled = s.anchors, s.places[level], False
    row, room = a.dependencies[place.slot, 0, place.left], place.left + 1 < len(a.dependencies[place.slot])
    for j in range(a.heads[place.slot].width):
        if abs(row[j]) <= NO_PART:
            row[j] = 0.0
        else:
            a.untracked[place.slot, j], tangled = a.untracked[place.slot, j] if room else math.nan, True
    place.left += room and tangled


@cold
def _note_regressed(s: GlmSearch, level: int, t: Tableau, rank: int, position: int) -> None:
    row, lane, index = (
        _new_dependency(s, level),
        s.anchors.lane[s.places[level].slot],
        s.tree.scratch.positions,
    )
    for i in range(rank + 1):
        column, part = (index[t.pivots[i]], -t.coef[i]) if i < rank else (index[position], 1.0)
        if lane[column] >= 0:
            row[lane[column]] = part
    _keep_dependency(s, level)


@cold
def note_idle(s: GlmSearch, level: int) -> None:
    """The fit's idle columns, which depend on the others in all the rows that are not settled."""
    f, parts, lane = s.fit, s.fit.spare[0], s.anchors.lane[s.places[level].slot]
    for i in range(f.state[0].count):
        if f.inverse_pivots[i] == 0:
            row = _new_dependency(s, level)
            fill(parts, f.state[0].count, 0.0)
            add_unmixed(s, f.factor[i], i + 1, 1.0, parts)
            for k in range(s.rows.intercept, i + 1):
                if lane[f.which[k]] >= 0:
                    row[lane[f.which[k]]] = parts[k]
            _keep_dependency(s, level)


@cold
def list_without_dependent(s: GlmSearch, level: int, columns: Set) -> int:
    """List in `members` the columns that are no exact combination of earlier ones. Returns how many."""
    b = blank_tableau(s.tree, len(s.tree.inputs.columns.r), count(columns) + 1)
    t = views(Tableau(b.a, b.noise, b.storage, False, b.pivots, b.doubt, b.coef, b.scratch))
    rank = listed = 0
    for j in range(load_columns(s.tree, t, s.tree.inputs.columns, 0, columns)):
        if enter(t, rank, j, j):
            rank += 1
        elif _is_exact(t, rank, j):
            _note_regressed(s, level, t, rank, j)
            continue
        s.members[0, listed] = s.tree.scratch.positions[j]
        listed += 1
    s.tree.meter[0].work += len(t.a) * listed * (listed + 32) // VECTOR
    return listed


@kernel
def mark_tangled(s: GlmSearch, level: int) -> None:
    a, place = s.anchors, s.places[level]
    for c in range(0, a.heads[place.slot].width, VECTOR):
        part = splat(0.0)
        for i in range(place.left):
            part = larger(part, magnitude(load(a.dependencies[place.slot, place.used, i], c)))
        store(a.tangled[place.slot, place.used], c, part + load(a.untracked[place.slot], c))


@kernel
def use_up(s: GlmSearch, level: int, lane: int, ratio: Floats) -> None:
    """Take the dependency in which a lane has its largest part out of the others, and leave it in `ratio`."""
    a, place, main = s.anchors, s.places[level], 0
    old, new = a.dependencies[place.slot, place.used], a.dependencies[place.slot, place.used + 1]
    for i in range(place.left):
        main = i if abs(old[i, lane]) > abs(old[main, lane]) else main
    place.used, place.left = place.used + 1, place.left - 1
    for c in range(0, a.heads[place.slot].width, VECTOR):
        store(ratio, c, load(old[main], c) / old[main, lane])
        for i in range(place.left):
            source = old[i + (i >= main)]
            store(new[i], c, load(source, c) - load(ratio, c) * source[lane])
    mark_tangled(s, level)


@cold
def mean_contrast(s: GlmSearch, level: int, lane: int) -> float:
    """At a new anchor: what the others in a lane's dependencies would cost to drop after it, on average."""
    a, slot, costs, others = s.anchors, s.places[level].slot, 0.0, 0
    coef, inverse = a.by_depth[slot, 0, COEF], a.inverse[slot]
    for i in range(s.places[level].left):
        row = a.dependencies[slot, 0, i]
        for k in range(a.heads[slot].width * (abs(row[lane]) >= REAL_PART)):
            if k != lane and abs(row[k]) >= REAL_PART:
                ratio, others = row[k] / row[lane], others + 1
                variance = inverse[k, k] + ratio * (ratio * inverse[lane, lane] - 2 * inverse[lane, k])
                costs += (coef[k] - ratio * coef[lane]) ** 2 / variance if variance > 0 else 0.0
    return costs / max(others, 1)
