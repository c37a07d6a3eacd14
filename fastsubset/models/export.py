"""A fitted model for other libraries."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from ..core.families import BINOMIAL
from ..data import Design
from ..data.frames import match_labels
from ..data.matrices import dense
from ..data.values import Factor, missing_rows
from ..errors import Argument, InputError
from ..tables import matrix, series
from .estimates import Coefficients, Estimates
from .glm_estimates import GlmEstimates

if TYPE_CHECKING:
    import pandas as pd

_BY_ROW = ("groups", "time")  # among the options of a covariance


def model_matrix(e: Coefficients) -> pd.DataFrame:
    design = e.design
    return matrix(
        np.hstack([np.ones((design.n, int(design.intercept))), dense(design.x)]), design.index, e.names
    )


def to_statsmodels(e: Coefficients, cov_type: str, cov_kwds: dict[str, Any] | None) -> Any:
    """As `Model.to_statsmodels`.

    statsmodels can lose every digit of a covariance to columns such as a timestamp or a year's powers. So it
    works that out for orthonormal columns, from which it is turned back.
    """
    try:
        import statsmodels.api  # noqa: F401
    except ImportError as error:
        raise ImportError("This needs statsmodels: install fastsubset[statsmodels].") from error
    _check(e, cov_type)
    x, coef, root = model_matrix(e).loc[:, e.estimated], e.coef[e.estimated], e.least_squares.root
    orthonormal = _orthonormal(e.least_squares)
    keywords = {
        name: _in_rows_used(e.design, value, name) if name in _BY_ROW else value
        for name, value in (cov_kwds or {}).items()
    }
    fit = (
        partial(_generalized, e)
        if isinstance(e, GlmEstimates)
        else partial(_linear, e.least_squares, orthonormal)
    )
    result = fit(x, coef, root, cov_type, keywords)
    if cov_type != "nonrobust":
        turned = fit(orthonormal, np.linalg.solve(root, coef), np.eye(e.rank), cov_type, keywords)
        result._results.cov_params_default = root @ np.asarray(turned.cov_params()) @ root.T
    return result


def _check(e: Coefficients, cov_type: str) -> None:
    if not e.rank:
        raise InputError("statsmodels needs a model with at least one coefficient.")
    if not isinstance(e, GlmEstimates):
        return
    if note := e.separation_note():
        raise InputError(f"{note} statsmodels would report finite ones.")
    if cov_type.upper() in ("HC1", "HC2", "HC3"):
        raise InputError(
            f"For a {e.family.name} model, statsmodels would give HC0's errors as {cov_type}'s. Use ",
            Argument("cov_type", "HC0"),
            ".",
        )


def _orthonormal(e: Estimates) -> Floats:
    """The estimated columns times `root`. They are orthonormal once weighted."""
    columns = np.full((e.design.n, e.rank), e.qr.weight**-0.5)
    for rows, centred in e.centred_blocks(e.design.x):
        columns[rows, int(e.design.intercept) :] = centred @ e.inverse
    return columns


def _in_rows_used(design: Design, given: Any, what: str) -> Any:
    """From a column's name, or a value for each row of the data or each row used, or a pair of those."""
    import pandas as pd

    table = design.table
    if isinstance(given, str):
        column = table.column(given, meant_as_factor=True)
        given = np.where(missing_rows(column), np.nan, column.codes) if isinstance(column, Factor) else column
    if len(given) == len(table):
        values = np.asarray(match_labels(given, table.labels, what))[design.rows]
    elif len(given) == design.n:
        values = np.asarray(match_labels(given, None if table.labels is None else design.index, what))
    elif len(given) == 2 and all(hasattr(one, "__len__") for one in given):
        return np.column_stack([_in_rows_used(design, one, what) for one in given])
    else:
        raise InputError(f"{what} must have one value for each of {len(table)} rows, not {len(given)}.")
    if pd.isna(values).any():
        raise InputError(f"{what} has a missing value in a row that the model uses.")
    if values.dtype.kind == "i":
        return values
    return np.unique(values, return_inverse=True)[1].reshape(values.shape)


def _linear(
    e: Estimates, orthonormal: Floats, x: Any, coef: Floats, root: Floats, cov_type: str, cov_kwds: Any
) -> Any:
    """The solution is known, so nothing is factored again."""
    from statsmodels.regression import linear_model as sm

    design = e.design
    y = series(design.target, design.index, design.response)
    model = sm.OLS(y, x) if design.weights is None else sm.WLS(y, x, design.weights.copy())
    model.rank, model.df_model, model.df_resid = e.rank, e.fit.rank, e.df_resid
    model.pinv_wexog, model.normalized_cov_params = e.weighted(root @ orthonormal.T), root @ root.T
    model.wexog_singular_values = np.linalg.svd(np.linalg.inv(root), compute_uv=False)
    kind = sm.OLSResults if design.weights is None else sm.RegressionResults
    options = {"cov_type": cov_type, "cov_kwds": dict(cov_kwds), "use_t": True}
    return sm.RegressionResultsWrapper(kind(model, coef, model.normalized_cov_params, **options))


def _generalized(e: GlmEstimates, x: Any, coef: Floats, root: Floats, cov_type: str, cov_kwds: Any) -> Any:
    import statsmodels.api as sm

    design = e.design
    weights, offset = (None if rows is None else rows.copy() for rows in (design.weights, design.offset))
    response: Any = series(design.y, design.index, design.response)
    if e.family == BINOMIAL and weights is not None:  # as counts, for which the likelihood is R's
        counts = np.column_stack([design.y, 1 - design.y]) * weights[:, None]
        response, weights = matrix(counts, design.index, ["successes", "failures"]), None
    family = sm.families.Binomial() if e.family == BINOMIAL else sm.families.Poisson()
    model = sm.GLM(response, x, family, offset, var_weights=weights)
    model.df_model, model.df_resid = e.fit.rank, e.df_resid  # its own rank depends on the units
    result = model.fit(coef, wls_method="qr", cov_type=cov_type, cov_kwds=dict(cov_kwds))
    result._results.normalized_cov_params = root @ root.T
    return result
