"""Runs a search, or many of them, on threads or on a Dask cluster."""

from __future__ import annotations

import math
import multiprocessing.dummy
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from ..arrays import Ints
from ..checks import positive, whole
from ..errors import Argument, InputError
from ..kernels.compiler.jit import NUMBA_THREADS
from ..search.choose import engine_for, greedy_for
from ..search.engine import AnyEngine
from ..search.problem import Problem
from ..search.state import SearchState
from ..search.turns import EARLY_SECONDS
from .checkpoint import Checkpoint
from .progress import Progress
from .schedule import Runner, Schedule
from .threads import QUICK_START, Result, Unit, WorkerPool, map_on_threads

SOLO_WORK = 3_000_000  # done before any thread starts: about a millisecond
_COSTLY_START = 2_000_000  # work; a start that takes so much doubles SOLO_WORK
# Seconds a unit of `map`. Shorter ones are mostly Python, which threads slow down. Longer ones gain as much
# from threads inside the search, and on a pool their steps outside the search would keep Ctrl-C waiting.
POOL_FROM, POOL_TO = 0.001, 0.1
_MOST_THREADS = 1024
_HEAD_START = 1e-8  # seconds of local search for each node that the tree is sure to have: about 1% of it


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
    checkpoint: Any = None  # a path
    keeps_result: bool = False  # whether Ctrl-C ends a search as a time limit does, and sets `interrupted`
    interrupted: bool = False

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Executor:
        """From a verb's `n_jobs`, `time_limit`, `executor`, `progress` and `checkpoint`."""
        limit, client = arguments.get("time_limit"), arguments["executor"]
        seconds = math.inf if limit is None else positive(limit, "time_limit", zero=True)
        if client is not None:
            _check_client(client)
        progress, checkpoint = Progress(arguments["progress"], seconds), arguments.get("checkpoint")
        return cls(_job_count(arguments["n_jobs"]), seconds, client, progress, checkpoint=checkpoint)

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

    def report(self, done: float = 0.0) -> None:
        """`done` is the share of the units."""
        if self.wanted is not None and not self.wanted():
            raise _CalledOffError
        if self.progress is not None:
            self.progress.show_done(done)

    def solve(
        self, problem: Problem, earlier: SearchState | None = None, hints: Ints | None = None
    ) -> SearchState:
        """The best models: proved, unless the search is stopped or the method is greedy.

        It goes on from the checkpoint or an `earlier` state, if any. `hints` are models to try first.
        """
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, problem)
        if problem.method != "exhaustive":
            return greedy_for(problem)(problem)
        if checkpoint is not None and (stored := checkpoint.load()):
            earlier, hints = _further(earlier, *stored)
        if earlier is not None:  # it may have stopped at a perfect fit
            problem = replace(problem, hi=len(earlier.cutoffs) - 1)
        started, seconds = time.perf_counter(), self.seconds
        while True:
            state = self._search(problem, earlier, hints, seconds, checkpoint)
            sets, size, rss = state.incumbents
            if problem.criterion is None or problem.nbest == 1 or rss.all():
                return state
            if (perfect := int(size[rss == 0].min())) == problem.hi:
                return state
            # Models larger than a perfect one are not reported, but may have crowded out some that are.
            problem, earlier, hints = replace(problem, hi=perfect), None, sets[size <= perfect]
            seconds = 0.0 if self.interrupted else self.seconds - (time.perf_counter() - started)

    def _search(
        self,
        problem: Problem,
        earlier: SearchState | None,
        hints: Ints | None,
        seconds: float,
        checkpoint: Checkpoint | None,
    ) -> SearchState:
        """Most searches end within a first slice, on this thread alone."""
        engine = engine_for(problem, seconds if earlier is None else 0.0)
        worker, cost = engine.worker, engine.start_work
        if hints is not None:
            worker.offer(hints)
        if earlier is None:
            start = SearchState(worker.incumbents.proved, subtrees=[engine.whole_tree])
        else:
            engine.absorb(earlier)
            start = replace(earlier, subtrees=engine.fitting(earlier.subtrees))
        if checkpoint is not None:
            checkpoint.save(replace(start, contenders=engine.state([]).contenders))
        engine.begin(seconds < math.inf, seconds == math.inf and earlier is None and checkpoint is None)
        engine.deadline, waiting = time.perf_counter() + seconds, list(start.subtrees)
        if waiting and cost <= QUICK_START:
            waiting += engine.split(waiting.pop())
            worker.start(waiting.pop())
            worker.advance(int(SOLO_WORK * (1 + cost / _COSTLY_START)))
        if not (waiting or worker.held or checkpoint or engine.guessed_wrong):
            return engine.finish([], start.nodes + worker.nodes)
        engine.improve(min(EARLY_SECONDS, seconds / 2, _HEAD_START * engine.sure_nodes(engine.whole_tree)))
        with self._runner(engine) as runner, self._deferring_ctrl_c(engine):
            state = Schedule(engine, runner, start, waiting, checkpoint, partial(self._watch, problem)).run()
            if checkpoint is not None:
                checkpoint.save(state)
            return replace(engine.finish(state.subtrees, state.nodes), bounds=state.bounds, pace=state.pace)

    def _runner(self, engine: AnyEngine) -> AbstractContextManager[Runner]:
        if self.client is None:
            return nullcontext(WorkerPool(engine, self.threads))
        from .cluster import cluster_runner

        return cluster_runner(self.client, engine)

    def _watch(self, problem: Problem, schedule: Schedule) -> None:
        self.report()
        if self.progress is not None:
            self.progress.show_search(problem, schedule)

    @contextmanager
    def _deferring_ctrl_c(self, engine: AnyEngine) -> Iterator[None]:
        """An exception could come between any two steps, and lose a subtree. So Ctrl-C only ends the time."""

        def stop(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one raises at once
            self.interrupted, engine.deadline = True, -math.inf

        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if not (self.keeps_result and usual and threading.current_thread() is threading.main_thread()):
            yield
            return
        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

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


def _further(own: SearchState | None, stored: SearchState, models: Ints) -> tuple[SearchState, Ints]:
    """Whichever of two states of one search has come further, and the models to add to it."""
    if own is None:
        return stored, models
    if (not own.subtrees, own.nodes) >= (not stored.subtrees, stored.nodes):
        return own, models
    return stored, np.vstack([models, own.contenders.sets.reshape(-1, models.shape[1])])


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
