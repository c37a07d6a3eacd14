"""Fitted values at new rows, with their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError, warn
from .distributions import critical_value
from .estimates import Estimates
from .tables import frame, series

if TYPE_CHECKING:
    import pandas as pd


def predict(
    e: Estimates, new: Any, interval: str | None, level: float, weights: Any
) -> pd.Series[float] | pd.DataFrame:
    """As `LinearModel.predict`."""
    if interval not in (None, "confidence", "prediction"):
        raise InputError(f'interval must be "confidence" or "prediction", not {interval!r}')
    design = e.design
    x, offset, index = (design.x, design.offset, design.index) if new is None else design.replay(new)
    fit = e.mean_at(x) if offset is None else e.mean_at(x) + offset
    if new is not None and (arbitrary := e.arbitrary_at(x)).any():
        warn(
            f"The data does not determine {arbitrary.sum()} of the predictions, first in row "
            f"{index[int(arbitrary.argmax())]}. As in R, they take the aliased coefficients as zero."
        )
    if interval is None:
        return series(fit, index, "fit")
    variance = e.unit_variance_at(x)
    if interval == "prediction":
        if new is not None and weights is None and design.weights is not None:
            warn("The fit is weighted, and the interval takes each new row's weight as 1. Give weights.")
        variance += 1 / _new_weights(design.weights if new is None and weights is None else weights, index)
    reach = critical_value(level, e.df_resid) * e.sigma * np.sqrt(variance)
    return frame({"fit": fit, "lower": fit - reach, "upper": fit + reach}, index)


def _new_weights(weights: Any, index: pd.Index) -> Floats:
    """One for each new row. A Series is matched by label."""
    try:
        if hasattr(weights, "reindex") and not weights.index.equals(index):
            weights = weights.reindex(index)
        values = np.broadcast_to(np.asarray(1.0 if weights is None else weights, float), len(index))
    except (TypeError, ValueError):
        raise InputError(f"weights must be a number, or one for each of the {len(index)} rows.") from None
    if not (values > 0).all():
        raise InputError("weights must be positive for every row that is predicted.")
    return values
