"""The depth-first search. It works for a bounded time and returns, and the next call carries on.

The stack and its invariant are those of the least-squares tree: a size leaves a node's window only when a
lower bound exceeds its cutoff, or when its models have been offered. A node's `rss_all` is that bound.
"""

import math

from ...arrays import Ints
from ..compiler.jit import call_at, cold, inline, kernel, typed_once
from ..compiler.simd import lowest_bit
from ..compiler.views import views
from ..terms import DEPENDANTS, MARGINS, first_column, places, term_width
from ..tree.sets import count, difference, has, has_rules, has_terms, put_term, toggle, union
from ..tree.state import NARROW, PULL, SHARE, STOP
from ..tree.ties import break_circuits
from .anchor import is_anchored, set_anchor
from .columns import add_to_size, list_columns, with_intercept
from .drops import dearest_lane, drop_lane, predict_coefficients, prove_gain
from .fits import approach
from .offer import linearise, offer, scan
from .state import GlmSearch

_NODE_WORK = 60
_CEILING_SLACK = 1e-6  # of the null deviance
_LEAF_HOPE, _LEAF_RETRY = 0.9, 1.5  # of a predicted gain: what to count on; when to try again


@cold
def _take_up(s: GlmSearch, level: int) -> None:
    """A subtree that has just been started."""
    node, place = s.tree.stack.nodes[level], s.places[level]
    node["size"] = node.spare = place.spanned = 0
    for k in range(list_columns(s.tree.stack.fixed[level], s.members[0])):
        add_to_size(s, level, s.members[0, k])
    node.stale, node.since, place.ceiling = False, -(2**60), math.nan
    place.slot, place.owns, place.stamp, place.drops, place.scanned = 0, True, 0, 1, False


@kernel
def _catch_up(s: GlmSearch, level: int) -> None:
    """Drop from a node's anchor the columns that have left the node."""
    stack, present = s.tree.stack, s.present[level]
    for word in range(len(present)):
        gone = present[word] & ~stack.free[level, word]
        present[word] ^= gone
        while gone:
            column = 64 * word + lowest_bit(gone)
            lane, gone = s.anchors.lane[s.places[level].slot, column], gone & gone - 1
            toggle(s.open_lanes[level], lane)
            if not has(stack.fixed[level], column):
                drop_lane(s, level, lane)


@kernel
def _narrow(s: GlmSearch, level: int, deviance: float) -> None:
    """Given a lower bound."""
    node, cutoffs = s.tree.stack.nodes[level], s.tree.incumbents.cutoffs
    node.rss_all = max(node.rss_all, deviance / s.rows.unit)
    while node.lo <= node.hi and node.rss_all > cutoffs[node.hi]:
        node.hi -= 1
    while node.lo < node.hi and node.rss_all > cutoffs[node.lo]:
        node.lo += 1


@inline
def _highest_cutoff(s: GlmSearch, level: int) -> float:
    highest = -math.inf
    for size in range(s.tree.stack.nodes[level].lo, s.tree.stack.nodes[level].hi + 1):
        highest = max(highest, s.tree.incumbents.cutoffs[size])
    return highest * s.rows.unit


@kernel
def _bound_by_anchor(s: GlmSearch, level: int, leaf: bool) -> None:
    """Prove the predicted gain, if that would close a size. A leaf loses nothing by dropping more first."""
    node, place, cutoffs = s.tree.stack.nodes[level], s.places[level], s.tree.incumbents.cutoffs
    base, gain = s.anchors.heads[place.slot].bound, s.anchors.gain[place.slot, place.depth]
    hope, wanted = base + gain * (_LEAF_HOPE if leaf else 1.0), -math.inf
    for size in range(node.hi, node.lo - 1, -1):
        if cutoffs[size] * s.rows.unit >= hope:
            break
        wanted = max(wanted, cutoffs[size] * s.rows.unit - base)
    if wanted > -math.inf and gain > place.tried * (_LEAF_RETRY if leaf else 1.0):
        place.tried = gain
        _narrow(s, level, base + prove_gain(s, level, wanted))


@inline
def _bound_by_signs(s: GlmSearch, level: int) -> None:
    """No model of a node fits worse than its fixed columns. If the signs would cost more, it has none.

    That fails where a model may take a fixed column for the others' rounding, and so be fitted without it.
    """
    place, fixed = s.places[level], s.tree.stack.fixed[level]
    rounded_terms = has_terms(s.tree) and s.tree.inputs.columns.coarse and len(s.rows.reduced) > 0
    if s.tree.stack.nodes[level].spare or rounded_terms:
        return
    base, gain = s.anchors.heads[place.slot].bound, s.anchors.gain[place.slot, place.depth]
    if math.isnan(place.ceiling) and base + gain < _highest_cutoff(s, level):
        approach(s, with_intercept(s, list_columns(fixed, s.members[0])), math.inf)
        place.ceiling = s.fit.state[0].deviance + _CEILING_SLACK * s.rows.unit
    if base + gain > place.ceiling and base + prove_gain(s, level, place.ceiling - base) > place.ceiling:
        s.tree.stack.nodes[level].hi = -1


