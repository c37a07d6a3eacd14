"""Rules between terms, against brute force and against naive versions of the methods."""

import contextlib
import itertools
import warnings

import brute
import glm_brute
import numpy as np
import pandas as pd
import problems
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fastsubset as fs
from fastsubset.run import executor
from fastsubset.search import glm_worker, least_squares, margins

pytestmark = pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")
cars = fs.datasets.load("mtcars")
X, Y = cars.drop(columns="mpg"), cars["mpg"]
RULES = {
    "requires": {"wt": "drat", "gear": ["vs", "wt"]},
    "excludes": [("qsec", "am", "hp")],
    "max_correlation": 0.85,
    "signs": {"carb": 1, "cyl": -1, "am": 1, "drat": 1},
}


def keeps(model, rules, data=cars):
    held = set(model.terms)
    return (
        all(
            held >= set(np.atleast_1d(needed)) for t, needed in rules.get("requires", {}).items() if t in held
        )
        and all(len(held & set(some)) < 2 for some in rules.get("excludes", ()))
        and not correlated(held, rules, data)
        and all(model.coef[term] * sign > 0 for term, sign in rules.get("signs", {}).items() if term in held)
    )


def correlated(held, rules, data):
    pairs = itertools.combinations(held, 2) if "max_correlation" in rules else ()
    return [pair for pair in pairs if abs(data[pair[0]].corr(data[pair[1]])) > rules["max_correlation"]]


def models_of(result):
    return [result.model(size, rank) for size, rank in result.table.index]


@pytest.mark.parametrize("seed", range(90))
def test_random_rules(seed, monkeypatch):
    for module, name in (
        (least_squares, "CIRCUITS_FROM"),
        (margins, "REDUCED_FROM"),
        (executor, "SOLO_WORK"),
    ):
        if seed % 2:
            monkeypatch.setattr(module, name, 1)
    with contextlib.suppress(brute.Ambiguous):
        problems.check_random_search(seed, 5 + seed % 6, penalty=[None, None, "ridge"][seed % 3], ruled=True)


@pytest.mark.parametrize("seed", range(24))
def test_random_rules_in_other_families(seed, monkeypatch):
    monkeypatch.setattr(glm_worker, "RENT", 0.0)  # an anchor at every node
    with contextlib.suppress(brute.Ambiguous):
        glm_brute.check_random_search(seed, 4 + seed % 4, ruled=True)


def test_an_infinite_coefficient_has_no_sign_though_its_fit_converges_early():
    glm_brute.check_random_search(12484, 7, ruled=True)


@pytest.mark.parametrize("kind", ["correlated", "dependent", "ties", "duplicates", "nested_dummies"])
def test_signs_on_every_column(kind):
    x, y = getattr(problems, kind)(np.random.default_rng(2), 40, 13)
    problems.check_search(x, y, {"signs": dict(enumerate([1, 1, -1] * 4 + [1])), "nbest": 2})


def test_a_margin_beside_a_rounded_dependency(monkeypatch):
    monkeypatch.setattr(margins, "REDUCED_FROM", 1)
    problems.check_random_search(3260, 3, ruled=True)


@pytest.mark.parametrize("tied", [{"force_in": [0, 1, 2]}, {"groups": [[0, 1, 2]]}])
@pytest.mark.parametrize(
    ("family", "seed"), [("gaussian", 4), ("gaussian", 5), ("poisson", 0), ("poisson", 23)]
)
def test_signs_beside_a_coarsely_rounded_dependency(seed, family, tied, monkeypatch):
    monkeypatch.setattr(glm_worker, "RENT", 0.0)
    rng, signs = np.random.default_rng(seed), {f"x{j}": 1 for j in range(3, 7)}
    x = rng.standard_normal((16, 7)) + 9000 * (np.arange(7) < 2)
    x[:, 2] = x[:, 0] + x[:, 1]
    data = x.astype(np.float32), rng.standard_normal(16) if family == "gaussian" else rng.poisson(5, 16)
    expected = {}
    for model in models_of(fs.regsubsets(*data, family=family, nbest=99, nvmin=0, **tied)):
        if keeps(model, {"signs": signs}):
            expected.setdefault(model.coef.count(), model.terms)
    found = fs.regsubsets(*data, family=family, signs=signs, nvmin=0, **tied)
    assert [model.terms for model in models_of(found)] == list(expected.values())


@pytest.mark.parametrize("cost", [20, 2000])
def test_no_cost_rules_out_the_term_that_turns_a_forced_sign(cost):
    found = fs.best_subset("mpg ~ qsec + hp + wt", cars, force_in="qsec", signs={"qsec": -1}, cost=cost)
    assert found.best().terms == ["qsec", "hp"]


