"""The perspective bound on what dropping several columns costs.

Dropping a set D costs b'(H_DD)⁻¹b, for coefficients b. Scale the lanes so that P = I − H is positive
semidefinite, which then holds in the whole subtree. For any vector v,

    cost(D) >= Σ over D of (b − Pv)² − v'Pv.

If t lanes stay, then for any threshold θ the sum is at least Σ over all lanes of min((b − Pv)², θ²),
less tθ². So one v and one θ bound every size. Any v and θ are valid, and only the scaling needs care.
Lanes that can only leave together may each count the mean of their squares, which loses less to θ.
"""

import math

from ...arrays import Floats
from ..jit import inline
from ..simd import LANES, count_bits, larger, load, magnitude, root, smaller, splat, store, total, where
from .blocks import has_blocks, pool
from .branch import update_inverse
from .matrices import multiply, square_in
from .state import Search

SLACK = 1e-7  # bounds from H are lowered by this share of their terms, which covers their rounding
_DAMPING = 8.0
_STEP_WORK = 150


@inline
def relaxed_floor(s: Search, level: int) -> float:
    """A model that keeps t lanes has an RSS of at least this, less t × threshold²."""
    stack, node, scores = s.stack, s.stack.nodes[level], s.scratch.vectors[0]
    coef, dual, pull = stack.coef[level], stack.dual[level], stack.pull[level]
    cap, parts = node.threshold * node.threshold, splat(0.0)
    for c in range(0, node.width, LANES):
        slope = load(coef, c) + load(pull, c) - load(dual, c)
        store(scores, c, slope * slope)
    if has_blocks(s, level):
        pool(s, level, scores, True)
    for c in range(0, node.width, LANES):
        b, v = load(coef, c), load(dual, c)
        part = smaller(cap, load(scores, c)) * (1 - SLACK) + v * (load(pull, c) - v * (1 + SLACK))
        parts += where(b == b, part, 0.0)
    return float(node.rss_all + total(parts))


@inline
def _better_threshold(sizes: Floats, width: int, threshold: float, kept: int) -> float:
    """A damped Newton step towards memberships clip(size / θ − 1, 0, 1) that sum to `kept`."""
    partial, wanted = splat(0.0), kept
    for c in range(0, width, LANES):
        size = load(sizes, c)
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
    sizes = s.scratch.vectors[0]
    for c in range(0, width, LANES):
        w = (load(coef, c) + load(pull, c)) * 2.0 - load(dual, c)
        store(dual, c, w)
        store(sizes, c, w * w if has_blocks(s, level) else magnitude(w))
    if has_blocks(s, level):
        pool(s, level, sizes, True)
        for c in range(0, width, LANES):
            store(sizes, c, root(load(sizes, c)))
    threshold = node.threshold = _better_threshold(sizes, width, node.threshold, kept)
    for c in range(0, width, LANES):
        factor = larger(smaller(1.0 - 2 * threshold / load(sizes, c), 0.0), -1.0)
        store(dual, c, load(dual, c) * factor)
    multiply(square_in(stack.inverses[node.inverse_at], width), stack.live[level], node.m, dual, pull)
