"""The stepwise path: one term enters or leaves at a time, for as long as that helps."""

import math
import numbers
from collections.abc import Iterator

from ..errors import InputError, warn
from ..linear import LinearModel
from ..linear.position import STAY
from .result import Stage, Stepwise, describe
from .rules import Rule, read_rule
from .scope import Scope, Start, read_scope


def step(
    model: LinearModel,
    scope: Scope = None,
    direction: str | None = None,
    criterion: str | float = "aic",
    trace: bool = False,
    *,
    steps: int | None = None,
    alpha_in: float | None = None,
    alpha_out: float | None = None,
    sigma2: float | None = None,
) -> Stepwise:
    """Select a model by adding and dropping one term at a time.

    `scope` is the largest model's formula, or `{"lower": ..., "upper": ...}`; a dot in it is `model`.
    `direction` is "both" with a scope and "backward" without; "forward" without one tries the data's
    other columns. `criterion` is "aic", "aicc", "bic", "cp" (with `sigma2`), "adjr2", a penalty for each
    coefficient, or "p" for partial F tests (with `alpha_in`, 0.05, and `alpha_out`, 0.10).
    `steps` caps the moves, and `trace` prints each stage's candidates.
    """
    if not isinstance(model, LinearModel):
        raise InputError(f"step starts from a model fitted by lm, not from a {type(model).__name__}.")
    if steps is not None and (not isinstance(steps, numbers.Integral) or steps < 0):
        raise InputError(f"steps must be a whole number from 0 up, not {steps!r}")
    start = read_scope(model, scope, direction)
    design = start.position.scope
    if start.position.fit.rank + design.intercept >= design.n:
        raise InputError(
            f"The model has as many coefficients as its {design.n} rows, so no residual degrees of freedom "
            'by which to judge a term. Start from a smaller model, with direction="forward".'
        )
    rule = read_rule(start, criterion, alpha_in, alpha_out, sigma2)
    stages: list[Stage] = []
    for stage in _walk(start, rule, math.inf if steps is None else steps):
        if trace:
            print(describe(stage, design, rule, first=not stages), end="\n\n")
        stages.append(stage)
    chosen = LinearModel(design.select(stages[-1].terms), selected=True)
    return Stepwise(chosen, tuple(stages), design, rule)


def _walk(start: Start, rule: Rule, steps: float) -> Iterator[Stage]:
    """Each model on the path. None comes twice, so the path ends."""
    position = start.position
    largest = position.scope.n - position.scope.intercept - 1  # the rank that leaves a residual df
    seen: set[bytes] = set()
    while True:
        seen.add(position.held.tobytes())
        terms, every = tuple(position.terms), position.options(start.allowed)
        adds_rank = every.leaving | (every.term == STAY) | (every.df > 0)
        options = every[adds_rank & (every.rank <= largest)]
        row = rule.choose(options) if options.rss[0] and len(seen) <= steps else 0
        if not options.rss[0]:
            warn("The model fits perfectly, so the path ends there.")
        elif row:
            position.take(int(options.term[row]))
            if position.held.tobytes() in seen:
                warn("The next move would return to an earlier model, so the path ends before it.")
            elif not rule.worsens(options, row, position.fit):
                yield Stage(terms, options, row)
                continue
        elif options.rank[0] == largest and (every.rank > largest).any() and len(seen) <= steps:
            warn("The path ran out of residual degrees of freedom, as it does even on noise. Set steps.")
        yield Stage(terms, options, 0)
        return
