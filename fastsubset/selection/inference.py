"""`infer`: intervals and p-values that hold although the data chose the model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..checks import one_of, probability, variance, whole
from ..core.constraints import unpack
from ..core.criteria import Criterion
from ..core.families import read_family
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, warn
from ..models import GeneralizedLinearModel, LinearModel, qr_of
from ..models.distributions import critical_value, t_test
from ..models.estimates import Estimates, beyond_rounding
from ..models.ridge import RidgeModel
from ..run.executor import Executor
from ..search.problem import METHODS, Problem, read_options
from ..search.state import SearchState
from ..tables import frame
from .candidates import Candidates, read_problem
from .conditional import directions, limits
from .fission import draw_noise, with_noise
from .folds import generator
from .proof import fallback
from .region import Choice

if TYPE_CHECKING:
    import pandas as pd

_METHODS = ("conditional", "fission")
# Noise of an estimated variance leaves the two responses slightly dependent, most of all for terms that were
# chosen by chance. In simulations, a t with this share of the degrees of freedom makes up for that.
_FISSION_DF = 2 / 3
_NOT_CONDITIONAL = {
    "ridge": "the shrunken fit changes with each coefficient",
    "signs": "which models are allowed then depends on the response",
    "time_limit": "each of its searches must be proved",
}


@shared_parameters
def infer(
    formula: Any = None,
    data: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    family: str = "gaussian",
    criterion: Criterion | None = None,
    size: int | None = None,
    method: str = "conditional",
    level: float = 0.95,
    sigma2: float | None = None,
    share: float | None = None,
    random_state: Any = None,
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
    ridge: float = 0.0,
    cost: float | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    progress: bool | str = "auto",
) -> Inference:
    """Choose a model as `best_subset` does, and give intervals and p-values that allow for the choice.

    Each is for a coefficient of the chosen model: what least squares on its terms would estimate if the
    response had no error. The model need not be the true one. The errors are taken to be independent and
    normal, with one variance.

    Parameters
    ----------
    {formula, data, X, y}
    family : {"gaussian"}, default "gaussian"
        The others are refused, since both methods rest on normal errors.
    {criterion}
    size : int, optional
        In place of a criterion, choose the model of this size with the least RSS.
    method : {"conditional", "fission"}, default "conditional"
        `"conditional"` chooses on the data as it is, and conditions on that choice. It takes a few more
        searches for each coefficient. `"fission"` chooses on the response plus noise, and infers from the
        response less that noise. It takes one search, and allows `signs`, `ridge` and `time_limit`.
    {level}
    sigma2 : float, optional
        The error variance of a row of weight 1, which Cp then assumes too. If it is given, the intervals are
        exact. By default it is estimated from the model with every candidate that may enter, and Student's t
        takes the place of the normal, which is a close approximation.
    share : float, default 0.5
        For fission, the share of the data's information that goes to the choice. More gives a better model
        and wider intervals.
    random_state : int or numpy.random.Generator, optional
        For fission, the seed of the noise. The same seed gives the same result.
    {nvmax, nvmin, by, groups, force_in, force_out, requires, excludes, max_correlation, signs}
    {weights, subset, intercept, ridge, cost}
    time_limit : float, optional
        For fission, seconds of search. The intervals then hold for the best model found.
    {n_jobs, executor, progress}

    Returns
    -------
    Inference

    Examples
    --------
    >>> import fastsubset as fs
    >>> fs.infer("mpg ~ .", fs.datasets.load("mtcars")).table.round(2)
                 estimate  lower  upper     p
    (Intercept)      9.62  -1.16  38.40  0.06
    wt              -3.92  -9.04  -2.55  0.00
    qsec             1.23  -0.15   1.66  0.35
    am               2.94  -6.89   5.37  0.76
    """
    arguments = dict(locals())
    _check_method(arguments)
    runner, rng, level = Executor.of(arguments), generator(random_state), probability(level, "level")
    share = 0.5 if share is None else probability(share, "share")
    problem, candidates, options = _pose(arguments)
    error = _Error.of(problem, sigma2)
    with runner:
        if method == "fission":
            outcome = _by_fission(candidates, options, error, level, runner, 1 / share - 1, rng)
        else:
            outcome = _conditionally(problem, candidates, error, level, runner)
    return Inference(outcome, method, level, error, problem.aim if size is None else f"of size {problem.hi}")


class _Error(NamedTuple):
    sigma: float
    df: float  # infinite if sigma is known

    @classmethod
    def of(cls, problem: Problem, sigma2: float | None) -> _Error:
        """The chosen model's own estimate would be too small, since it was chosen to fit."""
        if sigma2 is not None:
            return cls(math.sqrt(variance(sigma2)), math.inf)
        qr, (rank, rss) = problem.qr, problem.full
        if (df := qr.n - qr.intercept - rank) <= 0:
            raise InputError(
                f"With {qr.n} rows, the model with every candidate has no residual degrees of freedom from"
                " which to estimate the error variance. Give ",
                Argument("sigma2"),
                ".",
                problem.note,
            )
        if not rss:
            warn("The model with every candidate fits perfectly, so the intervals have no width.")
        return cls(math.sqrt(rss / df), df)


