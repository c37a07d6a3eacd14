"""The fit of a node's fixed terms, which bounds them alone and with any one more column.

The lanes are not quite the columns. If they differ by e in all, a model's root objective is at least
√(f × (1 − e² × trace)) − Σ error × |coefficient|, where f and the coefficients are those of the lanes.
"""

import math

from ..compiler.jit import cold, kernel
from ..compiler.simd import lowest_bit
from ..tree.state import Set
from .lanes import cross_products, product_work
from .state import Search


@kernel
def try_lane(s: Search, size: int, term: int, lane: int) -> None:
    """Give a lane the row and the effect that follow the path's first so many."""
    path, lanes, row = s.path, s.inputs.lanes, s.path.lower[size]
    path.lane[size], path.term[size] = lane, term
    cross_products(lanes, lane, path.lane, size + 1, row, s.scratch.probe)
    pivot, cross = row[size] + s.inputs.ridge, lanes.cross[lane]
    for i in range(size):
        rest, above = row[i], path.lower[i]
        for k in range(i):
            rest -= above[k] * row[k]
        row[i] = rest * above[i]
        pivot, cross = pivot - row[i] * row[i], cross - row[i] * path.effect[i]
    row[size] = 1 / math.sqrt(pivot) if pivot > 0 else math.nan
    path.effect[size] = cross * row[size]
    s.meter[0].work += (size + 1) * (product_work(lanes) + size) + 40


@kernel
def append(s: Search, size: int, term: int, lane: int) -> None:
    """Put a lane after the first so many of the path."""
    path, lanes = s.path, s.inputs.lanes
    try_lane(s, size, term, lane)
    path.objective[size + 1] = path.objective[size] - path.effect[size] * path.effect[size]
    path.errors[size + 1] = path.errors[size] + lanes.error[lane] * lanes.error[lane]
    work = s.scratch.vectors[0]
    for i in range(size + 1):
        work[i] = i == size
    path.trace[size + 1] = path.trace[size] + _solve_back(s, size + 1)


@kernel
def _solve_back(s: Search, size: int) -> float:
    """Solve the first scratch vector with the factor's transpose. Returns its sum of squares."""
    work, squares = s.scratch.vectors[0], 0.0
    for i in range(size - 1, -1, -1):
        row = s.path.lower[i]
        work[i] = value = work[i] * row[i]
        squares += value * value
        for k in range(i):
            work[k] -= value * row[k]
    return squares


@kernel
def least_objective(s: Search, size: int) -> float:
    """A lower bound for the model of the path's first so many lanes."""
    path, lanes, coef = s.path, s.inputs.lanes, s.scratch.vectors[0]
    for i in range(size):
        coef[i] = path.effect[i]
    rounding = (size + 1) * lanes.rounding
    objective = path.objective[size] - 2 * rounding * (1 + _solve_back(s, size))
    share, moved = 1 - path.trace[size] * (path.errors[size] + 4 * rounding), 0.0
    for i in range(size):
        moved += lanes.error[path.lane[i]] * abs(coef[i])
    norm = math.sqrt(objective * share) - moved if objective > 0 and share > 0 else 0.0
    return float(norm * norm if norm > 0 else 0.0)


@cold
def extend(s: Search, level: int, known: Set) -> bool:
    """Add to a node's size and to the path its fixed terms but the `known`. False if there is no room."""
    node, fixed, inputs = s.stack.nodes[level], s.stack.fixed[level], s.inputs
    for word in range(len(fixed)):
        bits = fixed[word] & ~known[word]
        while bits:
            term, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            size = node["size"]
            node["size"] += inputs.rank[term]
            if node["size"] > node.hi:
                return True
            if node["size"] + 1 >= len(s.path.lane):
                return False
            for i in range(inputs.rank[term]):
                append(s, size + i, term, inputs.first[term] + i)
    return True
