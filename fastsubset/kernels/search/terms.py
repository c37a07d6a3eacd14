"""What the tree does differently when columns come in terms.

Branching decides a whole term, with its margins or its dependants. Bounds on sets of single columns
hold for sets of terms too: a model of rank k has the same fit as some k of its columns.
"""

import math

from ...arrays import Floats
from ..jit import kernel
from .blocks import tally_terms, term_of
from .branch import drop_lane, fix_lane, update_matrices
from .sets import has, overlap
from .state import STOP, Search


@kernel
def catch_up(s: Search, level: int) -> None:
    """Fix or drop the lanes whose columns were decided along with the last branch's."""
    stack, node = s.stack, s.stack.nodes[level]
    for k in range(node.m - 1, -1, -1):
        lane = stack.live[level, k]
        column = stack.column[node.frame, lane]
        node.stale |= s.problem.signal[0] == STOP
        if node.stale or has(stack.free[level], column):
            continue
        update_matrices(s, level)
        if has(stack.fixed[level], column):
            fix_lane(s, level, level, lane)
        else:
            drop_lane(s, level, lane)
    node.compound = overlap(stack.free[level], s.problem.compound)


@kernel
def reachable_marks(s: Search, level: int) -> Floats:
    """The board's marks, but -inf at each size that no choice of the free terms adds up to."""
    node, tally, marks = s.stack.nodes[level], s.scratch.tally, s.scratch.marks
    tally_terms(s, level, s.stack.cross[level])
    for size in range(node["size"], node.hi + 1):
        marks[size] = size == node["size"]
    for k in range(node.m):
        term = term_of(s, level, s.stack.live[level, k])
        width, tally[term, 0] = int(tally[term, 0]), 0.0
        for size in range(node.hi, node["size"] + width - 1 if width else node.hi, -1):
            marks[size] += marks[size - width]
    for size in range(node["size"], node.hi + 1):
        marks[size] = s.board.marks[size] if marks[size] else -math.inf
    return marks
