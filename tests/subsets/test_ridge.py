"""A ridge and a cost in every verb, against brute force and against the normal equations."""

import pickle
from itertools import combinations

import brute
import numpy as np
import pandas as pd
import problems
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from resampling.plain import problem, subsets
from sklearn.model_selection import KFold

import fastsubset as fs
from fastsubset.selection.stability import draw, seeds_of

CARS = fs.datasets.load("mtcars")


def shrunken(x, y, w, ridge, terms, intercept=True):
    """The objective, the RSS and the coefficients of some terms, each a list of columns."""
    columns = [j for term in terms for j in term]
    owner = np.array([t for t, term in enumerate(terms) for _ in term])
    x_mean, y_mean = np.average(x[:, columns], 0, w) * intercept, np.average(y, 0, w) * intercept
    z, target = x[:, columns] - x_mean, y - y_mean
    gram = z.T @ (z * w[:, None])
    penalty = ridge * gram * (owner[:, None] == owner)
    slopes = np.linalg.solve(gram + penalty, z.T @ (w * target))
    rss = w @ (target - z @ slopes) ** 2
    return rss + slopes @ penalty @ slopes, rss, np.r_[[y_mean - x_mean @ slopes] * intercept, slopes]


def singles(model):
    return [[j] for j in model]


@pytest.mark.parametrize(("penalty", "count"), [("ridge", 150), ("cost", 50)])
def test_random_searches_agree_with_brute_force(penalty, count):
    checked = 0
    for seed in range(count):
        try:
            problems.check_random_search(seed, 7, penalty=penalty)
            checked += 1
        except brute.Ambiguous:
            continue
    assert checked > 0.9 * count


@pytest.mark.parametrize("intercept", [True, False])
def test_the_table_and_the_models_are_those_of_the_normal_equations(intercept):
    x, y, w = problem(1, n=30, p=6)
    terms = [[0, 3], [1], [2], [4, 5]]
    found = fs.regsubsets(x, y, ridge=0.3, nbest=2, groups=terms, weights=w, intercept=intercept)
    assert list(found.table) == ["rss", "rsq", "objective", "terms"]
    for (size, rank), held in found.which.iterrows():
        own = [term for term, holds in zip(terms, held, strict=True) if holds]
        objective, rss, coef = shrunken(x, y, w, 0.3, own, intercept)
        assert_allclose(found.table.loc[(size, rank), ["objective", "rss"]].astype(float), [objective, rss])
        model, names = found.model(size, rank), [f"x{j}" for term in own for j in term]
        assert_allclose(model.coef[["(Intercept)"] * intercept + names], coef)
        assert_allclose(w @ model.residuals**2, rss)
        assert_allclose(model.predict(x), y - model.residuals)
    assert_array_equal(found.bound, found.table["objective"].xs(1, level="rank"))


@pytest.mark.parametrize("start", ["", "0 + "])
def test_a_model_predicts_with_the_columns_that_were_penalised(start):
    formula = f"mpg ~ {start}factor(cyl) + factor(gear) + poly(wt, 2) + offset(hp / 100)"
    model = fs.best_subset(formula, CARS, ridge=0.5, cost=0).best()
    dummies = [pd.get_dummies(CARS[name], drop_first=not start) for name in ("cyl", "gear")]
    curve = np.column_stack([CARS["wt"], CARS["wt"] ** 2])
    x, width = np.column_stack([*dummies, curve - curve.mean(axis=0)]), 2 + bool(start)
    terms = np.split(np.arange(x.shape[1]), [width, 2 * width])
    coef = shrunken(x, (CARS["mpg"] - CARS["hp"] / 100).to_numpy(), np.ones(32), 0.5, terms, not start)[2]
    expected = x @ coef[-x.shape[1] :] + (0 if start else coef[0]) + CARS["hp"] / 100
    assert_allclose(model.fitted, expected)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(CARS.iloc[3:5]), expected.iloc[3:5])
    assert np.isnan(model.predict(CARS.head(1).assign(wt=np.nan))).all()
    assert_allclose(model.refit().coef, fs.lm(formula, CARS).coef)
    assert "with a ridge of 0.5" in repr(model)


