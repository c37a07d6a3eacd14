"""scikit-learn estimators that select features, from a numeric `X` with no missing values."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from .arrays import Bools, Floats
from .checks import one_of, whole
from .core.criteria import Criterion
from .core.families import BINOMIAL
from .data import build_design
from .docstrings import shared_parameters
from .errors import InputError
from .models import GeneralizedLinearModel, LinearModel
from .selection.candidates import Fitted
from .selection.rules import RULES, Rules
from .selection.step_rules import StepRules
from .selection.stepwise import step
from .selection.subsets import best_subset, regsubsets

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import get_tags
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("fastsubset.sklearn needs scikit-learn 1.6: install fastsubset[sklearn].") from error

__all__ = ["BestSubsetClassifier", "BestSubsetRegressor", "BestSubsetSelector", "StepwiseRegressor"]

_FLOATS = np.float64, np.float32
_CERTAIN = 1000.0  # log odds at which a probability is exactly 0 or 1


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
    ['check_sample_weight_equivalence_on_dense_data', 'check_sample_weight_equivalence_on_sparse_data']
    """
    if getattr(estimator, "size", None) is not None:  # no criterion, so the number of rows plays no part
        return {}
    reason = "A criterion counts the rows, whatever their weights, so a weight of k is not k copies."
    kinds = ["dense", "sparse"][: 1 + get_tags(estimator).input_tags.sparse]
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


class _Selection(BaseEstimator):  # type: ignore[misc]
    """Chooses some of the features, and fits them."""

    fit_intercept: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the features, and fit them.

        Parameters
        ----------
        X : array_like of shape (n, p)
            The features: numbers, with none missing. A search by least squares takes a sparse matrix too.
        y : array_like of shape (n,)
            The response.
        sample_weight : array_like of shape (n,), optional
            Relative weights, as in `lm`: their scale does not matter, and they are not counts of rows. For
            a classifier they multiply each row's deviance, as in `glm`.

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
        sparse = self.__sklearn_tags__().input_tags.sparse and "csc"
        x, y = validate_data(
            self,
            X,
            y,
            accept_sparse=sparse,
            dtype=_FLOATS,
            ensure_min_samples=2,
            y_numeric=not is_classifier(self),
        )
        if hasattr(self, "feature_names_in_") and isinstance(x, np.ndarray):
            import pandas as pd

            x = pd.DataFrame(x, columns=self.feature_names_in_, copy=False)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, x, dtype=np.float64, ensure_non_negative=True)
        y = self._response(y, sample_weight)
        self.model_ = self._select(x, y, {"intercept": self.fit_intercept, "weights": sample_weight})
        places = {name: j for j, name in enumerate(build_design(x[:1], y[:1]).columns)}
        named, first = self.model_.coef, int(self.fit_intercept)
        chosen, coef = [places[name] for name in named.index[first:]], named.to_numpy(copy=True)
        coef[named.index.isin(self.model_.aliased)] = 0.0  # such a column predicts nothing
        self.support_: Bools = np.isin(np.arange(len(places)), chosen)
        slopes = np.zeros(len(places))
        slopes[chosen] = coef[first:]
        self._keep(slopes, float(coef[0]) if first else 0.0)
        return self

    def _response(self, y: Any, weights: Floats | None) -> Any:
        return y

    def _keep(self, slopes: Floats, intercept: float) -> None:
        self.coef_: Floats = slopes
        self.intercept_: Any = intercept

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
        x = validate_data(self, X, accept_sparse=["csr", "csc"], dtype=_FLOATS, reset=False)
        return np.asarray(x[:, self.support_] @ self.coef_[self.support_] + self.intercept_)


