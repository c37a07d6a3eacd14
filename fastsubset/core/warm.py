"""Good marks by local search among single columns. The better the marks, the smaller the tree."""

import math
import time

import numpy as np

from ..arrays import Floats
from .board import held_slots
from .fit import Fit
from .request import Request, from_words, to_columns, to_mask, to_sets
from .searcher import Searcher

_WARM_STEPS = 6
_WARM_WORK = 1e9  # multiplications
_GUESS_TIES = 1000  # a guess is raised by this many tolerances, to allow for rounding
_KEPT = 0.6  # of a model's columns
_INTERVAL, _FIRST_TURN = 0.1, 0.004  # seconds


def warm_start(request: Request, searcher: Searcher, guessing: bool) -> Floats:
    """Set good marks by sequential replacement. Under a criterion, stop once larger models no longer gain.

    That finds one model a size, which sets no mark if more are wanted. So if `guessing`, return for each
    size a guess at the mark, from that model's swaps. It is infinite where there is none.
    """
    factor, marks = request.factor, searcher.state.board.marks
    fit, free = Fit(factor, to_columns(request.forced)), to_mask(request.free, factor.p)
    affordable = min((_WARM_WORK / factor.p) ** (1 / 3), 0.1 * _WARM_WORK / factor.r.size)
    guesses, most = np.full(len(marks), np.inf), min(request.hi, int(affordable))
    if request.scoring is None and most > fit.rank:
        first = fit.rank + 1
        models, rival_rss = fit.climb(free, most - fit.rank, request.nbest - 1 if guessing else 0)
        searcher.offer(to_sets(models))
        guesses[first : fit.rank + 1] = (np.sqrt(rival_rss) + _GUESS_TIES * factor.tolerance) ** 2
    while request.scoring is not None and most > fit.rank:
        before = marks[-1]
        searcher.offer(to_sets(fit.climb(free, min(most - fit.rank, _WARM_STEPS)).models))
        if not marks[-1] < before:
            break
    return guesses


class Sharpener:
    """Drops part of a good model at random and grows it back with swaps, again and again."""

    def __init__(self, request: Request, searcher: Searcher) -> None:
        self._request, self._searcher = request, searcher
        self._turns, self._due = 0, time.perf_counter() + _INTERVAL

    def now_and_then(self) -> None:
        """Take a turn if one is due. They get ever shorter, as the marks have ever less to gain."""
        if time.perf_counter() > self._due:
            self.take_turn(_FIRST_TURN / math.sqrt(self._turns + 1))

    def take_turn(self, seconds: float) -> None:
        request, board, p = self._request, self._searcher.state.board, self._request.factor.p
        free, forced = to_mask(request.free, p), to_columns(request.forced)
        rng, end = np.random.default_rng(self._turns), time.perf_counter() + seconds
        self._turns, self._due = self._turns + 1, end + _INTERVAL
        while (
            request.blocks is None
            and time.perf_counter() < end
            and len(sets := board.sets[held_slots(board)])
        ):
            model = to_mask(from_words(sets[rng.integers(len(sets))]), p) & free
            fit = Fit(request.factor, forced + np.flatnonzero(model & (rng.random(p) < _KEPT)).tolist())
            steps = min(request.hi, len(forced) + int(model.sum()) + 4) - fit.rank
            self._searcher.offer(to_sets(fit.climb(free, max(0, steps)).models))
