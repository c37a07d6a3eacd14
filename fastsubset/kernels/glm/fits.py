"""Newton's method to three ends: a model's exact deviance, a proof that it is too large, or a rough fit."""

import math

from ..compiler.jit import inline, kernel
from ..compiler.simd import VECTOR, load, store, where
from ..tree.state import EPS, STOP
from .likelihood import TINY, Moments, evaluate
from .newton import NO_STEP, begin, find_step, lower_bound, take_step
from .state import RESIDUAL, GlmSearch

_USUAL_STEPS, _MOST_STEPS = 60, 500
_DEEPER, _DEEPEST = 1e-4, 1e-40  # times `faint`: where an exact fit's steps leave a row out
_OUT_OF_REACH = 1e100  # a linear predictor
_SCREENING_STEPS, _SCREENING_SETTLED = 8, 1e-7  # for `is_above`
# For a rough fit. Deviances are for a null deviance of 10 or more.
_ROUGH_STEPS, _ROUGH_DECREMENT = 30, 6.0
_ROUGH_SETTLED = 0.3  # divided by n: what a row may lose by being settled
_LEAST_INFORMATION = 0.2  # with less, the columns all but separate the response, and bound nothing
_ROUGH_SHIFT = 0.9  # of a mean
_TAPER, _MOST_TAPER, _TAPERED_BELOW = 0.07, 0.01, 300.0  # of a typical weight; a weight; the sum of weights


@inline
def keep_as_guess(s: GlmSearch) -> None:
    for k in range(s.fit.state[0].count):
        s.guess[s.fit.which[k]] = s.fit.coef[k]


@inline
def _good(s: GlmSearch, cutoff: float) -> float:
    """A deviance that is good enough to start from."""
    return float(min(1.5 * max(cutoff, 0.0) + s.rows.unit / 100, s.rows.unit))


@kernel
def is_above(s: GlmSearch, count: int, cutoff: float) -> bool:
    """Whether a few steps from the guess prove that the deviance is above a cutoff."""
    begin(s, count, _good(s, cutoff), _SCREENING_SETTLED)
    for _ in range(_SCREENING_STEPS):
        if s.fit.state[0].deviance <= cutoff:
            break
        moments = find_step(s)
        if lower_bound(s, moments) > cutoff:
            return True
        if not (moments[0] > 0 and take_step(s, moments[4], _SCREENING_SETTLED)):
            break
    return False


@inline
def _has_converged(s: GlmSearch, moments: Moments) -> bool:
    """A step that takes no mean halfway out of its range proves that it gains about all there is to gain."""
    square, _, fourth, _, least = moments
    error, allowed = math.sqrt(square * fourth), EPS * s.fit.state[0].live + s.rows.perfect / 10
    return bool(least > -0.5 and (error <= allowed or fourth <= 1e-20 * square))


@kernel
def _converge(s: GlmSearch) -> float:
    """Returns the deviance of the rows that are not settled, or NaN.

    A row that the steps leave out can come back, without end. So they push rows well past `faint`, and
    convergence is judged without those that are. A row with a huge value may balance all the others from
    there, so in the end it is kept for longer.
    """
    state, settled, faint = s.fit.state[0], s.rows.faint * _DEEPER, s.rows.faint
    for step in range(_MOST_STEPS):
        moments = find_step(s)
        if _has_converged(s, moments):
            return float(max(state.live - state.decrement, 0.0))
        stalled = not (moments[4] <= 0 and take_step(s, moments[4], settled))
        if stalled or (moments[4] <= -0.5 and (state.decrement < 100 * faint or step >= _USUAL_STEPS)):
            evaluate(s, 0.0, faint)
            if _has_converged(s, find_step(s)):
                return float(max(state.live - state.decrement, 0.0))
            faint = min(2 * faint, s.rows.faint / _DEEPER)
            settled = max(settled / 10, s.rows.faint * _DEEPEST) if step >= _USUAL_STEPS else settled
            evaluate(s, 0.0, settled)
    return math.nan


@kernel
def minimise(s: GlmSearch, count: int) -> float:
    """The least deviance, or its limit; NaN on failure. It depends only on the columns, to the last bit.

    To run far along a separating combination multiplies its rounding in the other rows. So those are then
    fitted again from the start, with the settled rows out of reach.
    """
    f, rows, mixed = s.fit, s.rows, False
    begin(s, count, 0.0, rows.faint * _DEEPER)
    deviance = _converge(s)
    for k in range(count):
        mixed |= f.kind[k] == RESIDUAL and f.inverse_pivots[k] == 0
    if not (mixed and deviance > 0):
        return deviance
    start = rows.level * rows.one
    for c in range(0, len(f.eta), VECTOR):
        limit = where(load(rows.successes, c) > 0, _OUT_OF_REACH, -_OUT_OF_REACH)
        store(f.eta, c, where(load(f.weights, c) > 0, load(rows.offset, c) + start, limit))
    for k in range(count):
        f.coef[k] = 0.0 if k else rows.level
    evaluate(s, 0.0, rows.faint * _DEEPER)
    return _converge(s)


@inline
def _taper(s: GlmSearch) -> None:
    """A row near its limit can take only a small shift, so it is given less weight."""
    state, weights = s.fit.state[0], s.fit.weights
    taper = min(_TAPER * state.typical, _MOST_TAPER) * min(1.0, _TAPERED_BELOW / state.information) + TINY
    for c in range(0, len(weights), VECTOR):
        store(weights, c, load(weights, c) * load(weights, c) / (load(weights, c) + taper))


@kernel
def approach(s: GlmSearch, count: int, cutoff: float) -> Moments:
    """Come close enough to the fit for a shift to be well inside the means' range, and return its moments.

    The weights are left tapered. It ends sooner if the `lower_bound` of those moments is above a cutoff.
    """
    state, scale, tapered = s.fit.state[0], min(1.0, s.rows.unit / 10), True
    settled = _ROUGH_SETTLED * scale / len(s.fit.eta)
    begin(s, count, _good(s, cutoff), settled)
    for step in range(_ROUGH_STEPS):
        if s.tree.inputs.signal[0] == STOP or (step and state.information < _LEAST_INFORMATION * scale):
            break
        if tapered:
            _taper(s)
        moments = find_step(s)
        small = state.decrement < _ROUGH_DECREMENT * scale + 1e-6 * state.live
        if (tapered and small and moments[4] > -_ROUGH_SHIFT) or lower_bound(s, moments) > cutoff:
            keep_as_guess(s)
            return moments
        settled *= 1.5 if step >= 4 else 1.0
        if not (moments[4] <= 0 and take_step(s, moments[4], settled)):
            evaluate(s, 0.0, settled)
        tapered = small and not tapered  # a tapered step can overshoot, so Newton's own comes between two
    return NO_STEP
