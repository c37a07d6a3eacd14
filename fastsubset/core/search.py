"""Runs a subset search: the warm start, then the tree, on as many threads as will gain."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.jit import CORES
from .board import new_board, report
from .crew import Crew
from .greedy import Greedy
from .request import Found, Request, Task, to_sets
from .searcher import Searcher, new_problem
from .tasks import first_tasks
from .warm import Sharpener, warm_start

SOLO_WORK = 2_000_000  # done before any thread starts: about a millisecond
SOLO_LANES = 256  # with more, even one step may take too long to keep Ctrl-C waiting
WARM_FROM = 20  # columns; a smaller tree costs less than its warm start
REPORT_SECONDS = 0.1


class Progress(NamedTuple):
    done: float  # the share of a job's searches that are over; how much is left of one cannot be told
    nodes: int


class Opening(NamedTuple):
    """A search that its first slice did not finish."""

    request: Request
    searcher: Searcher  # with the board, and the rest of the first task
    tasks: Iterator[Task]  # the others
    lanes: int
    deadline: float  # by `time.perf_counter`


class Effort(NamedTuple):
    threads: int = 1
    seconds: float = math.inf
    report: Callable[[Progress], None] | None = None
    finish: Callable[[Opening, "Effort"], Found] | None = None  # somewhere other than on threads here


class _CalledOffError(Exception):
    """Ends a search whose result nobody waits for."""


def while_wanted(wanted: Callable[[], bool]) -> Effort:
    """For one of many searches: one thread, which raises at its next report once it is not wanted."""

    def check(_: Progress) -> None:
        if not wanted():
            raise _CalledOffError

    return Effort(report=check)


def default_threads() -> int:
    """The cores available. A pool's worker gets one, unless its pool says how many, as joblib does."""
    in_pool = multiprocessing.parent_process() is not None and "NUMBA_NUM_THREADS" not in os.environ
    return 1 if in_pool else CORES


def exact_search(request: Request, effort: Effort) -> Found:
    """The best models, proved unless time runs out."""
    started = time.perf_counter()
    found = _search(request, effort)
    if request.scoring is None or request.nbest == 1 or found.rss.all():
        return found
    # Models larger than a perfect one are not reported, but may have crowded out some that are.
    smallest = int(found.size[found.rss == 0].min())
    if smallest == request.hi:
        return found
    left = effort.seconds - (time.perf_counter() - started)
    return exact_search(request._replace(hi=smallest), effort._replace(seconds=left))


def greedy_search(request: Request, method: str) -> Found:
    """The best of the models that a greedy method looks at."""
    board = new_board(request)
    searcher = Searcher(new_problem(request), board, 0)
    for model in getattr(Greedy(request), method)():
        searcher.offer(to_sets(model[None]))
    return report(request, board)


def _search(request: Request, effort: Effort, guessing: bool = True) -> Found:
    """A guessed mark saves fitting models that better ones would displace. It proves nothing unless the
    board then sets a lower mark itself, so if one is left standing, search again without."""
    tasks, lanes = first_tasks(request)
    board = new_board(request)
    searcher = Searcher(new_problem(request), board, lanes)
    if effort.seconds < math.inf:  # compile now, so that the time limit is all spent on the search
        searcher.advance(0)
    guesses = warm_start(request, searcher) if request.blocks is None and lanes >= WARM_FROM else None
    if guesses is None or not guessing or request.nbest == 1 or effort.seconds < math.inf:
        return _branch_and_bound(request, effort, searcher, tasks, lanes)
    np.minimum(board.marks, guesses, out=board.marks)
    found = _branch_and_bound(request, effort, searcher, tasks, lanes)
    borne_out = (board.marks < guesses) | (guesses == math.inf)
    return found if borne_out.all() else _search(request, effort, guessing=False)


def _branch_and_bound(
    request: Request, effort: Effort, searcher: Searcher, tasks: Iterator[Task], lanes: int
) -> Found:
    deadline = time.perf_counter() + effort.seconds
    searcher.start(first := next(tasks))
    solo_work = int(SOLO_WORK * (1 + (lanes / 80) ** 3))  # with room for the first refresh
    if lanes <= SOLO_LANES and not searcher.advance(solo_work) and first.free == request.free:
        return report(request, searcher.state.board, None, searcher.nodes)
    opening = Opening(request, searcher, tasks, lanes, deadline)
    return (effort.finish or _finish_on_threads)(opening, effort)


def _finish_on_threads(opening: Opening, effort: Effort) -> Found:
    request, board = opening.request, opening.searcher.state.board
    crew = Crew(opening.searcher, opening.tasks, effort.threads)
    watch, join_in = Watch(lambda: crew.nodes, effort, opening.deadline), opening.lanes <= SOLO_LANES
    sharpener = Sharpener(request, opening.searcher)

    def between_slices() -> bool:
        if join_in:
            sharpener.now_and_then()
        return watch.carry_on()

    crew.run(between_slices, join_in)
    floors = np.full(request.hi + 1, np.inf)
    return report(request, board, floors if crew.lower_floors(floors) else None, crew.nodes)


class Watch:
    """Keeps the time, and reports progress."""

    def __init__(self, nodes: Callable[[], int], effort: Effort, deadline: float) -> None:
        self._nodes, self._report, self._deadline = nodes, effort.report, deadline
        self._due = time.perf_counter() + REPORT_SECONDS

    def carry_on(self) -> bool:
        now = time.perf_counter()
        if now > self._due and self._report is not None:
            self._due = now + REPORT_SECONDS
            self._report(Progress(0.0, self._nodes()))
        return now < self._deadline
