"""A covariance matrix gives the results of the rows behind it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import fastsubset as fs

CARS = fs.datasets.load("mtcars").astype(float)
COV = CARS.cov()


def noise(n, p, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).standard_normal((n, p))).add_prefix("x")


@pytest.mark.parametrize("intercept", [True, False])
def test_the_results_are_those_of_the_rows(intercept):
    reduced = fs.from_covariance(COV.iloc[::-1], 32, "wt", CARS.mean().iloc[::-1])
    found, expected = (fs.regsubsets(*data, intercept=intercept) for data in ([reduced], ["wt ~ .", CARS]))
    assert_frame_equal(found.table, expected.table, rtol=1e-9)
    model, wanted = found.model(6), expected.model(6)
    assert_frame_equal(model.coef_table, wanted.coef_table, rtol=1e-8)
    assert_frame_equal(model.predict(CARS, "prediction"), wanted.predict(CARS, "prediction"), rtol=1e-9)
    assert_frame_equal(fs.step(model).path, fs.step(wanted).path, rtol=1e-8)


def test_correlations_give_the_standardised_slopes_and_no_prediction():
    reduced = fs.from_covariance(pl.from_pandas(CARS).corr(), 32, "mpg")
    model = fs.lm(reduced)
    assert_series_equal(model.coef[1:], fs.lm("mpg ~ .", CARS).std_coef, check_names=False, rtol=1e-9)
    with pytest.raises(fs.InputError, match="A prediction needs the variables' means"):
        model.predict(CARS)
    with pytest.raises(fs.InputError, match="no intercept needs the variables' means"):
        fs.lm(reduced, intercept=False)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "stored",
    [lambda d: d.cov(), lambda d: d.cov().astype(np.float32), lambda d: d.corr().round(8)],
    ids=["float64", "float32", "decimals"],
)
def test_a_dependency_is_found_at_the_precision_of_the_matrix(stored, seed):
    d = noise(200, 6, seed) * [1, 1, 1, 1e4, 1e-3, 1]
    d = d.assign(total=d["x0"] + 2 * d["x1"] - d["x2"], near=d["x3"] + 300 * d["x5"]).drop(columns="x5")
    d["y"] = d["x0"] + 0.5 * d["x1"] + noise(200, 1, 9)["x0"]
    reduced = fs.from_covariance(stored(d), 200, "y")
    assert fs.lm(reduced).aliased == ["total"]
    found, expected = fs.regsubsets(reduced).table, fs.regsubsets("y ~ .", d).table
    assert_series_equal(found["rsq"], expected["rsq"], rtol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_of_models_that_tie_the_earliest_wins(seed):
    d = noise(30, 4, seed).cumsum(axis=1).assign(twin=lambda d: 10 * d["x0"], sum=lambda d: d["x1"] + d["x2"])
    d["y"] = d["x0"] + d["x1"] - d["x2"] + 1e-3 * noise(30, 1, 9)["x0"]
    found = fs.regsubsets(fs.from_covariance(d.cov(), 30, "y"))
    assert_series_equal(found.table["terms"], fs.regsubsets("y ~ .", d).table["terms"])


def test_a_constant_a_perfect_fit_and_fewer_rows_than_columns():
    d = noise(8, 12).assign(one=1.0, y=lambda d: d["x3"] - 2 * d["x7"])
    with pytest.warns(fs.FastsubsetWarning, match="size 2 fits perfectly"):
        found = fs.regsubsets(fs.from_covariance(d.cov(), 8, "y"))
    assert found.model(2).coef.round(9).to_dict() == {"(Intercept)": 0, "x3": 1, "x7": -2}
    assert fs.lm(fs.from_covariance(d.cov(), 8, "y")).aliased == fs.lm("y ~ .", d).aliased


def changed(value, *cells):
    cov = COV.copy()
    for cell in cells:
        cov.loc[cell] = value
    return cov


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cov": changed(9.0, ("wt", "qsec"), ("qsec", "wt"))}, "not positive semidefinite.*'qsec'"),
        ({"cov": changed(-1.0, ("wt", "wt"))}, "not positive semidefinite: the variance of 'wt'"),
        ({"cov": changed(0.0, ("wt", "wt"))}, "not positive semidefinite: the variance of 'wt'"),
        ({"cov": changed(0.0, ("wt", "hp"))}, "not symmetric.*'hp' and 'wt'"),
        ({"cov": changed(np.nan, ("wt", "hp"))}, "missing or infinite value for 'wt' and 'hp'"),
        ({"cov": COV.to_numpy()}, "must name its variables"),
        ({"cov": CARS}, "must be square"),
        ({"cov": COV.reset_index()}, "make that the index"),
        ({"cov": COV.rename(index={"wt": "weight"})}, "no row labelled 'wt'"),
        ({"n": 5}, "rank 11, but the covariances of n = 5 rows have at most 4"),
        ({"n": 1}, "n must be"),
        ({"response": "MPG"}, "Did you mean 'mpg'"),
        ({"means": CARS.mean()[1:]}, "means has no value labelled 'mpg'"),
        ({"means": [1, 2]}, "each of 11 variables"),
    ],
)
def test_a_faulty_argument_is_refused(arguments, message):
    with pytest.raises(fs.InputError, match=message):
        fs.from_covariance(**{"cov": COV, "n": 32, "response": "mpg", **arguments})
