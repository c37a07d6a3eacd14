"""Several models of the same rows, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..core.fit import Fit
from ..core.qr import column_precisions, factorize
from ..data import missing_note
from ..data.matrices import dense
from ..data.reduced import ReducedDesign, same_reduction
from ..errors import InputError, warn
from ..tables import frame
from .distributions import chi_square_test, f_test
from .generalized import GeneralizedLinearModel
from .linear import LinearModel
from .model import Model
from .moves import headings
from .reduction import joint_rank, precision_of

if TYPE_CHECKING:
    import pandas as pd


def anova(*models: LinearModel | GeneralizedLinearModel) -> pd.DataFrame:
    """Test each model against the one before it: by F on the variance of the largest, or by likelihood ratio.

    Parameters
    ----------
    *models : LinearModel or GeneralizedLinearModel
        Models of the same family, response, rows and weights. One model alone gives its own `anova`.

    Returns
    -------
    pandas.DataFrame
        One row a model, with columns `df_resid rss df ss f p`, or outside least squares
        `df_resid deviance df lrt p`. Two models that are not nested get no test.

    Examples
    --------
    >>> import fastsubset as fs
    >>> small = fs.lm("mpg ~ wt", fs.datasets.load("mtcars"))
    >>> fs.anova(small, small.update("~ . + hp")).round(3)
                   df_resid      rss   df      ss       f      p
    mpg ~ wt             30  278.322  NaN     NaN     NaN    NaN
    mpg ~ wt + hp        29  195.048  1.0  83.274  12.381  0.001
    """
    check_comparable(models)
    if len(models) == 1:
        return models[0].anova()
    designs = [m.design for m in models if m.design.has_rows]  # models of one Reduced share its weights
    weights = [np.ones(design.n) if design.weights is None else design.weights for design in designs]
    if not all(np.array_equal(weights[0], other) for other in weights):
        raise InputError("The models have different weights, so their fits cannot be compared.")
    df_resid, deviance = np.array([m.df_resid for m in models]), np.array([m.deviance for m in models])
    df, fall = -np.diff(df_resid, prepend=np.nan), -np.diff(deviance, prepend=np.nan)
    gain, largest = np.maximum(fall * np.sign(df), 0), min(models, key=lambda m: m.df_resid)
    change, total, _ = headings(largest.estimates.criteria)
    if isinstance(largest, LinearModel):
        tests = dict(zip("fp", f_test(gain, np.abs(df), largest.rss, largest.df_resid), strict=True))
    else:
        tests = {"p": chi_square_test(gain, np.abs(df))}
    for row, (before, model) in enumerate(pairwise(models), 1):
        if not _nested(before, model):
            for column in tests.values():
                column[row] = np.nan
            warn(f"Models {row} and {row + 1} are not nested, so no test applies. Use compare().")
    columns = {"df_resid": df_resid, total: deviance, "df": df, change: fall, **tests}
    return frame(columns, [m.formula for m in models])


def compare(*models: LinearModel | GeneralizedLinearModel) -> pd.DataFrame:
    """Tabulate the criteria of models that need not be nested.

    Parameters
    ----------
    *models : LinearModel or GeneralizedLinearModel
        Models of the same family and response, on the same rows.

    Returns
    -------
    pandas.DataFrame
        One row a model, with columns `df rss adjr2 aic bic aicc press`, or outside least squares
        `df deviance aic bic aicc`. As in R's `AIC`, `df` counts the coefficients and any variance.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> fs.compare(fs.lm("mpg ~ wt", cars), fs.lm("mpg ~ hp", cars)).round(2)
              df     rss  adjr2     aic     bic    aicc   press
    mpg ~ wt   3  278.32   0.74  166.03  170.43  166.89  328.02
    mpg ~ hp   3  447.67   0.59  181.24  185.64  182.10  552.11
    """
    check_comparable(models)
    linear = isinstance(models[0], LinearModel)
    names = ("rss", "adjr2", "aic", "bic", "aicc", "press") if linear else ("deviance", "aic", "bic", "aicc")
    columns = {
        name: [getattr(m, name) if name != "press" or m.design.has_rows else np.nan for m in models]
        for name in names
    }
    return frame({"df": [m.n - m.df_resid + linear for m in models], **columns}, [m.formula for m in models])


def check_comparable(models: Sequence[Model]) -> None:
    """Refuse models whose likelihoods are not of the same data."""
    if not models or not all(isinstance(model, Model) for model in models):
        raise InputError("Give fitted models, one an argument. For a list of them, write *models.")
    if len(families := sorted({model.family for model in models})) > 1:
        raise InputError(f"The models must be of one family, not {' and '.join(families)}.")
    first = models[0].design
    for number, design in enumerate((model.design for model in models[1:]), 2):
        if not first.has_rows or not design.has_rows:
            if not same_reduction(first, design):
                raise InputError(f"Models 1 and {number} must both be of the same reduced data, or of rows.")
            continue
        note = missing_note(list(dict.fromkeys(first.missing + design.missing)))
        if design.n != first.n:
            raise InputError(
                f"Model 1 has {first.n} rows and model {number} has {design.n}. "
                "Fit them to the same rows: drop those with missing values first.",
                note,
            )
        if not np.array_equal(design.y, first.y):
            raise InputError(
                f"Models 1 and {number} do not have the same values of the response, "
                f"{first.response!r} and {design.response!r}, in the same order.",
                note,
            )


def _nested(one: Model, other: Model) -> bool:
    """Whether the larger model can give every fit that the smaller can, offsets included."""
    small, large = (model.design for model in sorted((one, other), key=lambda model: -model.df_resid))
    if isinstance(large, ReducedDesign):
        return joint_rank(large, small) == large.n - min(one.df_resid, other.df_resid)
    offsets = [np.zeros(large.n) if design.offset is None else design.offset for design in (small, large)]
    others = np.column_stack([np.full(large.n, small.intercept), offsets[0] - offsets[1]])
    x = np.column_stack([dense(large.x), dense(small.x), others])
    precision = np.concatenate([precision_of(large), precision_of(small), column_precisions(others)])
    qr = factorize(x, large.target, large.weights, large.intercept, precision)
    joint = Fit(qr, range(large.p))
    rank = joint.rank
    return joint.change(add=range(x.shape[1])).rank == rank
