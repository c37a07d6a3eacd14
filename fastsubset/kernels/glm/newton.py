"""Newton's method for one model, at any conditioning and under separation.

The normal equations square the condition number, so a column that the earlier ones nearly explain is replaced
by its residual, computed on the rows. If that is only rounding, the column is idle for this step. So it is
with a direction in which all the rows that it moves have settled.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline, kernel
from ..compiler.simd import VECTOR, larger, load, ramp, splat, store, total, where
from ..tree.state import EPS
from .likelihood import TINY, Moments, divergence, evaluate, step_moments
from .products import accumulate, add_multiple, column_at, copy, cross_products, dot, fill, multiply, project
from .state import DATA, RESIDUAL, GlmSearch

NO_STEP = (math.nan,) * 5
# A pivot has lost too many digits below these shares of its diagonal, and of all that cancelled in it.
_WORN, _WORN_IN_ALL = 1e-7, 1e-10
_MOST_REPAIRS = 8
_MOST_BLUR = 1e-3
_LARGEST_GUESS = 1e6  # in eta; cancellation would cost digits
_BACK, _SHORTEST_GUESS, _SHORTEST_STEP, _LONGEST_STEP = 0.3, 0.01, 1e-40, 32
_ENOUGH, _RUNNING_OFF = 0.2, 1.22  # gains, as shares of the promise; a separated row's is 2 (1 − 1 / e)


@kernel
def begin(s: GlmSearch, count: int, good: float, settled: float) -> None:
    """Take up the columns in `which`, at the guess if that has a `good` deviance.

    Otherwise go back from it towards the null model while that gains. With `good` zero, start there.
    """
    f, rows, n, size = s.fit, s.rows, len(s.fit.eta), 0.0
    f.state[0].count = count
    for k in range(count):
        fill(f.mixture[k], count, 0.0)
        f.mixture[k, k], f.kind[k], f.coef[k] = 1.0, DATA, 0.0 if k else rows.level
        f.step[k] = s.guess[f.which[k]] - f.coef[k]
        size += abs(f.step[k])
    copy(rows.offset, f.eta, n)
    accumulate(s, rows.intercept, f.coef, f.eta)
    fill(f.change, n, 0.0)
    length = 1.0 * (good > 0 and size * rows.one < _LARGEST_GUESS)
    accumulate(s, count if length else 0, f.step, f.change)
    s.tree.meter[0].work += count * n // VECTOR
    best = evaluate(s, length, settled)
    if length and not best <= good:
        while length > _SHORTEST_GUESS and not evaluate(s, length * _BACK, settled) >= best:
            length, best = length * _BACK, f.state[0].deviance
        length *= best < rows.unit
        evaluate(s, length, settled)
    add_multiple(f.eta, f.change, length, n)
    for k in range(count):
        f.coef[k] += length * f.step[k] if length else 0.0


@inline
def _rounding(s: GlmSearch, k: int) -> float:
    noise = s.rows.noise[s.fit.which[k]]
    for j in range(k if s.fit.kind[k] != DATA else 0):
        noise += abs(s.fit.mixture[k, j]) * s.rows.noise[s.fit.which[j]]
    return float(noise)


@cold
def _pulls(s: GlmSearch, k: int, noise: float) -> bool:
    """Whether a column of next to no weight still has a gradient, from rows far on their wrong side."""
    f, squares, gradient = s.fit, splat(0.0), 0.0
    for c in range(0, len(f.eta), VECTOR):
        squares += load(f.residuals, c) * load(f.residuals, c) / larger(load(s.rows.weights, c), TINY)
    for j in range(k + 1):
        gradient += f.factor[k, j] * f.gradient[j]
    return bool(abs(gradient) > 4 * noise * math.sqrt(total(squares)))


@kernel
def _eliminate(s: GlmSearch) -> bool:
    """Factor the cross-products. Returns whether any column is worn."""
    f, state, worn = s.fit, s.fit.state[0], False
    count, mean_weight = state.count, state.information * s.rows.one * s.rows.one
    state.blur, state.doubt = s.rows.blur, 0.0
    for k in range(count):
        copy(f.gram[k], f.factor[k], count)
    for k in range(count):
        row, noise = f.factor[k], _rounding(s, k)
        pivot, row[k], f.inverse_pivots[k], f.worn[k] = row[k], 1.0, 0.0, False
        cancelled, spread = 0.0, mean_weight
        if f.kind[k] == DATA:  # a huge value takes its share of the rounding with it when its row settles
            spread = min(spread, f.gram[k, k] + s.rows.centre[f.which[k]] ** 2 * mean_weight)
        rounding = noise * noise * spread
        for j in range(k + 1):
            cancelled += row[j] * row[j] * f.gram[j, j]
        sound = pivot >= max(_WORN * f.gram[k, k], _WORN_IN_ALL * cancelled)
        if (pivot if sound else f.gram[k, k]) <= rounding and not _pulls(s, k, noise):
            state.blur += noise
        elif not (sound and pivot > 0):
            f.worn[k] = worn = True
        else:
            f.inverse_pivots[k] = 1 / pivot
            state.doubt += 64 * EPS * cancelled / pivot
            if f.kind[k] == RESIDUAL:
                state.blur += min(math.sqrt(rounding / pivot), _MOST_BLUR)
            for i in range(k + 1, count):
                ratio = -row[i] * f.inverse_pivots[k]
                add_multiple(f.factor[i], row, ratio, count)
                f.factor[i, k] = ratio
        for i in range(k + 1, count if f.inverse_pivots[k] == 0 else 0):
            f.factor[i, k] = 0.0
        for c in range(k & -VECTOR, count, VECTOR):
            store(row, c, where(ramp() <= k - c, load(row, c), 0.0))
    s.tree.meter[0].work += count * count * (count + 16) // VECTOR
    return worn


@cold
def _replace_worn(s: GlmSearch) -> None:
    f, count = s.fit, s.fit.state[0].count
    for k in range(count):
        if f.worn[k]:
            copy(column_at(s, k), f.columns[k], len(f.eta))
            accumulate(s, k, f.factor[k], f.columns[k])
            for j in range(k):
                add_multiple(f.mixture[k], f.mixture[j], f.factor[k, j], count)
            f.kind[k], f.gradient[k] = RESIDUAL, dot(f.columns[k], f.residuals, len(f.eta))
            multiply(f.columns[k], f.weights, f.scratch[0])
            project(s, count, f.scratch[0], f.gram[k])
            for j in range(k):
                f.gram[j, k] = f.gram[k, j]
            s.tree.meter[0].work += 3 * count * len(f.eta) // VECTOR


@kernel
def solve(s: GlmSearch, right: Floats, out: Floats) -> float:
    """out = gram⁻¹ × right, and zero in the idle places. Returns their product."""
    f, product = s.fit, 0.0
    fill(out, f.state[0].count + 1, 0.0)
    for k in range(f.state[0].count):
        along = dot(f.factor[k], right, k + 1)
        add_multiple(out, f.factor[k], along * f.inverse_pivots[k], k + 1)
        product += along * along * f.inverse_pivots[k]
    return product


@kernel
def add_unmixed(s: GlmSearch, coef: Floats, count: int, factor: float, out: Floats) -> None:
    """Add a multiple of the columns' coefficients to those of the data's columns."""
    for k in range(count):
        if s.fit.kind[k] == DATA:
            out[k] += coef[k] * factor
        else:
            add_multiple(out, s.fit.mixture[k], coef[k] * factor, k + 1)


@kernel
def find_step(s: GlmSearch) -> Moments:
    """Newton's, for the weights as they are. Returns the moments of its shift, or NO_STEP."""
    f, state, n = s.fit, s.fit.state[0], len(s.fit.eta)
    count, repairs = state.count, 0
    state.steps += 1
    s.tree.meter[0].work += (count + 8) * (count + 2) * (n + 32) // (2 * VECTOR)
    cross_products(s, count, f.weights, f.gram)
    project(s, count, f.residuals, f.gradient)
    while _eliminate(s):
        _replace_worn(s)
        repairs += 1
        if repairs == _MOST_REPAIRS:
            return NO_STEP
    state.decrement = solve(s, f.gradient, f.step)
    fill(f.change, n, 0.0)
    accumulate(s, count, f.step, f.change)
    return step_moments(s, f.change)