def test_terms_are_aliased_only_within_themselves():
    x, y, _ = problem(2, n=5, p=3)
    x = np.column_stack([x, x, np.ones(5)])
    found = fs.best_subset(x, y, ridge=1, cost=0)
    assert found.table.index.tolist() == [(6, 1)]  # more than the rows, and without the constant
    assert_allclose(found.best().coef[1:4], found.best().coef[4:])
    grouped = fs.best_subset(x, y, ridge=1, cost=0, groups=[[0, 3], [1, 4], [2, 5]])
    assert grouped.table.index.tolist() == [(3, 1)]
    assert grouped.best().coef.isna().tolist() == [False] * 4 + [True] * 3


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_greedy_methods_follow_the_objective_with_more_columns_than_rows(method):
    x, y, w = problem(3, n=7, p=9)
    found = fs.regsubsets(x, y, ridge=0.2, method=method, weights=w, nvmax=9)
    model = set(range(9)) if method == "backward" else set()
    for _ in range(8):
        moves = [model ^ {j} for j in range(9) if (j in model) == (method == "backward")]
        model = min(moves, key=lambda move: shrunken(x, y, w, 0.2, singles(move))[0])
        assert set(np.flatnonzero(found.which.loc[len(model), 1])) == model


@pytest.mark.parametrize("ridge", [0, 0.2])
def test_a_cost_chooses_alike_during_the_search_and_after_it(ridge):
    during = fs.best_subset("mpg ~ .", CARS, ridge=ridge, cost=15)
    by_size = fs.regsubsets("mpg ~ .", CARS, ridge=ridge)
    assert by_size.best(cost=15).terms == during.best().terms
    least = by_size.table["objective" if ridge else "rss"] + 15 * np.arange(1, 11)
    assert_allclose([during.bound, *during.table["objective"]], least.min())
    assert "by a cost of 15" in str(during)


def test_cross_validation_along_ridges_equals_a_plain_loop():
    x, y, w = problem(4, n=16, p=5)
    splits, ridges = list(KFold(4).split(x)), [0.0, 0.05, 1.0]
    cv = fs.cross_validate(x, y, cv=splits, ridge=ridges[::-1], weights=w)
    for ridge in ridges:
        for size in range(6):
            errors = []
            for train, test in splits:
                fits = {
                    model: shrunken(x[train], y[train], w[train], ridge, singles(model))
                    for model in combinations(range(5), size)
                }
                model = min(fits, key=lambda model, fits=fits: fits[model][0])
                residuals = y[test] - fits[model][2][0] - x[test][:, model] @ fits[model][2][1:]
                errors.append(np.average(residuals**2, weights=w[test]))
            assert_allclose(cv.folds[ridge, size], errors)
    ridge, size = cv.table["mse"].idxmin()
    assert (cv.best_ridge(), cv.best_size()) == (ridge, size)
    assert_allclose(cv.best().coef, fs.regsubsets(x, y, ridge=ridge, weights=w).model(size).coef)
    near = cv.table[cv.table["mse"] <= cv.table.loc[(ridge, size)].sum()].reset_index()
    simplest = near.sort_values(["size", "mse"]).iloc[0]
    assert (cv.best_ridge("1se"), cv.best_size("1se")) == (simplest["ridge"], simplest["size"])
    assert cv.model(2, ridge=0.05).ridge == 0.05 and isinstance(cv.model(2, ridge=0), fs.LinearModel)
    assert_allclose(fs.cross_validate(x, y, cv=splits, ridge=1, weights=w).table, cv.table.loc[1.0])


def test_stability_with_a_ridge_equals_a_plain_loop():
    x, y, _ = problem(5, n=8, p=7)
    boot = fs.stability(x, y, ridge=0.3, cost=0.2, n_resamples=8, random_state=0)
    for seed, held in zip(seeds_of(np.random.default_rng(0), 8), boot.which.to_numpy(), strict=True):
        w = draw(seed, 8) * 1.0
        best = min(subsets(7), key=lambda some: shrunken(x, y, w, 0.3, singles(some))[0] + 0.2 * len(some))
        assert tuple(np.flatnonzero(held)) == best
    assert "by a cost of 0.2 with a ridge of 0.3" in str(boot)


