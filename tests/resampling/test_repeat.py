"""What both verbs promise about seeds, threads, interruption, progress and plots."""

import math
import pickle
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from resampling.plain import problem

import fastsubset as fs
from fastsubset.run import executor, progress
from fastsubset.run.executor import Executor

X, Y, _ = problem(0, n=120, p=26)
VERBS = pytest.mark.parametrize(
    "run",
    [
        lambda **options: fs.cross_validate(X, Y, cv=20, **options).folds,
        lambda **options: fs.stability(X, Y, criterion="aic", n_resamples=20, **options).which,
    ],
    ids=["cross_validate", "stability"],
)


@pytest.fixture(params=[(0, math.inf), (math.inf, 0)], ids=["pool", "in_turn"])
def either_way(request, monkeypatch):
    least, most = request.param
    monkeypatch.setattr(executor, "POOL_FROM", least)
    monkeypatch.setattr(executor, "POOL_TO", most)


@VERBS
def test_results_depend_only_on_random_state(run, either_way):
    first = run(random_state=1, n_jobs=1)
    assert_array_equal(run(random_state=1, n_jobs=3), first)
    assert_array_equal(run(random_state=np.random.default_rng(1), n_jobs=2), first)
    assert_array_equal(run(random_state=np.random.RandomState(1)), run(random_state=np.random.RandomState(1)))
    assert not run(random_state=2).equals(first)


@VERBS
def test_units_of_work_can_be_pickled(run, monkeypatch):
    def elsewhere(self, work, units, count):
        jobs = [pickle.loads(pickle.dumps((work, unit))) for unit in units]
        return [work(unit, Executor()) for work, unit in reversed(jobs)][::-1]

    expected = run(random_state=0)
    monkeypatch.setattr(Executor, "map", elsewhere)
    assert_array_equal(run(random_state=0), expected)


def test_an_interruption_calls_off_the_searches_on_the_pool(monkeypatch):
    monkeypatch.setattr(executor, "POOL_FROM", 0)
    monkeypatch.setattr(executor, "POOL_TO", math.inf)
    before, running, ended = set(threading.enumerate()), threading.Event(), threading.Event()

    def work(unit, alone):
        while unit and not ended.wait(0.001):
            running.set()
            alone.report()

    def units():
        yield from range(5)
        running.wait()
        raise KeyboardInterrupt

    try:
        with pytest.raises(KeyboardInterrupt):
            Executor(2).map(work, units(), 6)
        assert set(threading.enumerate()) == before
    finally:
        ended.set()


@VERBS
def test_progress(run, either_way, capsys):
    run(progress=False, n_jobs=2)
    assert " of 20 " not in capsys.readouterr().err
    run(progress=True, n_jobs=2)
    assert "20 of 20 " in capsys.readouterr().err


def test_a_flood_of_reports_is_drawn_only_as_the_clock_moves(monkeypatch, capsys):
    clock = SimpleNamespace(perf_counter=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    now = 0.0
    with Executor(progress=progress.Progress(True, math.inf)) as bar:
        bar.count(5000, "resamples")
        for done in range(1, 5001):
            now = done / 5000
            bar.report(done=done / 5000)
    assert 10 <= capsys.readouterr().err.count(" of 5,000 ") <= 13


def test_the_searches_within_do_not_hide_how_many_are_done(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", SimpleNamespace(perf_counter=lambda: now))
    now = 0.0
    with Executor(progress=progress.Progress(True, math.inf)) as bar:
        bar.count(10, "folds")
        now = 1.0
        bar.report()
        bar.report(done=0.3)  # too soon to be drawn
        now = 2.0
        bar.report()
    assert " 3 of 10 " in capsys.readouterr().err


def test_plots_show_the_tables():
    cars = fs.datasets.load("mtcars").rename(columns={"wt": "$w^{t$"})
    figure = Figure()
    validation = fs.cross_validate("mpg ~ .", cars, random_state=0)
    ax = validation.plot(ax=figure.add_subplot(211))
    assert_allclose(ax.lines[0].get_xydata(), validation.table["mse"].reset_index())
    assert ax.lines[1].get_xdata()[0] == validation.best_size()
    stability = fs.stability("mpg ~ .", cars, n_resamples=30, random_state=0)
    ax = stability.plot(ax=figure.add_subplot(212))
    labels = [label.get_text().replace("\\", "") for label in ax.get_yticklabels()]
    assert [bar.get_width() for bar in ax.patches] == list(stability.inclusion[labels])
    figure.draw_without_rendering()
