"""The perspective bound, checked on every free term.

For any vector r, a model's objective is at least 2r'y − r'r less the worth of each of its terms, which is
the squared norm of the term's products with r, over the ridge. With the best multiple of r, that is
(r'y)² / (r'r + the worths). So a size's bound needs only the greatest worths. Each product is taken at its
largest within the lane's error and the rounding of r.
"""

import math

from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, load, lowest_bit, splat, store, total
from ..tree.sets import put_term
from ..tree.state import EPS, Set
from .lanes import aim_at_residual, product, product_work, rough_product
from .state import Search

_WANTED = 20  # terms that one check may add to the working set, and a quarter of its slots more
# Shares of the worth at which a term enters the relaxation:
_STALE = 0.9  # products are not taken again for a term that is sure to be worth less
_LEAST_LISTED = 0.8  # a term that is worth less is taken to be worth this


@inline
def put(s: Search, terms: Set, term: int, held: bool) -> None:
    """Add a term with its margins, or remove it with its dependants."""
    if len(s.inputs.needs.owner):
        put_term(s.inputs.needs, terms, term, held)
    else:
        terms[term >> 6] = terms[term >> 6] & ~(1 << (term & 63)) | held << (term & 63)


@kernel
def _aim(s: Search) -> tuple[float, float]:
    """Take the relaxation's residual. Returns its norm, and that of its rounding."""
    w, meter, lanes, previous = s.working, s.meter[0], s.inputs.lanes, s.scratch.previous
    lost = aim_at_residual(lanes, w.lane, w.coef, meter.slots, s.scratch.probe)
    cross, squares, moved = splat(0.0), splat(0.0), splat(0.0)
    for c in range(0, len(previous), VECTOR):
        r = load(s.scratch.probe.values, c)
        cross, squares = cross + r * load(lanes.y, c), squares + r * r
        moved += (r - load(previous, c)) * (r - load(previous, c))
        store(previous, c, r)
    meter.travelled = (meter.travelled + math.sqrt(total(moved))) * (1 + 8 * EPS)
    meter.work += 2 * meter.slots * product_work(lanes) + 2 * len(previous)
    norm = math.sqrt(total(squares))
    meter.cross = max(total(cross) - lanes.rounding * norm, 0.0)
    return norm, lost


@inline
def _squares(s: Search, lane: int, count: int, following: int, norm: float, lost: float) -> float:
    """At least the sum of the squared products of r with some exact columns."""
    lanes, squares = s.inputs.lanes, 0.0
    for j in range(lane, lane + count):
        most = abs(product(lanes, j, s.scratch.probe, following)) + lanes.error[j] * (norm + lost) + lost
        squares += most * most
    return squares


@inline
def _rough_square(s: Search, lane: int, following: int, norm: float, lost: float) -> float:
    """Likewise for one column, from its rough lane."""
    lanes = s.inputs.lanes
    most = abs(rough_product(lanes, lane, s.scratch.probe, following)) + lanes.rough_error[lane] * (
        norm + lost
    )
    return float((most + lost) * (most + lost))


@kernel
def _list(s: Search, depth: int, worth: float, copies: int) -> None:
    """A term's worth is shared equally among its coefficients, which relaxes the choice of whole terms."""
    top = s.scratch.top
    place = depth - 1
    while place >= 0 and top[place] < worth:
        top[place] = top[place - copies] if place >= copies and top[place - copies] < worth else worth
        place -= 1


@cold
def _want(s: Search, term: int, worth: float, most: int) -> None:
    meter, terms, worths = s.meter[0], s.scratch.wanted, s.scratch.wanted_worth
    place = meter.wanted
    while place and worths[place - 1] < worth:
        terms[place], worths[place], place = terms[place - 1], worths[place - 1], place - 1
    terms[place], worths[place], meter.wanted = term, worth, min(meter.wanted + 1, most)


