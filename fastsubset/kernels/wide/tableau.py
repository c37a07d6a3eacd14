"""What the inverse of a few lanes' cross-products is good for: choosing a branch, and finding good models."""

import math

from ...arrays import Floats
from ..compiler.jit import cold, kernel
from ..compiler.simd import VECTOR, load, store
from ..compiler.views import matrix_in
from ..memory import row_length
from ..tree.sets import union
from .bound import put
from .relaxation import term_norm
from .scans import enters_alone, note
from .state import FIXED, FREE, OUT, Search

_RIVALS = 24  # lanes of free terms, among which the branch is chosen
_STIFFNESS = 1e-6  # keeps the cross-products positive definite
_LEAST_GAIN = 1e-9


@kernel
def _tableau(s: Search, count: int) -> Floats:
    """The cross-products of the slots in the first scratch `places`, and after them of the response."""
    slots, w = s.scratch.places[0], s.working
    t = matrix_in(s.scratch.tableau, 0, count + 1, row_length(count + 1))
    store(t[count], count & -VECTOR, 0.0)
    for i in range(count):
        row, old = t[i], w.gram[slots[i]]
        store(row, count & -VECTOR, 0.0)
        for k in range(count):
            row[k] = old[slots[k]]
        row[count] = t[count, i] = s.inputs.lanes.cross[w.lane[slots[i]]]
    t[count, count] = 1.0
    s.meter[0].work += count * count
    return t  # type: ignore[no-any-return]


@kernel
def _pivot(s: Search, t: Floats, i: int) -> None:
    """The sweep operator. It takes a lane into the fit, or out again if its diagonal is negative."""
    own, inverse = t[i], 1 / t[i, i]
    for k in range(len(t)):
        if k != i:
            row, factor = t[k], t[k, i] * inverse
            for c in range(0, len(t), VECTOR):
                store(row, c, load(row, c) - factor * load(own, c))
    for k in range(len(t)):
        t[k, i] = own[k] = own[k] * abs(inverse)
    own[i] = -inverse
    s.meter[0].work += len(t) * (len(t) // 4 + 6)


@cold
def _rivals(s: Search) -> int:
    """Put in the first scratch `places` the slots of the free terms with the largest coefficients."""
    w, leads, norms, count, slot = s.working, s.scratch.places[1], s.scratch.vectors[0], 0, 0
    while slot < s.meter[0].slots:
        norm = term_norm(s, slot)
        if w.state[slot] == FREE and norm:
            place, count = count, min(count + 1, _RIVALS)
            while place and norms[place - 1] < norm:
                leads[place], norms[place], place = leads[place - 1], norms[place - 1], place - 1
            leads[place], norms[place] = slot, norm
        slot += w.width[slot]
    lanes = 0
    for i in range(count):
        for slot in range(leads[i], leads[i] + w.width[leads[i]] * (lanes < _RIVALS)):
            s.scratch.places[0, lanes], lanes = slot, lanes + 1
    return lanes


@kernel
def choose_term(s: Search, gap: float) -> int:
    """The free term whose two branches should raise the bound most, by their product; -1 if none is in."""
    w, meter, slots, ridge = s.working, s.meter[0], s.scratch.places[0], s.inputs.ridge
    count = rivals = _rivals(s)
    for slot in range(meter.slots if rivals else 0):
        slots[count] = slot
        count += w.state[slot] == FIXED
    t = _tableau(s, count)
    for i in range(count):
        t[i, i] += _STIFFNESS + (ridge if i >= rivals or abs(w.coef[slots[i]]) > meter.knee else 0.0)
    for i in range(count):
        _pivot(s, t, i)
    chosen, best, i, worth = -1, -1.0, 0, ridge * meter.knee * meter.knee
    while i < rivals:
        width, dropping, variance = w.width[slots[i]], 0.0, 0.0
        for k in range(i, i + width):
            dropping, variance = dropping - w.coef[slots[k]] * w.coef[slots[k]] / t[k, k], variance - t[k, k]
        lacking = max(0.0, 1 - term_norm(s, slots[i]) / (meter.knee * math.sqrt(width)))
        fixing = worth * width * lacking * lacking / (1 + ridge * variance / width)
        score = min(dropping, gap) * (min(fixing, gap) + 0.01 * min(dropping, gap))
        if score > best or chosen < 0:
            chosen, best = w.term[slots[i]], score
        i += width
    return chosen


@cold
def _best_move(t: Floats, first: int, direction: int, price: float) -> tuple[int, float]:
    """Of the lanes from `first` on, the best to add, or with -1 to drop; and the change in the score."""
    last, chosen, least = len(t) - 1, -1, math.inf
    for i in range(first, last):
        change = direction * price - t[last, i] * t[last, i] / t[i, i]
        if t[i, i] * direction > 0 and change < least:
            chosen, least = i, change
    return chosen, least


@kernel
def _best_swap(t: Floats, first: int) -> tuple[int, int]:
    last, leaving, entering, least = len(t) - 1, -1, -1, -_LEAST_GAIN * abs(t[len(t) - 1, len(t) - 1])
    for i in range(first, last):
        for j in range(first, last if t[i, i] < 0 else first):
            ratio = t[i, j] / t[i, i]
            cross = t[last, j] - ratio * t[last, i]
            change = -t[last, i] * t[last, i] / t[i, i] - cross * cross / (t[j, j] - ratio * t[i, j])
            if change < least and t[j, j] > 0:
                leaving, entering, least = i, j, change
    return leaving, entering


@cold
def try_swaps(s: Search, level: int) -> None:
    """Complete a node from the working set by the best additions, drops and swaps, and note a good result."""
    w, node, slots, fixed = s.working, s.stack.nodes[level], s.scratch.places[0], s.stack.fixed[level]
    count = first = 0
    for turn in range(2):
        for slot in range(s.meter[0].slots):
            slots[count], held = slot, w.state[slot] == FIXED
            count += held if turn == 0 else not held and _may_enter(s, level, slot)
        first = count if turn == 0 else first
    t, size, most = _tableau(s, count), first, min(node.hi, len(s.path.lane) - 2)
    for i in range(count):
        t[i, i] += s.inputs.ridge + _STIFFNESS
    for i in range(first):
        _pivot(s, t, i)
    for _ in range(4 * (count - first)):
        entering, change = _best_move(t, first, 1, s.inputs.price)
        leaving = -1
        if entering < 0 or size == most or (size >= node.lo and change >= 0):
            leaving, change = _best_move(t, first, -1, s.inputs.price)
            entering = -1
            if size <= node.lo or change > -_LEAST_GAIN:
                leaving, entering = _best_swap(t, first)
                s.meter[0].work += 8 * (size - first) * count
        if leaving < 0 and entering < 0:
            break
        for i in (leaving, entering):
            if i >= 0:
                size += 1 if t[i, i] > 0 else -1
                _pivot(s, t, i)
    if first == node["size"] and size >= node.lo and t[count, count] < s.inputs.cutoffs[size]:
        union(s.found.base, fixed, fixed)
        for i in range(first, count):
            if t[i, i] < 0:
                put(s, s.found.base, w.term[slots[i]], True)
        note(s, s.found.base, -1, -1, 0.0)


@cold
def _may_enter(s: Search, level: int, slot: int) -> bool:
    w = s.working
    return w.state[slot] != OUT and enters_alone(s, s.stack.fixed[level], w.term[slot])
