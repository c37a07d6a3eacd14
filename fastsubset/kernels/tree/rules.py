"""The rules between terms that margins cannot express: conflicts, and the signs of coefficients.

Rules only remove models, so every bound of the tree stays valid. These kernels refuse the models that break
one, and use the rules to close nodes sooner. A search calls them by their addresses, which `link` gives, so
one that has no rules does not compile them.
"""

import math

from ..compiler.jit import address_of, inline, kernel, typed_once
from ..compiler.simd import count_bits, lowest_bit
from ..compiler.views import views
from ..tolerances import NO_SIGN
from .offer import QR_ERROR, blank_tableau, fit
from .sets import count, difference, has, toggle, union
from .signs import hand_down, has_wrong_sign, narrow_by_signs
from .state import ADMITS, NARROW, SCREEN, STEER, Search, Set


@kernel
def has_conflict(s: Search, columns: Set) -> bool:
    conflicts, found = s.inputs.rules.conflicts, 0
    for word in range(len(columns) * (len(conflicts) > 0)):
        bits = columns[word]
        while bits and not found:
            rivals, bits = conflicts[64 * word + lowest_bit(bits)], bits & bits - 1
            for other in range(len(columns)):
                found |= rivals[other] & columns[other]
    return found != 0


@kernel
def _most_together(s: Search, free: Set) -> int:
    """At least as many of these columns as a model can hold: the number of cliques that cover them."""
    conflicts, left, joining, cliques = s.inputs.rules.conflicts, s.scratch.sets[0], s.scratch.sets[1], 0
    union(left, free, free)
    for first in range(len(left)):
        while left[first]:
            union(joining, left, left)
            cliques += 1
            for word in range(first, len(left)):
                while joining[word]:
                    column = 64 * word + lowest_bit(joining[word])
                    toggle(left, column)
                    for other in range(word, len(left)):
                        joining[other] &= conflicts[column, other] & left[other]
    return cliques


@inline
def _drop_rivals(s: Search, level: int) -> None:
    fixed, free = s.stack.fixed[level], s.stack.free[level]
    for word in range(len(fixed)):
        bits = fixed[word]
        while bits:
            difference(free, free, s.inputs.rules.conflicts[64 * word + lowest_bit(bits)])
            bits &= bits - 1


def _narrow(s: Search, level: int) -> bool:
    """Take out of a node the free columns and the sizes that the rules forbid. Returns whether any column."""
    node, fixed, free = s.stack.nodes[level], s.stack.fixed[level], s.stack.free[level]
    before, conflicting = count(free), len(s.inputs.rules.conflicts) > 0
    if conflicting:
        _drop_rivals(s, level)
        node.hi = min(node.hi, count(fixed) + _most_together(s, free))
        s.meter[0].work += 4 * before * len(free)
    if len(s.stack.sweeps) and node.lo <= node.hi:
        narrow_by_signs(s, level)
    return count(free) < before


def _steer(s: Search, level: int) -> bool:
    """Before a branch: favour, in `scratch.cost`, the lanes that are in conflict with free ones."""
    stack, node, conflicts = s.stack, s.stack.nodes[level], s.inputs.rules.conflicts
    if len(stack.sweeps):
        hand_down(s, level)
    urgency = node.rss_fixed * (s.incumbents.cutoffs[node.hi] == math.inf)
    for k in range(node.leads * (len(conflicts) > 0)):
        lane, rivals = stack.live[level, k], 0
        for word in range(len(stack.free[level])):
            rivals += count_bits(conflicts[stack.column[node.frame, lane], word] & stack.free[level, word])
        s.scratch.cost[lane] += urgency * rivals
    return True


def _screen(s: Search, level: int, columns: Set) -> bool:
    """Whether one of a node's models may keep the rules, as far as can be told without a fit."""
    return not (has_conflict(s, columns) or (len(s.stack.sweeps) > 0 and has_wrong_sign(s, level, columns)))


@inline
def has_aliased_sign(s: Search, columns: Set, rank: int) -> bool:
    """Whether a model's other columns span one that has a sign."""
    signs, rest = s.inputs.rules.signs, s.scratch.sets[1]
    for column in range(len(signs) * (rank < count(columns))):
        if signs[column] and has(columns, column):
            union(rest, columns, columns)
            toggle(rest, column)
            if fit(s, rest)[0] >= rank:
                return True
    return False


def _admits(s: Search, columns: Set, rank: int, error: float) -> bool:
    """After `fit`: whether a model keeps the rules. A coefficient that is zero or aliased has no sign."""
    signs = s.inputs.rules.signs
    if len(signs) and rank < count(columns):  # the search for idle terms has spoilt it
        fit(s, columns)
    t = views(blank_tableau(s, len(s.inputs.columns.r), count(columns) + 1))
    for i in range(rank * (len(signs) > 0)):
        sign = signs[s.scratch.positions[t.pivots[i]]]
        if sign and sign * t.coef[i] <= NO_SIGN * error / QR_ERROR:
            return False
    return not (has_aliased_sign(s, columns, rank) or has_conflict(s, columns))


_narrow_at, _steer_at = address_of(_narrow), address_of(_steer)
_screen_at, _admits_at = address_of(_screen), address_of(_admits)


@typed_once
def link(search: Search) -> None:
    """Fill in the addresses, which hold for this process."""
    s = views(search)
    code, columns = s.inputs.rules.code, s.scratch.sets[0]
    code[NARROW], code[STEER] = _narrow_at(s, 0), _steer_at(s, 0)
    code[SCREEN], code[ADMITS] = _screen_at(s, 0, columns), _admits_at(s, columns, 0, 0.0)
