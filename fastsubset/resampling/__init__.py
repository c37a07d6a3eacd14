"""The search repeated on parts of the data: cross-validation and the bootstrap."""

from .bootstrap import stability
from .results import CrossValidation, Stability
from .validation import cross_validate

__all__ = ["CrossValidation", "Stability", "cross_validate", "stability"]
