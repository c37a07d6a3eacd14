"""Real input gives every public function the clean input's result, or a message that names the cause."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastsubset as fs
from fastsubset import FastsubsetWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")
N = 48
VERBS = {
    "lm": fs.lm,
    "step": lambda *data, **options: fs.step(fs.lm(*data, **options)),
    "regsubsets": fs.regsubsets,
    "best_subset": lambda *data, **options: fs.best_subset(*data, nbest=3, **options),
    "cross_validate": lambda *data, **options: fs.cross_validate(*data, cv=4, random_state=0, **options),
    "stability": lambda *data, **options: fs.stability(*data, n_resamples=12, random_state=0, **options),
}
with_a_model = pytest.mark.parametrize("verb", list(VERBS.values())[:-1], ids=list(VERBS)[:-1])
estimators = pytest.mark.parametrize(
    "estimator", [getattr(fs.sklearn, name) for name in fs.sklearn.__all__], ids=fs.sklearn.__all__
)


@pytest.fixture(params=VERBS.values(), ids=VERBS)
def verb(request):
    return request.param


@pytest.fixture
def d():
    """Whole numbers, so that every dtype holds them exactly. y needs a and g, and b and c are weak."""
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.integers(1, 40, (N, 3)).astype(float), columns=list("abc"))
    data["g"] = pd.Categorical(np.resize(["non-USA", "USA", "Zambia"], N), ["non-USA", "USA", "Zambia"])
    data["y"] = (50 + 2 * data.a + 0.1 * data.b + 30 * data.g.cat.codes + rng.normal(0, 4, N)).round()
    return data


def model_of(result):
    if isinstance(result, fs.LinearModel):
        return result
    return result.model if isinstance(result, fs.Stepwise) else result.best()


def numbers(result):
    """What a result says, apart from its labels."""
    if isinstance(result, fs.Stability):
        return np.append(result.inclusion, result.models["frequency"])
    table = getattr(result, "table", getattr(result, "path", pd.DataFrame()))
    model = model_of(result)
    return np.concatenate(
        [table.select_dtypes("number").to_numpy().ravel(), model.coef, [model.n, model.aic]]
    )


def assert_same(result, clean):
    np.testing.assert_allclose(numbers(result), numbers(clean), rtol=1e-9)


def warned(words, call, *arguments, **options):
    """The result of a call that gives exactly one warning."""
    with pytest.warns(FastsubsetWarning, match=words) as caught:
        result = call(*arguments, **options)
    assert len(caught) == 1
    return result


# Formulas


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


# Data


def test_rows_are_fixed_once_over_the_columns_used(verb, d):
    d.loc[2, "a"], d.loc[9, "c"], d.loc[20, "g"], d.loc[30, "y"] = np.nan, np.nan, np.nan, np.nan
    result = warned("4 of 48 rows .* 'y', 'a', 'c', 'g'", verb, "y ~ a + c + g", d.assign(b=np.nan))
    assert_same(result, verb("y ~ a + c + g", d.dropna()))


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
    data = pd.DataFrame({"y": np.sin(x), "x": x.astype(str), "name": np.char.add("car ", x.astype(str))})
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


def read_only(array):
    return np.broadcast_to(array, array.shape)


def strided(array):
    return np.repeat(array[::-1], 2, axis=-1)[::-1, ::2] if array.ndim > 1 else np.repeat(array, 2)[::2]


FORMS = [np.ndarray.tolist, np.float32, np.int16, np.asfortranarray, read_only, strided]


@pytest.fixture
def xy(d):
    return d[["a", "b", "c"]].to_numpy().copy(), d.y.to_numpy().copy()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_array(verb, d, xy, form):
    assert_same(verb(*map(form, xy)), verb("y ~ a + b + c", d))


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


# Results


def test_results_survive_pickling(verb, d):
    result = verb("log(y) ~ poly(a, 2) + b * g + offset(c / 1000)", d, weights="c", subset=d.b > 3)
    fresh = pickle.loads(pickle.dumps(result))
    expected = numbers(result)
    for copy in (fresh, pickle.loads(pickle.dumps(result))):  # before and after results were cached
        np.testing.assert_array_equal(numbers(copy), expected)
        assert repr(copy) == repr(result)
        if not isinstance(result, fs.Stability):
            assert model_of(copy).predict(d).equals(model_of(result).predict(d))


def test_a_simulation_survives_pickling(xy):
    found = fs.regsubsets_many(xy[0], [xy[1]])
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.rss == found.rss).all()
    assert (copy.best() == found.best()).all()


@pytest.mark.parametrize("name", ["lm", "step", "regsubsets", "best_subset"])
def test_a_name_stays_text_in_a_notebook(d, name):
    result = VERBS[name]("y ~ .", d.rename(columns={"a": "<i>a"}))
    shown = result.summary() if isinstance(result, fs.LinearModel) else result
    assert "<i>a" in repr(shown)
    assert "&lt;i&gt;a" in shown._repr_html_()
    assert "<i>" not in shown._repr_html_()