class _Outcome(NamedTuple):
    model: LinearModel
    columns: Sequence[Floats]  # of the table
    searches: int
    optimal: bool


def _check_method(arguments: Mapping[str, Any]) -> None:
    method, conditional, fission = arguments["method"], *(Argument("method", name) for name in _METHODS)
    if read_family(arguments["family"]):
        raise InputError(
            "infer rests on normal errors, so it is for least squares, not this ", Argument("family"), "."
        )
    if isinstance(method, str) and method in METHODS:
        raise InputError(
            "infer always chooses by the exact search, which is what it conditions on. Give ",
            conditional,
            " or ",
            fission,
            ", which for a hard problem takes a ",
            Argument("time_limit"),
            ".",
        )
    if one_of(method, "method", _METHODS) == "fission":
        return
    if arguments["share"] is not None:
        raise InputError(Argument("share"), " is for ", fission, ".")
    given = {**arguments, "ridge": read_options({"ridge": arguments["ridge"]}).get("ridge")}
    for name, reason in _NOT_CONDITIONAL.items():
        if given[name] is not None:
            raise InputError(
                conditional, " cannot take ", Argument(name), f", since {reason}. Use ", fission, "."
            )


def _pose(arguments: dict[str, Any]) -> tuple[Problem, Candidates, dict[str, Any]]:
    """The search, and its options. To it, `size` is both `nvmin` and `nvmax`, and `sigma2` is only for Cp."""
    del arguments["method"]
    if str(arguments["criterion"]).lower() != "cp":
        del arguments["sigma2"]
    if (size := arguments["size"]) is not None:
        for name in ("criterion", "cost", "nvmin", "nvmax"):
            if arguments.pop(name) is not None:
                raise InputError(Argument("size"), " takes the place of ", Argument(name), ". Give only one.")
        arguments["nvmin"] = arguments["nvmax"] = whole(size, "size", 0)
    try:
        return *read_problem(arguments), read_options(arguments)
    except InputError as error:
        if size is None:
            raise
        both = Argument("nvmin"), Argument("nvmax")
        raise type(error)(*(Argument("size") if part in both else part for part in error.parts)) from None


def _choose(problem: Problem, candidates: Candidates, executor: Executor) -> tuple[LinearModel, SearchState]:
    """The model is fitted to the candidates' own response, whatever the problem's is, and is not shrunken."""
    state = executor.solve(problem, hints=fallback(problem, executor))
    sets, size, rss = state.incumbents
    if not len(size) and state.subtrees:
        raise InputError("The time limit ended the search before it found a model.")
    if not len(size) and problem.constraints.ruled:
        raise problem.no_model()
    if not len(size):
        sizes = f"{problem.lo} to " * (problem.lo < problem.hi) + str(problem.hi)
        raise InputError(f"The candidates make no model of size {sizes}.", problem.note)
    if state.subtrees:
        warn("The time limit ended the search. The intervals hold for the best model found.")
    if problem.criterion is not None:
        problem.warn_if_capped(size[0], rss[0])
    candidates.settle([problem], sets)
    model = candidates.model(problem, unpack(sets[0], problem.qr.p))
    assert not isinstance(model, GeneralizedLinearModel)
    return model.refit() if isinstance(model, RidgeModel) else model, state


