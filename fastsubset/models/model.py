"""What every fitted model offers, whatever its family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

from ..data import Design
from ..docstrings import shared_parameters
from ..errors import InputError
from ..tables import matrix, series
from . import diagnostics, variance
from .diagnostics import Influence
from .estimates import Coefficients
from .export import model_matrix, to_statsmodels
from .glm_moves import in_scope
from .moves import single_terms
from .summary import Summary, brief

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """A `LinearModel` or a `GeneralizedLinearModel`."""

    design: Design
    family: str = field(default="gaussian", init=False)
    _: KW_ONLY
    selected: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {given.name: getattr(self, given.name) for given in fields(self)}

    def __repr__(self) -> str:
        return brief(self.estimates)

    @property
    @abstractmethod
    def estimates(self) -> Coefficients:
        """The arrays behind the results, for the package's own use."""

    @property
    @abstractmethod
    def _influence(self) -> Influence: ...

    def _checked(self) -> Self:
        """Once a user has given the response."""
        return self

    @property
    def formula(self) -> str:
        """The formula, with any dot written out, so that it serves as a scope or on other data."""
        return self.design.schema.text

    @property
    def terms(self) -> list[str]:
        """The terms' labels, without the intercept."""
        return [term.label for term in self.design.terms]

    @property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        """For each factor, the values of its columns at each level."""
        return {name: table.copy() for name, table in self.design.schema.contrasts.items()}

    @property
    def aliased(self) -> list[str]:
        """The coefficients that are NaN, because their columns depend on earlier ones."""
        return [self.design.columns[column] for column in self.estimates.fit.aliased]

    @property
    def model_matrix(self) -> pd.DataFrame:
        """One row for each row used, and one column a coefficient, the intercept's and aliased ones too."""
        return model_matrix(self.estimates)

    @property
    def coef(self) -> pd.Series[float]:
        """The coefficients, under R's names. One that is aliased is NaN."""
        return series(self.estimates.coef, self.estimates.names, "estimate")

    @property
    def coef_table(self) -> pd.DataFrame:
        """One row a coefficient, with columns `estimate std_error t p`. Outside least squares, `t` is `z`."""
        return self.estimates.coef_table()

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance matrix."""
        return matrix(self.estimates.vcov(), self.estimates.names, self.estimates.names)

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self.design.n

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom: `n` less the number of estimated coefficients."""
        return self.estimates.df_resid

    @property
    def loglik(self) -> float:
        """The log-likelihood, as R's `logLik()`."""
        return self.estimates.loglik

    @property
    def aic(self) -> float:
        """R's `AIC()`. For least squares, it differs from the AIC of `step` by a constant."""
        return self.estimates.penalised("aic")

    @property
    def aicc(self) -> float:
        """`aic` corrected for few rows, as MuMIn's `AICc()`. It is infinite if they are too few."""
        return self.estimates.penalised("aicc")

    @property
    def bic(self) -> float:
        """R's `BIC()`."""
        return self.estimates.penalised("bic")

    def summary(self) -> Summary:
        """Show R's summary: the residuals, the coefficients' tests and the fit.

        Returns
        -------
        Summary
            Text when printed, and HTML in a notebook. For the numbers, use the model's members.

        Examples
        --------
        >>> import fastsubset as fs
        >>> summary = fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).summary()
        >>> print(str(summary).splitlines()[-1])
        F-statistic: 91.38 on 1 and 30 DF,  p-value: 1.294e-10
        """
        return Summary(self.estimates, self.selected)

    def vif(self) -> pd.DataFrame:
        """Measure how much the other terms inflate the variance of each.

        Returns
        -------
        pandas.DataFrame
            One row a term. `vif` is the variance inflation factor, generalised as by Fox and Monette for a
            term of several columns, and `df` counts those. `se_factor` is `vif ** (1 / (2 * df))`, which is
            comparable between terms.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt + factor(cyl)", fs.datasets.load("mtcars")).vif().round(2)
                      vif  df  se_factor
        wt           2.58   1       1.61
        factor(cyl)  2.58   2       1.27
        """
        return variance.inflation(self.estimates)

    def dfbetas(self) -> pd.DataFrame:
        """Measure how far each row moves each coefficient, in standard errors.

        Returns
        -------
        pandas.DataFrame
            One row for each row used, and one column for each estimated coefficient.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).dfbetas().abs().max().round(2).to_dict()
        {'(Intercept)': 0.83, 'wt': 1.01}
        """
        names = list(compress(self.estimates.names, self.estimates.estimated))
        return matrix(self._influence.dfbetas(), self.design.index, names)

    def add1(self, scope: str | Model) -> pd.DataFrame:
        """Test the addition of each term whose margins in the scope this model holds.

        Parameters
        ----------
        scope : str or fitted model
            The terms to try, as a formula, in which a dot is this model, or as a larger model. Only the rows
            that are complete over the whole scope are used.

        Returns
        -------
        pandas.DataFrame
            The row `<none>` and then one a term, with columns `df ss rss aic f p`. `aic` is that of `step`.
            Outside least squares the tests are of likelihood ratios, and the columns `df deviance aic lrt p`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).add1("~ . + hp + am").round(3)
                 df      ss      rss     aic       f      p
        <none>  NaN     NaN  278.322  73.217     NaN    NaN
        hp      1.0  83.274  195.048  63.840  12.381  0.001
        am      1.0   0.002  278.320  75.217   0.000  0.988
        """
        scope = scope.formula if isinstance(scope, Model) else scope
        current = in_scope(self.estimates, self.design.widen(scope))
        if current.held.all():
            raise InputError(f"The scope {scope[:200]!r} has no term that the model lacks.")
        return single_terms(current, ~current.held)

    def drop1(self) -> pd.DataFrame:
        """Test the deletion of each term that no other term contains.

        Returns
        -------
        pandas.DataFrame
            Laid out as for `add1`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt * hp", fs.datasets.load("mtcars")).drop1().round(3)
                 df      ss      rss     aic       f      p
        <none>  NaN     NaN  129.761  52.799     NaN    NaN
        wt:hp   1.0  65.286  195.048  63.840  14.088  0.001
        """
        current = in_scope(self.estimates, self.design)
        return single_terms(current, current.held)

    def update(self, formula: str) -> Self:
        """Fit another model to the same data, weights and subset. A selected model keeps its rows too.

        Parameters
        ----------
        formula : str
            A dot stands for that side of this model's formula.

        Returns
        -------
        LinearModel or GeneralizedLinearModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars")).update("log(.) ~ . - hp").formula
        'log(mpg) ~ wt'
        """
        return replace(self, design=self.design.update(formula))._checked()

    def to_statsmodels(self, cov_type: str = "nonrobust", cov_kwds: dict[str, Any] | None = None) -> Any:
        """Give the same fit as a statsmodels result, for robust errors and tests of linear hypotheses.

        It needs the `statsmodels` extra. Aliased coefficients are left out.

        Parameters
        ----------
        cov_type : str, default "nonrobust"
            The covariance estimator, by statsmodels' name, such as `"HC3"` or `"cluster"`. Of the HC
            kinds, it has only `"HC0"` for a generalised model.
        cov_kwds : dict, optional
            Its options. `groups` and `time` are a column's name, or one value a row, matched as weights are.

        Returns
        -------
        statsmodels result
            Of `OLS` or `WLS`, whose response is less any offset and whose tests use t, or of `GLM`.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.lm("mpg ~ wt", fs.datasets.load("mtcars")).to_statsmodels("HC3").bse.round(2).to_dict()
        {'(Intercept)': 2.43, 'wt': 0.74}
        """
        return to_statsmodels(self.estimates, cov_type, cov_kwds)

    def plot(self) -> Figure:
        """Draw R's four panels: residuals against fitted values, normal Q-Q, scale-location and leverage.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import fastsubset as fs
        >>> figure = fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars")).plot()
        """
        from ..plots.diagnostics import four_panels

        return four_panels(*self._influence.panels(), self.estimates.least_squares.rank)

    @shared_parameters
    def plot_residuals(self, columns: str | Sequence[str] | None = None) -> Figure:
        """Draw the residuals against each column of the model matrix, and a factor's as one box plot.

        Parameters
        ----------
        {columns}

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import fastsubset as fs
        >>> figure = fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars")).plot_residuals()
        """
        from ..plots.diagnostics import against_regressors

        influence = self._influence
        regressors = diagnostics.regressors(self.design, columns).iloc[influence.rows]
        return against_regressors(regressors, influence.labelled_residuals())

    @shared_parameters
    def plot_partial(self, columns: str | Sequence[str] | None = None) -> Figure:
        """Draw added-variable plots, whose slopes are the coefficients.

        Each shows what the other columns leave of the response, against what they leave of one column. For a
        generalised model, that is of the working response, as in car.

        Parameters
        ----------
        {columns}

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import fastsubset as fs
        >>> figure = fs.lm("mpg ~ wt + hp", fs.datasets.load("mtcars")).plot_partial("wt")
        """
        from ..plots.diagnostics import partial_regressions

        return partial_regressions(*self._influence.added_variables(columns), self.design.response)
