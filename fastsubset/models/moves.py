"""A model among the terms of a scope, and the models one term away: `add1`, `drop1` and `step` share it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.criteria import Criteria, Criterion
from ..core.fit import Fit, Moves, Walk
from ..core.qr import QR
from ..data import Design
from ..tables import criterion_column, frame
from .distributions import chi_square_test, f_test
from .estimates import rss_of
from .reduction import constraints_of, qr_of

if TYPE_CHECKING:
    import pandas as pd

STAY = -1  # in place of a term: no move


@dataclass(frozen=True, slots=True)
class Neighbours:
    """The model as it stands, then each model without one term, then each with one more."""

    term: Ints  # positions in the scope
    leaving: Bools
    deviance: Floats  # for least squares, the RSS
    rank: Ints  # without the intercept
    rough: Bools  # where the deviance is as yet only a lower bound
    refit: Callable[[int], float] | None = None  # gives such a deviance, by term

    def __getitem__(self, rows: Ints | Bools) -> Neighbours:
        arrays = self.term[rows], self.leaving[rows], self.deviance[rows], self.rank[rows], self.rough[rows]
        return Neighbours(*arrays, self.refit)

    @property
    def df(self) -> Ints:
        return np.abs(self.rank - int(self.rank[0]))

    def refine(self, row: int) -> bool:
        """Make a row's deviance exact. Returns whether it was not."""
        if self.refit is None or not self.rough[row]:
            return False
        self.deviance[row], self.rough[row] = self.refit(int(self.term[row])), False
        return True

    def tests(self, criteria: Criteria) -> tuple[Floats, Floats]:
        """Each move's likelihood ratio or partial F, and its p-value. F is on the larger model's variance."""
        own = self.deviance[0]
        change = np.abs(self.deviance - own)
        if criteria.constant is not None:
            return np.where(self.term == STAY, np.nan, change), chi_square_test(change, self.df)
        df_resid = criteria.n - criteria.intercept - np.maximum(self.rank, self.rank[0])
        return f_test(change, self.df, np.minimum(self.deviance, own), df_resid)

    def table(self, labels: list[str], criteria: Criteria, criterion: Criterion | None) -> pd.DataFrame:
        """R's table of single-term changes. `labels` names the moves."""
        for row in np.flatnonzero(self.rough).tolist():
            self.refine(row)
        stay, (change, total, statistic) = self.term == STAY, headings(criteria)
        columns = {"df": np.where(stay, np.nan, self.df)}
        if change != statistic:
            columns[change] = np.where(stay, np.nan, np.abs(self.deviance - self.deviance[0]))
        columns[total] = self.deviance
        if criterion is not None:
            columns[criterion_column(criterion)] = criteria.value(criterion, self.deviance, self.rank)
        columns[statistic], columns["p"] = self.tests(criteria)
        return frame(columns, ["<none>", *labels])


def headings(criteria: Criteria) -> tuple[str, str, str]:
    """What tables call a change in deviance, the deviance, and the statistic that tests the change."""
    return ("ss", "rss", "f") if criteria.constant is None else ("lrt", "deviance", "lrt")


class Coded(NamedTuple):
    """The model, in a design that holds some other terms too."""

    design: Design
    walk: Walk
    places: Ints | None  # where the scope's terms are in the design; None if that is the scope

    def placed(self, terms: Ints) -> Ints:
        return terms if self.places is None else self.places[terms]

    def moves(self, terms: Ints) -> Moves:
        """By least squares."""
        placed, allowed = self.placed(terms), np.zeros(len(self.walk.held), np.bool_)
        allowed[placed] = True
        moves = self.walk.moves(allowed)
        rows = np.searchsorted(moves.term, placed)
        return Moves(terms, moves.rss[rows], moves.rank[rows])


