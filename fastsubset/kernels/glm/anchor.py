"""One fit that bounds many of its submodels, none of which need be fitted.

At the anchor, the means m have residuals orthogonal to all its columns. A pull t on the dropped columns
moves them by −Σ tⱼ xⱼ, where the shift xⱼ = W X H eⱼ leaves the other columns' residual products alone. So

    the deviance without those columns >= the anchor's bound + 2 t'b − 2 KL(m − Σ tⱼ xⱼ, m),

for the coefficients b and any t. The quadratic model, in which the last term is t'Ht, chooses t and predicts
the gain. It follows the tree at a cost free of n. The rows are read only where that would close a size.

An exact dependency among the columns is a linear constraint on t, and the first drop in it gains nothing.
"""

import math

from ...arrays import Floats
from ..compiler.elementary import logarithm
from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, larger, largest, load, magnitude, splat, store, total
from ..compiler.views import views
from ..qr.tableau import SURELY_ROUNDING, Tableau, enter, regress, rounding
from ..tree.offer import blank_tableau, load_columns
from ..tree.sets import count, union
from ..tree.state import Set
from .columns import list_columns, with_intercept
from .likelihood import Moments, add_rows, divergence, moments_of, no_sums
from .newton import add_to_copies, approach, lower_bound, solve
from .products import add_multiple, combine, copy, fill
from .state import COEF, OVERLAP, RATIO, VARIANCE, GlmSearch

_EXACT = 1e-12  # a dependency leaves no more than this
_NO_PART, _REAL_PART = 1e-13, 1e-4  # of a column in a dependency; between them, dropping it proves nothing
_WORN = 1e-9  # of a lane's variance at the anchor: with less, too few digits are left
_SLACK = 1e-5  # of a gain


@inline
def slot_of(s: GlmSearch, level: int) -> int:
    return int(s.places[level].tier % len(s.anchors.heads))


@inline
def is_anchored(s: GlmSearch, level: int) -> bool:
    """A deeper node may have needed its slot."""
    return bool(0 < s.places[level].stamp == s.anchors.heads[slot_of(s, level)].stamp)


@cold
def _note_dependency(s: GlmSearch, level: int, t: Tableau, rank: int, position: int) -> None:
    """Of the column just regressed. If there is no room for it, its columns lose their lanes."""
    slot, place, index = slot_of(s, level), s.places[level], s.tree.scratch.positions
    lane, room = s.anchors.lane[slot], place.left < len(s.anchors.dependencies[slot, 0]) - 1
    row = s.anchors.dependencies[slot, 0, place.left]
    fill(row, len(row), 0.0)
    for i in range(rank + 1):
        column, part = (index[t.pivots[i]], -t.coef[i]) if i < rank else (index[position], 1.0)
        if abs(part) > _NO_PART and lane[column] >= 0:
            if room:
                row[lane[column]] = part
            else:
                lane[column] = -1
    place.left += room


@cold
def _without_dependent(s: GlmSearch, level: int, columns: Set) -> int:
    """List in `members` the columns that are no exact combination of earlier ones. Returns how many."""
    whole = blank_tableau(s.tree, len(s.tree.inputs.columns.r), count(columns) + 1)
    t = views(
        Tableau(
            whole.a, whole.noise, whole.storage, False, whole.pivots, whole.doubt, whole.coef, whole.scratch
        )
    )
    rank = listed = 0
    for j in range(load_columns(s.tree, t, s.tree.inputs.columns, 0, columns)):
        if enter(t, rank, j, j):
            rank += 1
        else:
            residual, spread = abs(t.a[rank, j]) if rank < len(t.a) else 0.0, 0.0
            exact = residual <= min(_EXACT, SURELY_ROUNDING * rounding(t, rank, j, residual))
            regress(t, rank, j)
            for i in range(rank):
                spread += abs(t.coef[i])
            if exact and spread * _REAL_PART < 1:
                _note_dependency(s, level, t, rank, j)
                continue
        s.members[0, listed] = s.tree.scratch.positions[j]
        listed += 1
    s.tree.meter[0].work += len(t.a) * listed * (listed + 32) // VECTOR
    return listed


