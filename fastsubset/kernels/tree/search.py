"""The depth-first search. It works for a bounded time and returns, and the next call carries on.

Invariant: every model that could still get among the incumbents belongs to a node on some stack, and its
size is in that node's window. A size leaves a window only when a lower bound exceeds the size's cutoff,
or when every model of that size that might beat the cutoff has been offered.
"""

import math

from ...arrays import Floats, Ints
from ..compiler.jit import call_at, inline, kernel, typed_once
from ..compiler.simd import VECTOR, load, splat, store, total, where
from ..compiler.views import views
from .branch import branch, catch_up, choose_lane
from .coherence import is_ruled_out
from .offer import offer
from .perspective import bound_open_nodes, note_memberships, relax, relaxed_bound
from .refresh import refresh, refresh_cost
from .scans import offer_near, scan_pairs, scan_singles
from .sets import has_rules
from .state import NARROW, SHARE, STEER, STOP, Search
from .terms import choose_term, close_by_knapsack, is_compound
from .ties import CROWDED, close_orthogonal, crowded_cutoffs

_STEPS = 2  # of the relaxation, for each size that it aims at
_FIRST_STEPS = 8  # likewise after a refresh, which starts the relaxation from nothing
_REFRESH = 12.0  # a node is refreshed once its level has cost this many refreshes
_REFRESH_CRITERION = 7.0  # sooner where the scaling can follow the relaxation
_REFRESH_UNTRACKED = 0.4  # sooner where a refresh may bring lanes back into H
_REFRESH_BLIND = 6.0  # where there are too many lanes for any H
_NODE_WORK = 150


@inline
def _too_costly(s: Search, level: int, size: int, cutoffs: Floats) -> bool:
    """A model must keep each lane whose drop cost alone would take it past the cutoff."""
    node = s.stack.nodes[level]
    room, needed = cutoffs[size] - node.rss_all, splat(0.0)
    for c in range(0, node.width, VECTOR):
        needed += where(load(s.scratch.cost, c) > room, load(s.stack.weight[node.frame], c), 0.0)
    return bool(room < 0 or node["size"] + total(needed) > size)


@inline
def _close_by_costs(s: Search, level: int, cutoffs: Floats) -> None:
    stack, node = s.stack, s.stack.nodes[level]
    for c in range(0, node.width, VECTOR):
        coef = load(stack.coef[level], c)
        store(s.scratch.cost, c, coef * coef / load(stack.variance[level], c))
    while node.lo <= node.hi and _too_costly(s, level, node.hi, cutoffs):
        node.hi -= 1
    while node.lo < node.hi and _too_costly(s, level, node.lo, cutoffs):
        node.lo += 1


@inline
def _close_end_sizes(s: Search, level: int, cutoffs: Floats) -> None:
    node = s.stack.nodes[level]
    full = node["size"] + node.m
    if node.lo <= node.hi == full:
        offer_near(s, level, True, -1, -1)
        node.hi -= 1
    if node.lo <= node.hi == full - 1:
        scan_singles(s, level, node.hi, False, cutoffs)
        node.hi -= 1
    if node.hi >= node.lo == node["size"] + 1:
        scan_singles(s, level, node.lo, True, cutoffs)
        node.lo += 1
    # With no cutoff yet, a scan would fit one improving pair after another. Branching finds one for less.
    if node.hi >= node.lo == node["size"] + 2 and cutoffs[node.lo] < math.inf:
        scan_pairs(s, level, cutoffs)
        node.lo += 1


@inline
def _close_by_coherence(s: Search, level: int) -> None:
    node = s.stack.nodes[level]
    while node.lo <= node.hi and 2 < node.hi - node["size"] <= node.reach and is_ruled_out(s, level):
        node.hi -= 1


@inline
def _close_by_relaxation(s: Search, level: int, cutoffs: Floats, steps: int) -> None:
    """Aim the perspective bound at the largest open size, and again whenever that one closes.

    A criterion's cutoffs fall so evenly that the middle size is the last to close, so it aims there instead.
    """
    node, left = s.stack.nodes[level], steps
    while True:
        bound, slope = relaxed_bound(s, level), node.threshold * node.threshold
        while node.lo <= node.hi and bound - slope * (node.hi - node["size"]) > cutoffs[node.hi]:
            node.hi, left = node.hi - 1, steps
        while node.lo < node.hi and bound - slope * (node.lo - node["size"]) > cutoffs[node.lo]:
            node.lo += 1
        if node.lo > node.hi or not left:
            return
        relax(s, level, (node.hi if s.incumbents.by_size else (node.lo + node.hi + 1) >> 1) - node["size"])
        left -= 1


