"""A response of two classes, a factor's own values, and levels that the fit never saw."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastsubset import FastsubsetWarning, InputError
from fastsubset.data import build_design

SICK = ["yes", "no", "no", "yes", "no", "yes", "yes", "no"]
ONES = [float(cell == "yes") for cell in SICK]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_the_second_level_is_one(d, container):
    y = container(SICK)
    for data in (("s ~ a", {"a": d["a"], "s": y}), (d[["a"]], y), (d[["a"]].to_numpy(), y)):
        design = build_design(*data, binary=True)
        assert (design.y.tolist(), design.schema.classes) == (ONES, ("no", "yes"))


def test_a_categorical_keeps_its_order_and_numbers_stay_numbers(d):
    d["s"], d["k"] = pd.Categorical(SICK, ["yes", "maybe", "no"]), np.add(ONES, 1)
    assert build_design("s ~ a", d, binary=True).schema.classes == ("yes", "no")
    assert build_design("factor(k) ~ a", d, binary=True).y.tolist() == ONES
    assert build_design("k ~ a", d, binary=True).y.tolist() == d["k"].tolist()
    design = build_design("k > 1 ~ a", d, binary=True)
    assert (design.y.tolist(), design.schema.classes) == (ONES, None)


def test_only_the_rows_used_count(d):
    assert build_design("g ~ a", d, subset=d["g"] != "u", binary=True).schema.classes == ("v", "w")
    with pytest.raises(InputError, match="'g' must have two levels in the rows used, but has 3: 'u', 'v'"):
        build_design("g ~ a", d, binary=True)
    with pytest.raises(InputError, match="but has 1: 'u'"):
        build_design("g ~ a", d, subset=d["g"] == "u", binary=True)
    with pytest.raises(InputError, match="For two classes, use glm"):
        build_design("s ~ a", d.assign(s=SICK))


def test_the_classes_outlast_fewer_rows_but_not_another_response(d):
    d = d.assign(s=SICK, t=np.where(d["a"] > 2, "on", "off"), m=np.where(ONES, d["b"], np.nan))
    design = build_design("s ~ a + g - 1", d, binary=True)
    for other in (design.select([0]), design.select_columns([1]), design.standalone(), design.update("~ b")):
        assert (other.y.tolist(), other.schema.classes) == (ONES, ("no", "yes"))
    with pytest.warns(FastsubsetWarning, match="Dropped 4"):
        assert design.widen("~ . + m").y.tolist() == [1.0] * 4
    assert design.update("t ~ .").schema.classes == ("off", "on")


def test_classes_among_the_predictors_are_left_out(d):
    d["s"] = SICK
    with pytest.warns(FastsubsetWarning, match="Left out the response 's'"):
        assert build_design(d[["a", "s"]], d["s"], binary=True).columns == ("a",)


def test_a_lone_factor_gives_its_values(d):
    design = build_design("y ~ a + relevel(g, 'w') + a:g", d, subset=d["g"] != "u")
    factor = design.factor(1)
    assert [factor.levels[code] for code in factor.codes] == list("vwvwv")
    assert (factor.levels, design.factor(0), design.factor(2)) == (("w", "v"), None, None)


@pytest.mark.parametrize("formula", ["y ~ a + g", "y ~ a + a:g", "y ~ a + ordered(g)"])
def test_an_unseen_level_can_blank_its_row(d, formula):
    new = pd.DataFrame({"a": [1, 2, 3], "g": ["v", "z", "u"]})
    whole = build_design(formula, d)
    for design in (whole, whole.select_columns([0, 2])):
        x = design.replay(new, unseen="nan")[0]
        assert np.isnan(x[1]).all()
        np.testing.assert_array_equal(x[[0, 2]], design.replay(new.iloc[[0, 2]])[0])
        with pytest.raises(InputError, match="had no level 'z'"):
            design.replay(new)
