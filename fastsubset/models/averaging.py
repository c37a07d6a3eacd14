"""The weighted average of many models of one design, after Burnham and Anderson."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..checks import one_of
from ..core.families import Family
from ..core.fit import Fit
from ..core.separation import Separation
from ..data import Design
from ..data.matrices import dense
from ..data.table import listing
from ..errors import warn
from ..tables import frame, series
from .estimates import Coefficients, Estimates
from .glm_estimates import GlmEstimates
from .prediction import rows_to_predict
from .reduction import qr_of

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_NUMBERS = 1 << 18


class AveragedModel:
    """The near-best models of a search, averaged by their Akaike weights. It is MuMIn's full average.

    Attributes
    ----------
    family : {"gaussian", "binomial", "poisson"}
        The response's distribution.
    n_models : int
        How many models are averaged.

    Examples
    --------
    >>> import fastsubset as fs
    >>> near = fs.best_subset("mpg ~ wt + hp + qsec", fs.datasets.load("mtcars"), within=2)
    >>> near.average().coef_table.round(2)
                 estimate  std_error  importance
    (Intercept)     28.47       9.39        1.00
    wt              -4.44       0.80        1.00
    hp              -0.02       0.02        0.59
    qsec             0.47       0.49        0.57
    """

    def __init__(
        self,
        design: Design,
        family: Family | None,
        held: Bools,
        weights: Floats,
        recode: Callable[[Bools], Coefficients] | None = None,
    ) -> None:
        """`held` has a row a model and a column for each of the design's. The fits share one QR factor.

        `recode` fits such a row, where a model on its own may code a factor unlike the design.
        """
        held, weights = held[weights > 0], weights[weights > 0]
        used = np.flatnonzero(held.any(axis=0))
        self.family, self.n_models = "gaussian" if family is None else family.name, len(held)
        self._design, self._family = design.select_columns(used), family
        self._weights = weights / weights.sum()
        self._importance = np.append([1.0] * design.intercept, self._weights @ held[:, used])
        self._fit_each(held[:, used])
        if recode is not None and len(used):
            self._take_coefficients(map(recode, held))
        if self._limits:
            lost = [self._names[j] for j in np.flatnonzero(np.isinf(self._errors).any(axis=0))]
            warn(
                f"Separation in {len(self._limits):,} of the {len(held):,} models:"
                f" there is no finite average for {listing(lost)}."
            )

    def _fit_each(self, held: Bools) -> None:
        """Keep of each model only its coefficients and errors, with zero for those that it lacks."""
        design, qr, start = self._design, qr_of(self._design), None
        self._names = ("(Intercept)",) * design.intercept + design.columns
        self._coef, self._errors = np.zeros((2, len(held), len(self._names)))
        # A linear predictor is its level at the centre, plus its slopes from there, plus any infinite limit.
        self._centre, self._levels = qr.mean[: qr.p], np.full(len(held), qr.mean[qr.p])
        self._slopes, self._limits = np.zeros(held.shape), dict[int, tuple[Separation, Ints]]()
        e: Estimates | GlmEstimates
        for row, columns in enumerate(held):
            fit = Fit(qr, np.flatnonzero(columns).tolist())
            if self._family is None:
                e = Estimates(design, fit)
                self._slopes[row, fit.pivots] = e.slopes
            else:
                e = GlmEstimates(design, self._family, fit, start)
                level, slopes = e.maximum.finite[0], e.maximum.finite[1:]
                self._levels[row] = level + (self._centre[fit.pivots] - e.maximum.centre) @ slopes
                self._slopes[row, fit.pivots] = slopes
                if e.maximum.separation is not None:
                    self._limits[row] = e.maximum.separation, fit.pivots
                start = e.maximum.eta if start is None else start
            np.copyto(self._coef[row], e.coef, where=e.estimated)
            np.copyto(self._errors[row], e.errors, where=e.estimated)

    def _take_coefficients(self, fits: Iterable[Coefficients]) -> None:
        """Matched by name, in the order in which they first appear."""
        rows = [dict(zip(e.names, np.where(e.estimated, [e.coef, e.errors], 0).T, strict=True)) for e in fits]
        self._names = tuple(dict.fromkeys(name for row in rows for name in row))
        values = np.array([[row.get(name, (0.0, 0.0)) for name in self._names] for row in rows])
        self._coef, self._errors = values.reshape(len(rows), -1, 2).transpose(2, 0, 1)
        self._importance = self._weights @ [[name in row for name in self._names] for row in rows]

    def __repr__(self) -> str:
        models = f"{self.n_models:,} model{'s' * (self.n_models > 1)}"
        return f"Average of {models} of {self._design.response}\n\n{self.coef_table}"

    @property
    @np.errstate(invalid="ignore")
    def coef(self) -> pd.Series[float]:
        """The average of each coefficient, which counts as zero where it is absent or aliased."""
        return series(self._weights @ self._coef, self._names, "estimate")

    @property
    @np.errstate(invalid="ignore")
    def coef_table(self) -> pd.DataFrame:
        """One row for each coefficient that some model has, with columns `estimate std_error importance`.

        The squared error is the average of each model's own, plus its squared distance from the estimate.
        `importance` is the summed weight of the models that have the coefficient.
        """
        coef = self._weights @ self._coef
        errors = np.sqrt(self._weights @ (self._errors**2 + (self._coef - coef) ** 2))
        errors[np.isinf(self._errors).any(axis=0)] = np.inf
        return frame({"estimate": coef, "std_error": errors, "importance": self._importance}, self._names)

    def predict(self, new: Any = None, scale: str = "response", *, unseen: str = "error") -> pd.Series[float]:
        """Average the models' predictions at new rows, or at their own.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            As for `LinearModel.predict`, with the columns that any of the models uses.
        scale : {"response", "link"}, default "response"
            Whether to average the means or the linear predictors. For least squares they are the same.
        unseen : {"error", "nan"}, default "error"
            As for `LinearModel.predict`.

        Returns
        -------
        pandas.Series

        Examples
        --------
        >>> import fastsubset as fs
        >>> near = fs.best_subset("mpg ~ wt + hp + qsec", fs.datasets.load("mtcars"), within=2)
        >>> near.average().predict({"wt": [3.0], "hp": [150], "qsec": [18]}).round(2).tolist()
        [21.07]
        """
        family = self._family if one_of(scale, "scale", ("response", "link")) == "response" else None
        x, offset, _, index = rows_to_predict(self._design, new, unseen, dense)
        if family is None and not self._limits:
            linear = self._weights @ self._levels + (x - self._centre) @ (self._weights @ self._slopes)
            return series(linear + offset, index, "fit")
        fit, step = np.empty(len(x)), max(64, _BLOCK_NUMBERS // self.n_models)
        for rows in (slice(first, first + step) for first in range(0, len(x), step)):
            eta = self._slopes @ (x[rows] - self._centre).T + self._levels[:, None] + offset[rows]
            for model, (separation, columns) in self._limits.items():
                eta[model] += separation.limit_at(x[rows, columns])
            with np.errstate(invalid="ignore"):  # opposite infinities
                fit[rows] = self._weights @ (eta if family is None else family.mean(eta))
        return series(fit, index, "fit")
