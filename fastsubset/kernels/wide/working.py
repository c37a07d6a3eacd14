"""The working set: which terms it holds, and their cross-products. No bound depends on it being right."""

from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, load, store
from ..tree.sets import has
from .lanes import cross_products, product_work
from .state import FIXED, FREE, OUT, Search

_NEAR = 0.85  # of the pull at which a term enters the relaxation; with less, it is idle
_IDLE_SLOTS = 8  # so many may be idle, and as many again as a third of all


@inline
def pull_back(s: Search, slot: int, change: float) -> None:
    """Follow a change in one coefficient."""
    pull, row = s.working.pull, s.working.gram[slot]
    for c in range(0, s.meter[0].slots, VECTOR):
        store(pull, c, load(pull, c) - change * load(row, c))


@kernel
def admit(s: Search, term: int, state: int) -> None:
    """Give a term slots, if it has none and there is room."""
    w, meter, lanes, width = s.working, s.meter[0], s.inputs.lanes, s.inputs.rank[term]
    if w.slot[term] >= 0 or meter.slots + width > len(w.lane):
        return
    w.slot[term] = meter.slots
    for lane in range(s.inputs.first[term], s.inputs.first[term] + width):
        slot, row, pull = meter.slots, w.gram[meter.slots], lanes.cross[lane]
        w.lane[slot], w.term[slot], w.state[slot], w.width[slot], w.coef[slot] = lane, term, state, width, 0.0
        store(row, slot & -VECTOR, 0.0)
        cross_products(lanes, lane, w.lane, slot + 1, row, s.scratch.probe)
        for i in range(slot):
            if not slot & (VECTOR - 1):
                store(w.gram[i], slot, 0.0)
            w.gram[i, slot] = row[i]
            pull -= row[i] * w.coef[i]
        w.pull[slot] = pull
        meter.slots += 1
        meter.work += slot * (product_work(lanes) + 4)


@kernel
def make_room(s: Search, needed: int) -> None:
    """Evict the idle terms if they are many, and all that the solution lacks if space is short."""
    w, meter, kept, count = s.working, s.meter[0], s.scratch.places[0], 0
    short, near = meter.slots + needed > len(w.lane), _NEAR * s.inputs.ridge * meter.knee
    slot = 0
    while slot < meter.slots:
        end, used = slot + w.width[slot], w.state[slot] == FIXED
        for i in range(slot, end):
            used |= w.coef[i] != 0 or (w.state[i] == FREE and abs(w.pull[i]) > near and not short)
        for i in range(slot, end if used else slot):
            kept[count], count = i, count + 1
        slot = end
    if meter.slots - count < (1 if short else _IDLE_SLOTS + meter.slots // 3):
        return
    for slot in range(meter.slots):
        w.slot[w.term[slot]] = -1
    for slot in range(count):
        old = kept[slot]
        w.lane[slot], w.term[slot], w.state[slot] = w.lane[old], w.term[old], w.state[old]
        w.width[slot], w.coef[slot], w.pull[slot] = w.width[old], w.coef[old], w.pull[old]
        w.slot[w.term[slot]] = slot if w.slot[w.term[slot]] < 0 else w.slot[w.term[slot]]
        new_row, old_row = w.gram[slot], w.gram[old]
        for i in range(count):
            new_row[i] = old_row[kept[i]]
    meter.slots = count
    meter.work += count * count


@kernel
def mark_states(s: Search, level: int) -> None:
    """Learn from a node which terms are fixed and free, and take the others out of the solution."""
    w, fixed, free = s.working, s.stack.fixed[level], s.stack.free[level]
    for slot in range(s.meter[0].slots):
        w.state[slot] = FIXED if has(fixed, w.term[slot]) else FREE if has(free, w.term[slot]) else OUT
        if w.state[slot] == OUT and w.coef[slot]:
            pull_back(s, slot, -w.coef[slot])
            w.coef[slot] = 0.0


@cold
def save_solution(s: Search, level: int) -> None:
    w, node, slot = s.working, s.stack.nodes[level], 0
    node.source, node.saved = level, 0
    while slot < s.meter[0].slots:
        end, used = slot + w.width[slot], False
        for i in range(slot, end):
            used |= w.coef[i] != 0
        for i in range(slot, end if used else slot):
            s.stack.saved_term[level, node.saved] = w.term[i]
            s.stack.saved_coef[level, node.saved] = w.coef[i]
            node.saved += 1
        slot = end


@kernel
def take_up(s: Search, level: int) -> None:
    """Start from the solution that a node was given, with slots for its fixed terms."""
    w, meter, node = s.working, s.meter[0], s.stack.nodes[level]
    terms, coef = s.stack.saved_term[node.source], s.stack.saved_coef[node.source]
    saved = s.stack.nodes[node.source].saved
    for slot in range(meter.slots):
        w.coef[slot] = 0.0
    for turn in range(2):  # the first marks the terms that are there already, so that they stay
        i = 0
        while i < saved:
            if turn:
                admit(s, terms[i], FREE)
            for k in range(s.inputs.rank[terms[i]] if w.slot[terms[i]] >= 0 else 0):
                w.coef[w.slot[terms[i]] + k] = coef[i + k]
            i += s.inputs.rank[terms[i]]
        if not turn:
            mark_states(s, level)
            make_room(s, saved + node["size"])
            for i in range(node["size"]):
                admit(s, s.path.term[i], FIXED)
    mark_states(s, level)
    for slot in range(meter.slots):
        w.pull[slot] = s.inputs.lanes.cross[w.lane[slot]]
    for slot in range(meter.slots):
        if w.coef[slot]:
            pull_back(s, slot, w.coef[slot])
    meter.work += (saved + 40) * (meter.slots // 4 + 8)