@pytest.mark.parametrize("rule", [{"size": 3}, {"cost": 2.0}])
def test_the_estimator_has_the_shrunken_coefficients(rule):
    x, y, w = problem(6, n=20, p=6)
    fitted = fs.sklearn.BestSubsetRegressor(ridge=0.4, **rule).fit(x, y, sample_weight=w)
    fits = {some: shrunken(x, y, w, 0.4, singles(some)) for some in subsets(6, rule.get("size"))}
    best = min(fits, key=lambda some: fits[some][0] + rule.get("cost", 0) * len(some))
    assert tuple(np.flatnonzero(fitted.support_)) == best
    assert_allclose([fitted.intercept_, *fitted.coef_[list(best)]], fits[best][2])
    assert_allclose(fitted.predict(x), fitted.model_.fitted)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (fs.regsubsets, {"ridge": -1}, "ridge must be a number from zero up"),
        (fs.regsubsets, {"ridge": [0.1, 1]}, "ridge must be a number"),
        (fs.regsubsets, {"ridge": np.inf}, "ridge must be 0 or lie within"),
        (fs.regsubsets, {"ridge": 1, "sigma2": 2}, "sigma2 is for Cp"),
        (fs.best_subset, {"ridge": 1}, "bic cannot choose the size. Give cost"),
        (fs.best_subset, {"cost": np.nan}, "cost must be a number"),
        (fs.best_subset, {"cost": 1, "criterion": "bic"}, "cost takes the place of criterion"),
        (fs.stability, {"ridge": 1, "criterion": "aic"}, "aic cannot choose the size"),
        (
            lambda *_: fs.regsubsets(np.eye(3, 3000), [1, 2, 4], ridge=1, method="backward"),
            {},
            "2,048 columns",
        ),
        (fs.cross_validate, {"ridge": []}, "empty"),
        (fs.cross_validate, {"ridge": [1, "2"]}, "ridge must be a number"),
        (lambda *data: fs.regsubsets(*data, ridge=1).best(), {}, "Give cost"),
        (lambda *data: fs.best_subset(*data, cost=1).best(cost=2), {}, "may not be among them"),
        (lambda *data: fs.best_subset(*data, cost=1, within=5).importance, {}, "likelihood"),
        (lambda *data: fs.cross_validate(*data, ridge=[1, 2]).model(1, 3), {}, "one of 1.0, 2.0, not 3"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(verb, options, message):
    with pytest.raises(fs.InputError, match=message):
        verb("mpg ~ wt + hp", CARS, **options)


@pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")
@pytest.mark.parametrize("shape", [(40, 120), (400, 6)], ids=["wide", "tall"])
@pytest.mark.parametrize("dtype", [np.float64, np.int8])
def test_a_borrowed_x_gives_the_same_and_may_be_changed_afterwards(shape, dtype, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=shape).astype(dtype)
    y, kept, options = x[:, 1] - x[:, 4] + rng.normal(size=len(x)), x * 1.0, {"ridge": 1, "nvmax": 2}

    def results(x):
        resampled = options | {"random_state": 0}
        return (
            fs.regsubsets(x, y, force_in=1, force_out=0, **options),
            fs.cross_validate(x, y, cv=3, **resampled),
            fs.stability(x, y, cost=1, n_resamples=3, **resampled),
        )

    expected = results(kept)
    monkeypatch.setattr("fastsubset.data.build.BORROWED_FROM", 1)
    got = results(x)
    x[:] = 0
    assert_allclose(got[0].table["rss"], expected[0].table["rss"])
    assert_allclose(got[1].table, expected[1].table)
    assert_array_equal(got[2].which, expected[2].which)
    for one, other in zip(got[:2], expected[:2], strict=True):
        assert_allclose(one.model(2).predict(kept), other.model(2).fitted)
        assert_allclose(one.model(2).refit().coef, other.model(2).refit().coef)
