"""Data that is reduced in chunks gives the results of all its rows in one frame."""

import io
import json
import pickle
import re
import warnings
import weakref
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import fastsubset as fs
from fastsubset.data import chunks as chunks_module

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

RECORD = json.loads(Path(__file__).with_name("formulas.json").read_text())
ORDER = pd.CategoricalDtype(["low", "mid", "high", "top", "max"], ordered=True)
TRAIN, NEW = (pd.DataFrame(RECORD[name]).astype({"o": ORDER}) for name in ("train", "new"))
FORMULAS = [case["formula"] for case in RECORD["cases"] if not re.search(r"scale|poly\(b", case["formula"])]
CLOSE = {"rtol": 1e-8, "atol": 1e-9}


def split(frame, size):
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))


def assert_same_model(model, expected, new=None):
    assert (model.formula, model.n, model.aliased) == (expected.formula, expected.n, expected.aliased)
    assert_frame_equal(model.coef_table, expected.coef_table, **CLOSE)
    assert model.aic == pytest.approx(expected.aic)
    if new is not None:
        assert_series_equal(model.predict(new), expected.predict(new), **CLOSE)


def messages(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return call(), [str(warning.message) for warning in caught]


@pytest.fixture
def sales():
    """Sorted, so that the reference levels come last. One level has only rows that are dropped."""
    rng, n = np.random.default_rng(0), 300
    d = pd.DataFrame(rng.standard_normal((n, 3)), columns=["a", "b", "c"])
    d["g"] = np.repeat(["west", "South", "north", "East"], [100, 95, 100, 5])
    d["k"], d["flag"] = rng.choice([2, 10, 1], n), rng.random(n) < 0.4
    d["w"] = rng.choice([0, 0.5, 1, 3, np.nan], n, p=[0.05, 0.3, 0.3, 0.3, 0.05])
    d["y"] = 1e4 + d["a"] * (d["g"] == "north") + 0.3 * d["b"] + (d["k"] == 10) + rng.standard_normal(n)
    d.loc[40:85, "a"], d.loc[50, "g"], d.loc[120:165, "g"] = np.nan, "absent", None
    return d


@pytest.mark.filterwarnings("ignore:The data does not determine")
@pytest.mark.parametrize("formula", FORMULAS[:24] + FORMULAS[24::8])
def test_a_formula_is_coded_as_in_memory(formula):
    reduced = fs.reduce(formula, split(TRAIN.sort_values(["g", "k"], ascending=False), 11))
    model, expected = fs.lm(reduced), fs.lm(formula, TRAIN)
    assert_same_model(model, expected, NEW)
    later = range(1, len(expected.terms))  # without the first term, the others may be coded anew
    assert_same_model(*(fs.LinearModel(whole.design.select(later)) for whole in (model, expected)))


@pytest.mark.parametrize(
    "right",
    [
        "C(g, contr.sum) * C(factor(k), contr.helmert)",
        "ns(b, knots=0, Boundary.knots=c(-2, 2)) * flag + scale(c, 1, 2)",
        "cut(b, c(-Inf, -1, 0, 1, Inf)) + relevel(factor(k), 3)",
        "day + cut(day, c(0, 18300, 18500, Inf)) + relevel(g, 'north')",
    ],
)
def test_functions_that_learn_nothing_are_as_in_memory(sales, right):
    sales = sales.assign(day=pd.date_range("2020-01-01", periods=len(sales))).dropna()
    model = fs.lm(fs.reduce(f"y ~ {right}", split(sales, 30)))
    assert_same_model(model, fs.lm(f"y ~ {right}", sales), sales[:9])


def test_a_late_time_of_day_is_refused(d):
    first = pd.concat([d.assign(t=pd.Timestamp("2020-01-01"))] * 1251)
    with pytest.raises(fs.InputError, match="In chunk 2: Column 't' has a time of day here"):
        fs.reduce("y ~ t", [first, d.assign(t=pd.Timestamp("2020-01-02 08:00"))])


@pytest.mark.parametrize(
    "options",
    [{}, {"by": "column"}, {"intercept": False}, {"force_in": "c"}, {"method": "backward"}],
    ids=str,
)
def test_a_search_finds_the_same_models(sales, options):
    formula = "y ~ a * g + b * flag + factor(k) + c + offset(b)"
    reduced, said = messages(lambda: fs.reduce(formula, split(sales, 40), "w"))
    expected, warned = messages(lambda: fs.regsubsets(formula, sales, weights="w", nbest=2, **options))
    found = fs.regsubsets(reduced, nbest=2, **options)
    assert said == warned
    assert_frame_equal(found.table, expected.table, **CLOSE)
    assert_same_model(found.best(), expected.best(), sales[:9])


@pytest.mark.parametrize("by", ["term", "column"])
def test_a_term_can_be_forced_out(sales, by):
    reduced = fs.reduce("y ~ b + c + factor(k)", split(sales, 70))
    expected = fs.best_subset("y ~ b + c + factor(k)", sales, force_out="b", by=by, nbest=3)
    assert_frame_equal(fs.best_subset(data=reduced, force_out="b", by=by, nbest=3).table, expected.table)


@pytest.mark.parametrize("start", ["y ~ 1", "y ~ 0 + b", "y ~ g + a + g:a + c"])
def test_a_model_can_be_stepped(sales, start):
    sales, scope = sales.dropna(), "~ (a + b + c + g + factor(k))^2"
    reduced = pickle.loads(pickle.dumps(fs.reduce(f"y {scope}", split(sales, 50), "w")))
    model, expected = fs.lm(start, reduced), fs.lm(start, sales, weights="w")
    stepped, wanted = fs.step(model, scope), fs.step(expected, scope)
    assert_frame_equal(stepped.path, wanted.path, **CLOSE)
    assert_same_model(stepped.model, wanted.model)
    assert_frame_equal(stepped.model.anova(), wanted.model.anova(), **CLOSE)
    assert_frame_equal(model.add1(scope), expected.add1(scope), **CLOSE)
    forward = fs.step(expected, scope, "forward").model
    assert_same_model(fs.step(model, direction="forward").model, forward)


def test_models_of_one_reduction_can_be_compared(sales):
    sales, formulas = sales.dropna(), ["y ~ a", "y ~ 0 + g + a", "y ~ a * g + b", "y ~ 0 + a + b"]
    reduced = fs.reduce("y ~ a * g + b", split(sales, 50), "w")
    models = [fs.lm(formula, pickle.loads(pickle.dumps(reduced))) for formula in formulas]
    expected = [fs.lm(formula, sales, weights="w") for formula in formulas]
    assert_frame_equal(fs.anova(*models), fs.anova(*expected), **CLOSE)
    assert_frame_equal(fs.compare(*models), fs.compare(*expected).assign(press=np.nan), **CLOSE)
    with pytest.warns(fs.FastsubsetWarning, match="not nested"):
        fs.anova(models[0], fs.lm("y ~ 0 + a + b + a:g", reduced))
    for other in (expected[1], fs.lm(fs.reduce("y ~ a", sales))):
        with pytest.raises(fs.InputError, match="of the same reduced data"):
            fs.compare(models[0], other)


def test_the_summary_lacks_only_the_residuals(sales):
    model = fs.lm(fs.reduce("y ~ a + g", split(sales, 40), "w"))
    call, _, *rest = str(fs.lm("y ~ a + g", sales, weights="w").summary()).split("\n\n")
    assert str(model.summary()).split("\n\n") == [call, *rest]


def as_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), chunksize=20)


