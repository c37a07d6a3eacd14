"""Forward selection among very many columns.

At each step the lanes bound what every term can gain, and only the terms that may be among the best are
fitted. The ordinary forward selection then runs on those, and so reports just what it would on all.
"""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints, pack, unpack
from ..core.fit import Fit, Moves, Walk
from ..core.unreduced import products
from .greedy import Greedy, greedy_search
from .problem import Problem
from .state import Models, SearchState
from .wide_terms import TermLanes, term_lanes

_FIRST_BATCH, _LAST_BATCH = 16, 256  # terms that are fitted together
_ROUNDS, _SPARE_TERMS = 8, 200  # for the sizes that a stopped search lacks; in a round, beyond those it adds
_ROUNDING = 1e-9  # in a gain, as a share of the TSS


def wide_forward(problem: Problem) -> SearchState:
    """For a problem whose data is `Unreduced`."""
    smaller, columns = _restricted(problem, _Shortlist(problem).terms())
    state = greedy_search(smaller)
    held = np.zeros((len(state.incumbents.sets), problem.qr.p), np.bool_)
    held[:, columns] = unpack(state.incumbents.sets, len(columns))
    return replace(state, incumbents=state.incumbents._replace(sets=pack(held)))


def with_every_size(problem: Problem, terms: TermLanes, found: Models) -> Models:
    """For a search that was stopped: go forward from the best model below the first size that has none.

    All the columns are read only a few times, and each time a shortlist of them gives the next few sizes.
    """
    whole, p, best = problem.constraints, problem.qr.p, dict[int, tuple[float, Ints]]()
    lacking = sorted(set(range(problem.lo, problem.hi + 1)) - set(found.size.tolist()))
    if not lacking:
        return found
    start, size = whole.packed[0], int(found.size[found.size < lacking[0]].max(initial=problem.smallest))
    if size in found.size:
        start = found.sets[found.size.searchsorted(size)]
    for hi in np.unique(np.linspace(size, lacking[-1], _ROUNDS + 1).astype(np.int64))[1:].tolist():
        held = unpack(start, p)[whole.firsts]
        listed = _most_promising(problem, terms, held, hi - size + _SPARE_TERMS)
        smaller, columns = _restricted(
            replace(problem, constraints=whole.forcing(held, held), nbest=1, hi=hi), listed
        )
        for seen in Greedy(smaller.augmented).forward():
            if seen.size not in best or seen.rss < best[seen.size][0]:
                model = np.zeros(p, np.bool_)
                model[columns] = seen.columns(smaller.constraints.owner)
                best[seen.size] = seen.rss, pack(model)
        start = best[size := max(best)][1]
    more = [([best[k][1]], [k], [best[k][0] / problem.unit]) for k in lacking if k in best]
    models = Models._make(map(np.concatenate, zip(found, *more, strict=True)))
    return Models._make(values[models.size.argsort(kind="stable")] for values in models)


def _most_promising(problem: Problem, terms: TermLanes, held: Bools, count: int) -> Bools:
    """The held terms, and so many more that lie nearest to their residual, with the margins."""
    whole, qr, data = problem.constraints, problem.qr, terms.data
    columns = np.flatnonzero(held[whole.owner])
    fit = Fit(problem.factor(columns), range(len(columns)))
    coef = fit.coefficients() / math.sqrt(qr.unit) * (1 if data is qr else qr.scale[columns[fit.pivots]])
    residual = terms.lanes.y[: data.n] - data.centred(columns[fit.pivots], coef[:, None])[:, 0]
    sums = np.append(0.0, products(terms.lanes, residual)[0] ** 2).cumsum()
    worth = (sums[terms.first + terms.rank] - sums[terms.first]) / terms.rank.clip(1)
    listed, free = held.copy(), np.flatnonzero(whole.free & ~held)
    listed[free[np.argsort(-worth[free], kind="stable")[:count]]] = True
    return whole.with_margins(listed)


def _restricted(problem: Problem, terms: Bools) -> tuple[Problem, Ints]:
    """To some terms, which include their margins and the forced ones. Also returns their columns."""
    whole, place = problem.constraints, np.cumsum(terms) - 1
    columns, needs = np.flatnonzero(terms[whole.owner]), place[whole.needs[terms[whole.needs[:, 0]]]]
    constraints = Constraints(place[whole.owner[columns]], needs, whole.forced[terms], whole.free[terms])
    return replace(problem, qr=problem.qr.select(columns), constraints=constraints), columns


