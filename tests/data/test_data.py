"""Data as users hold it: dtypes, containers, missing values, weights and subsets."""

import dataclasses
import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsubset import datasets
from fastsubset.data import build_design
from fastsubset.errors import FastsubsetWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")

FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow dtypes": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda d: d.astype(object),
    "numbers as text": lambda d: d.assign(b=d.b.map(" {} ".format, na_action="ignore")),
    "decimals": lambda d: d.assign(b=d.b.map(Decimal, na_action="ignore")),
    "categorical": lambda d: d.astype({"g": "category"}),
    "float32": lambda d: d.astype({"b": np.float32, "a": np.uint8}),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dict": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_dict("records"),
    "record array": lambda d: d.to_records(index=False),
}


def dummies(d):
    return np.c_[d.a, d.b, d.g == "v", d.g == "w"]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_frame_gives_the_same_design(d, form):
    design = build_design("y ~ .", form(d))
    assert design.columns == ("a", "b", "gv", "gw")
    assert_array_equal(design.x, dummies(d))
    assert_array_equal(design.replay(form(d))[0], dummies(d))
    holed = d.assign(b=d.b.where(d.a != 2), g=d.g.where(d.a != 5))
    with pytest.warns(FastsubsetWarning, match="Dropped 2 of 8 rows .* 'b', 'g'") as caught:
        design = build_design("y ~ .", form(holed))
    assert len(caught) == 1
    assert_array_equal(design.x, dummies(d.drop([1, 4])))
    assert_array_equal(design.y, d.y.drop([1, 4]))


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.array,
        read_only,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(object),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=0)[::2],
    ],
)
def test_every_form_of_an_array_gives_the_same_design(d, form):
    design = build_design(form(dummies(d)), form(d.y.to_numpy()))
    assert (design.columns, design.response, design.schema.plain) == (("x0", "x1", "x2", "x3"), "y", True)
    assert design.index.equals(pd.RangeIndex(8))
    for got, expected in (
        (design.x, dummies(d)),
        (design.y, d.y),
        (design.select([3, 0]).x, dummies(d)[:, [3, 0]]),
    ):
        assert_array_equal(got, expected)
        assert got.dtype == np.float64
        assert got.flags.forc
        assert got.flags.writeable


def test_missing_and_masked_cells_of_arrays_drop_their_rows(d):
    x, y = dummies(d), d.y.to_numpy()
    for holed in (np.where(x == 6, np.nan, x), np.ma.masked_equal(x, 6)):
        with pytest.warns(FastsubsetWarning, match="Dropped 2 of 8 rows .* 'x0', 'x1'"):
            assert list(build_design(holed, y).index) == [0, 1, 2, 3, 6, 7]


def test_booleans_are_a_factor_in_a_formula_and_dummies_in_x(d):
    data = d.assign(l=d.a > 3)
    for form in (data, data.convert_dtypes(), data.astype(object)):
        assert build_design("y ~ l", form).columns == ("lTRUE",)
    assert build_design("y ~ 0 + l", data).columns == ("lFALSE", "lTRUE")
    design = build_design(data[["l"]], d.y, intercept=False)
    assert design.columns == ("l",)
    assert_array_equal(design.replay(data)[0][:, 0], data.l)


def test_order_of_levels():
    data = pd.DataFrame({"y": range(6), "g": ["USA", "non-USA", "other"] * 2})
    assert build_design("y ~ g", data).columns == ("gother", "gUSA")
    polars = pl.from_pandas(data).cast({"g": pl.Categorical})
    assert build_design("y ~ g", polars).columns == ("gother", "gUSA")
    own = data.assign(g=pd.Categorical(data.g, ["unused", "other", "USA", "non-USA"]))
    assert build_design("y ~ g", own).columns == ("gUSA", "gnon-USA")
    assert build_design("y ~ factor(5 * y)", data).columns[:2] == ("factor(5 * y)5", "factor(5 * y)10")


def test_levels_are_dropped_with_their_rows(d):
    assert build_design("y ~ g", d, subset=d.g != "u").columns == ("gw",)
    assert build_design("y ~ g", d, weights=1.0 * (d.g != "u")).columns == ("gw",)
    with pytest.warns(FastsubsetWarning):
        assert build_design("y ~ g", d.assign(y=d.y.where(d.g != "u"))).columns == ("gw",)


@pytest.mark.parametrize(
    "term", ["I(a > 3)", "scale(a)", "poly(a, 2)", "factor(a %% 2)", "I(a^0)", "offset(a)"]
)
def test_a_missing_value_inside_a_function_drops_just_that_row(d, term):
    with pytest.warns(FastsubsetWarning, match="Dropped 1 of 8"):
        design = build_design(f"y ~ {term}", d.assign(a=d.a.where(d.a != 2)))
    assert list(design.index) == [0, 2, 3, 4, 5, 6, 7]