def _conditionally(
    problem: Problem, candidates: Candidates, error: _Error, level: float, executor: Executor
) -> _Outcome:
    model, state = _choose(problem, candidates, executor)
    e, (sets, size, rss) = model.estimates, state.incumbents
    if not (error.sigma and e.rank):
        return _Outcome(model, _unadjusted(e, error, level), 1, True)
    columns = unpack(sets[0], problem.qr.p)
    choice = Choice(problem, columns, int(size[0]), float(rss[0]), error.sigma**2 / problem.unit)
    executor.count(e.rank, "coefficients")
    each = directions(choice, candidates.searched, e, error.sigma)
    found = np.array(executor.map(partial(limits, choice, error.df, level), each, e.rank))
    lower, upper, p, searches = e.spread(found).T
    ends = (e.coef + error.sigma * e.unit_errors * end for end in (lower, upper))
    return _Outcome(model, [e.coef, *ends, p], 1 + int(np.nansum(searches)), True)


def _by_fission(
    candidates: Candidates,
    options: dict[str, Any],
    error: _Error,
    level: float,
    executor: Executor,
    ratio: float,
    rng: np.random.Generator,
) -> _Outcome:
    """If the noise has `ratio` times the errors' variance, y + noise is independent of y − noise / ratio."""
    noise = draw_noise(candidates.searched, error.sigma * math.sqrt(ratio), rng)
    if "sigma2" in options:
        options["sigma2"] *= 1 + ratio
    qr = qr_of(with_noise(candidates.searched, noise), lazily=candidates.wide)
    model, state = _choose(candidates.problem(qr, options), candidates, executor)
    rest = Estimates(with_noise(model.design, -noise / ratio))
    columns = _unadjusted(rest, _Error(error.sigma * math.sqrt(1 + 1 / ratio), _FISSION_DF * error.df), level)
    return _Outcome(model, columns, 1, not state.subtrees)


def _unadjusted(e: Estimates, error: _Error, level: float) -> list[Floats]:
    reach = critical_value(level, error.df) * error.sigma * e.unit_errors
    effects = np.sqrt(beyond_rounding((e.coef / e.unit_errors) ** 2, e.fit))
    with np.errstate(divide="ignore", invalid="ignore"):
        return [e.coef, e.coef - reach, e.coef + reach, t_test(effects / error.sigma, error.df)]


class Inference:
    """A chosen model, with intervals and p-values that allow for the choice.

    Attributes
    ----------
    model : LinearModel
        The chosen terms, fitted to the data as it is. Its own intervals and p-values ignore the choice.
    method : {"conditional", "fission"}
        How the choice was allowed for.
    level : float
        The chance that an interval covers its own coefficient.
    sigma2 : float
        The error variance, as given or as estimated from the model with every candidate.
    df : float
        The degrees of freedom of that estimate. It is infinite if `sigma2` was given.
    optimal : bool
        Whether the choice is proved. It is false after a time limit.
    searches : int
        How many searches it took.

    Examples
    --------
    >>> import fastsubset as fs
    >>> result = fs.infer("mpg ~ .", fs.datasets.load("mtcars"), size=2)
    >>> result.model.terms, round(result.sigma2, 2), result.df
    (['cyl', 'wt'], 7.02, 21)
    """

    def __init__(self, outcome: _Outcome, method: str, level: float, error: _Error, aim: str) -> None:
        self.model, self._columns, self.searches, self.optimal = outcome
        self.method, self.level, self._aim = method, level, aim
        self.sigma2, self.df = error.sigma**2, error.df

    def __repr__(self) -> str:
        how = "given that it was chosen" if self.method == "conditional" else "by data fission"
        source = f"from the model with every candidate, on {self.df} degrees of freedom"
        table = self.table.to_string(float_format="{:.4g}".format)
        return (
            f"Best model {self._aim}{' (not proved)' * (not self.optimal)}:"
            f" {self.model.design.schema.caption}\n"
            f"{100 * self.level:g}% intervals for its coefficients, {how}\n"
            f"Error variance: {self.sigma2:.4g}, {'as given' if self.df == math.inf else source}\n\n"
            f"{table if self.model.estimates.names else 'No coefficients'}"
        )

    @property
    def table(self) -> pd.DataFrame:
        """One row a coefficient, with columns `estimate lower upper p`. An aliased one is NaN.

        The conditional `estimate` is the model's, which the choice biases, so it need not be in the middle of
        its interval, or even inside. That of fission is from the response less the noise, and is unbiased.
        `p` is two-sided, for a coefficient of zero.
        """
        names = "estimate", "lower", "upper", "p"
        return frame(dict(zip(names, self._columns, strict=True)), self.model.estimates.names)
