"""Runs a subset search: the warm start, then the tree, on as many threads as will gain."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..kernels.jit import CORES
from .board import new_board, report
from .crew import Crew
from .fit import Fit
from .greedy import Greedy
from .request import Found, Request, to_mask, to_sets
from .searcher import Searcher, new_problem
from .tasks import first_tasks

SOLO_WORK = 500_000  # done before any thread starts: about a fifth of a millisecond
SOLO_LANES = 256  # with more, even one step may take too long to keep Ctrl-C waiting
WARM_FROM = 20  # columns; a smaller tree costs less than its warm start
_WARM_WORK = 1e9  # multiplications
_HIRING_SECONDS = 0.0002  # between one thread's start and the next, after the second
REPORT_SECONDS = 0.1


class Progress(NamedTuple):
    done: float  # a rough share
    nodes: int


class Effort(NamedTuple):
    threads: int = 1
    seconds: float = math.inf
    report: Callable[[Progress], None] | None = None


def default_threads() -> int:
    """The cores available. A pool's worker gets one, unless its pool says how many, as joblib does."""
    in_pool = multiprocessing.parent_process() is not None and "NUMBA_NUM_THREADS" not in os.environ
    return 1 if in_pool else CORES


def exact_search(
    request: Request, effort: Effort, run: Callable[[Request, Effort], Found] | None = None
) -> Found:
    """The best models, proved unless time runs out. `run` searches a request somewhere other than here."""
    started = time.perf_counter()
    found = (run or _search_here)(request, effort)
    if request.scoring is None or request.nbest == 1 or found.rss.all():
        return found
    # Models larger than a perfect one are not reported, but may have crowded out some that are.
    smallest = int(found.size[found.rss == 0].min())
    if smallest == request.hi:
        return found
    left = effort.seconds - (time.perf_counter() - started)
    return exact_search(request._replace(hi=smallest), effort._replace(seconds=left), run)


def greedy_search(request: Request, method: str) -> Found:
    """The best of the models that a greedy method looks at."""
    board = new_board(request)
    searcher = Searcher(new_problem(request), board, 0)
    for model in getattr(Greedy(request), method)():
        searcher.offer(to_sets(model[None]))
    return report(request, board)


def warm_start(request: Request) -> Ints:
    """Good models of single columns, one a size, by sequential replacement."""
    factor = request.factor
    fit = Fit(factor, np.flatnonzero(to_mask(request.forced, factor.p)).tolist())
    affordable = min((_WARM_WORK / factor.p) ** (1 / 3), 0.1 * _WARM_WORK / factor.r.size)
    steps = max(0, min(request.hi, int(affordable)) - fit.rank)
    return to_sets(fit.climb(to_mask(request.free, factor.p), steps))


def _search_here(request: Request, effort: Effort) -> Found:
    tasks, lanes = first_tasks(request)
    problem, board = new_problem(request), new_board(request)
    searcher = Searcher(problem, board, lanes)
    if effort.seconds < math.inf:  # compile now, so that the time limit is all spent on the search
        searcher.advance(0)
        searcher.lower_floors(board.marks)
    warm = request.blocks is None and lanes >= WARM_FROM
    if warm and request.scoring is None:
        searcher.offer(warm_start(request))
    deadline = time.perf_counter() + effort.seconds
    searcher.start(first := next(tasks))
    if first.free != request.free or lanes > SOLO_LANES or searcher.advance(SOLO_WORK):
        if warm and request.scoring is not None:  # by now, the large sizes are usually closed
            searcher.offer(warm_start(request._replace(hi=searcher.largest_size)))
        crew = Crew(searcher, tasks, lambda: Searcher(problem, board, lanes))
        _supervise(crew, effort, deadline)
        floors = np.full(request.hi + 1, np.inf)
        return report(request, board, floors if crew.lower_floors(floors) else None, crew.nodes)
    return report(request, board, None, searcher.nodes)


def _supervise(crew: Crew, effort: Effort, deadline: float) -> None:
    """Wait in Python while the threads work, which is what lets Ctrl-C through at once."""
    try:
        while len(crew) < effort.threads and (len(crew) < 2 or not crew.finished.wait(_HIRING_SECONDS)):
            crew.hire()
        while (left := deadline - time.perf_counter()) > 0 and not crew.finished.wait(
            min(left, REPORT_SECONDS)
        ):
            if effort.report is not None:
                effort.report(Progress(crew.done, crew.nodes))
    finally:
        crew.stop()
