"""A fitted model for other libraries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.families import BINOMIAL
from ..data.matrices import dense
from ..errors import InputError
from ..tables import matrix, series
from .estimates import Coefficients
from .glm_estimates import GlmEstimates

if TYPE_CHECKING:
    import pandas as pd


def model_matrix(e: Coefficients) -> pd.DataFrame:
    design = e.design
    return matrix(
        np.hstack([np.ones((design.n, int(design.intercept))), dense(design.x)]), design.index, e.names
    )


def to_statsmodels(e: Coefficients, cov_type: str, cov_kwds: dict[str, Any] | None) -> Any:
    """As `Model.to_statsmodels`."""
    try:
        import statsmodels.api as sm
    except ImportError as error:
        raise ImportError("This needs statsmodels: install fastsubset[statsmodels].") from error
    design, x = e.design, model_matrix(e).loc[:, e.estimated]
    weights, offset = (None if rows is None else rows.copy() for rows in (design.weights, design.offset))
    options = {"cov_type": cov_type, "cov_kwds": cov_kwds}
    if not isinstance(e, GlmEstimates):
        y = series(design.target, design.index, design.response)
        linear = sm.OLS(y, x) if weights is None else sm.WLS(y, x, weights)
        linear.df_model, linear.df_resid = e.fit.rank, e.df_resid  # its own rank depends on the units
        return linear.fit(method="qr", **options)
    if note := e.separation_note():
        raise InputError(f"{note} statsmodels would report finite ones.")
    response: Any = series(design.y, design.index, design.response)
    if e.family == BINOMIAL and weights is not None:  # as counts, for which the likelihood is R's
        counts = np.column_stack([design.y, 1 - design.y]) * weights[:, None]
        response, weights = matrix(counts, design.index, ["successes", "failures"]), None
    family = sm.families.Binomial() if e.family == BINOMIAL else sm.families.Poisson()
    generalized = sm.GLM(response, x, family, offset, var_weights=weights)
    generalized.df_model, generalized.df_resid = e.fit.rank, e.df_resid
    return generalized.fit(e.coef[e.estimated], wls_method="qr", **options)
