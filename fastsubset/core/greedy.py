"""Forward selection, backward elimination and sequential replacement, as sources of good models."""

import math
from collections.abc import Iterator

import numpy as np

from ..arrays import Bools
from .blocks import Blocks
from .board import new_board, report
from .request import Found, Request, to_mask, to_sets
from .searcher import Searcher, new_problem
from .walk import Moves, Walk

METHODS = ("forward", "backward", "seqrep")


def greedy_search(request: Request, method: str) -> Found:
    """The best of the models that a greedy method looks at."""
    board = new_board(request)
    searcher = Searcher(new_problem(request), board, 0)
    for model in getattr(Greedy(request), method)():
        searcher.offer(to_sets(model[None]))
    return report(request, board)


class Greedy:
    """Each method yields, step by step, the best models that it has looked at, as masks over the columns."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._blocks = request.blocks or Blocks.singles(request.factor.p)
        self._forced = to_mask(request.forced, request.factor.p)[self._blocks.firsts]
        self._free = to_mask(request.free, request.factor.p)[self._blocks.firsts]

    def forward(self) -> Iterator[Bools]:
        """Add the term that gains most for each coefficient."""
        walk = Walk(self._request.factor, self._blocks, self._forced)
        yield self._columns(walk.held)
        while moves := self._additions(walk):
            yield from self._best_moves(walk, moves)
            walk.take(self._choose(walk, moves))

    def seqrep(self) -> Iterator[Bools]:
        """As `forward`, but after each step exchange terms until no single exchange gains."""
        walk = Walk(self._request.factor, self._blocks, self._forced)
        yield self._columns(walk.held)
        while moves := self._additions(walk):
            if not self._blocks.plain:
                walk = self._exchanged(self._shed(walk.take(self._choose(walk, moves))))
            elif len(walk.fit.climb(self._free, 1).models):
                walk.held = walk.fit.held.copy()
            else:
                return
            yield self._columns(walk.held)
            for without, others in self._exchanges(walk) if self._request.nbest > 1 else ():
                yield from self._best_moves(without, others)

    def backward(self) -> Iterator[Bools]:
        """From every term, drop the one that costs least for each coefficient."""
        walk = self._shed(Walk(self._request.factor, self._blocks, self._forced | self._free))
        yield self._columns(walk.held)
        while len((moves := walk.moves(self._free & walk.held)).block):
            wanted = _only(moves, moves.rank <= self._request.hi)
            yield from self._best_moves(walk, wanted)
            self._shed(walk.take(self._choose(walk, moves)))

    def _columns(self, held: Bools) -> Bools:
        return held[self._blocks.owner]

    def _choose(self, walk: Walk, moves: Moves) -> int:
        """The move that changes the RSS most favourably for each coefficient. Ties keep earlier columns."""
        best = ((moves.rss - walk.fit.rss) / np.abs(moves.rank - walk.fit.rank)).argmin()
        norms = np.sqrt(moves.rss)
        tied = moves.block[(moves.rank == moves.rank[best]) & (norms <= norms[best] + walk.fit.tolerance)]
        return int(tied[-1] if walk.held[tied[0]] else tied[0])

    def _best_moves(self, walk: Walk, moves: Moves) -> Iterator[Bools]:
        """The models after the nbest moves to each size, and after the one that a tie would choose."""
        for size in np.flatnonzero(np.bincount(moves.rank)):
            same = _only(moves, moves.rank == size)
            count = min(self._request.nbest, len(same.rss))
            best = same.block[same.rss.argpartition(count - 1)[:count]]
            for block in {self._choose(walk, same), *best.tolist()}:
                if self._blocks.plain:
                    held = walk.held.copy()
                    held[block] = not held[block]
                    yield self._columns(held)
                else:
                    yield self._columns(self._shed(walk.copy().take(block)).held)

    def _shed(self, walk: Walk) -> Walk:
        """Drop the terms that add no rank, latest first."""
        if self._blocks.plain and (idle := [column for column in walk.fit.aliased if self._free[column]]):
            for column in idle:
                walk.take(column)
        while walk.fit.aliased:
            moves = walk.moves(self._free & walk.held)
            if not (moves.rank == walk.fit.rank).any():
                break
            walk.take(moves.block[moves.rank == walk.fit.rank][-1])
        return walk

    def _additions(self, walk: Walk) -> Moves | None:
        """The moves that add rank. Failing any, a margin that adds none may let in a term that does."""
        while not walk.fit.perfect and walk.fit.rank < self._request.hi:
            moves, rank = walk.moves(self._free & ~walk.held), walk.fit.rank
            gaining = _only(moves, (rank < moves.rank) & (moves.rank <= self._request.hi))
            if len(gaining.block):
                return gaining
            margins = np.intersect1d(moves.block[moves.rank == rank], self._blocks.needs[:, 1])
            if not len(margins):
                break
            walk.take(margins[0])
        return None

    def _exchanges(self, walk: Walk) -> Iterator[tuple[Walk, Moves]]:
        """The walk less each term in turn, with the other terms that would restore its size."""
        for block in np.flatnonzero(self._free & walk.held & self._blocks.movable(walk.held)).tolist():
            without = walk.copy().take(block)
            moves = without.moves(self._free & ~walk.held)
            yield without, _only(moves, moves.rank == walk.fit.rank)

    def _exchanged(self, walk: Walk) -> Walk:
        while True:
            for without, moves in self._exchanges(walk):
                if (np.sqrt(moves.rss) < math.sqrt(walk.fit.rss) - walk.fit.tolerance).any():
                    walk = self._shed(without.take(self._choose(without, moves)))
                    break
            else:
                return walk


def _only(moves: Moves, keep: Bools) -> Moves:
    return Moves(moves.block[keep], moves.rss[keep], moves.rank[keep])
