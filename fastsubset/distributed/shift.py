"""A worker's part in a search: some subtrees, for a bounded time. It keeps nothing between jobs."""

import operator
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..core.board import held_slots, new_board
from ..core.crew import Crew
from ..core.request import Request, Task
from ..core.search import SOLO_LANES
from ..core.searcher import Searcher, new_problem
from ..kernels.search.state import RUN
from .prepare import cut_up, give_up_all

_CUTTING_SHARE = 0.05  # of a shift's time, at most


class Brief(NamedTuple):
    """What every shift of a search shares."""

    request: Request
    lanes: int
    bounding: bool  # whether floors are wanted


class Shift(NamedTuple):
    tasks: list[Task]  # to be taken in this order
    marks: Floats
    seconds: float
    pieces: int  # how many to cut the unfinished task into


class Outcome(NamedTuple):
    sets: Ints  # every model on the worker's board, ties unbroken
    size: Ints
    rss: Floats
    started: int  # how many of the tasks
    left: list[Task]  # of the last one started
    floors: Floats | None  # by size, under all of `left`
    nodes: int


class _Solo(Crew):
    @property
    def spilled(self) -> list[Task]:
        """The nodes that a full stack gave up."""
        return self._queue


def work_shift(brief: Brief, shift: Shift, wanted: Callable[[], bool]) -> Outcome:
    request, tasks = brief.request, iter(shift.tasks)
    board = new_board(request)
    board.marks[:] = shift.marks
    searcher = Searcher(new_problem(request), board, brief.lanes)
    searcher.start(next(tasks))
    crew, end = _Solo(searcher, tasks, 1), time.perf_counter() + shift.seconds
    crew.run(  # however short the shift, it gets past one node
        lambda: wanted() and (time.perf_counter() < end or not crew.nodes), join_in=brief.lanes <= SOLO_LANES
    )
    floors = np.full(request.hi + 1, np.inf) if brief.bounding else None
    if floors is not None:
        searcher.lower_floors(floors)
        for task in crew.spilled:
            task.lower_floors(floors)
    left = crew.spilled + give_up_all(searcher)
    if brief.lanes <= SOLO_LANES:
        searcher.state.problem.signal[0] = RUN
        left = cut_up(searcher, left, shift.pieces, _CUTTING_SHARE * shift.seconds)
    held = held_slots(board)
    entries, started = board.entries[held], len(shift.tasks) - operator.length_hint(tasks)
    return Outcome(board.sets[held], entries["size"], entries["rss"], started, left, floors, crew.nodes)
