import pickle
from contextlib import suppress

import brute
import numpy as np
import pandas as pd
import problems
import pytest
import region_brute
from scipy import sparse, stats

import fastsubset as fs
from fastsubset.selection import region

pytestmark = pytest.mark.filterwarnings("error")

CARS = fs.datasets.load("mtcars")
METHODS = ["conditional", "fission"]


def problem(seed, n=30, p=6):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1)) + 1
    return x, x[:, :3] @ [1.0, -0.6, 0.4] + rng.standard_normal(n)


def assert_same(one, other, rtol=1e-5):
    pd.testing.assert_frame_equal(one.table, other.table, rtol=rtol, atol=1e-15)


@pytest.mark.parametrize(
    "options",
    [
        *({"criterion": name} for name in ("bic", "ebic", "aic", "aicc", "cp", "adjr2", 5.0)),
        {"criterion": "cp", "sigma2": 0.6},
        {"sigma2": 1.0, "level": 0.8},
        {"cost": 2.0},
        {"size": 2},
        {"nvmin": 4},
        {"intercept": False, "weights": np.linspace(0.1, 3, 30)},
        {"force_in": [5], "force_out": [0]},
    ],
    ids=lambda options: "-".join(options) + str(options.get("criterion", "")),
)
def test_regions_and_intervals_equal_brute_force(options):
    x, y = problem(1)
    result = region_brute.check(x, y, **options)
    search = {name: value for name, value in options.items() if name != "level"}
    chosen = fs.regsubsets(x, y).model(2) if "size" in options else fs.best_subset(x, y, **search).best()
    pd.testing.assert_series_equal(result.table["estimate"], chosen.coef)


def test_twelve_columns_and_crowded_searches(monkeypatch):
    monkeypatch.setattr(region, "_FIRST_LISTED", 2)
    region_brute.check(*problem(2, 40, 12))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ factor(cyl) * wt + poly(hp, 2) + qsec + offset(disp / 100)", {"criterion": "aic"}),
        ("mpg ~ 0 + factor(gear) + factor(am) + factor(cyl) + wt", {"force_in": [1, 2]}),
        ("mpg ~ factor(cyl) + factor(gear) + wt", {"by": "column"}),
        ("mpg ~ factor(cyl) + I(cyl > 4) + I(wt + hp) + wt + hp", {"force_in": [0, 1]}),
    ],
)
def test_whole_terms_in_any_coding(formula, options):
    result = region_brute.check(formula, CARS, **options)
    assert result.table.index[result.table.isna().any(axis=1)].tolist() == result.model.aliased


def test_rules_between_terms():
    x, y = problem(1)
    close = np.argwhere(np.triu(np.abs(np.corrcoef(x.T)) > 0.4, 1)).tolist()
    plain = fs.infer(x, y).table
    for rules in (
        {"requires": {"x0": "x4"}, "margins": [(4,), *[()] * 5]},
        {"excludes": [("x0", "x1")], "conflicts": [(0, 1)]},
        {"max_correlation": 0.4, "conflicts": close},
    ):
        assert not region_brute.check(x, y, **rules).table.equals(plain)
    signed = fs.infer(x, y, signs={"x0": -1}, method="fission", random_state=0)
    assert "x0" in set(fs.infer(x, y, method="fission", random_state=0).model.terms) - set(signed.model.terms)


def test_more_columns_than_rows():
    x, y = problem(3, 8, 10)
    with pytest.raises(fs.InputError, match="Give sigma2"):
        fs.infer(x, y, size=2)
    region_brute.check(x, y, size=2, sigma2=1.0)


@pytest.mark.parametrize("kind", [*problems.KINDS, *problems.FORMULA_KINDS])
def test_awkward_data(kind):
    for seed in range(40):
        with suppress(brute.Ambiguous):
            if region_brute.check_random(seed, 4, kind):
                return
    pytest.fail("No problem could be compared.")


def test_one_column_has_a_closed_form():
    """Cp keeps it if |z| > √2."""
    x, y = np.array([[1.0], [0], [0], [0]]), np.array([1.6, 1, -1, 1])
    _, lower, _, p = fs.infer(x, y, criterion="cp", sigma2=1, intercept=False).table.loc["x0"]
    norm, edge = stats.norm, np.sqrt(2)
    assert p == pytest.approx(norm.sf(1.6) / norm.sf(edge))
    assert norm.sf(1.6 - lower) / (norm.sf(edge - lower) + norm.cdf(-edge - lower)) == pytest.approx(0.025)


