"""Data that is held as it is stands in for its QR factor, and its lanes are within their stated errors."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from fastsubset import InputError
from fastsubset.core.qr import MagnitudeError, factorize
from fastsubset.core.unreduced import Unreduced
from fastsubset.kernels.compiler.shorts import LARGEST_SHORT

FORMS = {"C": np.ascontiguousarray, "F": np.asfortranarray, "sparse": sparse.csc_array}


def awkward(n, p):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, p)) * (rng.random((n, p)) < 0.4) * 10.0 ** rng.integers(-9, 9, p)
    x[:, 0], x[:, 1], x[:, 2] = 0.1, 1e7 + rng.standard_normal(n), 0
    return x, 1e6 + rng.standard_normal(n), rng.random(n) + 0.01


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_lanes_are_within_their_errors(form, intercept, monkeypatch):
    monkeypatch.setattr("fastsubset.core.unreduced.ROUGH_FROM", 0)
    (x, y, w), rows = awkward(200, 1500), np.arange(150)[::-1]
    lanes = Unreduced(FORMS[form](x), y[rows], w[rows], intercept, rows=rows).lanes
    exact = np.column_stack([x, y])[rows].astype(np.longdouble)
    exact = (exact - intercept * (w[rows] @ exact) / w[rows].astype(np.longdouble).sum()) * np.sqrt(
        w[rows, None]
    )
    exact[:, 0] *= not intercept
    exact /= np.maximum(np.sqrt((exact**2).sum(0)), 1e-300)
    if form == "sparse":
        raw = sparse.csc_array((lanes.values, lanes.rows, lanes.starts), (150, 1500)).toarray()
        made = (raw - lanes.mean) * lanes.roots[:150, None] * lanes.step
    else:
        made = lanes.codes[:, :150].T * lanes.step
        rough = lanes.rough[:, :150].T * lanes.step * LARGEST_SHORT / 127
        assert (np.sqrt(((rough - exact[:, :-1]) ** 2).sum(0)) <= lanes.rough_error).all()
    assert (np.sqrt(((made - exact[:, :-1]) ** 2).sum(0)) <= lanes.error).all()
    assert lanes.error.max() < 1e-3
    np.testing.assert_allclose(lanes.cross, (exact[:, -1] @ made).astype(float), atol=1e-11)


@pytest.mark.parametrize("form", FORMS)
def test_it_stands_in_for_the_factor(form):
    x, y, w = awkward(50_000, 25)
    qr, held = factorize(x, y, w, True), pickle.loads(pickle.dumps(Unreduced(FORMS[form](x), y, w, True)))
    assert (held.n, held.p, held.tss, held.weight) == pytest.approx((qr.n, qr.p, qr.tss, qr.weight))
    some, theirs = held.select(np.array([5, 3])), qr.select(np.array([5, 3]))
    np.testing.assert_allclose(some.r.T @ some.r, theirs.r.T @ theirs.r, atol=1e-12)
    mixed, theirs = (each.mixed(np.cos(np.arange(50.0)).reshape(25, 2)) for each in (held, qr))
    np.testing.assert_allclose(mixed.T @ mixed, theirs.T @ theirs, atol=1e-12)
    assert "factor" not in vars(held)
    np.testing.assert_allclose(held.r.T @ held.r, qr.r.T @ qr.r, atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_a_column_that_cannot_be_squared_is_named(form, factor):
    x, y, _ = awkward(20, 30)
    x[:, 17] *= factor
    with pytest.raises(MagnitudeError) as raised:
        Unreduced(FORMS[form](x), y, None, True)
    assert raised.value.column == 17


def test_a_huge_sparse_factor_is_refused():
    held = Unreduced(sparse.eye_array(10_000, format="csc"), np.arange(10_000.0), None, True)
    with pytest.raises(InputError, match="give a ridge"):
        _ = held.r
