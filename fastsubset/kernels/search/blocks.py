"""Sharper bounds where lanes can only leave a term at a time.

They count a term's lanes as its size, so they are for nodes in which no lane is untracked.
"""

from ...arrays import Floats
from ..jit import inline, kernel
from ..simd import LANES, load, store
from .matrices import square_in
from .state import STOP, Search


@inline
def has_blocks(s: Search, level: int) -> bool:
    return bool(s.stack.nodes[level].compound) and not s.stack.nodes[level].untracked


@inline
def term_of(s: Search, level: int, lane: int) -> int:
    return int(s.problem.owner[s.stack.column[s.stack.nodes[level].frame, lane]])


@kernel
def tally_terms(s: Search, level: int, values: Floats) -> None:
    """Leave in `scratch.tally` each live term's number of lanes, and the sum of its lanes' values."""
    node, live, tally = s.stack.nodes[level], s.stack.live[level], s.scratch.tally
    for k in range(node.m):
        term = term_of(s, level, live[k])
        tally[term, 0] = tally[term, 1] = 0.0
    for k in range(node.m):
        term = term_of(s, level, live[k])
        tally[term, 0] += 1
        tally[term, 1] += values[live[k]]


@kernel
def pool(s: Search, level: int, values: Floats, mean: bool) -> None:
    """Give each live lane the sum, or the mean, of its term's values."""
    tally_terms(s, level, values)
    for k in range(s.stack.nodes[level].m):
        lane = s.stack.live[level, k]
        tally = s.scratch.tally[term_of(s, level, lane)]
        values[lane] = tally[1] / tally[0] if mean else tally[1]


@kernel
def decorrelate_terms(s: Search, level: int) -> None:
    """Change the basis of each term in a refreshed H, so that its lanes' drop costs add up to the term's.

    The dummies of one factor are strongly correlated in H, which would make the perspective bound weak.
    """
    node, live, coef = s.stack.nodes[level], s.stack.live[level], s.stack.coef[level]
    inverse = square_in(s.stack.inverses[level], node.width)
    for k in range(node.m):
        j = live[k]
        s.stack.variance[level, j] = inverse[j, j]
        for later in range(k + 1, node.m):
            i = live[later]
            if term_of(s, level, i) != term_of(s, level, j) or s.problem.signal[0] == STOP:
                continue
            factor = inverse[i, j] / inverse[j, j]
            coef[i] -= factor * coef[j]
            for c in range(0, node.width, LANES):
                store(inverse[i], c, load(inverse[i], c) - load(inverse[j], c) * factor)
            for row in range(node.width):
                inverse[row, i] -= factor * inverse[row, j]