def test_with_nothing_to_choose_the_intervals_are_the_usual_ones():
    model, table = fs.lm("mpg ~ wt + hp", CARS), fs.infer("mpg ~ wt + hp", CARS, size=2, level=0.9).table
    np.testing.assert_allclose(table[["lower", "upper"]], model.confint(0.9))
    np.testing.assert_allclose(table["p"], model.coef_table["p"])


@pytest.mark.parametrize(("method", "inflation", "df"), [("conditional", 1, 29), ("fission", 2, 29 * 2 / 3)])
def test_empty_models(method, inflation, df):
    options = {"method": method, "random_state": 0, "criterion": 500}
    table = fs.infer("mpg ~ wt + hp", CARS, **options).table
    assert list(table.index) == ["(Intercept)"]
    reach = stats.t.isf(0.025, df) * fs.lm("mpg ~ wt + hp", CARS).sigma * np.sqrt(inflation / 32)
    np.testing.assert_allclose(table["upper"] - table["estimate"], reach)
    assert str(fs.infer("mpg ~ 0 + wt", CARS, **options)).endswith("No coefficients")


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_fit(method):
    x, _ = problem(0)
    with pytest.warns(fs.FastsubsetWarning, match="fits perfectly"):
        table = fs.infer(x, 2 * x[:, 1], method=method).table
    np.testing.assert_allclose(table, [[0, 0, 0, np.nan], [2, 2, 2, 0]], atol=1e-13)


def test_a_perfect_fit_with_a_known_variance():
    x, _ = problem(0)
    exact, close = (
        fs.infer(x, x[:, 1] + noise * np.sin(np.arange(30)), criterion="cp", sigma2=4) for noise in (0, 1e-9)
    )
    np.testing.assert_allclose(exact.table, close.table, atol=1e-6)


def test_single_precision_with_one_degree_of_freedom():
    x, y = problem(0, 8)
    assert_same(fs.infer(x.astype(np.float32), y), fs.infer(x, y), rtol=1e-3)


def test_ties_leave_the_intervals_as_they_are():
    x, y = problem(1)
    assert_same(fs.infer(np.tile(x, 3), y), fs.infer(x, y))


@pytest.mark.parametrize("seed", range(4))
def test_a_copy_that_differs_by_rounding_is_no_rival(seed):
    x, y = problem(seed, p=3)
    copied = fs.infer(np.c_[x[:, 0], x[:, 0] + 1e7], y, sigma2=1, size=1).table
    np.testing.assert_allclose(
        copied.iloc[1], fs.infer(x[:, :1], y, sigma2=1, size=1).table.iloc[1], rtol=1e-6
    )


@pytest.mark.parametrize("terms", ["wt * factor(cyl) + hp", "0 + factor(am) + factor(cyl) + wt"])
def test_reduced_data_gives_the_same_conditional_intervals(terms):
    reduced = fs.reduce(f"mpg ~ {terms}", [CARS[:9], CARS[9:]], weights="carb")
    assert_same(fs.infer(reduced), fs.infer(f"mpg ~ {terms}", CARS, weights="carb"))


def test_neither_threads_nor_units_nor_sparsity_matter():
    x, y = problem(4, 80, 25)
    result = pickle.loads(pickle.dumps(fs.infer(x, y, n_jobs=1)))
    assert result.searches <= 10 * len(result.table)
    assert_same(result, fs.infer(x, y, n_jobs=2), rtol=0)
    assert_same(result, fs.infer(sparse.csc_array(x), y))
    np.testing.assert_allclose(fs.infer(x, 1e60 * y).table / [1e60, 1e60, 1e60, 1], result.table, rtol=1e-5)


