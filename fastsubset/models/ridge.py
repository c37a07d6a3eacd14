"""A model that was chosen with a ridge, and so has shrunken coefficients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import printing
from ..arrays import Floats
from ..core.fit import Fit
from ..core.qr import QR
from ..data import Design
from ..data.table import bare_table
from ..tables import series
from .linear import LinearModel

if TYPE_CHECKING:
    import pandas as pd


class RidgeModel:
    """The coefficients that minimise the RSS plus a ridge's penalty, for the terms that a search chose.

    They are biased on purpose, so they have no standard errors or tests.

    Attributes
    ----------
    ridge : float
        The search's `ridge`.

    Examples
    --------
    >>> import fastsubset as fs
    >>> model = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), ridge=0.1).model(2)
    >>> model.coef.round(2).to_dict()
    {'(Intercept)': 38.66, 'cyl': -1.46, 'wt': -2.96}
    >>> model.formula, model.terms
    ('mpg ~ cyl + wt', ['cyl', 'wt'])
    """

    def __init__(self, design: Design, factor: QR, ridge: float, unshrunken: LinearModel) -> None:
        """`design` has the columns as the search coded them, and `factor` is theirs with the ridge's rows."""
        self.ridge = ridge
        self._design, self._unshrunken = design, unshrunken
        fit = Fit(factor, range(factor.p))
        self._aliased, self._mean, self._slopes = fit.aliased, factor.mean[: factor.p + 1], np.zeros(factor.p)
        self._slopes[fit.pivots] = fit.coefficients()

    def __repr__(self) -> str:
        coef = self.coef
        cells = printing.table(list(coef.index), {"": printing.numbers(coef, 4, "NA")})[1:]
        heading = f"{self._unshrunken.design.schema.caption}, with a ridge of {self.ridge:g}"
        return "\n".join([heading, "", "Coefficients:" if cells else "No coefficients", *cells])

    @property
    def formula(self) -> str:
        """The formula of the chosen terms."""
        return self._unshrunken.formula

    @property
    def terms(self) -> list[str]:
        """The terms' labels, without the intercept."""
        return self._unshrunken.terms

    @property
    def aliased(self) -> list[str]:
        """The coefficients that are NaN, because their columns depend on earlier ones of the same term."""
        return [self._design.columns[column] for column in self._aliased]

    @property
    def coef(self) -> pd.Series[float]:
        """The shrunken coefficients, in the data's units."""
        slopes, count = self._slopes.copy(), int(self._design.intercept)
        slopes[self._aliased] = np.nan
        intercept = [self._mean[-1] - self._mean[:-1] @ self._slopes] * count
        return series(
            np.append(intercept, slopes), ("(Intercept)",) * count + self._design.columns, "estimate"
        )

    @property
    def fitted(self) -> pd.Series[float]:
        """The fitted values, on the data's index."""
        return self.predict().rename("fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less the fitted values, unweighted, on the data's index."""
        design = self._design
        return series(design.target - self._mean[-1] - self._centred(design.x), design.index, "residuals")

    def predict(self, new: Any = None) -> pd.Series[float]:
        """Predict the response at new rows, or at the model's own.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            As for `LinearModel.predict`.

        Returns
        -------
        pandas.Series

        Examples
        --------
        >>> import fastsubset as fs
        >>> model = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), ridge=0.1).model(2)
        >>> model.predict({"cyl": [4], "wt": [3.0]}).round(2).tolist()
        [23.93]
        """
        design = self._design
        if new is None:
            centred, offset, index = self._centred(design.x), design.offset, design.index
        else:
            centred, offset, labels = design.replay(new, self._centred)
            index = bare_table(len(centred), labels).index
        return series(centred + self._mean[-1] + (0 if offset is None else offset), index, "fit")

    def refit(self) -> LinearModel:
        """Fit the same terms by least squares, with no shrinkage.

        Returns
        -------
        LinearModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> model = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), ridge=0.1).model(2)
        >>> model.refit().coef.round(2).to_dict()
        {'(Intercept)': 39.69, 'cyl': -1.51, 'wt': -3.19}
        """
        return self._unshrunken

    def _centred(self, x: Floats) -> Floats:
        """The fitted values less the response's mean. A large mean then costs no digits."""
        return (x - self._mean[:-1]) @ self._slopes