def test_terms_are_named_as_they_were_typed():
    data, formula = cars.rename(columns={"wt": "car wt"}), "mpg ~ hp + I(hp ** 2) + log(disp+1) + `car wt`"
    rules = {"requires": {"I(hp ** 2)": "hp"}, "excludes": ["hp", "`car wt`"], "signs": {"log(disp+1)": 1}}
    found = fs.regsubsets(formula, data, nbest=9, **rules)
    assert set(found.table.terms) == {("hp",), ("car wt",), ("hp", "I(hp^2)")}
    with pytest.raises(fs.InputError, match=r"names 'log\(disp', which is not a candidate"):
        fs.regsubsets(formula, data, signs={"log(disp": 1})


def test_sizes_with_no_model_are_absent_and_cost_little():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 12)).repeat(5, axis=1) + 0.2 * rng.standard_normal((300, 60))
    found = fs.regsubsets(x, x[:, ::7].sum(axis=1) + rng.standard_normal(300), max_correlation=0.7, n_jobs=1)
    assert found.optimal and found.table.index.tolist() == [(size, 1) for size in range(1, 13)]
    assert found.which.iloc[-1].to_numpy().reshape(12, 5).sum(axis=1).tolist() == [1] * 12
    assert found.nodes < 6**12 / 1000  # of the models that keep the rule


def test_terms_that_need_each_other_keep_their_names():
    found = fs.regsubsets("mpg ~ wt + hp + am", cars, requires={"wt": "am", "am": "wt"}, signs={"hp": -1})
    assert found.table.terms.tolist() == [("hp",), ("wt", "am"), ("wt", "hp", "am")]


def test_a_term_goes_out_with_the_one_that_it_requires():
    data = cars.assign(hp=cars.hp.where(cars.hp < 300))
    found = fs.regsubsets("mpg ~ wt + hp + am", data, requires={"hp": "am"}, force_out="am")
    assert (found.table.terms.tolist(), found.best().n) == ([("wt",)], 32)


def test_by_column_a_factor_stands_for_its_columns():
    rules = {
        "excludes": ["factor(cyl)", "wt"],
        "signs": {"factor(cyl)": -1},
        "requires": {"hp": "factor(cyl)"},
    }
    found = fs.regsubsets("mpg ~ factor(cyl) + wt + hp", cars, by="column", nbest=9, **rules)
    six, eight = "factor(cyl)6", "factor(cyl)8"
    assert set(found.table.terms) == {("wt",), (six,), (eight,), (six, eight), (six, eight, "hp")}


def test_every_form_of_data_has_the_same_correlations():
    expected = fs.regsubsets("mpg ~ 0 + .", cars, max_correlation=0.7).table
    assert not any(correlated(terms, {"max_correlation": 0.7}, cars) for terms in expected.terms)
    assert len(expected) == len(fs.regsubsets("mpg ~ .", cars, max_correlation=0.7).table)
    for data in ((fs.reduce("mpg ~ 0 + .", [cars]),), (sparse.csr_array(X), Y)):
        found = fs.regsubsets(*data, max_correlation=0.7, **{"intercept": False} if len(data) > 1 else {})
        assert_allclose(found.table.rss, expected.rss)


@pytest.mark.parametrize("method", ["exhaustive", "forward"])
def test_a_ridge_among_many_columns(method):
    x, y = problems.correlated(np.random.default_rng(1), 30, 520)
    options = {"ridge": 0.5, "nvmax": 2, "method": method}
    one, other = map(int, np.flatnonzero(fs.regsubsets(x, y, **options).which.iloc[-1]))
    for rules in ({"requires": {one: 519, 519: 518}}, {"excludes": [(one, other)]}):
        held = fs.regsubsets(x, y, **options, **rules).which.iloc[-1]
        assert held.sum() == 2 and not held.iloc[[one, other]].all()
    sign = np.sign(fs.regsubsets(x, y, **options).model(2).coef[f"x{one}"])
    assert fs.regsubsets(x, y, signs={one: -sign}, **options).model(2).coef.get(f"x{one}", 0) * sign <= 0


def fitted(terms, data=cars, family="gaussian"):
    formula = f"{'mpg' if family == 'gaussian' else 'count'} ~ {' + '.join(terms) or 1}"
    return fs.lm(formula, data) if family == "gaussian" else fs.glm(formula, data, family)