@pytest.mark.parametrize(
    ("search", "share"),
    [({}, 0.5), ({"criterion": "cp", "sigma2": 1.5}, 0.3), ({"ridge": 0.1, "cost": 3.0}, 0.8)],
    ids=str,
)
def test_fission_chooses_on_one_response_and_infers_from_the_other(search, share):
    (x, y), w, known = problem(5), np.linspace(0.5, 2, 30), "sigma2" in search
    result = fs.infer(x, y, weights=w, method="fission", share=share, random_state=7, **search)
    rng = np.random.default_rng(np.random.default_rng(7).integers(2**63))
    sigma = np.sqrt(1.5) if known else fs.lm(x, y, weights=w).sigma
    noise, ratio = sigma * rng.standard_normal(30) / np.sqrt(w), np.sqrt(1 / share - 1)
    search = search | ({"sigma2": 1.5 / share} if known else {})
    terms = fs.best_subset(x, y + ratio * noise, weights=w, **search).table["terms"].iloc[0]
    chosen = x[:, [int(term[1:]) for term in terms]]
    rest = fs.lm(chosen, y - noise / ratio, weights=w)
    errors = rest.coef_table["std_error"] / rest.sigma * sigma / np.sqrt(1 - share)
    law = stats.norm() if known else stats.t(23 * 2 / 3)
    reach, p = law.isf(0.025) * errors, 2 * law.sf(abs(rest.coef / errors))
    assert result.model.terms == list(terms)
    np.testing.assert_allclose(result.model.coef, fs.lm(chosen, y, weights=w).coef)
    np.testing.assert_allclose(result.table, np.c_[rest.coef, rest.coef - reach, rest.coef + reach, p])


def test_fission_of_reduced_data_has_the_distribution_of_that_of_its_rows():
    reduced, model = fs.reduce("mpg ~ qsec", [CARS]), fs.lm("mpg ~ qsec", CARS)
    results = [fs.infer(reduced, method="fission", random_state=seed) for seed in range(200)]
    empty = [result.table["estimate"].iloc[0] for result in results if not result.model.terms]
    assert stats.kstest(empty, stats.norm(CARS.mpg.mean(), model.sigma / np.sqrt(32)).cdf).pvalue > 0.01
    noisy = CARS.mpg.to_numpy() + model.sigma * np.random.default_rng(0).standard_normal((20_000, 32))
    kept = -32 * np.log1p(-(stats.pearsonr(CARS.qsec, noisy, axis=1).statistic ** 2)) > np.log(32)
    assert stats.binomtest(200 - len(empty), 200, kept.mean()).pvalue > 0.01


def test_fission_of_wide_data():
    x, y = problem(6, 40, 300)
    options = {"method": "fission", "sigma2": 1, "size": 2, "random_state": 0}
    result = fs.infer(x, y + 3 * x[:, 0] - 3 * x[:, 1], ridge=0.2, **options)
    assert (result.model.terms, result.optimal, result.searches) == (["x0", "x1"], True, 1)
    with pytest.warns(fs.FastsubsetWarning, match="hold for the best model found"):
        stopped = fs.infer(x, y, **options | {"size": 9, "time_limit": 0.05})
    assert (stopped.optimal, len(stopped.table), "not proved" in str(stopped)) == (False, 10, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "poisson"}, "normal errors"),
        ({"family": "poisson", "method": "fission"}, "normal errors"),
        ({"method": "forward"}, "exact search"),
        ({"method": "split"}, "must be one of 'conditional', 'fission'"),
        ({"ridge": 0.1, "cost": 1}, "cannot take ridge, since"),
        ({"signs": {"wt": -1}}, "cannot take signs, since"),
        ({"time_limit": 0}, "cannot take time_limit, since"),
        ({"share": 0.5}, "share is for method='fission'"),
        ({"share": 1, "method": "fission"}, "share must be"),
        ({"level": 95}, "level must be"),
        ({"sigma2": 0}, "sigma2 must be"),
        ({"size": 2, "criterion": "aic"}, "size takes the place of criterion"),
        ({"size": 9}, "size is 9, but the candidates reach only size 4"),
        ({"size": 1}, "no model of size 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.infer("mpg ~ factor(cyl) + factor(gear)", CARS, **options)


def test_a_region_that_does_not_settle_is_refused(monkeypatch):
    monkeypatch.setattr(region, "_MOST_SEARCHES", 1)
    with pytest.raises(fs.InputError, match="did not settle"):
        fs.infer("mpg ~ .", CARS)


def test_what_is_printed():
    text = str(result := fs.infer("mpg ~ .", CARS, level=0.9))
    assert "by bic: mpg ~ wt + qsec + am\n90% intervals" in text
    assert "7.024, from the model with every candidate, on 21 degrees of freedom" in text
    assert "infer" in str(result.model.summary())
    assert "infer" not in str(fs.best_subset("carb ~ hp", CARS, family="poisson").best().summary())
