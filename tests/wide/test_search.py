"""The wide engine, against brute force and the other engine, and through all that the executor does."""

import itertools
import pickle
import tracemalloc
from contextlib import suppress

import brute
import numpy as np
import pytest
import wide_problems
from scipy import sparse

import fastsubset as fs
from fastsubset.core.constraints import Constraints, unpack
from fastsubset.core.unreduced import Unreduced
from fastsubset.run.threads import SECONDS_A_WORK
from fastsubset.search import wide_worker
from fastsubset.search.choose import engine_for
from fastsubset.search.problem import Problem
from fastsubset.search.wide import Wide

pytestmark = pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")


def planted(n, p, true=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) + 0.3 * rng.standard_normal((n, 1))
    return x, x[:, np.arange(true) * (p // true)].sum(axis=1) + rng.standard_normal(n)


@pytest.mark.parametrize("first", range(0, 150, 30))
def test_against_brute_force(first):
    checked = 0
    for seed in range(first, first + 30):
        try:
            wide_problems.check_against_brute_force(seed, 2 + seed % 9)
            checked += 1
        except brute.Ambiguous:
            pass
    assert checked > 25


def test_extremes_against_brute_force():
    for seed in [*range(32), 1099]:  # the last has a row at the origin with next to no weight
        with suppress(brute.Ambiguous):
            wide_problems.check_extreme(seed)


@pytest.mark.parametrize("seed", range(12))
def test_against_the_other_engine(seed):
    wide_problems.check_against_tree(seed)


@pytest.mark.parametrize("seed", range(20))
def test_screened_forward_selection(seed):
    wide_problems.check_forward(seed)


def test_models_that_differ_by_less_than_the_lanes_rounding():
    x, y = planted(40, 12, 2)
    x[:, 1:6] = x[:, :1] + 1e-7 * x[:, 1:6]
    for weights in (None, np.linspace(0.1, 2, 40)):
        with wide_problems.engine(True):
            found = fs.regsubsets(x, y, ridge=0.3, nvmax=4, nbest=2, weights=weights)
        brute.check(found, brute.all_models(x, y, weights, ridge=0.3), nvmax=4, nbest=2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("value", [0, 1e15])
def test_a_first_row_that_is_far_out_and_weighs_next_to_nothing(form, value):
    x, y = planted(25, 7, 3)
    x, y, weights = x + 1e7, y + 1e3, np.append(1e-31, np.ones(24))
    x[0, :4] = y[0] = value
    with wide_problems.engine(True), pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastsubset.selection.candidates.is_wide", lambda *_: True)
        found = fs.regsubsets(form(x), y, ridge=0.5, weights=weights, nbest=2)
    brute.check(found, brute.all_models(x, y, weights, ridge=0.5), nbest=2)


def test_threads_and_a_sparse_matrix_change_nothing():
    x, y = planted(100, 3000)
    x[np.abs(x) < 0.8] = 0
    tables = [
        fs.regsubsets(form(x), y, ridge=0.5, nvmax=5, nbest=3, n_jobs=jobs).table
        for form, jobs in ((np.asarray, 1), (np.asarray, 3), (sparse.csr_array, 2))
    ]
    assert tables[0].equals(tables[1])
    assert list(tables[0]["terms"]) == list(tables[2]["terms"])
    np.testing.assert_allclose(tables[0]["objective"], tables[2]["objective"], rtol=1e-13)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_duplicates_are_not_enumerated(form):
    x, y = planted(200, 50, 4)
    found = fs.regsubsets(
        form(np.hstack([x * (-2) ** (k % 2) for k in range(30)])), y, ridge=3, nvmin=6, nvmax=6
    )
    copies = {int(name[1:]) for name in found.table["terms"].iloc[0]}
    assert found.optimal and found.nodes < 3000
    assert all(j < 50 or j - 50 in copies for j in copies) and max(copies) >= 50


def test_every_open_subtree_has_a_true_bound():
    x, y = planted(30, 12, 3)
    models = brute.all_models(x, y, ridge=0.2)
    held = (models.code[:, None] >> np.arange(11, -1, -1) & 1).astype(bool)
    problem = Problem.of(Unreduced(x, y, None, True), Constraints.singles(12), ridge=0.2, cost=0.5, nbest=20)
    engine = pickle.loads(pickle.dumps(Wide(problem)))
    waiting, useful = [engine.whole_tree], 0
    while waiting:
        engine.worker.start(waiting.pop())
        engine.worker.advance(1)
        waiting += (parts := engine.worker.give_up(engine.worker.held, bounded=True))
        for tree in parts:
            fixed, free = (
                np.unpackbits(np.frombuffer(s, np.uint8), bitorder="little")[:12] > 0 for s in tree[:2]
            )
            inside = (held >= fixed).all(1) & (held <= fixed | free).all(1)
            inside &= (tree.lo <= models.size) & (models.size <= tree.hi)
            bounds = tree.bounds[models.size[inside]].clip(tree.bound)
            assert (bounds <= models.norm[inside] ** 2 / models.tss).all()
            useful += tree.bound > 0
    assert useful > 5


def test_a_worker_that_shares_keeps_its_first_node_and_loses_no_model():
    x, y = planted(30, 14, 3)
    options = {"ridge": 0.02, "cost": 0.5, "nbest": 5}
    problem = Problem.of(Unreduced(x, y, None, True), Constraints.singles(14), **options)
    engine, shared = Wide(problem), 0
    worker, waiting = engine.worker, [engine.whole_tree]
    while waiting:
        worker.start(tree := waiting.pop())
        while worker.advance(1):
            parts = worker.give_up(min(1, worker.held - 1))
            assert all(part.fixed_count > tree.fixed_count for part in parts)
            waiting, shared = waiting + parts, shared + len(parts)
    models = brute.all_models(x, y, ridge=0.02)
    found = engine.finish([], 0).incumbents
    assert shared > 10
    np.testing.assert_allclose(
        found.rss * models.tss + 0.5 * found.size, np.sort(models.norm**2 + 0.5 * models.size)[:5]
    )


def test_a_stopped_search_goes_on(tmp_path):
    x, y = planted(100, 2000)
    options = {"ridge": 0.25, "nvmax": 5}
    whole, path = fs.regsubsets(x, y, **options), tmp_path / "search.json"
    stopped = fs.regsubsets(x, y, **options, time_limit=0, checkpoint=path)
    assert not stopped.optimal
    assert (stopped.bound <= whole.bound).all()
    for again in (stopped.resume(), fs.regsubsets(x, y, **options, checkpoint=path)):
        assert again.optimal and again.table.equals(whole.table)


@pytest.mark.parametrize("groups", [None, np.arange(3000) * 2 // 3])
def test_a_search_that_is_stopped_at_once_has_a_model_of_every_size(groups):
    x, y = planted(50, 3000)
    found = fs.regsubsets(x, y, ridge=0.01, nvmax=30, groups=groups, force_in=[7], time_limit=0)
    sizes, owner = found.table.index.get_level_values("size"), np.arange(3000) if groups is None else groups
    assert set(range(2, 31, 2)) <= set(sizes) and sizes.is_monotonic_increasing and sizes.is_unique
    assert groups is not None or len(sizes) == 30
    assert found.which.iloc[:, 7].all() and not found.proved[sizes > 5].any()
    assert (found.bound[sizes].to_numpy() <= found.table["objective"]).all()
    x, y = x - x.mean(axis=0), y - y.mean()
    for size, held, objective in zip(sizes, found.which.to_numpy(), found.table["objective"], strict=True):
        own, term = x[:, held[owner]], owner[held[owner]]
        gram = own.T @ own * (1 + 0.01 * (term == term[:, None]))
        assert len(term) == size
        assert objective == pytest.approx(y @ y - y @ own @ np.linalg.solve(gram, own.T @ y), rel=1e-9)


def test_the_sizes_that_are_filled_in_are_about_as_good_as_forward_selection():
    x, y = planted(200, 5000)
    stopped, forward = (
        fs.regsubsets(x, y, ridge=0.01, nvmax=30, **how).table["objective"]
        for how in ({"time_limit": 0}, {"method": "forward"})
    )
    assert stopped.iloc[-1] < 1.2 * forward.iloc[-1]


def test_the_local_search_finds_a_model_of_every_size():
    x, y = planted(60, 400)
    constraints = Constraints.of(np.arange(400) // 2, [(1, 0)], 200)
    engine = Wide(Problem.of(Unreduced(x, y, None, True), constraints, ridge=1e-3, nvmax=12))
    for _ in itertools.islice(engine._spells(), 400):
        pass
    assert set(engine.finish([], 0).incumbents.size) >= {2, 4, 6, 8, 10, 12}


@pytest.mark.parametrize("out", [None, [4000, 1]])
def test_it_holds_less_than_the_data(out):
    x, y = planted(300, 20_000)
    fs.best_subset(x[:, :3000], y, ridge=1, cost=100)
    tracemalloc.start()
    found = fs.best_subset(x, y, ridge=1, cost=100, force_out=out, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.best().terms == [f"x{j}" for j in range(0, 20_000, 4000) if j not in (out or ())]
    assert peak < x.nbytes


def test_a_column_that_is_forced_out_of_a_large_x_costs_no_rows(monkeypatch):
    monkeypatch.setattr("fastsubset.data.build.BORROWED_FROM", 1)
    x, y = planted(40, 200)
    x[3, 7] = np.nan
    assert len(fs.regsubsets(x, y, ridge=1, nvmax=1, force_out=7).model(1).fitted) == 40


def test_a_result_that_let_go_of_x_writes_no_checkpoint(monkeypatch, tmp_path):
    monkeypatch.setattr("fastsubset.data.build.BORROWED_FROM", 1)
    with pytest.raises(fs.InputError, match="too little of its large X"):
        fs.regsubsets(*planted(40, 200), ridge=1, nvmax=1).resume(checkpoint=tmp_path / "search")
    assert not list(tmp_path.iterdir())


def test_models_that_are_too_large_are_refused(monkeypatch):
    x, y = planted(1100, 3000)
    with pytest.raises(fs.InputError, match="at most 1,000 coefficients"):
        fs.regsubsets(x, y, ridge=1)
    monkeypatch.setattr(wide_worker, "MOST_SIZE", 3)
    with pytest.raises(fs.InputError, match="larger cost"):
        fs.best_subset(x, y, ridge=1, cost=10)


def test_an_easy_problem_is_proved_before_the_tree_is_tried():
    x, y = planted(400, 300)
    easy, hard = (
        Problem.of(Unreduced(x, y, None, True), Constraints.singles(300), ridge=ridge, nvmax=6)
        for ridge in (1, 1e-4)
    )
    assert isinstance(engine_for(easy), Wide) and not isinstance(engine_for(hard), Wide)
    found = fs.regsubsets(x, y, ridge=1, nvmax=6)
    with wide_problems.engine(False):
        assert found.optimal and list(found.table["terms"]) == list(
            fs.regsubsets(x, y, ridge=1, nvmax=6).table["terms"]
        )


def test_the_trial_is_cut_to_the_time_limit(monkeypatch):
    asked = []
    monkeypatch.setattr(Wide, "proves", lambda _, work: asked.append(work) or True)
    x, y = planted(40, 2000)
    for limit in (None, 1):
        fs.regsubsets(x, y, ridge=1e-3, nvmax=1, time_limit=limit)
    assert asked[0] * SECONDS_A_WORK > 1 > asked[1] * SECONDS_A_WORK * 2


def test_the_local_search_keeps_no_margin_that_is_idle():
    x, y = planted(40, 12, 3)
    x[:, 1] = 1
    constraints = Constraints.of(np.arange(12), [(0, 1)], 12)
    engine = Wide(Problem.of(Unreduced(x, y, None, True), constraints, ridge=0.1, nvmax=4, nbest=30))
    for _ in itertools.islice(engine._spells(), 300):
        pass
    held = unpack(engine.finish([], 0).incumbents.sets, 12)
    assert held[:, 0].any() and (held[:, 0] == held[:, 1]).all()
