"""The subset search as users call it."""

from .many import ManySubsets, regsubsets_many
from .result import Subsets
from .verbs import best_subset, regsubsets

__all__ = ["ManySubsets", "Subsets", "best_subset", "regsubsets", "regsubsets_many"]
