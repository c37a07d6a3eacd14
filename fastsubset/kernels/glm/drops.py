"""What it costs to drop some of an anchor's columns, with no fit.

Pull the anchor's means m by −Σ tⱼ xⱼ, over the shifts of the dropped columns. Then, for any pulls t,

    the deviance without those columns >= the anchor's bound + 2 t'b − 2 KL(m − Σ tⱼ xⱼ, m),

where b holds the coefficients. The quadratic model, in which the last term is t'Ht, chooses t and predicts
the gain. It follows the tree at a cost free of n. The rows are read only where the gain would close a size.
"""

import math

from ...arrays import Floats
from ..compiler.jit import inline, kernel
from ..compiler.simd import VECTOR, larger, largest, load, lowest_bit, splat, store, where
from .dependencies import NO_PART, REAL_PART, use_up
from .likelihood import Moments, add_rows, divergence, moments_of, no_sums
from .products import add_multiple, copy
from .state import BLOCK, COEF, OVERLAP, RATIO, VARIANCE, GlmSearch

_WORN = 1e-9  # of a lane's variance at the anchor: with less, too few digits are left
_SLACK = 1e-5  # of a gain
_MOST_SHIFT, _MOST_MULTIPLE = 0.999, 8.0  # of a mean; of the predicted pulls
_STORED = 2.0**-23  # of each value in a shift: its rounding to float32


@kernel
def drop_lane(s: GlmSearch, level: int, lane: int) -> None:
    """One step of elimination. H is never updated: each step takes ratio × overlap' and its transpose off."""
    a, place, slot = s.anchors, s.places[level], s.places[level].slot
    depth, width, steps = place.depth, a.heads[slot].width, a.by_depth[slot]
    old, new, part = steps[depth], steps[depth + 1], a.tangled[slot, place.used, lane]
    for c in range(0, width, VECTOR):
        one, other = load(a.inverse[slot, lane], c), splat(0.0)
        for d in range(1, depth + 1):
            one -= load(steps[d, RATIO], c) * steps[d, OVERLAP, lane]
            other -= load(steps[d, OVERLAP], c) * steps[d, RATIO, lane]
        store(new[OVERLAP], c, one + other)
    variance, coef, pull = new[OVERLAP, lane], old[COEF, lane], 0.0
    if part >= REAL_PART:
        use_up(s, level, lane, new[RATIO])
    elif part <= NO_PART and variance > max(_WORN * a.inverse[slot, lane, lane], 0.0):
        pull = coef / variance
        for c in range(0, width, VECTOR):
            store(new[RATIO], c, load(new[OVERLAP], c) * (1 / variance))
    else:  # the bounds go on as if it had stayed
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


@inline
def dearest_lane(s: GlmSearch, level: int) -> int:
    """Leave in `costs` what dropping each open lane is predicted to cost, and return the dearest."""
    a, place, slot = s.anchors, s.places[level], s.places[level].slot
    now, tangled, most = a.by_depth[slot, place.depth], a.tangled[slot, place.used], splat(-1.0)
    for c in range(0, a.heads[slot].width, VECTOR):
        coef = load(now[COEF], c)
        cost = where(load(tangled, c) == 0, coef * coef / load(now[VARIANCE], c), load(a.worth[slot], c))
        cost = where(s.open_lanes[level, c >> 6] >> (c & 63), larger(cost, 0.0), -1.0)
        store(s.costs, c, cost)
        most = larger(cost, most)
    c, dearest = 0, largest(most)
    while not load(s.costs, c) >= dearest:
        c += VECTOR
    return int(c + lowest_bit(load(s.costs, c) == dearest))


@kernel
def find_pulls(s: GlmSearch, level: int, pulls: Floats) -> None:
    """By depth, from 1: the best pull on each dropped lane in the quadratic model."""
    a, slot, depth = s.anchors, s.places[level].slot, s.places[level].depth
    for d in range(depth, 0, -1):
        pull = a.pull[slot, d]
        for later in range(depth, d, -1):
            pull -= pulls[later] * a.by_depth[slot, d, RATIO, a.dropped[slot, later]]
        pulls[d] = pull


