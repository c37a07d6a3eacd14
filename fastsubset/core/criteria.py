"""The criteria for choosing a model, each defined once."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError

Criterion = str | float  # a name, or the penalty for each coefficient
NAMES = ("aic", "aicc", "bic", "cp", "adjr2")


def check_criterion(criterion: object) -> Criterion:
    """A criterion as the user gave it, in the form that `Criteria` takes."""
    if isinstance(criterion, str) and criterion.lower() in NAMES:
        return criterion.lower()
    if isinstance(criterion, numbers.Real) and not isinstance(criterion, bool):
        penalty = float(criterion)
        if 0 <= penalty < math.inf:
            return penalty
    raise InputError(f"criterion must be one of {', '.join(NAMES)} or a penalty from 0 up, not {criterion!r}")


@dataclass(frozen=True, slots=True)
class Criteria:
    """Scores for models of one response. `size` counts the coefficients other than the intercept."""

    n: int
    intercept: bool
    tss: float  # uncentred without an intercept
    sigma2: float = math.nan  # the variance that Cp assumes

    def penalty(self, criterion: Criterion, size: ArrayLike) -> Floats:
        """What a likelihood criterion adds to n log(RSS / n)."""
        k = np.asarray(size, float) + self.intercept
        if criterion == "aicc":  # the variance counts as a parameter in the correction
            spare = self.n - k - 2
            return np.where(spare > 0, 2 * k + 2 * (k + 1) * (k + 2) / np.maximum(spare, 1), np.inf)
        if isinstance(criterion, str):
            return k * (2 if criterion == "aic" else math.log(self.n))
        return k * criterion

    def value(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """A criterion, or "rsq", on the scale of R's `step`. A perfect fit has a likelihood one of -inf."""
        squares, k = np.asarray(rss, float), np.asarray(size) + self.intercept
        with np.errstate(divide="ignore", invalid="ignore"):
            if criterion == "rsq":
                return 1 - squares / self.tss
            if criterion == "adjr2":
                return np.asarray(1 - squares / self.tss * (self.n - self.intercept) / (self.n - k))
            if criterion == "cp":
                return np.asarray(squares / self.sigma2 + 2 * k - self.n)
            return self.n * np.log(squares / self.n) + self.penalty(criterion, size)

    def leaps_value(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """As `value`, but BIC is on leaps' scale, which measures the RSS against the TSS."""
        value = self.value(criterion, rss, size)
        if criterion != "bic":
            return value
        return value - self.n * math.log(self.tss / self.n) if self.tss else value

    def loss(self, criterion: Criterion, rss: ArrayLike, size: ArrayLike) -> Floats:
        """As `value`, but lower is always better, and a model with no value comes last."""
        value = self.value(criterion, rss, size)
        return np.where(np.isnan(value), np.inf, -value if criterion == "adjr2" else value)

    def line(self, criterion: Criterion, size: ArrayLike) -> tuple[Floats, Floats]:
        """Slopes and offsets by size, such that slope × RSS + offset orders models as `loss` does."""
        k = np.asarray(size, float)
        if criterion == "cp":
            return np.ones_like(k), 2 * self.sigma2 * k
        if criterion == "adjr2":
            return (self.n - self.intercept) / (self.n - self.intercept - k), np.zeros_like(k)
        with np.errstate(over="ignore"):
            return np.exp(self.penalty(criterion, k) / self.n), np.zeros_like(k)
