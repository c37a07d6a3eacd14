"""The search for logistic and Poisson models, against brute force and hand-made cases."""

import contextlib
from functools import partial

import brute
import glm_brute
import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.special import expit, xlogy

import fastsubset as fs
from fastsubset.kernels.compiler.elementary import exponential, logarithm
from fastsubset.kernels.compiler.simd import load, splat, store
from fastsubset.kernels.compiler.views import views
from fastsubset.kernels.glm.likelihood import add_rows, divergence, moments_of, no_sums
from fastsubset.run import executor, progress
from fastsubset.search import glm_worker, least_squares, worker

pytestmark = pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")


def signal(n, p, family, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    eta = x[:, :4] @ [0.6, -0.5, 0.3, 0.2]
    return x, 1.0 * (rng.poisson(np.exp(eta)) if family == "poisson" else rng.random(n) < expit(eta))


def agreeing(check, seeds, terms, kind=None):
    """How many of these searches have a single answer. Each of those must give it."""
    agreed = 0
    for seed in seeds:
        with contextlib.suppress(brute.Ambiguous):
            check(seed, terms, kind)
            agreed += 1
    return agreed


@pytest.mark.parametrize(
    "kind",
    [*dict.fromkeys(glm_brute.KINDS), "groups", "formula", "survey", "factorial"],
    ids=lambda kind: getattr(kind, "__name__", kind),
)
def test_random_searches_agree_with_brute_force(kind):
    assert agreeing(glm_brute.check_random_search, range(6), 6, kind) >= 4


@pytest.mark.parametrize(("rent", "anchor_bytes"), [(2.0, 2**28), (0.0, 2**28), (0.0, 1)])
def test_no_bound_passes_over_a_model(monkeypatch, rent, anchor_bytes):
    """Also with an anchor at every node, and with one slot for them all."""
    monkeypatch.setattr(glm_worker, "RENT", rent)
    monkeypatch.setattr(glm_worker, "ANCHOR_BYTES", anchor_bytes)
    monkeypatch.setattr(least_squares, "CIRCUITS_FROM", 1)
    assert agreeing(glm_brute.check_bounds, range(20), 11) >= 15


@pytest.mark.parametrize(("seed", "terms"), [(53, 6), (84, 7)])
def test_the_rounding_in_a_replaced_column_is_not_fitted_once_its_rows_settle(seed, terms):
    glm_brute.check_random_search(seed, terms)


def test_columns_too_many_for_an_anchor_are_searched_without(monkeypatch):
    monkeypatch.setattr(glm_worker, "MOST_COLUMNS", 4)
    assert agreeing(glm_brute.check_random_search, range(20), 7) >= 15


def test_the_vector_exponential_and_logarithm_are_right_to_the_last_digits():
    @njit
    def apply(x, exponentials, logarithms):
        for c in range(0, len(x), 8):
            store(views(exponentials), c, exponential(load(views(x), c)))
            store(views(logarithms), c, logarithm(load(views(exponentials), c)))

    x = np.r_[np.linspace(-690, 690, 4000), np.linspace(-1, 1, 4000), 10.0 ** -np.arange(16)]
    apply(x, exponentials := np.empty_like(x), logarithms := np.empty_like(x))
    np.testing.assert_allclose(exponentials, np.exp(x), rtol=5e-16)
    np.testing.assert_allclose(logarithms, np.log(exponentials), rtol=7e-16)


def test_the_polynomial_bounds_the_divergence_of_every_shift_in_range():
    @njit
    def bound(shift, successes, failures, scale):
        sums = add_rows(no_sums(), splat(shift), splat(1 / successes), splat(1 / failures))
        return divergence(moments_of(sums), scale) / 8

    for mean in (1e-4, 0.1, 0.5):
        for new in np.r_[1e-12, np.linspace(0.001, 0.999, 60), mean * np.linspace(0.01, 1.9, 41)]:
            exact = 2 * (xlogy(new, new / mean) + xlogy(1 - new, (1 - new) / (1 - mean)))
            for scale in (0.3, 1.0, 2.0):
                assert bound((new - mean) / scale, mean, 1 - mean, scale) >= exact - 1e-15
        assert bound(-1.01 * mean, mean, 1 - mean, 1.0) == np.inf


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_any_number_of_threads_gives_the_same_bits(monkeypatch, family):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    monkeypatch.setattr(worker, "LEAST_SHARED", 0)
    x, y = signal(150, 22, family)
    one, three = (fs.regsubsets(x, y, family=family, nbest=3, n_jobs=jobs).table for jobs in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_a_separated_model_is_ranked_by_its_limiting_deviance():
    """Group a has no events, so only group b's 3 events in 10 rows are left to explain."""
    data = pd.DataFrame({"g": [*"a" * 6, *"b" * 10], "y": [0] * 13 + [1] * 3, "x": np.tile([0, 1, 1, 0], 4)})
    table = fs.regsubsets("y ~ x + g", data, family="binomial", nvmax=1).table
    assert table["terms"].tolist() == [("g",)]
    assert table["deviance"].iloc[0] == pytest.approx(-2 * (3 * np.log(0.3) + 7 * np.log(0.7)), rel=1e-13)


def test_complete_separation_ends_the_search_at_the_smallest_such_model():
    x, _ = signal(80, 12, "binomial")
    table = fs.regsubsets(x, 1.0 * (x[:, 3] > x[:, 7]), family="binomial").table
    assert table["deviance"].iloc[-1] == 0
    assert table.index[-1] == (2, 1)


def test_one_huge_value_does_not_stop_a_fit_early():
    """Its row fills the Hessian long after it has left the deviance."""
    x, y = signal(200, 4, "binomial")
    rest = fs.regsubsets(x[1:], y[1:], family="binomial", force_in=[0]).table
    x[0, 0], y[0] = 1e9, 1
    np.testing.assert_allclose(
        fs.regsubsets(x, y, family="binomial", force_in=[0]).table["deviance"], rest["deviance"], rtol=1e-6
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("huge", [1e6, 1e12, 1e20])
def test_a_huge_value_hides_no_model(family, huge):
    """Its row costs nothing if the slope takes it to 0. A slope of the other sign is held at about zero."""
    x, y = signal(300, 4, family)
    x, y = np.r_[x * [-1, 1, 1, 1], [[huge, 0, 0, 0]]], np.r_[y, 0]
    search = partial(fs.regsubsets, family=family, nvmax=1)
    rest = fs.glm(x[:-1, :1], y[:-1], family).deviance
    assert search(x, y).table["deviance"].iloc[0] == pytest.approx(rest)
    x[:-1, 0] *= -1
    held = fs.glm(x[:-1, :1], y[:-1], family).null_deviance
    assert search(x, y, force_in=[0]).table["deviance"].iloc[0] == pytest.approx(held, rel=1e-4)


def test_columns_may_share_a_row_of_huge_values():
    x, y = signal(100, 4, "binomial")
    rest = fs.glm(x[:, :2] * [-1, 1], y).deviance
    x, y = np.r_[x[:, :2] * [-1, 1], [[2e15, 1e15], [0, 1e15]]], np.r_[y, 0, 0]
    assert fs.regsubsets(x, y, family="binomial").table["deviance"].iloc[-1] == pytest.approx(rest)


def test_of_every_dummy_the_last_is_left_out():
    rng = np.random.default_rng(1)
    level = rng.integers(4, size=400)
    x, y = np.c_[np.eye(4)[level], rng.standard_normal((400, 12))], rng.poisson(2.0**level)
    which = fs.best_subset(x, y, family="poisson", nbest=4).which.to_numpy()
    assert [np.flatnonzero(row).tolist() for row in which] == [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]


@pytest.mark.parametrize("rows", [150, 300])
def test_a_search_stopped_at_once_has_a_model_of_each_size(rows):
    rng = np.random.default_rng(0)
    found = fs.regsubsets(
        rng.standard_normal((rows, 70)), rng.poisson(2, rows), family="poisson", time_limit=0
    )
    assert not found.optimal
    assert found.table.index.get_level_values("size").tolist() == list(range(1, 71))


def test_a_search_of_factors_that_is_stopped_at_once_has_a_model_of_each_size():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((1500, 20))).add_prefix("x")
    data = data.join(pd.DataFrame(rng.choice([*"abcdef"], (1500, 8))).add_prefix("g"))
    found = fs.regsubsets("y ~ .", data.assign(y=rng.integers(2, size=1500)), family="binomial", time_limit=0)
    assert not found.optimal
    assert found.table.index.get_level_values("size").tolist() == list(range(1, 61))


@pytest.mark.parametrize("criterion", [None, "aic"])
def test_progress_shows_the_deviance_or_the_criterion(capsys, monkeypatch, criterion):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    monkeypatch.setattr(progress, "REDRAW", 0.0)
    verb = partial(fs.best_subset, criterion=criterion) if criterion else fs.regsubsets
    table = verb(*signal(200, 20, "poisson"), family="poisson", progress=True).table
    assert f"best {table[criterion or 'deviance'].iloc[-1]:.6g} at size" in capsys.readouterr().err


@pytest.mark.parametrize("weight", [1e-90, 1e90])
def test_the_scale_of_the_weights_changes_neither_the_models_nor_the_bounds(weight):
    x, y = signal(300, 20, "binomial")
    plain, scaled = (
        fs.regsubsets(x, y, family="binomial", weights=np.full(300, each), n_jobs=1) for each in (1, weight)
    )
    pd.testing.assert_frame_equal(plain.which, scaled.which)
    assert scaled.nodes < 5 * plain.nodes


def test_a_stopped_search_has_a_valid_bound_and_goes_on_from_its_checkpoint(tmp_path):
    x, y = signal(300, 30, "binomial")
    options = {"family": "binomial", "nbest": 2, "checkpoint": tmp_path / "search"}
    whole = fs.regsubsets(x, y, family="binomial", nbest=2)
    stopped = fs.regsubsets(x, y, time_limit=0.01, **options)
    assert (stopped.bound <= whole.bound).all()
    pd.testing.assert_frame_equal(stopped.resume().table, whole.table, check_exact=True)
    pd.testing.assert_frame_equal(fs.regsubsets(x, y, **options).table, whole.table, check_exact=True)
