"""Runs one search for each fold or resample."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from ..core.search import Effort, Progress
from ..errors import InputError
from ..subsets.options import thread_count
from ..subsets.progress import Bar

Unit = TypeVar("Unit")
Result = TypeVar("Result")


# Seconds a unit. Shorter ones are mostly Python, which threads slow down. Longer ones gain as much from
# threads inside the search, and on a pool their steps outside the search would keep Ctrl-C waiting.
POOL_FROM, POOL_TO = 0.001, 0.1
_WAIT_SECONDS = 0.1


class _CalledOffError(Exception):
    """Ends a search on a pool's thread."""


class Repeater:
    """Maps a function over folds or resamples. Its threads live for one call."""

    def __init__(self, n_jobs: Any, progress: bool | str) -> None:
        self.bar = Bar(progress)
        self.threads = thread_count(n_jobs)

    def map(self, work: Callable[[Unit, Effort], Result], units: Iterable[Unit], count: int) -> list[Result]:
        """The results for `count` units, in order. `work` and the units can be pickled."""
        results: list[Result] = []

        def report(search: Progress) -> None:
            self.bar(Progress((len(results) + search.done) / count, search.nodes))

        def keep(result: Result) -> None:
            results.append(result)
            report(Progress(0.0, 0))

        waiting, quickest = iter(units), math.inf
        for unit in waiting:
            started = time.perf_counter()
            keep(work(unit, Effort(self.threads, report=report)))
            quickest = min(quickest, time.perf_counter() - started)
            if self.threads > 1 and POOL_FROM < quickest < POOL_TO:
                self._on_pool(work, waiting, keep)
        return results

    def _on_pool(
        self, work: Callable[[Unit, Effort], Result], units: Iterable[Unit], keep: Callable[[Result], None]
    ) -> None:
        """One thread a unit. Only a few units wait at a time, since each may hold large factors."""
        called_off = threading.Event()

        def check(_: Progress) -> None:
            if called_off.is_set():
                raise _CalledOffError

        pool, pending = ThreadPoolExecutor(self.threads, "fastsubset"), deque[Future[Result]]()
        try:
            for unit in units:
                pending.append(pool.submit(work, unit, Effort(report=check)))
                if len(pending) > 4 * self.threads:
                    keep(_awaited(pending.popleft()))
            for future in pending:
                keep(_awaited(future))
        finally:
            called_off.set()
            pool.shutdown(cancel_futures=True)


def _awaited(future: Future[Result]) -> Result:
    """Waits in short spells, because Windows lets no Ctrl-C into an endless one."""
    while not future.done():
        wait([future], _WAIT_SECONDS)
    return future.result()


def generator(random_state: Any) -> np.random.Generator:
    """From None, a seed, or either kind of NumPy generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            f"random_state must be a whole number from 0 up or a NumPy generator, not {random_state!r}."
        ) from None
