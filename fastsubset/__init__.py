"""The provably best subsets of predictors for a linear regression."""

from .linear import LinearModel, anova, compare, lm
from .stepwise import Stepwise, step

__all__ = ["LinearModel", "Stepwise", "anova", "compare", "lm", "step"]
