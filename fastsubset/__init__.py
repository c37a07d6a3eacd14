"""The provably best subsets of predictors for a linear regression.

`regsubsets` finds the best models of each size, `best_subset` the best by a criterion, and `regsubsets_many`
solves a stack of problems. `cross_validate` and `stability` repeat a search on resampled rows, and `infer`
gives intervals that allow for it. `lm` fits one model, `step` selects stepwise, and `anova` and `compare` set
models side by side. `reduce` and `from_covariance` stand in for data that does not fit in memory.
`fastsubset.sklearn` has estimators, and `fastsubset.datasets` has example data.

Examples
--------
>>> import fastsubset as fs
>>> model = fs.best_subset("mpg ~ .", fs.datasets.load("mtcars")).best()
>>> model.coef.round(2).to_dict()
{'(Intercept)': 9.62, 'wt': -3.92, 'qsec': 1.23, 'am': 2.94}
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import FastsubsetWarning, InputError, Interrupted

if TYPE_CHECKING:
    from . import datasets
    from .data.reduced import Reduced
    from .models import AveragedModel, GeneralizedLinearModel, LinearModel, anova, compare, glm, lm
    from .models.reduced import from_covariance, reduce
    from .models.ridge import RidgeModel
    from .selection.inference import Inference, infer
    from .selection.many import ManySubsets, regsubsets_many
    from .selection.results import Subsets
    from .selection.stability import Stability, stability
    from .selection.stepwise import Stepwise, step
    from .selection.subsets import best_subset, regsubsets
    from .selection.validation import CrossValidation, cross_validate

__version__ = "0.4.0"

__all__ = [
    "AveragedModel",
    "CrossValidation",
    "FastsubsetWarning",
    "GeneralizedLinearModel",
    "Inference",
    "InputError",
    "Interrupted",
    "LinearModel",
    "ManySubsets",
    "Reduced",
    "RidgeModel",
    "Stability",
    "Stepwise",
    "Subsets",
    "anova",
    "best_subset",
    "compare",
    "cross_validate",
    "datasets",
    "from_covariance",
    "glm",
    "infer",
    "lm",
    "reduce",
    "regsubsets",
    "regsubsets_many",
    "stability",
    "step",
]

_PARTS = (
    "models",
    "models.ridge",
    *(
        f"selection.{name}"
        for name in ("subsets", "stepwise", "validation", "stability", "many", "inference")
    ),
    "models.reduced",
)


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command's help needs no Numba and scikit-learn is optional."""
    if name in ("datasets", "sklearn"):
        return importlib.import_module(f".{name}", __name__)
    for part in _PARTS if name in __all__ else ():
        if hasattr(module := importlib.import_module(f".{part}", __name__), name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
