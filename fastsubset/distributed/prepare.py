"""What lets many workers start at once: many subtrees of like size."""

import bisect
import time

from ..core.request import Task
from ..core.searcher import Searcher

_DIVE_WORK = 5_000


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
