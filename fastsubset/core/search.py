"""Runs a subset search: the warm start, then the tree, on as many threads as will gain."""

import math
import time
from collections.abc import Iterator

import numpy as np

from .board import new_board, report
from .crew import Crew
from .effort import Effort, Opening, Watch
from .request import Found, Request, Task
from .searcher import Searcher, new_problem
from .tasks import first_tasks
from .warm import Sharpener, warm_start

SOLO_WORK = 2_000_000  # done before any thread starts: about a millisecond
SOLO_LANES = 256  # with more, even one step may take too long to keep Ctrl-C waiting
WARM_FROM = 20  # columns; a smaller tree costs less than its warm start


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


def _search(request: Request, effort: Effort, guessing: bool = True) -> Found:
    tasks, lanes = first_tasks(request)
    board = new_board(request)
    searcher = Searcher(new_problem(request), board, lanes)
    if effort.seconds < math.inf:  # compile now, so that the time limit is all spent on the search
        searcher.advance(0)
    if request.blocks is not None or lanes < WARM_FROM:
        return _branch_and_bound(request, effort, searcher, tasks, lanes)
    # Guessed marks save fitting models that better ones would displace. But a guess proves nothing,
    # unless the board goes on to set a lower mark itself.
    guesses = warm_start(request, searcher, guessing and effort.seconds == math.inf)
    np.minimum(board.marks, guesses, out=board.marks)
    found = _branch_and_bound(request, effort, searcher, tasks, lanes)
    if ((board.marks < guesses) | (guesses == math.inf)).all():
        return found
    again = _search(request, effort, guessing=False)
    return again._replace(nodes=found.nodes + again.nodes)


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