def test_scale_is_evaluated_before_rows_are_dropped(d):
    assert_allclose(build_design("y ~ scale(a)", d, subset=[0, 1, 2]).x[:, 0], ((d.a - 4.5) / d.a.std())[:3])


def test_unused_columns_do_not_matter(d):
    junk = {"n": np.nan, "i": np.inf, "t": pd.Timestamp(0), "l": [[1]] * 8, "m": [*"1234567?"]}
    assert build_design("y ~ . - n - i - t - l - m", d.assign(**junk)).n == 8
    assert build_design("y ~ a", pd.concat([d, d.b], axis=1)).n == 8


def test_integer_column_labels():
    data = pd.DataFrame(np.arange(12.0).reshape(4, 3))
    assert build_design("`2` ~ .", data).columns == ("0", "1")
    assert_array_equal(build_design(data[[2, 0]], data[1]).replay(data)[0], data[[2, 0]])


def test_row_names_are_left_out_of_the_dot(d):
    data = d.assign(name=list("ABCDEFGH"))
    for arguments in (("y ~ .", data), (data.drop(columns="y"), d.y)):
        with pytest.warns(FastsubsetWarning, match="Left out 'name'"):
            assert build_design(*arguments).columns == ("a", "b", "gv", "gw")
    assert len(build_design("y ~ . - name", data).columns) == 4
    assert len(build_design("y ~ name", data).columns) == 7


@pytest.mark.parametrize(
    ("cells", "shown"),
    [([*"1234567?"], "?"), ([1, 2, 3, 4, 5, 6, 7, "n/a"], "n/a"), ([f"{k},5" for k in range(8)], "0,5"),
     ([*"123?????"], "?"), ([*"1111111?"], "?"), ([f"{k}%" for k in range(8)], "0%")],
)  # fmt: skip
def test_text_that_is_mostly_numbers_is_refused_unless_meant(d, cells, shown):
    data = d.assign(dose=cells)
    with pytest.raises(InputError, match="'dose' is mostly numbers") as caught:
        build_design("y ~ .", data)
    assert repr(shown) in str(caught.value)
    assert len(build_design("y ~ factor(dose)", data).columns) == len(set(cells)) - 1
    assert len(build_design("y ~ dose", data.astype({"dose": "category"})).columns) == len(set(cells)) - 1


def test_zero_and_missing_weights_drop_their_rows(d):
    design = build_design("y ~ a", d.assign(w=[1, 2, 0, 1, 1, 0, 1, 3]), weights="w")
    assert list(design.index) == [0, 1, 3, 4, 6, 7]
    assert_array_equal(design.weights, [1, 2, 1, 1, 1, 3])
    with pytest.warns(FastsubsetWarning, match="weights"):
        assert build_design("y ~ a", d, weights=[None, *[1] * 7]).n == 7


def test_subset_is_a_mask_or_positions(d):
    data = d.set_axis(list("ABCDEFGH"))
    mask = data.a.isin([2, 4, 5])
    unknown = mask.astype("boolean").mask(data.a == 1)
    for subset in (
        mask,
        mask[::-1],
        mask.to_numpy(),
        mask.tolist(),
        unknown,
        [1, 3, 4],
        pl.Series(mask.tolist()),
    ):
        assert list(build_design("y ~ a", data, subset=subset).index) == ["B", "D", "E"]
    assert_array_equal(build_design("y ~ a", data, subset=[2, 2, 0]).x[:, 0], [3, 3, 1])


