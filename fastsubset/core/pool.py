"""Separate pieces of work on threads that live for one call."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from .effort import REPORT_SECONDS

Unit = TypeVar("Unit")
Result = TypeVar("Result")

_WAITING_A_THREAD = 4  # few, since a unit may hold large factors


def map_on_threads(
    work: Callable[[Unit], Result],
    units: Iterable[Unit],
    threads: int,
    watch: Callable[[int], None],
    call_off: Callable[[], None],
) -> list[Result]:
    """Each unit's result, in order. `watch` is told often how many there are so far.

    `call_off` must make the work that is running end soon, so that an error or Ctrl-C need not wait for it.
    """
    results: list[Result] = []
    unstarted, pending = iter(units), deque[Future[Result]]()
    pool, due = ThreadPoolExecutor(threads, "fastsubset"), time.perf_counter() + REPORT_SECONDS
    try:
        while True:
            room = _WAITING_A_THREAD * threads - len(pending)
            pending.extend(pool.submit(work, unit) for unit in islice(unstarted, room))
            if not pending:
                return results
            wait(list(islice(pending, threads)), REPORT_SECONDS)  # on Windows, an endless wait blocks Ctrl-C
            while pending and pending[0].done():
                results.append(pending.popleft().result())
            if (now := time.perf_counter()) >= due:
                due = now + REPORT_SECONDS
                watch(len(results))
    finally:
        call_off()
        pool.shutdown(cancel_futures=True)
