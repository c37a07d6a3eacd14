"""Which models are allowed: the columns that enter together, the rules between terms, and forced terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..kernels.terms import COLUMNS, DEPENDANTS, MARGINS, Terms

_NO_CONFLICTS, _NO_SIGNS = np.zeros((0, 0), np.bool_), np.zeros(0)


def pack(masks: Bools) -> Ints:
    """A set of columns is a mask, on the last axis. To be stored or given to a kernel, it becomes words."""
    p = masks.shape[-1]
    words = np.zeros((*masks.shape[:-1], p // 64 + 1), np.int64)
    words.view(np.uint8)[..., : (p + 7) // 8] = np.packbits(masks, axis=-1, bitorder="little")
    return words


def unpack(words: Ints, p: int) -> Bools:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=p, bitorder="little").view(np.bool_)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Every column belongs to exactly one term. The arrays are shared, so nothing may write to them.

    A margin is any term that another needs, by the formula or by a rule. It may come before or after it.
    """

    owner: Ints  # by column: its term
    needs: Ints  # rows of (term, margin): every margin of every term, however indirect
    forced: Bools  # by term: in every model, with its margins
    free: Bools  # by term: may enter; its margins are free or forced
    # By term and term: no model holds both, with their margins. Like `signs`, it is empty if there are none.
    conflicts: Bools = field(default_factory=_NO_CONFLICTS.view)
    signs: Floats = field(default_factory=_NO_SIGNS.view)  # by column: that of its coefficient, or 0 for any

    @staticmethod
    def of(owner: Ints, needs: Ints | Sequence[tuple[int, int]], count: int) -> Constraints:
        """With every term free."""
        pairs = np.asarray(needs, np.int64).reshape(-1, 2)
        return Constraints(owner, pairs, np.zeros(count, np.bool_), np.ones(count, np.bool_))

    @staticmethod
    @lru_cache(maxsize=8)
    def singles(p: int) -> Constraints:
        return Constraints.of(np.arange(p), [], p)

    @staticmethod
    def of_lists(columns: Sequence[Sequence[int]], margins: Sequence[Sequence[int]]) -> Constraints:
        """From each term's columns and margins."""
        owner = np.zeros(sum(map(len, columns)), np.int64)
        for term, members in enumerate(columns):
            owner[list(members)] = term
        needs = [(term, margin) for term, some in enumerate(margins) for margin in some]
        return Constraints.of(owner, needs, len(columns))

    def forcing(self, inside: Bools, outside: Bools) -> Constraints:
        """With these terms in every model, and these in none."""
        return replace(self, forced=self.forced | inside, free=self.free & ~(inside | outside))

    def excluding(self, pairs: Bools) -> Constraints:
        """With these conflicts too, by term and term. A term inherits those of its margins."""
        if not pairs.any():
            return self
        conflicts, (term, margin) = pairs | pairs.T, self.needs.T
        for _ in range(2 * bool(len(term))):
            np.logical_or.at(conflicts, term, conflicts[margin])
            conflicts = conflicts.T.copy()
        return replace(self, conflicts=conflicts | self.conflicts if len(self.conflicts) else conflicts)

    def without_cycles(self) -> Constraints:
        """Terms that need each other become one. It must have no conflicts yet."""
        (term, margin), mutual = self.needs.T, self.mutual
        if not mutual.any():
            return self
        leader = np.arange(self.count)
        np.minimum.at(leader, term[mutual], margin[mutual])
        kept, place = np.unique(leader, return_inverse=True)
        needs = np.unique(place[self.needs[~mutual]], axis=0)
        return replace(
            self, owner=place[self.owner], needs=needs, forced=self.forced[kept], free=self.free[kept]
        )

    @property
    def mutual(self) -> Bools:
        """By row of `needs`: whether the margin needs the term too. No search takes such constraints."""
        return np.isin(self.needs @ [self.count, 1], self.needs @ [1, self.count])

    @property
    def ruled(self) -> bool:
        """Whether it has conflicts or signs."""
        return bool(len(self.conflicts) or len(self.signs))

    @property
    def forces_a_sign(self) -> bool:
        """If so, the model of the forced terms alone may break the rules."""
        return bool(len(self.signs) and self.signs[self.forced_columns].any())

    @property
    def count(self) -> int:
        return len(self.free)

    @property
    def plain(self) -> bool:
        """Whether every column can come and go alone, but for conflicts and signs."""
        return self.count == len(self.owner) and not len(self.needs)

    @cached_property
    def free_columns(self) -> Bools:
        return self.free[self.owner]

    @cached_property
    def free_count(self) -> int:
        """Of columns."""
        return int(np.count_nonzero(self.free_columns))

    @cached_property
    def forced_columns(self) -> Bools:
        return self.forced[self.owner]

    @cached_property
    def packed(self) -> Ints:
        """The forced columns, and the free ones that no conflict keeps out of every model."""
        free = (self.free & ~self.barred(self.forced))[self.owner] if self.ruled else self.free_columns
        return pack(np.array([self.forced_columns, free]))

    @cached_property
    def forced_positions(self) -> list[int]:
        positions: list[int] = np.flatnonzero(self.forced_columns).tolist()
        return positions

    @cached_property
    def widths(self) -> Ints:
        return np.bincount(self.owner, minlength=self.count)

    @cached_property
    def firsts(self) -> Ints:
        """Each term's first column."""
        return self.terms.items[self.terms.starts[COLUMNS:-1:3]]

    @property
    def lone(self) -> Bools:
        """The terms of one column that have no margins and are none."""
        lone: Bools = self.widths == 1
        lone[self.needs] = False
        return lone

    @cached_property
    def terms(self) -> Terms:
        """For the kernels."""
        term, margin = self.needs.T
        lists = np.concatenate([3 * self.owner + COLUMNS, 3 * term + MARGINS, 3 * margin + DEPENDANTS])
        items = np.concatenate([np.arange(len(self.owner)), margin, term])
        starts = np.bincount(lists + 1, minlength=3 * self.count + 1).cumsum()
        return Terms(self.owner, starts, items[lists.argsort(kind="stable")])

    def columns(self, term: int) -> list[int]:
        found: list[int] = np.flatnonzero(self.owner == term).tolist()
        return found

    def with_margins(self, chosen: Bools) -> Bools:
        """The chosen terms and all that they need."""
        closed = chosen.copy()
        closed[self.needs[chosen[self.needs[:, 0]], 1]] = True
        return closed

    def with_dependants(self, chosen: Bools) -> Bools:
        """The chosen terms and all that need them."""
        closed = chosen.copy()
        closed[self.needs[chosen[self.needs[:, 1]], 0]] = True
        return closed

    def barred(self, held: Bools) -> Bools:
        """The terms that are in conflict with a held one, or with themselves."""
        if not len(self.conflicts):
            return np.zeros(self.count, np.bool_)
        barred: Bools = self.conflicts[held].any(axis=0) | self.conflicts.diagonal()
        return barred

    def reconciled(self, held: Bools, rng: np.random.Generator) -> Bools:
        """Some terms with their margins, less a random few, so that none are in conflict."""
        while len(rivals := np.flatnonzero(held & self.free & self.barred(held))):
            held = held & ~self.with_dependants(np.arange(self.count) == rng.choice(rivals))
        return held

    def movable(self, held: Bools) -> Bools:
        """The terms that may enter, with their margins held and no rival, or leave, being no margin."""
        term, margin = self.needs.T
        free = held | ~self.barred(held)
        free[term[~held[term] & ~held[margin]]] = False
        free[margin[held[term] & held[margin]]] = False
        return free
