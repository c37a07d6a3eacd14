"""Threads that live for one call: those that share one search, and those that each take their own."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from ..kernels.tree.state import RUN, SHARE, STOP
from ..search.engine import AnyEngine, Worker
from ..search.state import Subtree

Unit = TypeVar("Unit")
Result = TypeVar("Result")

QUICK_START = (
    22_000_000  # work; an engine with a costlier start would keep Ctrl-C waiting on the caller's thread
)
SECONDS_A_WORK = 5e-10
_SLICE = 10_000_000  # work between returns to Python: a few milliseconds
_WAIT_SECONDS = 0.02
_SHORTEST_RUN, _STARTS_A_RUN = 0.005, 8  # seconds; times the cost of starting on a subtree
_WAITING_A_THREAD = 4  # units; few, since each may hold large arrays


class WorkerPool:
    """A `Runner`. An idle thread raises the SHARE signal, and a busy one then gives up its largest subtree.

    Each new thread starts the next when it first gets work, so a short search never starts many.
    """

    def __init__(self, engine: AnyEngine, threads: int) -> None:
        self._engine, self.threads, self._signal = engine, threads, engine.signal
        self.shortest = max(_SHORTEST_RUN, _STARTS_A_RUN * SECONDS_A_WORK * engine.start_work)
        self._made = [engine.worker]
        self._workers: list[Worker] = []  # those that this run has called on
        self._queue: list[Subtree] = []  # taken from the end
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    @property
    def nodes(self) -> int:
        return sum(worker.nodes for worker in self._made)

    def run(self, subtrees: Iterable[Subtree], tend: Callable[[], float], bounded: bool) -> list[Subtree]:
        """Only this thread calls `tend`."""
        self._queue, self._workers, self._threads = list(subtrees), self._made[:1], []

        def carry_on() -> bool:
            return tend() > 0

        try:
            if self._engine.start_work <= QUICK_START:
                self._work(self._workers[0], carry_on)
            else:
                self._start(self._workers[0])
                while not self._stopped and carry_on():
                    with self._changed:
                        self._changed.wait_for(lambda: self._stopped, _WAIT_SECONDS)
        finally:
            self._stop()
            for thread in self._threads:
                if thread.is_alive():
                    thread.join()
        if self._error is not None:
            raise self._error
        self._signal[0] = RUN
        return self._queue + [
            tree for worker in self._workers for tree in worker.give_up(worker.held, bounded)
        ]

    @property
    def _stopped(self) -> bool:
        return bool(self._signal[0] == STOP)

    def _stop(self) -> None:
        with self._changed:
            self._signal[0] = STOP
            self._changed.notify_all()

    def _start(self, worker: Worker) -> None:
        def work() -> None:
            try:
                self._work(worker, lambda: True)
            except BaseException as error:
                self._error = error
            self._stop()

        self._threads.append(threading.Thread(target=work, name="fastsubset", daemon=True))
        self._threads[-1].start()

    def _work(self, worker: Worker, carry_on: Callable[[], bool]) -> None:
        while carry_on() and not self._stopped:
            if not worker.held:
                self._take(worker)
                continue
            if worker is self._workers[-1] and len(self._workers) < self.threads:
                self._add_worker()
            if worker.advance(_SLICE):
                self._give(worker)

    def _add_worker(self) -> None:
        with self._changed:
            if not self._stopped:
                if len(self._workers) == len(self._made):
                    self._made.append(self._made[0].colleague())
                self._workers.append(self._made[len(self._workers)])
                self._start(self._workers[-1])

    def _take(self, worker: Worker) -> None:
        """Start a worker on the next subtree, or else wait a while for one. With none to come, stop."""
        with self._changed:
            if self._queue:
                self._queue += self._engine.split(self._queue.pop())
                worker.start(self._queue.pop())
            elif not any(other.held for other in self._workers):
                self._stop()
            elif not self._stopped:
                self._idle += 1
                self._signal[0] = SHARE
                self._changed.wait(_WAIT_SECONDS)
                self._idle -= 1

    def _give(self, worker: Worker) -> None:
        with self._changed:
            if self._stopped:
                return
            wanted = self._idle - len(self._queue)
            subtrees = worker.give_up(worker.held if worker.full else max(0, min(wanted, worker.spare)))
            self._queue += subtrees
            self._signal[0] = SHARE if wanted > len(subtrees) else RUN
            if subtrees:
                self._changed.notify_all()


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
    unstarted, pending, pool = iter(units), deque[Future[Result]](), ThreadPoolExecutor(threads, "fastsubset")
    try:
        while True:
            room = _WAITING_A_THREAD * threads - len(pending)
            pending.extend(pool.submit(work, unit) for unit in islice(unstarted, room))
            if not pending:
                return results
            wait(
                list(islice(pending, threads)), 5 * _WAIT_SECONDS
            )  # on Windows, an endless wait blocks Ctrl-C
            while pending and pending[0].done():
                results.append(pending.popleft().result())
            watch(len(results))
    finally:
        call_off()
        pool.shutdown(cancel_futures=True)
