"""Runs one search for each fold or resample."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from ..core.search import Effort, Progress, while_wanted
from ..errors import InputError
from ..subsets.progress import Runner

Unit = TypeVar("Unit")
Result = TypeVar("Result")


# Seconds a unit. Shorter ones are mostly Python, which threads slow down. Longer ones gain as much from
# threads inside the search, and on a pool their steps outside the search would keep Ctrl-C waiting.
POOL_FROM, POOL_TO = 0.001, 0.1
_WAIT_SECONDS = 0.1


class Repeater(Runner):
    """Maps a function over folds or resamples. Its threads live for one call."""

    def map(self, work: Callable[[Unit, Effort], Result], units: Iterable[Unit], count: int) -> list[Result]:
        """The results for `count` units, in order. `work` and the units can be pickled."""
        waiting, threads = iter(units), self.effort.threads
        if self.client is not None:
            from ..distributed import in_batches

            def cut(start: int, stop: int) -> list[Unit]:
                return list(islice(waiting, stop - start))

            return list(chain(*in_batches(self.client, partial(_each, work), cut, count, self.bar)))
        results: list[Result] = []

        def report(search: Progress) -> None:
            self.bar(Progress(len(results) / count, search.nodes))

        def keep(result: Result) -> None:
            results.append(result)
            report(Progress(0.0, 0))

        quickest = math.inf
        for unit in waiting:
            started = time.perf_counter()
            keep(work(unit, Effort(threads, report=report)))
            quickest = min(quickest, time.perf_counter() - started)
            if threads > 1 and POOL_FROM < quickest < POOL_TO:
                self._on_pool(work, waiting, keep)
        return results

    def _on_pool(
        self, work: Callable[[Unit, Effort], Result], units: Iterable[Unit], keep: Callable[[Result], None]
    ) -> None:
        """One thread a unit. Only a few units wait at a time, since each may hold large factors."""
        called_off, threads = threading.Event(), self.effort.threads
        effort = while_wanted(lambda: not called_off.is_set())
        pool, pending = ThreadPoolExecutor(threads, "fastsubset"), deque[Future[Result]]()
        try:
            for unit in units:
                pending.append(pool.submit(work, unit, effort))
                if len(pending) > 4 * threads:
                    keep(_awaited(pending.popleft()))
            for future in pending:
                keep(_awaited(future))
        finally:
            called_off.set()
            pool.shutdown(cancel_futures=True)


def _each(work: Callable[[Unit, Effort], Result], units: list[Unit], effort: Effort) -> list[Result]:
    """A batch, on a worker. A search too short to report could not otherwise be called off."""
    results = []
    for unit in units:
        if effort.report is not None:
            effort.report(Progress(0.0, 0))
        results.append(work(unit, effort))
    return results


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
