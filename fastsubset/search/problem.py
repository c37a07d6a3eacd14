"""All that defines a search's answer: the data, the constraints, and which models are wanted."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..checks import MOST_CELLS, MOST_MODELS, check_result_size, moderate, one_of, positive, variance, whole
from ..core.constraints import Constraints
from ..core.criteria import Criteria, Criterion, Scoring, check_criterion, criterion_name, full_variance
from ..core.families import read_family
from ..core.fit import rank_and_rss
from ..core.qr import QR
from ..core.ridge import with_ridge
from ..core.unreduced import Unreduced
from ..errors import Argument, InputError, warn
from .glm_data import Observations

METHODS = ("exhaustive", "forward", "backward", "seqrep")
_MOST_FULL_WORK = 4 * 10**9  # multiplications: about a second

# An option of the search is a field of `Problem` and a check here. A verb offers it by having that keyword.
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "method": lambda value: one_of(value, "method", METHODS),
    "criterion": check_criterion,
    "nbest": lambda value: whole(value, "nbest", 1, MOST_MODELS),
    "within": lambda value: positive(value, "within", zero=True),
    "nvmin": lambda value: whole(value, "nvmin", 0),
    "nvmax": lambda value: whole(value, "nvmax", 0),
    "sigma2": variance,
    "ridge": lambda value: moderate(value, "ridge", 10, zero=True),
    "cost": lambda value: moderate(value, "cost", 280, zero=True),
}
_OF_LEAST_SQUARES = {
    "ridge": ".",
    "sigma2": ", whose variance follows from its mean.",
    "cost": ". A number as the criterion adds so much to the deviance for each coefficient.",
}


def read_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options among a verb's arguments, checked. Those that were left at None are left out."""
    options = {
        name: check(arguments[name])
        for name, check in _CHECKS.items()
        if name in arguments and (arguments[name] is not None or name == "method")
    }
    if options.get("ridge") == 0:
        del options["ridge"]
    if "cost" in options and "criterion" in options:
        raise InputError(Argument("cost"), " takes the place of ", Argument("criterion"), ". Give only one.")
    for name, reason in _OF_LEAST_SQUARES.items():
        if name in options and read_family(arguments.get("family", "gaussian")):
            raise InputError(Argument(name), " is for least squares, not this ", Argument("family"), reason)
    if "criterion" in arguments and "cost" not in options:
        options.setdefault("criterion", "bic")
    if "ridge" in options and "sigma2" in options:
        raise InputError(
            Argument("sigma2"), " is for Cp, which does not apply with a ", Argument("ridge"), "."
        )
    return options


class Sample(NamedTuple):
    """Some rows, in the form that a `Problem` holds them."""

    qr: QR
    glm: Observations | None = None


