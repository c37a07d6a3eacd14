"""Stepwise selection, as R's `step` does it: one term enters or leaves at a time, while that helps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from .. import printing
from ..arrays import Bools, Floats, Ints
from ..checks import probability, variance, whole
from ..core.criteria import NAMES, Criteria, Criterion, check_criterion
from ..core.fit import Fit
from ..data import Design, missing_note
from ..docstrings import shared_parameters
from ..errors import Argument, InputError, warn
from ..models import GeneralizedLinearModel, LinearModel, Model
from ..models.estimates import rss_of
from ..models.glm_moves import in_scope
from ..models.moves import STAY, Neighbours, ScopedModel, headings
from ..tables import criterion_column, frame
from .rules import Rules
from .step_rules import StepRules

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


Fitted = TypeVar("Fitted", bound=LinearModel | GeneralizedLinearModel)
Bound = str | Model | None
Scope = Bound | Mapping[str, Bound]
_ALPHA_IN, _ALPHA_OUT = 0.05, 0.10
_HEADINGS = {
    "df": "Df",
    "ss": "Sum of Sq",
    "rss": "RSS",
    "deviance": "Deviance",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "ebic": "EBIC",
    "cp": "Cp",
    "adjr2": "Adj R2",
    "criterion": "Criterion",
}


@shared_parameters
def step(
    model: Fitted,
    scope: Scope = None,
    direction: str | None = None,
    criterion: str | float = "aic",
    trace: bool = False,
    *,
    steps: int | None = None,
    alpha_in: float | None = None,
    alpha_out: float | None = None,
    sigma2: float | None = None,
    requires: Any = None,
    excludes: Any = None,
    max_correlation: float | None = None,
    signs: Any = None,
) -> Stepwise[Fitted]:
    """Select a model by adding or dropping one term at a time, for as long as that helps.

    Parameters
    ----------
    model : LinearModel or GeneralizedLinearModel
        The model to start from. A linear one needs a residual degree of freedom.
    scope : str, fitted model or dict, optional
        The terms that may enter, as a formula or a fitted model, or `{"lower": ..., "upper": ...}` of those.
        A dot is `model`, so for all the data's columns give `lm("y ~ .", data)`. The model must hold the
        lower scope's terms, which never leave. Its own terms are always in the upper scope.
    direction : {"both", "backward", "forward"}, optional
        The default is `"both"` with a scope, and `"backward"` without. With no upper scope, `"forward"` tries
        the data's other columns, and `"both"` may bring back a term that it dropped.
    criterion : {"aic", "aicc", "bic", "ebic", "cp", "adjr2", "p"} or float, default "aic"
        What a move must improve. A number takes the place of AIC's penalty of 2 for each coefficient. `"p"`
        uses partial F or likelihood-ratio tests: it drops the term with the largest p-value above `alpha_out`
        or, if there is none, adds the one with the smallest below `alpha_in`. Cp and adjusted R² are only for
        least squares.
    trace : bool, default False
        Print each stage's candidates, as R does.
    {steps, alpha_in, alpha_out, sigma2, requires, excludes, max_correlation, signs}

    Returns
    -------
    Stepwise

    Notes
    -----
    A move is open only if the model keeps the rules between terms after it. If the first model breaks one,
    the path begins by dropping terms that do so, in the order that the criterion prefers.

    See Also
    --------
    best_subset : Finds the best model, which a stepwise path can miss.

    Examples
    --------
    >>> import fastsubset as fs
    >>> fs.step(fs.lm("mpg ~ .", fs.datasets.load("mtcars"))).model.formula
    'mpg ~ wt + qsec + am'
    """
    if not isinstance(model, Model):
        raise InputError(f"step starts from a model fitted by lm or glm, not from a {type(model).__name__}.")
    most = math.inf if steps is None else whole(steps, "steps", 0)
    state = _read_scope(model, scope, direction)
    design = state.current.scope
    if state.current.fit.rank > state.most_rank:
        raise InputError(
            f"The model has as many coefficients as its {design.n} rows, so no residual degrees of freedom "
            "by which to judge a term. Start from a smaller model, with ",
            Argument("direction", "forward"),
            ".",
            missing_note(design.missing),
        )
    if (rules := Rules(requires, excludes, max_correlation, signs)).given:
        state = state._replace(rules=StepRules(rules, design))
    rule = _read_rule(state, criterion, alpha_in, alpha_out, sigma2)
    stages: list[Stage] = []
    for stage in _walk(state, rule, most):
        if trace:
            print(_describe(stage, design, rule, first=not stages), end="\n\n")
        stages.append(stage)
    final = stages[-1].neighbours.rank[0]
    if steps is None and design.p > state.most_rank and 2 * final >= design.n - design.intercept:
        warn(
            "The scope has more columns than the rows can test, so even noise gives a long path. Set ",
            Argument("steps"),
            ".",
        )
    chosen = design.select(stages[-1].terms)
    if len(stages) > 1 and any(len(term.key) > 1 for term in chosen.terms):
        chosen = chosen.update("~ .")  # as in R, a:b becomes b:a if b now comes first in the formula
    return Stepwise(replace(model, design=chosen, selected=True), tuple(stages), design, rule)


def _walk(state: StepState, rule: Rule, steps: float) -> Iterator[Stage]:
    """Each model on the path. None comes twice, so the path ends."""
    current = state.current
    seen = {current.held.tobytes()}
    while True:
        if state.rules is not None and (offenders := state.rules.offenders(current)).any():
            neighbours = current.neighbours(state.may_leave & offenders)
            if len(neighbours.term) == 1 or len(seen) > steps:
                raise state.rules.unmended(current)
            yield Stage(tuple(current.terms), neighbours, row := rule.choose(neighbours, must_drop=True))
            current.take(int(neighbours.term[row]))
            seen.add(current.held.tobytes())
            continue
        terms, neighbours = tuple(current.terms), _open_moves(state)
        if state.has_variance and not neighbours.deviance[0]:
            warn("The model fits perfectly, so the path ends there.")
            break
        if len(seen) > steps or not (row := _move(current, neighbours, rule)):
            break
        if current.held.tobytes() in seen:
            warn("The next move would return to an earlier model, so the path ends before it.")
            break
        seen.add(current.held.tobytes())
        yield Stage(terms, neighbours, row)
    yield Stage(terms, neighbours, 0)


def _move(current: ScopedModel, neighbours: Neighbours, rule: Rule) -> int:
    """Take the best move, and return its row; 0 if none helps.

    A move that recodes a factor gives another model than the one that was scored. If that model is no
    improvement, the move is undone and its row corrected.
    """
    before = current.terms
    while row := rule.choose(neighbours):
        current.take(int(neighbours.term[row]))
        if current.fit.rank == neighbours.rank[row]:
            return row
        actual = neighbours[np.array([0, row])]
        actual.deviance[1], actual.rank[1] = current.deviance, current.fit.rank
        if rule.choose(actual):
            return row
        neighbours.deviance[row], neighbours.rank[row] = actual.deviance[1], actual.rank[1]
        current.go_to(before)
    return 0


def _open_moves(state: StepState) -> Neighbours:
    """A term may enter only if it adds rank, and leaves any variance a degree of freedom."""
    allowed = state.allowed if state.rules is None else state.rules.open_moves(state.current, state.allowed)
    neighbours = state.current.neighbours(allowed)
    enters = (neighbours.df > 0) & (neighbours.rank <= state.most_rank)
    return neighbours[enters | neighbours.leaving | (neighbours.term == STAY)]


class StepState(NamedTuple):
    """The model where a path has got to, and the terms that may enter and leave."""

    current: ScopedModel
    may_enter: Bools  # by term of the scope
    may_leave: Bools
    rules: StepRules | None = None

    @property
    def allowed(self) -> Bools:
        return np.where(self.current.held, self.may_leave, self.may_enter)

    @property
    def has_variance(self) -> bool:
        """Least squares judges a term against the residuals. Other families can judge an exact fit too."""
        return self.current.criteria.constant is None

    @property
    def most_rank(self) -> int:
        return self.current.scope.n - self.current.scope.intercept - self.has_variance


def _read_scope(model: Model, scope: Scope, direction: str | None) -> StepState:
    """The model on the rows that are complete over the whole scope."""
    if direction is None:
        direction = "backward" if scope is None else "both"
    if direction not in ("both", "backward", "forward"):
        raise InputError(f'direction must be "both", "backward" or "forward", not {direction!r}')
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    if unknown := [key for key in bounds if key not in ("lower", "upper")]:
        raise InputError(f'A scope has the keys "lower" and "upper", not {unknown[0]!r}')
    lower, upper, design = _formula(bounds.get("lower")), _formula(bounds.get("upper")), model.design
    if upper is None and direction != "forward":
        current = in_scope(model.estimates, design)
    else:
        current = in_scope(model.estimates, design.widen() if upper is None else design.widen(upper))
    may_enter = np.full(len(current.held), direction != "backward")
    may_leave = np.full(len(current.held), direction != "forward")
    if lower is not None:
        kept = design.scope_keys(lower)
        try:
            design.schema.positions(kept)
        except InputError as error:
            raise InputError(f"{error} It must hold every term of the lower scope.") from None
        may_leave[current.scope.schema.positions(kept)] = False
    return StepState(current, may_enter, may_leave)


def _formula(bound: Bound) -> str | None:
    return bound.formula if isinstance(bound, Model) else bound


@dataclass(frozen=True, slots=True)
class Rule:
    """Which move a path takes next: by a criterion, or by tests."""

    criteria: Criteria
    criterion: Criterion | None  # None for tests
    tolerance: float  # deviances whose square roots are this close are tied
    alpha_in: float = _ALPHA_IN
    alpha_out: float = _ALPHA_OUT

    def choose(self, neighbours: Neighbours, must_drop: bool = False) -> int:
        """The row of the move to take, or 0 to stay. Bounds flatter, so only a winner's needs refining."""
        while neighbours.refine(row := self._favourite(neighbours, must_drop)):
            pass
        return row

    def _favourite(self, neighbours: Neighbours, must_drop: bool) -> int:
        """As in R, the last term that adds no rank goes first."""
        if len(idle := np.flatnonzero(neighbours.leaving & (neighbours.df == 0))):
            return int(idle[-1])
        if self.criterion is None:
            loss, due = self._by_tests(neighbours)
        else:
            loss = self.criteria.loss(self.criterion, neighbours.deviance, neighbours.rank)
            due = (loss < loss[0]) | (neighbours.leaving & (loss == loss[0]))
        return self._best(neighbours, loss, neighbours.leaving if must_drop else due)

    def order(self, neighbours: Neighbours) -> Ints:
        """The rows from best to worst, so that the moves that would help come before staying."""
        if self.criterion is None:
            loss, due = self._by_tests(neighbours)
            return np.lexsort((neighbours.deviance, loss, np.where(due, -1, neighbours.df > 0)))
        return np.argsort(
            self.criteria.loss(self.criterion, neighbours.deviance, neighbours.rank), kind="stable"
        )

    def _by_tests(self, neighbours: Neighbours) -> tuple[Floats, Bools]:
        """A loss that puts the weakest drop first and the strongest addition next, and which moves pass."""
        p = np.nan_to_num(neighbours.tests(self.criteria)[1], nan=1.0)
        due = np.where(neighbours.leaving, p > self.alpha_out, p < self.alpha_in)
        return np.where(neighbours.leaving, -p, p), due

    def _best(self, neighbours: Neighbours, loss: Floats, eligible: Bools) -> int:
        """Ties go to the better fit, then the smaller model, then the earlier row."""
        rows = np.flatnonzero(eligible)
        if not len(rows):
            return 0
        rank, norms = neighbours.rank[rows], np.sqrt(neighbours.deviance[rows])
        best = np.lexsort((rank, norms, loss[rows]))[0]
        return int(rows[((rank == rank[best]) & (np.abs(norms - norms[best]) <= self.tolerance)).argmax()])


