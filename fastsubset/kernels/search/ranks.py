"""The rank of a node's columns, which must not contradict what `offer` will find for any of its models.

Far from the threshold of dependence, every order of the columns agrees. Near it they may not. A set
of single columns is then either of full rank or no model at all, so it is enough to keep the column.
A set of terms stays a model, of a size that is in doubt, so the node allows for every size it may have.
"""

import math

from ..jit import inline, kernel
from ..tableau import MOST_ROUNDING, Tableau, enter, is_real, judge_pivot, make_pivot, rounding, unexplained
from .offer import QR_ERROR
from .sets import count, has_terms
from .state import Search

NOTHING = 2 * QR_ERROR  # a residual norm that the factorisation's own rounding could make or unmake
SURELY_REAL = 1000  # times its rounding
_SURELY_ROUNDING = 1 / 16


@inline
def is_dependent(residual: float, error: float, in_doubt: bool) -> bool:
    """Beyond doubt. After a pivot that is itself in doubt, the estimate of rounding says little."""
    return residual <= NOTHING or not (in_doubt or is_real(residual / _SURELY_ROUNDING, error))


@inline
def is_independent(residual: float, error: float) -> bool:
    """Beyond doubt."""
    return residual > SURELY_REAL * error or residual > 10 * MOST_ROUNDING


@kernel
def pivot_on_fixed(s: Search, level: int, t: Tableau, first: int, end: int) -> int:
    """Pivot on the fixed columns, at `first` to `end`, and set the node's size. Returns how many pivots."""
    node, forced = s.stack.nodes[level], count(s.problem.forced)
    rank = node.spare = 0
    for j in range(first, first + forced):  # `offer` takes these first too, so it judges them alike
        rank += enter(t, rank, j, 0)
    for j in range(first + forced, end):
        residual = math.sqrt(unexplained(t, rank, j))
        error = rounding(t, rank, j, residual)
        if not is_dependent(residual, error, node.spare > 0):
            make_pivot(t, rank, j, 0)
            judge_pivot(t, rank)
            rank += 1
            node.spare += has_terms(s) and not is_independent(residual, error)
        elif not has_terms(s):
            node.hi = -1
    node["size"] = rank - node.spare
    return rank
