"""Good marks by local search among single columns. The better the marks, the smaller the tree."""

import time

import numpy as np

from .board import held_slots
from .fit import Fit
from .request import Request, from_words, to_mask, to_sets
from .searcher import Searcher

_WARM_STEPS = 6
_WARM_WORK = 1e9  # multiplications
_KEPT = 0.6  # of a model's columns


def warm_start(request: Request, searcher: Searcher) -> None:
    """Set good marks by sequential replacement. Under a criterion, stop once larger models no longer gain."""
    factor, marks = request.factor, searcher.state.board.marks
    fit, free = (
        Fit(factor, np.flatnonzero(to_mask(request.forced, factor.p)).tolist()),
        to_mask(request.free, factor.p),
    )
    affordable = min((_WARM_WORK / factor.p) ** (1 / 3), 0.1 * _WARM_WORK / factor.r.size)
    while (steps := min(request.hi, int(affordable)) - fit.rank) > 0:
        before = marks[-1]
        searcher.offer(
            to_sets(fit.climb(free, steps if request.scoring is None else min(steps, _WARM_STEPS)))
        )
        if request.scoring is None or not marks[-1] < before:
            return


def sharpen(request: Request, searcher: Searcher, rng: np.random.Generator, seconds: float) -> None:
    """Drop part of a good model at random and grow it back with swaps, again and again."""
    board, p = searcher.state.board, request.factor.p
    free, forced = to_mask(request.free, p), np.flatnonzero(to_mask(request.forced, p)).tolist()
    end = time.perf_counter() + seconds
    while time.perf_counter() < end and len(sets := board.sets[held_slots(board)]):
        model = to_mask(from_words(sets[rng.integers(len(sets))]), p) & free
        fit = Fit(request.factor, forced + np.flatnonzero(model & (rng.random(p) < _KEPT)).tolist())
        steps = min(request.hi, len(forced) + int(model.sum()) + 4) - fit.rank
        searcher.offer(to_sets(fit.climb(free, max(0, steps))))
