"""The models that a search found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..checks import whole
from ..core.constraints import unpack
from ..core.criteria import Criterion
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, Interrupted, warn
from ..kernels.tree.incumbents import NEARLY_PERFECT
from ..models import AveragedModel, model_of
from ..models.estimates import Coefficients
from ..run.estimate import seconds_left
from ..run.executor import Executor
from ..search.problem import Problem, most_within, read_options
from ..search.refit import Slopes
from ..search.state import SearchState
from ..tables import criterion_column, matrix, series
from .candidates import Candidates, Fitted
from .summary import Summary

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_SCORES = ("rsq", "adjr2", "cp", "bic", "aic", "aicc")
_GLM_SCORES = ("aic", "bic", "aicc")


@cache
def _labels(names: tuple[str, ...]) -> pd.Index:
    """Made once, since that takes pandas as long as a small search."""
    import pandas as pd

    return pd.Index(names)


def _terms(names: list[str], held: Bools) -> NDArray[np.object_]:
    """For each row of a mask, a tuple of the names that it holds."""
    flat = tuple(map(names.__getitem__, (np.flatnonzero(held) % max(1, len(names))).tolist()))
    ends = held.sum(axis=1).cumsum().tolist()
    return np.fromiter([flat[start:end] for start, end in pairwise([0, *ends])], object, len(ends))


def _rule(problem: Problem) -> Criterion:
    """The criterion, with its value if it is a cost."""
    return (problem.criterion or 0.0) if problem.cost is None else f"cost={problem.cost}"


def unranked_error(searched: Criterion, asked: Criterion) -> InputError:
    """The best models of each size include the best by any criterion, but the best by one need not."""
    advice = "Give best_subset that criterion, or use regsubsets, which serves them all."
    if asked in ("rss", "rsq", "deviance"):  # which favour the largest model, and so are no criteria
        advice = "Use regsubsets, which finds the best of each size."
    return InputError(
        f"This search ranked the models by {searched!r}, so the best by {asked!r} may not be among them."
        f" {advice}"
    )


class Subsets:
    """The models that `regsubsets` or `best_subset` found. Each table is a new copy.

    Attributes
    ----------
    method : str
        The search's method.
    criterion : str, float or None
        The criterion of `best_subset`, or "cost". It is None after `regsubsets`.
    optimal : bool
        Whether the result is proved. It is false after a greedy method or a search that was stopped.
    nodes : int
        The size of the search tree, which varies a little with the threads' timing.

    Examples
    --------
    >>> import fastsubset as fs
    >>> near = fs.best_subset("mpg ~ wt + hp + qsec", fs.datasets.load("mtcars"), within=2)
    >>> near.optimal, round(near.bound, 2)
    (True, -45.71)
    >>> near.table[["bic", "weight", "terms"]].round(2)
                 bic  weight           terms
    size rank
    2    1    -45.71    0.43        (wt, hp)
         2    -45.64    0.41      (wt, qsec)
    3    1    -43.75    0.16  (wt, hp, qsec)
    >>> near.which.sum().to_dict()
    {'wt': 3, 'hp': 2, 'qsec': 2}
    >>> near.importance.round(2).to_dict()
    {'wt': 1.0, 'hp': 0.59, 'qsec': 0.57}
    """

    def __init__(self, problem: Problem, candidates: Candidates, state: SearchState) -> None:
        self.method = problem.method
        self.criterion = problem.criterion  # None where the models are the best of each size
        self.optimal = problem.method == "exhaustive" and not state.subtrees
        self.nodes = state.nodes  # of the search tree; the count varies with the threads' timing
        self._problem, self._candidates, self._state = problem, candidates, state
        self._size, self._rss = state.incumbents.size, state.incumbents.rss * problem.unit

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def table(self) -> pd.DataFrame:
        """One row a model, indexed by `(size, rank)`.

        The columns are `rss`, `rsq`, `adjr2`, `cp` and `bic` as in leaps, `aic` as in R's `step`, `aicc`,
        and `terms`, a tuple of names. EBIC adds `ebic`, and a numeric penalty `criterion`. `within` adds
        `delta`, the criterion's distance from the best, and `weight`.

        With a ridge or a cost, `objective` is all that was minimised. A ridge leaves only `rss` and `rsq`
        beside it, which are those of the shrunken coefficients. For a binomial or Poisson response, the
        columns are `deviance`, and `aic`, `bic` and `aicc` on the scale of R's `AIC()`.
        """
        import pandas as pd

        terms = _terms(self._candidates.names, self._held)
        table = pd.DataFrame(
            dict(enumerate([*map(np.copy, self._scores.values()), terms])), self._index, copy=False
        )
        table.columns = _labels((*self._scores, "terms")).view()
        return table

    @property
    def which(self) -> pd.DataFrame:
        """The rows of `table`, with one column a candidate that says whether the model holds it."""
        return matrix(self._held.copy(), self._index, self._candidates.names)

    @property
    def importance(self) -> pd.Series[float]:
        """For each candidate, the summed Akaike weight of the models that hold it. It needs `within`."""
        return series(self._weights("importance") @ self._held, self._candidates.names, "importance")

    @property
    def bound(self) -> pd.Series[float] | float:
        """What no model can beat: a Series of RSS or deviance by size, or the criterion as in `table`.

        For a proved result it is the best found. After a time limit, it says how much could yet be gained.
        With a ridge or a cost, it bounds `objective`.
        """
        problem, bounds = self._problem, self._state.lower_bounds()
        bounds = np.append(bounds * problem.unit, np.full(problem.hi + 1 - len(bounds), np.inf))
        if problem.method != "exhaustive":
            bounds[self._size] = 0.0
        bounds = bounds.clip(problem.qr.least_rss if problem.glm is None else 0)
        if problem.glm is None:  # a perfect fit is given an RSS of 0
            bounds[bounds <= (problem.qr.perfect + NEARLY_PERFECT) ** 2 * problem.unit] = 0.0
        bounds[: problem.lo if self.criterion is not None else max(problem.lo, 1)] = np.inf
        np.minimum.at(bounds, self._size[self._listed], self._rss[self._listed])
        sizes = np.flatnonzero(bounds < np.inf)
        if self.criterion is None:
            return series(bounds[sizes], sizes.tolist(), self._minimised).rename_axis("size")
        values = problem.criteria().leaps_value(self.criterion, bounds[sizes], sizes)
        return float(values.max() if self.criterion == "adjr2" else values.min())

    @property
    def proved(self) -> pd.Series[bool]:
        """For each row of `table`, whether its place is sure. A stopped `regsubsets` proves whole sizes."""
        import pandas as pd

        return pd.Series(self._proved, self._index, name="proved", copy=True)

    @cached_property
    def remaining(self) -> float:
        """The seconds that the proof of a stopped search still needs, to about a factor of ten; else 0.

        It comes from a sample of the tree, which takes a moment. It is NaN after a greedy method, and where
        the columns are so many that sampling would take long.
        """
        if self.method != "exhaustive":
            return np.nan
        return 0.0 if self.optimal else seconds_left(self._problem, self._state)

    @shared_parameters
    def resume(
        self,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        executor: Any = None,
        *,
        checkpoint: str | PathLike[str] | None = None,
        progress: bool | str = "auto",
    ) -> Subsets:
        """Go on with a search that a time limit or Ctrl-C stopped. This result stays as it is.

        Parameters
        ----------
        {time_limit, n_jobs, executor, checkpoint, progress}

        Returns
        -------
        Subsets

        Examples
        --------
        >>> import fastsubset as fs
        >>> found = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), time_limit=10)
        >>> found.resume(time_limit=60).optimal
        True
        """
        if self.method != "exhaustive":
            raise InputError(
                f"A {self.method} search has no proof to go on with. Search again without ",
                Argument("method"),
                ".",
            )
        if checkpoint is not None and self._candidates.design.source.table.partial:
            raise InputError(
                "This search is proved, and has kept too little of its large X for a ",
                Argument("checkpoint"),
                ". Pickle the result instead.",
            )
        earlier = (
            self._state if self._state.subtrees else replace(self._state, contenders=self._state.incumbents)
        )
        return solved(self._problem, self._candidates, Executor.of(locals()), earlier)

    def summary(self) -> Summary:
        """Show the forced terms, a star for each term that a model holds, and the criteria.

        Returns
        -------
        Summary
            Text when printed, and HTML in a notebook.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.regsubsets("mpg ~ wt + hp", fs.datasets.load("mtcars")).summary()
        Best subsets of each size for mpg, n = 32 (proved optimal)
        <BLANKLINE>
        size rank  wt hp      rss   rsq adjr2     cp     bic    aic   aicc
           1    1   *     278.322 0.753 0.745 13.381 -37.795 73.217 74.075
           2    1   *  *  195.048 0.827 0.815  3.000 -45.706 63.840 65.322
        """
        candidates = self._candidates
        rows = list(zip(self._size[self._listed].tolist(), self._ranks.tolist(), strict=True))
        return Summary(
            self._heading(),
            candidates.forced_names,
            rows,
            candidates.names,
            self._held,
            self._scores,
            self._doubtful,
        )

    @shared_parameters
    def model(self, size: int, rank: int = 1) -> Fitted:
        """Fit one of the models.

        Parameters
        ----------
        {size}
        rank : int, default 1
            The model's place among those of its size.

        Returns
        -------
        LinearModel, GeneralizedLinearModel or RidgeModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), nbest=2).model(2, rank=2).terms
        ['hp', 'wt']
        """
        rows = np.flatnonzero(self._size == whole(size, "size", 0))
        if not len(rows):
            sizes = ", ".join(map(str, np.unique(self._size[self._listed])))
            raise InputError(
                f"No model has size {size}. The sizes are {sizes}.", self._candidates.missing_note
            )
        return self._model(rows[whole(rank, "rank", 1, len(rows)) - 1])

    def best(self, criterion: Criterion | None = None, *, cost: float | None = None) -> Fitted:
        """Fit the best model among the sizes that were searched, with a warning if its size is `nvmax`.

        Parameters
        ----------
        criterion : {"bic", "ebic", "aic", "aicc", "cp", "adjr2"} or float, optional
            After `regsubsets`, any criterion, and BIC by default. After `best_subset`, only the search's own.
        cost : float, optional
            In place of a criterion, as in `best_subset`. It is how to choose after `regsubsets` with a ridge.

        Returns
        -------
        LinearModel, GeneralizedLinearModel or RidgeModel
            It has no predictors if that is best, unless `nvmin` or `force_in` rules that out.

        Examples
        --------
        >>> import fastsubset as fs
        >>> fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars")).best("adjr2").terms
        ['disp', 'hp', 'wt', 'qsec', 'am']
        """
        problem = self._problem
        if self.criterion is None or criterion is not None or cost is not None:
            rule = read_options({"criterion": criterion, "cost": cost})
            problem = replace(problem, criterion=rule.get("criterion", "cost"), cost=rule.get("cost"))
        assert problem.criterion is not None
        if self.criterion is not None and _rule(problem) != _rule(self._problem):
            raise unranked_error(_rule(self._problem), _rule(problem))
        if not len(self._size):
            raise InputError("The time limit ended the search before it found a model.")
        if self.criterion is not None:
            return self._model(0)
        problem.check_can_choose(problem.criterion)
        winner = self._winner(problem, problem.criterion)
        self._problem.warn_if_capped(self._size[winner], self._rss[winner])
        return self._model(winner)

    def average(self) -> AveragedModel:
        """Average the models by their Akaike weights. It needs `within`.

        Returns
        -------
        AveragedModel

        Examples
        --------
        >>> import fastsubset as fs
        >>> near = fs.best_subset("mpg ~ wt + hp + qsec", fs.datasets.load("mtcars"), within=2)
        >>> near.average().coef.round(2).to_dict()
        {'(Intercept)': 28.47, 'wt': -4.44, 'hp': -0.02, 'qsec': 0.47}
        """
        weights, candidates = self._weights("average"), self._candidates
        if not len(weights):
            raise InputError("The time limit ended the search before it found a model.")

        def recode(held: Bools) -> Coefficients:
            return model_of(candidates.design_of(held), candidates.family).estimates

        searched, held = candidates.searched, self._columns[self._listed]
        return AveragedModel(
            searched, candidates.family, held, weights, None if searched is candidates.design else recode
        )

    @shared_parameters
    def plot(self, scale: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw leaps' inclusion chart: one row a model, the best on top, with a cell for each term it holds.

        Parameters
        ----------
        scale : str, optional
            The column of `table` that orders the models. After `regsubsets` the default is `"bic"`, or with a
            ridge `"objective"`. After `best_subset` it can only be the search's criterion.
        {ax}

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import fastsubset as fs
        >>> ax = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars")).plot("adjr2")
        """
        from ..plots.selection import inclusion_chart, scale_columns

        scale = self._scale if scale is None else scale
        scores = scale_columns(self.table, [scale])[scale]
        if scores.isna().all():
            raise InputError(f"No model has a value of {scale}. Choose another scale.")
        if self.criterion is not None and scale != self._scale:
            raise unranked_error(self.criterion, scale)
        return inclusion_chart(self.which, scores, self._best_size(scale), self._doubtful, ax)

    def plot_criteria(self, criteria: str | Sequence[str] | None = None) -> Figure:
        """Draw criteria against size, one panel each, with a mark at the best size.

        Parameters
        ----------
        criteria : str or list of str, optional
            Columns of `table`. The default is `rss`, `adjr2`, `cp` and `bic` after `regsubsets`, or with a
            ridge `rss` and `objective`, or with a family `deviance`, `aic` and `bic`. It is the search's
            criterion after `best_subset`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import fastsubset as fs
        >>> figure = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars")).plot_criteria(["cp", "bic"])
        """
        from ..plots.selection import criteria_by_size, scale_columns

        usual = [self._scale]
        if self.criterion is None:
            usual = (
                ["rss", "objective", "adjr2", "cp", "bic"]
                if self._problem.glm is None
                else ["deviance", "aic", "bic"]
            )
            usual = [name for name in usual if name in self._scores]
        scores = scale_columns(self.table, usual if criteria is None else criteria)
        finite = [str(name) for name, values in scores.items() if np.isfinite(values).any()]
        return criteria_by_size(scores, {name: self._best_size(name) for name in finite}, self._doubtful)

    @property
    def _minimised(self) -> str:
        """The column of `table` that ranks the models of one size."""
        return "objective" if self._problem.ridge else "rss" if self._problem.glm is None else "deviance"

    @property
    def _scale(self) -> str:
        if self.criterion is None:
            return "objective" if self._problem.ridge else "bic"
        return criterion_column(self.criterion)

    def _winner(self, problem: Problem, criterion: Criterion) -> int:
        """The best row of those found, which may be the unlisted model of size 0."""
        order = self._size.argsort(kind="stable")
        return int(order[problem.criteria().choose(criterion, self._rss[order], self._size[order])])

    def _model(self, row: int) -> Fitted:
        return self._candidates.model(self._problem, self._columns[row])

    def _sizes_searched(self) -> list[str]:
        """A phrase, if nvmin or nvmax kept from the search a size that might have won."""
        problem = self._problem
        capped = problem.hi == problem.nvmax and problem.hi < min(problem.largest, problem.full_rank)
        return [f"among sizes {problem.lo} to {problem.hi}"] * (capped or problem.lo > problem.smallest)

    def _best_size(self, scale: str) -> tuple[int | None, list[str]]:
        """The best model's size, unless the search did not rank by this column of `table`, and caveats."""
        sizes, caveats = (
            self._size,
            self._sizes_searched() + ["not proved optimal"] * (not self.optimal),
        )
        if self.criterion is not None:
            return int(sizes[0]) if scale == self._scale else None, caveats
        if scale in (self._minimised, "rss", "rsq"):
            return None, caveats
        return int(sizes[self._winner(self._problem, scale)]), caveats

    def _heading(self) -> str:
        aim = " ".join(
            ["Best subsets", self._problem.aim, *([] if self.criterion is None else self._sizes_searched())]
        )
        how = "proved optimal" if self.optimal else "not proved: the search was stopped"
        how = how if self.method == "exhaustive" else f"{self.method} search, not proved"
        return f"{aim} for {self._candidates.response}, n = {self._problem.qr.n} ({how})"

    @cached_property
    def _listed(self) -> slice:
        """As in leaps, sizes start at 1, unless size 0 is asked for or is all there is."""
        size = self._size
        return slice(
            int(self.criterion is None and self._problem.nvmin is None and len(size) > 1 and size[0] == 0),
            None,
        )

    @cached_property
    def _proved(self) -> Bools:
        size = self._size[self._listed]
        if self._state.subtrees and self.criterion is None:
            return ~self._state.open_sizes[size]
        return np.full(len(size), self.optimal)

    @property
    def _doubtful(self) -> Bools:
        """The rows to mark. After a greedy method, the heading says it all."""
        return ~self._proved & (self.method == "exhaustive")

    @cached_property
    def _columns(self) -> Bools:
        return unpack(self._state.incumbents.sets, self._candidates.p)

    @cached_property
    def _held(self) -> Bools:
        return self._candidates.held(self._columns[self._listed])

    @cached_property
    def _ranks(self) -> Ints:
        """Each model's place among those of its size."""
        size = self._size[self._listed]
        order, ranks = size.argsort(kind="stable"), np.empty_like(size)
        ranks[order] = np.arange(1, len(size) + 1) - size[order].searchsorted(size[order])
        return ranks

    @property
    def _index(self) -> pd.MultiIndex:
        import pandas as pd

        size, ranks = self._size[self._listed], self._ranks
        levels: Any = [pd.RangeIndex(self._problem.hi + 1), pd.RangeIndex(1, ranks.max(initial=0) + 1)]
        codes: Any = [size, ranks - 1]
        return pd.MultiIndex(levels, codes, names=["size", "rank"], verify_integrity=False)

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        problem, rss, size = self._problem, self._rss[self._listed], self._size[self._listed]
        criteria = problem.criteria()
        if problem.ridge:
            own = Slopes.of(problem, self._columns[self._listed], size).squared_errors(problem.qr)
            scores = {"rss": own, "rsq": criteria.value("rsq", own, size), "objective": rss}
        else:
            names = _SCORES if problem.glm is None else _GLM_SCORES
            scores = {self._minimised: rss} | {name: criteria.leaps_value(name, rss, size) for name in names}
        if self.criterion is not None and self.criterion not in scores:
            scores[self._scale] = criteria.leaps_value(self.criterion, rss, size)
        if problem.within is not None and self.criterion is not None and problem.cost is None:
            values = scores[self._scale] * (-1 if self.criterion == "adjr2" else 1)
            best = values.min(initial=np.inf)  # -inf if it fits perfectly
            scores["delta"] = np.subtract(values, best, np.zeros(len(rss)), where=values != best)
            scores["weight"] = criteria.akaike_weights(self.criterion, rss, size)
        return scores

    def _weights(self, user: str) -> Floats:
        if "weight" not in self._scores:
            raise InputError(f"{user} needs the weights that within= gives for a likelihood criterion.")
        return self._scores["weight"]


