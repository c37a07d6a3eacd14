"""The criteria for choosing a model, each defined once."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..errors import Argument, InputError
from ..kernels.tolerances import TIE

Criterion = str | float  # a name, or the penalty for each coefficient
NAMES = ("aic", "aicc", "bic", "ebic", "cp", "adjr2")
_OF_LEAST_SQUARES = ("cp", "adjr2", "cost")
_MOST_PENALTY = 1e6


class Scoring(NamedTuple):
    """A criterion in the search's form: log(RSS) + offset or slope × RSS + offset, with the TSS as 1."""

    logarithmic: bool
    slope: Floats  # by size
    offset: Floats
    unit: float  # the criterion's units in one of the score's


def check_criterion(criterion: object) -> Criterion:
    """A criterion as the user gave it, in the form that `Criteria` takes."""
    if isinstance(criterion, str) and criterion.lower() in NAMES:
        return criterion.lower()
    if isinstance(criterion, numbers.Real) and not isinstance(criterion, bool):
        penalty = float(criterion)
        if 0 <= penalty <= _MOST_PENALTY:
            return penalty
    raise InputError(
        Argument("criterion"),
        f" must be one of {', '.join(NAMES)} or a penalty from 0 to 1e6, not {criterion!r}",
    )


def criterion_name(criterion: Criterion) -> str:
    """As it reads after "by"."""
    return criterion if isinstance(criterion, str) else f"a penalty of {criterion:g}"


def full_variance(n: int, intercept: bool, rank: Any, rss: Any) -> Any:
    """What Cp takes from the model that holds every candidate. NaN if that has no degree of freedom."""
    spare = n - intercept - rank
    return rss / np.where(spare > 0, spare, np.nan)[()]


