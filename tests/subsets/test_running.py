"""Threads, forks, time limits, interruption and progress."""

import multiprocessing
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import problems
import pytest

import fastsubset as fs
from fastsubset.run import executor, schedule
from fastsubset.search import turns, worker
from fastsubset.search.choose import engine_for


def endless(p=120):
    """No search of this ends while a test runs."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((p + 10, p))
    return x.cumsum(axis=1), rng.standard_normal(p + 10)


def answer(seed, n_jobs):
    rng = np.random.default_rng(seed)
    x, y = [problems.dummies, problems.near_duplicates, problems.whole_numbers, problems.offset][seed % 4](
        rng, 45, 26
    )
    result = fs.regsubsets(x, y, nbest=3, n_jobs=n_jobs)
    assert result.optimal
    return result.table["terms"].tolist(), result.table["rss"].tolist()


def search_threads():
    return [thread for thread in threading.enumerate() if thread.name == "fastsubset"]


@pytest.mark.parametrize("seed", range(8))
def test_results_are_identical_for_any_number_of_threads(seed):
    assert answer(seed, 1) == answer(seed, 2) == answer(seed, 7)


def test_searches_run_from_several_python_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(8), [2] * 8)) == [answer(seed, 1) for seed in range(8)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_process_gives_the_same_result_on_one_thread_by_default(method):
    x, y = problems.dummies(np.random.default_rng(0), 45, 26)
    here = fs.regsubsets(x, y, n_jobs=2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        there = pool.apply_async(fs.regsubsets, (x, y), {"n_jobs": 2}).get(120)
        assert pool.apply(executor.default_jobs) == 1
    assert there.table.equals(here.table)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("kind", [problems.correlated, problems.dummies, problems.latent])
def test_a_time_limit_brackets_the_optimum(kind, n_jobs):
    x, y = kind(np.random.default_rng(3), 60, 40)
    exact = fs.regsubsets(x, y).table["rss"].droplevel("rank")
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        cut = fs.regsubsets(x, y, time_limit=0, n_jobs=n_jobs)
    assert not cut.optimal
    assert "not proved" in str(cut.summary())
    assert (cut.bound[exact.index] <= exact).all()
    if kind is not problems.dummies:  # with dependent columns, the bound allows for their rounding
        assert (cut.bound >= exact.min() * (1 - 1e-9)).all()
    assert (cut.table["rss"].droplevel("rank") >= exact * (1 - 1e-12)).all()


@pytest.mark.parametrize("criterion", ["aic", "adjr2"])
def test_a_time_limit_bounds_the_criterion(criterion, monkeypatch):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    x, y = endless(45)
    exact = fs.best_subset(x, y, criterion=criterion)
    assert exact.bound == exact.table[criterion].iloc[0]
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        cut = fs.best_subset(x, y, criterion=criterion, time_limit=0)
    sign = -1 if criterion == "adjr2" else 1
    assert sign * cut.bound <= sign * exact.bound <= sign * cut.table[criterion].iloc[0]


@pytest.mark.parametrize("groups", [None, np.arange(24) // 2])
@pytest.mark.parametrize("kind", [problems.correlated, problems.dependent, problems.latent])
def test_wherever_a_search_stops_the_optimum_is_an_incumbent_or_above_the_bounds(kind, groups):
    x, y = kind(np.random.default_rng(5), 40, 24)
    exact = fs.regsubsets(x, y, groups=groups)
    problem, best = exact._problem, exact._state.incumbents
    for steps in range(1, 150):
        engine = engine_for(problem)
        engine.worker.start(engine.whole_tree)
        for _ in range(steps):
            engine.worker.advance(1)
        state = engine.state(engine.worker.give_up(engine.worker.held, bounded=True))
        bounds = state.lower_bounds()
        np.minimum.at(bounds, state.contenders.size, state.contenders.rss)
        assert (bounds[best.size] <= best.rss * (1 + 1e-12)).all()


def test_the_bound_is_better_than_the_full_model_and_memory_does_not_grow(monkeypatch):
    """Of the tree. The local search and the estimate take their space at moments that vary, so are off."""
    monkeypatch.setattr(turns.Turns, "take", lambda *_: None)
    monkeypatch.setattr(schedule.Schedule, "_sample", lambda _: None)
    x, y = np.random.default_rng(0).standard_normal((2, 600, 150))
    peaks = []
    for seconds in (0.25, 1.0):
        tracemalloc.start()
        with pytest.warns(fs.FastsubsetWarning, match="time limit"):
            result = fs.regsubsets(x, y[:, 0], time_limit=seconds, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert result.bound[20] > 1.05 * result.bound[150]
    assert peaks[1] < peaks[0] + 100_000


@pytest.mark.parametrize("p", [120, 700])
def test_ctrl_c_stops_the_search_and_its_threads(p):
    fs.regsubsets(*endless(25))
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        fs.regsubsets(*endless(p), n_jobs=2, time_limit=60)
    assert not search_threads()


def test_an_error_in_a_thread_is_raised_and_not_taken_for_a_proof(monkeypatch):
    def fail(self, count, bounded=False):
        raise MemoryError

    monkeypatch.setattr(worker.TreeWorker, "give_up", fail)
    with pytest.raises(MemoryError):
        fs.regsubsets(*endless(), n_jobs=2)
    assert not search_threads()


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress_is_shown_on_request(progress, shown, capsys):
    with pytest.warns(fs.FastsubsetWarning, match="time limit"):
        fs.regsubsets(*endless(), time_limit=0.4, progress=progress)
    assert ("sizes proved" in capsys.readouterr().err) == shown


def test_results_survive_pickling():
    data = fs.datasets.load("mtcars")
    result = fs.best_subset("mpg ~ factor(cyl) * wt + hp", data, within=4)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.table.equals(result.table)
    assert copy.best().predict(data).equals(result.best().predict(data))


def test_the_perspective_bound_keeps_the_tree_small():
    """Without that bound, this takes some millions of nodes."""
    rng = np.random.default_rng(0)
    assert fs.regsubsets(rng.standard_normal((500, 56)), rng.standard_normal(500), n_jobs=1).nodes < 2000


def test_the_bounds_carry_over_to_whole_terms():
    """With bounds on single dummies, this takes tens of thousands of nodes."""
    rng = np.random.default_rng(0)
    x = np.hstack([np.eye(10)[rng.integers(10, size=2000), 1:] for _ in range(25)])
    y = 0.2 * x[:, :108] @ rng.standard_normal(108) + rng.standard_normal(2000)
    assert fs.best_subset(x, y, groups=np.arange(225) // 9, criterion="aic", n_jobs=1).nodes < 500
