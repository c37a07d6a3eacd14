"""The depth-first search. It works for a bounded time and returns, and the next call carries on.

The stack and its invariant are those of the least-squares tree: a size leaves a node's window only when a
lower bound exceeds its cutoff, or when its models have been offered. A node's `rss_all` is that bound.
"""

import math

from ...arrays import Ints
from ..compiler.jit import cold, inline, kernel, typed_once
from ..compiler.simd import lowest_bit
from ..compiler.views import views
from ..terms import DEPENDANTS, MARGINS, first_column, places, term_width
from ..tree.sets import count, difference, has, put_term, union
from ..tree.state import SHARE, STOP
from ..tree.ties import break_circuits
from .anchor import drop_column, is_anchored, predict_coefficients, prove_gain, set_anchor, slot_of
from .columns import add_to_size, list_columns
from .offer import linearise, offer, scan
from .state import COEF, VARIANCE, GlmSearch

_NODE_WORK = 60


@cold
def _take_up(s: GlmSearch, level: int) -> None:
    """A subtree that has just been started."""
    node, place = s.tree.stack.nodes[level], s.places[level]
    node["size"] = node.spare = 0
    for k in range(list_columns(s.tree.stack.fixed[level], s.members[0])):
        add_to_size(s, level, s.members[0, k])
    node.stale, node.since = False, -(2**60)
    place.tier, place.owns, place.stamp, place.drops, place.scanned = 0, True, 0, 1, False


@kernel
def _catch_up(s: GlmSearch, level: int) -> None:
    """Drop from a node's anchor the columns that have left the node."""
    stack, present = s.tree.stack, s.present[level]
    for word in range(len(present)):
        gone = present[word] & ~(stack.fixed[level, word] | stack.free[level, word])
        present[word] ^= gone
        while gone:
            drop_column(s, level, 64 * word + lowest_bit(gone))
            gone &= gone - 1


@kernel
def _narrow(s: GlmSearch, level: int, deviance: float) -> None:
    """Given a lower bound."""
    node, cutoffs = s.tree.stack.nodes[level], s.tree.incumbents.cutoffs
    node.rss_all = max(node.rss_all, deviance / s.rows.unit)
    while node.lo <= node.hi and node.rss_all > cutoffs[node.hi]:
        node.hi -= 1
    while node.lo < node.hi and node.rss_all > cutoffs[node.lo]:
        node.lo += 1


@kernel
def _bound_by_anchor(s: GlmSearch, level: int, leaf: bool) -> None:
    """Prove the predicted gain, if that would close a size."""
    node, place, cutoffs = s.tree.stack.nodes[level], s.places[level], s.tree.incumbents.cutoffs
    base, gain = s.anchors.heads[slot_of(s, level)].bound, s.anchors.gain[slot_of(s, level), place.depth]
    size, wanted = node.hi, math.inf
    while size >= node.lo and cutoffs[size] * s.rows.unit - base < gain * (s.tune[7] if leaf else s.tune[8]):
        wanted = (
            cutoffs[size] * s.rows.unit - base
            if size == node.hi
            else max(wanted, cutoffs[size] * s.rows.unit - base)
        )
        size -= 1
    if wanted < math.inf and gain > place.tried * (s.tune[9] if leaf else 1.0):
        place.tried = gain
        _narrow(s, level, base + prove_gain(s, level, wanted))


@inline
def _is_due(s: GlmSearch, level: int, columns: int) -> bool:
    """Whether a level has cost enough, since columns were last dropped, for an anchor of its own to pay."""
    if not s.places[level].drops or columns >= len(s.anchors.which[0]):
        return False
    cost = (columns + 8) * (columns + 24) * (len(s.fit.eta) + 2 * columns) // 8
    return bool(s.tree.meter[0].work - s.tree.stack.nodes[level].since > s.tune[10] * cost)


@kernel
def _choose_term(s: GlmSearch, level: int, anchored: bool) -> int:
    """That which costs most to drop with its dependants, weighted by the columns that it would bring in."""
    a, terms, place, free = s.anchors, s.rows.terms, s.places[level], s.tree.stack.free[level]
    slot, listed, columns = slot_of(s, level), list_columns(free, s.members[0]), s.members[0]
    now, tangled = a.by_depth[slot, place.depth * anchored], a.tangled[slot, place.used * anchored]
    for k in range(listed):
        s.tally[terms.owner[columns[k]]] = 0.0
    for k in range(listed):
        lane = a.lane[slot, columns[k]] if anchored else -1
        known = lane >= 0 and tangled[lane] == 0 and now[VARIANCE, lane] > 0
        cost = now[COEF, lane] ** 2 / now[VARIANCE, lane] if known else s.worth[columns[k]] * s.tune[11]
        s.tally[terms.owner[columns[k]]] += cost
    best, most = terms.owner[columns[0]], -1.0
    for k in range(listed):
        term = terms.owner[columns[k]]
        score = s.tally[term]
        if not s.single[columns[k]]:
            width = term_width(terms, term)
            for i in places(terms, term, DEPENDANTS):
                score += s.tally[terms.items[i]] if has(free, first_column(terms, terms.items[i])) else 0.0
            for i in places(terms, term, MARGINS):
                width += term_width(terms, terms.items[i]) * has(free, first_column(terms, terms.items[i]))
            score *= math.sqrt(width)
        if score > most:
            best, most = term, score
    s.tree.meter[0].work += 4 * listed
    return int(best)