@kernel
def _centre(s: GlmSearch, slot: int) -> None:
    """Move to the means m, and leave in the first scratch vector what that adds to the linear predictor."""
    f, per_mean, curvature = s.fit, s.anchors.per_mean[slot], splat(0.0)
    for c in range(0, len(f.eta), VECTOR):
        shift = load(f.change, c) * load(f.weights, c)
        more, fewer = 1.0 + shift * load(f.per_success, c), 1.0 - shift * load(f.per_failure, c)
        per_success, per_failure = load(f.per_success, c) / more, load(f.per_failure, c) / fewer
        store(per_mean[0], c, per_success)
        store(per_mean[1], c, per_failure)
        store(f.scratch[0], c, logarithm(more / fewer))
        curvature = larger(curvature, load(f.weights, c) * (per_success + per_failure))
    s.anchors.heads[slot].curvature = largest(curvature)


@kernel
def _find_shifts(s: GlmSearch, slot: int, lanes: int) -> None:
    """For the columns in the second list of `members`."""
    a, f, columns, size = s.anchors, s.fit, s.members[1], s.fit.state[0].count
    top, moved, steps = a.by_depth[slot, 0], f.spare[0], f.gram
    for k in range(size):
        s.members[0, f.which[k]] = k
    for j in range(lanes):
        fill(moved, size + 1, 0.0)
        fill(a.paths[slot, j], size + 1, 0.0)
        k = s.members[0, columns[j]]
        if k >= 0:
            top[COEF, j] = f.coef[k]
            for i in range(k, size):
                moved[i] = f.mixture[i, k]
                if f.inverse_pivots[i] == 0:  # an idle column's product cannot be moved
                    part = 0.0
                    for earlier in range(k, i + 1):
                        part += f.factor[i, earlier] * moved[earlier]
                    a.lane[slot, columns[j]] = -1 if abs(part) > _NO_PART else a.lane[slot, columns[j]]
        solve(s, moved, steps[j])
        add_to_copies(s, steps[j], 1.0, a.paths[slot, j])
        for i in range(lanes):
            k = s.members[0, columns[i]]
            a.inverse[slot, j, i] = a.paths[slot, j, k] if k >= 0 else 0.0
        top[VARIANCE, j] = a.inverse[slot, j, j]
    combine(f.columns, size, steps, lanes, f.weights, a.shifts[slot])
    per_mean = a.per_mean[slot]
    for j in range(lanes):
        along = peak = splat(0.0)
        for c in range(0, len(f.eta), VECTOR):
            shift = load(a.shifts[slot, j], c)
            along += shift * load(f.scratch[0], c)
            peak = larger(peak, magnitude(shift) * larger(load(per_mean[0], c), load(per_mean[1], c)))
        top[COEF, j] += total(along)
        a.peak[slot, j] = largest(peak)
        if a.lane[slot, columns[j]] >= 0 and top[VARIANCE, j] > 0 and a.tangled[slot, 0, j] == 0:
            s.worth[columns[j]] = top[COEF, j] ** 2 / top[VARIANCE, j]
    s.tree.meter[0].work += lanes * (size + 6) * (len(f.eta) + 4 * size) // VECTOR


@kernel
def _mark_tangled(s: GlmSearch, slot: int, used: int, left: int) -> None:
    for c in range(0, s.anchors.heads[slot].width, VECTOR):
        part = splat(0.0)
        for i in range(left):
            part = larger(part, magnitude(load(s.anchors.dependencies[slot, used, i], c)))
        store(s.anchors.tangled[slot, used], c, part)