def test_forward_selection_takes_the_best_move_that_keeps_the_rules():
    held, path = [], []
    while models := [m for t in X if t not in held and keeps(m := fitted([*held, t]), RULES)]:
        held = min(models, key=lambda model: model.rss).terms
        path.append(set(held))
    assert list(map(set, fs.regsubsets(X, Y, method="forward", **RULES).table.terms)) == path


@pytest.mark.parametrize("method", ["forward", "backward", "seqrep"])
def test_greedy_methods_keep_the_rules(method):
    found, best = (fs.regsubsets(X, Y, nbest=2, method=how, **RULES) for how in (method, "exhaustive"))
    assert len(found.table) >= 6 and all(keeps(model, RULES) for model in models_of(found))
    assert (found.table.rss >= best.table.rss[found.table.index] * (1 - 1e-12)).all()


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward", "seqrep"])
def test_every_method_keeps_the_rules_for_counts(method):
    found = fs.regsubsets(X, (10 * Y).round(), family="poisson", method=method, **RULES)
    assert len(found.table) >= 4 and all(keeps(model, RULES) for model in models_of(found))


def test_an_infinite_coefficient_has_no_sign():
    data = cars.assign(rare=cars.gear == 5)  # all of those have am = 1
    options = {"family": "binomial", "nbest": 3}
    assert len(fs.regsubsets("am ~ rare + hp", data, **options).table) == 3
    assert fs.regsubsets("am ~ rare + hp", data, signs={"rare": 1}, **options).table.terms.tolist() == [
        ("hp",)
    ]


def naive_step(held, rules, direction, data, family):
    """The terms of each model on the path."""
    path, requires = [set(held)], rules.get("requires", {})
    while True:
        model, needs = fitted(held, data, family), {t: set(np.atleast_1d(requires.get(t, []))) for t in held}
        for _ in held:
            needs = {t: some.union(*(needs.get(other, ()) for other in some)) for t, some in needs.items()}
        rivals = [set(held) & set(some) for some in rules.get("excludes", ())] + correlated(held, rules, data)
        broken = (
            {t for t in held if not needs[t] <= set(held)}
            or {t for some in rivals if len(some) > 1 for t in some}
            or {t for t in held if model.coef[t] * rules.get("signs", {}).get(t, 0) < 0}
        )
        drops = [t for t in held if not any(t in some for some in needs.values())]
        drops = [t for t in drops if not broken or broken & {t, *needs[t]}]
        options = [[other for other in held if other != t] for t in drops] * (direction != "forward")
        options += [[*held, t] for t in X if t not in held] * (direction != "backward" and not broken)
        models = [m for terms in options if keeps(m := fitted(terms, data, family), rules) or broken]
        best = min(models + [model] * (not broken), key=lambda m: m.aic)
        if best is model:
            return path
        path.append(set(held := best.terms))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("rule", ["requires", "signs", "all"])
def test_step_agrees_with_a_naive_version(rule, direction, family):
    rules, data = RULES if rule == "all" else {rule: RULES[rule]}, cars.assign(count=(10 * Y).round())
    held = {"forward": [], "backward": list(X), "both": ["wt", "carb", "hp", "am", "cyl"]}[direction]
    found = fs.step(fitted(held, data, family), "~" + "+".join(X), direction, **rules)
    path = itertools.accumulate(
        found.path.step[1:], lambda terms, move: terms ^ {move[2:]}, initial=set(held)
    )
    assert list(path) == naive_step(held, rules, direction, data, family)
    assert keeps(found.model, rules)


def test_cross_validation_and_stability_keep_the_rules():
    rules, rows = {name: rule for name, rule in RULES.items() if name != "max_correlation"}, np.arange(32)
    train, test = rows[rows % 4 > 0], rows[::4]
    found = fs.cross_validate(X, Y, cv=[(train, test)], nvmin=1, nvmax=4, **rules)
    models = models_of(fs.regsubsets(X.iloc[train], Y.iloc[train], nvmax=4, **rules))
    assert_allclose(found.table.mse, [((m.predict(X.iloc[test]) - Y.iloc[test]) ** 2).mean() for m in models])
    which = fs.stability(X, Y, n_resamples=30, random_state=0, **RULES).which
    assert which.wt.any() and (which.wt <= which.drat).all() and not (which.cyl & which.disp).any()
    assert which[["qsec", "am", "hp"]].sum(axis=1).max() == 1


