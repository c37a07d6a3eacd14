"""The candidates by name: how `groups` makes them of terms, which need others, and which are forced."""

from __future__ import annotations

import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ..arrays import Bools
from ..core.constraints import Constraints
from ..data import Schema, Term
from ..data.parser import parse
from ..data.syntax import spell
from ..errors import Argument, InputError

Places = Mapping[str, Any]  # for each name, a position or several


class CandidateNames:
    """Needs no rows. A member is a term or a single column, and a candidate is one member or a group."""

    def __init__(self, names: Sequence[str], constraints: Constraints, aliases: Places) -> None:
        self.names = list(names)
        self.constraints = constraints  # a term for each candidate, whose columns are its members
        self._places = {**aliases, **{name: j for j, name in enumerate(names)}}
        self.requiring = np.zeros(len(self.names), np.bool_)  # those that `requires` gives margins

    @classmethod
    def of_terms(cls, schema: Schema, groups: Any) -> CandidateNames:
        """A grouped term's name stands for its group."""
        labels = list(schema.labels)
        if groups is None and schema.plain:
            return cls(labels, Constraints.singles(len(labels)), {})
        terms = schema.terms
        if groups is None:
            needs = [(j, margin) for j, term in enumerate(terms) for margin in term.margins]
            return cls(labels, Constraints.of(np.arange(len(terms)), needs, len(terms)), {})
        named = _read_groups(groups, labels)
        constraints = _marginal_groups(list(named.values()), terms)
        places = {name: constraints.owner[members[0]] for name, members in named.items()}
        parts: list[list[str]] = [[] for _ in range(constraints.count)]
        for name, place in places.items():
            parts[place].append(name)
        aliases = dict(zip(labels, constraints.owner, strict=True)) | places
        return cls(["+".join(part) for part in parts], constraints, aliases)

    @classmethod
    def of_columns(cls, columns: Mapping[str, Sequence[str]]) -> CandidateNames:
        """From the names of each term's columns. A term's name stands for all of them."""
        names: list[str] = []
        aliases = {}
        for label, own in columns.items():
            aliases[label] = np.arange(len(own)) + len(names)
            names += own
        return cls(names, Constraints.singles(len(names)), aliases)

    def require(self, requires: Any) -> CandidateNames:
        """Add margins, after which some candidates may need each other. Returns these names."""
        if requires is None:
            return self
        if not hasattr(requires, "items"):
            raise InputError(
                Argument("requires"), f" must be a dict such as {{'b': ['a']}}, not {requires!r}."
            )
        direct = defaultdict[int, set[int]](set)
        for term, margin in self.constraints.needs.tolist():
            direct[term].add(margin)
        for name, needed in requires.items():
            margins = np.flatnonzero(self.chosen(needed, "requires")).tolist()
            for term in np.flatnonzero(self.chosen([name], "requires")).tolist():
                direct[term].update(margins)
                self.requiring[term] = True
        needs = [
            (term, margin) for term in sorted(direct) for margin in sorted(_reached(direct, term) - {term})
        ]
        self.constraints = Constraints.of(self.constraints.owner, needs, self.constraints.count)
        return self

    def forced(self, force_in: Any, force_out: Any) -> tuple[Bools, Bools]:
        """Masks of the candidates that every model holds, and that none does."""
        inside = self.constraints.with_margins(asked := self.chosen(force_in, "force_in"))
        outside = self.chosen(force_out, "force_out")
        if (inside & outside).any():
            both = np.arange(len(inside)) == (inside & outside).argmax()
            name, cause = (
                self.names[both.argmax()],
                self.constraints.with_dependants(both) & inside & self.requiring,
            )
            ruled = cause.any() and not (asked & both).any()
            raise InputError(
                Argument("force_out"),
                f" names {name!r}, which ",
                Argument("force_in"),
                " puts in every model",
                *(
                    [f", since {self.names[cause.argmax()]!r} ", Argument("requires"), " it."]
                    if ruled
                    else "."
                ),
            )
        return inside, self.constraints.with_dependants(outside)

    def chosen(self, given: Any, argument: str) -> Bools:
        mask = np.zeros(len(self.names), np.bool_)
        for item in _items(given, len(mask), argument):
            mask[_position(item, self._places, len(mask), argument)] = True
        return mask


def _items(given: Any, count: int, argument: str) -> list[Any]:
    """One name or position, several, or a mask, as a list of names and positions."""
    if given is None:
        return []
    if hasattr(given, "items"):  # a Series or a dict
        keys, values = [key for key, _ in given.items()], [value for _, value in given.items()]
        if _is_mask(values) and all(isinstance(key, str) for key in keys):
            return list(compress(keys, values))
        given = values
    given = given.tolist() if isinstance(given, np.ndarray) else given
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if _is_mask(items):
        if len(items) != count:
            raise InputError(f"{argument} is a mask of {len(items)} values, for {count} candidates.")
        return list(compress(range(count), items))
    if all(isinstance(item, numbers.Real) and item in (0, 1) for item in items) and len(set(items)) < len(
        items
    ):
        raise InputError(
            f"{argument} repeats 0 and 1, which are positions. For a mask, pass booleans; or name the terms."
        )
    return items