@kernel
def _best_gain(moments: Moments, slope: float) -> float:
    """Over the multiples of a shift, by two steps of Newton's method. Any multiple is valid."""
    square, cube, fourth, fifth, least = moments
    most = min(-_MOST_SHIFT / least, _MOST_MULTIPLE) if least < 0 else _MOST_MULTIPLE
    t = min(slope / square, most)
    for _ in range(2):
        rise = 2 * slope - t * (2 * square + t * (t * (fourth * (2 / 3) + t * fifth * 2.5) - cube))
        bend = 2 * square + t * (t * (2 * fourth + 10 * t * fifth) - 2 * cube)
        t = min(max(t + rise / bend, t / 2), most, 2 * t)
    gain = 2 * t * slope - divergence(moments, t)
    return gain if gain > 0 else 0.0


@kernel
def _pulled_moments(s: GlmSearch, slot: int, depth: int, pulls: Floats) -> Moments:
    """Of the sum of the stored shifts. Most of a search's time goes here, to reading them."""
    a, n, pulled, sums = s.anchors, len(s.fit.eta), s.fit.panel[0], no_sums()
    shifts, lanes, per_mean, scale = a.shifts[slot], a.dropped[slot], a.per_mean[slot], -1 / s.rows.one
    for first in range(0, n, BLOCK):
        length = min(BLOCK, n - first)
        for d in range(1, depth + 1, 4):
            d1, d2, d3 = min(d + 1, depth), min(d + 2, depth), min(d + 3, depth)
            x0, x1, x2, x3 = shifts[lanes[d]], shifts[lanes[d1]], shifts[lanes[d2]], shifts[lanes[d3]]
            t0, t1, t2, t3 = pulls[d], pulls[d1] * (d1 > d), pulls[d2] * (d2 > d1), pulls[d3] * (d3 > d2)
            for c in range(0, length, VECTOR):
                row = first + c
                more = load(x0, row) * t0 + load(x1, row) * t1 + load(x2, row) * t2 + load(x3, row) * t3
                store(pulled, c, more + load(pulled, c) if d > 1 else more)
        for c in range(0, length, VECTOR):
            row = first + c
            sums = add_rows(sums, load(pulled, c) * scale, load(per_mean[0], row), load(per_mean[1], row))
    s.tree.meter[0].work += (depth + 8) * n // VECTOR
    return moments_of(sums)


@kernel
def prove_gain(s: GlmSearch, level: int, wanted: float) -> float:
    """A lower bound on what the drops so far cost. The rows are read only if it falls short without them."""
    a, slot, depth, pulls = s.anchors, s.places[level].slot, s.places[level].depth, s.fit.spare[0]
    head, dropped, slope, spread, peak = a.heads[slot], a.dropped[slot], 0.0, 0.0, 0.0
    find_pulls(s, level, pulls)
    for d in range(1, depth + 1):
        slope += pulls[d] * a.by_depth[slot, 0, COEF, dropped[d]]
        spread += abs(pulls[d]) * math.sqrt(a.inverse[slot, dropped[d], dropped[d]])
        peak += abs(pulls[d]) * a.peak[slot, dropped[d]]
    slope = slope * (1 - _SLACK) - head.doubt * spread * math.sqrt(s.rows.unit)
    s.tree.meter[0].work += depth * (depth + 8) // 2 + 40
    if not slope > 0:
        return 0.0
    square = (a.gain[slot, depth] + head.doubt * spread * spread) * head.curvature
    fourth = square * peak * peak  # as if every row had the largest shift that any can have
    gain = _best_gain((square, -square * peak, fourth, fourth * peak, -peak), slope)
    if gain > wanted:
        return gain
    # KL is convex, so the stored shift and its rounding may each be scaled up, and given a share of the pull.
    share = _MOST_MULTIPLE * _STORED * (peak + spread * math.sqrt(2 * head.curvature / slope))
    better = (1 - share) * _best_gain(_pulled_moments(s, slot, depth, pulls), slope) - share * slope
    return float(better if better > gain else gain)


@kernel
def predict_coefficients(s: GlmSearch, level: int) -> None:
    """Make the guess the quadratic model's fit after the drops so far."""
    a, slot, pulls, coef = s.anchors, s.places[level].slot, s.fit.spare[0], s.fit.spare[1]
    size = a.heads[slot].count
    find_pulls(s, level, pulls)
    copy(a.coef[slot], coef, size)
    for d in range(1, s.places[level].depth + 1):
        add_multiple(coef, a.paths[slot, a.dropped[slot, d]], -pulls[d], size)
    for k in range(size):
        s.guess[a.which[slot, k]] = coef[k]
