"""The fitted linear model, and `lm`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from ..checks import whole
from ..data import build_design, data_pair
from ..docstrings import shared_parameters
from ..tables import frame, series
from . import variance
from .diagnostics import Influence
from .distributions import critical_value
from .estimates import Estimates
from .model import Model
from .prediction import predict_linear

if TYPE_CHECKING:
    import pandas as pd


@shared_parameters
def lm(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
) -> LinearModel:
    """Fit a linear model by least squares.

    Parameters
    ----------
    {formula, data, X, y, weights, subset, intercept}

    Returns
    -------
    LinearModel

    Examples
    --------
    >>> import fastsubset as fs
    >>> fs.lm("mpg ~ wt + factor(am)", fs.datasets.load("mtcars")).coef.round(2).to_dict()
    {'(Intercept)': 37.32, 'wt': -5.35, 'factor(am)1': -0.02}
    """
    pair = data_pair(formula, data, X, y)
    model = LinearModel(build_design(*pair, weights=weights, subset=subset, intercept=intercept))
    _ = model.estimates  # data that cannot be fitted is refused here, and not at the first use
    return model


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Model):
    """A least-squares fit, from `lm`, a subset search or `step`.

    It cannot be changed. Each result is worked out on first use, and handed out as a copy.

    Attributes
    ----------
    family : str
        Always `"gaussian"`.
    selected : bool
        Whether the terms were chosen on the same data, which the summary then mentions.

    Examples
    --------
    >>> import fastsubset as fs
    >>> model = fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars"))
    >>> model.coef_table.round(3)
                 estimate  std_error       t      p
    (Intercept)    37.227      1.599  23.285  0.000
    wt             -3.878      0.633  -6.129  0.000
    hp             -0.032      0.009  -3.519  0.001
    >>> model.terms, model.n, model.df_resid
    (['wt', 'hp'], 32, 29)
    >>> print(f"{model.rsq:.3f} {model.sigma:.3f} {model.aic:.2f}")
    0.827 2.593 156.65
    >>> model.residuals.head(2).round(2).tolist()
    [-2.57, -1.58]
    """

    @cached_property
    def estimates(self) -> Estimates:
        """The arrays behind the results, for the package's own use."""
        return Estimates(self.design)

    @cached_property
    def _influence(self) -> Influence:
        return Influence(self.estimates)

    @property
    def std_coef(self) -> pd.Series[float]:
        """The slopes if every column and the response had unit variance (unit norm, with no intercept)."""
        scale, p = self.estimates.qr.scale, self.estimates.qr.p
        slopes = self.estimates.coef[int(self.design.intercept) :]
        return series(slopes * scale[:p] / scale[p], self.design.columns, "std_coef")

    @property
    def fitted(self) -> pd.Series[float]:
        """The fitted values, on the data's index."""
        return series(self.design.y - self.estimates.residuals, self.design.index, "fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less the fitted values, unweighted, on the data's index."""
        return series(self.estimates.residuals, self.design.index, "residuals")

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return self.estimates.rss

    @property
    def deviance(self) -> float:
        """As in R, another name for `rss`."""
        return self.rss

    @property
    def sigma(self) -> float:
        """The residual standard error. It is NaN if there are no residual degrees of freedom."""
        return self.estimates.sigma

    @property
    def rsq(self) -> float:
        """R² of the response less any offset. It is uncentred if there is no intercept."""
        return self.estimates.criterion("rsq")

    @property
    def adjr2(self) -> float:
        """`rsq`, adjusted for the degrees of freedom."""
        return self.estimates.criterion("adjr2")

    @property
    def f(self) -> float:
        """The F statistic for all the slopes together."""
        return self.estimates.overall_test[0]

    @property
    def f_p(self) -> float:
        """The p-value of `f`."""
        return self.estimates.overall_test[1]

    @cached_property
    def press(self) -> float:
        """The weighted sum of squared leave-one-out errors. NaN if a row has leverage 1."""
        return self._influence.press

    @property
    def pred_rsq(self) -> float:
        """R² with PRESS in place of the RSS."""
        return float(self.estimates.criteria.value("rsq", self.press, 0))

    @overload
    def predict(
        self, new: Any = None, interval: None = None, *, unseen: str = "error"
    ) -> pd.Series[float]: ...

    @overload
    def predict(
        self,
        new: Any = None,
        interval: Literal["confidence", "prediction"] = ...,
        level: float = 0.95,
        *,
        weights: Any = None,
        unseen: str = "error",
    ) -> pd.DataFrame: ...

    @shared_parameters
    def predict(
        self,
        new: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        unseen: str = "error",
    ) -> pd.Series[float] | pd.DataFrame:
        """Predict the response at new rows, or at the model's own.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            Rows with the columns that the model uses. For a model of `(X, y)`, it may be an array with all of
            X's columns. A row with a missing value predicts NaN.
        interval : {"confidence", "prediction"}, optional
            Add an interval for the mean, or for a new observation.
        {level}
        weights : float or array_like, optional
            The new rows' weights, for a prediction interval. By default the model's own rows keep theirs, and
            a new row has weight 1, with a warning if the fit is weighted.
        unseen : {"error", "nan"}, default "error"
            What a row gives if it has a level of a factor that the fit never saw.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            With an interval, a frame with columns `fit lower upper`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> model = fs.lm("mpg ~ wt", fs.datasets.load("mtcars"))
        >>> model.predict({"wt": [3.0]}, interval="prediction").round(2)
             fit  lower  upper
        0  21.25  14.93  27.57
        """
        return predict_linear(self.estimates, new, interval, level, weights, unseen)

    @shared_parameters
    def confint(self, level: float = 0.95, simultaneous: str | None = None) -> pd.DataFrame:
        """Give confidence intervals for the coefficients.

        Parameters
        ----------
        {level}
        simultaneous : {"bonferroni", "maxmod", "scheffe"}, optional
            By default each interval covers its own coefficient. Bonferroni's and the narrower maximum modulus
            intervals cover all the coefficients at once, and Scheffé's every linear combination.

        Returns
        -------
        pandas.DataFrame
            One row a coefficient, with columns `lower upper`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).confint().round(2)
                     lower  upper
        (Intercept)  33.45  41.12
        wt           -6.49  -4.20
        """
        e = self.estimates
        reach = critical_value(level, e.df_resid, simultaneous, e.rank) * e.sigma * e.unit_errors
        return frame({"lower": e.coef - reach, "upper": e.coef + reach}, e.names)

    def anova(self, type: int = 1) -> pd.DataFrame:
        """Test each term: the analysis of variance.

        Parameters
        ----------
        type : {1, 2}, default 1
            1 tests a term after those before it, as R's `anova` does. 2 tests it after all that do not
            contain it, as car's `Anova` does, so that the order of the terms does not matter.

        Returns
        -------
        pandas.DataFrame
            One row a term and then `Residuals`, with columns `df ss ms f p`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars")).anova().round(3)
                   df       ss       ms        f      p
        wt          1  847.725  847.725  126.041  0.000
        hp          1   83.274   83.274   12.381  0.001
        Residuals  29  195.048    6.726      NaN    NaN
        """
        return (variance.sequential, variance.marginal)[whole(type, "type", 1, 2) - 1](self.estimates)

    def lack_of_fit(self) -> pd.DataFrame:
        """Test the model against the means of rows that agree in every data column that its terms use.

        Returns
        -------
        pandas.DataFrame
            Rows `Lack of fit` and `Pure error`, with columns `df ss ms f p`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ gear", fs.datasets.load("mtcars")).lack_of_fit().round(3)
                     df       ss       ms       f      p
        Lack of fit   1  223.494  223.494  10.083  0.004
        Pure error   29  642.804   22.166     NaN    NaN
        """
        return variance.lack_of_fit(self.estimates)

    def influence(self) -> pd.DataFrame:
        """Measure each row's leverage, and what deleting it would change.

        Returns
        -------
        pandas.DataFrame
            One row for each row used. Below, e is the residual times √weight, and k counts the estimated
            coefficients.

            - `hat` is the leverage h, and `high_leverage` says whether it exceeds 2k/n.
            - `scaled` is e / sigma, and `rstandard` is e / (sigma √(1 − h)).
            - `rstudent` is `rstandard` with sigma estimated without the row.
            - `press` is the error in predicting the row from the others, unweighted.
            - `cooks_d`, `dffits` and `covratio` are Cook's distance, DFFITS and COVRATIO.

        Examples
        --------
        >>> import fastsubset as fs
        >>> influence = fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).influence()
        >>> influence.nlargest(2, "cooks_d")[["hat", "rstudent", "cooks_d"]].round(2)
             hat  rstudent  cooks_d
        16  0.18      2.33     0.53
        19  0.10      2.38     0.26
        """
        return frame(self._influence.measures(), self.design.index, copy=False)