@dataclass(frozen=True, slots=True)
class Criteria:
    """Scores for models of one response. `size` counts the coefficients other than the intercept.

    For a binomial or Poisson response, each `rss` is a deviance, and `tss` is the null model's.
    """

    n: int
    intercept: bool
    tss: Any  # uncentred without an intercept; for many responses, a column with a row for each
    sigma2: Any = math.nan  # likewise: the variance that Cp assumes
    cost: float = 0.0  # what the criterion "cost" adds to the RSS for each coefficient
    columns: int | None = None  # how many a model is chosen from, which EBIC needs
    constant: float | None = None  # −2 log-likelihood less the deviance; None for least squares

    def check_can_choose(
        self, criterion: Criterion, saturated: bool, capped: bool, smallest: int, note: str
    ) -> None:
        """Refuse a criterion that cannot rank the models. `saturated` is said of the full one."""
        self.check_applies(criterion)
        cause = f"With {self.n} rows, the model with every candidate has no residual degrees of freedom"
        if criterion == "cp" and np.isnan(self.sigma2).any():
            cause = cause if saturated else "The model with every candidate is too large to fit"
            raise InputError(f"{cause}, so Cp needs ", Argument("sigma2"), ".", note)
        if criterion not in ("cp", "cost") and saturated and not capped:
            raise InputError(
                f"{cause}, and a criterion would run to the largest size even on noise. Give ",
                Argument("nvmax"),
                ", or choose the size with cross_validate in Python.",
                note,
            )
        if criterion == "aicc" and self.n < (needed := self.n - self.aicc_room + smallest):
            raise InputError(f"AICc needs at least {needed} rows, not {self.n}.{note}")

    def check_applies(self, criterion: Criterion) -> None:
        if self.constant is not None and criterion in _OF_LEAST_SQUARES:
            raise InputError(
                f"{criterion} is for least squares. For this ",
                Argument("family"),
                ", use aic, aicc, bic, ebic or a penalty for each coefficient.",
            )

    @property
    def aicc_room(self) -> int:
        """The largest size with an AICc."""
        return self.n - self.intercept - 2 - (self.constant is None)

    def penalty(self, criterion: Criterion, size: ArrayLike) -> Floats:
        """What a likelihood criterion adds to −2 log-likelihood, or to n log(RSS / n)."""
        k: Floats = np.asarray(size, float) + self.intercept
        if criterion == "aicc":
            counted = k + (self.constant is None)  # a variance is a parameter in the correction
            spare = self.n - counted - 1
            return np.where(spare > 0, 2 * k + 2 * counted * (counted + 1) / np.maximum(spare, 1), np.inf)
        if criterion == "ebic":
            return k * math.log(self.n) + 2 * self._log_subsets(np.asarray(size))
        if isinstance(criterion, str):
            return k * (2 if criterion == "aic" else math.log(self.n))
        return k * criterion

    def _log_subsets(self, size: Ints) -> Floats:
        """log C(columns, size)."""
        assert self.columns is not None
        steps = np.arange(size.max(initial=0))
        return np.append(0.0, np.log((self.columns - steps) / (steps + 1)).cumsum())[size.astype(np.int64)]

    def value(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """A criterion, or "rsq", on the scale of R's `step`. A perfect fit has a likelihood one of -inf."""
        squares: Floats = np.asarray(rss, float)
        if self.constant is not None:
            return np.asarray(squares + self.constant + self.penalty(criterion, size))
        k = np.asarray(size) + self.intercept
        with np.errstate(divide="ignore", invalid="ignore"):
            if criterion == "rsq":
                return np.asarray(1 - squares / self.tss)
            if criterion == "adjr2":
                return np.asarray(1 - squares / self.tss * (self.n - self.intercept) / (self.n - k))
            if criterion == "cost":
                return np.asarray(squares + self.cost * np.asarray(size))
            if criterion == "cp":
                return np.asarray(squares / self.sigma2 + 2 * k - self.n)
            return np.asarray(self.n * np.log(squares / self.n) + self.penalty(criterion, size))

    def leaps_value(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """As `value`, but BIC and EBIC are on leaps' scale, which measures the RSS against the TSS."""
        value = self.value(criterion, rss, size)
        if criterion not in ("bic", "ebic") or self.constant is not None:
            return value
        return value - self.n * math.log(self.tss / self.n) if self.tss else value

    def loss(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """Orders models as `value` does, but lower is always better, and a model with no value comes last."""
        if criterion == "adjr2":  # the mean square keeps the digits that 1 − R² loses
            with np.errstate(divide="ignore", invalid="ignore"):
                value = np.asarray(rss, float) / (self.n - self.intercept - np.asarray(size))
        else:
            value = self.value(criterion, rss, size)
        return np.where(np.isnan(value), np.inf, value)

    def choose(self, criterion: Criterion, rss: Floats, size: ArrayLike) -> Ints:
        """Along the last axis, the first model that ties with the best."""
        tied, undefined = (
            np.maximum(np.sqrt(rss) - TIE * np.sqrt(self.tss), 0) ** 2,
            self._is_undefined(criterion),
        )
        losses, hopeful = (
            np.where(undefined, self.loss("aic", values, size), self.loss(criterion, values, size))
            for values in (rss, tied)
        )
        return np.asarray((hopeful <= losses.min(axis=-1, keepdims=True)).argmax(axis=-1))

    def akaike_weights(self, criterion: Criterion, rss: Floats, size: ArrayLike) -> Floats:
        """exp(−Δ / 2), summing to 1. Adjusted R² is no likelihood, so AIC stands in for it."""
        loss = self.loss("aic" if criterion == "adjr2" else self._usable(criterion), rss, size)
        best = loss.min(initial=np.inf)
        odds: Floats = np.exp((best - loss) / 2) if math.isfinite(best) else 1.0 * (loss == best)
        return odds / float(odds.sum())

    def scoring(self, criterion: Criterion, sizes: int) -> Scoring:
        """Orders the models of the first so many sizes as `loss` does."""
        k, usable = np.arange(float(sizes)), self._usable(criterion)
        if self.constant is not None:
            return Scoring(False, np.full(sizes, self.tss or 1.0), self.penalty(usable, k), 1.0)
        if usable == "cp":
            return Scoring(False, np.full(sizes, self.tss / self.sigma2), 2 * k, 1.0)
        if usable == "cost":
            return Scoring(False, np.ones(sizes), k * (self.cost / self.tss), self.tss)
        if usable == "adjr2":
            return Scoring(False, (self.n - self.intercept) / (self.n - self.intercept - k), 0 * k, 1.0)
        return Scoring(True, k, self.penalty(usable, k) / self.n, self.n)

    def _usable(self, criterion: Criterion) -> Criterion:
        return "aic" if self._is_undefined(criterion) else criterion

    def _is_undefined(self, criterion: Criterion) -> Any:
        """Cp and adjusted R² may be 0 / 0 for a perfect fit. AIC then picks the smallest such fit."""
        return ((self.tss == 0) & (self.constant is None)) | (criterion == "cp" and self.sigma2 == 0)
