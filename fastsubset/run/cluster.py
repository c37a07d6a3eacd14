"""One search, or many separate ones, on a Dask cluster. Imported only when a client is given.

For one search, the client keeps the incumbents and the open subtrees, and sends them out in jobs of bounded
time. Each model not yet ruled out is in a subtree that is waiting here, or in a job whose outcome
has not been merged. So a job that is lost, or run twice, changes nothing.
"""

import bisect
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..search.engine import AnyEngine
from ..search.state import SearchState, Subtree
from .dask_link import Link
from .threads import QUICK_START, Result, Unit, WorkerPool

SHORTEST, LONGEST = 0.02, 1.0  # seconds a job
_AGE_SHARE = 0.25  # of the time so far: a job's length, and so the most that the last can keep others idle
_SECONDS_A_START = 4e-9  # times the work of starting on a subtree: several times what that takes
_SHORTEST_RUN = 0.2  # seconds
_GRACE = 0.5  # seconds past the time limit, for the last jobs to come back
_SUBTREES_A_JOB = 48
_FIRST_SUBTREES = 8  # for each thread, before the first jobs
_DIVE_WORK = 5_000
_CUTTING_SHARE = 0.05  # of a job's time, at most
# Seconds for each of the cluster's threads, since Dask handles their messages one at a time.
_LEAST_JOB = 0.0015  # shorter jobs would come back faster than that
_PAUSE = 0.00025  # between sendings: one message with many jobs costs less than many with one
_PREPARING = 0.00025  # for the cutoffs, and again for the first split

_BATCH_SECONDS = 0.5
_BATCH_BYTES = 4_000_000
_BATCH_GROWTH = 8  # a batch is at most this many times all that has been timed


class Job(NamedTuple):
    state: SearchState  # the cutoffs, and subtrees to be taken from the end
    seconds: float
    pieces: int  # how many to cut what is left into


@contextmanager
def cluster_runner(client: Any, engine: AnyEngine) -> Iterator["Dispatcher"]:
    with Link(client, run_job, engine) as link:
        yield Dispatcher(link, engine)


def run_job(engine: AnyEngine, job: Job, wanted: Callable[[], bool]) -> SearchState:
    """On a worker, with a fresh copy of the engine. However short the job, it gets past one node."""
    engine.assume(job.state.cutoffs)
    end = time.perf_counter() + job.seconds
    pool = WorkerPool(engine, 1)
    left = pool.run(
        job.state.subtrees,
        lambda: wanted() * (end - time.perf_counter() if pool.nodes else 1.0),
        engine.deadline < math.inf,
    )
    return engine.state(_cut_up(engine, left, job.pieces, _CUTTING_SHARE * job.seconds), pool.nodes)


def _bulk(subtree: Subtree) -> float:
    """Ranks subtrees by cost. The number of open sizes is the best simple guide to that."""
    return subtree.hi - subtree.lo + subtree.free_count / 4096


def _cut_up(engine: AnyEngine, subtrees: list[Subtree], count: int, seconds: float) -> list[Subtree]:
    """Split the largest subtree, again and again, until there are so many or the time is up."""
    pieces, end, worker = sorted(subtrees, key=_bulk), time.perf_counter() + seconds, engine.worker
    while 0 < len(pieces) < count and engine.start_work <= QUICK_START and time.perf_counter() < end:
        *others, first = engine.split(pieces.pop())
        worker.start(first)
        worker.advance(1)  # starting on a subtree would use up the dive's budget
        worker.advance(_DIVE_WORK)
        for piece in others + worker.give_up(worker.held):
            bisect.insort(pieces, piece, key=_bulk)
    return pieces


