"""Builds a node's matrices afresh from the factor.

G and H square the condition number, so they are only trusted to rule models out, and are first
moved to the safe side of their rounding errors. A little is taken off the diagonal of G and added
to that of H. Each RSS that is derived from them is then a lower bound, however ill-conditioned
the columns are: poor conditioning costs time, never the answer.
"""

import math

from ...arrays import Floats
from ..jit import kernel
from ..simd import LANES, lowest_bit
from ..tableau import Tableau, enter, invert, make_pivot, regress, rounding, unexplained
from ..views import views
from .blocks import decorrelate_terms, has_blocks
from .matrices import cross_products, square_in
from .offer import QR_ERROR, blank_tableau, load_columns
from .perspective import SLACK
from .scaling import scale_for_relaxation
from .sets import count, toggle
from .state import EPS, STOP, Search

_WORN = 1e-8  # the share of a sum of squares that may be left before it is computed afresh
_MOST_INFLATION = 1e11  # H does not track a lane with a greater variance inflation factor
_INVOLVED = 1e-7  # a smaller coefficient is no part of a dependency
_RELAX_FROM = 14  # lanes; with fewer, the whole subtree costs less than preparing the relaxation


@kernel
def _fill_products(s: Search, a: Floats, first: int, end: int, out: Floats, shift: float) -> None:
    """out = a'a over rows `first` to `end`, with its diagonal changed by the share `shift`."""
    for i in range(0, len(out), 4):
        if s.problem.signal[0] != STOP:
            cross_products(a, first, end, i, out)
    for i in range(len(out)):
        out[i, i] *= 1 + shift


@kernel
def _project_fixed(s: Search, level: int, t: Tableau, lanes: int) -> int:
    """Load the node's columns, free ones first, and pivot on the fixed. Returns the response's place."""
    stack, node = s.stack, s.stack.nodes[level]
    load_columns(s, t, 0, stack.free[level])
    lane = 0
    for word in range(len(stack.free[level])):
        bits = stack.free[level, word]
        while bits:
            stack.column[level, lane] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            lane += 1
    response = load_columns(s, t, lanes, stack.fixed[level])
    node["size"] = 0
    for j in range(lanes, response):
        node["size"] += enter(t, node["size"], j, 0)
    return response


@kernel
def _build_gram(s: Search, level: int, t: Tableau, lanes: int, response: int, shift: float) -> None:
    """G and its vectors. A free column that the fixed ones span can add no rank, and gets no live lane."""
    stack, node = s.stack, s.stack.nodes[level]
    a, rank, gram = t.a, node["size"], square_in(stack.grams[level], node.width)
    _fill_products(s, a, rank, len(a), gram, -shift)
    # A single column near the threshold stays, so that `offer` alone has the last word on it.
    margin = 1 if len(s.problem.owner) else 16
    node.m = 0
    for j in range(node.width):
        stack.squares[level, j] = stack.coef[level, j] = stack.variance[level, j] = math.nan
        stack.cross[level, j] = stack.dual[level, j] = stack.pull[level, j] = stack.untracked[level, j] = 0.0
        if j >= lanes:
            continue
        norm = math.sqrt(gram[j, j])
        if not margin * norm > rounding(t, rank, j, norm):
            toggle(stack.free[level], stack.column[level, j])
            continue
        product = 0.0
        for i in range(rank, len(a)):
            product += a[i, j] * a[i, response]
        stack.cross[level, j], stack.squares[level, j] = product, gram[j, j]
        stack.worn[level, j] = _WORN * gram[j, j]
        stack.live[level, node.m] = j
        node.m += 1
    node.rss_fixed = unexplained(t, rank, response) * (1 - shift)
    node.rss_worn = _WORN * node.rss_fixed