def test_series_are_matched_by_label(d):
    design = build_design(d[["a"]], d.y[::-1], weights=d.b.sample(frac=1, random_state=0))
    assert_array_equal(design.y, d.y)
    assert_array_equal(design.weights, d.b)
    assert list(build_design(dummies(d), d.y[::-1]).index) == list(range(7, -1, -1))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: ("y ~ .", d.assign(b=d.b.replace(4, np.inf))), "'b' has an infinite value, in row 2"),
        (lambda d: ("y ~ b", d.assign(b=d.b.replace(4, -np.inf))), "'b' has an infinite value, in row 2"),
        (lambda d: (np.full((8, 2), [1, np.inf]), d.y.to_numpy()), "'x1' has an infinite"),
        (lambda d: ("y ~ .", d.assign(g="u")), "'g' has only the level 'u'"),
        (lambda d: ("y ~ .", pd.concat([d, d.a], axis=1)), "more than one column named 'a'"),
        (lambda d: ("y ~ .", d.assign(t=pd.Period("2020-01"))), "'t' holds Period"),
        (lambda d: ("y ~ .", d.assign(z=1j)), "'z' holds 1j"),
        (lambda d: ("y ~ .", d.assign(b=np.nan)), "No row is left.*'b'"),
        (lambda d: ("y ~ .", d[:0]), "data is empty"),
        (lambda d: ("y ~ .", "file.csv"), "formula and then its data"),
        (lambda d: ("y ~ .", 3), "must be a data frame"),
        (lambda d: ("y ~ .", {"y": [1, 2], "a": [1]}), "not a table"),
        (lambda d: (d, "y ~ ."), "formula and then its data"),
        (lambda d: (d[["a"]], d.y.set_axis(range(1, 9))), "index of y"),
        (lambda d: (d[["a"]], d.y[:7]), "each of 8 rows"),
        (lambda d: (d[["a"]], d.g), "y must be numeric"),
        (lambda d: (np.ones((8, 2, 2)), d.y), "2-D array"),
        (lambda d: ([[1, 2], [3]], [1, 2]), "one length"),
        (lambda d: (np.ones((0, 2)), np.ones(0)), "data is empty"),
    ],
)
def test_bad_data_is_named(d, call, words):
    with pytest.raises(InputError, match=words):
        build_design(*call(d))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": [1, -1] * 4}, "weights have a negative value, in row 1"),
        ({"weights": [np.inf] * 8}, "weights.* infinite"),
        ({"weights": [0] * 8}, "every weight is zero"),
        ({"weights": [1, 2]}, "weights must have one value"),
        ({"weights": "w"}, "no column 'w'"),
        ({"weights": "g"}, "'g' must be numeric"),
        ({"subset": [8]}, "position 8"),
        ({"subset": [-1]}, "position -1"),
        ({"subset": [0, 1] * 4}, "pass booleans"),
        ({"subset": "a > 2"}, "mask of booleans"),
        ({"subset": [True, False]}, "subset must have one value"),
        ({"subset": []}, "subset is empty"),
        ({"intercept": "no"}, "intercept"),
    ],
)
def test_bad_options_are_named(d, options, words):
    with pytest.raises(InputError, match=words):
        build_design("y ~ a", d, **options)


def test_a_design_owns_its_data():
    values, text, weights = np.arange(24.0).reshape(6, 4) + 1, np.array(list("uvuvuv"), object), np.ones(6)
    columns = {**dict(zip("yabc", values.T, strict=True)), "g": pd.Series(text, dtype=object, copy=False)}
    frame = pd.DataFrame(columns, copy=False)
    assert np.shares_memory(frame.c.to_numpy(), values)
    expected = np.c_[values[:, 1:], text == "v"]
    formula, arrays = build_design("y ~ a", frame, weights=weights), build_design(values[:, 1:], values[:, 0])
    values[:], text[:], weights[:] = 0, "u", 0
    assert_array_equal(formula.widen().x, expected)
    assert_array_equal(arrays.x, expected[:, :3])
    assert formula.weights.all()
    assert arrays.y.all()
    with pytest.raises(dataclasses.FrozenInstanceError):
        formula.x = None


def test_designs_survive_pickling(d):
    for design in (
        build_design("y ~ poly(a, 2) * g", d).select_columns([1, 5]),
        build_design(d[["a", "g"]], d.y),
    ):
        copy = pickle.loads(pickle.dumps(design))
        assert (copy.columns, copy.terms) == (design.columns, design.terms)
        assert_array_equal(copy.replay(d)[0], design.x)


@pytest.mark.parametrize("kind", ["arrays", "frame", "formula"])
def test_tall_data_is_copied_once(kind):
    values = np.random.default_rng(0).normal(size=(100_000, 21))
    frame = pd.DataFrame(values).add_prefix("x").astype({"x3": np.float32})
    x = frame.drop(columns="x10")
    arguments = {
        "arrays": (x.to_numpy(), values[:, 10]),
        "frame": (x, frame.x10),
        "formula": ("x10 ~ .", frame),
    }
    tracemalloc.start()
    design = build_design(*arguments[kind])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * values.nbytes
    assert_array_equal(design.x, x)
    assert_array_equal(design.y, values[:, 10])


def test_bundled_data_sets():
    cement, mtcars = datasets.load("cement"), datasets.load("mtcars")
    assert (cement.shape, mtcars.shape) == ((13, 5), (32, 11))
    assert (cement.y.sum(), mtcars.mpg.sum()) == pytest.approx((1240.5, 642.9))
    with pytest.raises(InputError, match="cement, mtcars"):
        datasets.load("iris")


@pytest.mark.parametrize("slip", ["North", "north.", "north ", "\uff4eorth"])
def test_levels_that_look_alike_are_named(slip):
    data = {"y": [1, 2, 3, 4, 5], "g": ["north", "south", slip, "south", "north"]}
    with pytest.warns(UserWarning, match=f"both 'north' and '{slip}'"):
        assert len(build_design("y ~ g", data).columns) == 2


@pytest.mark.parametrize(
    "levels", [["10 mg", "20 mg", "5 mg"], ["<30", ">40", "30-40"], ["1st", "2nd", "3rd"]]
)
def test_doses_and_classes_are_factors_though_they_hold_numbers(levels):
    design = build_design("y ~ g", {"y": np.arange(6.0), "g": levels[::-1] * 2})
    assert design.columns == tuple(f"g{level}" for level in levels[1:])