class Dispatcher:
    """A `Runner` that keeps one job running on each of the cluster's threads."""

    def __init__(self, link: Link[Job, SearchState], engine: AnyEngine) -> None:
        self._link, self._engine = link, engine
        self._waiting: list[Subtree] = []  # the smallest first
        self._sent: dict[int, list[Subtree]] = {}  # by ticket
        self._began = self._sent_at = link.now()
        self._nodes, self.shortest = 0, max(_SHORTEST_RUN, _SECONDS_A_START * engine.start_work)

    @property
    def nodes(self) -> int:
        return self._nodes + self._engine.worker.nodes

    @property
    def threads(self) -> int:
        return self._link.slots + 1

    def run(self, subtrees: list[Subtree], tend: Callable[[], float], bounded: bool) -> list[Subtree]:
        """It waits for the jobs that are out, unless the engine's deadline is well past."""
        engine, link, self._waiting = self._engine, self._link, []
        self._open(subtrees + engine.worker.give_up(engine.worker.held, bounded), tend())
        while self._sent and time.perf_counter() < engine.deadline + _GRACE:
            end = tend() + link.now()
            for ticket, state in link.collect(self._sent_at + _PAUSE * link.slots):
                del self._sent[ticket]
                engine.absorb(state)
                self._nodes += state.nodes
                self._add(state.subtrees)
            self._send(min(end, engine.deadline) - link.now())
        return [subtree for some in (self._waiting, *self._sent.values()) for subtree in some][::-1]

    def _add(self, subtrees: Iterable[Subtree]) -> None:
        for subtree in subtrees:
            bisect.insort(self._waiting, subtree, key=_bulk)

    def _open(self, subtrees: list[Subtree], seconds: float) -> None:
        """Send the first jobs, and use the wait for them."""
        engine, slots = self._engine, self._link.slots
        engine.improve(_PREPARING * slots)
        self._add(_cut_up(engine, subtrees, _FIRST_SUBTREES * slots, min(_PREPARING * slots, seconds)))
        self._send(seconds)
        engine.improve(_LEAST_JOB * slots / 2)

    def _send(self, left: float) -> None:
        """Give each idle thread a fair sample of what is waiting, for up to so many seconds.

        A long list is taken from its small end, which keeps it from growing.
        """
        link, waiting = self._link, self._waiting
        slots, most = link.slots, _SUBTREES_A_JOB * link.slots
        if left > 0 and (idle := link.idle):
            window = min(len(waiting), most)
            stride = max(idle, -(-window // _SUBTREES_A_JOB), min(slots, window) // 2)
            samples = [waiting[window - 1 - seat :: -stride][::-1] for seat in range(min(idle, window))]
            waiting[:window] = [
                tree for i, tree in enumerate(waiting[:window]) if (window - 1 - i) % stride >= idle
            ]
            if samples:
                cutoffs, pieces = self._engine.worker.incumbents.cutoffs, _SUBTREES_A_JOB * (window < most)
                seconds, self._sent_at = min(left, self._job_seconds()), link.now()
                jobs = [Job(SearchState(cutoffs, subtrees=sample), seconds, pieces) for sample in samples]
                self._sent.update(zip(link.submit(jobs), samples, strict=True))

    def _job_seconds(self) -> float:
        link = self._link
        usual = min(LONGEST, _AGE_SHARE * (link.now() - self._began)) if self._waiting else 0
        return max(usual, SHORTEST, _LEAST_JOB * link.slots, _SECONDS_A_START * self._engine.start_work)


def in_batches(
    client: Any,
    work: Callable[[Unit, Callable[[], bool]], Result],
    cut: Callable[[range], Unit],
    count: int,
    report: Callable[[float], None],
) -> list[Result]:
    """Each batch's result, in order. Batches of the `count` units are sized as their cost becomes known."""
    results: dict[int, Result] = {}
    sizes: dict[int, int] = {}
    start, done, size = 0, 0, 1.0
    with Link(client, _run_batch, work) as link:
        while done < count:
            while link.idle and start < count:
                fits = _BATCH_BYTES * start / link.sent if start else 1
                stop = start + max(1, int(min(size, fits, (count - start) / link.slots)))
                sizes[link.submit([cut(range(start, stop))])[0]] = stop - start
                start = stop
            for ticket, (result, seconds) in link.collect():
                results[ticket], done = result, done + sizes[ticket]
                size = min(_BATCH_GROWTH * done, _BATCH_SECONDS * sizes[ticket] / seconds)
            report(done / count)
    return [results[ticket] for ticket in sizes]


def _run_batch(work: Callable[..., Any], batch: Any, wanted: Callable[[], bool]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(batch, wanted), time.perf_counter() - started
