"""Speed-up on a Dask cluster: measured for two workers, and estimated for more. Prints Markdown.

    python bench/cluster.py [measure] [estimate] [estimate-long]

The estimate runs the real dispatcher and every real job, one after another on this machine, records each
job's time and replays it on a virtual clock. So stale marks, splitting and idle workers all count.
The scheduler and the client each handle one message at a time, at the costs measured on a LocalCluster.
Left out: network delay, heartbeats, and any growth of the scheduler's costs with the number of workers.
"""

import heapq
import multiprocessing
import pickle
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from distributed import Client, LocalCluster
from workloads import WORKLOADS

import fastsubset as fs
from fastsubset.core.constraints import Constraints
from fastsubset.core.qr import factorize
from fastsubset.run.cluster import Dispatcher, Job, run_job
from fastsubset.run.dask_link import Link
from fastsubset.run.executor import Executor
from fastsubset.search.problem import Problem
from fastsubset.search.state import NO_MODELS, SearchState, Subtree

WORKERS = 16, 64, 256
LONG, LONGER = 68, 69  # columns: for the measurement, and for the long estimate
GROUP = 32  # jobs in one call, when the cost of a job is measured


class Costs(NamedTuple):
    """Seconds. A call sends any number of jobs."""

    scheduler_call: float
    scheduler_job: float
    client_call: float
    client_job: float
    delay: float  # the rest of a lone job's round trip
    opening: float  # of a link, and closing it


def diabetes(columns):
    """diabetes64, lengthened by the cubes of some columns."""
    x, y = WORKLOADS["diabetes64"].data(0)
    return np.column_stack([x, x[:, : columns - 64] ** 3]), y


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def timed(function, *args, **options):
    started = time.perf_counter()
    return function(*args, **options), time.perf_counter() - started


def measure():
    x, y = diabetes(LONG)
    runs = []
    for workers in (1, 2):
        with local_cluster(workers) as cluster, Client(cluster) as client:
            client.run(fs.regsubsets, x, y, nvmax=3)  # load the kernels
            fs.regsubsets(x, y, nvmax=8, executor=client)
            runs.append(timed(fs.regsubsets, x, y, executor=client, progress=False))
    (one, slow), (two, quick) = runs
    assert one.optimal and two.optimal and one.table.equals(two.table)
    print("| Measured | One worker | Two workers | Speed-up |\n|---|---|---|---|")
    print(f"| diabetes{LONG} | {slow:.1f} s | {quick:.1f} s | {slow / quick:.2f} |\n")


def echo(shared, job, wanted):
    return job


def measure_costs(address):
    """In a process of its own, so that the client's processor time is apart from the scheduler's."""
    subtrees = [Subtree((2**63 + i).to_bytes(16), (2**62 + i).to_bytes(16), 1, 40, 0.5) for i in range(32)]
    job = Job(SearchState(NO_MODELS, np.ones(65), None, subtrees), 0.0, 0)
    with Client(address) as client:

        def clocks():
            return np.array([client.run_on_scheduler(time.process_time), time.process_time(), Link.now()])

        def cost_of_a_call(size, calls):
            with Link(client, echo, np.ones((65, 72))) as link:
                before = clocks()
                for _ in range(calls):
                    waiting = len(link.submit([job] * size))
                    while waiting:
                        waiting -= len(link.collect())
                return (clocks() - before) / calls

        def open_and_close():
            with Link(client, echo, np.ones((65, 72))):
                pass

        cost_of_a_call(GROUP, 2)
        lone, group = (np.median([cost_of_a_call(size, 20) for _ in range(5)], axis=0) for size in (1, GROUP))
        opening = np.median([timed(open_and_close)[1] for _ in range(20)])
    each = (group - lone) / (GROUP - 1)
    call = (lone - each).clip(0)
    return Costs(call[0], each[0], call[1], each[1], max(0, lone[2] - lone[0] - lone[1]), opening)


