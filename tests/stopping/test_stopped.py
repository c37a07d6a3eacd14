"""What a stopped search returns, and going on with it."""

import itertools
import math
import pickle
import signal
import threading

import brute
import numpy as np
import problems
import pytest

import fastsubset as fs
from fastsubset.run import executor, progress, schedule, threads
from fastsubset.search import least_squares

pytestmark = pytest.mark.filterwarnings("ignore:The time limit ended")

OPTIONS = [
    (fs.regsubsets, {}),
    (fs.regsubsets, {"nbest": 4, "force_in": [2], "nvmin": 3}),
    (fs.regsubsets, {"groups": np.arange(26) // 2, "nbest": 2}),
    (fs.best_subset, {"criterion": "aic", "nbest": 6}),
    (fs.best_subset, {"criterion": "cp", "within": 1.5}),
    (fs.best_subset, {"criterion": "adjr2"}),
]


def walks(p, n=None):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n or p + 10, p)).cumsum(axis=1), rng.standard_normal(n or p + 10)


@pytest.fixture
def stop_after(monkeypatch):
    """Every proof looks out of reach, and each stint is a few nodes. Sets how many stints a search has."""
    stints, run = [math.inf], threads.WorkerPool.run

    def few_nodes(pool, subtrees, tend, bounded):
        calls = itertools.count()
        left = run(pool, subtrees, lambda: tend() * 0 + (next(calls) < 6), bounded)
        pool.stints = getattr(pool, "stints", 0) + 1
        if pool.stints >= stints[0]:
            pool._engine.deadline = -math.inf
        return left

    monkeypatch.setattr(threads.WorkerPool, "run", few_nodes)
    monkeypatch.setattr(threads, "_SLICE", 3000)
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    monkeypatch.setattr(schedule.Schedule, "_attempts_share", lambda _: 0.5)
    return lambda count: stints.__setitem__(0, count)


@pytest.mark.parametrize(("verb", "options"), OPTIONS)
@pytest.mark.parametrize("kind", [problems.correlated, problems.dummies, problems.latent])
def test_each_stop_brackets_the_optimum_and_resuming_ends_there(kind, verb, options, request):
    x, y = kind(np.random.default_rng(2), 45, 26)
    exact = verb(x, y, **options)
    request.getfixturevalue("stop_after")(3)
    result, sign = verb(x, y, n_jobs=1, **options), -1 if options.get("criterion") == "adjr2" else 1
    for count in itertools.count():
        if verb is fs.regsubsets:
            assert (result.bound[exact.bound.index] <= exact.bound * (1 + 1e-12)).all()
            sure = result.table[result.proved]
            assert sure.equals(exact.table.loc[sure.index])
        else:
            assert sign * result.bound <= sign * exact.bound + 1e-9
        if result.optimal:
            break
        later = result.resume(n_jobs=2 - count % 2)
        assert later.nodes >= result.nodes
        assert not np.any(sign * (later.bound - result.bound) < -1e-9)
        result = later
    assert count > 0 or exact.nodes < 100
    assert result.proved.all()
    assert result.remaining == 0
    assert result.table.equals(exact.table)


@pytest.mark.parametrize("seed", range(40))
def test_attempts_change_no_answer(seed, stop_after):
    try:
        problems.check_random_search(seed, 11, problems.KINDS[seed % len(problems.KINDS)])
    except brute.Ambiguous:
        pytest.skip("no single answer")


def test_a_search_cut_into_groups_goes_on_where_it_stopped(monkeypatch, stop_after):
    monkeypatch.setattr(least_squares, "MOST_LANES", 11)
    monkeypatch.setattr(least_squares, "WIDE_LANES", 9)
    x, y = walks(20)
    stop_after(4)
    result = fs.regsubsets(x, y, nvmax=3, nbest=3, n_jobs=1)
    assert not result.optimal
    while not result.optimal:
        result = result.resume(n_jobs=1)
    brute.check(result, brute.all_models(x, y, nvmax=3), nvmax=3, nbest=3)


def test_easy_sizes_are_proved_and_the_rest_are_marked():
    x, y = walks(200, 40)
    result = fs.regsubsets(x, y, nvmax=10, time_limit=0.5)
    for _ in range(20):  # on a busy machine
        result = result if result.proved[3].all() else result.resume(time_limit=0.5)
    assert result.proved.index.equals(result.table.index)
    assert result.table["terms"][:3].equals(fs.regsubsets(x, y, nvmax=3).table["terms"])
    assert result.proved.tolist()[:3] + result.proved.tolist()[-3:] == [True] * 3 + [False] * 3
    assert not result.optimal
    assert result.remaining > 86_400
    rows = str(result.summary()).splitlines()[3:13]
    assert [row.split()[2] for row in rows] == ["yes" if sure else "no" for sure in result.proved]
    marks = [label.get_text().startswith("?") for label in result.plot().get_yticklabels()]
    assert sum(marks) == (~result.proved).sum()
    hollow = next(line for line in result.plot_criteria("rss").axes[0].lines if line.get_mfc() == "white")
    assert hollow.get_xdata().tolist() == [size for (size, _), sure in result.proved.items() if not sure]


