"""What lets many workers start at once: good marks, and many subtrees of like size."""

import bisect
import time

import numpy as np

from ..arrays import Ints
from ..core.fit import Fit
from ..core.request import Request, Task, from_words, to_mask, to_sets
from ..core.searcher import Searcher
from ..kernels.search.state import Board

_DIVE_WORK = 5_000
_KEPT = 0.6  # of a model's columns


def bulk(task: Task) -> float:
    """Ranks subtrees by cost. The number of open sizes is the best simple guide to that."""
    return task.hi - task.lo + task.free.bit_count() / 4096


def cut_up(searcher: Searcher, tasks: list[Task], count: int, seconds: float) -> list[Task]:
    """Split the largest subtree, again and again, until there are so many or the time is up."""
    pieces, end = sorted(tasks, key=bulk), time.perf_counter() + seconds
    while 0 < len(pieces) < count and time.perf_counter() < end:
        searcher.start(pieces.pop())
        searcher.advance(1)  # starting on a subtree would use up the dive's budget
        searcher.advance(_DIVE_WORK)
        for task in give_up_all(searcher):
            bisect.insort(pieces, task, key=bulk)
    return pieces


def give_up_all(searcher: Searcher) -> list[Task]:
    return [task for task in searcher.give_up(len(searcher.open_levels)) if task.lo <= task.hi]


def held_slots(board: Board) -> tuple[Ints, Ints]:
    """An index of every model on a board, with ties unbroken."""
    lists, places = np.nonzero(np.arange(board.order.shape[1]) < board.counts[:, None])
    return lists, board.order[lists, places]


def sharpen(request: Request, searcher: Searcher, rng: np.random.Generator, seconds: float) -> None:
    """Lower the marks by local search: drop part of a good model at random, and grow it back with swaps.

    One thread soon finds better models as it goes, but many would all begin with the poor marks.
    """
    board, p = searcher.state.board, request.factor.p
    free, forced = to_mask(request.free, p), np.flatnonzero(to_mask(request.forced, p)).tolist()
    end = time.perf_counter() + seconds
    while time.perf_counter() < end and len(sets := board.sets[held_slots(board)]):
        model = to_mask(from_words(sets[rng.integers(len(sets))]), p) & free
        fit = Fit(request.factor, forced + np.flatnonzero(model & (rng.random(p) < _KEPT)).tolist())
        steps = min(request.hi, len(forced) + int(model.sum()) + 2) - fit.rank
        searcher.offer(to_sets(fit.climb(free, max(0, steps))))
