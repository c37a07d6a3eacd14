import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from resampling.plain import fit, problem, subsets

import fastsubset as fs
from fastsubset.selection.stability import draw, seeds_of

pytestmark = pytest.mark.filterwarnings("error")

LOSSES = {
    "bic": lambda rss, k, n, full: n * np.log(rss) + k * np.log(n),
    "aicc": lambda rss, k, n, full: n * np.log(rss) + 2 * (k + 1) * n / (n - k - 2),
    "cp": lambda rss, k, n, full: rss / full + 2 * k,
    "adjr2": lambda rss, k, n, full: rss / (n - k),
    3.0: lambda rss, k, n, full: n * np.log(rss) + 3 * k,
}


def resamples(n, count):
    """The rows, with repeats, that random_state=0 draws."""
    return [np.arange(n).repeat(draw(seed, n)) for seed in seeds_of(np.random.default_rng(0), count)]


def winners(x, y, w, models, criterion, count, intercept=True):
    n, chosen = len(y), []
    for rows in resamples(n, count):
        rss, _, sizes = zip(*(fit(x, y, w, rows, model, intercept) for model in models), strict=True)
        k = np.array(sizes) + intercept
        loss = LOSSES[criterion](np.array(rss), k, n, rss[-1] / (n - k[-1]))
        chosen.append(models[(loss < loss.min() + 1e-9).argmax()])
    return chosen


def chosen_by(result):
    return [tuple(np.flatnonzero(held)) for held in result.which.to_numpy()]


def test_rows_are_drawn_evenly_and_with_replacement():
    counts = np.array([np.bincount(rows, minlength=20) for rows in resamples(20, 2000)])
    assert (counts.sum(axis=1) == 20).all()
    assert np.abs(counts.mean(axis=0) - 1).max() < 0.1
    assert (counts == 0).mean() == pytest.approx(0.95**20, abs=0.01)


@pytest.mark.parametrize("criterion", LOSSES)
@pytest.mark.parametrize(("weighted", "intercept"), [(False, True), (True, False)])
def test_choices_equal_brute_force_on_copied_rows(criterion, weighted, intercept):
    x, y, w = problem(0)
    expected = winners(x, y, w if weighted else np.ones(40), subsets(5), criterion, 25, intercept)
    options = {"criterion": criterion, "weights": w if weighted else None, "intercept": intercept}
    result = pickle.loads(pickle.dumps(fs.stability(x, y, n_resamples=25, random_state=0, **options)))
    assert chosen_by(result) == expected
    assert result.inclusion.to_dict() == {f"x{j}": sum(j in m for m in expected) / 25 for j in range(5)}
    counts, models = Counter(tuple(f"x{j}" for j in model) for model in expected), result.models
    assert dict(zip(models["terms"], models["count"], strict=True)) == counts
    assert list(models["frequency"]) == [count / 25 for _, count in counts.most_common()]


def test_a_factor_is_one_term_and_may_lose_a_level():
    x, y, _ = problem(1, p=3)
    level = np.r_[["w"], np.resize(list("uv"), 39)]
    data = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "f": level, "y": y + 0.7 * (level == "v")})
    columns = np.column_stack([x[:, :2], level == "v", level == "w"])
    models = [model for model in subsets(4) if (2 in model) == (3 in model) and 1 in model]
    expected = winners(columns, data.y.to_numpy(), np.ones(40), models, "bic", 40)
    result = fs.stability("y ~ .", data, force_in="b", n_resamples=40, random_state=0)
    assert chosen_by(result) == [tuple(j for j in model if j != 3) for model in expected]
    assert 0 < result.inclusion["f"] < 1
    assert fs.stability("y ~ .", data, nvmin=4, n_resamples=40, random_state=0).inclusion.eq(1).all()


def test_no_model_passes_through_every_distinct_row():
    x, y, _ = problem(2, n=12, p=8)
    with pytest.raises(fs.InputError, match=r"about 8 distinct.*nvmax"):
        fs.stability(x, y)
    with pytest.raises(fs.InputError, match="sigma2"):
        fs.stability(x, y, criterion="cp", nvmax=2)
    with pytest.warns(fs.FastsubsetWarning, match="largest size"):
        result = fs.stability(x, y, nvmax=8, n_resamples=30, random_state=0)
    assert (result.which.sum(axis=1) <= [len(set(rows)) - 2 for rows in resamples(12, 30)]).all()


def test_a_perfect_fit_is_always_chosen():
    x, _, _ = problem(3)
    with pytest.warns(fs.FastsubsetWarning, match="In 10 of 10 resamples a model fits perfectly"):
        result = fs.stability(x, x[:, 1] - x[:, 3], n_resamples=10, random_state=0)
    assert list(result.models["terms"]) == [("x1", "x3")]


@pytest.mark.parametrize(
    "options",
    [{"n_resamples": 0}, {"n_resamples": 10**9}, {"criterion": "r2"}, {"random_state": "a"}, {"n_jobs": 0}],
)
def test_mistakes_are_named(options):
    x, y, _ = problem(0)
    with pytest.raises(fs.InputError, match=next(iter(options))):
        fs.stability(x, y, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"intercept": False}, {"family": "poisson"}, {"ridge": 0.3, "cost": 2.0}, {"method": "forward"}],
    ids=str,
)
def test_coefficients_are_those_of_the_model_on_copied_rows(options):
    x, y, w = problem(2, p=3)
    data = pd.DataFrame(x, columns=list("abc")).assign(y=np.abs(y).round(), w=w, o=x[:, 0] / 9)
    formula, options = "y ~ a + b + c + offset(o)", options | {"weights": "w"}
    result = fs.stability(formula, data, n_resamples=8, random_state=0, **options)
    search = fs.regsubsets if "method" in options else fs.best_subset
    models = [search(formula, data.iloc[rows], **options).best() for rows in resamples(40, 8)]
    expected = pd.DataFrame([model.coef for model in models]).fillna(0)
    assert set(result.coef) == set(expected)
    np.testing.assert_allclose(result.coef[expected.columns], expected, rtol=1e-7)


def test_the_coefficient_of_a_lost_level_is_nan():
    data = pd.DataFrame({"f": np.r_[["w"], np.resize(list("uv"), 39)], "y": problem(1)[1]})
    coef = fs.stability("y ~ f", data, force_in="f", n_resamples=20, random_state=0).coef
    assert list(coef) == ["(Intercept)", "fv", "fw"]
    assert coef["fw"].isna().tolist() == [0 not in rows for rows in resamples(40, 20)]
    np.testing.assert_allclose((coef["(Intercept)"] + coef["fw"]).dropna(), data.y[0])
