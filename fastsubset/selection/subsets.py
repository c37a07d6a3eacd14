"""`regsubsets` and `best_subset`."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import Any

from ..core.criteria import Criterion
from ..docstrings import shared_parameters
from ..run.executor import Executor
from .candidates import read_problem
from .results import Subsets, solved


@shared_parameters
def regsubsets(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "gaussian",
    nvmax: int | None = None,
    nvmin: int | None = None,
    nbest: int = 1,
    method: str = "exhaustive",
    by: str = "term",
    groups: Any = None,
    force_in: Any = None,
    force_out: Any = None,
    requires: Any = None,
    excludes: Any = None,
    max_correlation: float | None = None,
    signs: Any = None,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
    sigma2: float | None = None,
    ridge: float = 0.0,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> Subsets:
    """Find the models with the least residual sum of squares (RSS) at each size.

    As in leaps, the result lists sizes from 1; `nvmin=0` adds the model with no predictors.

    Parameters
    ----------
    {formula, data, X, y, family, nvmax, nvmin}
    nbest : int, default 1
        How many models of each size to find.
    {method, by, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {weights, subset, intercept, sigma2, ridge}
    {time_limit, checkpoint, n_jobs, executor, progress}

    Returns
    -------
    Subsets
        The models, ordered by size and then by RSS.

    See Also
    --------
    best_subset : Much faster, if only the best model by a criterion matters.

    Examples
    --------
    >>> import fastsubset as fs
    >>> found = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), nvmax=3)
    >>> found.table[["rss", "bic", "terms"]].round(1)
                 rss   bic           terms
    size rank
    1    1     278.3 -37.8           (wt,)
    2    1     191.2 -46.3       (cyl, wt)
    3    1     169.3 -46.8  (wt, qsec, am)
    """
    return _search(locals())


@shared_parameters
def best_subset(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "gaussian",
    criterion: Criterion | None = None,
    nbest: int | None = None,
    within: float | None = None,
    nvmax: int | None = None,
    nvmin: int | None = None,
    by: str = "term",
    groups: Any = None,
    force_in: Any = None,
    force_out: Any = None,
    requires: Any = None,
    excludes: Any = None,
    max_correlation: float | None = None,
    signs: Any = None,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
    sigma2: float | None = None,
    ridge: float = 0.0,
    cost: float | None = None,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> Subsets:
    """Find the best model of any size by a criterion. It may be the model with no predictors.

    This is much faster than `regsubsets`, because most sizes are ruled out at once.

    Parameters
    ----------
    {formula, data, X, y, family, criterion}
    nbest : int, optional
        How many models to find in all. By default one, or all that `within` admits.
    within : float, optional
        List every model whose criterion is at most this far from the best, with its Akaike weight. With
        `cost`, it is in the units of the RSS, and there are no weights.
    {nvmax, nvmin, by, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {weights, subset, intercept, sigma2, ridge, cost}
    {time_limit, checkpoint, n_jobs, executor, progress}

    Returns
    -------
    Subsets
        The models, the best first.

    Examples
    --------
    >>> import fastsubset as fs
    >>> fs.best_subset("mpg ~ .", fs.datasets.load("mtcars"), criterion="bic").best().formula
    'mpg ~ wt + qsec + am'
    """
    return _search(locals())


def _search(arguments: Mapping[str, Any]) -> Subsets:
    executor = Executor.of(arguments)
    return solved(*read_problem(arguments), executor)
