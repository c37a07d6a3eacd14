"""The subset searches and their results."""

import numpy as np
import pytest
from jobs import replicates
from workloads import TERM_DESIGNS, WORKLOADS, ar1

import fastsubset as fs

QUICK = [name for name in WORKLOADS if name not in ("diabetes64", "diabetes64-aic")]


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward", "seqrep"])
def test_regsubsets(timed, data, method):
    timed(lambda: fs.regsubsets(*data, method=method).table)


def test_best_subset(timed, data):
    timed(lambda: fs.best_subset(*data).table)


def test_within(timed, data):
    timed(lambda: fs.best_subset(*data, criterion="aic", within=4).importance)


@pytest.mark.parametrize("name", QUICK)
def test_workload(timed, name):
    work = WORKLOADS[name]
    x, y = work.data(0)
    if work.criterion:
        timed(lambda: fs.best_subset(x, y, criterion=work.criterion).table)
    else:
        timed(lambda: fs.regsubsets(x, y, nvmax=work.nvmax, nbest=work.nbest).table)


@pytest.mark.parametrize("method", ["forward", "seqrep"])
def test_wide_greedy(timed, method):
    x, y = ar1(0, n=500, p=2000)
    timed(lambda: fs.regsubsets(x, y, method=method, nvmax=20).table)


@pytest.mark.parametrize("name", TERM_DESIGNS)
def test_terms_by_criterion(timed, name):
    formula, frame = TERM_DESIGNS[name](0)
    timed(lambda: fs.best_subset(formula, frame).table)


@pytest.mark.parametrize("name", TERM_DESIGNS)
def test_terms_by_size(timed, name):
    formula, frame = TERM_DESIGNS[name](0)
    timed(lambda: fs.regsubsets(formula, frame, nvmax=12).table)


@pytest.mark.parametrize("member", ["summary", "best"])
def test_result(timed, frame, member):
    found = fs.regsubsets("y ~ .", frame, nbest=3)
    timed(lambda: str(getattr(found, member)()))


@pytest.mark.parametrize("shared_x", [False, True], ids=["data-sets", "responses"])
@pytest.mark.parametrize(("count", "n", "p"), [(1000, 100, 12), (100, 1000, 30)])
def test_regsubsets_many(timed, count, n, p, shared_x):
    xs, ys = replicates(0, count, n, p)
    if shared_x:
        xs, ys = xs[0], ys[0] + np.random.default_rng(0).standard_normal(ys.shape)
    timed(lambda: fs.regsubsets_many(xs, ys).best("bic"))