def _is_mask(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, bool | np.bool_) for item in items)


def _position(item: Any, places: Places, count: int, argument: str) -> Any:
    if isinstance(item, numbers.Integral) and not isinstance(item, bool):
        position = int(item)
        if not 0 <= position < count:
            raise InputError(
                f"{argument} has the position {position}, but there are {count} candidates, from 0."
            )
        if position not in np.atleast_1d(places.get(str(position), position)):
            raise InputError(
                f"{argument} has {position}, a position and another's name. Give the name, '{position}'."
            )
        return position
    if isinstance(item, str):
        if item in places:
            return places[item]
        variables = sorted(_respelt(item).split(":"))
        reordered = [name for name in places if sorted(name.split(":")) == variables]
        if len(reordered) == 1:
            return places[reordered[0]]
    shown = ", ".join(map(repr, list(places)[:8])) + ", ..." * (len(places) > 8)
    raise InputError(Argument(argument), f" names {item!r}, which is not a candidate. They are {shown}.")


def _respelt(term: str) -> str:
    """A term as it may be typed in a formula, such as `log(x+1)`, with the spacing and signs of a label."""
    try:
        return spell(parse(f"~{term}")[1])
    except InputError:
        return term


def _read_groups(groups: Any, labels: list[str]) -> dict[str, list[int]]:
    """Each group's terms, and each other term alone, by name and in the order of the terms."""
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise InputError(f"groups must be a label for each term, or lists of terms, not {groups!r}.")
    if not isinstance(groups, Mapping):
        groups = _named_groups(_in_order(groups, labels), labels)
    places = {name: j for j, name in enumerate(labels)}
    owner: dict[int, tuple[bool, Any]] = {}  # by term: whether it is in a group, and the name
    for label, members in groups.items():
        for item in _items(members, len(labels), "groups"):
            term = _position(item, places, len(labels), "groups")
            if owner.setdefault(term, (True, label)) != (True, label):
                raise InputError(f"groups puts {labels[term]!r} in two groups.")
    grouped: dict[tuple[bool, Any], list[int]] = {}
    for term, name in enumerate(labels):
        grouped.setdefault(owner.get(term, (False, name)), []).append(term)
    names = [
        "+".join(labels[j] for j in members) if isinstance(label, _Unnamed) else str(label)
        for (_, label), members in grouped.items()
    ]
    if len(set(names)) < len(names):
        raise InputError(f"groups has the name {max(names, key=names.count)!r} for two candidates.")
    return dict(zip(names, grouped.values(), strict=True))


class _Unnamed:
    """The key of a group that was given as a list."""


def _in_order(groups: Any, labels: list[str]) -> list[Any]:
    """A Series whose index names terms is matched to them by name."""
    names = list(map(str, groups.index)) if hasattr(groups, "iloc") else []
    if set(names).isdisjoint(labels):
        return list(groups)
    if sorted(names) != sorted(labels):
        raise InputError("groups is a Series whose index names some terms. It must name each of them once.")
    return list(groups.set_axis(names)[labels])


def _named_groups(groups: list[Any], labels: list[str]) -> dict[Any, Any]:
    if all(isinstance(group, Iterable) and not isinstance(group, str) for group in groups):
        return {_Unnamed(): group for group in groups}
    if len(groups) != len(labels) or not all(np.isscalar(label) and label == label for label in groups):
        raise InputError(
            f"groups must hold one label for each of the {len(labels)} terms, or lists of terms."
        )
    named: dict[Any, list[str]] = {}
    for label, term in zip(groups, labels, strict=True):
        named.setdefault(label, []).append(term)
    return named


def _reached(direct: Mapping[int, set[int]], start: int) -> set[int]:
    """A candidate, and all that it needs however indirectly."""
    reached, news = set[int](), {start}
    while news := news - reached:
        reached |= news
        news = set[int]().union(*(direct.get(other, ()) for other in news))
    return reached


def _marginal_groups(groups: list[list[int]], terms: Sequence[Term]) -> Constraints:
    """A group needs those that hold its terms' margins. Groups that need each other are merged."""
    owner = {term: g for g, members in enumerate(groups) for term in members}
    direct = {
        g: {owner[margin] for term in members for margin in terms[term].margins}
        for g, members in enumerate(groups)
    }
    needs = [_reached(direct, g) for g in direct]
    leader = [min(other for other in reached if g in needs[other]) for g, reached in enumerate(needs)]
    merged: dict[int, list[int]] = {}
    for first, members in zip(leader, groups, strict=True):
        merged.setdefault(first, []).extend(members)
    place = {first: g for g, first in enumerate(merged)}
    margins = [
        [place[other] for other in sorted(needs[first] - {first}) if other in place] for first in merged
    ]
    return Constraints.of_lists(list(merged.values()), margins)
