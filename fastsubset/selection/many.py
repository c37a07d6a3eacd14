"""`regsubsets_many`, for simulation studies."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Bools, Floats
from ..checks import one_of, whole
from ..core.constraints import Constraints, unpack
from ..core.criteria import Criteria, Criterion, check_criterion, full_variance
from ..core.qr import MagnitudeError, factorize
from ..data import Stack
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, warn
from ..kernels.tree.state import STOP
from ..run.executor import SOLO_WORK, Executor
from ..run.threads import map_on_threads
from ..search.batch import Many, Solved, solve_ranges
from ..search.circuits import find_circuits
from ..search.least_squares import CIRCUITS_FROM, check_width
from ..search.problem import Problem
from .proof import caveat, warn_if_stopped

_MOST_CELLS = 2_000_000_000
BATCH_COLUMNS = 128  # with more, each problem is a search of its own, and the threads share that
_BATCH_NUMBERS = 20_000_000  # likewise for n × p, since a batch cannot stop in the middle of its rows
_RANGES_A_THREAD = 16
_UNLIMITED_WORK = 2**60


@dataclass(frozen=True, eq=False, repr=False)
class ManySubsets:
    """The best model of each size, for each of the r problems of `regsubsets_many`.

    Attributes
    ----------
    rss : ndarray of shape (r, sizes)
        For sizes from 1. It is NaN past a problem's rank, and past its first perfect fit.
    which : ndarray of bool, of shape (r, sizes, p)
        The columns that each of those models holds.
    proved : ndarray of bool, of shape (r,)
        For each problem, whether its search ended within `time_limit`.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> many = fs.regsubsets_many(cars[["wt", "hp", "am"]], cars[["mpg", "qsec"]].T)
    >>> many.rss.shape, many.which.shape
    ((2, 3), (2, 3, 3))
    """

    rss: Floats  # (r, sizes), for sizes from 1; NaN past a problem's rank, or past its first perfect fit
    which: Bools  # (r, sizes, p)
    proved: Bools
    _solved: Solved
    _n: int
    _intercept: bool
    _capped: bool

    def __repr__(self) -> str:
        count, sizes, p = self.which.shape
        aim = f"Best subsets of sizes 1 to {sizes} for {count:,} problems, n = {self._n}, p = {p}"
        return aim + caveat("exhaustive", self.proved)

    @property
    def optimal(self) -> bool:
        """Whether every problem's models are proved."""
        return bool(self.proved.all())

    @shared_parameters
    def best(self, criterion: Criterion = "bic") -> Bools:
        """Choose each problem's best model, with a warning if any has size `nvmax`.

        Parameters
        ----------
        {criterion}

        Returns
        -------
        ndarray of bool, of shape (r, p)
            The columns that each model holds, which may be none.

        Examples
        --------
        >>> import fastsubset as fs
        >>> cars = fs.datasets.load("mtcars")
        >>> fs.regsubsets_many(cars[["wt", "hp", "am"]], cars[["mpg", "qsec"]].T).best("bic").tolist()
        [[True, True, False], [False, True, True]]
        """
        chosen, solved = check_criterion(criterion), self._solved
        rank, sizes = solved.full[:, :1], np.arange(solved.rss.shape[1])
        sigma2 = full_variance(self._n, self._intercept, rank, solved.full[:, 1:])
        criteria = Criteria(self._n, self._intercept, solved.rss[:, :1], sigma2, columns=self.which.shape[2])
        criteria.check_can_choose(chosen, np.isnan(criteria.sigma2).any(), self._capped, 0, "")
        winners = criteria.choose(chosen, solved.rss, sizes)
        problems, cap = np.arange(len(winners)), sizes[-1]
        beaten = (winners == cap) & (solved.rss[problems, winners] > 0) & (solved.full[:, 0] > cap)
        if self._capped and beaten.any():
            warn(
                f"In {beaten.sum():,} of {len(beaten):,} problems the best model has size {cap}, which is ",
                Argument("nvmax"),
                ". A larger one may be better.",
            )
        return solved.which[problems, winners]


