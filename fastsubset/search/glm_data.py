"""The rows of a logistic or Poisson problem, which no QR factor can stand for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..core.families import Family
from ..core.likelihood import maximise

_PERFECT = 1e-22  # of the counts: the deviance of means that are right to eleven digits


@dataclass(frozen=True, eq=False)
class Observations:
    """With the columns of the problem's QR factor, which judges their rank."""

    family: Family
    x: Floats
    y: Floats  # for the binomial, the share of successes
    weights: Floats | None  # for the binomial, the trials
    offset: Floats | None
    intercept: bool

    @cached_property
    def perfect(self) -> float:
        """A deviance this small is zero."""
        return _PERFECT * float(self.y.sum() if self.weights is None else self.weights @ self.y)

    @cached_property
    def centre(self) -> Floats:
        """About each column's median, which no outlier moves; zero without an intercept."""
        sample = np.sort(self.x[:: len(self.y) // 63 + 1], axis=0)
        return np.asarray(sample[len(sample) // 2] * self.intercept, np.float64)

    @cached_property
    def null(self) -> tuple[float, float]:
        """The deviance and the intercept of the model with no predictors."""
        if self.intercept and self.offset is not None:
            fit = maximise(self.family, self.x[:, :0], self.y, self.weights, self.offset, True)
            deviance, level = fit.deviance, fit.coef[0]
        else:
            mean = np.average(self.y, weights=self.weights, keepdims=True)
            level = self.family.link(mean)[0] if self.intercept else 0.0
            eta = np.full(len(self.y), level) if self.offset is None else self.offset
            deviance = self.family.deviance(self.y, eta, self.weights)
        return deviance * (deviance > self.perfect), float(level) if np.isfinite(level) else 0.0

    @property
    def null_deviance(self) -> float:
        return self.null[0]

    @cached_property
    def constant(self) -> float:
        """−2 log-likelihood less the deviance."""
        return self.family.saturated(self.y, self.weights)
