"""What `glm` takes and refuses, and what R's records do not cover."""

import pickle
import warnings
from functools import partial

import glm_brute
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2, norm, poisson

import fastsubset as fs
from fastsubset.core.families import BINOMIAL, POISSON
from fastsubset.core.likelihood import maximise

cars = fs.datasets.load("mtcars")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (cars.am == 1, None),
        (np.where(cars.am, "manual", "auto"), ("auto", "manual")),
        (pd.Categorical.from_codes(cars.am, ["z", "a", "unused"]), ("z", "a")),
    ],
)
def test_a_binary_response_in_any_form(y, classes):
    expected = fs.glm("am ~ wt", cars).coef_table
    for model in (fs.glm("y ~ wt", cars.assign(y=y)), fs.glm(cars[["wt"]], y).update("~ .")):
        pd.testing.assert_frame_equal(model.coef_table, expected)
        assert model.classes == classes


def test_proportions_equal_their_trials_one_by_one():
    grouped = cars.groupby("cyl").am.agg(share="mean", trials="size").reset_index()
    model = fs.glm("share ~ cyl", grouped, weights="trials")
    np.testing.assert_allclose(model.coef_table, fs.glm("am ~ cyl", cars).coef_table)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("gear ~ wt", "binomial", "'gear' has the value 4. A binomial response is 0 or 1"),
        ("I(am - 1) ~ wt", "poisson", "has the value -1. A Poisson response is a count"),
        ("factor(gear) ~ wt", "binomial", "two levels"),
        ("mpg ~ wt", "gaussian", "use lm"),
        ("mpg ~ wt", "gamma", "family must be one of"),
        ("carb ~ 0 + offset(1000 * hp)", "poisson", "offset"),
    ],
)
def test_refusals(formula, family, message):
    with pytest.raises(fs.InputError, match=message):
        fs.glm(formula, cars, family)


def test_an_updated_response_is_checked():
    with pytest.raises(fs.InputError, match="'gear' has the value 4"):
        fs.glm("am ~ wt", cars).update("gear ~ .")


@pytest.mark.parametrize(("response", "family"), [("I(mpg / 50)", "binomial"), ("mpg", "poisson")])
def test_counts_that_are_not_whole_are_fitted_with_a_warning(response, family):
    with pytest.warns(fs.FastsubsetWarning, match="not whole"):
        model = fs.glm(f"{response} ~ 1", cars, family)
    assert model.fitted.iloc[0] == pytest.approx(cars.mpg.mean() / (50 if family == "binomial" else 1))


def test_large_counts_and_a_large_mean_cost_no_digits():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, 50)
    y = rng.poisson(np.exp(12 + x / 50))
    plain, late = (fs.glm(x + shift, y, "poisson") for shift in (0, 1.7e9))
    assert plain.loglik == pytest.approx(poisson.logpmf(y, plain.fitted).sum(), rel=1e-9)
    assert late.deviance == pytest.approx(plain.deviance, rel=1e-10)
    np.testing.assert_allclose(late.coef_table.iloc[1], plain.coef_table.iloc[1], rtol=1e-10)
    np.testing.assert_allclose(late.confint().iloc[1], plain.confint().iloc[1], rtol=1e-10)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("code", [999_999, 1e12, 1e15])