@kernel
def _survey(s: Search, level: int, depth: int, care: float) -> None:
    """List the greatest worths. A term keeps its last products while they show it is worth below `care`."""
    meter, node, inputs, free = s.meter[0], s.stack.nodes[level], s.inputs, s.stack.free[level]
    norm, lost = _aim(s)
    spent = norm * norm
    for i in range(node["size"]):
        spent += _squares(s, s.path.lane[i], 1, s.path.lane[i], norm, lost) / inputs.ridge
    entry, top, reaches = inputs.ridge * meter.knee * meter.knee, s.scratch.top, s.scratch.reach
    for i in range(depth):
        top[i] = _LEAST_LISTED * entry
    most, room = min(len(s.scratch.wanted) - 1, _WANTED + meter.slots // 4), node.hi - node["size"]
    meter.spent = spent * (1 + inputs.lanes.rounding)
    meter.wanted, inverse, strongest, live, taken = 0, 1 / inputs.ridge, -1.0, 0, 0
    for word in range(len(free)):
        bits = free[word]
        while bits:
            term, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            rank, reach = inputs.rank[term], reaches[term] + meter.travelled
            if rank > room:
                put(s, free, term, False)
            if not 0 < rank <= room:
                continue
            scale = inverse if rank == 1 else inverse / rank
            live, worth = live + rank, reach * reach * scale
            if worth > care:
                lane, squares = inputs.first[term], math.inf
                following = inputs.first[64 * word + lowest_bit(bits) if bits else term]
                if max(lane, following) < len(inputs.lanes.rough):
                    squares, following = _rough_square(s, lane, following, norm, lost), lane
                if squares * scale > care:
                    squares = _squares(s, lane, rank, following, norm, lost)
                reaches[term] = math.sqrt(squares) - meter.travelled * (1 - 4 * EPS)
                worth, taken = squares * scale, taken + rank
            if worth > strongest:
                meter.strongest, strongest = term, worth
            if worth > top[depth - 1]:
                _list(s, depth, worth, rank)
            if worth > entry and s.working.slot[term] < 0:
                _want(s, term, worth, most)
    node.hi, node.live = min(node.hi, node["size"] + live), live
    meter.work += (taken + node["size"]) * product_work(inputs.lanes) + 12 * live + 2 * len(free)


@kernel
def _drop_weak_terms(s: Search, level: int, lone: float, least: float, spare: float) -> None:
    """Those that would lift the bound past every cutoff in taking the places of the weakest listed.

    Over the open sizes, `least` is the weakest listed worth, `spare` the most by which the worths exceed what
    is needed, and `lone` the least worth that one coefficient may have.
    """
    meter, inputs, free = s.meter[0], s.inputs, s.stack.free[level]
    for word in range(len(free)):
        bits = free[word]
        while bits:
            term, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            rank, reach = inputs.rank[term], s.scratch.reach[term] + meter.travelled
            if rank and reach * reach < inputs.ridge * max(rank * lone, rank * least - spare):
                put(s, free, term, False)
                s.stack.nodes[level].live -= rank


@inline
def worth_needed(s: Search, size: int) -> float:
    """By the last check, a model of this size is wanted only if its free terms are worth so much in all."""
    cutoff, meter = s.inputs.cutoffs[size], s.meter[0]
    return float(meter.cross * meter.cross / cutoff - meter.spent if cutoff > 0 else math.inf)


@kernel
def check(s: Search, level: int, excess: float) -> None:
    """Close the sizes and drop the terms that the bound rules out. `excess` is the relaxation's forecast."""
    meter, node, top = s.meter[0], s.stack.nodes[level], s.scratch.top
    size, depth = node["size"], min(node.hi - node["size"], len(top))
    entry = s.inputs.ridge * meter.knee * meter.knee
    _survey(s, level, depth, entry + excess if -entry < excess < 0 else _STALE * entry)
    lo, hi, worths, lone, least, most = node.hi + 1, -1, 0.0, math.inf, math.inf, 0.0
    for k in range(size + 1, node.hi + 1):
        worth = top[min(k - size, depth) - 1]
        worths += worth
        spare = worths * (1 + s.inputs.lanes.rounding) - worth_needed(s, k)
        if k >= node.lo and spare >= 0:
            lo, hi, lone, least, most = min(lo, k), k, min(lone, worth - spare), worth, max(most, spare)
            scale = meter.cross / (meter.spent + worths * (1 + s.inputs.lanes.rounding))
            bound = scale * meter.cross
            if k == lo or s.inputs.cutoffs[k] - bound > meter.gap:
                meter.gap = s.inputs.cutoffs[k] - bound
                if bound > node.base - node.slope * k:
                    node.slope = scale * scale * worth
                    node.base = bound + node.slope * k
    node.lo, node.hi = lo, hi
    if lo <= hi and (lone > 0 or len(s.inputs.first) < len(s.inputs.lanes.step)):
        _drop_weak_terms(s, level, lone, least, most)
