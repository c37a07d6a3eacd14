"""Runs a search, or many of them, on threads or on a Dask cluster."""

from __future__ import annotations

import math
import multiprocessing.dummy
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from ..checks import positive, whole
from ..errors import Argument, InputError
from ..kernels.compiler.jit import NUMBA_THREADS
from ..search.choose import engine_for
from ..search.engine import AnyEngine
from ..search.greedy import greedy_search
from ..search.problem import Problem
from ..search.state import SearchState, Subtree
from .progress import Progress
from .threads import QUICK_START, Result, Unit, WorkerPool, map_on_threads

SOLO_WORK = 2_000_000  # done before any thread starts: about a millisecond
_COSTLY_START = 2_000_000  # work; a start that takes so much doubles SOLO_WORK
# Seconds a unit of `map`. Shorter ones are mostly Python, which threads slow down. Longer ones gain as much
# from threads inside the search, and on a pool their steps outside the search would keep Ctrl-C waiting.
POOL_FROM, POOL_TO = 0.001, 0.1
_MOST_THREADS = 1024


class _CalledOffError(Exception):
    """Ends a search whose result nobody waits for."""


@dataclass(slots=True)
class Executor:
    """What a job may spend, in threads or workers and in time, and how it is watched."""

    n_jobs: int = 1  # as in scikit-learn, -1 is every core and -2 all but one
    seconds: float = math.inf  # for each search
    client: Any = None  # Dask's
    progress: Progress | None = None
    wanted: Callable[[], bool] | None = None  # for one of many searches: false once it is called off

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Executor:
        """From a verb's `n_jobs`, `time_limit`, `executor` and `progress`."""
        limit, client = arguments.get("time_limit"), arguments["executor"]
        seconds = math.inf if limit is None else positive(limit, "time_limit", zero=True)
        if client is not None:
            _check_client(client)
        return cls(_job_count(arguments["n_jobs"]), seconds, client, Progress(arguments["progress"], seconds))

    def __enter__(self) -> Executor:
        return self

    def __exit__(self, *_: object) -> None:
        if self.progress is not None:
            self.progress.close()

    @property
    def threads(self) -> int:
        """Counted only when asked for, so that a search too small for threads need not import joblib."""
        if self.n_jobs > 0:
            return self.n_jobs
        from joblib import cpu_count  # which heeds the process's affinity and a container's quota

        return max(1, int(cpu_count()) + 1 + self.n_jobs)

    def count(self, total: int, name: str) -> None:
        """From now on, show progress in these units."""
        if self.progress is not None:
            self.progress.count(total, name)

    def report(self, nodes: int = 0, done: float = 0.0) -> None:
        if self.wanted is not None and not self.wanted():
            raise _CalledOffError
        if self.progress is not None:
            self.progress.update(nodes, done)

    def solve(self, problem: Problem) -> SearchState:
        """The best models: proved, unless time runs out or the method is greedy."""
        if problem.method != "exhaustive":
            return greedy_search(problem)
        started, state = time.perf_counter(), self._search(problem, guessing=self.seconds == math.inf)
        _, size, rss = state.incumbents
        if problem.criterion is None or problem.nbest == 1 or rss.all() or size[rss == 0].min() == problem.hi:
            return state
        # Models larger than a perfect one are not reported, but may have crowded out some that are.
        rest = replace(self, seconds=self.seconds - (time.perf_counter() - started))
        return rest.solve(replace(problem, hi=int(size[rss == 0].min())))

    def _search(self, problem: Problem, guessing: bool) -> SearchState:
        """Most searches end within a first slice, on this thread alone."""
        engine = engine_for(problem)
        engine.begin(self.seconds < math.inf, guessing)
        engine.deadline = time.perf_counter() + self.seconds
        (*subtrees, first), worker, start = engine.split(engine.whole_tree), engine.worker, engine.start_work
        worker.start(first)
        if start <= QUICK_START:
            worker.advance(int(SOLO_WORK * (1 + start / _COSTLY_START)))
        nodes = worker.nodes
        if subtrees or worker.held:
            engine.improve(0.0)
            subtrees, nodes = self._share(engine, subtrees)
        if (guesses := engine.guesses) is not None and (
            (worker.incumbents.proved >= guesses) & (guesses < math.inf)
        ).any():
            again = self._search(problem, guessing=False)
            return replace(again, nodes=nodes + again.nodes)
        return engine.finish(subtrees, nodes)

    def _share(self, engine: AnyEngine, subtrees: list[Subtree]) -> tuple[list[Subtree], int]:
        """Go on, on threads or the cluster. Returns the subtrees that are left, and the nodes visited."""
        if self.client is not None:
            from .cluster import search_on_cluster

            return search_on_cluster(self.client, engine, subtrees, self.report)
        pool = WorkerPool(engine, subtrees, self.threads)

        def carry_on() -> bool:
            engine.improve()
            self.report(pool.nodes)
            return time.perf_counter() < engine.deadline

        return pool.run(carry_on, bounded=True), pool.nodes

    def map(
        self, work: Callable[[Unit, Executor], Result], units: Iterable[Unit], count: int
    ) -> list[Result]:
        """The results for `count` folds or resamples, in order. `work` and the units can be pickled."""
        waiting = iter(units)
        if self.client is not None:
            batches = self.map_batches(
                partial(_each, work), lambda some: list(islice(waiting, len(some))), count
            )
            return list(chain(*batches))
        results: list[Result] = []
        threads, quickest, called_off = self.threads, math.inf, threading.Event()
        in_turn, alone = (
            replace(self, n_jobs=threads),
            Executor(seconds=self.seconds, wanted=lambda: not called_off.is_set()),
        )

        def watch(on_pool: int) -> None:
            self.report(done=(len(results) + on_pool) / count)

        for unit in waiting:
            started = time.perf_counter()
            results.append(work(unit, in_turn))
            quickest = min(quickest, time.perf_counter() - started)
            if threads > 1 and POOL_FROM < quickest < POOL_TO:
                results += map_on_threads(
                    lambda unit: work(unit, alone), waiting, threads, watch, called_off.set
                )
            watch(0)
        return results

    def map_batches(
        self, work: Callable[[Unit, Executor], Result], cut: Callable[[range], Unit], count: int
    ) -> list[Result]:
        """On the cluster: each batch's result, in order. `cut` makes a batch of the next of `count` units."""
        from .cluster import in_batches

        return in_batches(self.client, partial(_while_wanted, work, self.seconds), cut, count, self.report)