@kernel
def _triangulate(s: Search, level: int, t: Tableau) -> tuple[int, int, bool]:
    """Pivot on the untracked lanes, then on the tracked, whose rows `first` to `rank` are returned.

    The last result says that a dependency turned up: its lanes are now untracked, so start again.
    Even a pivot that is mere noise is taken, as only then is the RSS below that of every subset.
    """
    node, squares, untracked = s.stack.nodes[level], s.stack.squares[level], s.stack.untracked[level]
    first = rank = node["size"]
    found = False
    for tracked in range(2):
        first = rank
        for k in range(node.m):
            j = s.stack.live[level, k]
            if (untracked[j] == 0) != tracked or s.problem.signal[0] == STOP:
                continue
            left = unexplained(t, rank, j)
            if left > 4 * QR_ERROR * QR_ERROR and (not tracked or left * _MOST_INFLATION > squares[j]):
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
def _invert_tracked(s: Search, level: int, t: Tableau, first: int, rank: int, shift: float) -> bool:
    """Build H for the tracked lanes. Returns whether some proved too collinear, and are now untracked."""
    stack, width = s.stack, s.stack.nodes[level].width
    inverse, transposed = square_in(stack.inverses[level], width), square_in(s.scratch.matrix, width)
    invert(t, first, rank, inverse)
    for k in range(rank - first):
        for j in range(width):
            transposed[k, j] = 0.0
        for i in range(k + 1):
            transposed[k, t.pivots[first + i]] = inverse[i, k]
    _fill_products(s, transposed, 0, rank - first, inverse, shift)
    found = False
    for i in range(first, rank):
        j = t.pivots[i]
        if not inverse[j, j] * stack.squares[level, j] < _MOST_INFLATION:
            found, stack.untracked[level, j] = True, 1.0
    return found


@kernel
def _build_inverse(s: Search, level: int, t: Tableau, response: int, shift: float) -> None:
    """H and its vectors. An untracked lane is treated as staying in the model, and as free to drop."""
    stack, node = s.stack, s.stack.nodes[level]
    live, untracked = stack.live[level], stack.untracked[level]
    blind = node.m + node["size"] >= len(t.a)  # the columns span everything
    for k in range(node.m):
        untracked[live[k]] = blind
    first = rank = node["size"]
    again = True
    while again and s.problem.signal[0] != STOP:
        first, rank, again = (first, rank, False) if blind else _triangulate(s, level, t)
        again = again or _invert_tracked(s, level, t, first, rank, shift)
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
    node.untracked = node.m - (rank - first)
    node.rss_all = 0.0
    if not blind:
        # Rounding moves the root of a cost by e at most, and 2e√cost <= e² / SLACK + SLACK × cost.
        node.rss_all = unexplained(t, rank, response) - QR_ERROR * QR_ERROR * spread / SLACK
        node.hi = rank if rank < node.hi else node.hi


@kernel
def refresh(s: Search, level: int) -> None:
    """Make a stale node ready, with lanes for its free columns alone. A STOP signal leaves it stale."""
    node, meter = s.stack.nodes[level], s.meter[0]
    lanes = count(s.stack.free[level])
    t = views(blank_tableau(s, lanes + count(s.stack.fixed[level]) + 1))
    shift = 8 * EPS * (lanes + len(t.a))
    node.width = (lanes + LANES - 1) & -LANES
    node.frame = node.gram_at = node.inverse_at = level
    node.gram_owes = node.inverse_owes = -1
    node.threshold = 0.0
    response = _project_fixed(s, level, t, lanes)
    _build_gram(s, level, t, lanes, response, shift)
    _build_inverse(s, level, t, response, shift)
    if has_blocks(s, level):
        decorrelate_terms(s, level)
    if node.m - node.untracked >= _RELAX_FROM and node.hi > node["size"] + 2:
        scale_for_relaxation(s, level)
    node.stale = s.problem.signal[0] == STOP
    meter.upkeep += refresh_work(s, lanes)
    node.since = meter.work


@kernel
def refresh_work(s: Search, lanes: int) -> int:
    return (3 * len(s.problem.r) + 6 * lanes) * (lanes + 16) * (lanes + 16) // LANES
