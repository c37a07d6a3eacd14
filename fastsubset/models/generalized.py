"""The fitted logistic or Poisson model, and `glm`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from ..checks import one_of, whole
from ..core.families import BINOMIAL, Family, read_family
from ..data import Design, build_design, data_pair
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, warn
from ..tables import frame, series
from . import deviance
from .diagnostics import GlmInfluence
from .distributions import critical_value
from .glm_estimates import GlmEstimates
from .linear import LinearModel
from .model import Model
from .prediction import predict_generalized

if TYPE_CHECKING:
    import pandas as pd


@shared_parameters
def glm(
    formula: Any = None,
    data: Any = None,
    family: str = "binomial",
    *,
    X: Any = None,
    y: Any = None,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
) -> GeneralizedLinearModel:
    """Fit a logistic or Poisson model by maximum likelihood.

    Parameters
    ----------
    {formula, data}
    family : {"binomial", "poisson"}, default "binomial"
        A binomial response is 0 or 1, boolean, a factor of two levels, of which the second is the success, or
        a proportion with the trials as `weights`. Its link is the logit. A Poisson response is a count, and
        its link is the log: put an exposure in the formula, as `offset(log(exposure))`.
    {X, y, weights, subset, intercept}

    Returns
    -------
    GeneralizedLinearModel
        If terms separate the response, a warning names them.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> fs.glm("am ~ wt", cars).coef.round(2).to_dict()
    {'(Intercept)': 12.04, 'wt': -4.02}
    >>> fs.glm("carb ~ log(hp)", cars, family="poisson").coef.round(2).to_dict()
    {'(Intercept)': -3.34, 'log(hp)': 0.88}
    """
    read, pair = _read_family(family), data_pair(formula, data, X, y)
    design = build_design(*pair, weights=weights, subset=subset, intercept=intercept, binary=read == BINOMIAL)
    return GeneralizedLinearModel(design, read.name)._checked()


def model_of(
    design: Design, family: Family | None, selected: bool = False
) -> LinearModel | GeneralizedLinearModel:
    """The model of a design whose response has been checked. Nothing is fitted yet."""
    if family is None:
        return LinearModel(design, selected=selected)
    return GeneralizedLinearModel(design, family.name, selected=selected)


def _read_family(family: object) -> Family:
    if (read := read_family(family)) is None:
        raise InputError(Argument("family", "gaussian"), " is least squares: use lm.")
    return read


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedLinearModel(Model):
    """A logistic or Poisson fit, from `glm`, a subset search or `step`.

    It cannot be changed. Each result is worked out on first use, and handed out as a copy.

    Attributes
    ----------
    family : {"binomial", "poisson"}
        The response's distribution.
    selected : bool
        Whether the terms were chosen on the same data, which the summary then mentions.

    Examples
    --------
    >>> import fastsubset as fs
    >>> model = fs.glm("am ~ wt + hp", fs.datasets.load("mtcars"))
    >>> model.coef_table.round(3)
                 estimate  std_error      z      p
    (Intercept)    18.866      7.444  2.535  0.011
    wt             -8.083      3.069 -2.634  0.008
    hp              0.036      0.018  2.044  0.041
    >>> print(f"{model.null_deviance:.2f} {model.deviance:.2f} {model.aic:.2f}")
    43.23 10.06 16.06
    """

    family: str = "binomial"

    @cached_property
    def estimates(self) -> GlmEstimates:
        """The arrays behind the results, for the package's own use."""
        estimates = GlmEstimates(self.design, _read_family(self.family))
        if note := estimates.separation_note():
            warn(note)
        return estimates

    @cached_property
    def _influence(self) -> GlmInfluence:
        return GlmInfluence(self.estimates)

    def _checked(self) -> Self:
        _read_family(self.family).check(self.design.y, self.design.weights, self.design.response)
        _ = self.estimates
        return self

    @property
    def classes(self) -> tuple[str, str] | None:
        """If the response is a factor: its level that counts as 0, and the one that counts as 1."""
        return self.design.schema.classes

    @property
    def separated(self) -> list[str]:
        """The terms, and the intercept, that have no finite estimate because they separate the response.

        Such a coefficient is ±inf, or NaN if it could go either way, and its standard error is infinite.
        """
        return self.estimates.separated_terms()

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood's shortfall from an exact fit. Under separation, its limit."""
        return self.estimates.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset, where the model has them."""
        return float(self.estimates.criteria.tss)

    @property
    def fitted(self) -> pd.Series[float]:
        """The fitted probabilities or mean counts, on the data's index."""
        return series(self.estimates.family.mean(self.estimates.maximum.eta), self.design.index, "fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        """The deviance residuals, as in R, on the data's index. `influence` has Pearson's."""
        return series(self.estimates.residuals, self.design.index, "residuals")

    @overload
    def predict(
        self, new: Any = None, scale: str = "response", *, interval: None = None, unseen: str = "error"
    ) -> pd.Series[float]: ...

    @overload
    def predict(
        self,
        new: Any = None,
        scale: str = "response",
        *,
        interval: Literal["confidence"],
        level: float = 0.95,
        unseen: str = "error",
    ) -> pd.DataFrame: ...

    @shared_parameters
    def predict(
        self,
        new: Any = None,
        scale: str = "response",
        *,
        interval: str | None = None,
        level: float = 0.95,
        unseen: str = "error",
    ) -> pd.Series[float] | pd.DataFrame:
        """Predict the probability or the mean count at new rows, or at the model's own.

        Parameters
        ----------
        new : DataFrame, dict or array_like, optional
            As for `LinearModel.predict`.
        scale : {"response", "link"}, default "response"
            The mean, or else the linear predictor, which is R's default.
        interval : {"confidence"}, optional
            Add an interval for the mean. It is symmetric on the scale of the link.
        {level}
        unseen : {"error", "nan"}, default "error"
            As for `LinearModel.predict`.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            With an interval, a frame with columns `fit lower upper`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> model = fs.glm("am ~ wt", fs.datasets.load("mtcars"))
        >>> model.predict({"wt": [3.0]}, interval="confidence").round(2)
            fit  lower  upper
        0  0.49   0.23   0.76
        """
        return predict_generalized(self.estimates, new, scale, interval, level, unseen)

    @shared_parameters
    def confint(
        self, level: float = 0.95, simultaneous: str | None = None, *, method: str = "profile"
    ) -> pd.DataFrame:
        """Give confidence intervals for the coefficients, on the scale of the link.

        Parameters
        ----------
        {level}
        simultaneous : {"bonferroni", "maxmod", "scheffe"}, optional
            As for `LinearModel.confint`.
        method : {"profile", "wald"}, default "profile"
            The values that a likelihood-ratio test accepts, as in R. That takes a few refits for each
            coefficient, and gives one that is infinite a finite end. Wald's are so many standard errors to
            each side.

        Returns
        -------
        pandas.DataFrame
            One row a coefficient, with columns `lower upper`. An end is NaN if its coefficient is aliased, or
            if the profile overflows on the way to it.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.glm("am ~ wt", fs.datasets.load("mtcars")).confint().round(2)
                     lower  upper
        (Intercept)   5.21  23.63
        wt           -7.70  -1.83
        """
        e = self.estimates
        reach = critical_value(level, math.inf, simultaneous, e.rank)
        if one_of(method, "method", ("profile", "wald")) == "profile":
            lower, upper = deviance.profile_limits(e, reach).T
        else:
            centre = e.coef.copy()
            centre[e.separated] = 0
            lower, upper = centre - reach * e.errors, centre + reach * e.errors
        return frame({"lower": lower, "upper": upper}, e.names)

    def anova(self, type: int = 1) -> pd.DataFrame:
        """Test each term by its likelihood ratio: the analysis of deviance.

        Parameters
        ----------
        type : {1, 2}, default 1
            As for `LinearModel.anova`.

        Returns
        -------
        pandas.DataFrame
            One row a term, with columns `df lrt p`, where `lrt` is the fall in deviance. Type 1 begins with
            the row `NULL`, and also has each model's `df_resid` and `deviance`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.glm("am ~ wt + hp", fs.datasets.load("mtcars")).anova().round(3)
               df     lrt  df_resid  deviance      p
        NULL  NaN     NaN        31    43.230    NaN
        wt    1.0  24.054        30    19.176  0.000
        hp    1.0   9.117        29    10.059  0.003
        """
        return (deviance.sequential, deviance.marginal)[whole(type, "type", 1, 2) - 1](self.estimates)

    def influence(self) -> pd.DataFrame:
        """Measure each row's leverage and, by one Newton step, what deleting it would change.

        Returns
        -------
        pandas.DataFrame
            One row for each row used, as in R. A separated row has no measures.

            - `hat` is the leverage h, and `high_leverage` says whether it exceeds twice the mean.
            - `pearson` is Pearson's residual, and `rstandard` the deviance residual over √(1 − h).
            - `rstudent` is the signed root of the deviance that deleting the row would save.
            - `cooks_d`, `dffits` and `covratio` are Cook's distance, DFFITS and COVRATIO.

        Examples
        --------
        >>> import fastsubset as fs
        >>> influence = fs.glm("am ~ wt", fs.datasets.load("mtcars")).influence()
        >>> influence.nlargest(2, "cooks_d")[["hat", "rstudent", "cooks_d"]].round(2)
             hat  rstudent  cooks_d
        20  0.12     -2.36     0.62
        30  0.06      2.35     0.36
        """
        return frame(self._influence.measures(), self.design.index, copy=False)