def refilled(frame):
    """One frame, changed in place."""
    chunk = frame[:20].copy()
    for piece in split(frame, 20):
        chunk.iloc[:, :] = piece.to_numpy()
        yield chunk


@pytest.mark.parametrize(
    "chunked",
    [
        as_csv,
        refilled,
        lambda d: d,
        lambda d: [d[:0], d[:1], d[1:3], d[3:], d[:0]],
        lambda d: (chunk.astype({"g": "category"}) for chunk in split(d.replace("East", "east"), 20)),
        lambda d: pl.from_pandas(d).cast({"g": pl.Categorical}).iter_slices(20),
        lambda d: pa.Table.from_pandas(d).to_batches(20),
        lambda d: dd.from_pandas(d, npartitions=11),
    ],
    ids=["csv", "refilled", "one", "empty", "categories", "polars", "arrow", "dask"],
)
def test_any_kind_of_chunk(sales, chunked):
    model = fs.lm(fs.reduce("y ~ . - w + I(g == 'north'):b", chunked(sales), "w"))
    expected = fs.lm("y ~ . - w + I(g == 'north'):b", sales, weights="w")
    assert_frame_equal(model.coef_table, expected.coef_table, **CLOSE)


def test_a_large_chunk_is_read_in_slices_and_none_is_kept(sales, monkeypatch):
    monkeypatch.setattr(chunks_module, "_BLOCK_NUMBERS", 300)
    monkeypatch.setattr(chunks_module, "HEAD_ROWS", 60)
    alive = []

    def fresh(chunk):
        assert not any(ref() is not None for ref in alive)
        alive.append(weakref.ref(chunk))
        return chunk

    reduced = fs.reduce("y ~ a * g", map(fresh, split(sales, 100)))
    assert_same_model(fs.lm(reduced), fs.lm("y ~ a * g", sales))


