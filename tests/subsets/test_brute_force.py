import brute
import numpy as np
import problems
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastsubset as fs
from fastsubset.run import executor
from fastsubset.search import least_squares, local, margins, worker

KINDS = [*problems.KINDS, "groups", *problems.FORMULA_KINDS]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: getattr(kind, "__name__", kind))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def check_seeds(seeds, terms, kind):
    checked = 0
    for seed in seeds:
        try:
            problems.check_random_search(seed, terms, kind)
            checked += 1
        except brute.Ambiguous:
            continue
    assert checked > len(seeds) / 2


@each_kind
def test_small_searches(kind, monkeypatch):
    monkeypatch.setattr(least_squares, "CIRCUITS_FROM", 1)
    monkeypatch.setattr(margins, "REDUCED_FROM", 1)
    check_seeds(range(30), 7, kind)


@each_kind
def test_searches_that_reach_the_perspective_bound_the_warm_start_and_the_threads(kind, monkeypatch):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    monkeypatch.setattr(least_squares, "WARM_FROM", 1)
    monkeypatch.setattr(worker, "LEAST_SHARED", 0)
    check_seeds(range(100, 103), 15, kind)


@each_kind
def test_a_stack_that_is_always_full_spills_its_nodes(kind, monkeypatch):
    monkeypatch.setattr(worker, "STACK_BYTES", 1)
    monkeypatch.setattr(worker, "LEAST_LEVELS", 2)
    check_seeds(range(200, 205), 9, kind)


@pytest.mark.parametrize("share", [1.0, 0.97, 1e-9])
def test_guessed_cutoffs_that_are_too_low_lose_no_model(share, monkeypatch):
    guessed = []

    def guess(*args):
        guessed.append(local.warm_start(*args))
        return None if guessed[-1] is None else guessed[-1] * share

    monkeypatch.setattr(least_squares, "WARM_FROM", 1)
    monkeypatch.setattr(least_squares, "warm_start", guess)
    x, y = problems.correlated(np.random.default_rng(1), 60, 11)
    x[:, 1] = x[:, 0]  # a swap that brings in the twin of a column is no model
    brute.check(fs.regsubsets(x, y, nbest=5), brute.all_models(x, y), nbest=5)
    assert np.isfinite(guessed[0][2:-3]).all()


@pytest.mark.parametrize("nbest", [1, 4])
@pytest.mark.parametrize("seed", range(6))
def test_groups_that_only_just_get_past_the_coherence_test(seed, nbest):
    x, y = problems.hidden_group(np.random.default_rng(seed), None, 20)
    options = {"nvmax": 3 + seed % 3, "nbest": nbest}
    brute.check(fs.regsubsets(x, y, **options), brute.all_models(x, y, nvmax=options["nvmax"]), **options)


def test_weak_correlations_spare_a_wide_search_most_of_its_nodes():
    rng = np.random.default_rng(0)
    result = fs.regsubsets(rng.standard_normal((100, 200)), rng.standard_normal(100), nvmax=4, n_jobs=1)
    assert result.nodes < 2000  # an enumeration has a node for each of the 19,900 pairs


@pytest.mark.parametrize("n", [20, 90])
@pytest.mark.parametrize("kind", [problems.correlated, problems.near_duplicates, problems.hidden_pairs])
def test_more_than_64_columns(kind, n):
    x, y = kind(np.random.default_rng(n), n, 70)
    brute.check(fs.regsubsets(x, y, nvmax=3, nbest=3), brute.all_models(x, y, nvmax=3), nvmax=3, nbest=3)


@pytest.mark.parametrize("widths", [None, [1, 2, 1, 1, 2, 1, 1, 1, 2, 1, 1]])
@pytest.mark.parametrize("nvmax", [1, 2, 3])
def test_columns_cut_into_groups(widths, nvmax, monkeypatch):
    monkeypatch.setattr(least_squares, "MOST_LANES", 11)
    monkeypatch.setattr(least_squares, "WIDE_LANES", 6)
    for seed in range(8):
        x, y = problems.dependent(np.random.default_rng(seed), 8 + 2 * seed, 14)
        problems.check_search(x, y, {"nvmax": nvmax, "nbest": 3, "n_jobs": 1 + seed % 2}, widths)


@seeded
@given(st.integers(0, 2**32), st.integers(2, 11), st.sampled_from(KINDS))
def test_any_kind_of_problem_and_options(seed, terms, kind):
    try:
        problems.check_random_search(seed, terms, kind)
    except brute.Ambiguous:
        reject()


@seeded
@given(
    arrays(np.int8, st.tuples(st.integers(3, 12), st.integers(2, 8)), elements=st.integers(-3, 3)),
    st.booleans(),
)
def test_any_small_whole_numbers(data, intercept):
    problems.check_search(data[:, 1:] * 1.0, data[:, 0] * 1.0, {"nbest": 2, "intercept": intercept})


def test_the_check_fails_for_a_greedy_answer_and_for_a_tie_broken_wrongly():
    x, y = problems.hidden_pairs(np.random.default_rng(0), 40, 8)
    greedy = fs.regsubsets(x, y, method="forward")
    greedy.optimal = True
    with pytest.raises(AssertionError, match="is beaten by"):
        brute.check(greedy, brute.all_models(x, y))
    models = brute.all_models(x[:, [0, 0]], y)
    with pytest.raises(AssertionError, match="should lose a tie"):
        brute.check_ranking(models, models.size == 1, [0b01], models.norm[1:2] ** 2, 1)
