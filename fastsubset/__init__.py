"""The provably best subsets of predictors for a linear regression."""

from . import datasets
from .errors import FastsubsetWarning, InputError
from .linear import LinearModel, anova, compare, lm
from .stepwise import Stepwise, step
from .subsets import Subsets, best_subset, regsubsets

__all__ = [
    "FastsubsetWarning",
    "InputError",
    "LinearModel",
    "Stepwise",
    "Subsets",
    "anova",
    "best_subset",
    "compare",
    "datasets",
    "lm",
    "regsubsets",
    "step",
]