@shared_parameters
def regsubsets_many(
    X: Any,
    Y: Any,
    nvmax: int | None = None,
    *,
    weights: Any = None,
    intercept: bool = True,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> ManySubsets:
    """Find the best model of each size for many problems in one call, as in a simulation study.

    Parameters
    ----------
    X : array_like of shape (n, p) or (r, n, p)
        The predictors, shared by all r problems or one matrix each. They must be numbers, with none missing.
    Y : array_like of shape (r, n)
        One response a row.
    {nvmax}
    weights : array_like of shape (n,), optional
        Weights as in `lm`. One set serves every problem.
    intercept : bool, default True
        Whether every model has an intercept.
    time_limit : float, optional
        Seconds for each problem. One that runs out of them gets the best models found, with a warning.
    {n_jobs, executor, progress}

    Returns
    -------
    ManySubsets

    Examples
    --------
    >>> import fastsubset as fs
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((100, 5))
    >>> Y = X[:, 0] + X[:, 1] + rng.standard_normal((200, 100))
    >>> fs.regsubsets_many(X, Y).best("bic").mean(axis=0).tolist()  # how often BIC keeps each column
    [1.0, 1.0, 0.04, 0.04, 0.035]
    """
    runner, intercept = Executor.of(locals()), one_of(intercept, "intercept", (True, False))
    stack = Stack(X, Y, weights)
    count, n, p = stack.count, stack.n, stack.p
    hi = min(p, n - intercept - 1, p if nvmax is None else whole(nvmax, "nvmax", 0))
    if hi < 0:
        raise InputError(f"A search needs at least 2 rows, not {n}.")
    if count * hi * p > _MOST_CELLS:
        raise InputError(
            f"Problems × sizes × columns is {count * hi * p:,}, past the limit of {_MOST_CELLS:,}."
            " Lower nvmax, or give fewer problems at once."
        )
    check_width(p, hi)
    runner.count(count, "problems")
    try:
        with runner:
            solved = _solve(Many(*stack.arrays(), stack.weights, intercept, hi), runner)
    except MagnitudeError as error:
        name = "Y" if error.column == p else f"column {error.column} of X"
        raise error.naming(name) from None
    if perfect := np.count_nonzero((solved.rss == 0).any(axis=1)):
        warn(f"In {perfect:,} of {count:,} problems a model fits perfectly, so the search ends there.")
    warn_if_stopped(solved.proved)
    listed = solved.rss[:, 1:], solved.which[:, 1:], solved.proved
    return ManySubsets(*listed, solved, n, intercept, nvmax is not None)


def _solve(many: Many, executor: Executor) -> Solved:
    (count, n), p = many.y.shape, many.x.shape[2]
    if executor.client is not None:
        return _solve_on_cluster(many, executor)
    out = Solved.blank(many)
    if (
        p <= BATCH_COLUMNS
        and n * p <= _BATCH_NUMBERS
        and (p < CIRCUITS_FROM or not find_circuits(_problem(many, 0)))
    ):
        _solve_in_batches(many, out, executor)
    left = np.flatnonzero(np.isnan(out.rss[:, 0])).tolist()
    for done, i in enumerate(left, count - len(left) + 1):
        state = executor.solve(problem := _problem(many, i))
        sets, size, rss = state.incumbents
        out.rss[i, size], out.which[i, size] = rss * problem.qr.unit, unpack(sets, p)
        out.full[i], out.proved[i] = problem.full, not state.subtrees
        executor.report(done=done / count)
    return out


def _problem(many: Many, i: int) -> Problem:
    qr = factorize(many.x[i % len(many.x)], many.y[i], many.weights, many.intercept)
    return Problem.of(qr, Constraints.singles(qr.p), nvmax=many.hi)


def _solve_in_batches(many: Many, out: Solved, executor: Executor) -> None:
    """The kernel does without circuits, so it would visit every model that they make tie.

    Nor has it a clock. Under a time limit, it leaves each problem that outlasts a search's first slice.
    """
    budget = _UNLIMITED_WORK if executor.seconds == math.inf else SOLO_WORK
    count, signal = len(many.y), np.zeros(1, np.int64)
    threads = min(executor.threads, count)
    step = -(-count // (_RANGES_A_THREAD * threads))
    ranges = iter([range(start, min(start + step, count)) for start in range(0, count, step)])
    map_on_threads(
        lambda _: solve_ranges(many, out, ranges, signal, budget),
        range(threads),
        threads,
        lambda _: executor.report(done=np.isfinite(out.rss[:, 0]).mean()),
        lambda: signal.fill(STOP),
    )


def _solve_on_cluster(many: Many, executor: Executor) -> Solved:
    """An X for all problems is sent only once."""
    shared = len(many.x) == 1

    def cut(some: range) -> tuple[Floats, Floats]:
        return many.x[:0] if shared else many.x[some.start : some.stop], many.y[some.start : some.stop]

    work = partial(_solve_part, many._replace(x=many.x[:shared], y=many.y[:0]))
    return Solved(*map(np.concatenate, zip(*executor.map_batches(work, cut, len(many.y)), strict=True)))


def _solve_part(common: Many, part: tuple[Floats, Floats], executor: Executor) -> Solved:
    return _solve(common._replace(x=common.x if len(common.x) else part[0], y=part[1]), executor)
