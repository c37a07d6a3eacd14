"""Real clusters of processes on this machine, and what the tests ask of them."""

import time
from contextlib import contextmanager

import numpy as np
from distributed import Client, LocalCluster

import fastsubset as fs


@contextmanager
def cluster_and_client(workers):
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(fs.regsubsets, *walks(25))  # loads the kernels
        yield cluster, client


def walks(p):
    """Strongly correlated columns. No search of 120 of them ends while a test runs."""
    rng = np.random.default_rng(0)
    return rng.standard_normal((p + 10, p)).cumsum(axis=1), rng.standard_normal(p + 10)


def eventually(condition):
    for _ in range(1500):
        if condition():
            return True
        time.sleep(0.02)
    return False


def executed(client):
    """By worker: how many tasks it has run."""
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def running(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())


def is_clear(client):
    return not running(client) and not client.run_on_scheduler(
        lambda dask_scheduler: len(dask_scheduler.tasks)
    )
