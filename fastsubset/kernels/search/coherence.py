"""A bound on what adding a few columns gains, for where E is small or absent, as with more columns than rows.

Let μ be the sum of a lane's t − 1 largest correlations with other lanes, in magnitude. By Gershgorin's
theorem, any t lanes' block of G is at least the diagonal matrix of their `own` = squares × (1 − μ).
So they gain no more than the sum of their cross² / own. That stays true as lanes are dropped.
"""

import math

from ...arrays import Floats
from ..jit import kernel
from ..simd import (
    LANES,
    lane_numbers,
    larger,
    largest,
    load,
    lowest_bit,
    magnitude,
    root,
    smaller,
    splat,
    store,
    where,
)
from .branch import update_matrices
from .matrices import square_in
from .state import Search

_MOST_ADDED = 16
_RIVAL = 2.0  # how much larger than the perspective bound's E `own` must be, to be worth finding
_OVER = 0
_MARGIN = 1e-6  # added to μ, for the rounding in the correlations


@kernel
def _find_own(s: Search, level: int, added: int) -> None:
    update_matrices(s, level)
    node, squares = s.stack.nodes[level], s.stack.squares[level]
    gram = square_in(s.stack.grams[node.gram_at], node.width)
    leaders = square_in(s.scratch.matrix, node.width)  # by lane, in descending order
    for place in range(added - 1):
        for c in range(0, node.width, LANES):
            store(leaders[place], c, 0.0)
    for k in range(node.m):
        i = s.stack.live[level, k]
        scale = 1 / math.sqrt(squares[i])
        for c in range(0, node.width, LANES):
            new = where(lane_numbers() == i - c, 0.0, magnitude(load(gram[i], c)) * scale)
            for place in range(added - 1):
                old = load(leaders[place], c)
                store(leaders[place], c, larger(new, old))
                new = smaller(new, old)
    for c in range(0, node.width, LANES):
        shared = splat(0.0)
        for place in range(added - 1):
            shared += load(leaders[place], c)
        store(s.stack.own[level], c, load(squares, c) * (1 - _MARGIN) - shared * root(load(squares, c)))
    node.own_for = added
    s.meter[0].work += added * node.m * node.width // LANES


@kernel
def coherent_reach(s: Search, level: int, scaled: float) -> int:
    """For how many added lanes the bound is worth trying, where E has this mean share of `squares`."""
    node, shared = s.stack.nodes[level], 0.0
    _find_own(s, level, 3)
    for k in range(node.m):
        j = s.stack.live[level, k]
        shared += (1 - s.stack.own[level, j] / s.stack.squares[level, j]) / (2 * node.m)
    return int(min(1 + (1 - _RIVAL * scaled) / shared, _MOST_ADDED, node.m))


@kernel
def _take_largest(values: Floats, width: int) -> float:
    """Replace the largest by zero, and return it. NaN is passed over."""
    best = splat(0.0)
    for c in range(0, width, LANES):
        best = larger(load(values, c), best)
    most = largest(best)
    for c in range(0, width, LANES):
        hit = load(values, c) == most
        if hit:
            values[c + lowest_bit(hit)] = 0.0
            break
    return float(most)


@kernel
def coherent_floor(s: Search, level: int, added: int) -> float:
    """A model that adds so many lanes has at least this RSS.

    Each lane's most gain takes the place of its drop cost, so that the search branches on the largest.
    """
    stack, node, gains = s.stack, s.stack.nodes[level], s.scratch.vectors[0]
    if node.own_for != added:
        _find_own(s, level, added)
    for c in range(0, node.width, LANES):
        cross, own = load(stack.cross[level], c), load(stack.own[level], c)
        gain = where(own > 0.0, smaller(cross * cross / own, node.rss_fixed), node.rss_fixed)
        gain = where(load(stack.squares[level], c) > 0.0, gain, math.nan)
        store(gains, c, gain)
        if node.untracked >= node.m or _OVER:
            store(s.scratch.cost, c, gain)
    floor = node.rss_fixed
    for _ in range(added):
        floor -= _take_largest(gains, node.width)
    return float(floor)