def _read_rule(
    state: StepState, criterion: object, alpha_in: float | None, alpha_out: float | None, sigma2: float | None
) -> Rule:
    """Check the arguments of `step` that say how to choose."""
    current = state.current
    criteria, tolerance = current.criteria, current.tolerance
    chosen = _read_criterion(criterion)
    if sigma2 is not None and chosen != "cp":
        raise InputError(Argument("sigma2"), " applies only to ", Argument("criterion", "cp"), ".")
    if chosen is None:
        both = bool(state.may_enter.any() and state.may_leave.any())
        return Rule(criteria, None, tolerance, *_read_alphas(alpha_in, alpha_out, both))
    if alpha_in is not None or alpha_out is not None:
        given = Argument("alpha_out" if alpha_in is None else "alpha_in")
        raise InputError(given, " applies only to ", Argument("criterion", "p"), ".")
    criteria.check_applies(chosen)
    if chosen == "cp":
        criteria = replace(criteria, sigma2=_read_variance(sigma2, state))
    return Rule(criteria, chosen, tolerance)


def _read_criterion(criterion: object) -> Criterion | None:
    if isinstance(criterion, str) and criterion.lower() == "p":
        return None
    try:
        return check_criterion(criterion)
    except InputError:
        names = ", ".join((*NAMES, "p"))
        raise InputError(
            Argument("criterion"), f" must be one of {names} or a penalty from 0 up, not {criterion!r}"
        ) from None


