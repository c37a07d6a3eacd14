"""The rules between terms on a stepwise path: which moves they leave open, and which terms break them."""

import numpy as np

from ..arrays import Bools
from ..core.constraints import Constraints
from ..data import Design
from ..errors import Argument, InputError
from ..models import constraints_of
from ..models.moves import ScopedModel
from .names import CandidateNames
from .rules import Rules, cycle_of


class StepRules:
    """On the terms of a scope."""

    def __init__(self, rules: Rules, scope: Design) -> None:
        named, searched = (
            CandidateNames.of_terms(scope.schema, None).require(rules.requires),
            scope.standalone(),
        )
        owner = constraints_of(searched).owner
        constraints = Constraints.of(owner, named.constraints.needs, len(named.names))
        if constraints.mutual.any():
            raise InputError(*cycle_of(constraints, named, owner), ", but step moves one term at a time.")
        self._names, self._constraints = named.names, rules.impose(constraints, searched, named, named, owner)
        self._signs = self._constraints.signs[constraints.firsts] if len(self._constraints.signs) else None

    def open_moves(self, current: ScopedModel, allowed: Bools) -> Bools:
        """The allowed terms after whose move a model that keeps the rules still does."""
        allowed = allowed & self._constraints.movable(current.held)
        if self._signs is not None:
            for term in np.flatnonzero(allowed).tolist():
                allowed[term] = not current.after(term).wrong_signs(self._signs).any()
        return allowed

    def offenders(self, current: ScopedModel) -> Bools:
        """The held terms whose drop is a step towards keeping the rules: those that no other needs."""
        constraints, held = self._constraints, current.held
        offenders, (term, margin) = (
            constraints.with_dependants(self._breaking(current)[0]),
            constraints.needs.T,
        )
        offenders[margin[held[term]]] = False
        return offenders & held

    def unmended(self, current: ScopedModel) -> InputError:
        """For a path that cannot drop any of its `offenders`."""
        breaking, rule = self._breaking(current)
        names = ", ".join(repr(self._names[term]) for term in np.flatnonzero(breaking)[:5])
        return InputError(
            "The model breaks ",
            *rule,
            f" with {names}, and ",
            Argument("direction"),
            ", ",
            Argument("steps"),
            " or the lower scope keeps the path from dropping enough terms.",
        )

    def _breaking(self, current: ScopedModel) -> tuple[Bools, list[str | Argument]]:
        """The terms that break the first rule that any does, and its name. Signs come last."""
        constraints, held = self._constraints, current.held
        if (lacking := held & constraints.with_dependants(~held)).any():
            return lacking, [Argument("requires")]
        if (rivals := held & constraints.barred(held)).any() or self._signs is None:
            return rivals, [Argument("excludes"), " or ", Argument("max_correlation")]
        return current.wrong_signs(self._signs), [Argument("signs")]
