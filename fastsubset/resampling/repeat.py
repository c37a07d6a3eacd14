"""Runs one search for each fold or resample."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from ..core.effort import Effort, Progress, while_wanted
from ..core.pool import map_on_threads
from ..errors import InputError
from ..subsets.progress import Runner

Unit = TypeVar("Unit")
Result = TypeVar("Result")


# Seconds a unit. Shorter ones are mostly Python, which threads slow down. Longer ones gain as much from
# threads inside the search, and on a pool their steps outside the search would keep Ctrl-C waiting.
POOL_FROM, POOL_TO = 0.001, 0.1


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

        def watch(on_pool: int) -> None:
            self.bar(Progress((len(results) + on_pool) / count, 0))

        in_turn, quickest = Effort(threads, report=lambda _: watch(0)), math.inf
        for unit in waiting:
            started = time.perf_counter()
            results.append(work(unit, in_turn))
            quickest = min(quickest, time.perf_counter() - started)
            if threads > 1 and POOL_FROM < quickest < POOL_TO:
                results.extend(_side_by_side(work, waiting, threads, watch))
            watch(0)
        return results


def _side_by_side(
    work: Callable[[Unit, Effort], Result], units: Iterable[Unit], threads: int, watch: Callable[[int], None]
) -> list[Result]:
    """One thread a unit."""
    called_off = threading.Event()
    effort = while_wanted(lambda: not called_off.is_set())
    return map_on_threads(lambda unit: work(unit, effort), units, threads, watch, called_off.set)


def _each(work: Callable[[Unit, Effort], Result], units: list[Unit], effort: Effort) -> list[Result]:
    """A batch, on a worker. A search too short to report could not otherwise be called off."""
    results = []
    for unit in units:
        if effort.report is not None:
            effort.report(Progress(0.0, 0))
        results.append(work(unit, effort))
    return results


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
