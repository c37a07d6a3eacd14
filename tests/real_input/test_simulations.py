"""Real input gives `regsubsets_many` the clean input's result, or a message that names the cause."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from real_input.checks import FORMS, VERBS, N, assert_same, warned

import fastsubset as fs
from fastsubset import InputError

pytestmark = pytest.mark.filterwarnings("error")


def test_more_columns_than_rows():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(30, 45))
    y = 9 * x[:, 7] - 6 * x[:, 40] + rng.normal(size=30)
    for method in ("forward", "exhaustive"):
        assert fs.regsubsets(x, y, nvmax=2, method=method).model(2).terms == ["x7", "x40"]
        validated = VERBS["cross_validate"](x, y, nvmax=2, method=method)
        assert warned("nvmax", validated.best).terms == ["x7", "x40"]
    assert warned("nvmax", fs.best_subset, x, y, nvmax=2).model(2).terms == ["x7", "x40"]
    assert warned("nvmax", VERBS["stability"], x, y, nvmax=2).inclusion[["x7", "x40"]].tolist() == [1, 1]
    assert np.flatnonzero(fs.regsubsets_many(x, y[None], 2).which[0, 1]).tolist() == [7, 40]
    start = fs.lm("y ~ 1", pd.DataFrame(x).add_prefix("x").assign(y=y))
    assert fs.step(start, direction="forward", steps=2).model.terms == ["x7", "x40"]
    for name in ("regsubsets", "cross_validate"):
        with pytest.raises(InputError, match=r"30 rows.*forward"):
            VERBS[name](x, y, method="backward")
    with pytest.raises(InputError, match=r"30 rows.*forward"):
        VERBS["step"](x, y)


@pytest.mark.parametrize("form", [*FORMS, pd.DataFrame, pl.DataFrame])
def test_every_form_of_an_array_in_a_simulation(xy, form):
    x, y = xy
    found = fs.regsubsets_many(form(x), form(np.array([y, y])))
    np.testing.assert_allclose(found.rss, [fs.regsubsets(x, y).table["rss"]] * 2)


def test_weights_and_bad_values_in_a_simulation(xy):
    (x, y), w = xy, np.resize([1, 2.5, 0], N)
    clean = fs.regsubsets(x[w > 0], y[w > 0], weights=w[w > 0])
    np.testing.assert_allclose(fs.regsubsets_many(x, [y], weights=w).rss[0], clean.table["rss"])
    with pytest.raises(InputError, match="negative"):
        fs.regsubsets_many(x, [y], weights=-w)
    x[4, 1] = np.inf
    with pytest.raises(InputError, match=r"X has a missing or infinite value at \(4, 1\)"):
        fs.regsubsets_many(x, [y])


def simulated(x, *responses, **options):
    return fs.regsubsets_many(x, list(responses), **options).rss


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda x: x.astype({"a": "Int64", "b": object, "c": str}), id="dtypes"),
        pytest.param(lambda x: x.to_numpy().astype(str), id="numbers as text"),
        pytest.param(pl.from_pandas, id="polars"),
        pytest.param(pa.Table.from_pandas, id="arrow"),
        pytest.param(lambda x: x.to_dict("list"), id="dict"),
        pytest.param(lambda x: x.to_dict("records"), id="records"),
    ],
)
def test_every_form_of_x(d, change):
    x, y = d[["a", "b", "c"]], d.y.to_numpy()
    np.testing.assert_array_equal(simulated(change(x), y), simulated(x.to_numpy(), y))
    for verb in VERBS.values():
        assert_same(verb(change(x), y), verb("y ~ a + b + c", d))


def test_a_simulation_matches_rows_by_label(d):
    x, w = d[["a", "b"]], d.c
    clean = simulated(x.to_numpy(), d.y.to_numpy(), weights=w.to_numpy())
    np.testing.assert_array_equal(simulated(x, d.y[::-1], weights=w[::-1]), clean)
    np.testing.assert_array_equal(fs.regsubsets_many(x, d[["y"]][::-1].T, weights=w).rss, clean)
    np.testing.assert_array_equal(simulated(x.to_numpy(), d.y, weights=w[::-1]), clean)
    with pytest.raises(InputError, match="index of each row of Y"):
        simulated(x, d.y.set_axis(d.index + 1))
    with pytest.raises(InputError, match="must be numeric"):
        simulated(x, d.y.astype("category"))


def test_a_list_of_frames_is_matched_by_label_and_by_name(d):
    x = d[["a", "b"]]
    found = fs.regsubsets_many([x, x[["b", "a"]][::-1]], [d.y[::-1], d.y])
    np.testing.assert_allclose(found.rss, [fs.regsubsets(x, d.y).table["rss"]] * 2)
    assert found.which[:, 0].tolist() == [[True, False]] * 2
    with pytest.raises(InputError, match="same columns"):
        simulated([x, d[["a", "c"]]], d.y, d.y)
    with pytest.raises(InputError, match="different orders"):
        simulated([x, x[::-1]], d.y, d.y, weights=d.c)


def test_masks_hold_inside_lists(xy):
    x, y = map(np.ma.array, xy)
    x[2, 0] = y[3] = np.ma.masked
    assert warned("Dropped 2 of", fs.lm, list(x), y).n == N - 2
    with pytest.raises(InputError, match=r"Y has a missing or infinite value at \(0, 3\)"):
        simulated(xy[0], y)
    with pytest.raises(InputError, match=r"X has a missing or infinite value at \(0, 2, 0\)"):
        simulated([x], xy[1])


def test_a_simulation_with_too_few_rows_has_no_aicc(xy):
    with pytest.raises(InputError, match="AICc needs at least 4 rows"):
        fs.regsubsets_many(xy[0][:3, :1], [xy[1][:3]]).best("aicc")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d[["a", "g"]], "'g' must be numeric"),
        (lambda d: d[["a", "a"]], "more than one column named 'a'"),
        (lambda d: d[["a"]].assign(b=["?", *d.b[1:]]), "'b' is mostly numbers, but holds '?'"),
        (lambda d: d[["a"]].astype("Int64").shift(), "missing or infinite value at (0, 0)"),
    ],
)
def test_mistakes_in_a_simulation_name_the_column(d, change, words):
    with pytest.raises(InputError, match=re.escape(words)):
        simulated(change(d), d.y)


def test_a_simulation_ignores_rows_of_no_weight_and_leaves_its_data_alone(xy):
    (x, y), w = xy, np.resize([0, 1.0, 2], N)
    clean = simulated(x, y, weights=w)
    x[0, 0] = y[3] = np.nan
    np.testing.assert_array_equal(simulated(x, y, weights=w), clean)
    y[4] = np.nan
    with pytest.raises(InputError, match=r"Y has a missing or infinite value at \(0, 4\)"):
        simulated(x, y, weights=w)
    x, ys = x[5:], y[None, 5:]
    before, expected = (x.copy(), ys.copy()), fs.regsubsets_many(x, ys).best()
    found = fs.regsubsets_many(x, ys)
    assert all(map(np.array_equal, (x, ys), before))
    x[:], ys[:] = 1, 1
    np.testing.assert_array_equal(found.best(), expected)


def test_a_perfect_fit_and_dependent_columns_in_a_simulation(xy):
    x, y = xy
    wider = np.column_stack([x, x[:, 0], np.ones(N)])
    rss = warned("1 of 2 problems .* fits perfectly", simulated, wider, y, x[:, 0] - x[:, 2])
    np.testing.assert_allclose(rss[0], [*simulated(x, y)[0], np.nan, np.nan])
    np.testing.assert_array_equal(rss[1, 1:], [0, np.nan, np.nan, np.nan])


def test_a_simulation_survives_pickling(xy):
    found = fs.regsubsets_many(xy[0], [xy[1]])
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.rss == found.rss).all()
    assert (copy.best() == found.best()).all()