@inline
def _narrow(s: Search, level: int, fresh: bool) -> None:
    """Take from a ready node's window every size that can be settled without branching."""
    node, cutoffs = s.stack.nodes[level], s.incumbents.cutoffs
    if node.spare:  # the fixed columns' size is not known, nor that a child's is larger
        if fresh:
            offer_near(s, level, False, -1, -1)
    elif node.lo <= node["size"]:
        if node["size"] <= node.hi and node.rss_fixed <= cutoffs[node["size"]]:
            offer_near(s, level, False, -1, -1)
        node.lo = node["size"] + 1
    node.hi = min(node.hi, node["size"] + node.spare + node.m if node.m else -1)
    node.compound = node.compound and is_compound(s, level)
    singles = not (node.compound or node.spare)  # each lane can enter alone, and adds one to the size
    if singles and node.rss_fixed < CROWDED:
        cutoffs = crowded_cutoffs(s, level)
    _close_by_costs(s, level, cutoffs)
    if singles and node.orthogonal:
        close_orthogonal(s, level)
    if singles:
        _close_end_sizes(s, level, cutoffs)
    if node.lo <= node.hi and node.threshold:
        _close_by_relaxation(s, level, cutoffs, _FIRST_STEPS if fresh else _STEPS)
    if singles:
        _close_by_coherence(s, level)
    elif node.lo <= node.hi and node.m > node.leads and not node.spare:
        close_by_knapsack(s, level)


@inline
def _is_due(s: Search, level: int) -> bool:
    """Whether a level has cost enough for a refresh, which sheds dead lanes and tightens bounds, to pay."""
    node, rows = s.stack.nodes[level], len(s.inputs.columns.r)
    ratio = _REFRESH if s.incumbents.by_size else _REFRESH_CRITERION
    if node.loosened:
        ratio = _REFRESH_UNTRACKED if node.m < rows else _REFRESH_BLIND
    return bool(s.meter[0].work - node.since > ratio * refresh_cost(rows, node.m))


@kernel
def work(s: Search, budget: int) -> bool:
    """Search until the stack is empty, the budget is spent or a signal comes; or, with True, it is full."""
    meter, nodes = s.meter[0], s.stack.nodes
    limit = meter.work + meter.upkeep + budget
    while meter.level >= meter.bottom and meter.work + meter.upkeep < limit:
        level, signal = meter.level, s.inputs.signal[0]
        if signal == STOP or (signal == SHARE and level > meter.bottom and meter.work > meter.shares_from):
            break
        node = nodes[level]
        fresh = node.stale
        if has_rules(s) and node.lo <= node.hi:
            node.behind |= call_at(s.inputs.rules.code[NARROW], (s, level))
        if fresh and node.lo <= node.hi:
            refresh(s, level)
        if node.behind and node.lo <= node.hi:
            catch_up(s, level)
        if node.lo <= node.hi:
            if node.stale:
                continue
            meter.nodes += 1
            meter.work += _NODE_WORK
            _narrow(s, level, fresh)
        if node.lo > node.hi:
            meter.level -= 1
        elif not fresh and _is_due(s, level):
            node.stale = True
            note_memberships(s, level)
        elif level + 1 == len(nodes):
            return True
        else:
            if has_rules(s):
                call_at(s.inputs.rules.code[STEER], (s, level))
            branch(s, level, choose_term(s, level) if node.compound else choose_lane(s, level))
            meter.level += 1
    return False


@typed_once
def advance(search: Search, budget: int, known: Ints, bounds: Floats) -> bool:
    """Offer models that were found elsewhere, `work`, and bound what is left. Each step may be empty.

    They share one entry, so that they are compiled once and together.
    """
    s, sets = views(search), views(known)
    for i in range(len(sets)):
        offer(s, sets[i])
    full = work(s, budget)
    if len(bounds):
        bound_open_nodes(s, views(bounds))
    return full