def test_the_bound_rises_with_time(monkeypatch):
    for name in ("_TOLERATED", "_LEAST_TOLERATED", "_UNKNOWN_UNTIL"):  # a busy machine is slow to judge
        monkeypatch.setattr(schedule, name, 0)
    result = fs.best_subset(*walks(120), criterion="aic", time_limit=0)
    bounds = {result.bound}
    for _ in range(30):
        if len(bounds) < 3:
            result = result.resume(time_limit=0.3)
            bounds.add(result.bound)
    assert len(bounds) == 3
    assert result.bound == max(bounds) < result.table["aic"].iloc[0]


@pytest.mark.parametrize("nbest", [1, 3])
def test_ctrl_c_carries_the_result(nbest, monkeypatch):
    x, y = walks(44)
    exact, watch = fs.regsubsets(x, y, nbest=nbest), executor.Executor._watch
    with monkeypatch.context() as patch:
        patch.setattr(threads, "_SLICE", 100_000)

        def interrupt(self, problem, plan):
            if not self.interrupted:
                signal.raise_signal(signal.SIGINT)
            watch(self, problem, plan)

        patch.setattr(executor.Executor, "_watch", interrupt)
        with pytest.raises(KeyboardInterrupt) as caught:
            fs.regsubsets(x, y, nbest=nbest, n_jobs=2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    stopped = pickle.loads(pickle.dumps(caught.value)).result
    assert isinstance(caught.value, fs.Interrupted)
    assert not stopped.optimal
    assert (stopped.bound <= exact.bound).all()
    assert stopped.resume().table.equals(exact.table)
    assert not stopped.optimal


def test_a_handler_of_the_users_own_is_left_alone():
    def own(*_):
        raise TimeoutError

    usual = signal.signal(signal.SIGINT, own)
    try:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(TimeoutError):
            fs.regsubsets(*walks(120))
        assert signal.getsignal(signal.SIGINT) is own
    finally:
        signal.signal(signal.SIGINT, usual)


def test_an_endless_search_says_so_once(monkeypatch, recwarn):
    watch, after = executor.Executor._watch, itertools.count()

    def interrupt_a_while_after(self, problem, plan):
        watch(self, problem, plan)
        if recwarn and next(after) == 20:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(progress, "_DELAY", 0)
    monkeypatch.setattr(executor.Executor, "_watch", interrupt_a_while_after)
    with pytest.raises(fs.Interrupted):
        fs.regsubsets(*walks(200, 40), nvmax=12, progress=False)
    (warning,) = recwarn
    assert "looks like taking years" in str(warning.message)
    assert "time_limit" in str(warning.message)


@pytest.mark.parametrize(
    ("verb", "wanted"), [(fs.regsubsets, "of 120 sizes proved"), (fs.best_subset, "gap")]
)
def test_progress_shows_the_best_value(verb, wanted, capsys):
    result = verb(*walks(120), time_limit=0.4, progress=True)
    lines = [line for line in capsys.readouterr().err.split("\r") if wanted in line]
    shown = float(lines[-1].split("best ")[1].split()[0])
    best = result.table["rss"].iloc[-1] if verb is fs.regsubsets else result.table["bic"].iloc[0]
    assert best - 1e-3 <= shown < best + 10


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.1, "roughly 2 seconds"), (47, "roughly 50 seconds"), (1300, "roughly 20 minutes"), (1e6, "days")],
)
def test_a_time_is_given_to_one_digit(seconds, text):
    assert progress.roughly(seconds) == text


def test_the_estimate_is_of_the_right_order():
    x, y = walks(50)
    stopped, nodes = fs.regsubsets(x, y, time_limit=0), fs.regsubsets(x, y).nodes
    stopped._state.pace = 1.0  # so that it counts nodes
    assert nodes / 10 < stopped.remaining < nodes * 10


@pytest.mark.filterwarnings("ignore:A model of size")
def test_the_bound_allows_for_a_fit_that_counts_as_perfect(request):
    x = np.random.default_rng(0).standard_normal((40, 16)).cumsum(axis=1)
    y = 1.7e9 + (x[:, 3] - 2 * x[:, 4] + 2 * x[:, 5] - x[:, 6] + x[:, 12] - x[:, 13]) / 100
    assert fs.regsubsets(x, y).bound[6] == 0
    request.getfixturevalue("stop_after")(1)
    assert fs.regsubsets(x, y, n_jobs=1).bound[6] == 0


def test_only_an_exact_search_goes_on():
    cars = fs.datasets.load("mtcars")
    exact, greedy = fs.regsubsets("mpg ~ .", cars), fs.regsubsets("mpg ~ .", cars, method="forward")
    assert exact.resume().table.equals(exact.table)
    assert not greedy.proved.any()
    assert np.isnan(greedy.remaining)
    with pytest.raises(fs.InputError, match="no proof"):
        greedy.resume()
