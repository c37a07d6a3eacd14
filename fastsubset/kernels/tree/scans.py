"""Sizes near either end of a node, which are solved by looking at every model of that size."""

import math

from ...arrays import Floats
from ..compiler.jit import call_at, cold, kernel
from ..compiler.simd import VECTOR, count_bits, larger, load, lowest_bit, ramp, splat, store, where
from .matrices import square_in
from .offer import offer
from .sets import add_lane, has_rules, union
from .state import SCREEN, Search


@cold
def offer_near(s: Search, level: int, with_free: bool, one: int, other: int) -> None:
    """Offer the fixed columns with up to two lanes, or all of the node's columns but one. -1 is no lane."""
    stack, columns = s.stack, s.scratch.sets[0]
    union(columns, stack.fixed[level], stack.fixed[level])
    for k in range(stack.nodes[level].m if with_free else 0):
        if stack.live[level, k] != one:
            add_lane(s, level, columns, stack.live[level, k])
    if one >= 0 and not with_free:
        add_lane(s, level, columns, one)
    if other >= 0:
        add_lane(s, level, columns, other)
    if not has_rules(s) or call_at(s.inputs.rules.code[SCREEN], (s, level, columns)):
        offer(s, columns)


@kernel
def scan_singles(s: Search, level: int, size: int, adding: bool, cutoffs: Floats) -> None:
    """The models that add one lane to the fixed columns, or that drop one from all the columns."""
    stack, node, rss = s.stack, s.stack.nodes[level], s.scratch.vectors[0]
    for c in range(0, node.width, VECTOR):
        cross = load(stack.cross[level], c)
        added = node.rss_fixed - cross * cross / load(stack.squares[level], c)
        store(rss, c, added if adding else node.rss_all + load(s.scratch.cost, c))
    while True:  # best first, since each model lowers the cutoff for the rest
        lane, least = -1, cutoffs[size]
        for c in range(0, node.width, VECTOR):
            hits = load(rss, c) <= least
            while hits:
                j = c + lowest_bit(hits)
                lane, least = (j, rss[j]) if rss[j] <= least else (lane, least)
                hits &= hits - 1
        if lane < 0:
            return
        rss[lane] = math.nan
        offer_near(s, level, not adding, lane, -1)


@kernel
def _offer_pairs(s: Search, level: int, c: int, start: int, owed: Floats, cutoffs: Floats) -> None:
    """Try each pair of a lane in the vector at c and a later lane, from live[start] on."""
    stack, node = s.stack, s.stack.nodes[level]
    gram, cross, squares = (
        square_in(stack.grams[node.gram_at], node.width),
        stack.cross[level],
        stack.squares[level],
    )
    for k in range(start, node.m):
        i = stack.live[level, k]
        product = load(gram[i], c) - load(owed, c) * owed[i]
        slope = cross[i] / squares[i]
        top = load(cross, c) - product * slope
        bottom = load(squares, c) - product * product / squares[i]
        needed = node.rss_fixed - slope * cross[i] - cutoffs[node["size"] + 2]
        hits = ((top * top >= bottom * needed) | (bottom <= 0.0)) & (ramp() < i - c)
        while hits:
            offer_near(s, level, False, i, c + lowest_bit(hits))
            hits &= hits - 1


@kernel
def scan_pairs(s: Search, level: int, cutoffs: Floats) -> None:
    """The models that add two lanes to the fixed columns.

    A pair gains less than T exactly when its 2 × 2 block of G − cross × cross' / T is positive
    definite. That test screens eight pairs at a time, and G may still owe its last elimination.
    """
    stack, node = s.stack, s.stack.nodes[level]
    gram, live = square_in(stack.grams[node.gram_at], node.width), stack.live[level]
    owed, y, diagonal, inverse = (
        s.scratch.vectors[0],
        s.scratch.vectors[1],
        s.scratch.vectors[2],
        s.scratch.vectors[3],
    )
    last = gram[node.gram_owes if node.gram_owes >= 0 else live[0]]
    owed_scale = 1 / math.sqrt(last[node.gram_owes]) if node.gram_owes >= 0 else 0.0
    needed = node.rss_fixed - cutoffs[node["size"] + 2]
    y_scale, unscreened = 1 / math.sqrt(needed), int(not needed > 0)
    for c in range(0, node.width, VECTOR):
        scaled = load(stack.cross[level], c) * y_scale
        left = load(stack.squares[level], c) - scaled * scaled
        unscreened |= left <= 0.0
        store(owed, c, load(last, c) * owed_scale)
        store(y, c, scaled)
        store(diagonal, c, left)
        store(inverse, c, 1.0 / left)
    start = 0
    for c in range(0, node.width, VECTOR):
        alive = count_bits(load(stack.squares[level], c) > 0.0)
        if not alive:
            continue
        worst, owed_here, y_here = splat(0.0), load(owed, c), load(y, c)
        for k in range(1, VECTOR):
            entry = load(gram[c + k], c) - owed_here * owed[c + k] - y_here * y[c + k]
            worst = larger(where((1 << k) - 1, entry * entry * inverse[c + k], 0.0), worst)
        for k in range(start + alive, node.m):
            i = live[k]
            entry = load(gram[i], c) - owed_here * owed[i] - y_here * y[i]
            worst = larger(entry * entry * inverse[i], worst)
        if unscreened or worst >= load(diagonal, c):
            _offer_pairs(s, level, c, start, owed, cutoffs)
        start += alive
    s.meter[0].work += node.m * node.width // VECTOR
