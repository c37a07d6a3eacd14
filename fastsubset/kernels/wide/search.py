"""The depth-first search. It works for a bounded time and returns, and the next call carries on.

It fits no model itself: it returns whenever it has found some that may beat their cutoffs. Invariant: every
model that could still get among the incumbents is one of those, or belongs to a node on some stack with its
size in that node's window.
"""

import math

from ..compiler.jit import cold, inline, kernel, typed_once
from ..compiler.views import views
from ..tree.incumbents import record
from ..tree.sets import difference, has, union
from ..tree.state import SHARE, STOP, Incumbents, Set
from .bound import check, put
from .lanes import product_work
from .path import extend, least_objective
from .relaxation import relax
from .scans import list_open, note, scan_pairs, scan_singles
from .state import FREE, Search
from .tableau import choose_term, try_swaps
from .working import admit, make_room, mark_states, save_solution, take_up

_MOST_ROUNDS, _BLIND_ROUNDS = 40, 3  # that grow the working set at one node; with no cutoff yet
_SHORTFALL = 0.5  # the share of its gap that a node may owe to terms outside the working set
_COLD = 0.5  # of a coefficient's worth: the most that counts as the gap at a subtree's first node
_HOPEFUL = 0.5  # likewise: a node that seems further from closing is not checked, unless that is cheap
_HOPEFUL_IF_LARGE = 0.25
_CHEAP_CHECK = 15_000  # work
_CHEAP_SCAN = 10_000
_LONGEST_SCAN = 200_000_000
_SCAN_SHARE = 0.5  # of a node's work so far
_SWAPS_SHARE = 0.02  # of all work
_NODE_WORK = 300
_NEVER = 2**60


@cold
def _push(s: Search, level: int) -> None:
    """Copy a node to the next level."""
    stack, node, child = s.stack, s.stack.nodes[level], s.stack.nodes[level + 1]
    child.lo, child.hi, child["size"], child.live = node.lo, node.hi, node["size"], node.live
    child.source, child.floor, child.base, child.slope = node.source, node.floor, node.base, node.slope
    child.since = s.meter[0].work
    union(stack.fixed[level + 1], stack.fixed[level], stack.fixed[level])
    union(stack.free[level + 1], stack.free[level], stack.free[level])
    s.meter[0].level += 1
    s.meter[0].nodes += 1
    s.meter[0].work += _NODE_WORK + 2 * len(stack.free[level])


@cold
def _branch(s: Search, level: int, term: int) -> bool:
    """The half that holds a term goes first, and the other waits at this level."""
    stack = s.stack
    save_solution(s, level)
    _push(s, level)
    put(s, stack.fixed[level + 1], term, True)
    difference(stack.free[level + 1], stack.free[level + 1], stack.fixed[level + 1])
    put(s, stack.free[level], term, False)
    s.meter[0].rounds, s.meter[0].cold = 0, False
    return extend(s, level + 1, stack.fixed[level])


@cold
def _trim(s: Search, level: int) -> None:
    """Settle the model of the fixed terms alone, and close the end sizes by the bounds that are known."""
    node, cutoffs = s.stack.nodes[level], s.inputs.cutoffs
    if node.lo <= node["size"] <= node.hi:
        bound = least_objective(s, node["size"])
        if bound <= cutoffs[node["size"]]:
            note(s, s.stack.fixed[level], -1, -1, bound)
    node.lo = max(node.lo, node["size"] + 1)
    while node.lo <= node.hi and max(node.floor, node.base - node.slope * node.hi) > cutoffs[node.hi]:
        node.hi -= 1
    while node.lo < node.hi and max(node.floor, node.base - node.slope * node.lo) > cutoffs[node.lo]:
        node.lo += 1


@inline
def _is_worth_checking(s: Search, level: int, excess: float) -> bool:
    """Other terms can only lower the value, so far enough below the cutoff a check rules out little."""
    meter, node = s.meter[0], s.stack.nodes[level]
    if meter.cold or node.hi == node["size"] + 1 or node.live * product_work(s.inputs.lanes) < _CHEAP_CHECK:
        return True
    share = _HOPEFUL_IF_LARGE if len(s.inputs.lanes.rough) else _HOPEFUL
    return bool(not meter.knee or excess > -share * s.inputs.ridge * meter.knee * meter.knee)


