"""The coefficients that a design determines, and their least-squares estimates."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats
from ..core.criteria import Criteria
from ..core.families import Family
from ..core.fit import Fit
from ..data import Design
from ..data.matrices import dense, for_rows
from ..tables import frame
from .distributions import f_test, t_test
from .reduction import qr_of

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_NUMBERS = 1 << 18  # few enough for the cache, and enough to repay the waking of BLAS threads
_ESTIMABLE = 1e-7  # how closely a new row must obey the data's dependencies, as a share of their parts
_FURTHEST = 10.0  # for coarsely stored data: times the rounding of a typical row


def beyond_rounding(ss: ArrayLike, fit: Fit) -> Floats:
    """Sums of squares, with zero for those that only rounding separates from it."""
    squares = np.asarray(ss, float)
    return np.where(squares <= (fit.perfect_rss if fit.perfect else fit.tolerance**2), 0.0, squares)


def rss_of(fit: Fit) -> float:
    """A fit's RSS: exactly zero if it is perfect, and exactly the TSS if it has no predictor."""
    if fit.perfect:
        return 0.0
    return min(fit.rss, fit.qr.tss) if fit.rank else fit.qr.tss


class Coefficients(ABC):
    """Which of a design's coefficients can be estimated. That is judged alike in every family.

    They are in the design's order, after the intercept's if there is one. A `fit` that is given holds
    some of the design's columns, in that order.
    """

    family: Family | None = None

    def __init__(self, design: Design, fit: Fit | None = None) -> None:
        self.design = design
        self.fit = fit or Fit(qr_of(design), range(design.p))
        self.qr = self.fit.qr
        self.rank = self.fit.rank + design.intercept
        self.df_resid = design.n - self.rank

    @property
    @abstractmethod
    def coef(self) -> Floats: ...

    @property
    @abstractmethod
    def errors(self) -> Floats:
        """The standard errors."""

    @property
    @abstractmethod
    def criteria(self) -> Criteria: ...

    @property
    @abstractmethod
    def loglik(self) -> float: ...

    @property
    @abstractmethod
    def least_squares(self) -> Estimates:
        """The weighted least-squares fit that has these coefficients and, but for sigma, their covariance."""

    @abstractmethod
    def coef_table(self) -> pd.DataFrame: ...

    @abstractmethod
    def vcov(self) -> Floats: ...

    @abstractmethod
    def mean_at(self, x: Floats) -> Floats:
        """The linear predictor at each row of x, without an offset. NaN where the row is."""

    @abstractmethod
    def penalised(self, criterion: str) -> float:
        """A likelihood criterion, on the scale of R's `AIC()`."""

    @property
    def names(self) -> tuple[str, ...]:
        return ("(Intercept)",) * self.design.intercept + self.design.columns

    @cached_property
    def estimated(self) -> Bools:
        """Which coefficients are in the fit, and not aliased."""
        known = np.arange(self.qr.p + self.design.intercept) < self.design.intercept
        known[self.fit.pivots + self.design.intercept] = True
        return known

    def spread(self, values: Floats) -> Floats:
        """From a row for each estimated coefficient to one for every coefficient, NaN if aliased."""
        full = np.full((len(self.estimated), *values.shape[1:]), np.nan)
        full[self.estimated] = values
        return full

    @cached_property
    def inverse(self) -> Floats:
        """R⁻¹ of the estimated slopes' columns."""
        return self.fit.inverse_triangle()

    def centred_blocks(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        """The estimated slopes' columns of x, less the data's means, a block of rows at a time."""
        columns = self.fit.pivots if self.fit.rank < self.qr.p else slice(self.qr.p)
        step = max(256, _BLOCK_NUMBERS // max(1, self.fit.rank))
        by_row = for_rows(x)
        for start in range(0, x.shape[0], step):
            rows = slice(start, start + step)
            yield rows, dense(by_row[rows, columns]) - self.qr.mean[columns]

    def arbitrary_at(self, x: Floats) -> Bools:
        """The rows whose fitted value depends on which columns were called aliased."""
        qr, pivots, aliased = self.qr, self.fit.pivots, self.fit.aliased
        arbitrary = np.zeros(len(x), np.bool_)
        if not aliased:
            return arbitrary
        columns = qr.r * qr.scale
        dependencies = self.inverse @ ((columns[:, pivots] @ self.inverse).T @ columns[:, aliased])
        typical = np.linalg.norm(columns[:, aliased], axis=0) / math.sqrt(qr.weight)
        stored = qr.storage * qr.scale / math.sqrt(qr.weight)
        rounding = _FURTHEST * (stored[aliased] + stored[pivots] @ np.abs(dependencies))
        for rows, centred in self.centred_blocks(x):
            given = x[rows, aliased]
            gap = given - qr.mean[aliased] - centred @ dependencies
            parts = np.abs(given) + typical + np.abs(centred) @ np.abs(dependencies)
            arbitrary[rows] = (np.abs(gap) > _ESTIMABLE * parts + rounding).any(axis=1)
        return arbitrary


class Estimates(Coefficients):
    """By least squares."""

    def __init__(self, design: Design, fit: Fit | None = None) -> None:
        super().__init__(design, fit)
        self.rss = rss_of(self.fit)
        self.sigma = math.sqrt(self.rss / self.df_resid) if self.df_resid else math.nan
        self.slopes = self.fit.coefficients()

    @property
    def least_squares(self) -> Estimates:
        return self

    @cached_property
    def criteria(self) -> Criteria:
        return Criteria(self.design.n, self.design.intercept, self.qr.tss)

    @cached_property
    def loglik(self) -> float:
        constant = self.design.n * (math.log(2 * math.pi) + 1) - self.design.log_weights
        return -(self.criterion(0.0) + constant) / 2

    @cached_property
    def coef(self) -> Floats:
        if not self.design.intercept:
            return self.spread(self.slopes)
        mean = self.qr.mean
        return self.spread(np.append(mean[self.qr.p] - mean[self.fit.pivots] @ self.slopes, self.slopes))

    @cached_property
    def root(self) -> Floats:
        """L, with a row for each estimated coefficient, such that (X'WX)⁻¹ is LL'."""
        if not self.design.intercept:
            return self.inverse
        root = np.zeros((self.rank, self.rank))
        root[0, 0] = 1 / math.sqrt(self.qr.weight)
        root[0, 1:] = -self.qr.mean[self.fit.pivots] @ self.inverse
        root[1:, 1:] = self.inverse
        return root

    @cached_property
    def unit_errors(self) -> Floats:
        """The standard errors if sigma were 1."""
        return self.spread(np.linalg.norm(self.root, axis=1))

    @property
    def errors(self) -> Floats:
        return self.sigma * self.unit_errors

    @cached_property
    def t(self) -> Floats:
        """In a perfect fit: infinite for a coefficient that it needs, and NaN for one that is zero."""
        effects = self.coef / self.unit_errors
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(beyond_rounding(effects**2, self.fit) == 0, 0.0, effects) / self.sigma

    def coef_table(self) -> pd.DataFrame:
        p = t_test(self.t, self.df_resid)
        return frame({"estimate": self.coef, "std_error": self.errors, "t": self.t, "p": p}, self.names)

    def vcov(self) -> Floats:
        return self.covariance(self.sigma)

    def covariance(self, sigma: float) -> Floats:
        root = sigma * self.root
        return self.spread(self.spread(root @ root.T).T)

    def penalised(self, criterion: str) -> float:
        variance = math.log(self.design.n) if criterion == "bic" else 2  # it counts as a parameter
        return float(self.criteria.penalty(criterion, self.fit.rank)) + variance - 2 * self.loglik

    def criterion(self, criterion: str | float) -> float:
        return float(self.criteria.value(criterion, self.rss, self.fit.rank))

    @cached_property
    def overall_test(self) -> tuple[float, float]:
        """F for all the slopes together, and its p-value."""
        explained = beyond_rounding(np.sum(self.fit.effects() ** 2), self.fit)
        f, p = f_test(explained, self.fit.rank, self.rss, self.df_resid)
        return float(f), float(p)

    @cached_property
    def residuals(self) -> Floats:
        """Unweighted. The response is centred first, so that a large mean costs no digits."""
        if not self.rss:
            return np.zeros(self.design.n)
        left: Floats = self.design.target - self.qr.mean[self.qr.p]
        for rows, centred in self.centred_blocks(self.design.x):
            left[rows] -= centred @ self.slopes
        return left

    def weighted(self, values: Floats) -> Floats:
        """One value a row, times the square root of the row's weight."""
        return values if self.design.weights is None else values * np.sqrt(self.design.weights)

    def mean_at(self, x: Floats) -> Floats:
        values = np.where(np.isnan(dense(x[:, :1])).any(axis=1), np.nan, self.qr.mean[self.qr.p])
        for rows, centred in self.centred_blocks(x):
            values[rows] += centred @ self.slopes
        return values

    def unit_variance_at(self, x: Floats) -> Floats:
        """The variance of `mean_at` if sigma were 1: x(X'WX)⁻¹x' for each row."""
        values = np.full(x.shape[0], self.design.intercept / self.qr.weight)
        for rows, centred in self.centred_blocks(x):
            whitened = centred @ self.inverse
            values[rows] += np.einsum("ij,ij->i", whitened, whitened)
        return values
