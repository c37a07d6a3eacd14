"""Time limits, Ctrl-C, and workers and schedulers that come and go."""

import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from distributed import Client
from on_cluster.loopback import cluster_and_client, eventually, executed, is_clear, running, walks

import fastsubset as fs
from fastsubset.run import cluster as dispatching
from fastsubset.run.dask_link import Link

LONG_JOBS = {
    "search": lambda client: fs.regsubsets(*walks(120), executor=client),
    "long steps": lambda client: fs.regsubsets(*walks(700), executor=client),
    "resamples": lambda client: fs.stability(*walks(300), criterion="aic", nvmax=60, executor=client),
    "problems": lambda client: fs.regsubsets_many(walks(120)[0], [walks(120)[1]] * 5, executor=client),
}


def after_deal(monkeypatch, number, event):
    """Let something happen just after the client has sent jobs so many times. Returns the sendings."""
    submit, calls = Link.submit, []

    def counted(self, jobs):
        calls.append(submit(self, jobs))
        if len(calls) == number:
            event()
        return calls[-1]

    monkeypatch.setattr(Link, "submit", counted)
    return calls


@pytest.mark.parametrize("seconds", [0, 0.05])
def test_a_time_limit_brackets_the_optimum(client, seconds):
    x, y = walks(58)
    exact = fs.regsubsets(x, y, nvmax=30).table["rss"].droplevel("rank")
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        cut = fs.regsubsets(x, y, nvmax=30, nbest=200, time_limit=seconds, executor=client)
    assert not cut.optimal
    assert (cut.bound[exact.index] <= exact).all()
    assert (cut.table["rss"].groupby("size").min() >= exact).all()
    assert eventually(lambda: is_clear(client))


def test_the_bound_is_better_than_the_full_model_and_progress_is_shown(client, capsys):
    x, y = np.random.default_rng(0).standard_normal((2, 600, 150))
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        result = fs.regsubsets(x, y[:, 0], time_limit=0.5, executor=client, progress=True)
    assert result.bound[20] > 1.05 * result.bound[150]
    assert "sizes proved" in capsys.readouterr().err


@pytest.mark.parametrize("job", LONG_JOBS)
def test_ctrl_c_leaves_no_task(client, job, monkeypatch):
    monkeypatch.setattr(dispatching, "SHORTEST", 120)

    def interrupt():
        eventually(lambda: running(client))
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_JOBS[job](client)
    assert eventually(lambda: is_clear(client))


def test_workers_that_die_or_join_late_change_nothing(monkeypatch):
    x, y = walks(56)
    expected = fs.regsubsets(x, y, nbest=3, n_jobs=1).table
    with cluster_and_client(1) as (cluster, client):
        (first,) = executed(client)
        process = psutil.Process(client.run(lambda: psutil.Process().pid)[first])

        def kill_the_only_worker():
            process.kill()  # with a job, and the only copy of the factor; its nanny starts another
            cluster.scale(2)
            assert eventually(lambda: len(set(client.nthreads()) - {first}) == 2)

        deals = after_deal(monkeypatch, 2, kill_the_only_worker)
        result = fs.regsubsets(x, y, nbest=3, executor=client)
        assert len(deals) > 2
        assert all(executed(client).values())
    assert result.optimal
    assert result.table.equals(expected)


@pytest.fixture
def lone_scheduler(tmp_path):
    """A client, and the process of its scheduler, which has no workers."""
    file = tmp_path / "scheduler.json"
    options = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options.split(), file]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            assert eventually(file.exists)
            with Client(scheduler_file=str(file), timeout=2, set_as_default=False) as client:
                yield client, process
        finally:
            process.kill()


def test_no_workers_and_then_no_scheduler(lone_scheduler, monkeypatch):
    client, scheduler = lone_scheduler
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        assert not fs.regsubsets(*walks(50), time_limit=0.05, executor=client).optimal
    after_deal(monkeypatch, 1, scheduler.kill)
    with pytest.raises(ConnectionError, match="Dask scheduler was lost"):
        LONG_JOBS["search"](client)
    client.close()
    with pytest.raises(fs.InputError, match="closed"):
        LONG_JOBS["problems"](client)


@pytest.mark.parametrize("job", ["search", "problems"])
def test_a_client_that_is_closed_midway_gives_an_error(client, job, monkeypatch):
    with Client(client.scheduler.address, set_as_default=False) as other:
        after_deal(monkeypatch, 2, other.close)
        with pytest.raises(ConnectionError, match="Dask scheduler was lost"):
            LONG_JOBS[job](other)
    assert eventually(lambda: is_clear(client))
