"""The signs of coefficients in logistic and Poisson models. They are called by address: see tree/rules.py.

A pull on a lane lowers the bound of drops.py by twice itself times the model's coefficient. For a dropped
column that is zero. For one that may stay, it lowers nothing if the pull is against the column's sign. So a
lane whose coefficient is wrong can count as dropped, for as long as its pull is wrong too.
"""

import math

from ..compiler.jit import address_of, inline, typed_once
from ..compiler.views import views
from ..tolerances import NO_SIGN, NO_SLOPE
from ..tree.rules import has_aliased_sign
from ..tree.sets import has
from ..tree.state import FITTED, PULL, Set
from .drops import drop_lane, find_pulls
from .likelihood import evaluate
from .newton import add_unmixed, find_step
from .products import copy, fill
from .state import COEF, VARIANCE, GlmSearch

_NO_PART = 1e-7  # of the largest part in a separating combination


@inline
def _is_separating(s: GlmSearch, idle: int) -> bool:
    """Whether a column with a sign is part of an idle place's combination, so has no finite coefficient."""
    f, parts, largest, signed = s.fit, s.fit.spare[0], 0.0, 0.0
    fill(parts, f.state[0].count, 0.0)
    add_unmixed(s, f.factor[idle], idle + 1, 1.0, parts)
    for k in range(s.rows.intercept, idle + 1):
        largest = max(largest, abs(parts[k]))
        signed = max(signed, abs(parts[k] * s.tree.inputs.rules.signs[f.which[k]]))
    return signed > _NO_PART * largest


def _has_its_signs(s: GlmSearch, columns: Set, size: int) -> bool:
    """After `minimise`."""
    f, signs, coef, squares = s.fit, s.tree.inputs.rules.signs, s.fit.spare[1], 0.0
    count, vanishing = f.state[0].count, False
    copy(f.coef, coef, count)
    add_unmixed(s, f.step, count, 1.0, coef)
    for k in range(count):
        squares += coef[k] * coef[k]
        vanishing |= f.inverse_pivots[k] * s.rows.faint > 1
    if vanishing:  # the fit may have converged before the separated rows were left out
        evaluate(s, 0.0, s.rows.faint)
        find_step(s)
    least = NO_SIGN * math.sqrt(squares) + NO_SLOPE / s.rows.one
    for k in range(s.rows.intercept, count):
        if signs[f.which[k]] and not signs[f.which[k]] * coef[k] > least:
            return False
        if f.inverse_pivots[k] == 0 and _is_separating(s, k):
            return False
    return not has_aliased_sign(s.tree, columns, size)


@inline
def _most_wrong(s: GlmSearch, level: int, first: int) -> int:
    """The lane of a node's column that would cost most to bring to its sign; or -1."""
    a, place, stack, worst, most = s.anchors, s.places[level], s.tree.stack, -1, 0.0
    now, signs = a.by_depth[place.slot, place.depth], s.tree.inputs.rules.signs
    for column in range(len(signs)):
        if signs[column] and (has(stack.fixed[level], column) or has(stack.free[level], column)):
            lane = a.lane[place.slot, column]
            wrong = now[COEF, lane] * signs[column] < 0 and a.tangled[place.slot, place.used, lane] == 0
            for depth in range(first, (place.depth + 1) * wrong):
                wrong &= a.dropped[place.slot, depth] != lane
            if wrong and now[COEF, lane] ** 2 > most * now[VARIANCE, lane]:
                worst, most = lane, now[COEF, lane] ** 2 / now[VARIANCE, lane]
    s.tree.meter[0].work += len(signs)
    return int(worst)


def _pull_wrong_signs(s: GlmSearch, level: int) -> bool:
    """Add lanes with the wrong sign to an anchored node's drops. The caller must take the depth back."""
    a, place, pulls, signs = s.anchors, s.places[level], s.fit.spare[0], s.tree.inputs.rules.signs
    first, going = place.depth + 1, True
    while going:
        depth, lane = place.depth, _most_wrong(s, level, first)
        if lane >= 0:
            drop_lane(s, level, lane)
        going = place.depth > depth
    while place.depth >= first:
        find_pulls(s, level, pulls)
        sound = True
        for depth in range(first, place.depth + 1):
            sound &= pulls[depth] * signs[a.column[place.slot, a.dropped[place.slot, depth]]] <= 0
        if sound:
            return True
        place.depth -= 1
    return False


_has_its_signs_at, _pull_wrong_signs_at = address_of(_has_its_signs), address_of(_pull_wrong_signs)


@typed_once
def link_signs(search: GlmSearch) -> None:
    """Fill in the addresses, which hold for this process."""
    s = views(search)
    code = s.tree.inputs.rules.code
    code[FITTED], code[PULL] = _has_its_signs_at(s, s.candidate, 0), _pull_wrong_signs_at(s, 0)
