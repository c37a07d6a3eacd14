"""Builds H, the inverse of a node's G, for those lanes that are far enough from any dependency."""

from ..jit import kernel
from ..tableau import Tableau, invert, make_pivot, regress, unexplained
from .matrices import fill_products, square_in
from .offer import QR_ERROR
from .perspective import SLACK
from .ranks import NOTHING
from .state import STOP, Search

_INVOLVED = 1e-7  # a smaller coefficient is no part of a dependency


@kernel
def _triangulate(s: Search, level: int, t: Tableau, rank: int, most: float) -> tuple[int, int, bool]:
    """Pivot on the untracked lanes, then on the tracked, whose rows `first` to `rank` are returned.

    The last result says that a dependency turned up: its lanes are now untracked, so start again.
    Even a pivot that is mere noise is taken, as only then is the RSS below that of every subset.
    """
    node, squares, untracked = s.stack.nodes[level], s.stack.squares[level], s.stack.untracked[level]
    first, found = rank, False
    for tracked in range(2):
        first = rank
        for k in range(node.m):
            j = s.stack.live[level, k]
            if (untracked[j] == 0) != tracked or s.problem.signal[0] == STOP:
                continue
            left = unexplained(t, rank, j)
            if left > NOTHING * NOTHING and (not tracked or left * most > squares[j]):
                make_pivot(t, rank, j, 0)
                rank += 1
            elif tracked:
                found, untracked[j] = True, 1.0
                regress(t, rank, j)
                for i in range(first, rank):
                    if t.coef[i] * t.coef[i] * squares[t.pivots[i]] > _INVOLVED * _INVOLVED * squares[j]:
                        untracked[t.pivots[i]] = 1.0
    return first, rank, found


@kernel
def _invert_tracked(
    s: Search, level: int, t: Tableau, first: int, rank: int, shift: float, most: float
) -> bool:
    """Build H for the tracked lanes. Returns whether some proved too collinear, and are now untracked."""
    stack, width = s.stack, s.stack.nodes[level].width
    inverse, transposed = square_in(stack.inverses[level], width), square_in(s.scratch.matrix, width)
    invert(t, first, rank, inverse)
    for k in range(rank - first):
        for j in range(width):
            transposed[k, j] = 0.0
        for i in range(k + 1):
            transposed[k, t.pivots[first + i]] = inverse[i, k]
    fill_products(s, transposed, 0, rank - first, inverse, shift, True)
    found = False
    for i in range(first, rank):
        j = t.pivots[i]
        if not inverse[j, j] * stack.squares[level, j] < most:
            found, stack.untracked[level, j] = True, 1.0
    return found


@kernel
def build_inverse(
    s: Search, level: int, t: Tableau, fixed: int, response: int, shift: float, most: float
) -> None:
    """H and its vectors. An untracked lane is treated as staying in the model, and as free to drop.

    The tableau has `fixed` pivots. A lane with a variance inflation factor above `most` is not tracked.
    """
    stack, node = s.stack, s.stack.nodes[level]
    live, untracked = stack.live[level], stack.untracked[level]
    blind = node.m + fixed >= len(t.a) or not most  # the columns span everything, or H is not wanted
    for k in range(node.m if blind else 0):
        untracked[live[k]] = 1.0
    first = rank = fixed
    again = True
    while again and s.problem.signal[0] != STOP:
        first, rank, again = (first, rank, False) if blind else _triangulate(s, level, t, fixed, most)
        again = again or _invert_tracked(s, level, t, first, rank, shift, most)
    if s.problem.signal[0] == STOP:
        return
    regress(t, rank, response)
    inverse, spread = square_in(stack.inverses[level], node.width), 0.0
    for i in range(first, rank):
        stack.coef[level, t.pivots[i]] = t.coef[i] * (1 - SLACK)
        spread += t.coef[i] * t.coef[i] * stack.squares[level, t.pivots[i]]
    for k in range(node.m):
        j = live[k]
        if untracked[j]:
            inverse[j, j], stack.coef[level, j] = 1.0, 0.0
        stack.variance[level, j] = inverse[j, j]
    node.untracked = node.m - (rank - first) + node.spare
    if not blind:
        # Rounding moves the root of a cost by e at most, and 2e√cost <= e² / SLACK + SLACK × cost.
        node.rss_all = unexplained(t, rank, response) - QR_ERROR * QR_ERROR * spread / SLACK
        node.hi = rank if rank < node.hi else node.hi