def test_text_is_judged_over_all_the_rows(d, monkeypatch):
    d = d.assign(name=list("stuvwxyz"), dose=["5 mg", "20 mg"] * 4)
    reduced, said = messages(lambda: fs.reduce("y ~ .", split(d, 3)))
    assert reduced.terms == ["a", "b", "g", "dose"]
    assert said == messages(lambda: fs.lm("y ~ .", d))[1]
    monkeypatch.setattr(chunks_module, "HEAD_ROWS", 3)
    with pytest.raises(fs.InputError, match="'h' is mostly numbers, but holds '\\?'"):
        fs.reduce("y ~ h", split(d.assign(h=list("???12345")), 3))
    with pytest.warns(fs.FastsubsetWarning, match="both 'u' and 'U'"):
        fs.reduce("y ~ h", split(d.assign(h=list("uvuvUvuv")), 3))


def test_rounded_shares_are_aliased():
    rng = np.random.default_rng(1)
    d = pd.DataFrame(rng.dirichlet([2, 3, 4], 500).astype(np.float32), columns=["a", "b", "c"])
    d["y"] = d["a"] + rng.standard_normal(500)
    assert fs.lm(fs.reduce("y ~ .", split(d, 7))).aliased == ["c"]


def test_a_perfect_fit_is_still_one_after_many_merges():
    d = pd.DataFrame(np.random.default_rng(2).standard_normal((600, 2)) + 1e6, columns=["a", "b"])
    assert fs.lm(fs.reduce("y ~ .", split(d.assign(y=d["a"] - 2 * d["b"]), 3))).rss == 0


@pytest.mark.parametrize(
    "term",
    ["scale(a)", "scale(a, 1)", "poly(a, 2)", "ns(a, 2)", "cut(a, 2)", "I(a - mean(a))", "column(g, 'v')"],
)
def test_what_needs_all_the_rows_is_refused_at_once(d, term):
    with pytest.raises(fs.InputError, match="needs all the rows"):
        fs.reduce(f"y ~ {term}", split(d, 4))
    with pytest.raises(fs.InputError, match="needs all the rows"):
        fs.reduce(f"y ~ {term}", dd.from_pandas(d.assign(g=1), npartitions=2))


@pytest.mark.parametrize(
    ("chunked", "message"),
    [
        (lambda d: iter(()), "There are no chunks"),
        (lambda d: "sales.csv", "chunks must be frames"),
        (lambda d: dd.from_pandas(d["y"]), "chunks must be frames"),
        (lambda d: [1, 2], "Each chunk must be a data frame"),
        (lambda d: [d[:0]], "the data is empty"),
        (lambda d: [d.assign(a=np.nan)], "each has a missing value in 'a'"),
        (lambda d: [d.assign(g="u")] * 2, "only the level 'u'"),
        (lambda d: [d, d.drop(columns="a")], "In chunk 2: The data has no column 'a'"),
        (lambda d: [d, d.assign(a=np.inf)], "In chunk 2: 'a' has an infinite value, in row 0"),
        (lambda d: [d, d.assign(a=1e200 * d["a"])], "In chunk 2: The values of 'a' must lie"),
        (lambda d: [d, d.assign(g=1)], "'g' is not of the same type"),
        (lambda d: [pd.concat([d] * 1251), d.assign(a="x")], "'a' is not of the same type"),
        (
            lambda d: [c.assign(g=pd.Categorical(c["g"], ordered=True)) for c in split(d, 2)],
            "same categories",
        ),
    ],
)
def test_faulty_chunks_are_refused(d, chunked, message):
    with pytest.raises(fs.InputError, match=message):
        fs.reduce("y ~ a + g", chunked(d))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda r: fs.lm(r).residuals, "needs the data's rows"),
        (lambda r: fs.lm(r).predict(), "needs the data's rows"),
        (lambda r: fs.lm(r).influence(), "needs the data's rows"),
        (lambda r: fs.lm(r).lack_of_fit(), "needs the data's rows"),
        (fs.cross_validate, "needs the data's rows"),
        (fs.stability, "needs the data's rows"),
        (lambda r: fs.lm(r, weights="b"), "Give them to reduce"),
        (lambda r: fs.regsubsets(r, subset=[1, 2]), "no rows for subset"),
        (lambda r: fs.lm(r, [1, 2]), "holds its own response"),
        (lambda r: fs.lm("y ~ a", iter([])), "in chunks, use reduce"),
        (lambda r: fs.lm("y ~ a:g", r), "no term 'a:g'"),
        (lambda r: fs.lm(r).update("log(.) ~ ."), "Another response"),
    ],
)
def test_what_needs_the_rows_says_so(d, use, message):
    with pytest.raises(fs.InputError, match=message):
        use(fs.reduce("y ~ a + g", split(d, 4)))