class ScopedModel:
    """Moves are updates of the scope's QR, unless R would code the model's factors in another way."""

    def __init__(self, scope: Design, terms: list[int], qr: QR | None = None) -> None:
        self.scope = scope
        self.terms = list(terms)  # in the order in which they entered, which decides the coding
        constraints = constraints_of(scope)
        held = np.zeros(constraints.count, np.bool_)
        held[self.terms] = True
        self._walk = Walk(qr or qr_of(scope), constraints, held)
        self._settle()

    @cached_property
    def criteria(self) -> Criteria:
        qr = self.scope_qr
        return Criteria(qr.n, qr.intercept, qr.tss, columns=qr.p)

    @property
    def deviance(self) -> float:
        return rss_of(self.fit)

    @property
    def tolerance(self) -> float:
        """Deviances whose square roots are this close are tied."""
        return self.fit.tolerance

    @property
    def held(self) -> Bools:
        return self._walk.held

    @property
    def fit(self) -> Fit:
        """The model as it stands. The next move may change it in place."""
        return self._own.walk.fit

    @property
    def scope_qr(self) -> QR:
        return self._walk.fit.qr

    def after(self, term: int) -> ScopedModel:
        """A copy that has taken a move."""
        twin = copy.copy(self)
        twin._walk = self._walk.copy()
        twin.take(term)
        return twin

    def wrong_signs(self, signs: Floats) -> Bools:
        """By term, as `signs` is: whether it is held, and its one coefficient lacks that sign."""
        own, wrong = self._own, np.zeros(len(signs), np.bool_)
        terms = np.flatnonzero(self.held & (signs != 0))
        columns, by_column = own.walk.constraints.firsts[own.placed(terms)], np.zeros(own.design.p)
        by_column[columns] = signs[terms]
        wrong[terms] = self.fit.wrong_signs(by_column, self._slopes())[columns]
        return wrong

    def _slopes(self) -> Floats | None:
        """Of the pivots, unless they are those of least squares."""
        return None

    def take(self, term: int) -> None:
        """Drop a term if it is held, else add it."""
        self.go_to([held for held in self.terms if held != term] if self.held[term] else [*self.terms, term])

    def go_to(self, terms: list[int]) -> None:
        for term in set(terms) ^ set(self.terms):
            self._walk.take(term)
        self.terms = list(terms)
        self._settle()

    def neighbours(self, allowed: Bools) -> Neighbours:
        """The allowed moves that margins leave open. As in R, a drop deletes columns and recodes nothing."""
        free = allowed & self._walk.constraints.movable(self.held)
        drops = np.array(self.terms, np.int64)[free[self.terms]]
        adds = np.flatnonzero(free & ~self.held)
        groups = [(self._own, self._own.moves(drops))] if len(drops) else []
        groups += self._additions(adds) if len(adds) else []
        stay = Moves(np.array([STAY]), np.array([rss_of(self.fit)]), np.array([self.fit.rank]))
        term, rss, rank = Moves._make(map(np.concatenate, zip(stay, *(m for _, m in groups), strict=True)))
        leaving = (term != STAY) & np.append(self.held, False)[term]
        return self._scored(Neighbours(term, leaving, rss, rank, np.zeros(len(term), np.bool_)), groups)

    def _scored(self, neighbours: Neighbours, groups: list[tuple[Coded, Moves]]) -> Neighbours:
        """From their RSS as it was computed. Each group is of drops, or else of additions."""
        rss, rank = neighbours.deviance, neighbours.rank
        norms = np.sqrt(rss)
        rss[(np.abs(norms - norms[0]) <= self.tolerance) | (rank == rank[0])] = rss[0]
        rss[self.fit.is_perfect(rss, rank)] = 0.0
        return neighbours

    def _settle(self) -> None:
        self._own = self._coded_with([])

    def _coded_with(self, others: list[int]) -> Coded:
        """The model, coded as in one formula with some other terms."""
        terms = self.terms + others
        if self.scope.schema.same_coding(terms):
            return Coded(self.scope, self._walk, None)
        design = self.scope.select(terms)
        places = np.full(len(self.held), -1)
        places[terms] = design.schema.positions(self.scope.terms[term].key for term in terms)
        held = np.zeros(len(terms), np.bool_)
        held[places[self.terms]] = True
        return Coded(design, Walk(qr_of(design), constraints_of(design), held), places)

    def _additions(self, adds: Ints) -> list[tuple[Coded, Moves]]:
        """As in R, the candidates are coded together, unless that would change the model's own fit."""
        if self._spans_own(together := self._coded_with(adds.tolist())):
            return [(together, together.moves(adds))]
        return [((coded := self._coded_with(one.tolist())), coded.moves(one)) for one in adds[:, None]]

    def _spans_own(self, coded: Coded) -> bool:
        fit, own = coded.walk.fit, self.fit
        return bool(fit.rank == own.rank and abs(fit.rss**0.5 - own.rss**0.5) <= own.tolerance)


def single_terms(current: ScopedModel, allowed: Bools) -> pd.DataFrame:
    """The table of `add1` or `drop1`."""
    scope, neighbours = current.scope, current.neighbours(allowed)
    labels = [scope.terms[term].label for term in neighbours.term[1:]]
    return neighbours.table(labels, current.criteria, "aic")