class Replay:
    """Stands in for a `Link`. Its clock runs with the dispatcher's own code, and stops while a job is timed.

    Half of a job's costs are charged on the way out, and half on the way back.
    """

    def __init__(self, engine, slots, costs):
        self.slots, self.jobs = slots, 0
        self._engine, self._costs = pickle.dumps(engine), costs
        self.offset = costs.opening  # of the virtual clock from the real one
        self._scheduler_free = 0.0
        self._working, self._returning = [], []  # heaps of (time, ticket, outcome)

    @property
    def idle(self):
        return self.slots - len(self._working) - len(self._returning)

    def now(self):
        return time.perf_counter() + self.offset

    def _through_scheduler(self, arrival, cost):
        self._scheduler_free = max(self._scheduler_free, arrival) + cost
        return self._scheduler_free

    def _pass_back_first(self):
        ended, *rest = heapq.heappop(self._working)
        heapq.heappush(
            self._returning, (self._through_scheduler(ended, self._costs.scheduler_job / 2), *rest)
        )

    def submit(self, jobs):
        costs, tickets = self._costs, range(self.jobs, self.jobs + len(jobs))
        sent = self.now() + costs.client_call + len(jobs) * costs.client_job / 2
        while self._working and self._working[0][0] <= sent:
            self._pass_back_first()
        self._through_scheduler(sent, costs.scheduler_call)
        for ticket, job in zip(tickets, jobs, strict=True):
            start = self._through_scheduler(sent, costs.scheduler_job / 2) + costs.delay
            outcome, seconds = timed(run_job, pickle.loads(self._engine), job, lambda: True)
            heapq.heappush(self._working, (start + seconds, ticket, outcome))
        self.jobs, self.offset = tickets.stop, sent - time.perf_counter()
        return tickets

    def collect(self, earliest):
        if not self._returning:
            self._pass_back_first()
        now, results = max(self.now(), earliest, self._returning[0][0]), []
        while self._working and self._working[0][0] <= now:
            self._pass_back_first()
        while self._returning and self._returning[0][0] <= now:
            results.append(heapq.heappop(self._returning)[1:])
        self.offset = now + len(results) * self._costs.client_job / 2 - time.perf_counter()
        return results


def replay(problem, workers, costs):
    """What is found, the virtual seconds from the start of the search, and the number of jobs."""
    links = []

    class Virtual(Executor):
        def _runner(self, engine):
            links.append(Replay(engine, workers, costs))
            return nullcontext(Dispatcher(links[0], engine))

    found, seconds = timed(Virtual().solve, problem)
    return found, seconds + links[0].offset, links[0].jobs


def estimate(widths):
    with (
        local_cluster(2) as cluster,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        costs = process.submit(measure_costs, cluster.scheduler_address).result()
    print("Measured costs in ms:", ", ".join(f"{k} {1000 * v:.2f}" for k, v in costs._asdict().items()))
    print("\n| Estimate, not a measurement | One thread | Workers | Time | Jobs | Speed-up | Efficiency |")
    print("|---|---|---|---|---|---|---|")
    for p in widths:
        problem = Problem.of(factorize(*diabetes(p), None, True), Constraints.singles(p))
        Executor().solve(Problem.of(problem.qr, problem.constraints, nvmax=8))
        expected, alone = timed(Executor().solve, problem)
        for workers in WORKERS:
            found, seconds, jobs = replay(problem, workers, costs)
            assert np.array_equal(found.incumbents.sets, expected.incumbents.sets)
            print(
                f"| diabetes{p} | {alone:.1f} s | {workers} | {seconds:.2f} s | {jobs:,}"
                f" | {alone / seconds:.1f} | {alone / seconds / workers:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["measure", "estimate", "estimate-long"]
    if "measure" in parts:
        measure()
    if widths := [64] * ("estimate" in parts) + [LONGER] * ("estimate-long" in parts):
        estimate(widths)
