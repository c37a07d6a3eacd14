"""Fitted models: estimates, tests, diagnostics and predictions."""

from .averaging import AveragedModel
from .comparison import anova, compare
from .generalized import GeneralizedLinearModel, glm, model_of
from .linear import LinearModel, lm
from .model import Model
from .reduction import constraints_of, qr_of

__all__ = [
    "AveragedModel",
    "GeneralizedLinearModel",
    "LinearModel",
    "Model",
    "anova",
    "compare",
    "constraints_of",
    "glm",
    "lm",
    "model_of",
    "qr_of",
]
