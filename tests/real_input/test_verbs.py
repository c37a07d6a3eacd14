"""Real input gives every public function the clean input's result, or a message that names the cause."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from real_input.checks import FORMS, VERBS, N, assert_same, model_of, numbers, warned

import fastsubset as fs
from fastsubset import InputError

pytestmark = pytest.mark.filterwarnings("error")


with_a_model = pytest.mark.parametrize("verb", list(VERBS.values())[:-1], ids=list(VERBS)[:-1])


REGRESSORS = [name for name in fs.sklearn.__all__ if name != "BestSubsetClassifier"]
estimators = pytest.mark.parametrize(
    "estimator", [getattr(fs.sklearn, name) for name in REGRESSORS], ids=REGRESSORS
)


@with_a_model
def test_the_clean_result_is_least_squares(verb, d):
    model = model_of(verb("y ~ .", d))
    x = pd.get_dummies(d, prefix_sep="", dtype=float).assign(**{"(Intercept)": 1.0})[model.coef.index]
    assert {"a", "gUSA", "gZambia"} <= set(x)
    np.testing.assert_allclose(model.coef, np.linalg.lstsq(x, d.y)[0], rtol=1e-9)


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(a^2)", lambda d: d.a**2),
        ("I(big^4)", lambda d: (1e6 * d.a) ** 4),
        ("I(big * big * big * big)", lambda d: (1e6 * d.a) ** 4),
        ("sqrt(a)", lambda d: np.sqrt(d.a)),
        ("log2(a)", lambda d: np.log2(d.a)),
        ("pmax(0, a - 9)", lambda d: (d.a - 9).clip(lower=0)),
        ("pmin(a, 30)", lambda d: d.a.clip(upper=30)),
        ("factor(code)", lambda d: d.g),
        ("as.factor(code)", lambda d: d.g),
        ("relevel(g, 'USA')", lambda d: d.g.cat.reorder_categories(["USA", "non-USA", "Zambia"])),
    ],
)
def test_functions_of_integer_columns(verb, d, term, values):
    given = d.assign(a=d.a.astype(np.int8), big=(1e6 * d.a).astype(np.int64), code=d.g.cat.codes)
    assert_same(verb(f"y ~ {term} + b", given), verb("y ~ z + b", d.assign(z=values(d))))


@pytest.mark.parametrize(("left", "values"), [("1/y", "1/y"), ("y^2", "y**2"), ("y - c", "y - c")])
def test_the_response_is_arithmetic(verb, d, left, values):
    assert_same(verb(f"{left} ~ a + g", d), verb("z ~ a + g", d.assign(z=d.eval(values))))


def test_an_offset_is_taken_from_the_response(verb, d):
    assert_same(verb("y ~ a + g + offset(c)", d), verb("z ~ a + g", d.assign(z=d.y - d.c)))


@pytest.mark.parametrize("name", ["a.b", "class", "C", "I", "scale", "Intercept", "1", "=<b> + 1"])
def test_any_name_is_an_ordinary_column(verb, d, name):
    assert_same(verb("y ~ .", d.rename(columns={"a": name})), verb("y ~ .", d))
    logged = verb(f"log(`{name}`) ~ .", d.rename(columns={"y": name}))
    assert_same(logged, verb("y ~ .", d.assign(y=np.log(d.y))))


@with_a_model
def test_a_dot_in_an_update_is_the_model(verb, d):
    model = model_of(verb("(y ~ a + g)", d))
    assert model.update("~ . + b").terms == ["a", "g", "b"]
    assert list(model.add1("~ . + b").index) == ["<none>", "b"]
    assert list(fs.step(model, "~ . + b", "forward").tables[0].sort_index().index) == ["+ b", "<none>"]


@pytest.mark.parametrize("term", ["I(a > 20)", "scale(a)", "poly(a, 1)"])
def test_a_missing_value_inside_a_function_drops_its_row(verb, d, term):
    d.loc[3, "a"] = np.nan
    centred = d.a - d.a.mean()
    values = {"I": d.a > 20, "scale": centred / d.a.std(), "poly": centred / np.sqrt((centred**2).sum())}
    clean = d.assign(z=values[term.partition("(")[0]]).dropna()
    assert_same(warned("1 of 48 rows", verb, f"y ~ {term} + g", d), verb("y ~ z + g", clean))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda d: d.astype({"g": object}), id="text sorts ignoring case"),
        pytest.param(lambda d: d.astype({"g": "string", "a": "Int64", "b": "Float32"}), id="nullable"),
        pytest.param(
            lambda d: d.astype({"g": str}).convert_dtypes(dtype_backend="pyarrow"), id="arrow dtypes"
        ),
        pytest.param(lambda d: d.astype({"a": object, "y": object}), id="numbers as objects"),
        pytest.param(lambda d: d.astype({"a": str}), id="numbers as text"),
        pytest.param(lambda d: d.astype({"a": np.float32, "y": np.float32}), id="float32"),
        pytest.param(lambda d: d.assign(g=d.g.cat.add_categories("unused")), id="unused level"),
        pytest.param(lambda d: d.set_axis([7] * N), id="repeated index"),
        pytest.param(lambda d: d.set_axis([0, 1, 2, 3, "y"], axis=1), id="integer labels"),
        pytest.param(pl.from_pandas, id="polars"),
        pytest.param(pa.Table.from_pandas, id="arrow"),
        pytest.param(lambda d: d.to_dict("list"), id="dict"),
        pytest.param(lambda d: d.to_dict("records"), id="records"),
    ],
)
def test_every_form_of_a_frame(verb, d, change):
    assert_same(verb("y ~ .", change(d)), verb("y ~ .", d))


@with_a_model
def test_booleans_and_a_categorical_s_own_order(verb, d):
    data = d.assign(g=d.g.cat.reorder_categories(["Zambia", "USA", "non-USA"]), high=d.a > 20)
    names = list(model_of(verb("y ~ high + g", data)).coef.index)
    assert names == ["(Intercept)", "highTRUE", "gUSA", "gnon-USA"]


def test_a_level_goes_with_its_rows(verb, d):
    clean = d[d.g != "USA"].astype({"g": str})
    assert_same(warned("16 of 48", verb, "y ~ .", d.assign(b=d.b.mask(d.g == "USA"))), verb("y ~ .", clean))


@pytest.mark.parametrize(
    ("formula", "change", "words"),
    [
        ("y ~ . - typo", lambda d: d, "'typo'"),
        ("y ~ .", lambda d: d.assign(b=d.b.mask(d.index == 4, np.inf)), "'b' has an infinite value"),
        ("y ~ .", lambda d: d.assign(b="only"), "'b' has only the level"),
        ("g ~ .", lambda d: d, "'g' must be numeric"),
        ("y ~ .", lambda d: d.rename(columns={"c": "b"}), "more than one column named 'b'"),
        ("y ~ .", lambda d: d.assign(b=["?", *d.b[1:]]), "'b' is mostly numbers, but holds '?'"),
        ("y ~ .", lambda d: d.assign(b=["n/a", *d.b[1:]]), "'b' is mostly numbers, but holds 'n/a'"),
        ("y ~ .", lambda d: d.assign(b=["1,5", *d.b[1:]]), "'b' is mostly numbers, but holds '1,5'"),
    ],
)
def test_mistakes_name_the_column(verb, d, formula, change, words):
    with pytest.raises(InputError, match=re.escape(words)):
        verb(formula, change(d))


@with_a_model
def test_predictions(verb, d):
    model, new = model_of(verb("y ~ .", d)), d.head(3)
    for value in ("Mars", 2):
        with pytest.raises(InputError, match=f"'g' had no level '{value}'"):
            model.predict(new.assign(g=value))
    expected = model.fitted.head(3).mask([False, True, False])
    np.testing.assert_allclose(model.predict(new.assign(a=new.a.mask(expected.isna()))), expected)


def test_rows_are_fixed_once_over_the_columns_used(verb, d):
    d.loc[2, "a"], d.loc[9, "c"], d.loc[20, "g"], d.loc[30, "y"] = np.nan, np.nan, np.nan, np.nan
    result = warned("4 of 48 rows .* 'y', 'a', 'c', 'g'", verb, "y ~ a + c + g", d.assign(b=np.nan))
    assert_same(result, verb("y ~ a + c + g", d.dropna()))


def test_a_lost_level_is_blamed_on_the_missing_values(verb, d):
    holed, words = d.assign(b=d.b.where(d.g == "USA")), r"only the level.*missing values in 'b'\.$"
    warned("32 of 48", pytest.raises, InputError, verb, "y ~ .", holed).match(words)


def test_a_level_lost_to_missing_values_is_blamed_on_them_in_a_prediction(d):
    model = warned("16 of 48", fs.lm, "y ~ .", d.assign(b=d.b.mask(d.g == "USA")))
    with pytest.raises(InputError, match=r"no level 'USA'.*missing values in 'b'"):
        model.predict(d)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: fs.best_subset("y ~ a + b + c", d),
        lambda d: fs.best_subset("y ~ a + b + c", d, criterion="aicc", nvmax=1),
        lambda d: fs.cross_validate("y ~ a + b + c", d, cv=3, nvmin=1),
        lambda d: fs.cross_validate("y ~ a + b + c", d, cv=3, method="backward"),
        lambda d: fs.cross_validate("y ~ a + b + c", d, cv=4, cv_groups=np.arange(N)),
        lambda d: fs.stability("y ~ a + b + c", d),
        lambda d: fs.stability("y ~ a + b", d, force_out="a"),
        lambda d: fs.regsubsets("y ~ a + b + c", d, method="backward"),
        lambda d: fs.regsubsets("y ~ a + b + c", d, nvmin=2),
        lambda d: fs.regsubsets("y ~ a + b + c", d).best(),
        lambda d: fs.regsubsets("y ~ a + b + c", d).model(3),
        lambda d: fs.step(fs.lm("y ~ a + b + c", d)),
        lambda d: fs.step(fs.lm("y ~ a + c", d), "~ . + b"),
        lambda d: fs.step(fs.lm("y ~ 1", d), "~ a + b + c", criterion="cp"),
        lambda d: fs.lm("y ~ a + b", d).lack_of_fit(),
        lambda d: fs.anova(fs.lm("y ~ a", d), fs.lm("y ~ a + b", d)),
    ],
)
def test_too_few_rows_are_blamed_on_the_missing_values(d, call):
    refusal = warned("45 of 48", pytest.raises, InputError, call, d.assign(b=d.b[:3]))
    assert str(refusal.value).endswith("Rows were dropped for missing values in 'b'.")


@pytest.mark.parametrize(
    "call",
    [
        lambda d: fs.regsubsets("y ~ a + b", d, force_in="c"),
        lambda d: fs.lm("y ~ a + b", d).predict(d[["a"]]),
    ],
)
def test_other_mistakes_are_not_blamed_on_the_missing_values(d, call):
    refusal = warned("1 of 48", pytest.raises, InputError, call, d.assign(b=d.b[1:]))
    assert "missing" not in str(refusal.value)


def test_rows_are_fixed_once_over_a_scope(d):
    d.loc[9, "c"] = np.nan
    result = warned("1 of 48 rows .* 'c'", fs.step, fs.lm("y ~ 1", d), "~ a + c + g")
    assert_same(result, fs.step(fs.lm("y ~ 1", d.dropna()), "~ a + c + g"))


def test_zero_weights_drop_rows_and_negative_ones_are_refused(verb, d):
    d["w"] = np.resize([1, 2.5, 0, 0.5], N)
    assert_same(verb("y ~ . - w", d, weights="w"), verb("y ~ . - w", d[d.w > 0], weights="w"))
    with pytest.raises(InputError, match="weights have a negative value"):
        verb("y ~ . - w", d, weights=d.w - 0.1)


def test_x_and_y_are_matched_by_label(verb, d):
    x = d.drop(columns="y")
    assert_same(verb(x, d.y[::-1]), verb("y ~ .", d))
    with pytest.raises(InputError, match="index of y"):
        verb(x, d.y.set_axis(d.index + 1))


def test_text_that_looks_numeric_can_be_meant_as_a_factor(verb, d):
    text = d.g.cat.rename_categories(["1", "2", "n/a"])
    assert_same(verb("y ~ a + g", d.assign(g=text)), verb("y ~ a + g", d))
    assert_same(verb("y ~ a + factor(g)", d.assign(g=text.astype(str))), verb("y ~ a + g", d))


def test_row_names_are_left_out(verb, d):
    named = d.assign(name=[f"car {row}" for row in range(N)])
    assert_same(warned("Left out 'name'", verb, "y ~ .", named), verb("y ~ .", d))


def test_a_long_column_of_different_values_is_names_or_numbers():
    x = np.arange(25_000.0)
    data = pd.DataFrame({"y": np.sin(x), "x": x.astype(str), "name": [f"car {k:.0f}" for k in x]})
    assert warned("Left out 'name':", fs.lm, "y ~ .", data).terms == ["x"]
    data.loc[7, "x"] = "?"
    with pytest.raises(InputError, match="'x' is mostly numbers"):
        fs.lm("y ~ .", data.drop(columns="name"))


@pytest.mark.parametrize("name", list(VERBS)[:-1])
def test_dependent_columns_make_no_model_larger(d, name):
    result, clean = VERBS[name]("y ~ .", d.assign(one=1.0, twin=d.a)), VERBS[name]("y ~ .", d)
    np.testing.assert_allclose(model_of(result).fitted, model_of(clean).fitted)
    assert model_of(result).aliased == (["one", "twin"] if name == "lm" else [])
    if name in ("regsubsets", "cross_validate"):
        assert_same(result, clean)


def test_dependent_columns_are_candidates_that_no_resample_needs(d):
    inclusion = VERBS["stability"]("y ~ .", d.assign(one=1.0, twin=d.a)).inclusion
    assert inclusion[["a", "one", "twin"]].tolist() == [1, 0, 0]


@pytest.mark.parametrize("name", list(VERBS)[2:])
def test_a_perfect_fit_ends_a_search(d, name):
    result = warned("fits perfectly", VERBS[name], "y ~ a + b + c", d.assign(y=0.1 * d.a - 0.3 * d.c))
    if name == "stability":
        assert result.inclusion[["a", "b", "c"]].tolist() == [1, 0, 1]
    else:
        assert (model_of(result).terms, model_of(result).rss) == (["a", "c"], 0)


def test_a_perfect_fit_ends_a_path_and_its_summary_says_so(d):
    start = fs.lm("y ~ 1", d.assign(y=0.1 * d.a - 0.3 * d.c))
    model = warned("fits perfectly", fs.step, start, "~ a + b + c").model
    assert sorted(model.terms) == ["a", "c"]
    assert "The fit is perfect" in str(model.summary())


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_array(verb, d, xy, form):
    assert_same(verb(*map(form, xy)), verb("y ~ a + b + c", d))


@estimators
@pytest.mark.parametrize(
    "form", [*FORMS, pd.DataFrame, pl.DataFrame, lambda x: pd.DataFrame(x, dtype="Int64")]
)
def test_every_form_of_an_array_in_an_estimator(estimator, xy, form):
    assert_same(estimator().fit(form(xy[0]), xy[1]).model_, estimator().fit(*xy).model_)


@estimators
def test_weights_and_dependent_columns_in_an_estimator(estimator, xy):
    (x, y), w = xy, np.resize([1, 2.5, 0], N)
    clean = estimator().fit(x[w > 0], y[w > 0], w[w > 0])
    assert_same(estimator().fit(np.column_stack([x, x[:, 0], np.ones(N)]), y, w).model_, clean.model_)
    with pytest.raises(ValueError, match="sample_weight"):
        estimator().fit(x, y, -w)


@pytest.mark.parametrize("as_frame", [True, False])
def test_the_data_is_never_changed_and_changing_it_later_changes_nothing(verb, d, xy, as_frame):
    weights = np.resize([1.0, 2.0], N)
    given = ("y ~ .", d) if as_frame else xy
    before, options = pickle.loads(pickle.dumps(given)), {"weights": weights} if as_frame else {}
    result, clean = verb(*given, **options), verb(*before, **{k: w.copy() for k, w in options.items()})
    assert d.equals(before[1]) if as_frame else all(map(np.array_equal, xy, before))
    d.iloc[:9, [0, 4]], d.iloc[:9, 3], xy[0][:9], xy[1][:9], weights[:9] = 1.0, "USA", 1, 1, 7
    assert_same(result, clean)


def test_results_survive_pickling(verb, d):
    result = verb("log(y) ~ poly(a, 2) + b * g + offset(c / 1000)", d, weights="c", subset=d.b > 3)
    fresh = pickle.loads(pickle.dumps(result))
    expected = numbers(result)
    for copy in (fresh, pickle.loads(pickle.dumps(result))):  # before and after results were cached
        np.testing.assert_array_equal(numbers(copy), expected)
        assert repr(copy) == repr(result)
        if not isinstance(result, fs.Stability):
            assert model_of(copy).predict(d).equals(model_of(result).predict(d))


@pytest.mark.parametrize("name", ["lm", "step", "regsubsets", "best_subset"])
def test_a_name_stays_text_in_a_notebook(d, name):
    result = VERBS[name]("y ~ .", d.rename(columns={"a": "<i>a"}))
    shown = result.summary() if isinstance(result, fs.LinearModel) else result
    assert "<i>a" in repr(shown)
    assert "&lt;i&gt;a" in shown._repr_html_()
    assert "<i>" not in shown._repr_html_()
