"""`cross_validate`: the whole search, repeated inside each fold."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..checks import one_of, whole
from ..core.constraints import unpack
from ..core.fit import Fit
from ..core.qr import QR
from ..data import Design, missing_note
from ..docstrings import shared_parameters
from ..errors import InputError, warn
from ..models import LinearModel
from ..run.executor import Executor
from ..search.problem import Problem, read_options
from ..search.state import Models
from ..tables import frame, matrix
from .candidates import Candidates, read_candidates
from .folds import Fold, folds_of, generator, read_splits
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
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> CrossValidation:
    """Estimate the prediction error at each size, with the whole search repeated inside each fold.

    Parameters
    ----------
    {formula, data, X, y}
    cv : int, scikit-learn splitter or iterable of (train, test), default 10
        A number of folds, or the splits themselves, by row position or mask. `cv=len(data)` leaves out one
        row at a time. A splitter shuffles by its own seed, and not by `random_state`.
    cv_groups : str or array_like of shape (n,), optional
        A column's name, or one label a row. Rows with the same label share a fold. A splitter is given the
        labels as its `groups`.
    {random_state, nvmax, nvmin, method, by, groups, force_in, force_out, weights, subset, intercept}
    time_limit : float, optional
        Seconds for each search: one a fold, and one on all rows. A search that runs out of them gives the
        best models found, with a warning.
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
    options, runner, rng = read_options(arguments), Executor.of(arguments), generator(random_state)
    candidates = read_candidates(arguments)
    design = candidates.design
    splits = read_splits(cv, cv_groups, design, rng)
    fewest = min(split.distinct_training_rows(design.n) for split in splits)
    if fewest <= design.intercept:
        raise _too_few_rows(0, design, fewest)
    candidates.check_width(options, fewest)
    qr, folds = folds_of(candidates.searched, splits)
    problem = candidates.problem(qr, options)
    trained = replace(problem, hi=min(problem.hi, fewest - design.intercept - 1))
    if trained.hi < trained.lo:
        raise _too_few_rows(trained.lo, design, fewest)
    with runner:
        found = (state := runner.solve(trained)).incumbents
        if not len(found.size):
            raise InputError(
                f"The search found no model of a size from {trained.lo} to {trained.hi}.", problem.note
            )
        runner.count(len(splits), "folds")
        scores = runner.map(partial(score_fold, trained, found.size), folds, len(splits))
    if not found.rss[-1]:
        warn(f"A model of size {found.size[-1]} fits perfectly, so the sizes end there.")
    mse, weight, finished = map(np.array, zip(*scores, strict=True))
    warn_if_stopped(finished := np.append(finished, not state.subtrees))
    return CrossValidation(problem, candidates, found, trained.hi, mse, weight, finished)


def _too_few_rows(size: int, design: Design, rows: int) -> InputError:
    return InputError(
        f"A model of size {size} needs {size + design.intercept + 1} rows,"
        f" but cv has a split that trains on {rows}.",
        missing_note(design.missing),
    )


