"""`family=` in every verb, against each subset fitted by plain Newton steps."""

import json
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from resampling.plain import subsets
from scipy import sparse, stats
from scipy.special import comb, expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import fastsubset as fs
from fastsubset.cli import main
from fastsubset.core.families import read_family
from fastsubset.selection.stability import draw, seeds_of

N, P = 90, 5
FORMULA = "y ~ x0 + x1 + x2 + x3 + x4 + offset(o)"
each_family = pytest.mark.parametrize("family", ["binomial", "poisson"])


class Data:
    """With weights, which for the binomial are trials, and an offset."""

    def __init__(self, family):
        rng = np.random.default_rng(3)
        self.family, self.x = family, rng.normal(size=(N, P)) + 0.8 * rng.normal(size=(N, 1))
        self.w, self.o = rng.integers(1, 4, N), 0.3 * rng.normal(size=N)
        eta = self.x @ [0.5, 0, -0.4, 0.1, 0] + self.o
        self.y = (
            rng.poisson(np.exp(eta)) if family == "poisson" else rng.binomial(self.w, expit(eta)) / self.w
        )
        self.frame = pd.DataFrame(self.x).add_prefix("x").assign(y=self.y, o=self.o, w=self.w)
        self.arguments = {"formula": FORMULA, "data": self.frame, "family": family, "weights": "w"}

    def losses(self, mean):
        """−2 log-likelihood of each row."""
        if self.family == "poisson":
            return -2 * self.w * stats.poisson.logpmf(self.y, mean)
        return -2 * stats.binom.logpmf(np.rint(self.y * self.w), self.w, mean)

    def deviances(self, model, counts=1):
        """Of each row, under the fit to each row so many times."""
        a, coef = np.column_stack([np.ones(N), self.x[:, list(model)]]), np.zeros(len(model) + 1)
        for _ in range(12):
            mean = (np.exp if self.family == "poisson" else expit)(a @ coef + self.o)
            variance, w = mean if self.family == "poisson" else mean * (1 - mean), self.w * counts
            coef += np.linalg.solve(a.T @ (a * (w * variance)[:, None]), a.T @ (w * (self.y - mean)))
        return self.losses(mean) - self.losses(self.y)

    def deviance(self, model, counts=1):
        return (self.deviances(model, counts) * counts).sum()


def held(result):
    return [tuple(np.flatnonzero(row)) for row in result.which.to_numpy()]


@each_family
def test_the_table_is_on_the_scale_of_rs_aic(family):
    data = Data(family)
    found = fs.regsubsets(**data.arguments, nbest=2)
    expected = [
        some for k in range(1, P + 1) for some in sorted(combinations(range(P), k), key=data.deviance)[:2]
    ]
    assert held(found) == expected and found.optimal
    deviance, k = (
        np.array([data.deviance(some) for some in expected]),
        np.array([len(s) + 1 for s in expected]),
    )
    aic = deviance + data.losses(data.y).sum() + 2 * k
    columns = {
        "deviance": deviance,
        "aic": aic,
        "bic": aic + (np.log(N) - 2) * k,
        "aicc": aic + 2 * k * (k + 1) / (N - k - 1),
    }
    assert list(found.table) == [*columns, "terms"]
    assert_allclose(found.table[list(columns)], pd.DataFrame(columns))
    assert_allclose(found.bound, found.table["deviance"].xs(1, level="rank"))
    assert_allclose([found.model(2, 2).deviance, found.model(2, 2).aic], [deviance[3], aic[3]])
    assert f"for y ({family})" in str(found)


@each_family
@pytest.mark.parametrize("criterion", ["aic", "bic", "ebic", 9.0])
def test_a_criterion_chooses_alike_during_the_search_and_after_it(family, criterion):
    data, penalty = Data(family), {"aic": 2, "bic": np.log(N), "ebic": np.log(N)}.get(criterion, criterion)
    extra = 2 * np.log(comb(P, range(P + 1))) * (criterion == "ebic")
    values = {some: data.deviance(some) + penalty * len(some) + extra[len(some)] for some in subsets(P)}
    best = min(values.values())
    near = sorted((some for some in values if values[some] <= best + 6), key=values.get)
    found = fs.best_subset(**data.arguments, criterion=criterion, within=6)
    assert held(found) == near
    odds = np.exp([(best - values[some]) / 2 for some in near])
    assert_allclose(found.table["weight"], odds / odds.sum())
    assert_allclose(found.bound, best + penalty + data.losses(data.y).sum())
    assert fs.regsubsets(**data.arguments).best(criterion).terms == found.best().terms