def test_codes_for_missing_values_are_fitted_as_any_number(family, code):
    """The search has its own Newton's method."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((30, 3))
        y = rng.logistic(size=30) < x @ [1.5, -1, 1]
        x[[0, 1, 2, 3], [0, 1, 1, 2]] = code
        searched = fs.regsubsets(x, y, family=family, nvmin=3).table["deviance"].iloc[0]
        assert fs.glm(x, y, family).deviance == pytest.approx(searched, rel=1e-8)


@pytest.mark.parametrize("weight", [1e-12, 1e12])
def test_the_scale_of_the_weights_changes_no_estimate(weight):
    model = fs.glm("am ~ wt + hp", cars, weights=np.full(32, weight))
    np.testing.assert_allclose(model.coef, fs.glm("am ~ wt + hp", cars).coef, rtol=1e-9)


def test_profile_limits_are_where_the_likelihood_ratio_test_rejects():
    model = fs.glm("am ~ wt + hp", cars)
    for limit in model.confint(0.9).loc["wt"]:
        fixed = fs.glm(f"am ~ hp + offset({limit!r} * wt)", cars)
        assert fixed.deviance - model.deviance == pytest.approx(chi2.ppf(0.9, 1), rel=1e-7)


@pytest.mark.parametrize(("seed", "terms"), [(155, 5), (207, 5), (563, 4)])
def test_a_profile_has_limits_where_columns_nearly_depend(seed, terms):
    """Two have counts in the millions, and one is separated."""
    x, y, family, options, _ = glm_brute.random_search(seed, terms)
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        model = fs.glm(x, y, family, weights=options.get("weights"), intercept=options.get("intercept", True))
    profile, finite = model.confint(), np.isfinite(model.coef)
    assert profile.notna().all(axis=None)
    wald, errors = model.confint(method="wald"), model.coef_table.std_error
    assert (profile - wald).div(errors, axis=0)[finite].abs().le(0.05).all(axis=None)


@pytest.mark.parametrize(
    ("kind", "reach"),
    [
        ("bonferroni", norm.isf(0.025 / 2)),
        ("maxmod", norm.ppf((1 + 0.95**0.5) / 2)),
        ("scheffe", chi2.ppf(0.95, 2) ** 0.5),
    ],
)
def test_simultaneous_intervals(kind, reach):
    model = fs.glm("am ~ wt", cars)
    upper = model.confint(simultaneous=kind, method="wald").upper
    np.testing.assert_allclose(upper, model.coef + reach * model.coef_table.std_error)


def test_models_side_by_side():
    small, large, other = (fs.glm(f"carb ~ {right}", cars, "poisson") for right in ("1", "hp", "wt"))
    for pair in ((small, large), (large, small)):
        assert fs.anova(*pair).p.iloc[1] == pytest.approx(large.anova().p["hp"])
    pd.testing.assert_frame_equal(
        fs.anova(small, large).set_axis(["NULL", "hp"]), large.anova(), check_like=True
    )
    assert list(fs.compare(small, large).iloc[1]) == [2, large.deviance, large.aic, large.bic, large.aicc]
    assert large.aicc == pytest.approx(large.aic + 2 * 2 * 3 / 29)
    with pytest.warns(fs.FastsubsetWarning, match="not nested"):
        assert fs.anova(large, other).p.isna().all()
    with pytest.raises(fs.InputError, match="one family, not gaussian and poisson"):
        fs.compare(small, fs.lm("carb ~ 1", cars))


@pytest.mark.parametrize("fit", [fs.lm, fs.glm])
def test_an_unseen_level_can_predict_nan(fit):
    model, new = fit("am ~ factor(cyl)", cars), {"cyl": [4, 5]}
    np.testing.assert_allclose(model.predict(new, unseen="nan"), [8 / 11, np.nan])
    assert model.predict(new, interval="confidence", unseen="nan").iloc[1].isna().all()
    with pytest.raises(fs.InputError, match="5"):
        model.predict(new)
    with pytest.raises(fs.InputError, match="unseen must be"):
        model.predict(new, unseen="drop")


@pytest.mark.parametrize("weights", [None, "carb"])
def test_a_linear_model_in_statsmodels(weights):
    model = fs.lm("mpg ~ wt + I(2 * wt) + I(hp * 1e15) + offset(qsec)", cars, weights=weights)
    result, table = model.to_statsmodels(), model.coef_table.dropna()
    assert list(result.params.index) == list(table.index)
    np.testing.assert_allclose(
        np.transpose([result.params, result.bse, result.tvalues, result.pvalues]), table
    )
    assert list(model.model_matrix) == list(model.coef.index)
    np.testing.assert_allclose(model.model_matrix @ model.coef.fillna(0) + cars.qsec, model.fitted)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "cluster"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("weights", [None, "gear"])
def test_errors_in_statsmodels_survive_a_year_s_powers(cov_type, family, weights):
    warnings.filterwarnings("ignore", "cov_type not fully supported")
    data, groups = (
        cars.assign(year=range(1990, 2022)),
        {"groups": cars.cyl} if cov_type == "cluster" else None,
    )
    fit = fs.lm if family == "gaussian" else partial(fs.glm, family=family)
    result = fit("carb ~ wt + poly(year, 3, raw=TRUE)", data, weights=weights).to_statsmodels(
        cov_type, groups
    )
    x, w = np.c_[np.vander(data.year - 2005, 4), cars.wt], 1.0 * (cars.gear if weights else np.ones(32))
    own = (
        sm.WLS(cars.carb, x, w)
        if fit is fs.lm
        else sm.GLM(cars.carb, x, sm.families.Poisson(), var_weights=w)
    )
    expected = own.fit(cov_type=cov_type, cov_kwds=groups, use_t=fit is fs.lm, tol=1e-13)
    np.testing.assert_allclose(result.bse.iloc[[4, 1]], expected.bse.iloc[[0, 4]], rtol=1e-5)
    np.testing.assert_allclose(result.pvalues.iloc[[4, 1]], expected.pvalues.iloc[[0, 4]], rtol=1e-4)


def test_clusters_follow_the_rows_of_the_fit():
    data = cars.assign(maker=cars.carb.map("maker {}".format), wt=cars.wt.where(cars.hp > 70))
    expected = fs.lm("mpg ~ wt", data.dropna()).to_statsmodels(
        "cluster", {"groups": data.dropna().carb.values}
    )
    with pytest.warns(fs.FastsubsetWarning, match="Dropped"):
        model = fs.lm("mpg ~ wt", data)
    for groups in ("carb", "maker", data.carb[::-1], data.maker.tolist(), data.dropna().maker[::-1]):
        np.testing.assert_allclose(model.to_statsmodels("cluster", {"groups": groups}).bse, expected.bse)
    both = (
        model.to_statsmodels("cluster", {"groups": g}).bse
        for g in (["maker", "gear"], data[["carb", "gear"]])
    )
    np.testing.assert_allclose(*both)
    for groups, message in (([1, 2], "each of 32 rows"), (data.carb.where(data.am > 0), "missing value")):
        with pytest.raises(fs.InputError, match=message):
            model.to_statsmodels("cluster", {"groups": groups})


def test_a_covariance_that_statsmodels_lacks_is_refused():
    with pytest.raises(fs.InputError, match="Use cov_type='HC0'"):
        fs.glm("am ~ wt", cars).to_statsmodels("HC3")


def test_a_model_survives_pickling():
    model = fs.glm("carb ~ wt", cars, "poisson")
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)
    assert "glm(formula = carb ~ wt, family = poisson)" in repr(model)


@pytest.mark.parametrize("family", [BINOMIAL, POISSON])
@pytest.mark.parametrize("seed", range(5))
def test_the_maximum_is_reached_from_any_start(family, seed):
    rng, x, y = np.random.default_rng(seed), cars[["wt", "hp"]].to_numpy(float), cars.am.to_numpy(float)
    start = np.minimum(1000 * rng.normal(size=32), 20)
    found = maximise(family, x, y, None, -100 * x[:, 0], True, start)
    np.testing.assert_allclose(found.coef, fs.glm(x, y, family.name).coef + np.array([0, 100, 0]), rtol=1e-8)