class CrossValidation:
    """The test error at each size, and the models that the search finds on all rows.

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
        problem: Problem,
        candidates: Candidates,
        found: Models,
        largest: int,
        mse: Floats,
        weight: Floats,
        finished: Bools,
    ) -> None:
        self.optimal = problem.method == "exhaustive" and bool(finished.all())
        self._caveat = caveat(problem.method, finished)
        self._problem, self._candidates, self._found = problem, candidates, found
        self._largest = largest  # the size that nvmax and the smallest training set allow
        self._by_fold = mse
        share = weight / weight.sum()
        self._mse: Floats = (share[:, None] * mse).sum(axis=0)
        spread = np.hypot.reduce(np.sqrt(share)[:, None] * (mse - self._mse), axis=0)
        self._se: Floats = spread / np.sqrt(len(mse) - 1 or np.nan)

    def __repr__(self) -> str:
        response, count = self._candidates.searched.response, len(self._by_fold)
        lines = [
            f"Cross-validation for {response} in {count} {'folds' if count > 1 else 'fold'}{self._caveat}"
        ]
        lines += ["", self.table.to_string(), "", f"Least error: size {self.best_size()}"]
        if count > 1:
            lines.append(f"Within one standard error: size {self.best_size('1se')}")
        return "\n".join(lines)

    @property
    def table(self) -> pd.DataFrame:
        """One row a size, from 0 or the size of the forced terms.

        `mse` is the mean squared error over all test rows, weighted by `weights`. `se` is its standard error,
        from the spread between folds, and is NaN for a single split.
        """
        return frame({"mse": self._mse, "se": self._se}, self._found.size.tolist()).rename_axis("size")

    @property
    def folds(self) -> pd.DataFrame:
        """Each fold's mean squared error: one row a fold, and one column a size."""
        errors = matrix(self._by_fold.copy(), None, self._found.size.tolist())
        return errors.rename_axis(index="fold", columns="size")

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
        return int(self._found.size[self._choose(rule)])

    @shared_parameters
    def best(self, rule: str = "min") -> LinearModel:
        """Fit the model of `best_size`, with a warning if a larger size might have won but was not allowed.

        Parameters
        ----------
        {rule}

        Returns
        -------
        LinearModel
            The model of that size that the search finds on all rows.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).best("1se").formula
        'mpg ~ cyl + wt'
        """
        problem, row = self._problem, self._choose(rule)
        problem.warn_if_capped(self._found.size[row], self._found.rss[row])
        if self._found.size[row] == self._largest < min(problem.hi, problem.full[0]):
            warn(f"The best model has size {self._largest}, the most that the smallest training set allows.")
        return self.model(self._found.size[row])

    @shared_parameters
    def model(self, size: int | np.integer[Any]) -> LinearModel:
        """Fit the model of any size in `table` that the search finds on all rows.

        Parameters
        ----------
        {size}

        Returns
        -------
        LinearModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.cross_validate("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).model(3).terms
        ['wt', 'qsec', 'am']
        """
        sizes, candidates = self._found.size.tolist(), self._candidates
        if whole(size, "size", 0) not in sizes:
            raise InputError(f"size must be one of {', '.join(map(str, sizes))}, not {size}.")
        return candidates.model(unpack(self._found.sets, candidates.p)[sizes.index(size)])

    @shared_parameters
    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the error against size, with one standard error either side and the size each rule picks.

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
        return error_by_size(self.table, self.best_size(), simple, ax)

    def _choose(self, rule: str) -> int:
        least = int(self._mse.argmin())
        if one_of(rule, "rule", ("min", "1se")) == "min":
            return least
        if len(self._by_fold) < 2:
            raise InputError("rule='1se' needs a standard error, so cv must have at least 2 splits.")
        return int((self._mse <= self._mse[least] + self._se[least]).argmax())


class Score(NamedTuple):
    mse: Floats  # by size
    weight: float  # of the test rows
    finished: bool  # within the time limit


def score_fold(problem: Problem, sizes: Ints, fold: Fold, executor: Executor) -> Score:
    """Repeat on a fold the problem that was posed on all rows.

    At a size that the fold does not reach, its largest smaller model is tested, so that every size is
    judged on the same rows.
    """
    for lo in (problem.lo, 0):
        found = (state := executor.solve(problem.on(fold.train, lo))).incumbents
        models = unpack(found.sets, fold.train.p)
        reached = _sizes_on_all_rows(problem.qr, models, found.size)
        if (reached <= sizes[0]).any():
            break
    order = np.lexsort((-found.rss, reached))
    chosen = order[(reached[order].searchsorted(sizes, side="right") - 1).clip(0)]
    return Score(_test_errors(fold, models, found.size)[chosen], fold.test.weight, not state.subtrees)


def _sizes_on_all_rows(whole: QR, models: Bools, ranks: Ints) -> Ints:
    """A term that lacks a level in the fold must not earn a good score for a size that cannot hold it."""
    sizes = ranks.copy()
    for row in np.flatnonzero(models.sum(axis=1) > ranks):
        sizes[row] = Fit(whole, np.flatnonzero(models[row]).tolist()).rank
    return sizes


def _test_errors(fold: Fold, models: Bools, ranks: Ints) -> Floats:
    """Each model's mean squared error: the test residuals' variance, plus their mean squared."""
    train, test = fold
    width = train.p + 1
    residual = np.column_stack([-_slopes(train, models, ranks), np.ones(len(models))])
    centred = (residual * test.scale[:width]) @ test.r[:, :width].T
    mean = residual @ (test.mean - train.mean)[:width]
    errors: Floats = (centred**2).sum(axis=1) / test.weight + mean**2
    return errors


def _slopes(qr: QR, models: Bools, ranks: Ints) -> Floats:
    """One row a model. In a run of nested models, each is a leading part of the last, so one fit serves all.

    A model with aliased columns is fitted afresh, so that the later ones are the aliased, as in `lm`.
    """
    slopes, fit = np.zeros(models.shape), Fit(qr)
    aliased = models.sum(axis=1) > ranks
    breaks = (models[:-1] > models[1:]).any(axis=1) | aliased[1:]
    for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(models)]):
        run, fit = models[start:stop], Fit(qr) if aliased[start] else fit
        fit.change(drop=(fit.held > run[0]).nonzero()[0].tolist())
        entering = np.concatenate([run[:1] > fit.held, run[1:] > run[:-1]]).nonzero()[1]
        pivots = fit.change(add=entering.tolist()).pivots
        slopes[start:stop, pivots] = (run[:, pivots] * fit.effects()) @ fit.inverse_triangle().T
    return slopes
