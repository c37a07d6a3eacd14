"""A sparse X, and a large one that is borrowed, give the designs of a dense copy."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fastsubset import FastsubsetWarning, InputError
from fastsubset.data import build_design
from fastsubset.data.matrices import BORROWED_FROM

RNG = np.random.default_rng(0)
X = RNG.integers(1, 9, (40, 14)) * (RNG.random((40, 14)) < 0.3)
Y = RNG.standard_normal(40)


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
def test_a_sparse_x_stays_sparse_until_terms_are_chosen(form):
    options = {"weights": np.arange(40) % 3, "subset": slice(5, None)}
    design, expected = build_design(form(X), Y, **options), build_design(X, Y, **options)
    np.testing.assert_array_equal(design.x.toarray(), expected.x)
    np.testing.assert_array_equal(design.select([9, 2]).x, expected.select([9, 2]).x)
    for new in (form(X), X):
        np.testing.assert_array_equal(design.select([9, 2]).replay(new)[0], X[:, [9, 2]])
    np.testing.assert_array_equal(design.update("~ x1:x3").x, expected.update("~ x1:x3").x)


def test_a_sparse_x_is_copied_and_its_repeated_entries_are_summed():
    x = sparse.csc_array(([1.0, 2.0, 4.0], [0, 0, 2], [0, 2, 3]), (3, 2))
    design = build_design(x, Y[:3])
    assert x.nnz == 3
    x.data[:] = 0
    assert design.x.data.tolist() == [3, 4]


def test_missing_and_infinite_sparse_values_are_named():
    x = X.astype(float)
    x[np.arange(12), np.arange(2, 14)] = np.nan
    with pytest.warns(FastsubsetWarning, match="Dropped 12 of 40 .* 'x2', .*'x10', '3 more columns'"):
        np.testing.assert_array_equal(build_design(sparse.csr_array(x), Y).x.toarray(), X[12:])
    x[20, 1] = np.inf
    with pytest.raises(InputError, match="'x1' has an infinite value, in row 20"):
        build_design(sparse.csr_array(x), Y)
    with pytest.raises(InputError, match="matrix of real numbers"):
        build_design(sparse.csr_array(X * 1j), Y)


def test_a_million_columns_cost_nothing_each():
    x = sparse.csc_array(([2.0], ([1], [999_999])), (40, 1_000_000))
    chosen, peak = peak_bytes(lambda: build_design(x, Y).select([999_999, 5]))
    assert peak < 3 * x.indptr.nbytes
    assert chosen.columns == ("x999999", "x5")
    assert chosen.replay(x)[0][:2].tolist() == [[0, 0], [2, 0]]


@pytest.mark.parametrize("framed", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_a_large_x_is_borrowed_and_then_let_go(dtype, framed):
    values = np.resize(X, (2048, BORROWED_FROM // 2048)).astype(dtype)
    x, y = pd.DataFrame(values, copy=False).add_prefix("x") if framed else values, np.resize(Y, 2048)
    design, peak = peak_bytes(lambda: build_design(x, y, weights=y**2, borrow=True))
    assert design.borrowed
    assert peak < values.nbytes / 4
    assert not build_design(x, y).borrowed
    expected, whole, some = values[:, [7, 3]], design.keeping(None), design.keeping([7, 3])
    values[:] = 1
    for kept in (whole, some):
        assert not kept.borrowed
        np.testing.assert_array_equal(kept.select([7, 3]).x, expected)
        np.testing.assert_array_equal(kept.select([7]).update("~ . + x3").x, expected)
    assert whole.select([7]).widen().p == values.shape[1]
    for needs_more in (lambda model: model.update("~ . + x8"), lambda model: model.widen()):
        with pytest.raises(InputError, match="only the columns of the models found were kept"):
            needs_more(some.select([7]))


@pytest.mark.parametrize("borrow", [False, True])
def test_wide_frames_of_mixed_types_or_from_polars(borrow):
    wide = np.tile(X, 20)
    mixed = pd.DataFrame(wide).astype({0: np.float32, 1: np.uint8})
    np.testing.assert_array_equal(build_design(mixed, Y, borrow=borrow).x, wide)
    gapped = pl.DataFrame(wide).with_columns(pl.col("column_3").shift(1))
    with pytest.warns(FastsubsetWarning, match="Dropped 1 of 40 rows for missing values in 'column_3'"):
        np.testing.assert_array_equal(build_design(gapped, Y, borrow=borrow).x[:, 4:], wide[1:, 4:])


def test_a_wide_frame_is_read_like_a_narrow_one():
    frame = pd.DataFrame(np.tile(X, 20) > 3, index=np.arange(40)[::-1])
    design = build_design(frame, pd.Series(Y))
    np.testing.assert_array_equal(design.x, frame.to_numpy(float))
    np.testing.assert_array_equal(design.y, Y[::-1])
    np.testing.assert_array_equal(design.select([200]).replay(frame.iloc[:, ::-1])[0], design.x[:, [200]])
    with pytest.raises(InputError, match="more than one column named '0'"):
        build_design(frame.rename(columns={1: 0}), Y)
