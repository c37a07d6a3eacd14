"""The rules between terms as the user gives them: `requires`, `excludes`, `max_correlation` and `signs`."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Ints
from ..core.constraints import Constraints
from ..data import Design
from ..errors import Argument, InputError, warn
from ..models.reduction import centred_qr
from .names import CandidateNames

RULES = ("requires", "excludes", "max_correlation", "signs")
MOST_IN_CONFLICT = 10_000  # candidates, since each pair has a cell
_SIGNS = {1: 1.0, -1: -1.0, 0: 0.0, "+": 1.0, "-": -1.0}
_ROUNDING = 1e-10  # in a correlation
_BLOCK = 1000  # columns


class Rules(NamedTuple):
    """Unchecked. One that is not given is None."""

    requires: Any = None
    excludes: Any = None
    max_correlation: Any = None
    signs: Any = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Rules:
        return cls._make(map(arguments.get, RULES))

    @property
    def given(self) -> list[str]:
        return [name for name, rule in zip(RULES, self, strict=True) if rule is not None]

    def renamed(self, names: Mapping[str, str]) -> Rules:
        """With other names for the terms."""

        def rename(given: Any) -> Any:
            if hasattr(given, "items"):
                return {rename(key): rename(value) for key, value in given.items()}
            if _is_list(given):
                return list(map(rename, given))
            return names.get(given, given) if isinstance(given, str) else given

        sets = None if self.excludes is None else _sets(self.excludes)  # a Series among them is no mapping
        return Rules._make(map(rename, self._replace(excludes=sets)))

    def impose(
        self,
        constraints: Constraints,
        design: Design,
        named: CandidateNames,
        members: CandidateNames,
        member: Ints,
    ) -> Constraints:
        """Add the rules other than `requires` to the constraints on a design's columns.

        The `members` are the candidates before any groups, and `member` is each column's place among them.
        """
        candidate = named.constraints.owner[member]
        if self.excludes is not None:
            constraints = self._kept_apart(constraints, named, candidate)
        if self.max_correlation is not None:
            singles = np.flatnonzero(np.bincount(member)[member] == 1).tolist()
            labels = {column: members.names[member[column]] for column in singles}
            before, constraints = constraints, self._uncorrelated(constraints, design, labels)
            _warn_if_impossible(before, constraints, named.names, candidate)
        return constraints if self.signs is None else self._signed(constraints, members, member)

    def _kept_apart(self, constraints: Constraints, named: CandidateNames, candidate: Ints) -> Constraints:
        pairs = _no_pairs(constraints, "excludes")
        for members in _sets(self.excludes):
            chosen = {str(member): named.chosen([member], "excludes") for member in members}
            _check_set(chosen, constraints, named, candidate)
            earlier = np.zeros(0, np.int64)
            for own in chosen.values():
                terms = np.unique(constraints.owner[own[candidate]])
                pairs[np.ix_(terms, earlier)], earlier = True, np.append(earlier, terms)
        return constraints.excluding(pairs)

    def _signed(self, constraints: Constraints, members: CandidateNames, member: Ints) -> Constraints:
        signs, widths = np.zeros(len(members.names)), np.bincount(member, minlength=len(members.names))
        for name, value in _sign_items(self.signs, len(signs)):
            own, sign = members.chosen([name], "signs"), _read_sign(name, value)
            if (signs[own] * sign < 0).any():
                raise InputError(Argument("signs"), f" gives {name!r} both signs.")
            if sign and widths[own].max() > 1:
                raise InputError(
                    Argument("signs"),
                    f" names {members.names[own.argmax()]!r}, which has {widths[own].max()} coefficients."
                    " It is for terms of one column, such as every candidate of a search with ",
                    Argument("by", "column"),
                    ".",
                )
            signs[own] = sign or signs[own]
        return replace(constraints, signs=signs[member]) if signs[member].any() else constraints

    def _uncorrelated(
        self, constraints: Constraints, design: Design, labels: Mapping[int, str]
    ) -> Constraints:
        """`labels` names, by column, the terms that have only one."""
        most = self.max_correlation
        if isinstance(most, bool) or not isinstance(most, numbers.Real) or not 0 <= float(most) <= 1:
            raise InputError(Argument("max_correlation"), f" must be a number from 0 to 1, not {most!r}.")
        pairs, columns = _no_pairs(constraints, "max_correlation"), np.fromiter(labels, np.int64)
        r, owner = centred_qr(design).r[:, columns], constraints.owner[columns]
        for start in range(0, len(columns), _BLOCK):
            correlations = np.triu(r[:, start : start + _BLOCK].T @ r, start + 1)
            rows, others = np.nonzero(np.abs(correlations) > float(most) + _ROUNDING)
            one, other = owner[start + rows], owner[others]
            for i in np.flatnonzero(constraints.forced[one] & constraints.forced[other])[:1]:
                raise InputError(
                    Argument("force_in"),
                    f" puts {labels[columns[start + rows[i]]]!r} and {labels[columns[others[i]]]!r} in every"
                    f" model, but their correlation of {correlations[rows[i], others[i]]:.3g} is past ",
                    Argument("max_correlation"),
                    ".",
                )
            pairs[one, other] = True
        return constraints.excluding(pairs)


def cycle_of(constraints: Constraints, named: CandidateNames, candidate: Ints) -> list[str | Argument]:
    """To begin an error: two terms that need each other."""
    pair = constraints.needs[constraints.mutual.argmax()]
    one, other = (named.names[place] for place in candidate[constraints.firsts[pair]])
    return [Argument("requires"), f" makes {one!r} and {other!r} need each other"]


def _warn_if_impossible(before: Constraints, after: Constraints, names: list[str], candidate: Ints) -> None:
    """Of the terms that `max_correlation` keeps out of every model, though it was hardly meant to."""
    nothing = np.zeros(after.count, np.bool_)
    if len(lost := np.flatnonzero(after.barred(nothing) & ~before.barred(nothing) & after.free)):
        shown = [repr(names[candidate[column]]) for column in after.firsts[lost[:5]]]
        warn(
            Argument("max_correlation"),
            f" keeps {', '.join(shown)}{', ...' * (len(lost) > 5)} out of every model: each enters only with"
            " terms that are too strongly correlated with it, or with each other.",
        )


def _no_pairs(constraints: Constraints, rule: str) -> Bools:
    if constraints.count > MOST_IN_CONFLICT:
        raise InputError(
            Argument(rule), f" takes at most {MOST_IN_CONFLICT:,} candidates, not {constraints.count:,}."
        )
    return np.zeros((constraints.count, constraints.count), np.bool_)


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | Mapping)


def _sets(excludes: Any) -> list[list[Any]]:
    """A list of names alone is one set."""
    items = list(excludes) if _is_list(excludes) else [excludes]
    sets = [items] if items and not any(map(_is_list, items)) else items
    sets = [list(members) if _is_list(members) else [members] for members in sets]
    for members in sets:
        if len(set(map(str, members))) < 2:
            raise InputError(
                Argument("excludes"),
                f" takes sets of two or more terms, of which a model holds at most one, not {members!r}.",
            )
    return sets


def _check_set(
    chosen: Mapping[str, Bools], constraints: Constraints, named: CandidateNames, candidate: Ints
) -> None:
    """Refuse a set of which two are forced, or are needed by a term that a rule names.

    An interaction of two of them is merely in no model.
    """
    forced = [name for name, own in chosen.items() if constraints.forced_columns[own[candidate]].any()]
    if len(forced) > 1:
        raise InputError(
            Argument("excludes"),
            f" keeps {forced[0]!r} and {forced[1]!r} apart, but ",
            Argument("force_in"),
            " puts both in every model.",
        )
    holders = {name: named.constraints.with_dependants(own) for name, own in chosen.items()}
    meant = np.any([named.requiring, *chosen.values()], axis=0)
    for term in np.flatnonzero(meant & (np.sum(list(holders.values()), axis=0) > 1))[:1]:
        one, other, *_ = (name for name, some in holders.items() if some[term])
        raise InputError(
            Argument("excludes"),
            f" keeps {one!r} and {other!r} apart, but ",
            Argument("requires") if named.requiring.any() else "the formula or a group",
            f" lets {named.names[term]!r} enter only with both.",
        )


def _sign_items(signs: Any, count: int) -> list[tuple[Any, Any]]:
    if hasattr(signs, "items"):
        return list(signs.items())
    if not _is_list(signs) or len(values := list(signs)) != count:
        raise InputError(
            Argument("signs"),
            f" must be a dict such as {{'price': -1}}, or one sign for each of {count} terms.",
        )
    return list(enumerate(values))


def _read_sign(name: Any, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real) or value not in _SIGNS:
        raise InputError(
            Argument("signs"), f" must give {name!r} the sign 1 or -1, or 0 for either, not {value!r}."
        )
    return _SIGNS[value]
