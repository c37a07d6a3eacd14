"""The sizes that add one or two columns to a node, solved by looking at all that the last check left open."""

import math

from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import lowest_bit
from ..compiler.views import matrix_in
from ..terms import MARGINS, places
from ..tree.sets import has, union
from ..tree.state import Set
from .bound import worth_needed
from .lanes import cross_products, product_work
from .path import append, least_objective, try_lane
from .state import Search

MOST_PAIRED = 2000  # columns


@cold
def note(s: Search, base: Set, term: int, other: int, bound: float) -> None:
    """Leave a model to be fitted. All that wait have one `base`."""
    meter = s.meter[0]
    if not meter.found:
        union(s.found.base, base, base)
    s.found.terms[meter.found, 0], s.found.terms[meter.found, 1] = term, other
    s.found.bound[meter.found] = bound
    meter.found += 1


@inline
def enters_alone(s: Search, fixed: Set, term: int) -> bool:
    """Whether a term, with its margins, adds just one to the size."""
    needs, added = s.inputs.needs, s.inputs.rank[term]
    if len(needs.owner):
        for i in places(needs, term, MARGINS):
            added += 0 if has(fixed, needs.items[i]) else s.inputs.rank[needs.items[i]]
    return bool(added == 1 and s.inputs.rank[term] == 1)


@kernel
def list_open(s: Search, level: int) -> tuple[int, float]:
    """List the terms that may be in a model of the window's least size, which adds one or two.

    Returns how many there are, and about the work of the scan: infinite if it cannot take them.
    """
    meter, node, count, strong, whole = s.meter[0], s.stack.nodes[level], 0, 0, True
    fixed, free, paired = s.stack.fixed[level], s.stack.free[level], node.lo > node["size"] + 1
    needed = worth_needed(s, node.lo) * s.inputs.ridge
    least = needed - s.scratch.top[0] * s.inputs.ridge * paired
    for word in range(len(free)):
        bits = free[word]
        while bits:
            term, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            reach = s.scratch.reach[term] + meter.travelled
            if s.inputs.rank[term] and reach * reach >= least:
                s.scratch.listed[count], alone = term, enters_alone(s, fixed, term)
                count, strong, whole = count + alone, strong + (2 * reach * reach >= needed), whole and alone
    meter.work += 4 * node.live
    if paired and not (
        whole and count <= MOST_PAIRED and count * (node["size"] + 3) < len(s.scratch.tableau)
    ):
        return count, math.inf
    products = count * (node["size"] + 2) + paired * strong * (count + strong) / 4
    return count, products * (product_work(s.inputs.lanes) + node["size"])


@cold
def _try(s: Search, level: int, size: int, term: int, other: int) -> None:
    """The model of the path's first so many lanes, and one more term."""
    append(s, size, term, s.inputs.first[term])
    bound = least_objective(s, size + 1)
    if bound <= s.inputs.cutoffs[size + 1]:
        note(s, s.stack.fixed[level], term, other, bound)


@cold
def _least_gain(s: Search, size: int, added: int, count: int) -> float:
    """That so many listed lanes must show: path.py's bound, with the ridge as the least eigenvalue."""
    error, ridge, whole = 0.0, s.inputs.ridge, size + added
    for i in range(count):
        error = max(error, s.inputs.lanes.error[s.inputs.first[s.scratch.listed[i]]])
    errors, rounding = s.path.errors[size] + added * error * error, (whole + 1) * s.inputs.lanes.rounding
    share = math.sqrt(max(0.0, 1 - whole * (errors + 8 * rounding) / ridge)) - math.sqrt(errors / ridge)
    if share <= 0:
        return -math.inf
    return float(s.path.objective[size] - s.inputs.cutoffs[whole] / (share * share) - 4 * rounding)


@cold
def scan_singles(s: Search, level: int, count: int) -> None:
    size = s.stack.nodes[level]["size"]
    least_gain = _least_gain(s, size, 1, count)
    for i in range(count):
        term = s.scratch.listed[i]
        try_lane(s, size, term, s.inputs.first[term])
        if not s.path.effect[size] * s.path.effect[size] < least_gain:
            _try(s, level, size, term, -1)


@cold
def _sort_by_reach(s: Search, count: int) -> None:
    listed, reach = s.scratch.listed, s.scratch.reach
    for i in range(count):
        term, place = listed[i], i
        while place and reach[listed[place - 1]] < reach[term]:
            listed[place], place = listed[place - 1], place - 1
        listed[place] = term


@kernel
def scan_pairs(s: Search, level: int, count: int) -> bool:
    """Returns False if it has had to stop, with no room to note more models."""
    meter, path, inputs, listed = s.meter[0], s.path, s.inputs, s.scratch.listed
    size = s.stack.nodes[level]["size"]
    rows, products = matrix_in(s.scratch.tableau, 0, count, size + 3), s.scratch.products
    _sort_by_reach(s, count)
    for i in range(count):  # its row of the factor, its effect and its squared reach
        try_lane(s, size, listed[i], inputs.first[listed[i]])
        for k in range(size + 1):
            rows[i, k] = path.lower[size, k]
        reach = s.scratch.reach[listed[i]] + meter.travelled
        rows[i, size + 1], rows[i, size + 2] = path.effect[size], reach * reach
        s.scratch.paired[i] = path.lane[size]
    needed, least_gain = worth_needed(s, size + 2) * inputs.ridge, _least_gain(s, size, 2, count)
    for i in range(count - 1, 0, -1):  # with each stronger column that makes up what is needed
        own, partners = rows[i], 0
        while partners < i and own[size + 2] + rows[partners, size + 2] >= needed:
            partners += 1
        cross_products(
            inputs.lanes, s.scratch.paired[i], s.scratch.paired, partners, products, s.scratch.probe
        )
        for j in range(partners):
            other, cross = rows[j], products[j]
            for k in range(size):
                cross -= own[k] * other[k]
            cosine = cross * own[size] * other[size]
            rest = other[size + 1] - cosine * own[size + 1]
            if not rest * rest < (least_gain - own[size + 1] * own[size + 1]) * max(1 - cosine * cosine, 0.0):
                if meter.found == len(s.found.bound):
                    return False
                append(s, size, listed[i], s.scratch.paired[i])
                _try(s, level, size + 1, listed[j], listed[i])
        meter.work += partners * (product_work(inputs.lanes) + size + 10)
    return True
