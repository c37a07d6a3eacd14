"""Verbs that repeat a search, when a time limit or a greedy method leaves it unproved."""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from resampling import plain

import fastsubset as fs
from fastsubset.selection.stability import draw, seeds_of

EASY = plain.problem(0, n=60, p=8)[:2]
_RNG = np.random.default_rng(0)
HARD = _RNG.standard_normal((150, 120)), _RNG.standard_normal(150)  # noise, which would take years
VERBS = {
    "cross_validate": lambda x, y, **more: fs.cross_validate(x, y, cv=3, random_state=0, **more),
    "stability": lambda x, y, **more: fs.stability(x, y, criterion=1, n_resamples=4, random_state=0, **more),
    "many": lambda x, y, **more: fs.regsubsets_many(x, np.tile(y, (4, 1)), **more),
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("limit", [0, 0.02])
def test_a_time_limit_ends_each_search_and_the_result_says_so(verb, limit):
    VERBS[verb](*EASY, time_limit=1)  # compiles
    started = time.perf_counter()
    with pytest.warns(fs.FastsubsetWarning) as caught:
        result = VERBS[verb](*HARD, nvmax=30, time_limit=limit, n_jobs=2)
    assert time.perf_counter() - started < 20
    assert sum("time limit ended 4 of 4 searches" in str(warning.message) for warning in caught) == 1
    assert not result.optimal
    assert "(not proved: the time limit ended 4 of 4 searches)" in str(result).splitlines()[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("verb", "part"), [("cross_validate", "folds"), ("stability", "which"), ("many", "rss")]
)
def test_a_limit_that_is_not_reached_changes_nothing(verb, part):
    limited, free = VERBS[verb](*EASY, time_limit=60), VERBS[verb](*EASY)
    assert limited.optimal and free.optimal and "not proved" not in str(limited)
    assert_array_equal(getattr(limited, part), getattr(free, part))


def test_only_the_hard_problems_of_many_are_unproved():
    x, noise = HARD
    ys = np.array([x[:, :12].sum(axis=1) + 0.01 * noise, noise, x[:, -12:].sum(axis=1) + 0.01 * noise])
    with pytest.warns(fs.FastsubsetWarning):
        many = fs.regsubsets_many(x, np.r_[ys, [x[:, 3]]], nvmax=30, time_limit=0.02)
    assert many.proved[3] and not many.proved[1]
    assert many.which[0, 11, :12].all() and many.which[2, 11, -12:].all()
    for size in (1, 30):
        rss = plain.fit(x, noise, np.ones(150), np.arange(150), np.flatnonzero(many.which[1, size - 1]))[0]
        assert_allclose(many.rss[1, size - 1], rss)


def test_forward_stability_takes_the_best_of_each_resamples_path():
    x, y = EASY
    boot = fs.stability(x, y, method="forward", n_resamples=15, random_state=0)
    for seed, held in zip(seeds_of(np.random.default_rng(0), 15), boot.which.to_numpy(), strict=True):
        rows, path = np.arange(60).repeat(draw(seed, 60)), [()]

        def rss(model, rows=rows):
            return plain.fit(x, y, np.ones(60), rows, model)[0]

        while len(path) <= 8:
            path.append(min(((*path[-1], j) for j in range(8) if j not in path[-1]), key=rss))
        best = min(path, key=lambda model: 60 * np.log(rss(model)) + np.log(60) * len(model))
        assert sorted(best) == np.flatnonzero(held).tolist()
    assert not boot.optimal and "(forward search, not proved)" in str(boot)
    assert not fs.cross_validate(x, y, method="seqrep").optimal
