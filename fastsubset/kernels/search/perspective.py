"""The perspective bound on what dropping several columns costs.

Dropping a set D costs b'(H_DD)⁻¹b, for coefficients b. Scale the lanes so that P = I − H is positive
semidefinite, which then holds in the whole subtree. For any vector v,

    cost(D) >= Σ over D of (b − Pv)² − v'Pv.

If t lanes stay, then for any threshold θ the sum is at least Σ over all lanes of min((b − Pv)², θ²),
less tθ². So one v and one θ bound every size. Any v and θ are valid, and only the scaling needs care.
"""

import math

from ...arrays import Floats
from ..jit import entry, inline
from ..simd import LANES, count_bits, larger, load, magnitude, smaller, splat, store, total, where
from ..views import views
from .branch import update_inverse
from .matrices import multiply, square_in
from .state import Search

SLACK = 1e-7  # bounds from H are lowered by this share of their terms, which covers their rounding
_DAMPING = 8.0
_STEP_WORK = 150
_BOUNDING_STEPS, _BOUNDING_WORK = 10, 100_000_000


@inline
def relaxed_floor(s: Search, level: int) -> float:
    """A model that keeps t lanes has an RSS of at least this, less t × threshold²."""
    node, coef, dual, pull = (
        s.stack.nodes[level],
        s.stack.coef[level],
        s.stack.dual[level],
        s.stack.pull[level],
    )
    cap, parts = node.threshold * node.threshold, splat(0.0)
    for c in range(0, node.width, LANES):
        b, v = load(coef, c), load(dual, c)
        minus_pv = load(pull, c) - v
        score = smaller(cap, (b + minus_pv) * (b + minus_pv))
        parts += where(b == b, score * (1 - SLACK) + v * (minus_pv - v * SLACK), 0.0)
    return float(node.rss_all + total(parts))


@inline
def _better_threshold(w: Floats, width: int, threshold: float, kept: int) -> float:
    """A damped Newton step towards memberships clip(|w| / θ − 1, 0, 1) that sum to `kept`."""
    partial, wanted = splat(0.0), kept
    for c in range(0, width, LANES):
        size = magnitude(load(w, c))
        some, whole = size > threshold, size > 2 * threshold
        partial += where(some & ~whole, size, 0.0)
        wanted += count_bits(some) - 2 * count_bits(whole)
    room = wanted + _DAMPING
    new = (total(partial) + _DAMPING * threshold) / room if room > 0 else math.inf
    return float(2 * threshold if new > 2 * threshold else new if new > threshold / 2 else threshold / 2)


@inline
def relax(s: Search, level: int, kept: int) -> None:
    """One Peaceman-Rachford step towards the best v and θ for models that keep this many lanes."""
    stack, node = s.stack, s.stack.nodes[level]
    coef, dual, pull, width = stack.coef[level], stack.dual[level], stack.pull[level], node.width
    update_inverse(s, level)
    s.meter[0].work += node.m * width // LANES + _STEP_WORK
    for c in range(0, width, LANES):
        store(dual, c, (load(coef, c) + load(pull, c)) * 2.0 - load(dual, c))
    threshold = node.threshold = _better_threshold(dual, width, node.threshold, kept)
    for c in range(0, width, LANES):
        w = load(dual, c)
        clipped = larger(smaller(w, threshold), -threshold)
        store(dual, c, where(magnitude(w) < 2 * threshold, w - clipped * 2.0, 0.0))
    multiply(square_in(stack.inverses[node.inverse_at], width), stack.live[level], node.m, dual, pull)


@entry
def bound_open_nodes(search: Search, floors: Floats) -> None:
    """Lower each size's floor to an RSS that no model in an open node can beat."""
    s, least = views(search), views(floors)
    meter = s.meter[0]
    limit = meter.work + _BOUNDING_WORK
    for level in range(meter.bottom, meter.level + 1):
        node = s.stack.nodes[level]
        for size in range(node.hi, node.lo - 1, -1):
            floor, kept = node.rss_all, size - node["size"]
            for _ in range(_BOUNDING_STEPS if node.threshold and node.m and not node.stale else 0):
                bound = relaxed_floor(s, level) - kept * node.threshold * node.threshold
                floor = bound if bound > floor else floor
                if meter.work < limit:
                    relax(s, level, kept)
            least[size] = floor if floor < least[size] else least[size]
