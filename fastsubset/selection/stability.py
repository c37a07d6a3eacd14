"""`stability`: the choice of a model, repeated on bootstrap resamples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..checks import MOST_CELLS, whole
from ..core.constraints import Constraints, unpack
from ..core.criteria import Criterion
from ..core.fit import Fit
from ..core.likelihood import maximise
from ..core.ridge import with_ridge
from ..data.matrices import dense
from ..docstrings import shared_parameters
from ..errors import InputError, warn
from ..run.executor import Executor
from ..search.problem import Problem, read_options
from ..tables import frame, matrix, series
from .candidates import Candidates, read_problem
from .folds import Rows, generator
from .proof import caveat, fallback, warn_if_stopped

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


MOST_RESAMPLES = 1_000_000


class Choice(NamedTuple):
    columns: Bools
    capped: bool  # whether a larger model might have won
    perfect: bool
    finished: bool  # within the time limit


@shared_parameters
def stability(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "gaussian",
    criterion: Criterion | None = None,
    n_resamples: int = 200,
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
    sigma2: float | None = None,
    ridge: float = 0.0,
    cost: float | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> Stability:
    """Count how often `best_subset` chooses each term and each model, on rows drawn with replacement.

    Parameters
    ----------
    {formula, data, X, y, family, criterion}
    n_resamples : int, default 200
        How many times to draw n of the n rows and search them.
    {random_state, nvmax, nvmin}
    method : {"exhaustive", "forward", "backward", "seqrep"}, default "exhaustive"
        As in `regsubsets`. The criterion chooses among the models that a greedy method looks at.
    {by, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {weights, subset, intercept, sigma2, ridge, cost}
    time_limit : float, optional
        Seconds for each resample. One that runs out of them counts the best model found, with a warning.
    {n_jobs, executor, progress}

    Returns
    -------
    Stability

    Notes
    -----
    The shares are not probabilities that a term matters. A resample repeats rows, so a criterion keeps more
    terms on it than on fresh data.

    Examples
    --------
    >>> import fastsubset as fs
    >>> print(fs.stability("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).inclusion["wt"])
    0.79
    """
    arguments = dict(locals())
    runner, rng = Executor.of(arguments), generator(random_state)
    # What all the rows cannot answer is refused before any resample.
    problem, candidates = read_problem(arguments)
    count = whole(n_resamples, "n_resamples", 1, min(MOST_RESAMPLES, MOST_CELLS // max(1, candidates.p)))
    _check_distinct_rows(problem)
    options = {**read_options(arguments), "note": problem.note}
    if problem.cost is not None and problem.nvmin:  # posed without nvmin, the cost alone would cap the size
        options.setdefault("nvmax", candidates.p)
    rows, seeds = Rows.of(candidates), seeds_of(rng, count)
    work = partial(choose_on_resample, rows, candidates.constraints, options)
    with runner:
        runner.count(count, "resamples")
        choices = runner.map(work, seeds, count)
    if capped := sum(choice.capped for choice in choices):
        warn(
            f"In {capped} of {count} resamples the best model has the largest size that nvmax or the"
            " distinct rows allow. A larger one may be better."
        )
    if perfect := sum(choice.perfect for choice in choices):
        warn(f"In {perfect} of {count} resamples a model fits perfectly, so the search ends there.")
    warn_if_stopped(finished := np.array([choice.finished for choice in choices]))
    columns = np.array([choice.columns for choice in choices])
    refits = _Refits(candidates, rows, problem.ridge, seeds, columns)
    return Stability(candidates.names, candidates.held(columns), problem, finished, refits)


def seeds_of(rng: np.random.Generator, count: int) -> list[int]:
    """One for each resample, so that none depends on where or when another is drawn."""
    seeds: list[int] = rng.integers(2**63, size=count).tolist()
    return seeds


def draw(seed: int, n: int) -> Ints:
    """How many times each of n rows is in a resample."""
    return np.bincount(np.random.default_rng(seed).integers(n, size=n), minlength=n)


def choose_on_resample(
    data: Rows, constraints: Constraints, options: Mapping[str, Any], seed: int, executor: Executor
) -> Choice:
    """The best model on one resample. The criterion's n counts repeated rows."""
    n, nvmin = len(data.y), options.get("nvmin", 0)
    counts = draw(seed, n)
    qr, glm = data.resample(counts)
    problem = Problem.of(qr, constraints, glm=glm, **{**options, "nvmin": 0})
    room = problem.room - int(
        np.count_nonzero(counts == 0)
    )  # any larger model would pass through every row drawn
    hi = min(problem.hi, max(room, problem.lo, nvmin))
    for lo in range(min(nvmin, hi), -1, -1):  # a lost level may put nvmin out of reach
        narrowed = lo > problem.lo or hi < problem.hi
        posed = replace(problem, lo=max(lo, problem.lo), hi=hi) if narrowed else problem
        sets, size, rss = (state := executor.solve(posed, hints=fallback(posed, executor))).incumbents
        if len(size):
            break
    else:
        raise posed.no_model(" of a resample")
    capped = (
        rss[0]
        and size[0] == hi
        and hi < problem.full_rank
        and (hi in (room, problem.nvmax) or problem.cost is None)
    )
    return Choice(unpack(sets[0], problem.qr.p), bool(capped), not rss[0], not state.subtrees)


def _check_distinct_rows(problem: Problem) -> None:
    """Refuse data whose typical resample has too few distinct rows for the model with every candidate."""
    if problem.cost is not None:
        return
    n, needed = problem.qr.n, "sigma2" if problem.criterion == "cp" else "nvmax"
    distinct = round(n * (1 - (1 - 1 / n) ** n))
    if getattr(problem, needed) is None and problem.full_rank + problem.qr.intercept >= distinct:
        raise InputError(
            f"A resample of {n} rows holds about {distinct} distinct ones, which the model with every"
            f" candidate fits perfectly even if it is noise. Give {needed}.",
            problem.note,
        )


class _Refits:
    """Each resample's coefficients. They can cost as much as its search, so they wait until they are read."""

    def __init__(
        self, candidates: Candidates, rows: Rows, ridge: float, seeds: list[int], models: Bools
    ) -> None:
        used = np.flatnonzero(models.any(axis=0))
        self.names = ["(Intercept)"] * rows.intercept + [candidates.searched.columns[j] for j in used]
        self._rows, self._owner = _of_columns(rows, used), candidates.constraints.owner[used]
        self._ridge, self._seeds, self._models = ridge, seeds, models[:, used]

    @cached_property
    def values(self) -> Floats:
        each = map(self._fit, self._seeds, self._models)
        return np.array(list(each))[:, int(not self._rows.intercept) :]

    def _fit(self, seed: int, model: Bools) -> Floats:
        """The intercept, which is zero if there is none, and then a slope for each column."""
        rows = _of_columns(self._rows, columns := np.flatnonzero(model))
        qr, glm = rows._replace(x=dense(rows.x), wide=False).resample(draw(seed, len(rows.y)))
        fit = Fit(with_ridge(qr, self._owner[columns], self._ridge) if self._ridge else qr, range(qr.p))
        coef, pivots = np.append(0.0, np.where(model, np.nan, 0.0)), fit.pivots
        if glm is None:
            slopes = fit.coefficients()
            known = np.append(qr.mean[qr.p] - qr.mean[pivots] @ slopes, slopes)
        else:
            data = glm.x[:, pivots], glm.y, glm.weights, glm.offset, glm.intercept
            known = maximise(glm.family, *data, precision=qr.precision[pivots]).coef
        coef[np.append(0, 1 + columns[pivots])] = known
        return coef


def _of_columns(rows: Rows, columns: Ints) -> Rows:
    """A copy, which the caller cannot change."""
    return rows._replace(
        x=rows.x[:, columns], precision=None if rows.precision is None else rows.precision[columns]
    )


class Stability:
    """The models that a criterion chose on bootstrap resamples.

    Attributes
    ----------
    criterion : str or float
        The criterion that chose them, or "cost".
    method : str
        The searches' method.
    optimal : bool
        Whether every resample's model is proved. It is false after a greedy method or a time limit.
    n_resamples : int
        The number of resamples.

    Examples
    --------
    >>> import fastsubset as fs
    >>> boot = fs.stability("mpg ~ wt + hp + qsec", fs.datasets.load("mtcars"), random_state=0)
    >>> boot.inclusion.to_dict()
    {'wt': 1.0, 'hp': 0.495, 'qsec': 0.5}
    >>> boot.models.head(2)
          frequency  count       terms
    rank
    1         0.500    100  (wt, qsec)
    2         0.495     99    (wt, hp)
    >>> boot.which.shape
    (200, 3)
    >>> boot.coef["wt"].quantile([0.025, 0.975]).round(2).tolist()
    [-6.44, -2.35]
    """

    def __init__(
        self, names: Sequence[str], held: Bools, problem: Problem, finished: Bools, refits: _Refits
    ) -> None:
        self.criterion, self.method = problem.criterion, problem.method
        self.optimal = self.method == "exhaustive" and bool(finished.all())
        self.n_resamples = len(held)
        self._names, self._held, self._refits = list(names), held, refits
        self._aim, self._caveat = problem.aim, caveat(self.method, finished)

    def __repr__(self) -> str:
        shares = self.inclusion.sort_values(ascending=False, kind="stable").to_string(max_rows=60)
        heading = f"Share of {self.n_resamples} resamples whose best model {self._aim} holds each term"
        return f"{heading}{self._caveat}\n\n{shares}"

    @property
    def inclusion(self) -> pd.Series[float]:
        """For each candidate, the share of resamples whose model holds it."""
        return series(self._held.mean(axis=0), self._names, "inclusion")

    @property
    def models(self) -> pd.DataFrame:
        """Each model that was chosen, with columns `frequency`, `count` and `terms`.

        The most frequent is first. Ties go to fewer terms, and then to earlier ones.
        """
        counts = Counter(tuple(compress(range(len(held)), held)) for held in self._held.tolist())
        order = sorted(counts, key=lambda model: (-counts[model], len(model), model))
        count = np.array([counts[model] for model in order])
        terms = [tuple(self._names[j] for j in model) for model in order]
        columns = {"frequency": count / self.n_resamples, "count": count, "terms": terms}
        return frame(columns, range(1, len(order) + 1)).rename_axis("rank")

    @property
    def which(self) -> pd.DataFrame:
        """One row a resample, with one column a candidate that says whether its model holds it."""
        return matrix(self._held.copy(), None, self._names).rename_axis("resample")

    @property
    def coef(self) -> pd.DataFrame:
        """One row a resample, with its model's coefficients: zero if absent, and NaN if aliased.

        There is a column for each coefficient that some model has. A ridge shrinks them.
        """
        return matrix(self._refits.values.copy(), None, self._refits.names).rename_axis("resample")

    @shared_parameters
    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw a bar for each of the 60 candidates with the largest `inclusion`, the largest on top.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import fastsubset as fs
        >>> ax = fs.stability("mpg ~ .", fs.datasets.load("mtcars"), random_state=0).plot()
        """
        from ..plots.selection import inclusion_bars

        return inclusion_bars(self.inclusion, self.n_resamples, ax)
