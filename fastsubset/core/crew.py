"""Threads that share one board and hand each other subtrees. They live for one search."""

import threading
from collections.abc import Callable, Iterator

from ..arrays import Floats
from ..kernels.search.state import RUN, SHARE, STOP
from .request import Task
from .searcher import Searcher

_SLICE = 100_000_000  # units of work between returns to Python: some tens of milliseconds


class Crew:
    """An idle thread raises the SHARE signal, and a busy one then gives up its largest waiting node."""

    def __init__(self, first: Searcher, tasks: Iterator[Task], another: Callable[[], Searcher]) -> None:
        self.finished = threading.Event()  # by completion, `stop` or an error
        self._searchers = [first]
        self._another = another
        self._signal = first.state.problem.signal
        self._unstarted = tasks
        self._queue: list[Task] = []
        self._handed_out = first.share
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._threads)

    @property
    def nodes(self) -> int:
        return sum(searcher.nodes for searcher in self._searchers)

    @property
    def done(self) -> float:
        """Roughly what share of the search is over."""
        with self._changed:
            waiting = sum(task.share for task in self._queue)
            return self._handed_out - waiting - sum(searcher.share for searcher in self._searchers)

    def hire(self) -> None:
        """Start one more thread."""
        if self._threads:
            self._searchers.append(self._another())
        thread = threading.Thread(
            target=self._run, args=(self._searchers[-1],), name="fastsubset", daemon=True
        )
        with self._changed:
            self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        """Call the threads back and wait for them. Raises what any of them raised."""
        self._finish()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()
        if self._error is not None:
            raise self._error

    def lower_floors(self, floors: Floats) -> bool:
        """After `stop`: to an RSS, by size, that nothing unsearched can beat. False if nothing is."""
        waiting = [*self._queue, *filter(None, [next(self._unstarted, None)])]
        busy = [searcher for searcher in self._searchers if searcher.open_levels]
        for task in waiting:
            floors[task.lo : task.hi + 1].clip(max=task.floor, out=floors[task.lo : task.hi + 1])
        for searcher in busy:
            searcher.lower_floors(floors)
        return bool(waiting or busy)

    def _finish(self) -> None:
        with self._changed:
            self._signal[0] = STOP
            self.finished.set()
            self._changed.notify_all()

    def _run(self, searcher: Searcher) -> None:
        try:
            while not self.finished.is_set() and (searcher.open_levels or self._take(searcher)):
                if searcher.advance(_SLICE):
                    self._give(searcher)
        except BaseException as error:
            self._error = error
        self._finish()

    def _take(self, searcher: Searcher) -> bool:
        """Start a searcher on the next task, waiting for one if need be. False if the search is over."""
        with self._changed:
            self._idle += 1
            while not self.finished.is_set():
                if not self._queue and (task := next(self._unstarted, None)):
                    self._queue.append(task)
                    self._handed_out += task.share
                if self._queue:
                    self._idle -= 1
                    searcher.start(self._queue.pop())
                    return True
                if self._idle == len(self._threads):
                    break
                self._signal[0] = SHARE
                self._changed.wait()
            return False

    def _give(self, searcher: Searcher) -> None:
        with self._changed:
            if self.finished.is_set():
                return
            levels, wanted = len(searcher.open_levels), self._idle - len(self._queue)
            tasks = searcher.give_up(levels if searcher.full else max(0, min(wanted, levels - 1)))
            self._queue += tasks
            self._signal[0] = SHARE if wanted > len(tasks) else RUN
            self._changed.notify(len(tasks))
