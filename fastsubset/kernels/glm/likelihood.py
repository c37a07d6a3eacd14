"""The deviance, and what it costs a lower bound to shift the means.

For any means m whose residuals are orthogonal to a model's columns, and any fit μ in their span,

    the model's deviance >= the deviance at μ − 2 KL(m, μ),

where KL sums mean × h(u) over each row's successes and failures, u is the shift as a share of the mean,
and h(u) = (1 + u) log(1 + u) − u. With v = min(u, 1), for every u >= −1,

    2 h(u) <= u² (1 − v / 3 + v² / 6 + max(−v, 0)³ / 2).

So four sums bound KL for every multiple of a shift, with no logarithm.

A row is settled once its mean is very close to a response of 0 or 1. It is then left out, which can only
lower a deviance, and is what a separated row does in the limit.
"""

import math

from ...arrays import Floats
from ..compiler.elementary import exponential, logarithm
from ..compiler.jit import inline, kernel
from ..compiler.simd import VECTOR, larger, largest, load, magnitude, smaller, splat, store, total, where
from .state import BINARY, POISSON, GlmSearch

_FAR = 300.0  # beyond this linear predictor the deviance is a straight line, or out of the question
_LEAST_MEAN = 1e-17  # of the response; a smaller one changes no residual
TINY, _HUGE = 1e-290, 1e290
_ENDLESS = 1e40  # failures, which make a binomial row a Poisson one

Moments = tuple[float, float, float, float, float]  # the four sums, and the least u
Sums = tuple[Floats, Floats, Floats, Floats, Floats]


@inline
def _misfit(observed: Floats, expected: Floats) -> Floats:
    """Half the Poisson deviance, in a form that large counts cost no digits."""
    ratio = expected / larger(observed, TINY)
    half: Floats = where(observed > 0, observed * (ratio - 1.0 - logarithm(ratio)), expected)
    return half


@inline
def _row_fit(s: GlmSearch, c: int, eta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The expected successes and failures, the residuals, and half the deviance."""
    prior, yes, no = load(s.rows.weights, c), load(s.rows.successes, c), load(s.rows.failures, c)
    near = larger(smaller(eta, _FAR), -_FAR)
    beyond = larger(yes * (near - eta), no * (eta - near))
    if s.rows.family == POISSON:
        mean = prior * exponential(near)
        return mean, splat(_ENDLESS), yes - mean, _misfit(yes, mean) + beyond
    odds = exponential(near)
    fails = 1.0 / (1.0 + odds)
    succeeds = odds * fails
    if s.rows.family == BINARY:
        right, wrong = where(yes > 0, succeeds, fails), where(yes > 0, fails, succeeds)
        half = prior * where(wrong < 1e-8, wrong * (1.0 + wrong * 0.5), 0.0 - logarithm(right))
    else:
        half = _misfit(yes, prior * succeeds) + _misfit(no, prior * fails)
    return prior * succeeds, prior * fails, yes * fails - no * succeeds, half + beyond


@kernel
def evaluate(s: GlmSearch, length: float, settled: float) -> float:
    """Go this far along the change, but leave eta alone. Returns the deviance."""
    f, whole = s.fit, splat(0.0)
    live = information = squares = whole
    for c in range(0, len(f.eta), VECTOR):
        yes, no, residual, half = _row_fit(s, c, load(f.eta, c) + load(f.change, c) * length)
        seen, missed = load(s.rows.successes, c), load(s.rows.failures, c)
        matters = where(
            smaller(where(seen > 0, _HUGE, yes), where(missed > 0, _HUGE, no)) > settled, 1.0, 0.0
        )
        per_success = 1.0 / larger(yes, seen * _LEAST_MEAN + TINY)
        per_failure = 1.0 / larger(no, missed * _LEAST_MEAN + TINY)
        weight = matters / (per_success + per_failure)
        store(f.per_success, c, per_success * matters)
        store(f.per_failure, c, per_failure * matters)
        store(f.residuals, c, residual * matters)
        store(f.weights, c, weight)
        whole, live = whole + half, live + half * matters
        information, squares = information + weight, squares + weight * weight
    state = f.state[0]
    state.deviance, state.live, state.information = 2 * total(whole), 2 * total(live), total(information)
    state.typical = total(squares) / (state.information + TINY)
    s.tree.meter[0].work += 40 * len(f.eta) // VECTOR
    return float(state.deviance)


@inline
def no_sums() -> Sums:
    zero = splat(0.0)
    return zero, zero, zero, zero, zero


@inline
def _add_side(sums: Sums, shift: Floats, per_mean: Floats) -> Sums:
    u = shift * per_mean
    square, v = shift * u, smaller(u, 1.0)
    cube = square * v
    fourth = cube * v
    return (
        sums[0] + square,
        sums[1] + cube,
        sums[2] + fourth,
        sums[3] - fourth * smaller(u, 0.0),
        smaller(sums[4], u),
    )


@inline
def add_rows(sums: Sums, shift: Floats, per_success: Floats, per_failure: Floats) -> Sums:
    return _add_side(_add_side(sums, shift, per_success), 0.0 - shift, per_failure)


@inline
def moments_of(sums: Sums) -> Moments:
    return total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3]), -largest(magnitude(sums[4]))


@kernel
def step_moments(s: GlmSearch, change: Floats) -> Moments:
    """Of the shift in the means that the working weights make of a change in eta."""
    f, sums = s.fit, no_sums()
    for c in range(0, len(change), VECTOR):
        sums = add_rows(
            sums, load(change, c) * load(f.weights, c), load(f.per_success, c), load(f.per_failure, c)
        )
    s.tree.meter[0].work += 10 * len(change) // VECTOR
    return moments_of(sums)


@inline
def divergence(moments: Moments, scale: float) -> float:
    """At least 2 KL for a positive multiple of a shift. Infinite if that takes a mean out of its range."""
    square, cube, fourth, fifth, least = moments
    if not scale * least >= -1:
        return math.inf
    return scale * scale * (square + scale * (scale * (fourth / 6 + scale * fifth / 2) - cube / 3))
