import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from resampling.plain import fit, fold_errors, problem, subsets
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import fastsubset as fs
from fastsubset.sklearn import (
    BestSubsetClassifier,
    BestSubsetRegressor,
    BestSubsetSelector,
    StepwiseRegressor,
    expected_failed_checks,
)

NAMES = ["y", "a + b", "(Intercept)", "x0", "`z"]
EVERY = [BestSubsetRegressor, BestSubsetSelector, StepwiseRegressor]


# The check of weights uses 30 features on a dozen distinct rows, which takes seconds with no cap on the size.
@parametrize_with_checks(
    [
        BestSubsetRegressor(),
        BestSubsetRegressor(size=2),
        BestSubsetSelector(nvmax=4),
        BestSubsetClassifier(nvmax=2),
        StepwiseRegressor(),
    ],
    expected_failed_checks=expected_failed_checks,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks(estimator, check):
    if repr(estimator) == "BestSubsetRegressor()" and "equivalence_on_sparse" in repr(check):
        pytest.skip("as slow as its dense twin, which fails for the same reason")
    check(estimator)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learns_check_of_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_the_module_loads_on_first_use():
    code = "import sys, fastsubset as fs; assert 'sklearn' not in sys.modules; fs.sklearn.StepwiseRegressor()"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not hasattr(fs, "scikit")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighting", ["none", "relative", "counts"])
@pytest.mark.parametrize("seed", range(4))
def test_the_regressor_equals_brute_force(seed, weighting, intercept):
    x, y, w = problem(seed)
    w = {"none": np.ones(40), "relative": w / 1000, "counts": np.floor(3 * w)}[weighting]
    n = np.count_nonzero(w)
    bic = {m: n * np.log(fit(x, y, w, slice(None), m, intercept)[0]) + len(m) * np.log(n) for m in subsets(5)}
    best = min(bic, key=bic.get)
    model = BestSubsetRegressor(fit_intercept=intercept).fit(x, y, None if weighting == "none" else w)
    assert tuple(np.flatnonzero(model.support_)) == best
    assert model.optimal_
    assert_allclose(y - model.predict(x), fit(x, y, w, slice(None), best, intercept)[1], atol=1e-10)


@pytest.mark.parametrize("kind", EVERY)
def test_the_scale_of_the_weights_does_not_matter(kind):
    rng = np.random.default_rng(0)
    x, w = rng.standard_normal((200, 20)), rng.integers(50, 500, 200)
    y = x[:, 0] + x[:, 1] + rng.standard_normal(200) * np.sqrt(200 / w)
    whole, *others = (kind("bic").fit(x, y, scale * w) for scale in (1, 1 / w.sum(), 10**9))
    assert whole.model_.terms == fs.best_subset(x, y, weights=w).best().terms
    for other in others:
        assert_allclose(other.coef_, whole.coef_)


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("seed", range(5))
def test_stepwise_equals_a_plain_walk(seed, direction):
    x, y, w = problem(seed, p=9)
    x[:, 8] = x[:, 0] - 0.6 * x[:, 2] + 0.3 * x[:, 8]  # enters first, and may then become needless

    def aic(model):
        return 40 * np.log(fit(x, y, w, slice(None), model)[0]) + 2 * len(model)

    held = set(range(9)) if direction == "backward" else set()
    while True:
        moves = [held ^ {j} for j in range(9) if direction != ("forward" if j in held else "backward")]
        if (best := min([held, *moves], key=aic)) == held:
            break
        held = best
    model = StepwiseRegressor(direction=direction).fit(x, y, w)
    assert set(np.flatnonzero(model.support_)) == held
    assert_allclose(y - model.predict(x), fit(x, y, w, slice(None), held)[1], atol=1e-10)


@pytest.mark.parametrize("kind", EVERY)
def test_names_are_kept_and_are_only_labels(kind):
    x, y, _ = problem(0)
    y = y + 3 * x[:, 1] + 3 * x[:, 4]
    named, bare = kind().fit(pd.DataFrame(x, columns=NAMES), y), kind().fit(x, y)
    assert list(named.feature_names_in_) == NAMES
    assert_allclose(named.coef_, bare.coef_)
    assert {"y", "a + b", "`z"} <= set(named.model_.coef.index)


def test_the_selector_in_a_pipeline():
    x, y, _ = problem(0)
    data = pd.DataFrame(x, columns=list("abcde"))
    selector = BestSubsetSelector(size=3, force_in="e", groups=[["a", "c"]])
    pipeline = make_pipeline(StandardScaler(), selector, LinearRegression()).set_output(transform="pandas")
    pipeline.fit(data, y)
    assert list(pipeline[:-1].get_feature_names_out()) == ["a", "c", "e"]
    assert_allclose(y - pipeline.predict(data), fit(x, y, np.ones(40), slice(None), (0, 2, 4))[1])


def test_grid_search_on_two_processes_equals_brute_force():
    x, y, _ = problem(1)
    pipeline = make_pipeline(StandardScaler(), BestSubsetRegressor())
    grid = {"bestsubsetregressor__size": range(6)}
    search = GridSearchCV(pipeline, grid, cv=4, scoring="neg_mean_squared_error", n_jobs=2).fit(x, y)
    expected = fold_errors(x, y, KFold(4).split(x), subsets(5)).mean(axis=0)
    assert_allclose(-search.cv_results_["mean_test_score"], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "rows", "weights", "message"),
    [
        (BestSubsetRegressor(), 5, None, "nvmax"),
        (BestSubsetRegressor(size=-1), 40, None, "size"),
        (BestSubsetRegressor(force_in=[0, 0, 0, 1, 1]), 40, None, "force_in"),
        (StepwiseRegressor(direction="up"), 40, None, "direction"),
    ],
)
def test_mistakes_are_named(estimator, rows, weights, message):
    x, y, _ = problem(0, n=rows)
    with pytest.raises(fs.InputError, match=message):
        estimator.fit(x, y, weights)


def test_a_checkpoint_serves_its_own_data_only(tmp_path):
    x, y, _ = problem(0)
    first = BestSubsetRegressor(checkpoint=tmp_path / "saved").fit(x, y)
    assert_allclose(BestSubsetRegressor(checkpoint=tmp_path / "saved").fit(x, y).coef_, first.coef_)
    with pytest.raises(fs.InputError, match="belongs to another search"):
        first.fit(x[1:], y[1:])