@each_family
@pytest.mark.parametrize("method", ["forward", "backward"])
def test_greedy_methods_follow_the_deviance(family, method):
    data = Data(family)
    found = fs.regsubsets(**data.arguments, method=method)
    model = set(range(P)) if method == "backward" else set()
    for _ in range(P - 1):
        moves = [model ^ {j} for j in range(P) if (j in model) == (method == "backward")]
        model = min(moves, key=data.deviance)
        assert set(held(found)[len(model) - 1]) == model
        assert_allclose(found.table["deviance"].iloc[len(model) - 1], data.deviance(model))


def test_no_exchange_improves_sequential_replacement():
    data = Data("poisson")
    for model in map(set, held(fs.regsubsets(**data.arguments, method="seqrep"))[:-1]):
        swaps = [model ^ {i, j} for i in model for j in set(range(P)) - model]
        assert data.deviance(model) < min(map(data.deviance, swaps))


@each_family
def test_cross_validation_equals_a_plain_loop(family):
    data = Data(family)
    splits = list(KFold(3).split(data.x))
    cv = fs.cross_validate(**data.arguments, cv=splits)
    for fold, (train, test) in enumerate(splits):
        counts = np.bincount(train, minlength=N)
        for size in range(P + 1):
            best = min(combinations(range(P), size), key=lambda some, c=counts: data.deviance(some, c))
            assert_allclose(
                cv.folds.loc[fold, size], data.deviances(best, counts)[test].sum() / data.w[test].sum()
            )
    assert list(cv.table) == ["deviance", "se"]
    assert cv.best().family == family


@each_family
def test_stability_equals_a_plain_loop(family):
    data = Data(family)
    boot = fs.stability(**data.arguments, n_resamples=5, random_state=0)
    for seed, model in zip(seeds_of(np.random.default_rng(0), 5), held(boot), strict=True):
        counts = draw(seed, N)
        assert model == min(subsets(P), key=lambda some: data.deviance(some, counts) + np.log(N) * len(some))


def test_a_fold_that_is_certain_and_wrong_is_scored_at_long_odds():
    x, y = np.arange(12.0)[:, None], np.array([1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    cv = fs.cross_validate(x, y, family="binomial", cv=[(np.arange(1, 12), [0])])
    assert_allclose(cv.table["deviance"], -2 * np.log(expit(np.log(6 / 5) - np.log([1, 1e5]))))


def test_one_case_in_a_rare_group_does_not_rule_out_a_strong_term():
    """A fold that tests that case trains on a group with none."""
    cases = {"young": 1, "middle": 30, "old": 70}
    data = pd.DataFrame([{"age": age, "y": i < count} for age, count in cases.items() for i in range(100)])
    assert fs.cross_validate("y ~ age", data, family="binomial", random_state=0).best().terms == ["age"]


@each_family
@pytest.mark.parametrize("formula", ["y ~ x0 + near + g", "y ~ 0 + x0 + near + I(2 * x0) + g + offset(o)"])
def test_a_fold_predicts_as_glm_does(family, formula):
    """With a column that is nearly another, and a group that is separated."""
    data = Data(family).frame.eval("near = x0 + 1e-6 * x1").assign(g=np.resize([*"abc"], N))
    data.loc[data.g == "c", "y"] = 0
    split, options = [(np.arange(60), 60 + np.flatnonzero(data.g[60:] != "c"))], {"weights": "w"}
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        cv = fs.cross_validate(formula, data, family=family, cv=split, **options)
        found = fs.regsubsets(formula, data[:60], family=family, **options)
        test = data.iloc[split[0][1]]
        for size in cv.table.index[1:]:
            eta = found.model(size).predict(test, "link").to_numpy()
            deviance = read_family(family).deviance(test.y.to_numpy(float), eta, test.w.to_numpy(float))
            assert_allclose(cv.table.loc[size, "deviance"], deviance / test.w.sum(), rtol=1e-7)


def test_searches_that_are_stopped_at_once_still_give_a_result():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 70)), rng.integers(2, size=300)
    with pytest.warns(fs.FastsubsetWarning):
        cv = fs.cross_validate(x, y, family="binomial", cv=2, time_limit=0, random_state=0)
    assert not cv.optimal
    assert_allclose(cv.table.loc[0, "deviance"], 2 * np.log(2), rtol=0.05)


