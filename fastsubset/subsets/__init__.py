"""The subset search as users call it."""

from .result import Subsets
from .verbs import best_subset, regsubsets

__all__ = ["Subsets", "best_subset", "regsubsets"]