@kernel
def set_anchor(s: GlmSearch, level: int) -> float:
    """Fit a node's fixed and free columns. Returns a lower bound on their deviance, which is 0 on failure."""
    a, place, stack, meter = s.anchors, s.places[level], s.tree.stack, s.tree.meter[0]
    place.tier += not place.owns
    place.owns, place.stamp, place.depth, place.used, place.left, place.drops = True, 0, 0, 0, 0, 0
    slot, columns, before = slot_of(s, level), s.sets[0], meter.work
    head, lanes = a.heads[slot], list_columns(stack.free[level], s.members[1])
    union(columns, stack.fixed[level], stack.free[level])
    head.stamp, head.width, place.tried = 0, (lanes + VECTOR - 1) & -VECTOR, 0.0
    for k in range(list_columns(stack.fixed[level], s.members[0])):
        a.lane[slot, s.members[0, k]] = -1
    for j in range(lanes):
        a.lane[slot, s.members[1, j]] = j
    listed = (
        _without_dependent(s, level, columns) if len(s.rows.reduced) else list_columns(columns, s.members[0])
    )
    head.count = with_intercept(s, listed)
    moments = approach(s, head.count)
    s.stats[1] += 1
    if not moments[0] >= 0:
        s.stats[6] += 1
        return 0.0
    head.bound, head.information = lower_bound(s, moments), s.fit.state[0].information
    head.doubt = (s.fit.state[0].doubt + s.fit.state[0].blur) * math.sqrt(s.rows.unit)
    for kind in (COEF, VARIANCE):
        fill(a.by_depth[slot, 0, kind], head.width, 0.0)
    for j in range(lanes):
        fill(a.inverse[slot, j], head.width, 0.0)
        s.members[0, s.members[1, j]] = -1
    _mark_tangled(s, slot, 0, place.left)
    _centre(s, slot)
    _find_shifts(s, slot, lanes)
    add_to_copies(s, s.fit.step, 1.0, s.fit.coef)
    for k in range(head.count):
        a.which[slot, k], a.coef[slot, k] = s.fit.which[k], s.fit.coef[k]
    a.gain[slot, 0], head.cost = 0.0, meter.work - before
    head.stamp = place.stamp = s.fit.state[0].steps
    return float(head.bound)


@kernel
def _use_dependency(s: GlmSearch, level: int, lane: int, ratio: Floats) -> None:
    """Take the one in which a lane has its largest part out of the others."""
    slot, place = slot_of(s, level), s.places[level]
    old, new = s.anchors.dependencies[slot, place.used], s.anchors.dependencies[slot, place.used + 1]
    width, main = s.anchors.heads[slot].width, 0
    for i in range(place.left):
        main = i if abs(old[i, lane]) > abs(old[main, lane]) else main
    for c in range(0, width, VECTOR):
        store(ratio, c, load(old[main], c) / old[main, lane])
    place.used, place.left = place.used + 1, place.left - 1
    for i in range(place.left):
        source = old[i + (i >= main)]
        for c in range(0, width, VECTOR):
            store(new[i], c, load(source, c) - load(ratio, c) * source[lane])
    _mark_tangled(s, slot, place.used, place.left)


@kernel
def drop_column(s: GlmSearch, level: int, column: int) -> None:
    """One step of elimination in H and the dependencies, put off for all but the column's own row of H."""
    a, slot, place = s.anchors, slot_of(s, level), s.places[level]
    lane, depth, width, levels = a.lane[slot, column], place.depth, a.heads[slot].width, a.by_depth[slot]
    if lane < 0:
        return
    old, new, part = levels[depth], levels[depth + 1], a.tangled[slot, place.used, lane]
    for c in range(0, width, VECTOR):
        row = load(a.inverse[slot, lane], c)
        for d in range(1, depth + 1):
            row -= (
                load(levels[d, RATIO], c) * levels[d, OVERLAP, lane]
                + load(levels[d, OVERLAP], c) * levels[d, RATIO, lane]
            )
        store(new[OVERLAP], c, row)
    variance, coef, pull = new[OVERLAP, lane], old[COEF, lane], 0.0
    if part >= _REAL_PART:
        _use_dependency(s, level, lane, new[RATIO])
    elif part <= _NO_PART and variance > _WORN * a.inverse[slot, lane, lane] and variance > 0:
        pull = coef / variance
        for c in range(0, width, VECTOR):
            store(new[RATIO], c, load(new[OVERLAP], c) * (1 / variance))
    else:
        return
    for c in range(0, width, VECTOR):
        ratio = load(new[RATIO], c)
        overlap = load(new[OVERLAP], c) - ratio * (variance / 2)
        store(new[OVERLAP], c, overlap)
        store(new[COEF], c, load(old[COEF], c) - ratio * coef)
        store(new[VARIANCE], c, load(old[VARIANCE], c) - ratio * overlap * 2.0)
    a.dropped[slot, depth + 1], a.gain[slot, depth + 1] = lane, a.gain[slot, depth] + pull * coef
    a.pull[slot, depth + 1], place.depth = pull, depth + 1
    s.tree.meter[0].work += (2 * depth + 8) * width // VECTOR + 20


