"""A model's predictions, at new rows or at its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..checks import one_of
from ..data import Design
from ..data.frames import match_labels
from ..data.rows import as_array, read_numbers
from ..data.table import Table, bare_table
from ..errors import InputError, warn
from ..tables import frame, series
from .distributions import critical_value
from .estimates import Coefficients, Estimates
from .glm_estimates import GlmEstimates

if TYPE_CHECKING:
    import pandas as pd


def predict_linear(
    e: Estimates, new: Any, interval: str | None, level: float, weights: Any, unseen: str
) -> pd.Series[float] | pd.DataFrame:
    """As `LinearModel.predict`."""
    if interval not in (None, "confidence", "prediction"):
        raise InputError(f'interval must be "confidence" or "prediction", not {interval!r}')
    fit, variance, rows, index = _linear_predictor(e, new, unseen, e.unit_variance_at if interval else None)
    if interval is None:
        return series(fit, index, "fit")
    if interval == "prediction":
        if new is not None and weights is None and e.design.weighted:
            warn("The fit is weighted, and the interval takes each new row's weight as 1. Give weights.")
        variance += 1 / _new_weights(e.design.weights if new is None and weights is None else weights, rows)
    reach = critical_value(level, e.df_resid) * e.sigma * np.sqrt(variance)
    return frame({"fit": fit, "lower": fit - reach, "upper": fit + reach}, index)


def predict_generalized(
    e: GlmEstimates, new: Any, scale: str, interval: str | None, level: float, unseen: str
) -> pd.Series[float] | pd.DataFrame:
    """As `GeneralizedLinearModel.predict`."""
    scaled = np.asarray if one_of(scale, "scale", ("response", "link")) == "link" else e.family.mean
    if interval not in (None, "confidence"):
        raise InputError(f'For a {e.family.name} model, interval must be "confidence", not {interval!r}')
    eta, variance, _, index = _linear_predictor(e, new, unseen, e.variance_at if interval else None)
    if interval is None:
        return series(scaled(eta), index, "fit")
    reach = critical_value(level, math.inf) * np.sqrt(variance)
    return frame({"fit": scaled(eta), "lower": scaled(eta - reach), "upper": scaled(eta + reach)}, index)


class _Predicted(NamedTuple):
    eta: Floats  # with the offset
    variance: Floats  # empty unless it was asked for
    rows: Table
    labels: pd.Index


def rows_to_predict(
    design: Design, new: Any, unseen: str, summarise: Callable[[Floats], Floats]
) -> tuple[Floats, Floats, Table, pd.Index]:
    """What `summarise` makes of x at new rows or the design's own; their offsets; the rows; their labels."""
    one_of(unseen, "unseen", ("error", "nan"))
    if new is None:
        found, offset, index = summarise(design.x), design.offset, design.index
        rows = bare_table(design.n, None if design.table.labels is None else index)
    else:
        found, offset, labels = design.replay(new, summarise, unseen)
        rows = bare_table(len(found), labels)
        index = rows.index
    return found, np.zeros(len(found)) if offset is None else offset, rows, index


def _linear_predictor(
    e: Coefficients, new: Any, unseen: str, variance_at: Callable[[Floats], Floats] | None
) -> _Predicted:
    def summarise(x: Floats) -> Floats:
        """For each row: the mean, whether it is arbitrary, and for an interval its variance."""
        arbitrary = np.zeros(x.shape[0]) if new is None else e.arbitrary_at(x)
        return np.column_stack([e.mean_at(x), arbitrary, *([variance_at(x)] if variance_at else [])])

    found, offset, rows, index = rows_to_predict(e.design, new, unseen, summarise)
    if (arbitrary := found[:, 1] > 0).any():
        warn(
            f"The data does not determine {arbitrary.sum()} of the predictions, first in row "
            f"{index[int(arbitrary.argmax())]}. As in R, they take the aliased coefficients as zero."
        )
    return _Predicted(found[:, 0] + offset, found[:, 2:].ravel(), rows, index)


def _new_weights(weights: Any, rows: Table) -> Floats:
    """One for each row, or one for all. A Series may have other rows too."""
    if weights is None or as_array(weights, "weights").ndim == 0:
        weights = np.full(len(rows), 1.0 if weights is None else weights)
    values = read_numbers(match_labels(weights, rows.labels, "weights"), rows, "weights")
    if not (values > 0).all():
        raise InputError("weights must be positive for every row that is predicted.")
    return values
