"""A cluster gives what one thread gives."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import problems
import pytest
from numpy.testing import assert_array_equal
from on_cluster.loopback import eventually, executed, is_clear, walks

import fastsubset as fs
from fastsubset.run import cluster, executor
from fastsubset.search import least_squares

pytestmark = pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")


@pytest.fixture
def eager(monkeypatch):
    """Even a small tree goes to the workers, in jobs that cannot finish much of it."""
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    for name in ("SHORTEST", "LONGEST", "_LEAST_JOB", "_PREPARING", "_SECONDS_A_START"):
        monkeypatch.setattr(cluster, name, 0.0)


def check(client, verb, *data, **options):
    before = sum(executed(client).values())
    there, here = verb(*data, executor=client, **options), verb(*data, n_jobs=1, **options)
    assert there.optimal
    pd.testing.assert_frame_equal(there.table, here.table, check_exact=True)
    assert sum(executed(client).values()) > before


@pytest.mark.parametrize("kind", ["correlated", "near_duplicates", "dependent", "dummies", "ties", "perfect"])
@pytest.mark.parametrize(
    ("verb", "options"),
    [(fs.regsubsets, {"nbest": 3}), (fs.best_subset, {"criterion": "aic", "within": 2, "force_in": [1]})],
)
def test_awkward_data(client, eager, kind, verb, options):
    check(client, verb, *getattr(problems, kind)(np.random.default_rng(1), 45, 22), **options)


def test_rules(client, eager):
    x, y = problems.correlated(np.random.default_rng(1), 45, 22)
    check(client, fs.regsubsets, x, y, signs=[1, 0] * 11, max_correlation=0.7, requires={1: 7})


def test_terms(client, eager):
    cars = fs.datasets.load("mtcars")
    check(client, fs.regsubsets, "mpg ~ (factor(cyl) + wt + hp + qsec)^2 + drat", cars, nbest=2)


@pytest.mark.parametrize("options", [{}, {"force_in": [3], "force_out": [0], "nvmin": 5, "nvmax": 30}])
def test_both_workers_share_a_longer_search(client, options):
    before = executed(client)
    check(client, fs.regsubsets, *walks(54), nbest=2, **options)
    assert all(count > before[worker] + 1 for worker, count in executed(client).items())
    assert eventually(lambda: is_clear(client))


def test_columns_in_groups(client, monkeypatch):
    monkeypatch.setattr(least_squares, "MOST_LANES", 11)
    monkeypatch.setattr(least_squares, "WIDE_LANES", 9)
    check(client, fs.regsubsets, *walks(40), nvmax=3, nbest=4)


def test_more_columns_than_a_node_holds(client):
    rng = np.random.default_rng(0)
    check(client, fs.regsubsets, rng.standard_normal((20, 2100)), rng.standard_normal(20), nvmax=2)


def test_a_small_search_stays_here(client):
    before = executed(client)
    assert fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"), executor=client).optimal
    assert executed(client) == before


@pytest.mark.parametrize("method", ["exhaustive", "forward"])
def test_cross_validate(client, method, capsys):
    options = {"cv": 25, "random_state": 3, "method": method, "nvmax": 12}
    there = fs.cross_validate(*walks(30), executor=client, progress=True, **options)
    assert "25 of 25 folds" in capsys.readouterr().err
    assert_array_equal(there.folds, fs.cross_validate(*walks(30), n_jobs=1, **options).folds)


def test_infer(client):
    arguments = "mpg ~ .", fs.datasets.load("mtcars")
    assert fs.infer(*arguments, executor=client).table.equals(fs.infer(*arguments, n_jobs=1).table)


def test_stability(client, capsys):
    arguments = "mpg ~ factor(cyl) + log(hp) + wt * qsec", fs.datasets.load("mtcars")
    there = fs.stability(*arguments, random_state=1, executor=client, progress=True)
    assert "200 of 200 resamples" in capsys.readouterr().err
    assert there.which.equals(fs.stability(*arguments, random_state=1, n_jobs=1).which)


@pytest.mark.parametrize("shape", [(30, 8), (300, 30, 8)])
def test_regsubsets_many(client, shape):
    rng = np.random.default_rng(0)
    x, y, weights = rng.standard_normal(shape), rng.standard_normal((300, 30)), rng.integers(3, size=30)
    there = fs.regsubsets_many(x, y, weights=weights, executor=client)
    here = fs.regsubsets_many(x, y, weights=weights, n_jobs=1)
    assert_array_equal(there.rss, here.rss)
    assert_array_equal(there.which, here.which)
    assert_array_equal(there.best("cp"), here.best("cp"))


def test_a_worker_refuses_bad_data_in_the_same_words(client):
    x, y = walks(5)
    with pytest.raises(fs.InputError, match="column 2 of X"):
        fs.regsubsets_many(x * [1, 1, 1e200, 1, 1], [y] * 4, executor=client)


def test_an_executor_must_be_a_client(client):
    for wrong in (ThreadPoolExecutor(), client.cluster, client.scheduler.address):
        with pytest.raises(fs.InputError, match="executor must be a dask"):
            fs.regsubsets(*walks(5), executor=wrong)


def test_dask_is_not_imported_without_a_client():
    code = "import sys, fastsubset as fs; fs.stability('mpg ~ wt', fs.datasets.load('mtcars'))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'distributed' not in sys.modules"], check=True)