def _read_alphas(alpha_in: float | None, alpha_out: float | None, both: bool) -> tuple[float, float]:
    """One that is not given yields to the other, so that a term which has just entered can stay."""
    enter = _ALPHA_IN if alpha_in is None else probability(alpha_in, "alpha_in")
    leave = max(_ALPHA_OUT, enter) if alpha_out is None else probability(alpha_out, "alpha_out")
    if alpha_in is None:
        enter = min(enter, leave)
    if both and enter > leave:
        raise InputError(
            Argument("alpha_in"),
            f" ({enter}) must not exceed ",
            Argument("alpha_out"),
            f" ({leave}), or the path could cycle.",
        )
    return enter, leave


def _read_variance(sigma2: object, state: StepState) -> float:
    """Cp's variance: the one given, else that of the model with every term of the scope."""
    if sigma2 is not None:
        return variance(sigma2)
    qr = state.current.scope_qr
    full = Fit(qr, range(qr.p))
    if rss_of(full):
        return full.rss / (qr.n - qr.intercept - full.rank)
    if not rss_of(state.current.fit):
        return math.nan  # the path ends where it starts
    raise InputError(
        "Cp needs ",
        Argument("sigma2"),
        " here: the model with every term of the scope leaves no error to measure.",
        missing_note(state.current.scope.missing),
    )


