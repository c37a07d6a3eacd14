"""An anchor: one fit of a node's fixed and free columns, which bounds many of their subsets.

Its means m have residuals orthogonal to all its columns. Each free column has a shift x = W X H e of those
means, where H inverts X'WX. That changes the residuals' product with this column by 1, and leaves the others'
alone. drops.py adds up the shifts of the columns that a model lacks.
"""

from ..compiler.elementary import logarithm
from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, larger, largest, load, magnitude, splat, store
from ..tree.sets import union
from .columns import list_columns, with_intercept
from .dependencies import REAL_PART, list_without_dependent, mark_tangled, mean_contrast, note_idle
from .fits import approach
from .newton import add_unmixed, lower_bound, solve
from .products import combine, dot, fill, multiply, project
from .state import COEF, VARIANCE, GlmSearch

# For branching, a drop cost that is not known is taken as a share of the last that was, or of its contrasts'.
_STALE_SHARE, _CONTRAST_SHARE = 0.2, 0.45


@inline
def is_anchored(s: GlmSearch, level: int) -> bool:
    """A deeper node may have needed its slot."""
    return bool(0 < s.places[level].stamp == s.anchors.heads[s.places[level].slot].stamp)


@cold
def _give_lanes(s: GlmSearch, level: int) -> int:
    """Start a node's anchor, in a slot that no level above uses if there is one. Returns how many lanes."""
    a, place, stack = s.anchors, s.places[level], s.tree.stack
    slot = (place.slot + (not place.owns)) % len(a.heads)
    place.slot, place.owns, place.tried = slot, True, 0.0
    a.heads[slot].stamp = place.stamp = place.depth = place.used = place.left = place.drops = 0
    signs, free = s.tree.inputs.rules.signs, list_columns(stack.free[level], a.column[slot])
    lanes = free
    for k in range(list_columns(stack.fixed[level], s.members[0])):
        a.lane[slot, s.members[0, k]], a.column[slot, lanes] = -1, s.members[0, k]
        lanes += len(signs) > 0 and signs[s.members[0, k]] != 0
    a.heads[slot].width = (lanes + VECTOR - 1) & -VECTOR
    for j in range(a.heads[slot].width):
        a.untracked[slot, j] = a.by_depth[slot, 0, COEF, j] = a.by_depth[slot, 0, VARIANCE, j] = 0.0
    for j in range(lanes):
        a.lane[slot, a.column[slot, j]] = j
    for word in range(len(s.open_lanes[level])):
        s.open_lanes[level, word] = -1 if free >= 64 * word + 64 else (1 << max(free - 64 * word, 0)) - 1
    union(s.present[level], stack.free[level], stack.free[level])
    return lanes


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
def _invert(s: GlmSearch, slot: int, lanes: int) -> None:
    """Set H and the paths, and leave each shift's coefficients in the fit's `gram`."""
    a, f, size = s.anchors, s.fit, s.fit.state[0].count
    top, moved, place_of = a.by_depth[slot, 0], f.spare[0], s.members[0]
    for j in range(lanes):
        place_of[j] = size  # a dependent column has none, and the paths are zero there
    for k in range(s.rows.intercept, size):
        if a.lane[slot, f.which[k]] >= 0:
            place_of[a.lane[slot, f.which[k]]] = k
    for j in range(lanes):
        fill(moved, size + 1, 0.0)
        fill(a.paths[slot, j], size + 1, 0.0)
        fill(a.inverse[slot, j], lanes, 0.0)
        for i in range(place_of[j], size):
            moved[i] = f.mixture[i, place_of[j]]
        solve(s, moved, f.gram[j])
        add_unmixed(s, f.gram[j], size, 1.0, a.paths[slot, j])
        for i in range(lanes):
            a.inverse[slot, j, i] = a.paths[slot, j, place_of[i]]
        top[COEF, j], top[VARIANCE, j] = (
            f.coef[place_of[j]] if place_of[j] < size else 0.0,
            a.inverse[slot, j, j],
        )


@kernel
def _find_shifts(s: GlmSearch, slot: int, lanes: int) -> None:
    """And move each lane's coefficient to the means m."""
    a, f, size, per_mean = s.anchors, s.fit, s.fit.state[0].count, s.anchors.per_mean[slot]
    multiply(f.scratch[0], f.weights, f.scratch[0])
    project(s, size, f.scratch[0], f.spare[0])
    for c in range(0, len(f.eta), VECTOR):
        store(f.scratch[0], c, load(f.weights, c) * s.rows.one)
        store(f.scratch[1], c, larger(load(per_mean[0], c), load(per_mean[1], c)))
    combine(s, size, f.gram, lanes, f.scratch[0], a.shifts[slot])
    for j in range(lanes):
        peak = splat(0.0)
        for c in range(0, len(f.eta), VECTOR):
            peak = larger(peak, magnitude(load(a.shifts[slot, j], c)) * load(f.scratch[1], c))
        a.by_depth[slot, 0, COEF, j] += dot(f.gram[j], f.spare[0], size)
        a.peak[slot, j] = largest(peak) / s.rows.one
    s.tree.meter[0].work += lanes * (size + 6) * (len(f.eta) + 4 * size) // VECTOR


@cold
def _note_worth(s: GlmSearch, level: int, lanes: int) -> None:
    a, slot = s.anchors, s.places[level].slot
    for j in range(lanes):
        coef, variance = a.by_depth[slot, 0, COEF, j], a.by_depth[slot, 0, VARIANCE, j]
        if a.tangled[slot, 0, j] == 0 and variance > 0:
            s.worth[a.column[slot, j]] = coef * coef / variance
        a.worth[slot, j] = s.worth[a.column[slot, j]] * _STALE_SHARE
        if a.tangled[slot, 0, j] >= REAL_PART:
            a.worth[slot, j] = mean_contrast(s, level, j) * _CONTRAST_SHARE or a.worth[slot, j]


@kernel
def set_anchor(s: GlmSearch, level: int, cutoff: float) -> float:
    """Returns a lower bound on its deviance. If that is above the cutoff, or the fit fails, it has none."""
    a, state, place, columns = s.anchors, s.fit.state[0], s.places[level], s.candidate
    lanes, slot = _give_lanes(s, level), place.slot
    union(columns, s.tree.stack.fixed[level], s.tree.stack.free[level])
    dependent, head = len(s.rows.reduced) > 0, a.heads[slot]
    listed = list_without_dependent(s, level, columns) if dependent else list_columns(columns, s.members[0])
    moments = approach(s, with_intercept(s, listed), cutoff)
    head.bound = lower_bound(s, moments)
    if head.bound > cutoff or not moments[0] >= 0:
        return float(head.bound)
    head.count, head.information, head.doubt = state.count, state.information, state.doubt + state.blur
    _centre(s, slot)
    _invert(s, slot, lanes)
    _find_shifts(s, slot, lanes)
    note_idle(s, level)
    mark_tangled(s, level)
    _note_worth(s, level, lanes)
    add_unmixed(s, s.fit.step, state.count, 1.0, s.fit.coef)
    for k in range(state.count):
        a.which[slot, k], a.coef[slot, k] = s.fit.which[k], s.fit.coef[k]
    a.gain[slot, 0] = 0.0
    head.stamp = place.stamp = state.steps
    return float(head.bound)
