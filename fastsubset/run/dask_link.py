"""Jobs on a Dask client: sending them, collecting them and calling them off.

Arguments and results travel as pickles, which Dask then neither searches nor turns into read-only arrays.
"""

import asyncio
import copy
import pickle
import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from typing import Any, Generic, TypeVar

from dask.base import annotate
from distributed import get_worker

Job = TypeVar("Job")
Result = TypeVar("Result")

_WAIT_SECONDS = 0.05
_CENSUS_SECONDS = 0.5  # between looks at which workers there are


class _Shared:
    """What all jobs read. It travels as a pickle, which a worker loads once: it may hold all of X."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self._pickled,)

    def __sizeof__(self) -> int:
        return len(self._pickled)

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._pickled)


class Link(Generic[Job, Result]):
    """Runs `work(shared, job, wanted)` on workers. `wanted()` turns false once the job is called off.

    `shared` is sent once, as a task, so Dask can make it again if every worker that holds it dies.
    Dask would pile all jobs on the worker that holds it, so each job names an idle one as its preference.
    """

    now = staticmethod(time.perf_counter)

    def __init__(self, client: Any, work: Callable[[Any, Job, Callable[[], bool]], Result], shared: Any):
        self._client, self._work, self._pickled = client, work, _pickle(shared)
        self._name = f"fastsubset-{uuid.uuid4().hex}"
        self._threads: dict[str, int] = {}  # by worker
        self._running: dict[int, tuple[Any, str | None]] = {}  # by ticket: the future, and its worker
        self._arrivals: queue.SimpleQueue[tuple[int, bytes] | Exception] = queue.SimpleQueue()
        self._tickets = 0
        self.sent = 0  # bytes of jobs

    def __enter__(self) -> "Link[Job, Result]":
        self._shared = self._ask(self._client.submit, _Shared, self._pickled, key=f"{self._name}-shared")
        self._threads = self._ask(self._client.nthreads)
        self._census = self._on_loop(self._watch_workers())
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status != "closed":
            self._census.cancel()
        if self._client.status == "running":
            self._client.cancel([self._shared, *(future for future, _ in self._running.values())])

    @property
    def slots(self) -> int:
        """How many jobs can run at once. With no worker, one job waits for the first."""
        return max(1, sum(self._threads.values()))

    @property
    def idle(self) -> int:
        return max(0, self.slots - len(self._running))

    def submit(self, jobs: Sequence[Job]) -> range:
        """Returns a ticket for each."""
        tickets = range(self._tickets, self._tickets + len(jobs))
        keys, pickles = [(self._name, ticket) for ticket in tickets], [_pickle(job) for job in jobs]
        self._tickets, self.sent = tickets.stop, self.sent + sum(map(len, pickles))
        spare = Counter(self._threads) - Counter(worker for _, worker in self._running.values() if worker)
        places = dict(zip(keys, spare.elements(), strict=False))
        preferred = {key: [places[key]] if key in places else [] for key in keys}
        with annotate(workers=preferred.get, allow_other_workers=True):
            futures = self._ask(
                self._client.map, _run, pickles, key=keys, work=self._work, shared=self._shared
            )
        for ticket, key, future in zip(tickets, keys, futures, strict=True):
            self._running[ticket] = future, places.get(key)
            self._on_loop(self._fetch(ticket, future))
        return tickets

    def collect(self, earliest: float = 0.0) -> list[tuple[int, Result]]:
        """The jobs that have ended, by ticket. Waits until `earliest`, and a short while for the first."""
        time.sleep(max(0.0, earliest - self.now()))
        self._check()
        try:
            arrivals = [self._arrivals.get(timeout=_WAIT_SECONDS)]
        except queue.Empty:
            return []
        arrivals += [self._arrivals.get() for _ in range(self._arrivals.qsize())]
        results = []
        for arrival in arrivals:
            if isinstance(arrival, CancelledError | OSError):
                raise _lost() from arrival
            if isinstance(arrival, Exception):
                raise arrival
            del self._running[arrival[0]]
            results.append((arrival[0], pickle.loads(arrival[1])))
        return results

    def _check(self) -> None:
        if self._client.status != "running":
            raise _lost()

    def _ask(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self._check()
        try:
            return method(*args, **options)
        except (CancelledError, OSError) as error:
            raise _lost() from error
        except Exception:
            self._check()
            raise

    def _on_loop(self, coroutine: Any) -> Any:
        """Waiting is left to the client's event loop, so that it never holds up a time limit or Ctrl-C."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    async def _fetch(self, ticket: int, future: Any) -> None:
        try:
            self._arrivals.put((ticket, await future))
        except Exception as error:
            self._arrivals.put(error)

    async def _watch_workers(self) -> None:
        try:
            while True:
                await asyncio.sleep(_CENSUS_SECONDS)
                self._threads = await self._client.scheduler.ncores()
        except OSError as error:
            self._arrivals.put(error)


def _run(job: bytes, work: Callable[[Any, Any, Callable[[], bool]], Any], shared: _Shared) -> bytes:
    """On a worker. Dask cannot stop a running task, but marks it as cancelled."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return _pickle(work(copy.copy(shared.value), pickle.loads(job), lambda: task.state != "cancelled"))


def _pickle(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _lost() -> ConnectionError:
    return ConnectionError(
        "There is no result: the connection to the Dask scheduler was lost, or its tasks were cancelled."
    )