@kernel
def lower_bound(s: GlmSearch, moments: Moments) -> float:
    """On the deviance, from a shift that makes the residuals orthogonal to the columns.

    A row with a huge value can take up all the others' pull by leaving its range by less than rounding.
    """
    state = s.fit.state[0]
    slack = state.blur * state.live + state.doubt * math.sqrt(moments[0] * s.rows.unit) + s.rows.perfect
    bound = state.live - divergence(moments, 1.0) - slack
    return float(bound if bound > 0 and moments[4] > state.doubt - 1 else 0.0)


@kernel
def take_step(s: GlmSearch, least: float, settled: float) -> bool:
    """Shorten it until it gains, or lengthen it while rows that it would settle go on gaining."""
    f, state, length = s.fit, s.fit.state[0], 1.0
    before = state.deviance
    allowed = before * (1 + 64 * EPS) + 256 * EPS * math.sqrt(before * s.rows.counted) + s.rows.perfect
    while not evaluate(s, length, settled) <= allowed - _ENOUGH * length * state.decrement:
        length *= _BACK
        if length < _SHORTEST_STEP:
            evaluate(s, 0.0, settled)
            return False
    if length == 1 and least < -0.5 and before - state.deviance > _RUNNING_OFF * state.decrement:
        before = state.deviance
        while length < _LONGEST_STEP and evaluate(s, 2 * length, settled) < before:
            length, before = 2 * length, state.deviance
        if state.deviance != before:
            evaluate(s, length, settled)
    add_multiple(f.eta, f.change, length, len(f.eta))
    add_unmixed(s, f.step, state.count, length, f.coef)
    return True
