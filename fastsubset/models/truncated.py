"""Tests and intervals for an estimate that is seen only if it falls in a region: the truncated normal or t.

Everything is in standard errors from the estimate, which is therefore at 0. Areas are kept as logarithms.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats

_LEAST_AREA = 1e-290  # a smaller one loses digits, and then underflows
_SERIES_TERMS = 8  # beyond 36 standard errors, the next is below 1e-18
_TINY_SIDE = 1e-10
# A support ends this far out, or so many times as far as it starts. Only a t of 1 to 3 df would need more.
_FURTHEST, _FURTHEST_TIMES = 1e4, 100
_STEPS = np.append(
    0.0, 2.0 ** np.arange(-2, 40, 0.25)
)  # distances to try; further, rounding hides the region
_STEPS_AT_ONCE = 28
_SIDES = np.array([[-np.inf, 0.0], [0.0, np.inf]])


def log_tail(x: Floats, df: float) -> Floats:
    """log P(T > x) for x from 0 up, where T is Student's, or normal if df is infinite."""
    from scipy.special import betaln, log_ndtr, stdtr

    if df == math.inf:
        return np.asarray(log_ndtr(-x))
    area = stdtr(df, -x)
    logs = np.log(area, np.full(x.shape, -np.inf), where=area > 0)
    if (far := (area < _LEAST_AREA) & (x < np.inf)).any():
        # The area is half an incomplete beta function, whose hypergeometric series is one in df / x².
        ratio, k = df / x[far] ** 2, np.arange(_SERIES_TERMS)[:, None]
        series = np.cumprod(-ratio * (k + 0.5) / (k + df / 2 + 1), axis=0).sum(axis=0)
        leading = np.log1p(ratio) / 2 - df / 2 * np.log1p(1 / ratio) - math.log(df) - betaln(df / 2, 0.5)
        logs[far] = leading + np.log1p(series)
    return logs


def log_area(lower: Floats, upper: Floats, df: float) -> Floats:
    """log P(lower < T < upper), from the tail areas on the side where they are small."""
    ends = log_tail(np.abs([lower, upper]), df)
    near, far = ends.max(axis=0), ends.min(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        one_side = near + np.log(-np.expm1(far - near))
        across = np.log1p(-np.exp(near) - np.exp(far))
    return np.where(lower < upper, np.where((lower < 0) & (upper > 0), across, one_side), -np.inf)


@dataclass(frozen=True)
class Truncated:
    """An estimate of some mean, given that it fell in `region`: disjoint rows of (lower, upper)."""

    region: Floats
    df: float

    def log_sides(self, means: Floats) -> Floats:
        """A row for each mean: the logarithms of the region's areas below the estimate and above it."""
        pieces = self.region.clip(_SIDES[:, :1, None], _SIDES[:, 1:, None]) - means[:, None, None, None]
        return np.asarray(np.logaddexp.reduce(log_area(pieces[..., 0], pieces[..., 1], self.df), axis=-1))

    def p_value(self, mean: float) -> float:
        """Twice the smaller side's share."""
        sides = self.log_sides(np.array([mean]))[0]
        return 2 * math.exp(sides.min() - np.logaddexp(*sides))

    def interval(self, level: float) -> tuple[float, float]:
        """The means at which the p-value is 1 − level."""
        odds = math.log((1 + level) / (1 - level))
        return self._mean_at(-odds), self._mean_at(odds)

    def support(self, mean: float, share: float) -> Floats:
        """An interval on each side of the estimate, which holds all but this share of the side's area.

        A side that is a tiny part of the whole needs no such care, and its interval may be a point.
        """
        nearest, sides = np.clip(mean, *_SIDES.T), self.log_sides(np.array([mean]))[0]
        spare = np.maximum(sides, sides.max() + math.log(_TINY_SIDE)) + math.log(share / 2)

        def reach(side: int) -> float:
            gap = abs(nearest[side] - mean)
            enough = _bracket(lambda steps: log_tail(gap + steps, self.df) <= spare[side])[1]
            return min(enough, max(_FURTHEST, _FURTHEST_TIMES * float(gap)))

        ends = nearest[:, None] + np.outer([reach(0), reach(1)], [-1, 1])
        return np.asarray(ends.clip(_SIDES[:, :1], _SIDES[:, 1:]))

    def _mean_at(self, odds: float) -> float:
        """The nearest mean with these log odds of a larger estimate. Under the normal, there is only one."""
        from scipy.optimize import brentq

        def excess(means: Floats) -> Floats:
            below, above = self.log_sides(means).T
            with np.errstate(invalid="ignore"):  # so far out that rounding leaves no area
                return np.asarray(above - below - odds)

        way = -1.0 if excess(np.zeros(1))[0] > 0 else 1.0
        short, far = _bracket(lambda steps: way * excess(way * steps) > 0)
        if far == math.inf:
            return way * far
        return way * float(brentq(lambda step: excess(np.array([way * step]))[0], short, far, xtol=1e-10))


def _bracket(passes: Callable[[Floats], Bools]) -> tuple[float, float]:
    """The first of the steps that passes a test, after the one before it. Infinite if none does."""
    for start in range(0, len(_STEPS), _STEPS_AT_ONCE):
        if (passed := passes(_STEPS[start : start + _STEPS_AT_ONCE])).any():
            first = start + int(passed.argmax())
            return float(_STEPS[max(first - 1, 0)]), float(_STEPS[first])
    return math.inf, math.inf
