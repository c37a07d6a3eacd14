"""Threads that share one board and hand each other subtrees. They live for one search."""

import threading
from collections.abc import Callable, Iterator

from ..arrays import Floats
from ..kernels.search.state import RUN, SHARE, STOP
from .request import Task
from .searcher import Searcher

_SLICE = 10_000_000  # units of work between returns to Python: a few milliseconds
_WAIT_SECONDS = 0.02


class Crew:
    """An idle thread raises the SHARE signal, and a busy one then gives up its largest waiting node.

    Each new thread starts the next when it first gets work, so a short search never starts many.
    """

    def __init__(self, first: Searcher, tasks: Iterator[Task], threads: int) -> None:
        self._searchers = [first]
        self._most = threads
        self._signal = first.state.problem.signal
        self._unstarted = tasks
        self._queue: list[Task] = []
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    @property
    def nodes(self) -> int:
        return sum(searcher.nodes for searcher in self._searchers)

    def run(self, carry_on: Callable[[], bool], join_in: bool) -> None:
        """Search until all is done or `carry_on`, which this thread asks often, says no.

        Unless this thread is to `join_in`, it only waits, so that even a long step cannot hold up Ctrl-C.
        """
        try:
            if join_in:
                self._work(self._searchers[0], carry_on)
            else:
                self._start(self._searchers[0])
                with self._changed:
                    while not self._stopped and carry_on():
                        self._changed.wait(_WAIT_SECONDS)
        finally:
            self._stop()
            for thread in self._threads:
                if thread.is_alive():
                    thread.join()
        if self._error is not None:
            raise self._error

    def lower_floors(self, floors: Floats) -> bool:
        """After `run`: to an RSS, by size, that nothing unsearched can beat. False if nothing is."""
        waiting = [*self._queue, *filter(None, [next(self._unstarted, None)])]
        busy = [searcher for searcher in self._searchers if searcher.open_levels]
        for task in waiting:
            task.lower_floors(floors)
        for searcher in busy:
            searcher.lower_floors(floors)
        return bool(waiting or busy)

    @property
    def _stopped(self) -> bool:
        return bool(self._signal[0] == STOP)

    def _stop(self) -> None:
        with self._changed:
            self._signal[0] = STOP
            self._changed.notify_all()

    def _start(self, searcher: Searcher) -> None:
        def work() -> None:
            try:
                self._work(searcher, lambda: True)
            except BaseException as error:
                self._error = error
            self._stop()

        self._threads.append(threading.Thread(target=work, name="fastsubset", daemon=True))
        self._threads[-1].start()

    def _work(self, searcher: Searcher, carry_on: Callable[[], bool]) -> None:
        while carry_on() and not self._stopped:
            if not searcher.open_levels:
                self._take(searcher)
                continue
            if searcher is self._searchers[-1] and len(self._searchers) < self._most:
                self._hire()
            if searcher.advance(_SLICE):
                self._give(searcher)

    def _hire(self) -> None:
        with self._changed:
            if not self._stopped:
                self._searchers.append(self._searchers[0].colleague())
                self._start(self._searchers[-1])

    def _take(self, searcher: Searcher) -> None:
        """Start a searcher on the next task, or else wait a while for one. With none to come, stop."""
        with self._changed:
            if not self._queue and (task := next(self._unstarted, None)):
                self._queue.append(task)
            if self._queue:
                searcher.start(self._queue.pop())
            elif not any(other.open_levels for other in self._searchers):
                self._stop()
            elif not self._stopped:
                self._idle += 1
                self._signal[0] = SHARE
                self._changed.wait(_WAIT_SECONDS)
                self._idle -= 1

    def _give(self, searcher: Searcher) -> None:
        with self._changed:
            if self._stopped:
                return
            levels, wanted = len(searcher.open_levels), self._idle - len(self._queue)
            tasks = searcher.give_up(levels if searcher.full else max(0, min(wanted, searcher.spare_levels)))
            self._queue += tasks
            self._signal[0] = SHARE if wanted > len(tasks) else RUN
            if tasks:
                self._changed.notify_all()