@kernel
def _keep(s: GlmSearch, level: int, term: int) -> bool:
    """Make the next level the half of a node that holds a term. Returns whether it can have a model."""
    stack, terms, child, new = s.tree.stack, s.rows.terms, level + 1, s.sets[0]
    stack.nodes[child], s.places[child] = stack.nodes[level], s.places[level]
    stack.nodes[child].since, s.places[child].owns = s.tree.meter[0].work, False
    union(s.present[child], s.present[level], s.present[level])
    union(stack.fixed[child], stack.fixed[level], stack.fixed[level])
    put_term(terms, stack.fixed[child], term, True)
    difference(stack.free[child], stack.free[level], stack.fixed[child])
    difference(new, stack.fixed[child], stack.fixed[level])
    adds = False
    for k in range(list_columns(new, s.members[0])):
        adds |= add_to_size(s, child, s.members[0, k])
    for i in places(terms, term, DEPENDANTS):  # a term that adds nothing is allowed only as a margin
        adds |= has(stack.free[child], first_column(terms, terms.items[i]))
    if len(s.tree.inputs.circuits):
        break_circuits(s.tree, child, first_column(terms, term))
    return bool(adds and stack.nodes[child]["size"] <= stack.nodes[child].hi)


@inline
def _should_scan(s: GlmSearch, level: int, anchored: bool) -> bool:
    """Whether the cutoff is too far above the anchor for its bounds to close the models one column on."""
    node, head = s.tree.stack.nodes[level], s.anchors.heads[slot_of(s, level)]
    if s.places[level].scanned or node.spare or node.hi != node["size"] + 1:
        return False
    if count(s.tree.stack.fixed[level]) >= len(s.fit.columns):
        return False
    cutoff = s.tree.incumbents.cutoffs[node.hi] * s.rows.unit
    return bool(cutoff < math.inf and (not anchored or cutoff - head.bound > s.tune[12] * head.information))


@inline
def _visit(s: GlmSearch, level: int) -> None:
    """Take one step at the deepest node: close it, bound it, or branch."""
    stack, meter, node, place = s.tree.stack, s.tree.meter[0], s.tree.stack.nodes[level], s.places[level]
    fixed, free = stack.fixed[level], stack.free[level]
    left, anchored = count(free), is_anchored(s, level)
    node.lo, node.hi = max(node.lo, node["size"]), min(node.hi, node["size"] + node.spare + left)
    _narrow(s, level, 0.0)
    if anchored and node.lo <= node.hi:
        _catch_up(s, level)
        _bound_by_anchor(s, level, node.hi == node["size"])
    if node.lo > node.hi:
        meter.level -= 1
        return
    leaf = node.hi == node["size"] and not node.spare
    if not left or (leaf and not anchored):
        if anchored:
            predict_coefficients(s, level)
        union(s.sets[0], fixed, fixed)
        offer(s, s.sets[0])
        meter.level -= 1
    elif not (leaf or place.scanned) and left > 1 and _is_due(s, level, count(fixed) + left):
        if anchored:
            predict_coefficients(s, level)
        _narrow(s, level, set_anchor(s, level))
        union(s.present[level], fixed, free)
        node.since = meter.work
    elif _should_scan(s, level, anchored):
        scan(s, level)
        place.scanned, place.stamp = True, 0
    else:
        term = _choose_term(s, level, anchored)
        meter.nodes += not leaf
        meter.level += not leaf and _keep(s, level, term)
        put_term(s.rows.terms, free, term, False)
        place.drops += 1


@typed_once
def advance(search: GlmSearch, budget: int, known: Ints, centre: Ints) -> None:
    """Offer models that were found elsewhere. Then search until the stack is empty, the budget is spent or a
    signal comes.
    """
    s, sets = views(search), views(known)
    meter = s.tree.meter[0]
    for i in range(len(sets)):
        union(s.sets[0], sets[i], sets[i])
        offer(s, s.sets[0])
    if len(centre):
        union(s.sets[0], views(centre)[0], views(centre)[0])
        linearise(s, s.sets[0])
    limit, first = meter.work + budget, meter.level
    while budget and meter.level >= meter.bottom and (meter.work < limit or meter.level == first == 0):
        level, signal = meter.level, s.tree.inputs.signal[0]
        if signal == STOP or (signal == SHARE and level > meter.bottom and meter.work > meter.shares_from):
            break
        if s.tree.stack.nodes[level].stale:
            _take_up(s, level)
        meter.work += _NODE_WORK
        _visit(s, level)
