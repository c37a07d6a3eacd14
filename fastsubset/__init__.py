"""The provably best subsets of predictors for a linear regression."""

import importlib
from typing import Any

from . import datasets
from .errors import FastsubsetWarning, InputError
from .linear import LinearModel, anova, compare, lm
from .resampling import CrossValidation, Stability, cross_validate, stability
from .stepwise import Stepwise, step
from .subsets import ManySubsets, Subsets, best_subset, regsubsets, regsubsets_many

__all__ = [
    "CrossValidation",
    "FastsubsetWarning",
    "InputError",
    "LinearModel",
    "ManySubsets",
    "Stability",
    "Stepwise",
    "Subsets",
    "anova",
    "best_subset",
    "compare",
    "cross_validate",
    "datasets",
    "lm",
    "regsubsets",
    "regsubsets_many",
    "stability",
    "step",
]


def __getattr__(name: str) -> Any:
    """`fastsubset.sklearn` needs an optional dependency, so it is imported on first use."""
    if name == "sklearn":
        return importlib.import_module(".sklearn", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