class _Search(_Selection):
    """Chooses by an exact search."""

    _keywords: tuple[str, ...] = (
        "groups",
        "force_in",
        "force_out",
        *RULES,
        "time_limit",
        "checkpoint",
        "n_jobs",
    )

    def __init__(
        self,
        criterion: Criterion = "bic",
        *,
        size: int | None = None,
        nvmax: int | None = None,
        groups: Any = None,
        force_in: Any = None,
        force_out: Any = None,
        requires: Any = None,
        excludes: Any = None,
        max_correlation: float | None = None,
        signs: Any = None,
        fit_intercept: bool = True,
        time_limit: float | None = None,
        checkpoint: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.size = size
        self.nvmax = nvmax
        self.groups = groups
        self.force_in = force_in
        self.force_out = force_out
        self.requires = requires
        self.excludes = excludes
        self.max_correlation = max_correlation
        self.signs = signs
        self.fit_intercept = fit_intercept
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> Fitted:
        shared |= {name: getattr(self, name) for name in self._keywords} | {"progress": False}
        if self.size is None:
            found = best_subset(x, y, nvmax=self.nvmax, **self._rule(), **shared)
            model = found.best()
        else:
            found = regsubsets(x, y, nvmin=0, nvmax=whole(self.size, "size", 0), **shared)
            table = found.table
            model = found.model(table.index[int(table.get("objective", table.iloc[:, 0]).argmin())][0])
        self.optimal_ = found.optimal
        return model

    def _rule(self) -> dict[str, Any]:
        return {"criterion": self.criterion}


class _BestSubset(_Search):
    """By least squares."""

    _keywords = (*_Search._keywords, "sigma2", "ridge")

    def __init__(
        self,
        criterion: Criterion = "bic",
        *,
        size: int | None = None,
        nvmax: int | None = None,
        groups: Any = None,
        force_in: Any = None,
        force_out: Any = None,
        requires: Any = None,
        excludes: Any = None,
        max_correlation: float | None = None,
        signs: Any = None,
        fit_intercept: bool = True,
        sigma2: float | None = None,
        ridge: float = 0.0,
        cost: float | None = None,
        time_limit: float | None = None,
        checkpoint: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            criterion,
            size=size,
            nvmax=nvmax,
            groups=groups,
            force_in=force_in,
            force_out=force_out,
            requires=requires,
            excludes=excludes,
            max_correlation=max_correlation,
            signs=signs,
            fit_intercept=fit_intercept,
            time_limit=time_limit,
            checkpoint=checkpoint,
            n_jobs=n_jobs,
        )
        self.sigma2 = sigma2
        self.ridge = ridge
        self.cost = cost

    def _rule(self) -> dict[str, Any]:
        """The default criterion gives way to a cost."""
        unset = self.cost is not None and self.criterion == "bic"
        return {"criterion": None if unset else self.criterion, "cost": self.cost}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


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
    {nvmax, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {fit_intercept, sigma2, ridge, cost, time_limit, checkpoint, n_jobs}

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
    {nvmax, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {fit_intercept, sigma2, ridge, cost, time_limit, checkpoint, n_jobs}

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
class BestSubsetClassifier(ClassifierMixin, _Search):  # type: ignore[misc]
    """Logistic regression on the provably best features, for two classes.

    Parameters
    ----------
    criterion : {"bic", "ebic", "aic", "aicc"} or float, default "bic"
        As for `best_subset`.
    size : int, optional
        Keep the features with the least deviance among all sets of this many or fewer. It takes the place of
        `criterion` and `nvmax`.
    {nvmax, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {fit_intercept, time_limit, checkpoint, n_jobs}

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The model is for the log odds of the second.
    coef_ : ndarray of shape (1, p)
        Zero for a feature that is left out. If features separate the classes, theirs are not finite, and a
        warning names them. Predictions are then the limit of ever better fits.
    intercept_ : ndarray of shape (1,)
        The intercept, or zero if there is none.
    model_ : GeneralizedLinearModel
        The chosen model. The other attributes are those of `BestSubsetRegressor`.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> X, y = cars[["mpg", "hp", "drat"]], cars["am"]
    >>> fs.sklearn.BestSubsetClassifier(size=1).fit(X, y).model_.terms
    ['drat']
    """

    model_: GeneralizedLinearModel

    def decision_function(self, X: Any) -> Floats:
        """Give the log odds of the second class, within ±1000, since scorers refuse infinite ones.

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
        >>> fitted = fs.sklearn.BestSubsetClassifier().fit(cars[["wt"]], cars["am"])
        >>> fitted.decision_function(cars[["wt"]].head(2)).round(2).tolist()
        [1.5, 0.47]
        """
        check_is_fitted(self)
        x = validate_data(self, X, dtype=_FLOATS, reset=False)
        return np.asarray(self.model_.predict(x, "link")).clip(-_CERTAIN, _CERTAIN)

    def predict_proba(self, X: Any) -> Floats:
        """Give the probability of each class.

        Parameters
        ----------
        X : array_like of shape (n, p)
            All the features that `fit` was given.

        Returns
        -------
        ndarray of shape (n, 2)

        Examples
        --------
        >>> import fastsubset as fs
        >>> cars = fs.datasets.load("mtcars")
        >>> fitted = fs.sklearn.BestSubsetClassifier().fit(cars[["wt"]], cars["am"])
        >>> fitted.predict_proba(cars[["wt"]].head(1)).round(2).tolist()
        [[0.18, 0.82]]
        """
        return BINOMIAL.mean(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict(self, X: Any) -> Any:
        """Predict the likelier class.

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
        >>> fitted = fs.sklearn.BestSubsetClassifier().fit(cars[["wt"]], cars["am"])
        >>> fitted.predict(cars[["wt"]].head(4)).tolist()
        [1, 1, 1, 0]
        """
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.int64)]

    def _response(self, y: Any, weights: Floats | None) -> Any:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) > 2:
            raise InputError(f"Only binary classification is supported, and y has {count} classes.")
        if len(np.unique(codes if weights is None else codes[weights > 0])) == 1:
            raise InputError(
                "A classifier needs two classes, and the rows with a weight have only one class."
            )
        return codes.astype(np.float64)

    def _keep(self, slopes: Floats, intercept: float) -> None:
        self.coef_, self.intercept_ = slopes[None], np.array([intercept])

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> Fitted:
        return super()._select(x, y, shared | {"family": "binomial"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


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
    {steps, alpha_in, alpha_out, fit_intercept, sigma2, requires, excludes, max_correlation, signs}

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
        requires: Any = None,
        excludes: Any = None,
        max_correlation: float | None = None,
        signs: Any = None,
    ) -> None:
        self.criterion = criterion
        self.direction = direction
        self.steps = steps
        self.alpha_in = alpha_in
        self.alpha_out = alpha_out
        self.fit_intercept = fit_intercept
        self.sigma2 = sigma2
        self.requires = requires
        self.excludes = excludes
        self.max_correlation = max_correlation
        self.signs = signs

    def _select(self, x: Any, y: Floats, shared: dict[str, Any]) -> LinearModel:
        one_of(self.direction, "direction", ("both", "forward", "backward"))
        full = build_design(np.asarray(x), y, **shared)  # with our names, which are safe in a formula
        start = LinearModel(full if self.direction == "backward" else full.select([]))
        scope = "~" + "+".join(full.columns) if self.direction == "both" else None
        named = build_design(x, y, **shared) if hasattr(x, "columns") else full
        options = {name: getattr(self, name) for name in ("steps", "alpha_in", "alpha_out", "sigma2", *RULES)}
        if named is not full and (rules := Rules.of(options)).given:
            StepRules(rules, named)  # so that a mistake is told with the user's names
            options |= rules.renamed(dict(zip(named.columns, full.columns, strict=True)))._asdict()
        chosen = step(start, scope, self.direction, self.criterion, **options).model.design.columns
        return LinearModel(named.select(np.flatnonzero(np.isin(full.columns, chosen))), selected=True)
