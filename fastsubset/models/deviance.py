"""Likelihood ratios, from refits of a generalised model: the analysis of deviance, and profile intervals."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints
from ..core.fit import Fit
from ..core.likelihood import Maximum, maximise
from ..core.qr import factorize
from ..errors import InputError
from ..tables import frame
from .distributions import chi_square_test
from .estimates import Estimates
from .glm_estimates import GlmEstimates, tie_tolerance
from .reduction import constraints_of
from .variance import marginal_fits

if TYPE_CHECKING:
    import pandas as pd

_CLOSE = 1e-4  # Newton's last step towards a limit, as a share of the way. It leaves the square of that.
_LONGEST_START = 3  # near separation, a standard error can be vastly too large a first guess
_MOST_STEPS, _MOST_FAILURES = 100, 6


def gain(smaller: Floats, larger: Floats, tolerance: float) -> Floats:
    """The deviance of smaller models less that of larger ones, or zero if it is only rounding."""
    return np.where(np.sqrt(smaller) - np.sqrt(larger) <= tolerance, 0.0, smaller - larger)


def sequential(e: GlmEstimates) -> pd.DataFrame:
    """What each term adds to those before it."""
    pivots, terms = e.fit.pivots, e.design.terms
    ranks = np.append(0, np.bincount(constraints_of(e.design).owner[pivots], minlength=len(terms)).cumsum())
    found, start = {e.fit.rank: e.deviance}, None
    for rank in sorted(set(ranks.tolist()) - {e.fit.rank}):
        maximum = e.refit(pivots[:rank], start)
        found[rank], start = maximum.deviance, maximum.eta
    deviance = np.array([found[rank] for rank in ranks.tolist()])
    df = np.diff(ranks, prepend=np.nan)
    lrt = np.append(np.nan, gain(deviance[:-1], deviance[1:], tie_tolerance(e.criteria)))
    df_resid = e.design.n - e.design.intercept - ranks
    columns = {
        "df": df,
        "lrt": lrt,
        "df_resid": df_resid,
        "deviance": deviance,
        "p": chi_square_test(lrt, df),
    }
    return frame(columns, ["NULL", *(term.label for term in terms)])


def marginal(e: GlmEstimates) -> pd.DataFrame:
    """What each term adds to all that do not contain it."""

    def deviance(columns: Ints) -> float:
        return e.deviance if len(columns) == e.fit.rank else e.refit(columns, e.maximum.eta).deviance

    rows = [
        (fit.rank - rank, deviance(fit.pivots[:rank]), deviance(fit.pivots)) for fit, rank in marginal_fits(e)
    ]
    df, without, within = np.reshape(rows, (-1, 3)).T
    lrt = np.where(df > 0, gain(without, within, tie_tolerance(e.criteria)), np.nan)
    columns = {"df": df.astype(np.int64), "lrt": lrt, "p": chi_square_test(lrt, df)}
    return frame(columns, [term.label for term in e.design.terms])


def profile_limits(e: GlmEstimates, reach: float) -> Floats:
    """(coefficients, 2): the values at which fixing each one raises the deviance by reach²."""
    limits = np.empty((e.rank, 2))
    # How far each coefficient must go to move a typical row's linear predictor by 1, once the others follow.
    units = Estimates(e.design, e.fit).unit_errors * math.sqrt(e.qr.weight)
    for place, coefficient in enumerate(np.flatnonzero(e.estimated).tolist()):
        profile, estimate = _Profile(e, place, reach), float(e.coef[coefficient])
        stride = float(np.fmin(reach * e.errors[coefficient], _LONGEST_START * units[coefficient]))
        for end, side in enumerate((-1, 1)):
            if math.isfinite(estimate):
                limits[place, end] = profile.limit(side, estimate, stride)
            elif math.isnan(estimate) or side * estimate > 0:
                limits[place, end] = side * math.inf
            else:
                limits[place, end] = profile.limit(side, 0.0, stride)
    return e.spread(limits)


class _Profile:
    """The least deviance with one coefficient fixed, which is a convex function of its value."""

    def __init__(self, e: GlmEstimates, place: int, reach: float) -> None:
        self.e, self.target = e, e.deviance + reach**2
        slope, design = place - e.design.intercept, e.design
        self.intercept = design.intercept and slope >= 0
        others = np.delete(e.fit.pivots, [slope] if slope >= 0 else [])
        self.x, self.precision = design.x[:, others], e.qr.precision[others]
        self.column = design.x[:, e.fit.pivots[slope]] if slope >= 0 else np.ones(design.n)
        if self.intercept:
            self.column = self.column - e.maximum.centre[slope]
        # The others can make up for any part of the column in their span, which would only cost digits.
        fit = Fit(factorize(self.x, self.column, None, self.intercept, self.precision), range(len(others)))
        mean, left = fit.qr.mean, self.column - fit.qr.mean[len(others)]
        left -= (self.x[:, fit.pivots] - mean[fit.pivots]) @ fit.coefficients()
        if np.abs(left).max() < np.abs(self.column).mean():
            self.column = left

    def limit(self, side: int, origin: float, stride: float) -> float:
        """Newton's method, which on a convex function closes in from outside. Its steps may only double."""
        e, away, fitted, start = self.e, stride, 0.0, self.e.maximum.eta
        failures, outside = 0, False
        for _ in range(_MOST_STEPS):
            try:
                maximum, fitted = self._fixed_at(origin + side * away, start), away
            except InputError:  # the last fit is too far off to start from
                if (failures := failures + 1) == _MOST_FAILURES:
                    break
                away, stride, outside = (away + fitted) / 2, abs(away - fitted) / 4, False
                continue
            residuals = e.prior_weights * e.family.moments(e.design.y, start := maximum.eta)[0]
            rise, short = -2 * side * float(self.column @ residuals), self.target - maximum.deviance
            if abs(short) < rise * stride:
                away += (step := short / rise)
                blurred = outside and short > 0  # only rounding lets a whole step end inside
                if abs(short) <= _CLOSE * (self.target - e.deviance) or away == away - step or blurred:
                    return origin + side * away
                outside = True
            else:
                away, stride, outside = away + math.copysign(stride, short), 2 * stride, False
        return math.nan

    def _fixed_at(self, value: float, start: Floats) -> Maximum:
        design = self.e.design
        offset = value * self.column + (0 if design.offset is None else design.offset)
        rows = self.x, design.y, design.weights, offset
        return maximise(self.e.family, *rows, self.intercept, start, self.precision)
