"""The perspective relaxation on the working set, by coordinate descent.

It minimises RSS + ridge × Σ ‖b‖² / z + price × Σ rank × z, where z from 0 to 1 says how far a free term is
in, and Σ rank × z lies in the node's window. At the optimum z = min(1, ‖b‖ / (knee × √rank)), for one number,
the knee. Any solution gives a valid bound, so this file decides only how good that is.
"""

import math

from ..compiler.jit import inline, kernel
from .state import FIXED, FREE, OUT, Search
from .working import pull_back

_MOST_SWEEPS = 300
_ACCURACY = 1.0  # of the distance from the cutoff: the most that the last sweep may have moved the bound
_FINEST = 1e-4  # of a coefficient's worth


@inline
def term_norm(s: Search, slot: int) -> float:
    w = s.working
    if w.width[slot] == 1:
        return float(abs(w.coef[slot]))
    squares = 0.0
    for i in range(slot, slot + w.width[slot]):
        squares += w.coef[i] * w.coef[i]
    return math.sqrt(squares)


@kernel
def _set_knee(s: Search, least: int, most: int) -> tuple[float, float]:
    """For the coefficients as they are. Returns their penalty, and the knee's rise with those below it."""
    w, meter, norms, ranks = s.working, s.meter[0], s.scratch.vectors[0], s.scratch.vectors[1]
    knee, count, slot, penalty, added = math.sqrt(s.inputs.price / s.inputs.ridge), 0, 0, 0.0, 0.0
    while slot < meter.slots:
        norm, width = term_norm(s, slot), w.width[slot]
        if w.state[slot] == FIXED:
            penalty += norm * norm
        elif norm:
            norms[count], ranks[count] = norm if width == 1 else norm / math.sqrt(width), width
            added += width * (norms[count] / knee if norms[count] < knee else 1.0)
            count += 1
        slot += width
    rise = 0.0
    if not (knee and least <= added <= most):
        added, knee, whole = float(least if knee and added < least else most), math.inf, -1.0
        while True:  # each turn finds more terms above the knee
            below = above = 0.0
            for i in range(count):
                below += ranks[i] * norms[i] if norms[i] <= knee else 0.0
                above += ranks[i] if norms[i] > knee else 0.0
            if above <= whole or above >= added:
                break
            whole, rise = above, 1 / (added - above)
            knee = below * rise
    for i in range(count):
        penalty += ranks[i] * norms[i] * max(norms[i], knee)
    meter.knee, meter.added = knee, added
    return s.inputs.ridge * penalty, rise


@kernel
def _sweep(s: Search, rise: float) -> float:
    """Minimise over each term in turn. Returns the largest change."""
    w, meter, ridge = s.working, s.meter[0], s.inputs.ridge
    knee, shrink, damp = meter.knee, 1 / (1 + ridge), 1 / (1 + ridge * rise)
    slot, largest, moves = 0, 0.0, 0
    while slot < meter.slots:
        width, old, state = w.width[slot], term_norm(s, slot), w.state[slot]
        root, ease, free_norm = 1.0, damp, abs(w.pull[slot] + w.coef[slot])
        if width > 1:
            root, ease, free_norm = math.sqrt(width), 1 / (1 + ridge * width * rise), 0.0
            for i in range(slot, slot + width):
                free_norm += (w.pull[i] + w.coef[i]) * (w.pull[i] + w.coef[i])
            free_norm = math.sqrt(free_norm)
        if state != OUT and (old or state == FIXED or free_norm > ridge * root * knee):
            new = free_norm * shrink
            if state == FREE and old <= meter.knee * root:
                new = max(0.0, min(new, (free_norm - ridge * root * (knee - root * old * rise)) * ease))
                knee += root * (new - old) * rise
            elif state == FREE:
                new = max(0.0, min(new, free_norm - ridge * root * knee))
            for i in range(slot, slot + width):
                free = w.pull[i] + w.coef[i]
                value = math.copysign(new, free) if width == 1 or not new else free * new / free_norm
                pull_back(s, i, value - w.coef[i])
                largest, w.coef[i] = max(largest, abs(value - w.coef[i])), value
            moves += width
        slot += width
    meter.work += moves * (30 + meter.slots // 4) + 12 * meter.slots
    return largest


@kernel
def relax(s: Search, level: int) -> float:
    """Solve until it is clear by how much the value exceeds the cutoff, which is returned."""
    w, meter, node, inputs = s.working, s.meter[0], s.stack.nodes[level], s.inputs
    change, sweeps = math.inf, 0
    while True:
        value, rise = _set_knee(s, node.lo - node["size"], node.hi - node["size"])
        for slot in range(meter.slots):
            value -= w.coef[slot] * (inputs.lanes.cross[w.lane[slot]] + w.pull[slot])
        whole = int(meter.added)
        excess = 1 + value + inputs.price * (meter.added - whole) - inputs.cutoffs[node["size"] + whole]
        worth = inputs.ridge * meter.knee * meter.knee
        enough = max(_ACCURACY * min(abs(excess), 2 * worth + inputs.price), _FINEST * worth)
        if change * max(2 * meter.knee * meter.added, change) <= enough or sweeps == _MOST_SWEEPS:
            return float(excess)
        change, sweeps = _sweep(s, rise), sweeps + 1
