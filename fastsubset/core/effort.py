"""What a search may spend, in threads and time, and how it is watched."""

import math
import multiprocessing.dummy
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..kernels.jit import CORES
from .request import Found, Request, Task
from .searcher import Searcher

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
    pooled_process = multiprocessing.parent_process() is not None and "NUMBA_NUM_THREADS" not in os.environ
    pooled_thread = isinstance(threading.current_thread(), multiprocessing.dummy.DummyProcess)
    return 1 if pooled_process or pooled_thread else CORES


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
