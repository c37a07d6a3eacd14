"""`cross_validate`: the whole search, repeated inside each fold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..checks import one_of, positive, whole
from ..core.constraints import unpack
from ..data import Design, missing_note
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, warn
from ..run.executor import Executor
from ..search.problem import Problem, read_options
from ..tables import frame, matrix
from .candidates import Candidates, Fitted, read_candidates
from .curves import Curve, score_fold
from .folds import folds_of, generator, read_splits
from .proof import caveat, warn_if_stopped

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@shared_parameters
def cross_validate(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "gaussian",
    cv: Any = 10,
    cv_groups: Any = None,
    random_state: Any = None,
    nvmax: int | None = None,
    nvmin: int | None = None,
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
    ridge: float | Iterable[float] = 0.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> CrossValidation:
    """Estimate the prediction error at each size, with the whole search repeated inside each fold.

    Parameters
    ----------
    {formula, data, X, y, family}
    cv : int, scikit-learn splitter or iterable of (train, test), default 10
        A number of folds, or the splits themselves, by row position or mask. `cv=len(data)` leaves out one
        row at a time. A splitter shuffles by its own seed, and not by `random_state`.
    cv_groups : str or array_like of shape (n,), optional
        A column's name, or one label a row. Rows with the same label share a fold. A splitter is given the
        labels as its `groups`.
    {random_state, nvmax, nvmin, method, by, groups, force_in, force_out}
    {requires, excludes, max_correlation, signs, weights, subset, intercept}
    ridge : float or list of float, default 0
        As in `regsubsets`. Given a list, every size is tested at each ridge, on the same folds.
    time_limit : float, optional
        Seconds for each search: one for each fold and ridge, and likewise on all rows. A search that runs out
        of them gives the best models found, with a warning.
    {n_jobs, executor, progress}

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> import fastsubset as fs
    >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).best("1se").terms
    ['cyl', 'wt']
    """
    arguments = dict(locals())
    listed = isinstance(ridge, Iterable) and not isinstance(ridge, str) and getattr(ridge, "ndim", 1) > 0
    each = _read_ridges(arguments, arguments["ridge"] if listed else [ridge])
    runner, rng = Executor.of(arguments), generator(random_state)
    candidates = read_candidates(arguments, each[-1])
    design = candidates.design
    splits = read_splits(cv, cv_groups, design, rng)
    fewest = min(split.distinct_training_rows(design.n) for split in splits)
    if fewest <= design.intercept:
        raise _too_few_rows(0, design, fewest)
    candidates.check_width(each[0], fewest)
    qr, folds = folds_of(candidates, splits)
    problems = [candidates.problem(qr, options) for options in each]
    trained = [_within_training(problem, design, fewest) for problem in problems]
    with runner:
        curves = [Curve.of(*pair, runner) for pair in zip(problems, trained, strict=True)]
        runner.count(len(splits), "folds")
        scores = runner.map(partial(score_fold, curves), folds, len(splits))
    if not (found := curves[0].found).rss[-1]:
        warn(f"A model of size {found.size[-1]} fits perfectly, so the sizes end there.")
    errors, weight, finished = map(np.array, zip(*scores, strict=True))
    warn_if_stopped(finished := np.append(finished, [curve.finished for curve in curves]))
    wanted = np.vstack([curve.found.sets for curve in curves]) if problems[0].ridge else None
    settled = candidates.settle(trained, wanted)
    curves = [curve._replace(problem=problem) for curve, problem in zip(curves, settled, strict=True)]
    return CrossValidation(candidates, curves, listed, errors, weight, finished)


def _read_ridges(arguments: dict[str, Any], ridges: Iterable[Any]) -> list[dict[str, Any]]:
    """The options of each search, from the least ridge up."""
    each = [read_options(arguments | {"ridge": ridge}) for ridge in ridges]
    if not each:
        raise InputError(Argument("ridge"), " is an empty list.")
    return [options for _, options in sorted({options.get("ridge", 0): options for options in each}.items())]


def _within_training(problem: Problem, design: Design, rows: int) -> Problem:
    """With no size that leaves so few rows no degree of freedom, unless it is asked for with a ridge."""
    if problem.ridge and problem.nvmax is not None:
        return problem
    hi = min(problem.hi, max(rows - design.intercept - 1, problem.lo if problem.ridge else 0))
    if hi < problem.lo:
        raise _too_few_rows(problem.lo, design, rows)
    return replace(problem, hi=hi)


def _too_few_rows(size: int, design: Design, rows: int) -> InputError:
    return InputError(
        f"A model of size {size} needs {size + design.intercept + 1} rows,"
        f" but cv has a split that trains on {rows}.",
        missing_note(design.missing),
    )


class CrossValidation:
    """The test error at each size and ridge, and the models that the search finds on all rows.

    Attributes
    ----------
    optimal : bool
        Whether every search is proved. It is false after a greedy method or a time limit.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cv = fs.cross_validate("mpg ~ wt + hp", fs.datasets.load("mtcars"), cv=4, random_state=0)
    >>> cv.table.round(1)
           mse    se
    size
    0     36.4  14.5
    1     10.6   2.4
    2      9.0   2.2
    >>> cv.folds.shape
    (4, 3)
    """

    def __init__(
        self,
        candidates: Candidates,
        curves: Sequence[Curve],
        by_ridge: bool,
        errors: Floats,
        weight: Floats,
        finished: Bools,
    ) -> None:
        method = curves[0].problem.method
        self.optimal = method == "exhaustive" and bool(finished.all())
        self._caveat, self._candidates, self._by_ridge = caveat(method, finished), candidates, by_ridge
        self._rows = [(curve, place) for curve in curves for place in range(len(curve.found.size))]
        self._size = np.concatenate([curve.found.size for curve in curves])
        self._ridge = np.array([curve.problem.ridge for curve, _ in self._rows])
        self._by_fold = errors
        share = weight / weight.sum()
        self._error: Floats = (share[:, None] * errors).sum(axis=0)
        with np.errstate(invalid="ignore"):  # an infinite error has no spread
            spread = np.hypot.reduce(np.sqrt(share)[:, None] * (errors - self._error), axis=0)
        self._se: Floats = spread / np.sqrt(len(errors) - 1 or np.nan)

    def __repr__(self) -> str:
        response, count = self._candidates.response, len(self._by_fold)
        ridge = f" with a ridge of {self._ridge[0]:g}" * bool(self._ridge[0] and not self._by_ridge)
        heading = f"Cross-validation for {response}{ridge} in {count} {'folds' if count > 1 else 'fold'}"
        shown = self.table.iloc[:, 0].unstack("ridge") if self._by_ridge else self.table
        lines = [heading + self._caveat, "", shown.to_string(), ""]
        for rule, name in [("min", "Least error"), ("1se", "Within one standard error")][:count]:
            lines.append(
                f"{name}: size {self.best_size(rule)}" + f", ridge {self.best_ridge(rule):g}" * self._by_ridge
            )
        return "\n".join(lines)

    @property
    def table(self) -> pd.DataFrame:
        """One row a size, from 0 or the size of the forced terms. For a list of ridges, a `(ridge, size)`.

        `mse` is the mean squared error over all test rows, weighted by `weights`. For a binomial or Poisson
        response, `deviance` takes its place, and is a mean likewise. `se` is its standard error, from the
        spread between folds, and is NaN for a single split.
        """
        return frame(
            {"deviance" if self._candidates.family else "mse": self._error, "se": self._se}, self._index
        )

    @property
    def folds(self) -> pd.DataFrame:
        """Each fold's mean error: one row a fold, and one column for each row of `table`."""
        return matrix(self._by_fold.copy(), None, self._index).rename_axis(index="fold")

    @shared_parameters
    def best_size(self, rule: str = "min") -> int:
        """Choose a size.

        Parameters
        ----------
        {rule}

        Returns
        -------
        int

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).best_size("1se")
        2
        """
        return int(self._size[self._choose(rule)])

    @shared_parameters
    def best_ridge(self, rule: str = "min") -> float:
        """Choose a ridge: the one with the least error at `best_size`.

        Parameters
        ----------
        {rule}

        Returns
        -------
        float

        Examples
        --------
        >>> import fastsubset as fs
        >>> cars = fs.datasets.load("mtcars")
        >>> fs.cross_validate("mpg ~ .", cars, ridge=[0, 0.1, 1], random_state=0).best_ridge()
        1.0
        """
        return float(self._ridge[self._choose(rule)])

    @shared_parameters
    def best(self, rule: str = "min") -> Fitted:
        """Fit the model of `best_size`, with a warning if a larger size might have won but was not allowed.

        Parameters
        ----------
        {rule}

        Returns
        -------
        LinearModel, GeneralizedLinearModel or RidgeModel
            The model of that size that the search finds on all rows.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).best("1se").formula
        'mpg ~ cyl + wt'
        """
        row = self._choose(rule)
        (problem, asked, found, _), place = self._rows[row]
        problem.warn_if_capped(found.size[place], found.rss[place])
        if found.size[place] == problem.hi < min(asked, problem.full_rank):
            warn(f"The best model has size {problem.hi}, the most that the smallest training set allows.")
        return self._model(row)

    @shared_parameters
    def model(self, size: int | np.integer[Any], ridge: float | None = None) -> Fitted:
        """Fit the model of any size in `table` that the search finds on all rows.

        Parameters
        ----------
        {size}
        ridge : float, optional
            One of those that were tested. By default, the one with the least error at this size.

        Returns
        -------
        LinearModel, GeneralizedLinearModel or RidgeModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).model(3).terms
        ['wt', 'qsec', 'am']
        """
        allowed = np.ones(len(self._size), np.bool_)
        if ridge is not None and not (allowed := self._ridge == positive(ridge, "ridge", zero=True)).any():
            raise InputError(f"ridge must be one of {_listing(self._ridge)}, not {ridge}.")
        if whole(size, "size", 0) not in self._size[allowed]:
            raise InputError(f"size must be one of {_listing(self._size[allowed])}, not {size}.")
        return self._model(self._least(allowed & (self._size == size)))

    @shared_parameters
    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the error against size, with one standard error either side and the size each rule picks.

        For a list of ridges, each size has the ridge with the least error.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import fastsubset as fs
        >>> ax = fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).plot()
        """
        from ..plots.selection import error_by_size

        simple = self.best_size("1se") if len(self._by_fold) > 1 else None
        best = [self._least(self._size == size) for size in np.unique(self._size)]
        table = self.table.iloc[best].set_axis(self._size[best].tolist())
        return error_by_size(table, self.best_size(), simple, ax)

    @property
    def _index(self) -> pd.Index:
        import pandas as pd

        index: pd.Index = pd.MultiIndex.from_arrays([self._ridge, self._size], names=["ridge", "size"])
        return index if self._by_ridge else index.get_level_values("size")

    def _least(self, allowed: Bools) -> int:
        """Of some rows, the first with the least error."""
        return int(np.flatnonzero(allowed)[self._error[allowed].argmin()])

    def _choose(self, rule: str) -> int:
        least = int(self._error.argmin())
        if one_of(rule, "rule", ("min", "1se")) == "min":
            return least
        if len(self._by_fold) < 2:
            raise InputError("rule='1se' needs a standard error, so cv must have at least 2 splits.")
        near = ~(self._error > self._error[least] + self._se[least])
        return self._least(self._size == self._size[near].min())

    def _model(self, row: int) -> Fitted:
        curve, place = self._rows[row]
        return self._candidates.model(curve.problem, unpack(curve.found.sets[place], self._candidates.p))


def _listing(values: Floats | Ints) -> str:
    return ", ".join(map(str, np.unique(values)))