class _Shortlist(Greedy):
    def terms(self) -> Bools:
        """Those of all the models that forward selection reports."""
        walk, used = _ScreenedWalk(self._problem), self._forced.copy()
        while moves := self._additions(walk):
            used[[seen.move for seen in self._best_moves(walk, moves)]] = True
            walk.take(self._choose(walk, moves))
        return used | walk.held


class _ScreenedWalk(Walk):
    """It only adds terms. Its `fit` is of the held columns, and its moves are the best of each rank."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.constraints = problem, problem.constraints
        self._data, self._lanes, first, self._rank, _ = term_lanes(problem.qr, problem.constraints)
        self._owner = np.repeat(np.arange(len(first)), self._rank)  # this and the rest are by lane in use
        self._used = np.arange(len(self._owner)) + (first - np.cumsum(self._rank) + self._rank)[self._owner]
        self._inside, self._lost = np.zeros(len(self._used)), 0.0  # squared: along the model, and rounding
        self._order, self._residual = np.zeros(0, np.int64), self._lanes.y[: self._data.n]
        self.held = np.zeros(len(first), np.bool_)
        self._add(self.constraints.forced)

    def take(self, term: int) -> "_ScreenedWalk":
        self._add(np.arange(len(self.held)) == term)
        return self

    def moves(self, allowed: Bools) -> Moves:
        """Fit the terms in the order of their bounds, until none that is left can be among the best."""
        useful = self.constraints.with_margins(self._rank > 0)
        most, left = (
            self._most_gains(),
            np.flatnonzero(allowed & useful & self.constraints.movable(self.held)),
        )
        moves, count = Moves(left[:0], most[:0], left[:0]), _FIRST_BATCH + self._problem.nbest
        while len(left):
            order = np.argpartition(-most[left] / self._rank[left].clip(1), min(count, len(left) - 1))
            more, left = self._fitted(left[order[:count]]), left[order[count:]]
            moves = Moves._make(map(np.concatenate, zip(moves, more, strict=True)))
            count = max(count, min(2 * count, _LAST_BATCH))
            for added in np.unique(moves.rank[moves.rank > self.fit.rank] - self.fit.rank):
                rss = np.sort(moves.rss[moves.rank == self.fit.rank + added])
                if len(rss) >= self._problem.nbest:
                    gain = (self.fit.rss - rss[self._problem.nbest - 1]) / self._problem.unit - _ROUNDING
                    left = left[(self._rank[left] != added) | (most[left] >= gain)]
        order = moves.term.argsort()
        return Moves(moves.term[order], moves.rss[order], moves.rank[order])

    def _add(self, terms: Bools) -> None:
        """Fit afresh, in order of entry, and take the new directions out of the lanes and the residual."""
        known, owner = self.fit.rank if self.held.any() else 0, self.constraints.owner
        self.held, self._order = self.held | terms, np.append(self._order, np.flatnonzero(terms[owner]))
        smaller, columns = _restricted(self._problem, self.held)
        self.fit = Fit(smaller.augmented.qr, columns.searchsorted(self._order).tolist())
        if self.fit.rank > known:
            weights = self.fit.inverse_triangle()[:, known:]
            for direction in self._data.centred(columns[self.fit.pivots], weights).T:
                along, lost = products(self._lanes, direction)
                self._inside += along[self._used] ** 2
                self._lost += lost**2
                self._residual = self._residual - direction * (direction @ self._lanes.y[: self._data.n])

    def _most_gains(self) -> Floats:
        """By term. It is infinite for one that may lie, in part, within the model."""
        ridge, count = self._problem.ridge, len(self.held)
        along, lost = products(self._lanes, self._residual)
        error = self._lanes.error[self._used] + _ROUNDING
        reach = np.abs(along[self._used]) + error * np.linalg.norm(self._residual) + 2 * lost
        inside = (np.sqrt(self._inside) + error + 2 * np.sqrt(self._lost)) ** 2
        outside = ridge + (1 - np.bincount(self._owner, inside, count)).clip(0)
        gains = np.full(count, np.inf)
        np.divide(np.bincount(self._owner, reach**2, count), outside, out=gains, where=outside > 0)
        return gains

    def _fitted(self, terms: Ints) -> Moves:
        chosen = self.held.copy()
        chosen[terms] = True
        smaller, held = _restricted(self._problem, chosen)[0].augmented, self.held[chosen]
        moves = Walk(smaller.qr, smaller.constraints, held).moves(~held)
        return moves._replace(term=np.flatnonzero(chosen)[moves.term])