class Stage(NamedTuple):
    """One model on the path."""

    terms: tuple[int, ...]  # positions in the scope
    neighbours: Neighbours
    taken: int  # the row of `neighbours` that leads to the next stage; 0 at the last


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Generic[Fitted]):
    """The model that `step` chose, the path to it, and the candidates along the way.

    Attributes
    ----------
    model : LinearModel or GeneralizedLinearModel
        The chosen model. Its summary says that the p-values ignore the selection.

    Examples
    --------
    >>> import fastsubset as fs
    >>> chosen = fs.step(fs.lm("mpg ~ 1", fs.datasets.load("mtcars")), "~ wt + hp + drat")
    >>> chosen.path[["step", "rss", chosen.criterion]].round(1)
       step     rss    aic
    0        1126.0  115.9
    1  + wt   278.3   73.2
    2  + hp   195.0   63.8
    >>> chosen.tables[0].index.tolist()
    ['+ wt', '+ hp', '+ drat', '<none>']
    """

    model: Fitted
    _stages: tuple[Stage, ...]
    _scope: Design
    _rule: Rule

    @property
    def criterion(self) -> str:
        """The name of the criterion's column in `path`: its own, or `"criterion"` for a number."""
        return "p" if self._rule.criterion is None else criterion_column(self._rule.criterion)

    @property
    def path(self) -> pd.DataFrame:
        """R's `$anova`: the starting model, and then one row a move.

        The columns are `step df ss df_resid rss` and the criterion, or `f` and `p` for a path by tests.
        `df` is the change in `df_resid`. A generalised model has `lrt` for `ss` and `f`, and
        `deviance` for `rss`.
        """
        criteria, criterion, moved = self._rule.criteria, self._rule.criterion, self._stages[:-1]
        change, total, statistic = headings(criteria)
        deviance = np.array([stage.neighbours.deviance[0] for stage in self._stages])
        rank = np.array([stage.neighbours.rank[0] for stage in self._stages])
        df = np.diff(-rank, prepend=np.nan)
        columns = {
            "step": ["", *(_label(stage.neighbours, stage.taken, self._scope) for stage in moved)],
            "df": df,
            change: np.abs(np.diff(deviance, prepend=np.nan)) * (df != 0),
            "df_resid": criteria.n - criteria.intercept - rank,
            total: deviance,
        }
        if criterion is None:
            tests = [np.array(stage.neighbours.tests(criteria))[:, stage.taken] for stage in moved]
            columns[statistic], columns["p"] = np.transpose([(np.nan, np.nan), *tests])
        else:
            columns[self.criterion] = criteria.value(criterion, deviance, rank)
        return frame(columns, None)

    @property
    def tables(self) -> list[pd.DataFrame]:
        """For each row of `path`, the moves that were open, best first, laid out as by `add1`."""
        return [_candidates(stage, self._scope, self._rule) for stage in self._stages]

    @shared_parameters
    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the criterion after each move: or the deviance, for a path by tests or to a perfect fit.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import fastsubset as fs
        >>> ax = fs.step(fs.lm("mpg ~ .", fs.datasets.load("mtcars"))).plot()
        """
        from ..plots.selection import stepwise_path

        return stepwise_path(self.path, self.criterion, ax)

    def __repr__(self) -> str:
        return f"{self.model.formula}\n\n{self.path.to_string(index=False, na_rep='')}"

    def _repr_html_(self) -> str:
        table = self.path.to_html(escape=True, index=False, na_rep="", border=0)
        return printing.page_html([printing.text_html([self.model.formula]), table])


def _describe(stage: Stage, scope: Design, rule: Rule, first: bool) -> str:
    """One stage of R's trace."""
    table = _candidates(stage, scope, rule)
    cells = {
        heading: printing.numbers(printing.rounded(table[name], 5), 5, "")
        for name, heading in _HEADINGS.items()
        if name in table
    }
    title = "Start:" if first else "Step:"
    if rule.criterion is None:
        statistic, tail = ("F value", "Pr(>F)") if "f" in table else ("LRT", "Pr(>Chi)")
        cells[statistic] = printing.numbers(table[headings(rule.criteria)[2]].round(4), 5, "")
        cells[tail] = printing.p_values(table["p"], 4, "")
    else:
        value = rule.criteria.value(rule.criterion, stage.neighbours.deviance[0], stage.neighbours.rank[0])
        shown = printing.numbers([round(float(value), 4 if rule.criterion == "adjr2" else 2)], 7)[0]
        title += f"  {_HEADINGS[criterion_column(rule.criterion)]}={shown}"
    return "\n".join(
        [title, scope.select(stage.terms).schema.text, "", *printing.table(list(table.index), cells)]
    )


def _label(neighbours: Neighbours, row: int, scope: Design) -> str:
    return f"{'-' if neighbours.leaving[row] else '+'} {scope.terms[neighbours.term[row]].label}"


def _candidates(stage: Stage, scope: Design, rule: Rule) -> pd.DataFrame:
    neighbours = stage.neighbours
    labels = [_label(neighbours, row, scope) for row in range(1, len(neighbours.term))]
    return neighbours.table(labels, rule.criteria, rule.criterion).iloc[rule.order(neighbours)]