def _while_wanted(
    work: Callable[[Unit, Executor], Result], seconds: float, batch: Unit, wanted: Callable[[], bool]
) -> Result:
    return work(batch, Executor(seconds=seconds, wanted=wanted))


def _each(work: Callable[[Unit, Executor], Result], units: list[Unit], executor: Executor) -> list[Result]:
    """A batch, on a worker. A search too short to report could not otherwise be called off."""
    results = []
    for unit in units:
        executor.report()
        results.append(work(unit, executor))
    return results


def default_jobs() -> int:
    """Every core. A pool's worker gets one, unless its pool says how many, as joblib does."""
    if isinstance(threading.current_thread(), multiprocessing.dummy.DummyProcess):
        return 1
    if "NUMBA_NUM_THREADS" in os.environ:
        return NUMBA_THREADS
    return -1 if multiprocessing.parent_process() is None else 1


def _job_count(n_jobs: Any) -> int:
    count = default_jobs() if n_jobs is None else whole(n_jobs, "n_jobs", -_MOST_THREADS, _MOST_THREADS)
    if count == 0:
        raise InputError(Argument("n_jobs"), " must not be 0.")
    return count


def _check_client(executor: Any) -> None:
    """Whoever has a client has imported Dask, which need not even be installed otherwise."""
    client_class: Any = getattr(sys.modules.get("distributed"), "Client", ())
    if not isinstance(executor, client_class):
        raise InputError(
            f"executor must be a dask.distributed.Client, not a {type(executor).__name__}."
            " For a cluster or an address, give Client(it). For threads, use n_jobs."
        )
    if executor.asynchronous:
        raise InputError("executor must be a client that was made without asynchronous=True.")
    if executor.status == "closed":
        raise InputError("executor is a client that has been closed.")