@dataclass(eq=False)
class Problem:
    """Checked by `Problem.of`, then never changed. A size counts the coefficients but the intercept.

    With a ridge, what a search calls an RSS is the RSS plus the penalty. No term is then aliased with others,
    so a model's size is the sum of its terms' own ranks.
    """

    qr: QR  # of the data alone
    constraints: Constraints
    smallest: int  # the rank of the forced terms
    lo: int  # the sizes that are searched
    hi: int
    method: str = "exhaustive"
    criterion: Criterion | None = None  # None: the best models of each size
    nbest: int = 1
    within: float | None = None  # of the best, in the criterion's units
    nvmin: int | None = None
    nvmax: int | None = None
    sigma2: float | None = None
    ridge: float = 0.0
    cost: float | None = None  # for each coefficient, in the units of RSS; the criterion is then "cost"
    columns: int | None = None  # that may be in a model, of which an engine may rule out some
    glm: Observations | None = None  # for a binomial or Poisson response; each RSS is then a deviance
    note: str = ""  # to end an error that too few rows cause

    @classmethod
    def of(cls, qr: QR, constraints: Constraints, note: str = "", **options: Any) -> Problem:
        """From what `read_options` gives. Refuses a problem that has no answer, or too large a one."""
        problem = cls(qr, constraints, 0, 0, 0, note=note, **options)
        problem.smallest = problem.rank(constraints.forced_positions)
        problem.lo = max(problem.smallest, problem.nvmin or 0)
        problem.columns = len(constraints.forced_positions) + constraints.free_count
        if problem.cost is not None:
            problem.criterion = "cost"
        problem.hi = min(problem.largest, problem._usual_nvmax if problem.nvmax is None else problem.nvmax)
        if problem.lo > problem.hi:
            raise InputError(*problem._why_no_size(), note)
        if problem.criterion is not None:
            problem.check_can_choose(problem.criterion)
            if problem.criterion == "aicc":
                problem.hi = min(problem.hi, problem.criteria(False).aicc_room)
            if problem.within is not None and "nbest" not in options:
                problem.nbest = most_within(qr.p) + 1
            check_result_size(problem.nbest, qr.p)
        elif problem.nbest > 1:
            problem.nbest = min(problem.nbest, 2 ** min(constraints.free_count, 20))
            check_result_size(problem.nbest * (problem.hi + 1), qr.p)
        return problem

    def on(self, rows: Sample, lo: int) -> Problem:
        """The same sizes of other rows, from `lo` up."""
        problem = replace(self, qr=rows.qr, glm=rows.glm, lo=lo)
        problem.smallest = problem.rank(self.constraints.forced_positions)
        return problem

    def factor(self, columns: Ints) -> QR:
        """Of some whole terms' columns, ascending, with the rows of the ridge."""
        qr = self.qr if len(columns) == self.qr.p else self.qr.select(columns)
        return with_ridge(qr, self.constraints.owner[columns], self.ridge) if self.ridge else qr

    def rank(self, columns: Sequence[int]) -> int:
        """The size of the model of these columns."""
        return rank_and_rss(self.factor(np.array(columns)), np.arange(len(columns)))[0] if columns else 0

    @property
    def augmented(self) -> Problem:
        """The plain least-squares problem with the same answer. With a ridge, it holds a p × p matrix."""
        return replace(self, qr=self.factor(np.arange(self.qr.p)), ridge=0.0) if self.ridge else self

    @property
    def unit(self) -> float:
        """Turns a search's RSS, which is a share of the empty model's, into the data's units."""
        return self.qr.unit if self.glm is None else self.glm.null_deviance or 1.0

    @property
    def room(self) -> int:
        """The largest size with a residual degree of freedom. A ridge adds a row for each column."""
        spare = self.qr.n - self.qr.intercept - 1
        return spare + self.qr.p if self.ridge and spare >= 0 else spare

    @property
    def _usual_nvmax(self) -> int:
        if self.cost is None:
            return max(self.lo, self.qr.n - self.qr.intercept - 1)
        least_allowed = self.lo == self.smallest and not self.constraints.forces_a_sign
        if self.cost and least_allowed and self.nbest == 1 and self.within is None:
            return self.lo + int(min(self.qr.tss / self.cost, self.qr.p))  # more would cost over the TSS
        return self.qr.p

    @property
    def largest(self) -> int:
        return min(self.smallest + self.constraints.free_count, self.room)

    @cached_property
    def full(self) -> tuple[int, float]:
        """The rank and the RSS of the model with every candidate.

        Forward selection of large sparse data needs no QR factor, and gets none for this. Its RSS is NaN.
        """
        qr, columns = self.qr, np.flatnonzero(self.constraints.forced_columns | self.constraints.free_columns)
        work = max(qr.n, 100) * qr.p * min(qr.n, qr.p)
        if self.method == "forward" and isinstance(qr, Unreduced) and work > _MOST_FULL_WORK:
            return min(len(columns), qr.n - qr.intercept), math.nan
        return rank_and_rss(qr, columns)

    @property
    def full_rank(self) -> int:
        """The size of the model with every candidate. With a ridge, every column is taken to count."""
        return self.largest if self.ridge else self.full[0]

    @property
    def aim(self) -> str:
        """How models are ranked, as it follows "best subsets" or "best model"."""
        by = f"a cost of {self.cost:g}" if self.cost is not None else criterion_name(self.criterion or 0.0)
        ridge = f" with a ridge of {self.ridge:g}" * bool(self.ridge)
        return f"{'of each size' if self.criterion is None else f'by {by}'}{ridge}"

    @property
    def saturated(self) -> bool:
        """Whether the model with every candidate has no residual degrees of freedom."""
        return self.largest == self.room and self.full_rank > self.room

    def criteria(self, with_cp: bool = True) -> Criteria:
        qr = self.qr
        if (glm := self.glm) is not None:
            return Criteria(
                qr.n, qr.intercept, glm.null_deviance, columns=self.columns, constant=glm.constant
            )
        sigma2 = math.nan if self.sigma2 is None else self.sigma2
        if self.sigma2 is None and with_cp and not self.ridge:
            sigma2 = full_variance(qr.n, qr.intercept, *self.full)
        return Criteria(qr.n, qr.intercept, qr.tss, sigma2, self.cost or 0.0, self.columns)

    @property
    def scoring(self) -> Scoring | None:
        """The criterion, as the kernels take it."""
        if self.criterion is None:
            return None
        criteria = self.criteria(self.criterion == "cp")
        if criteria.cost:  # any cost that no gain can repay ranks alike, and a huge one would swamp the RSS
            criteria = replace(criteria, cost=min(criteria.cost, 2 * criteria.tss + (self.within or 0)))
        return criteria.scoring(self.criterion, self.hi + 1)

    def check_can_choose(self, criterion: Criterion) -> None:
        if self.ridge and criterion != "cost":
            raise InputError(
                "A ",
                Argument("ridge"),
                f" shrinks the coefficients, so {criterion_name(criterion)} cannot choose the size. Give ",
                Argument("cost"),
                ", or choose with cross_validate in Python.",
            )
        criteria = self.criteria(criterion == "cp")
        criteria.check_can_choose(criterion, self.saturated, self.nvmax is not None, self.lo, self.note)

    def warn_if_capped(self, size: int, rss: float) -> None:
        """Say so if the winner sits on nvmax, where a larger model might have won."""
        usual = self.ridge and self.cost is None and self.nvmax is None
        if size == (self._usual_nvmax if usual else self.nvmax) and rss and self.full_rank > size:
            warn(
                f"The best model has size {size}, which is ",
                Argument("nvmax"),
                ". A larger one may be better.",
            )

    def no_model(self, where: str = "") -> InputError:
        """For a search that has ended with none, though it has rules. `where` names the rows."""
        parts: list[str | Argument] = [
            f"The search{where} found no model of size {self.lo} to {self.hi} under "
        ]
        if conflicting := len(self.constraints.conflicts) > 0:
            parts += [Argument("excludes"), " or ", Argument("max_correlation")]
        if len(self.constraints.signs):
            parts += [" and " * conflicting, Argument("signs")]
        if self.lo > self.smallest or self.constraints.forced.any():
            parts += [", given ", Argument("nvmin" if self.lo > self.smallest else "force_in")]
        return InputError(*parts, ".", self.note)

    def _why_no_size(self) -> list[str | Argument]:
        asker = Argument("force_in" if self.lo == self.smallest else "nvmin")
        asked = f" gives size {self.lo}" if self.lo == self.smallest else f" is {self.lo}"
        if self.room < 0:
            return [f"A search needs at least 2 rows, not {self.qr.n}."]
        if self.nvmax is not None and self.lo > self.nvmax:
            return [asker, f"{asked}, but ", Argument("nvmax"), f" is {self.nvmax}."]
        if self.lo > self.room:
            return [asker, f"{asked}, which leaves no residual degrees of freedom in {self.qr.n} rows."]
        return [asker, f"{asked}, but the candidates reach only size {self.largest}."]


def most_within(p: int) -> int:
    """How many models of p columns `within` may list."""
    return min(MOST_MODELS, MOST_CELLS // max(1, p) - 1)
