"""The maximum-likelihood solution for a design with a binomial or Poisson response."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.criteria import Criteria
from ..core.families import Family
from ..core.fit import Fit
from ..core.likelihood import Maximum, maximise, working
from ..core.qr import QR, factorize
from ..data import Design
from ..data.matrices import is_sparse
from ..data.table import listing
from ..errors import InputError
from ..tables import frame
from .distributions import t_test
from .estimates import Coefficients, Estimates

if TYPE_CHECKING:
    import pandas as pd

_TIE = 1e-11  # deviances tie if their roots are within this share of the null deviance's


def maximum_of(
    design: Design, family: Family, qr: QR, columns: Ints | Sequence[int], start: Floats | None = None
) -> Maximum:
    """Fit some independent columns of a design, whose QR factor this is."""
    if is_sparse(design.x):
        raise InputError(f"A {family.name} model needs a dense X. Pass X.toarray().")
    chosen = np.asarray(columns, np.int64)
    x = design.x if np.array_equal(chosen, np.arange(design.p)) else design.x[:, chosen]
    precision = qr.precision[chosen]
    return maximise(family, x, design.y, design.weights, design.offset, design.intercept, start, precision)


def criteria_of(design: Design, family: Family, qr: QR) -> Criteria:
    """For models of a design's response."""
    null, constant = maximum_of(design, family, qr, []).deviance, family.saturated(design.y, design.weights)
    return Criteria(design.n, design.intercept, null, columns=design.p, constant=constant)


def tie_tolerance(criteria: Criteria) -> float:
    """Deviances whose square roots are this close differ only by rounding."""
    return float(_TIE * (criteria.tss + criteria.n) ** 0.5)


class GlmEstimates(Coefficients):
    """Under separation, all is as in the limit: separated rows are fitted exactly, and carry no weight."""

    family: Family

    def __init__(
        self, design: Design, family: Family, fit: Fit | None = None, start: Floats | None = None
    ) -> None:
        super().__init__(design, fit)
        self.family = family
        self.maximum = self.refit(self.fit.pivots, start)
        self.deviance = self.maximum.deviance if self.df_resid else 0.0

    def refit(self, columns: Ints | Sequence[int], start: Floats | None = None) -> Maximum:
        """Of some independent columns."""
        return maximum_of(self.design, self.family, self.qr, columns, start)

    @cached_property
    def criteria(self) -> Criteria:
        return criteria_of(self.design, self.family, self.qr)

    @cached_property
    def loglik(self) -> float:
        return -(self.deviance + self.family.saturated(self.design.y, self.design.weights)) / 2

    def penalised(self, criterion: str) -> float:
        return float(self.criteria.value(criterion, self.deviance, self.fit.rank))

    @cached_property
    def coef(self) -> Floats:
        return self.spread(self.maximum.coef[1 - self.design.intercept :])

    @cached_property
    def separated(self) -> Bools:
        """Which coefficients have no finite estimate."""
        found = np.zeros(len(self.names), np.bool_)
        if self.maximum.separation is not None:
            found[self.estimated] = self.maximum.separation.involved[1 - self.design.intercept :]
        return found

    def separated_terms(self) -> list[str]:
        """The terms of those, after the intercept if it is one."""
        slopes = self.separated[int(self.design.intercept) :]
        terms = [term.label for term in self.design.terms if slopes[term.columns].any()]
        return ["(Intercept)"] * bool(self.design.intercept and self.separated[0]) + terms

    def separation_note(self) -> str:
        """Empty if there is no separation."""
        if self.maximum.separation is None:
            return ""
        return (
            f"Separation: {np.count_nonzero(self.maximum.separated):,} of {self.design.n:,} rows are fitted"
            f" exactly, and there is no finite estimate for {listing(self.separated_terms())}."
        )

    @cached_property
    def overlap(self) -> Ints | slice:
        """The rows that are not separated."""
        return slice(None) if self.maximum.separation is None else np.flatnonzero(~self.maximum.separated)

    @cached_property
    def least_squares(self) -> Estimates:
        """Of the working response, in the rows that overlap. Its design serves only for its numbers."""
        design, rows = self.design, self.overlap
        if not len(eta := self.maximum.eta[rows]):
            raise InputError(f"{self.separation_note()} No row is left to measure the fit by.")
        residuals, weights = working(self.family, design.y[rows], self.prior_weights[rows], eta)
        response = eta + residuals - (0 if design.offset is None else design.offset[rows])
        # The columns that are aliased stay so. With no separation, no others become so.
        x, precision = design.x[rows], self.qr.precision * (self.maximum.separation is not None)
        precision[self.fit.aliased] = 1.0
        fit = Fit(
            factorize(x, response, weights, design.intercept, precision),
            np.flatnonzero(self.fit.held).tolist(),
        )
        return Estimates(replace(design, x=x, y=response, offset=None, weights=weights), fit)

    @property
    def prior_weights(self) -> Floats:
        return np.ones(self.design.n) if self.design.weights is None else self.design.weights

    @cached_property
    def errors(self) -> Floats:
        """Infinite where the estimate is not finite."""
        if self.maximum.separated.all():
            return self.spread(np.full(self.rank, np.inf))
        return np.where(self.separated, np.inf, self.least_squares.unit_errors)

    def coef_table(self) -> pd.DataFrame:
        z = np.where(self.separated, np.nan, self.coef) / self.errors
        columns = {"estimate": self.coef, "std_error": self.errors, "z": z, "p": t_test(z, np.inf)}
        return frame(columns, self.names)

    def vcov(self) -> Floats:
        lost, count = self.separated, len(self.names)
        vcov = (
            np.full((count, count), np.nan)
            if self.maximum.separated.all()
            else self.least_squares.covariance(1)
        )
        vcov[lost] = vcov[:, lost] = np.nan
        vcov[lost, lost] = np.inf
        return vcov

    def mean_at(self, x: Floats) -> Floats:
        eta = self.maximum.predictor(x[:, self.fit.pivots] if self.fit.rank < self.qr.p else x)
        return np.where(np.isnan(x[:, :1]).any(axis=1), np.nan, eta)

    def variance_at(self, x: Floats) -> Floats:
        """Of `mean_at`. NaN where that depends on a coefficient with no finite estimate."""
        if (separation := self.maximum.separation) is None:
            return self.least_squares.unit_variance_at(x)
        if self.maximum.separated.all():
            return np.full(len(x), np.nan)
        moved = separation.space.movements(x[:, self.fit.pivots]).any(axis=1)
        return np.where(moved, np.nan, self.least_squares.unit_variance_at(x))

    @cached_property
    def residuals(self) -> Floats:
        """The signed roots of the rows' deviances."""
        y, eta = self.design.y, self.maximum.eta
        squares = self.prior_weights * self.family.unit_deviance(y, eta)
        return np.asarray(np.sign(self.family.moments(y, eta)[0]) * np.sqrt(squares))

    def pearson_residuals(self) -> Floats:
        """In the rows that overlap."""
        rows = self.overlap
        residuals, variances = self.family.moments(self.design.y[rows], self.maximum.eta[rows])
        return np.asarray(residuals * np.sqrt(self.prior_weights[rows] / np.maximum(variances, 1e-300)))