@inline
def _is_due(s: GlmSearch, level: int, columns: int) -> bool:
    """Whether a level has cost enough, since columns were last dropped, for an anchor of its own to pay."""
    if not s.places[level].drops or columns >= len(s.anchors.which[0]):
        return False
    cost = (columns + 8) * (columns + 24) * (len(s.fit.eta) + 2 * columns) // 8
    return bool(s.tree.meter[0].work - s.tree.stack.nodes[level].since > s.rent * cost)


@kernel
def _choose_term(s: GlmSearch, level: int, anchored: bool) -> int:
    """That which costs most to drop with its dependants, weighted by the columns that it would bring in."""
    terms, free, slot = s.rows.terms, s.tree.stack.free[level], s.places[level].slot
    if anchored:
        lane = dearest_lane(s, level)
        if not has_terms(s.tree):
            return int(terms.owner[s.anchors.column[slot, lane]])
    listed, columns = list_columns(free, s.members[0]), s.members[0]
    for k in range(listed):
        s.tally[terms.owner[columns[k]]] = 0.0
    for k in range(listed):
        column = columns[k]
        s.tally[terms.owner[column]] += s.costs[s.anchors.lane[slot, column]] if anchored else s.worth[column]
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
    stack, terms, child, new = s.tree.stack, s.rows.terms, level + 1, s.candidate
    stack.nodes[child], s.places[child] = stack.nodes[level], s.places[level]
    stack.nodes[child].since, s.places[child].owns = s.tree.meter[0].work, False
    s.places[child].ceiling = math.nan
    union(s.open_lanes[child], s.open_lanes[level], s.open_lanes[level])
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
    node, head = s.tree.stack.nodes[level], s.anchors.heads[s.places[level].slot]
    if s.places[level].scanned or node.spare or node.hi != node["size"] + 1:
        return False
    if count(s.tree.stack.fixed[level]) >= len(s.fit.columns):
        return False
    cutoff = s.tree.incumbents.cutoffs[node.hi] * s.rows.unit
    return bool(cutoff < math.inf and (not anchored or cutoff - head.bound > head.information))


@inline
def _visit(s: GlmSearch, level: int) -> None:
    """Take one step at the deepest node: close it, bound it, or branch."""
    stack, meter, node, place = s.tree.stack, s.tree.meter[0], s.tree.stack.nodes[level], s.places[level]
    fixed, free = stack.fixed[level], stack.free[level]
    if has_rules(s.tree):
        place.drops += call_at(s.tree.inputs.rules.code[NARROW], (s.tree, level))
    left, anchored = count(free), is_anchored(s, level)
    node.lo, node.hi = max(node.lo, node["size"]), min(node.hi, node["size"] + node.spare + left)
    _narrow(s, level, 0.0)
    if anchored and node.lo <= node.hi:
        _catch_up(s, level)
        depth = place.depth
        if len(s.tree.inputs.rules.signs) and call_at(s.tree.inputs.rules.code[PULL], (s, level)):
            _bound_by_signs(s, level)
        _bound_by_anchor(s, level, node.hi == node["size"] and left > 0)
        place.depth = depth
    if node.lo > node.hi:
        meter.level -= 1
        return
    leaf = node.hi == node["size"] and not node.spare  # only the fixed columns make a model
    alone = not left or (leaf and not anchored)
    due = not (leaf or place.scanned) and left > 1 and _is_due(s, level, count(fixed) + left)
    if anchored and (alone or due):
        predict_coefficients(s, level)
    if alone:
        union(s.candidate, fixed, fixed)
        offer(s, s.candidate)
        meter.level -= 1
    elif due:
        _narrow(s, level, set_anchor(s, level, _highest_cutoff(s, level)))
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
    """Offer the known models, `linearise` any centre, and search. Each step may be empty.

    The search goes on until the stack is empty, a signal comes, or it has spent the budget and branched.
    """
    s, sets = views(search), views(known)
    meter = s.tree.meter[0]
    for i in range(len(sets)):
        union(s.candidate, sets[i], sets[i])
        offer(s, s.candidate)
    if len(centre):
        union(s.candidate, views(centre)[0], views(centre)[0])
        linearise(s, s.candidate)
    limit, first = meter.work + budget, meter.level
    while budget and meter.level >= meter.bottom and (meter.work < limit or meter.level == first == 0):
        level, signal = meter.level, s.tree.inputs.signal[0]
        if signal == STOP or (signal == SHARE and level > meter.bottom and meter.work > meter.shares_from):
            break
        if s.tree.stack.nodes[level].stale:
            _take_up(s, level)
        meter.work += _NODE_WORK
        _visit(s, level)
