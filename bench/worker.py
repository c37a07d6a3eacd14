"""Times one Python solver on one job. Usage: python worker.py SOLVER FOLDER BUDGET THREADS

It prints "ready" before the first timed call, "ran" after it, and then "result" with the median seconds, the
peak memory in sizes of the data (or nan), and the answer.
"""

import dataclasses
import importlib
import math
import pickle
import statistics
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jobs import Job
from numba.core import event
from peers import US

BATCH_SECONDS = 0.02  # quicker calls are timed in loops this long
BLAS_IDLE_SECONDS = 0.3  # BLAS threads spin for a while after their last call, and take a core


def warm_up(adapter: Any, job: Job, first: Any, second: Any, threads: int, columns: int) -> None:
    """Load and compile on a part of the data. With a formula the whole job runs, as none is long."""
    if not isinstance(first, str):
        first = np.ascontiguousarray(first[:20_000, ..., :columns])
        second, job = second[:20_000], dataclasses.replace(job, nvmax=job.nvmax and min(job.nvmax, columns))
    adapter.prepare(job, first, second, threads)[0]()


def time_calls(call: Callable[[], Any], calls: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(calls):
        result = call()
    return (time.perf_counter() - start) / calls, result


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most that Python and NumPy hold at once during a call."""
    tracemalloc.start()
    call()
    return tracemalloc.get_traced_memory()[1]


def main(solver: str, folder: Path, budget: float, threads: int) -> None:
    warnings.simplefilter("ignore")
    job, first, second = pickle.loads((folder / "job.pickle").read_bytes())
    adapter = importlib.import_module(f"peers.{solver}")
    warm_up(adapter, job, first, second, threads, columns=30 if solver == US else 4)
    call, read = adapter.prepare(job, first, second, threads)
    time.sleep(BLAS_IDLE_SECONDS)
    print("ready", flush=True)
    with event.install_recorder("numba:compile") as compiled:
        spent, result = time_calls(call, 1)
    print("ran", flush=True)
    if compiled.buffer:  # a kernel that the warm-up did not reach
        spent, result = time_calls(call, 1)
    times = [spent]
    while spent < budget * (3 if len(times) < 3 else 1):
        calls = math.ceil(BATCH_SECONDS / min(times))
        times.append(time_calls(call, calls)[0])
        spent += calls * times[-1]
    copies = math.nan
    if solver == US and job.most_copies:
        copies = peak_bytes(call) / (first.nbytes + second.nbytes)
    print("result", statistics.median(times), copies, *np.ravel(read(result)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
