"""One generalised linear model by maximum likelihood: Newton's method on the QR factor, and its limit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..errors import InputError
from .families import Family
from .fit import Fit
from .qr import MagnitudeError, factorize
from .separation import NullSpace, Separation, separating

_CONVERGED = 1e-10  # in deviance. The step that promises so little is still taken, and squares it.
_STALLED = 1e-7  # rounding may swallow a step that promises this share of the deviance
_FAINT = 1e-8  # a row with a smaller weighted residual may be separated, whatever the arithmetic says
_UNRESOLVED = 1e-20  # and so may one with a smaller share of the working weights
_NOTHING = 1e-60  # a residual or a variance; the QR factor cannot square much smaller ones
_SAFE_REACH = 0.5  # a Newton step that moves no linear predictor further is sure to gain
_CUT_SHORT, _LEAST_DAMPING = 1 / 8, 1e-6  # steps are damped once several in a row are cut to this share
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Maximum:
    """The best fit of some columns or, under separation, the limit of ever better fits."""

    deviance: float
    eta: Floats  # with the offset; infinite in a separated row
    centre: Floats  # a point among the rows, so that a column's large mean costs no digits
    finite: Floats  # eta at the centre, less the offset, and then the slopes: a fit of the other rows
    separation: Separation | None

    @property
    def separated(self) -> Bools:
        """By row."""
        return np.isinf(self.eta)

    @property
    def coef(self) -> Floats:
        """The intercept's, which is zero if there is none, and then the slopes. See `Separation.limits`."""
        coef = np.append(self.finite[0] - self.centre @ self.finite[1:], self.finite[1:])
        return coef if self.separation is None else coef + self.separation.limits

    def predictor(self, x: Floats) -> Floats:
        """The linear predictor at any rows, without an offset."""
        eta: Floats = self.finite[0] + (x - self.centre) @ self.finite[1:]
        return eta if self.separation is None else eta + self.separation.limit_at(x)


def working(
    family: Family, y: Floats, weights: Floats, eta: Floats, damping: float = 0.0
) -> tuple[Floats, Floats]:
    """The working residuals and weights: their least-squares fit is Newton's step.

    A row that is far on its wrong side keeps some weight, so that its pull is never lost in rounding.
    Damping gives every row some, as Levenberg did, so that a step moves none much beyond 1 / damping.
    """
    residuals, variances = family.moments(y, eta)
    sizes = np.abs(residuals)
    variances = np.maximum(variances, 1e-8 * sizes + _NOTHING)
    if damping:
        variances += damping * (sizes + np.minimum(sizes.mean(), 1))
    return np.where(sizes < _NOTHING, 0.0, residuals / variances), weights * variances


