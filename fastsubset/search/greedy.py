"""Forward selection, backward elimination and sequential replacement, as sources of good models."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints, pack
from ..core.fit import Moves, Walk
from ..errors import Argument, InputError
from ..kernels.tolerances import TIE
from ..kernels.tree.incumbents import clear_incumbents
from .glm_worker import GlmWorker
from .incumbents import contenders, report
from .problem import Problem
from .state import SearchState
from .worker import TreeWorker

_ROUNDING = 1e-9  # what updating may have done to a residual norm, with the TSS as 1
_SORTED_WHOLE = 100  # moves; of more, the best are first picked out


class Seen(NamedTuple):
    """A model that a method has looked at: these terms, after one move or none."""

    rss: float
    size: int
    held: Bools
    move: int = -1

    def columns(self, owner: Ints) -> Bools:
        columns: Bools = self.held[owner] ^ (owner == self.move)
        return columns


def greedy_search(problem: Problem) -> SearchState:
    """The best of the models that a greedy method looks at. Those that may be reported are refitted."""
    problem = problem.augmented
    methods, workers = (Greedy, TreeWorker) if problem.glm is None else (GlmGreedy, GlmWorker)
    worker, unit, owner = workers.of(problem), problem.unit, problem.constraints.owner
    cutoffs = worker.incumbents.cutoffs
    for seen in sorted(getattr(methods(problem), problem.method)(), key=lambda seen: seen.rss):
        rss, size = seen.rss, seen.size
        if size <= problem.hi and max(math.sqrt(rss / unit) - _ROUNDING, 0) ** 2 <= cutoffs[size]:
            worker.offer(pack(seen.columns(owner)[None]))
    return SearchState(cutoffs, incumbents=report(worker.incumbents))


class Greedy:
    """Each method yields, step by step, the best models that it has looked at."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._constraints = problem.constraints
        self._forced, self._free = problem.constraints.forced, problem.constraints.free
        self._tolerance = TIE * math.sqrt(problem.unit)  # roots of an RSS this close are tied

    def forward(self) -> Iterator[Seen]:
        """Add the term that gains most for each coefficient."""
        walk = Walk(self._problem.qr, self._constraints, self._forced)
        yield self._seen(walk)
        while moves := self._additions(walk):
            yield from self._best_moves(walk, moves)
            walk.take(self._choose(walk, moves))

    def seqrep(self) -> Iterator[Seen]:
        """As `forward`, but after each step exchange terms until no single exchange gains."""
        walk = Walk(self._problem.qr, self._constraints, self._forced)
        yield self._seen(walk)
        while moves := self._additions(walk):
            if not self._constraints.plain or self._constraints.ruled or self._problem.glm is not None:
                walk = self._exchanged(self._shed(walk.take(self._choose(walk, moves))))
            elif len(walk.fit.climb(self._free, 1).models):
                walk.held = walk.fit.held.copy()
            else:
                return
            yield self._seen(walk)
            for without, others in self._exchanges(walk) if self._problem.nbest > 1 else ():
                yield from self._best_moves(without, others)

    def backward(self) -> Iterator[Seen]:
        """From every term, drop the one that costs least for each coefficient.

        Idle ones go first, and then those that break a rule.
        """
        if self._problem.saturated:
            raise InputError(
                f"Backward elimination starts from every candidate, and {self._problem.qr.n} rows leave"
                " that model no residual degrees of freedom. Use ",
                Argument("method", "forward"),
                ", or an exhaustive search with ",
                Argument("nvmax"),
                ".",
                self._problem.note,
            )
        walk = Walk(self._problem.qr, self._constraints, self._forced | self._free)
        yield self._seen(walk := self._shed(walk))
        while len((moves := self._moves(walk, self._free & walk.held)).term):
            if len(idle := moves.term[moves.rank == walk.fit.rank]):
                walk.take(idle[-1])
                continue
            lawful = self._lawful(walk, moves)
            yield from self._best_moves(walk, _only(lawful, lawful.rank <= self._problem.hi))
            if (offenders := self._offenders(walk)).any():
                lawful = _only(moves, self._constraints.with_dependants(offenders)[moves.term])
            walk.take(self._choose(walk, lawful if len(lawful.term) else moves))

    def _offenders(self, walk: Walk) -> Bools:
        """The held terms that are in a conflict or, if none are, that have a wrong sign."""
        constraints = self._constraints
        offenders = walk.held & constraints.barred(walk.held)
        if len(constraints.signs) and not offenders.any():
            offenders[constraints.owner[self._wrong_signs(walk)]] = True
        return offenders

    def _wrong_signs(self, walk: Walk) -> Bools:
        return walk.fit.wrong_signs(self._constraints.signs)

    def _lawful(self, walk: Walk, moves: Moves) -> Moves:
        """Of the moves after which the model keeps the rules, at least those that `_best_moves` wants."""
        if not (len(self._constraints.signs) or self._offenders(walk).any()):
            return moves
        kept, norms = np.zeros(len(moves.term), np.bool_), np.sqrt(moves.rss)
        for rank in np.unique(moves.rank):
            found, some = list[float](), np.flatnonzero(moves.rank == rank)
            for i in some[norms[some].argsort(kind="stable")].tolist():
                if len(found) >= self._problem.nbest and norms[i] > found[0] + self._tolerance:
                    break
                held = walk.held ^ (np.arange(len(walk.held)) == moves.term[i])
                if not (held & self._constraints.barred(held)).any():
                    kept[i] = not self._offenders(walk.copy().take(moves.term[i])).any()
                    found += [norms[i]] * int(kept[i])
        return _only(moves, kept)

    def _rss(self, walk: Walk) -> float:
        return walk.fit.rss

    def _is_perfect(self, walk: Walk) -> bool:
        return walk.fit.perfect

    def _moves(self, walk: Walk, allowed: Bools) -> Moves:
        return walk.moves(allowed)

    def _seen(self, walk: Walk) -> Seen:
        return Seen(self._rss(walk), walk.fit.rank, walk.held.copy())

    def _choose(self, walk: Walk, moves: Moves) -> int:
        """The move that changes the RSS most favourably for each coefficient. Ties keep earlier columns."""
        best = ((moves.rss - self._rss(walk)) / np.abs(moves.rank - walk.fit.rank)).argmin()
        norms = np.sqrt(moves.rss)
        tied = moves.term[(moves.rank == moves.rank[best]) & (norms <= norms[best] + self._tolerance)]
        return int(tied[-1] if walk.held[tied[0]] else tied[0])

    def _best_moves(self, walk: Walk, moves: Moves) -> Iterator[Seen]:
        """The nbest moves to each size, and those that tie with the best."""
        nbest = self._problem.nbest
        if len(moves.term) > _SORTED_WHOLE + nbest and not np.ptp(moves.rank):
            norms = np.sqrt(moves.rss)
            moves = _only(moves, norms <= np.partition(norms, nbest)[nbest] + self._tolerance)
        order, held = np.lexsort((moves.rss, moves.rank)), walk.held.copy()
        term, rss, rank = (values[order] for values in moves)
        best = rank.searchsorted(rank)
        kept = (np.arange(len(rank)) < best + nbest) | (np.sqrt(rss) <= np.sqrt(rss[best]) + self._tolerance)
        for move in zip(rss[kept].tolist(), rank[kept].tolist(), term[kept].tolist(), strict=True):
            yield Seen(move[0], move[1], held, move[2])

    def _shed(self, walk: Walk) -> Walk:
        """Drop the terms that add no rank, latest first."""
        if self._constraints.plain and (
            idle := [column for column in walk.fit.aliased if self._free[column]]
        ):
            for column in idle:
                walk.take(column)
        while walk.fit.aliased:
            moves = self._moves(walk, self._free & walk.held)
            if not (moves.rank == walk.fit.rank).any():
                break
            walk.take(moves.term[moves.rank == walk.fit.rank][-1])
        return walk

    def _additions(self, walk: Walk) -> Moves | None:
        """The moves that add rank. Failing any, a margin that adds none may let in a term that does."""
        while not self._is_perfect(walk) and walk.fit.rank < self._problem.hi:
            moves, rank = self._moves(walk, self._free & ~walk.held), walk.fit.rank
            gaining = _only(moves, (rank < moves.rank) & (moves.rank <= self._problem.hi))
            if len((lawful := self._lawful(walk, gaining)).term):
                return lawful
            if len(gaining.term) and self._offenders(walk).any():  # a later term may turn a forced one's sign
                return gaining
            margins = np.intersect1d(moves.term[moves.rank == rank], self._constraints.needs[:, 1])
            if not len(margins):
                break
            walk.take(margins[0])
        return None

    def _exchanges(self, walk: Walk) -> Iterator[tuple[Walk, Moves]]:
        """The walk less each term in turn, with the other terms that would restore its size."""
        for term in np.flatnonzero(self._free & walk.held & self._constraints.movable(walk.held)).tolist():
            without = walk.copy().take(term)
            moves = self._moves(without, self._free & ~walk.held)
            yield without, self._lawful(without, _only(moves, moves.rank == walk.fit.rank))

    def _exchanged(self, walk: Walk) -> Walk:
        while True:
            norm = math.sqrt(self._rss(walk))
            for without, moves in self._exchanges(walk):
                if (np.sqrt(moves.rss) < norm - self._tolerance).any():
                    walk = self._shed(without.take(self._choose(without, moves)))
                    break
            else:
                return walk


