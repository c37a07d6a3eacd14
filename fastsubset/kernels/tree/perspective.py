"""The perspective bound on what dropping several columns costs.

Dropping a set D costs b'(H_DD)⁻¹b, for coefficients b. Scale the lanes so that P = I − H is positive
semidefinite, which then holds in the whole subtree. For any vector v,

    cost(D) >= Σ over D of (b − Pv)² − v'Pv.

If t lanes stay, then for any threshold θ the sum is at least Σ over all lanes of min((b − Pv)², θ²),
less tθ². So one v and one θ bound every size. Any v and θ are valid, and only the scaling needs care.
A lead that stands for w lanes counts w times in t, and has wθ² in place of θ². Other lanes keep v at zero.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline
from ..compiler.simd import VECTOR, larger, load, magnitude, smaller, splat, store, total, where
from .branch import update_inverse
from .matrices import multiply, square_in
from .state import Search

SLACK = 1e-7  # bounds from H are lowered by this share of their terms, which covers their rounding
_DAMPING = 8.0
_STEP_WORK = 150


@inline
def relaxed_bound(s: Search, level: int) -> float:
    """A model that keeps t lanes has an RSS of at least this, less t × threshold²."""
    stack, node, scores = s.stack, s.stack.nodes[level], s.scratch.vectors[0]
    coef, dual, pull = stack.coef[level], stack.dual[level], stack.pull[level]
    weight, cap, parts = stack.weight[node.frame], node.threshold * node.threshold, splat(0.0)
    for c in range(0, node.width, VECTOR):
        b, v = load(coef, c), load(dual, c)
        slope = b + load(pull, c) - v
        store(scores, c, slope * slope)
        part = smaller(load(weight, c) * cap, slope * slope) * (1 - SLACK) + v * (
            load(pull, c) - v * (1 + SLACK)
        )
        parts += where(b == b, part, 0.0)
    return float(node.rss_all + total(parts))


@cold
def note_memberships(s: Search, level: int) -> None:
    """Before a refresh: leave in `scratch.membership` how far the relaxation keeps each term, from 0 to 1.

    It goes on past both ends, to tell a term that is only just decided from one that is far from it.
    """
    stack, node = s.stack, s.stack.nodes[level]
    node.relaxed = node.threshold > 0 and not s.incumbents.by_size
    for k in range(node.m * node.relaxed):
        j = stack.live[level, k]
        size = abs(2 * (stack.coef[level, j] + stack.pull[level, j]) - stack.dual[level, j])
        membership = (
            size * stack.unit[node.frame, j] / node.threshold - 1 if stack.weight[node.frame, j] else 0.5
        )
        s.scratch.membership[stack.column[node.frame, j]] = membership


@inline
def _better_threshold(sizes: Floats, weight: Floats, width: int, threshold: float, kept: int) -> float:
    """A damped Newton step towards memberships clip(size / θ − 1, 0, 1) whose weighted sum is `kept`."""
    partial = surplus = splat(0.0)
    for c in range(0, width, VECTOR):
        size, w = load(sizes, c), load(weight, c)
        some, whole = size > threshold, size > 2 * threshold
        partial += where(some & ~whole, size * w, 0.0)
        surplus += where(whole, 0.0 - w, where(some, w, 0.0))
    room = kept + total(surplus) + _DAMPING
    new = (total(partial) + _DAMPING * threshold) / room if room > 0 else math.inf
    return float(2 * threshold if new > 2 * threshold else new if new > threshold / 2 else threshold / 2)


@inline
def relax(s: Search, level: int, kept: int) -> None:
    """One Peaceman-Rachford step towards the best v and θ for models that keep this many lanes."""
    stack, node = s.stack, s.stack.nodes[level]
    coef, dual, pull, width = stack.coef[level], stack.dual[level], stack.pull[level], node.width
    update_inverse(s, level)
    s.meter[0].work += node.leads * width // VECTOR + _STEP_WORK
    sizes = s.scratch.vectors[0]
    weight, unit = stack.weight[node.frame], stack.unit[node.frame]
    for c in range(0, width, VECTOR):
        w = (load(coef, c) + load(pull, c)) * 2.0 - load(dual, c)
        store(dual, c, w)
        store(sizes, c, magnitude(w) * load(unit, c))
    threshold = node.threshold = _better_threshold(sizes, weight, width, node.threshold, kept)
    for c in range(0, width, VECTOR):
        factor = larger(smaller(1.0 - 2 * threshold / load(sizes, c), 0.0), -1.0)
        store(dual, c, load(dual, c) * factor)
    multiply(square_in(stack.inverses[node.inverse_at], width), stack.live[level], node.leads, dual, pull)


_STEPS_A_SIZE = 10
_WORK = 20_000_000


@cold
def _bound_node(s: Search, level: int, bounds: Floats, work: int) -> None:
    """Sweep the relaxation's aim across the node's window. Each step's bound holds for every size."""
    node = s.stack.nodes[level]
    sizes = node.hi - node.lo + 1
    for size in range(node.lo, node.hi + 1):
        bounds[size] = node.rss_all
    if node.stale or not node.threshold or not node.m:
        return
    steps = min(_STEPS_A_SIZE * sizes, 1 + work * VECTOR // (node.m * node.width))
    for step in range(steps):
        relax(s, level, node.hi - node["size"] - sizes * step // steps)
        base, slope = relaxed_bound(s, level), node.threshold * node.threshold
        for size in range(node.lo, node.hi + 1):
            bound = base - slope * (size - node["size"])
            bounds[size] = bound if bound > bounds[size] else bounds[size]


@cold
def bound_open_nodes(s: Search, least: Floats) -> None:
    """Lower each size's bound to an RSS that no model in an open node can beat."""
    meter, own = s.meter[0], s.scratch.by_size
    for level in range(meter.level, meter.bottom - 1, -1):  # deepest first, as it may use its parent's H
        _bound_node(s, level, own, _WORK // (meter.level - meter.bottom + 1))
        for size in range(s.stack.nodes[level].lo, s.stack.nodes[level].hi + 1):
            least[size] = own[size] if own[size] < least[size] else least[size]