def test_the_estimators_keep_the_rules():
    best = fs.best_subset(X, Y, **RULES).best().terms
    assert fs.sklearn.BestSubsetRegressor(**RULES).fit(X, Y).model_.terms == best
    assert fs.sklearn.BestSubsetSelector(**RULES).fit(X, Y).get_feature_names_out().tolist() == best
    stepped = fs.step(fitted([]), fitted(X), **RULES).model.terms
    assert set(fs.sklearn.StepwiseRegressor(**RULES).fit(X, Y).model_.terms) == set(stepped)
    apart = fs.sklearn.StepwiseRegressor(excludes=[pd.Series(["wt", "cyl"])]).fit(X, Y).model_.terms
    assert ("wt" in apart) != ("cyl" in apart)
    logistic = fs.sklearn.BestSubsetClassifier(size=1, signs={"mpg": -1}).fit(cars[["mpg", "hp"]], cars["am"])
    assert logistic.model_.terms == ["hp"]
    signs = fs.sklearn.BestSubsetRegressor(signs=np.ones(10)).fit(X.to_numpy(), Y).coef_
    assert signs.min() == 0 < signs.max()


def test_a_stopped_search_keeps_the_rules_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    rules, path = {"signs": [1] * 10, "max_correlation": 0.8}, tmp_path / "search.ckpt"
    stopped, whole = fs.regsubsets(X, Y, time_limit=0, checkpoint=path, **rules), fs.regsubsets(X, Y, **rules)
    assert not stopped.optimal and len(stopped.table) > 2
    assert all(keeps(model, rules | {"signs": dict.fromkeys(X, 1)}) for model in models_of(stopped))
    others = {"signs": None, "max_correlation": 0.7, "excludes": ["vs", "am"], "requires": {"vs": "am"}}
    for name, other in others.items():
        with pytest.raises(fs.InputError, match=f"another search, which differs in its .*{name}"):
            fs.regsubsets(X, Y, checkpoint=path, **rules | {name: other})
    pd.testing.assert_frame_equal(stopped.resume().table, whole.table)
    pd.testing.assert_frame_equal(fs.regsubsets(X, Y, checkpoint=path, **rules).table, whole.table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"requires": {"wt": "hp"}, "excludes": [("hp", "wt")]}, "excludes keeps 'hp' and 'wt' .* requires"),
        (
            {"requires": {"am": ["wt", "vs"], "vs": "hp"}, "excludes": ["hp", "wt"]},
            "requires lets 'am' enter",
        ),
        ({"force_in": "wt", "force_out": "hp", "requires": {"wt": "hp"}}, "force_out .* 'wt' requires it"),
        ({"force_in": ["wt", "hp"], "excludes": [("wt", "am", "hp")]}, "excludes .* force_in puts both"),
        ({"force_in": ["wt", "hp"], "max_correlation": 0.5}, "force_in .* 0.659 is past max_correlation"),
        ({"force_in": "wt", "signs": {"wt": 1}}, "no model .* under signs, given force_in"),
        ({"nvmin": 4, "max_correlation": 0.1}, "no model .* max_correlation, given nvmin"),
        ({"groups": [["wt", "hp"]], "excludes": [("wt", "hp")]}, "excludes keeps 'wt' and 'hp' .* a group"),
        ({"requires": {"wt": "hp", "hp": "wt"}, "ridge": 1}, "need each other, .* ridge"),
        ({"requires": ["wt", "hp"]}, "requires must be a dict"),
        ({"requires": {"wt": "weight"}}, "requires names 'weight', which is not a candidate"),
        ({"excludes": "wt"}, "sets of two or more"),
        ({"excludes": {"wt": "hp"}}, "sets of two or more"),
        ({"max_correlation": 70}, "from 0 to 1, not 70"),
        ({"signs": {"wt": "up"}}, "the sign 1 or -1"),
        ({"signs": [1, -1]}, "one sign for each of 5 terms"),
        ({"signs": {"factor(cyl)": 1}}, "2 coefficients"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.regsubsets("mpg ~ wt + hp + am + vs + factor(cyl)", cars, **options)


def test_refusals_of_step():
    with pytest.raises(fs.InputError, match="breaks requires with 'wt', and direction"):
        fs.step(fitted(["wt"]), direction="forward", requires={"wt": "hp"})
    with pytest.raises(fs.InputError, match="need each other, but step"):
        fs.step(fitted(X), requires={"wt": "hp", "hp": "wt"})


def test_a_term_that_can_never_enter():
    with pytest.warns(fs.FastsubsetWarning, match=r"max_correlation keeps 'I\(wt\^2\)' out"):
        found = fs.regsubsets("mpg ~ wt + I(wt^2)", cars, requires={"I(wt^2)": "wt"}, max_correlation=0.9)
    assert found.table.terms.tolist() == [("wt",)]
    with warnings.catch_warnings(action="error"):
        assert len(fs.regsubsets("mpg ~ wt * hp", cars, excludes=[("wt", "hp")], nbest=3).table) == 2