class GlmGreedy(Greedy):
    """By deviance. A walk's own fit only judges rank."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        singles, hi = (
            Constraints.singles(problem.qr.p),
            problem.largest if problem.method == "backward" else problem.hi,
        )
        nbest = problem.constraints.count if problem.constraints.ruled else problem.nbest  # any may be needed
        self._worker = GlmWorker.of(
            replace(problem, constraints=singles, criterion=None, lo=0, hi=hi, nbest=nbest)
        )

    def _rss(self, walk: Walk) -> float:
        return float(self._deviances(_pivots(walk)[None])[0])

    def _is_perfect(self, walk: Walk) -> bool:
        return not self._rss(walk)

    def _moves(self, walk: Walk, allowed: Bools) -> Moves:
        term, _, rank = walk.moves(allowed)
        models = walk.fit.held ^ (self._constraints.owner == term[:, None])
        for i in np.flatnonzero(models.sum(axis=1) > rank):
            models[i] = _pivots(walk.copy().take(term[i]))
        return Moves(term, self._deviances(models), rank)

    def _wrong_signs(self, walk: Walk) -> Bools:
        columns, fit = self._worker.maximum(pack(_pivots(walk)))
        slopes = fit.coef[1:][columns.searchsorted(walk.fit.pivots)]
        return walk.fit.wrong_signs(self._constraints.signs, slopes)

    def _deviances(self, models: Bools) -> Floats:
        """Of sets of independent columns. One that a bound shows not to be among its size's best gets inf."""
        kept, sets = self._worker.incumbents, pack(models)
        clear_incumbents(kept, kept.perfect[0])
        self._worker.offer(sets)
        best, _, shares = contenders(kept)
        known = dict(zip(map(bytes, best), shares * self._problem.unit, strict=True))
        return np.array([known.get(bytes(model), np.inf) for model in sets])


def _pivots(walk: Walk) -> Bools:
    return np.bincount(walk.fit.pivots, minlength=walk.fit.qr.p) > 0


def _only(moves: Moves, keep: Bools) -> Moves:
    return Moves(moves.term[keep], moves.rss[keep], moves.rank[keep])
