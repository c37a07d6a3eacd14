"""Separated rows and infinite coefficients, against linear programs and against fits of the other rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from scipy.stats import chi2

import fastsubset as fs

cars = fs.datasets.load("mtcars")
pytestmark = pytest.mark.filterwarnings("error", "ignore:Separation")


def random_problem(seed):
    """Few rows, rare dummies, ties and strong effects, so that about half are separated."""
    rng = np.random.default_rng(seed)
    n, family = rng.choice([8, 20, 60]), rng.choice(["binomial", "poisson"], p=[0.7, 0.3])
    kinds = [rng.normal(size=(n, 6)), rng.random((n, 6)) < 0.15, rng.integers(0, 4, (n, 6))]
    x = np.choose(rng.integers(3, size=6), kinds)[:, : rng.integers(1, 7)]
    eta = x @ rng.normal(size=x.shape[1]) * rng.choice([0.5, 3, 10]) + rng.choice([0, -3])
    trials = rng.integers(1, rng.choice([2, 5]), n)
    y = (
        rng.binomial(trials, expit(eta)) / trials
        if family == "binomial"
        else rng.poisson(np.exp(eta.clip(max=15)))
    )
    return x, y, {"family": family, "weights": trials, "intercept": rng.random() < 0.85}


@pytest.mark.parametrize("seed", range(60))
def test_against_linear_programs(seed):
    x, y, options = random_problem(seed)
    model = fs.glm(x, y, **options)
    matrix, coef = model.model_matrix.drop(columns=model.aliased).to_numpy(), model.coef.drop(model.aliased)
    sides = (y == 1) * (options["family"] == "binomial") - 1.0 * (y == 0)

    def can_raise(objective):
        """Whether some direction that makes no row worse raises it."""
        level = matrix[sides == 0]
        return (
            linprog(-objective, -sides[:, None] * matrix, 0 * y, level, np.zeros(len(level)), (-1, 1)).fun
            < -1e-8
        )

    separated = np.isinf(model.predict(scale="link")).to_numpy()
    assert not can_raise((sides * ~separated) @ matrix)
    assert all(can_raise(row) for row in (sides[:, None] * matrix)[separated][:5])
    for value, unit in zip(coef, np.eye(len(coef)), strict=True):
        rises, falls = can_raise(unit), can_raise(-unit)
        assert (rises, falls) == (not value < np.inf, not value > -np.inf)
    assert list(np.isinf(model.coef_table.std_error.drop(model.aliased))) == list(~np.isfinite(coef))
    score = matrix.T @ (options["weights"] * (y - model.fitted))
    np.testing.assert_allclose(score, 0, atol=1e-9 * (1 + y.sum()))
    moved = fs.glm(
        (x + 1024 * options["intercept"]) * 2.0 ** np.arange(-30, 30, 10)[: x.shape[1]], y, **options
    )
    assert moved.deviance == pytest.approx(model.deviance, abs=1e-8)
    assert list(np.isinf(moved.predict(scale="link"))) == list(separated)


def test_the_other_coefficients_are_those_of_the_other_rows():
    with pytest.warns(
        fs.FastsubsetWarning, match=r"14 of 32 rows .* no finite estimate for 'factor\(cyl\)'\."
    ):
        model = fs.glm("vs ~ wt + factor(cyl)", cars)
    rest = fs.glm("vs ~ wt + factor(cyl)", cars[cars.cyl < 8])
    assert (model.separated, rest.separated, model.df_resid) == (["factor(cyl)"], [], 28)
    assert (model.deviance, model.aic) == pytest.approx((rest.deviance, rest.aic + 2))
    np.testing.assert_allclose(
        model.coef_table, [*rest.coef_table.to_numpy(), [-np.inf, np.inf, np.nan, np.nan]]
    )
    np.testing.assert_allclose(
        model.vcov,
        pd.DataFrame(rest.vcov, model.coef.index, model.coef.index).mask(np.diag([0, 0, 0, 1]) > 0, np.inf),
    )
    np.testing.assert_allclose(model.confint().head(3), rest.confint(), rtol=1e-7)
    assert list(model.confint(method="wald").iloc[3]) == [-np.inf, np.inf]
    np.testing.assert_allclose(model.dfbetas(), rest.dfbetas().reindex_like(model.dfbetas()))
    np.testing.assert_allclose(model.influence().cooks_d, rest.influence().cooks_d.reindex(cars.index))
    new = {"wt": [3, 3, np.nan], "cyl": [6, 8, 8]}
    expected = [
        rest.predict({"wt": [3], "cyl": [6]}, interval="confidence").iloc[0],
        [0, np.nan, np.nan],
        [np.nan] * 3,
    ]
    np.testing.assert_allclose(model.predict(new, interval="confidence"), expected)
    assert "no finite estimate for 'factor(cyl)'" in str(model.summary())
    with pytest.raises(fs.InputError, match="Separation"):
        model.to_statsmodels()


@pytest.mark.parametrize(
    ("formula", "name", "column"), [("vs ~ wt", "I(cyl == 8)", "TRUE"), ("I(hp > 130) ~ 1", "hp", "")]
)
def test_an_infinite_coefficient_has_one_finite_limit(formula, name, column):
    model = fs.glm(f"{formula} + {name}", cars)
    limits = model.confint().loc[name + column]
    assert model.coef[name + column] in list(limits)
    (limit,) = limits[np.isfinite(limits)]
    fixed = fs.glm(f"{formula} + offset({limit!r} * {name})", cars)
    assert fixed.deviance - model.deviance == pytest.approx(chi2.ppf(0.95, 1))


def test_complete_separation():
    model = fs.glm("I(hp > 130) ~ hp + drat", cars)
    assert (model.deviance, model.aic, model.separated) == (0, 6, ["(Intercept)", "hp", "drat"])
    np.testing.assert_array_equal(model.coef, [np.nan, np.inf, np.nan])
    np.testing.assert_array_equal(model.fitted, cars.hp > 130)
    assert list(model.predict({"hp": [60, 300], "drat": [3.5, 3.5]})) == [0, 1]
    assert "32 of 32 rows" in str(model.summary())
    assert fs.step(model).model.terms == ["hp"]
    with pytest.raises(fs.InputError, match="No row is left"):
        model.influence()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_no_events(family):
    model = fs.glm("I(0 * am) ~ 1", cars, family)
    assert (model.deviance, model.null_deviance, list(model.coef)) == (0, 0, [-np.inf])


@pytest.mark.parametrize("gap", [1e-3, 1e-9])
def test_a_narrow_gap_separates_and_a_narrow_overlap_does_not(gap):
    y = [0, 0, 0, 1, 1, 1]
    apart, crossed = (fs.glm(np.array([-2, -1, -end, end, 1, 2]), y) for end in (gap, -gap))
    assert (apart.deviance, apart.coef["x0"], crossed.separated) == (0, np.inf, [])
    assert crossed.deviance == pytest.approx(4 * np.log(2), abs=50 * gap)


@pytest.mark.parametrize("far", [1e3, 1e12])
def test_a_far_row_on_its_own_side_changes_nothing(far):
    plain = fs.glm("am ~ wt", cars)
    model = fs.glm("am ~ wt", {"am": [*cars.am, 0], "wt": [*cars.wt, far]})
    np.testing.assert_allclose(model.coef_table, plain.coef_table, rtol=1e-8)
