"""Random searches with the wide engine forced on, in each form of its data and with its limits made tight."""

import warnings
from contextlib import contextmanager

import numpy as np
import problems
import pytest
from scipy import sparse

import fastsubset as fs
from fastsubset.core import unreduced
from fastsubset.core.constraints import Constraints
from fastsubset.core.qr import factorize
from fastsubset.core.unreduced import Unreduced
from fastsubset.models import reduction
from fastsubset.run import executor
from fastsubset.search import choose, wide_worker
from fastsubset.search.problem import Problem
from fastsubset.selection import candidates


@contextmanager
def engine(wide, rng=None):
    """Every search with a ridge uses the wide engine, or none does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choose, "wide_engine", lambda problem, _: choose.Wide(problem) if wide else None)
        if rng is not None:
            form = rng.choice(["factor", "dense", "sparse"])
            patch.setattr(candidates, "is_wide", lambda *_: form != "factor")
            if form == "sparse":
                patch.setattr(reduction, "Unreduced", lambda x, *rest: Unreduced(sparse.csc_array(x), *rest))
            if rng.random() < 0.5:
                patch.setattr(unreduced, "ROUGH_FROM", 0)
            if rng.random() < 0.3:  # threads, even for a small tree
                patch.setattr(executor, "SOLO_WORK", 1)
                patch.setattr(wide_worker, "LEAST_SHARED", 0)
            if rng.random() < 0.2:  # a working set that is always full
                patch.setattr(wide_worker, "SPARE_SLOTS", -1000)
        yield


def check_against_brute_force(seed, terms, kind=None, ruled=False):
    """With rules other than `requires`, the tree of least squares takes over."""
    with engine(True, np.random.default_rng([seed, 2])):
        problems.check_random_search(seed, terms, kind, penalty="ridge", ruled=ruled)


def check_extreme(seed):
    """The ends of the ridge's range, wild weights, scales and means, and a row of outliers with no weight."""
    rng = np.random.default_rng(seed)
    p = rng.integers(3, 10)
    kind = rng.choice([problems.correlated, problems.dummies, problems.near_duplicates, problems.duplicates])
    x, y = kind(rng, n := rng.integers(p + 2, 40), p)
    weights, ridge = np.ones(n), 10 ** rng.uniform(*rng.choice([(-10, -4), (-2, 0), (-2, 0), (2, 10)]))
    match seed % 4:
        case 0:
            weights = 10 ** rng.uniform(-12, 12, n)
        case 1:
            x = (x + 10 ** rng.uniform(0, 10, p)) * 10 ** rng.uniform(-100, 100, p)
        case 2:
            weights[0] = 10 ** rng.uniform(-30, -10)
            x[0, rng.integers(p, size=3)] = y[0] = weights[0] ** -0.5
        case 3:
            x += 10 ** rng.uniform(0, 9, p)
            x[0], weights[0] = 0, 10 ** rng.uniform(-22, 0)
    with engine(True, rng):
        problems.check_search(x, y, {"ridge": ridge, "weights": weights, "nbest": int(rng.choice([1, 3]))})


def correlated(rng, n, p):
    """Columns that share a few factors, or follow their neighbours, and a response of a few of them."""
    x = rng.standard_normal((n, p))
    if rng.random() < 0.5:
        x += rng.standard_normal((n, 3)) @ rng.standard_normal((3, p)) * rng.uniform(0, 2)
    else:
        x = x * rng.uniform(0, 3) + x.cumsum(axis=1) * rng.uniform(0, 0.5)
    x *= rng.random((n, p)) < rng.choice([1, 0.3])
    signal = x[:, rng.choice(p, 4, replace=False)] @ rng.standard_normal(4)
    return x, signal + rng.standard_normal(n) * signal.std() * rng.uniform(0.1, 1)


def check_forward(seed):
    """Screening the terms must not change what forward selection reports."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(10, 80), rng.integers(20, 150)
    x, y = correlated(rng, n, p)
    x[:, rng.integers(p, size=5)] = x[:, rng.integers(p, size=5)] * rng.choice([0, 1, -2], 5)
    owner = np.unique(rng.integers(p, size=p) if rng.random() < 0.4 else range(p), return_inverse=True)[1]
    count = owner.max() + 1
    needs = [(term, rng.integers(5)) for term in range(5, count) if seed % 2 and rng.random() < 0.3]
    forced = (np.arange(count) < 2) * (rng.random() < 0.3)
    constraints = Constraints.of(owner, needs, count).forcing(forced, np.arange(count) == count - 1)
    weights, intercept = rng.random(n) + 0.05 if rng.random() < 0.3 else None, rng.random() < 0.8
    options = {"ridge": rng.choice([0, 0.01, 1.0]), "nvmax": 14, "nbest": int(rng.choice([1, 3]))}
    forms = (
        factorize(x, y, weights, intercept),
        Unreduced(rng.choice([np.asarray, sparse.csc_array])(x), y, weights, intercept),
    )
    try:
        posed = [Problem.of(qr, constraints, method="forward", **options) for qr in forms]
    except fs.InputError:  # the forced terms are too wide
        return
    plain, screened = (choose.greedy_for(problem)(problem).incumbents for problem in posed)
    if options["nbest"] == 1:  # among runners-up, rounding may choose between duplicates
        np.testing.assert_array_equal(screened.sets, plain.sets)
    np.testing.assert_allclose(screened.rss, plain.rss, rtol=1e-7, atol=1e-13)


def check_against_tree(seed):
    """With too many columns for brute force, the two engines must agree. They share no bound."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(15, 150), rng.integers(20, 70)
    x, y = correlated(rng, n, p)
    options = {"ridge": 10 ** rng.uniform(-2, 0.5), "nvmax": 5, "nbest": int(rng.choice([1, 1, 4]))}
    if rng.random() < 0.3:
        options["groups"] = rng.integers(p * 2 // 3, size=p)
    elif rng.random() < 0.3:
        options["force_in"] = [int(rng.integers(p))]
    if rng.random() < 0.3:
        options["weights"] = rng.random(n) + 0.05
    if rng.random() < 0.6:
        options["cost"] = n * y.var() * 10 ** rng.uniform(-2.5, -1)
    search, tables = fs.best_subset if "cost" in options else fs.regsubsets, []
    for wide in (True, False):
        with engine(wide, rng), warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
            tables.append(search(x, y, **options).table)
    assert list(tables[0]["terms"]) == list(tables[1]["terms"])
    np.testing.assert_allclose(tables[0]["objective"], tables[1]["objective"], rtol=1e-11)