def maximise(
    family: Family,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    offset: Floats | None,
    intercept: bool,
    start: Floats | None = None,
    precision: Floats | None = None,
) -> Maximum:
    """Fit independent columns x (n, p). `start` is a linear predictor, such as that of a similar model.

    `precision` is as for `factorize`. It matters only to which dependencies hold among part of the rows.
    """
    n, p = x.shape
    sample = np.sort(x[:: n // 15 + 1], axis=0)
    centre = sample[len(sample) // 2] if intercept else np.zeros(p)
    weights, offset = np.ones(n) if weights is None else weights, np.zeros(n) if offset is None else offset
    rows = _Rows(family, x, x - centre, y, weights, offset, intercept, min(1.0, float(weights.mean())))
    means, coef = family.start(y, weights), np.zeros(p + 1)
    if intercept:
        coef[0] = family.link(means.mean(keepdims=True))[0] - offset.max()
    eta = family.link(means) if start is None else np.where(np.isinf(start), 20 * np.sign(start), start)
    try:
        first, faint = rows.newton(rows.at(coef), list(range(p)), eta)
    except InputError:
        if start is None:
            raise
        first, faint = rows.newton(rows.at(coef), list(range(p)), family.link(means))  # the start misled it
    if faint.any():
        return _limit(rows, first, faint, centre, precision)
    return Maximum(first.deviance, first.eta, centre, first.coef, None)


class _Point(NamedTuple):
    coef: Floats  # as `Maximum.finite`
    eta: Floats
    deviance: float


class _Rows(NamedTuple):
    family: Family
    x: Floats
    centred: Floats
    y: Floats
    weights: Floats
    offset: Floats
    intercept: bool
    unit: float  # of deviance: less than 1 if the weights are small

    def only(self, kept: Bools) -> "_Rows":
        arrays = (self.x, self.centred, self.y, self.weights, self.offset)
        x, centred, y, weights, offset = (array[kept] for array in arrays)
        return _Rows(self.family, x, centred, y, weights, offset, self.intercept, self.unit)

    def at(self, coef: Floats) -> _Point:
        eta = self.offset + coef[0] + self.centred @ coef[1:]
        return _Point(coef, eta, self.family.deviance(self.y, eta, self.weights))

    def dependencies(self, centre: Floats, precision: Floats | None) -> tuple[list[int], NullSpace]:
        """The columns that are independent on these rows, and the directions that the rows leave open."""
        p = self.x.shape[1]
        if not len(self.y):
            return [], NullSpace.of_no_rows(centre, self.intercept)
        fit = Fit(factorize(self.x, self.y, None, self.intercept, precision), range(p))
        return fit.pivots.tolist(), NullSpace.of(self.x, fit)

    def newton(
        self, point: _Point, columns: list[int], start: Floats | None = None, overlapping: bool = False
    ) -> tuple[_Point, Bools]:
        """Converge in some columns. The first step may be worked out at `start`, which no fit need reach.

        Also gives the faint rows. Along a separating direction, the row that moves most has a weighted
        residual no larger than Newton's decrement. So if no row is that faint, there is no separation.

        A row with a huge value can hide a gain until it has run far off. If the rows are known to be
        `overlapping`, that must end, and is waited for.
        """
        if not len(self.y):
            return point, np.zeros(0, np.bool_)
        damping = 0.0 if start is None else _LEAST_DAMPING  # so that rows of no weight stay near the start
        cuts = 0
        for _ in range(_MOST_STEPS):
            eta = point.eta if start is None else start
            if not point.deviance < 1 / _NOTHING and start is None:
                break
            residuals, weights = working(self.family, self.y, self.weights, eta, damping)
            try:
                fit, step, change = self._regress(residuals + (eta - point.eta), weights, columns)
            except MagnitudeError:
                break
            before, (point, length) = point, self._along(point, step, change, stretch=start is None)
            decrement = float(weights @ change**2)
            stalled = point.deviance >= before.deviance and decrement < _STALLED * (
                self.unit + point.deviance
            )
            running = (
                overlapping and (change * residuals > residuals**2 / 2)[self.family.sides(self.y) != 0].any()
            )
            if (
                start is None
                and not (damping or running)
                and (decrement <= _CONVERGED * self.unit or stalled)
            ):
                unseen = _FAINT * self.unit + _UNRESOLVED * fit.qr.weight
                faint = np.abs(weights * residuals) <= 10 * decrement + unseen
                return point, self._decisive(faint, fit, weights) if faint.any() else faint
            cuts = (
                cuts + 1 if length < _CUT_SHORT else 0
            )  # one for each coefficient may be due to huge values
            stuck = cuts > len(columns) + 1 or (cuts and damping > _LEAST_DAMPING)
            damping = max(10 * damping, 1e-3) if stuck else damping / 10 * (damping > _LEAST_DAMPING)
            start = None
        raise InputError(
            "The likelihood cannot be maximised in floating point. Rescale any extreme column, and check that"
            " an offset is on the scale of the link, as offset(log(exposure)) is."
        )

    def _regress(self, response: Floats, weights: Floats, columns: list[int]) -> tuple[Fit, Floats, Floats]:
        """The least-squares fit, its coefficients and its fitted values."""
        p = self.x.shape[1]
        qr = factorize(self.centred, response, weights, self.intercept, np.zeros(p))
        fit, coef = Fit(qr, columns), np.zeros(p + 1)
        coef[1 + fit.pivots] = fit.coefficients()
        fitted = self.centred @ coef[1:]
        if self.intercept:
            coef[0] = qr.mean[p] - weights @ fitted / qr.weight
        return fit, coef, fitted + coef[0]

    def _decisive(self, faint: Bools, fit: Fit, weights: Floats) -> Bools:
        """The faint rows, or none if the others have half the weight in every direction: that is enough."""
        faint = np.logical_and(faint, self.family.sides(self.y))
        whitened = (self.centred[faint][:, fit.pivots] - fit.qr.mean[fit.pivots]) @ fit.inverse_triangle()
        leverage = weights[faint] @ (np.sum(whitened**2, axis=1) + self.intercept / fit.qr.weight)
        return faint if fit.aliased or leverage > 0.5 else np.zeros_like(faint)

    def _along(self, point: _Point, step: Floats, change: Floats, stretch: bool) -> tuple[_Point, float]:
        """Halve a long step until it gains, or double it while it does: separated rows have far to go."""

        def moved(length: float) -> _Point:
            eta = point.eta + length * change
            return _Point(point.coef + length * step, eta, self.family.deviance(self.y, eta, self.weights))

        length, best, reach = 1.0, moved(1.0), float(np.abs(change).max())
        while not best.deviance < point.deviance and length * reach > _SAFE_REACH:
            best = moved(length := length / 2)
        if length < _CUT_SHORT:
            best = moved(length := self._turning(point.eta, change, length))
        while stretch and 1 <= length < 64 and reach > _SAFE_REACH:
            if (further := moved(length := 2 * length)).deviance >= best.deviance:
                break
            best = further
        return best, length

    @np.errstate(over="ignore", invalid="ignore")
    def _turning(self, eta: Floats, change: Floats, length: float) -> float:
        """Where the deviance is least, given that it is too large at twice this length.

        The row that cuts a step short may have no weight until it is there, and would cut the next short too.
        """
        low, high, reach = 0.0, 2 * length, float(np.abs(change).max())
        while low < (middle := (low + high) / 2) < high and (high - low) * reach > _SAFE_REACH:
            falling = (self.weights * self.family.moments(self.y, eta + middle * change)[0]) @ change > 0
            low, high = (middle, high) if falling else (low, middle)
        return low or length


def _limit(rows: _Rows, first: _Point, faint: Bools, centre: Floats, precision: Floats | None) -> Maximum:
    """Set faint rows aside until the rest have no separation. Only what those leave open can separate."""
    sides, aside, last = rows.family.sides(rows.y), np.zeros(len(rows.y), np.bool_), first
    while faint.any():
        aside[~aside] = faint
        rest = rows.only(~aside)
        columns, space = rest.dependencies(centre, precision)
        last, faint = rest.newton(rest.at(last.coef), columns)
    separated, guess = aside.copy(), first.coef[space.free]
    separated[aside], direction = separating(sides[aside, None] * space.movements(rows.x[aside]), guess)
    if (separated != aside).any():
        rest, whole_direction = rows.only(~separated), space.basis @ direction
        if separated.any():
            columns, space = rest.dependencies(centre, precision)
            direction = whole_direction[space.free]
        else:
            columns = list(range(len(centre)))
        last = min(rest.at(last.coef), rest.at(first.coef), key=lambda point: point.deviance)
        last = rest.newton(last, columns, overlapping=True)[0]
    eta = np.copysign(np.inf, sides)
    eta[~separated] = last.eta
    gains = sides[separated, None] * space.movements(rows.x[separated])
    separation = Separation(space, gains, direction) if separated.any() else None
    return Maximum(last.deviance, eta, centre, last.coef, separation)
