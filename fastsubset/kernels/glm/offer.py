"""Fits of single models. Every reported deviance comes from `offer`."""

import math

from ..compiler.jit import call_at, cold, kernel
from ..compiler.simd import VECTOR
from ..tree.incumbents import is_best, record
from ..tree.offer import fit, shed_idle_term
from ..tree.sets import count, difference, has_rules, has_terms, toggle
from ..tree.state import EPS, FITTED, SCREEN, STOP, Set
from .columns import list_columns, with_intercept
from .fits import approach, is_above, keep_as_guess, minimise
from .likelihood import evaluate, step_moments
from .newton import lower_bound, solve
from .products import accumulate, add_multiple, copy, dot, multiply, project
from .state import GlmSearch

_WORN = 1e-6  # of a column's squares: if the model leaves less, it is not scanned


@cold
def _list_pivots(s: GlmSearch, columns: Set) -> int:
    """List a model's independent columns in `members`, after shedding idle terms. −1 if it is not allowed."""
    if not len(s.rows.reduced):
        return list_columns(columns, s.members[0])
    shedding = True
    while True:
        rank, aliased, _, _ = fit(s.tree, columns)
        if aliased and not has_terms(s.tree):
            return -1
        if not (aliased and shedding):
            break
        shedding = shed_idle_term(s.tree, columns, rank)
    scratch = s.tree.scratch
    difference(scratch.sets[0], columns, columns)
    for i in range(rank):
        toggle(scratch.sets[0], scratch.positions[scratch.tableau.pivots[i]])
    return list_columns(scratch.sets[0], s.members[0])


@kernel
def offer(s: GlmSearch, columns: Set) -> None:
    """Fit a set of whole terms with their margins, and make it an incumbent if it is good enough."""
    kept, rows = s.tree.incumbents, s.rows
    if is_best(kept, columns, count(columns)):
        return
    if has_rules(s.tree) and not call_at(s.tree.inputs.rules.code[SCREEN], (s.tree, 0, columns)):
        return
    size = _list_pivots(s, columns)
    if not 0 <= size < len(kept.proved):
        return
    listed, cutoff = with_intercept(s, size), kept.proved[size] * rows.unit
    if cutoff < 0 or (cutoff < rows.unit and is_above(s, listed, cutoff)):
        return
    deviance = minimise(s, listed)
    if deviance >= 0:
        keep_as_guess(s)
        if len(s.tree.inputs.rules.signs) and not call_at(
            s.tree.inputs.rules.code[FITTED], (s, columns, size)
        ):
            return
        perfect = deviance <= kept.perfect[0] * kept.perfect[0] * rows.unit
        share = 0.0 if perfect else deviance / rows.unit if size else 1.0
        record(kept, columns, size, share, math.sqrt(share))
    else:
        s.fit.state[0].failed += 1


@cold
def linearise(s: GlmSearch, columns: Set) -> None:
    """Leave the fit near an allowed model's, with the working weights of Newton's method."""
    approach(s, with_intercept(s, max(_list_pivots(s, columns), 0)), math.inf)
    evaluate(s, 0.0, 0.0)


@kernel
def _bound_with(s: GlmSearch, column: int) -> float:
    """On the deviance of the fit's columns and one more, from Newton's step for them all."""
    f, z, n, size = s.fit, s.rows.x[column], len(s.fit.eta), s.fit.state[0].count
    weighted, change, products, along = f.scratch[0], f.scratch[1], f.spare[0], f.spare[1]
    multiply(z, f.weights, weighted)
    project(s, size, weighted, products)
    squares = dot(z, weighted, n)
    pivot = squares - solve(s, products, along)
    s.tree.meter[0].work += (2 * size + 8) * n // VECTOR + size * size // 2
    if not pivot > _WORN * squares:
        return 0.0
    coef = (dot(z, f.residuals, n) - dot(products, f.step, size)) / pivot
    for k in range(size):
        along[k] *= -coef
    copy(f.change, change, n)
    add_multiple(change, z, coef, n)
    accumulate(s, size, along, change)
    s.guess[column] = coef
    slack = (f.state[0].doubt + 64 * EPS) * squares * abs(coef) * math.sqrt(s.rows.unit / pivot)
    return float(lower_bound(s, step_moments(s, change)) - slack)


@kernel
def scan(s: GlmSearch, level: int) -> None:
    """At a node with room for one more column: drop each that cannot reach the cutoff."""
    stack, node = s.tree.stack, s.tree.stack.nodes[level]
    if not approach(s, with_intercept(s, list_columns(stack.fixed[level], s.members[0])), math.inf)[0] >= 0:
        return
    cutoff = s.tree.incumbents.cutoffs[node.hi] * s.rows.unit
    for k in range(list_columns(stack.free[level], s.members[1])):
        column = s.members[1, k]
        if s.tree.inputs.signal[0] == STOP:
            return
        if s.single[column] and _bound_with(s, column) > cutoff:
            toggle(stack.free[level], column)
