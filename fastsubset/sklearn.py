"""scikit-learn estimators that select features, from a numeric `X` with no missing values."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from .arrays import Bools, Floats
from .checks import one_of, whole
from .core.criteria import Criterion
from .data import build_design
from .docstrings import shared_parameters
from .models import LinearModel
from .selection.candidates import Fitted
from .selection.stepwise import step
from .selection.subsets import best_subset, regsubsets

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("fastsubset.sklearn needs scikit-learn 1.6: install fastsubset[sklearn].") from error

__all__ = ["BestSubsetRegressor", "BestSubsetSelector", "StepwiseRegressor"]


def expected_failed_checks(estimator: BaseEstimator) -> dict[str, str]:
    """Name the checks of scikit-learn that an estimator is not meant to pass.

    Parameters
    ----------
    estimator : sklearn.base.BaseEstimator
        One of this module's estimators.

    Returns
    -------
    dict
        The reason for each check, as `check_estimator` takes it.

    Examples
    --------
    >>> import fastsubset as fs
    >>> list(fs.sklearn.expected_failed_checks(fs.sklearn.BestSubsetRegressor()))
    ['check_sample_weight_equivalence_on_dense_data']
    """
    if getattr(estimator, "size", None) is not None:  # no criterion, so the number of rows plays no part
        return {}
    reason = "Weights are relative, as in lm: a criterion counts the rows, so a weight of k is not k copies."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


class _Selection(BaseEstimator):  # type: ignore[misc]
    """Chooses some of the features, and fits them by least squares."""

    fit_intercept: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the features, and fit them by least squares.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The features: numbers, with none missing.
        y : array_like of shape (n,)
            The response.
        sample_weight : array_like of shape (n,), optional
            Relative weights, as in `lm`. Their scale does not matter, and they are not counts of rows.

        Returns
        -------
        self

        Examples
        --------
        >>> import fastsubset as fs
        >>> cars = fs.datasets.load("mtcars")
        >>> fs.sklearn.BestSubsetRegressor().fit(cars[["wt", "hp", "drat"]], cars["mpg"]).model_.terms
        ['wt', 'hp']
        """
        x, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        if hasattr(self, "feature_names_in_"):
            import pandas as pd

            x = pd.DataFrame(x, columns=self.feature_names_in_, copy=False)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, x, dtype=np.float64, ensure_non_negative=True)
        self.model_ = self._select(x, y, {"intercept": self.fit_intercept, "weights": sample_weight})
        places = {name: j for j, name in enumerate(build_design(x[:1], y[:1]).columns)}
        named = self.model_.coef
        chosen = [places[name] for name in named.index[int(self.fit_intercept) :]]
        coef = np.nan_to_num(named.to_numpy())  # an aliased column predicts nothing
        self.support_: Bools = np.isin(np.arange(len(places)), chosen)
        self.coef_: Floats = np.zeros(len(places))
        self.coef_[chosen] = coef[int(self.fit_intercept) :]
        self.intercept_ = float(coef[0]) if self.fit_intercept else 0.0
        return self

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> Fitted:
        """The chosen model. `shared` holds the keywords that every function of data takes."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _Regressor(RegressorMixin, _Selection):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """Predict the response.

        Parameters
        ----------
        X : array_like of shape (n, p)
            All the features that `fit` was given.

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> import fastsubset as fs
        >>> cars = fs.datasets.load("mtcars")
        >>> X, y = cars[["wt", "hp", "drat"]], cars["mpg"]
        >>> fs.sklearn.BestSubsetRegressor().fit(X, y).predict(X.head(2)).round(1).tolist()
        [23.6, 22.6]
        """
        check_is_fitted(self)
        x: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return x @ self.coef_ + self.intercept_


class _BestSubset(_Selection):
    def __init__(
        self,
        criterion: Criterion = "bic",
        *,
        size: int | None = None,
        nvmax: int | None = None,
        groups: Any = None,
        force_in: Any = None,
        force_out: Any = None,
        fit_intercept: bool = True,
        sigma2: float | None = None,
        ridge: float = 0.0,
        cost: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.size = size
        self.nvmax = nvmax
        self.groups = groups
        self.force_in = force_in
        self.force_out = force_out
        self.fit_intercept = fit_intercept
        self.sigma2 = sigma2
        self.ridge = ridge
        self.cost = cost
        self.time_limit = time_limit
        self.n_jobs = n_jobs

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> Fitted:
        for name in ("groups", "force_in", "force_out", "sigma2", "ridge", "time_limit", "n_jobs"):
            shared[name] = getattr(self, name)
        if self.size is None:
            unset = self.cost is not None and self.criterion == "bic"
            shared |= {"criterion": None if unset else self.criterion, "cost": self.cost, "nvmax": self.nvmax}
            found = best_subset(x, y, progress=False, **shared)
            model = found.best()
        else:
            size = whole(self.size, "size", 0)
            found = regsubsets(x, y, nvmin=0, nvmax=size, progress=False, **shared)
            model = found.model(found.table["objective" if self.ridge else "rss"].idxmin()[0])  # type: ignore[index]
        self.optimal_ = found.optimal
        return model


@shared_parameters
class BestSubsetRegressor(_Regressor, _BestSubset):
    """Least squares on the provably best features.

    With about as many features as rows, or more, give `nvmax` or `size`, or `ridge` and `cost`.
    Features can be named only if `X` is a frame.

    Parameters
    ----------
    {criterion}
    size : int, optional
        Keep the features with the least RSS, plus any ridge's penalty, among all sets of this many or fewer.
        It takes the place of `criterion`, `cost` and `nvmax`.
    {nvmax, groups, force_in, force_out, fit_intercept, sigma2, ridge, cost, time_limit, n_jobs}

    Attributes
    ----------
    support_ : ndarray of bool, of shape (p,)
        A mask of the chosen features.
    coef_ : ndarray of shape (p,)
        One coefficient a feature, and zero for those left out.
    intercept_ : float
        The intercept, or zero if there is none.
    model_ : LinearModel or RidgeModel
        The chosen model, for its summary and diagnostics. It holds a copy of the training data, and so does a
        pickle of the estimator.
    optimal_ : bool
        False if `time_limit` ended the search.
    n_features_in_ : int
        The number of features that `fit` was given.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a frame.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> X, y = cars.drop(columns="mpg"), cars["mpg"]
    >>> X.columns[fs.sklearn.BestSubsetRegressor().fit(X, y).support_].tolist()
    ['wt', 'qsec', 'am']
    """


@shared_parameters
class BestSubsetSelector(SelectorMixin, _BestSubset):  # type: ignore[misc]
    """A transformer that keeps the features that `BestSubsetRegressor` chooses, and has the same attributes.

    Parameters
    ----------
    {criterion}
    size : int, optional
        As for `BestSubsetRegressor`.
    {nvmax, groups, force_in, force_out, fit_intercept, sigma2, ridge, cost, time_limit, n_jobs}

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> selector = fs.sklearn.BestSubsetSelector(size=2).fit(cars.drop(columns="mpg"), cars["mpg"])
    >>> selector.get_feature_names_out().tolist()
    ['cyl', 'wt']
    """

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_


@shared_parameters
class StepwiseRegressor(_Regressor):
    """Least squares on the features that `step` chooses.

    Once fitted, it has the attributes of `BestSubsetRegressor`, apart from `optimal_`.

    Parameters
    ----------
    criterion : str or float, default "aic"
        As for `step`.
    direction : {"both", "forward", "backward"}, default "both"
        `"backward"` starts from all the features, and the others from none.
    {steps, alpha_in, alpha_out, fit_intercept, sigma2}

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> fs.sklearn.StepwiseRegressor().fit(cars.drop(columns="mpg"), cars["mpg"]).model_.terms
    ['cyl', 'hp', 'wt']
    """

    def __init__(
        self,
        criterion: Criterion = "aic",
        *,
        direction: str = "both",
        steps: int | None = None,
        alpha_in: float | None = None,
        alpha_out: float | None = None,
        fit_intercept: bool = True,
        sigma2: float | None = None,
    ) -> None:
        self.criterion = criterion
        self.direction = direction
        self.steps = steps
        self.alpha_in = alpha_in
        self.alpha_out = alpha_out
        self.fit_intercept = fit_intercept
        self.sigma2 = sigma2

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> LinearModel:
        one_of(self.direction, "direction", ("both", "forward", "backward"))
        full = build_design(np.asarray(x), y, **shared)  # with our names, which are safe in a formula
        start = LinearModel(full if self.direction == "backward" else full.select([]))
        scope = "~" + "+".join(full.columns) if self.direction == "both" else None
        rules = {name: getattr(self, name) for name in ("steps", "alpha_in", "alpha_out", "sigma2")}
        chosen = step(start, scope, self.direction, self.criterion, **rules).model.design.columns
        named = build_design(x, y, **shared) if hasattr(x, "columns") else full
        return LinearModel(named.select(np.flatnonzero(np.isin(full.columns, chosen))), selected=True)