@cold
def _scans(s: Search, level: int, needed: bool) -> bool:
    """Settle the window's least size if that is `needed`, or if the relaxation leans on it and it pays.

    It pays once the node, with the branches that it has shed, has cost more.
    """
    meter, node = s.meter[0], s.stack.nodes[level]
    added = node.lo - node["size"]
    if not needed and (added > 2 or meter.added >= added + 1 or meter.gap == math.inf):
        return False
    count, work = list_open(s, level)
    if not needed and work > min(_SCAN_SHARE * (meter.work - node.since) + _CHEAP_SCAN, _LONGEST_SCAN):
        return False
    if added == 1:
        scan_singles(s, level, count)
    elif not scan_pairs(s, level, count):
        node.since = _NEVER  # the cutoff is too weak for it
        return False
    node.lo += 1
    return True


@cold
def _grows(s: Search, level: int, excess: float) -> bool:
    """Add to the working set the terms that the check wants, if they are much of the gap."""
    meter = s.meter[0]
    if meter.gap == math.inf:
        short = meter.rounds <= _BLIND_ROUNDS
    else:
        worth = s.inputs.ridge * meter.knee * meter.knee
        scale = min(meter.gap, _COLD * worth) if meter.cold else meter.gap
        short = meter.rounds <= _MOST_ROUNDS and meter.gap + excess > _SHORTFALL * scale
    if not (short and meter.wanted):
        return False
    make_room(s, meter.wanted)
    slots = meter.slots
    for i in range(meter.wanted):
        if has(s.stack.free[level], s.scratch.wanted[i]):
            admit(s, s.scratch.wanted[i], FREE)
    return bool(meter.slots > slots)


@kernel
def _round(s: Search, level: int) -> int:
    """Solve the relaxation and check it. Returns a term to branch on, or -1 if the node may yet gain."""
    meter, node = s.meter[0], s.stack.nodes[level]
    excess = relax(s, level)
    term = -1 if _is_worth_checking(s, level, excess) else choose_term(s, -excess)
    if term >= 0:
        return term
    check(s, level, excess)
    if node.lo > node.hi:
        return -1
    mark_states(s, level)
    if (not meter.cold or node.lo == node.hi) and _scans(s, level, False):
        return -1
    if meter.found or _grows(s, level, excess):
        return -1
    if meter.work >= meter.swaps_from and meter.swapped != meter.nodes:
        before, meter.swapped = meter.work, meter.nodes
        try_swaps(s, level)
        meter.swaps_from = meter.work + int((meter.work - before) / _SWAPS_SHARE)
        if meter.found:
            return -1
    needed = node.lo == node["size"] + 1 and (node.hi == node.lo or meter.gap == math.inf)
    if (needed or meter.cold) and _scans(s, level, needed):
        return -1
    term = choose_term(s, meter.gap)
    return term if term >= 0 else meter.strongest if has(s.stack.free[level], meter.strongest) else -1


@typed_once
def advance(search: Search, budget: int) -> bool:
    """Search until models are found, the stack is empty, the budget is spent or a signal comes.

    Returns False if a model would outgrow the path.
    """
    s = views(search)
    meter, nodes = s.meter[0], s.stack.nodes
    limit = meter.work + budget
    if meter.level == 0 and nodes[0]["size"] < 0:  # a subtree that has just been started on
        nodes[0]["size"], nodes[0].since = 0, meter.work
        if not extend(s, 0, s.scratch.nothing):
            return False
    while meter.level >= meter.bottom and not meter.found and meter.work < limit:
        level, signal = meter.level, s.inputs.signal[0]
        if signal == STOP or (signal == SHARE and level > meter.bottom and meter.work > meter.shares_from):
            break
        node = nodes[level]
        _trim(s, level)
        if node.lo > node.hi:
            meter.level, meter.rounds, meter.nodes = level - 1, 0, meter.nodes + 1
        elif s.inputs.by_size and node.lo < node.hi:  # each size has its own tree, the smallest first
            _push(s, level)
            nodes[level + 1].hi = node.lo
            node.lo, meter.cold, meter.swaps_from = node.lo + 1, True, 0
        elif not meter.found:
            if node["size"] + 2 >= len(s.path.lane):
                return False
            if not meter.rounds:
                take_up(s, level)
            meter.rounds += 1
            term = _round(s, level)
            if term >= 0 and not _branch(s, level, term):
                return False
    return True


@typed_once
def record_model(kept: Incumbents, columns: Set, size: int, objective: float, norm: float) -> None:
    """`record`, for Python."""
    record(views(kept), views(columns), size, objective, norm)