def solved(
    problem: Problem, candidates: Candidates, executor: Executor, earlier: SearchState | None = None
) -> Subsets:
    """Search, and say what the user should know of the outcome."""
    executor.keeps_result = True
    with executor:
        state = executor.solve(problem, earlier)
    (problem,) = candidates.settle([problem], None if state.subtrees else state.incumbents.sets)
    if executor.interrupted:
        raise Interrupted(Subsets(problem, candidates, state))
    _, size, rss = state.incumbents
    if problem.within is not None and len(size) > most_within(problem.qr.p):
        raise InputError(
            f"More than {most_within(problem.qr.p):,} models are within {problem.within:g} of the best.",
            " Lower it, or give ",
            Argument("nbest"),
            ".",
        )
    if state.subtrees:
        warn(
            "The time limit ended the search. These are the best models found; `proved` and `bound` say what"
            " is sure, and `resume` goes on."
        )
    elif not len(size) and problem.constraints.ruled:
        raise problem.no_model()
    elif not len(size):
        cause = "the candidates make" if problem.method == "exhaustive" else "the search found"
        allowed = f" allow sizes {problem.lo} to {problem.hi}, but {cause} none."
        raise InputError(Argument("nvmin"), " and ", Argument("nvmax"), allowed, problem.note)
    if np.count_nonzero(rss) < len(rss):
        warn(f"A model of size {size[rss == 0][0]} fits perfectly, so the search ends there.")
    if problem.criterion is not None and len(size):
        problem.warn_if_capped(size[0], rss[0])
    return Subsets(problem, candidates, state)