@kernel
def find_pulls(s: GlmSearch, level: int, pulls: Floats) -> None:
    """By depth, from 1: the best pull on each dropped lane in the quadratic model."""
    a, slot, depth = s.anchors, slot_of(s, level), s.places[level].depth
    for d in range(depth, 0, -1):
        pull = a.pull[slot, d]
        for later in range(d + 1, depth + 1):
            pull -= pulls[later] * a.by_depth[slot, d, RATIO, a.dropped[slot, later]]
        pulls[d] = pull


@inline
def _best_gain(moments: Moments, slope: float) -> float:
    """Over the multiples of a shift."""
    square, cube, fourth, fifth, least = moments
    most = -0.999 / least if least < 0 else math.inf
    scale = min(slope / square, most)
    for _ in range(2):
        rise = 2 * slope - scale * (
            2 * square + scale * (scale * (fourth * (2 / 3) + scale * fifth * 2.5) - cube)
        )
        bend = 2 * square + scale * (scale * (2 * fourth + 10 * scale * fifth) - 2 * cube)
        scale = min(max(scale + rise / bend, scale / 2), most, 2 * scale)
    return 2 * scale * slope - divergence(moments, scale)


@kernel
def prove_gain(s: GlmSearch, level: int, wanted: float) -> float:
    """A lower bound on what the drops so far cost. The rows are read only if it falls short without them."""
    a, slot, depth, pulls = s.anchors, slot_of(s, level), s.places[level].depth, s.fit.spare[0]
    head, dropped, slope, spread, peak = a.heads[slot], a.dropped[slot], 0.0, 0.0, 0.0
    find_pulls(s, level, pulls)
    for d in range(1, depth + 1):
        slope += pulls[d] * a.by_depth[slot, 0, COEF, dropped[d]]
        spread += abs(pulls[d]) * math.sqrt(a.inverse[slot, dropped[d], dropped[d]])
        peak += abs(pulls[d]) * a.peak[slot, dropped[d]]
    slope = slope * (1 - _SLACK) - head.doubt * spread
    s.tree.meter[0].work += depth * (depth + 8) // 2 + 40
    if not slope > 0:
        return 0.0
    square = a.gain[slot, depth] * head.curvature + _SLACK * _WORN * spread * spread
    gain = _best_gain(
        (square, -square * peak, square * peak * peak, square * peak * peak * peak, -peak), slope
    )
    s.stats[2] += 1
    if gain > wanted:
        return gain
    s.stats[3] += 1
    sums, shifts, per_mean = no_sums(), a.shifts[slot], a.per_mean[slot]
    for c in range(0, len(s.fit.eta), VECTOR):
        shift = splat(0.0)
        for d in range(1, depth + 1):
            shift -= load(shifts[dropped[d]], c) * pulls[d]
        sums = add_rows(sums, shift, load(per_mean[0], c), load(per_mean[1], c))
    s.tree.meter[0].work += (2 * depth + 12) * len(s.fit.eta) // VECTOR
    s.stats[8] += depth
    gain = _best_gain(moments_of(sums), slope)
    s.stats[9] += gain <= wanted
    return gain if gain > 0 else 0.0


@kernel
def predict_coefficients(s: GlmSearch, level: int) -> None:
    """Make the guess the quadratic model's fit after the drops so far."""
    a, slot, pulls, coef = s.anchors, slot_of(s, level), s.fit.spare[0], s.fit.spare[1]
    size = a.heads[slot].count
    find_pulls(s, level, pulls)
    copy(a.coef[slot], coef, size)
    for d in range(1, s.places[level].depth + 1):
        add_multiple(coef, a.paths[slot, a.dropped[slot, d]], -pulls[d], size)
    for k in range(size):
        s.guess[a.which[slot, k]] = coef[k]