def test_the_classifier_keeps_its_labels_and_agrees_with_glm():
    data = Data("binomial")
    labels = np.where(data.y > 0.5, "yes", "no")
    fitted = fs.sklearn.BestSubsetClassifier(criterion="aic").fit(data.x, labels)
    models = {some: fs.glm(data.x[:, some], labels) for some in subsets(P)}
    best = min(models, key=lambda some: models[some].aic)
    assert tuple(np.flatnonzero(fitted.support_)) == best
    assert_allclose(fitted.predict_proba(data.x)[:, 1], models[best].fitted)
    assert_allclose(fitted.decision_function(data.x), data.x @ fitted.coef_[0] + fitted.intercept_)
    assert_array_equal(fitted.predict(data.x), np.where(models[best].fitted > 0.5, "yes", "no"))
    assert fs.best_subset(
        "y ~ . - o - w", data.frame.assign(y=labels), family="binomial", criterion="aic"
    ).best().classes == ("no", "yes")


def test_a_classifier_of_separable_classes_can_be_scored():
    x = Data("binomial").x
    with pytest.warns(fs.FastsubsetWarning) as caught:
        fitted = fs.sklearn.BestSubsetClassifier().fit(x, x[:, 2] > 0)
    assert any("no finite estimate" in str(warning.message) for warning in caught)
    assert fitted.coef_.tolist() == [[0, 0, np.inf, 0, 0]]
    assert roc_auc_score(x[:, 2] > 0, fitted.decision_function(x)) == fitted.score(x, x[:, 2] > 0) == 1


@each_family
def test_the_command(family, tmp_path, capsys):
    data = Data(family)
    data.frame.to_csv(tmp_path / "d.csv", index=False)

    def run(command, *more):
        words = [str(tmp_path / "d.csv"), FORMULA, "--weights", "w", "--family", family, "--format", "json"]
        assert main([command, *words, *more]) == 0
        return json.loads(capsys.readouterr().out)

    best = min(subsets(P), key=lambda some: data.deviance(some) + 2 * len(some))
    assert_allclose(run("glm", "--table", "anova")["deviance"], data.deviance(range(P)))
    assert_allclose(run("best", "--criterion", "aic")["models"][0]["deviance"], data.deviance(best))
    assert_allclose(run("step")["model"]["deviance"], data.deviance(best))


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (fs.regsubsets, {"family": "gamma"}, "family must be one of"),
        (fs.regsubsets, {"family": "binomial"}, "A binomial response is"),
        (fs.regsubsets, {"ridge": 1}, "ridge is for least squares"),
        (fs.regsubsets, {"sigma2": 1}, "sigma2 is for least squares"),
        (fs.best_subset, {"cost": 1}, "A number as the criterion"),
        (fs.stability, {"criterion": "cp"}, "cp is for least squares"),
        (fs.cross_validate, {"ridge": [0, 1]}, "ridge is for least squares"),
        (lambda *data, family: fs.regsubsets(*data, family=family).best("adjr2"), {}, "adjr2 is for least"),
        (lambda x, y, family: fs.regsubsets(sparse.csc_array(x), y, family=family), {}, "X.toarray"),
    ],
)
def test_what_needs_least_squares_is_refused(verb, options, message):
    data = Data("poisson")
    with pytest.raises(fs.InputError, match=message):
        verb(data.x, data.y, **{"family": "poisson"} | options)
