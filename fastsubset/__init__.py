"""The provably best subsets of predictors for a linear regression."""

from . import datasets
from .errors import FastsubsetWarning, InputError
from .linear import LinearModel, anova, compare, lm
from .stepwise import Stepwise, step
from .subsets import ManySubsets, Subsets, best_subset, regsubsets, regsubsets_many

__all__ = [
    "FastsubsetWarning",
    "InputError",
    "LinearModel",
    "ManySubsets",
    "Stepwise",
    "Subsets",
    "anova",
    "best_subset",
    "compare",
    "datasets",
    "lm",
    "regsubsets",
    "regsubsets_many",
    "step",
]
