"""Intervals that are conditional on the choice of model.

Hold fixed all of the response but one coefficient's estimate. The model is chosen only if the estimate falls
in some region, so its distribution is truncated to that (Lee, Sun, Sun and Taylor, 2016).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..core.fit import Fit
from ..core.qr import factorize
from ..data import Design
from ..data.reduced import ReducedDesign, recode
from ..models.distributions import critical_value
from ..models.estimates import Estimates
from ..models.truncated import Truncated
from ..run.executor import Executor
from .region import Choice, Line, outside

# Of each area that a limit or a p-value rests on, the most that may lie where the region is not proved.
NEGLIGIBLE = 1e-6
_AIM = NEGLIGIBLE / 30  # new holes shrink the areas, which would otherwise call for one more search


class Direction(NamedTuple):
    """How the QR factor's response moves when one coefficient's estimate grows by a standard error."""

    step: Floats
    weights: Floats  # that make the step from the factor's columns
    z: float  # the estimate, in standard errors


class Limits(NamedTuple):
    """In standard errors from the estimate."""

    lower: float
    upper: float
    p: float
    searches: int


def directions(choice: Choice, searched: Design, e: Estimates, sigma: float) -> list[Direction]:
    """For each estimated coefficient of the chosen model, which may code a factor unlike the search."""
    qr, known = choice.problem.qr, e.estimated
    pivots = Fit(qr, np.flatnonzero(choice.columns).tolist()).pivots
    own = e.root[:, int(qr.intercept) :] * np.sign(e.inverse.diagonal()) / e.unit_errors[known, None]
    basis = _orthonormal(qr.r[:, pivots])
    coordinates = _change_of_basis(searched, pivots, e) @ own.T * (sigma / qr.scale[qr.p])
    weights = np.zeros((qr.p, e.rank))
    weights[pivots] = np.linalg.solve(basis.T @ qr.r[:, pivots], coordinates)
    z = (e.coef / e.unit_errors)[known] / sigma
    return list(map(Direction, (basis @ coordinates).T, weights.T, z))


def _change_of_basis(searched: Design, pivots: Ints, e: Estimates) -> Floats:
    """From coordinates in the model's columns to those in the search's, once each are made orthonormal."""
    if list(map(searched.schema.as_variable, pivots)) == list(map(e.design.schema.as_variable, e.fit.pivots)):
        return np.eye(len(pivots))
    both = _side_by_side(searched.select_columns(pivots), e.design)
    return _orthonormal(both[:, : len(pivots)]).T @ _orthonormal(both[:, len(pivots) + e.fit.pivots])


def _orthonormal(columns: Floats) -> Floats:
    """As by Gram and Schmidt."""
    q, r = np.linalg.qr(columns)
    return np.asarray(q * np.sign(r.diagonal()))


def _side_by_side(one: Design, other: Design) -> Floats:
    """A few rows with the cross-products of two models' columns, each up to a positive factor."""
    if not isinstance(one, ReducedDesign):
        return factorize(np.hstack([one.x, other.x]), one.target, one.weights, one.intercept).r
    source = one.source
    rows = np.vstack([source.root, source.mean * source.weight**0.5 * (not one.intercept)])
    return recode(rows, source.coding, one.schema.coding + other.schema.coding)


def limits(choice: Choice, df: float, level: float, direction: Direction, executor: Executor) -> Limits:
    """Prove the region wherever the areas need it, which in turn depends on the region."""
    length, null = float(np.linalg.norm(direction.step)), -direction.z
    if not length:  # the intercept of centred columns plays no part in the choice
        whole = Truncated(outside(np.zeros((0, 2))), df)
        return Limits(*whole.interval(level), whole.p_value(null), 0)
    line = Line(choice, direction.step / length, direction.weights / length)
    ends = -critical_value(level, df), critical_value(level, df)
    while True:
        truncated = Truncated(outside(line.holes) / length, df)
        ends = truncated.interval(level) if len(line.holes) else ends
        means = [mean for mean in (*ends, null) if np.isfinite(mean)]
        needed = partial(_support, truncated, means, length)
        if not len(line.open(needed(NEGLIGIBLE))):
            return Limits(*ends, truncated.p_value(null), line.searches)
        line.prove(needed(_AIM), executor)


def _support(truncated: Truncated, means: list[float], length: float, share: float) -> Floats:
    return np.vstack([truncated.support(mean, share) for mean in means]) * length
