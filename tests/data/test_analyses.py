"""Splines, intervals, contrasts and dates equal what record_analyses.R recorded from R, on new rows too."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastsubset as fs
from fastsubset.data import build_design

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

RECORD = json.loads(Path(__file__).with_name("analyses.json").read_text())
DATES = dict.fromkeys(("day", "end", "time"), "datetime64[s]")
TRAIN, NEW = (pd.DataFrame(RECORD[name]).astype(DATES) for name in ("train", "new"))


@pytest.mark.parametrize("case", RECORD["cases"], ids=lambda case: case["formula"])
def test_the_model_matrix_is_rs(case):
    design = build_design(case["formula"], TRAIN)
    assert (design.n, list(design.columns)) == (case["n"], case["columns"])
    assert [j + 1 for j, term in enumerate(design.terms) for _ in term.columns] == case["assign"]
    for x, expected in ((design.x, case["x"]), (design.replay(NEW)[0], case["new"])):
        error = np.abs(np.sin(np.arange(1, len(x) + 1)) @ x - expected)
        assert (error <= 1e-10 * np.abs(x).sum(axis=0) + 1e-13).all()
    last = design.select_columns([design.p - 1])
    assert_allclose(build_design(last.schema.text, TRAIN, subset=design.rows).x, last.x, atol=1e-12)


def test_a_spline_enters_whole():
    found = fs.regsubsets("y ~ ns(a, 3) + bs(b, 4)", TRAIN)
    assert found.table["terms"].droplevel("rank").to_dict() == {
        3: ("ns(a, 3)",),
        4: ("bs(b, 4)",),
        7: ("ns(a, 3)", "bs(b, 4)"),
    }


@pytest.mark.parametrize(
    "term", ["cut(b, 3)", "cut(b, quantile(b), include.lowest=TRUE)", "ns(a, 4)", "time"]
)
def test_what_was_learnt_serves_a_single_new_row(term):
    design = build_design(f"y ~ {term}", TRAIN)
    assert_array_equal(design.replay(TRAIN[1:2])[0], design.x[1:2])
    assert np.isnan(design.replay({"a": [np.nan], "b": [500], "time": [pd.NaT]})[0]).all()


def test_the_name_of_contrasts_is_not_a_column():
    data = TRAIN[["y", "g"]].assign(sum=TRAIN["b"])
    model = fs.lm("y ~ C(g, sum) + C(g, contr.helmert) - C(g, contr.helmert)", data)
    assert model.contrasts["C(g, sum)"].to_numpy().tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, -1, -1]]
    assert model.predict({"g": ["x"]}).item() == pytest.approx(data["y"][data["g"] == "x"].mean())


DAYS = [datetime.date(1969, 12, 31), None, datetime.date(2000, 3, 1), datetime.date(2024, 2, 29)]


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        pd.to_datetime(DAYS).as_unit("ns"),
        np.array(DAYS, "datetime64[D]"),
        pl.Series(DAYS),
        pa.array(DAYS),
        pd.to_timedelta([-1, None, 11017, 19782], "D"),
    ],
    ids=["objects", "pandas", "numpy", "polars", "arrow", "durations"],
)
def test_any_type_of_date_counts_days(column):
    data = {"y": [1, 2, 4, 3], "d": column}
    for design in (build_design("y ~ .", data), build_design({"d": column}, data["y"])):
        assert design.x[:, 0].tolist() == [-1, 11017, 19782]
        assert design.replay({"d": pd.to_datetime(["1970-01-02 12:00"])})[0].item() == 1.5


def test_a_zone_or_a_time_of_day_counts_seconds():
    paris = pd.date_range("1970-01-02", periods=3, tz="Europe/Paris")
    for column in (paris, paris.astype(object), pa.array(paris)):
        design = build_design("y ~ t", {"y": [1, 2, 4], "t": column})
        assert design.x[:, 0].tolist() == [82800, 169200, 255600]
        assert design.replay({"t": [datetime.date(1970, 1, 2)]})[0].item() == 86400


def test_a_date_can_be_written_in_a_formula():
    formula = 'y ~ I(d >= as.Date("2000-03-01")) + pmax(d - as.Date("2000-02-28"), 0)'
    design = build_design(formula, {"y": [1, 2, 4], "d": [DAYS[0], *DAYS[2:]]})
    assert design.x.tolist() == [[0, 0], [1, 2], [1, 8767]]
    assert design.replay({"d": [datetime.date(2000, 2, 29)]})[0].tolist() == [[0, 1]]


def test_a_date_can_be_a_level():
    design = build_design("y ~ factor(d)", {"y": [1, 2, 4, 3], "d": pd.to_datetime(DAYS)})
    assert design.columns == ("factor(d)2000-03-01", "factor(d)2024-02-29")
    assert design.replay({"d": DAYS[2:]})[0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(time - day)", "'day' counts days, but 'time' has a time of day"),
        ("I(time > as.Date('2020-01-01'))", "counts days, but 'time' has a time of day"),
        ("as.Date(g)", "Convert a column in the data"),
        ("I(day > as.Date('1/2/2020'))", "it takes one date, as in"),
        ("cut(a, 0:4)", r"use seq\(from, to, by\)"),
        ("ns(g, 3)", "must be numeric"),
        ("bs(a, 2)", "df must be a whole number from 3"),
        ("ns(a, 1e9)", "Too many columns in a spline"),
        ("ns(a, knot=1)", "no argument 'knot'"),
        ("bs(b, knots=200)", "between the boundary knots"),
        ("ns(a, knots=b)", "holds single values"),
        ("cut(a, 1e9)", "Too many intervals"),
        ("cut(a, seq(0, 1, 1e-12))", "Too many numbers"),
        ("cut(day, 'month')", "'month' is not a number"),
        ("C(g, contr=contr.mine)", "must be one of contr.treatment, contr.sum"),
        ("C(g, contr.SAS)", "no contrasts 'contr.SAS'"),
    ],
)
def test_a_faulty_call_is_refused(term, message):
    with pytest.raises(fs.InputError, match=message):
        build_design(f"y ~ {term}", TRAIN)
