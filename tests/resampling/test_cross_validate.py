import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from resampling.plain import fit, fold_errors, problem, subsets
from sklearn import model_selection as ms

import fastsubset as fs

pytestmark = pytest.mark.filterwarnings("error")

SPLITTERS = [
    ms.KFold(7, shuffle=True, random_state=0),
    ms.KFold(2),
    ms.LeaveOneOut(),
    ms.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ms.TimeSeriesSplit(3, gap=2),
    ms.ShuffleSplit(4, test_size=5, random_state=0),
    ms.ShuffleSplit(4, test_size=5, train_size=20, random_state=0),
    ms.PredefinedSplit(np.arange(40) % 4 - 1),
]
FOUR = list(ms.KFold(4).split(range(40)))


def frame(x, y):
    return pd.DataFrame(x, columns=list("abcdefgh")[: x.shape[1]]).assign(y=y)


@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)
@pytest.mark.parametrize(("weighted", "intercept"), [(False, True), (True, True), (True, False)])
def test_errors_equal_a_plain_loop(splitter, weighted, intercept):
    x, y, w = problem(1)
    w, splits = w if weighted else np.ones(40), list(splitter.split(x))
    expected = fold_errors(x, y, splits, subsets(5), w, intercept)
    result = fs.cross_validate(x, y, cv=splitter, weights=w if weighted else None, intercept=intercept)
    assert_allclose(result.folds, expected, rtol=1e-9)
    share = [w[test].sum() for _, test in splits]
    mse = np.average(expected, axis=0, weights=share)
    se = np.sqrt(np.average((expected - mse) ** 2, axis=0, weights=share) / (len(splits) - 1))
    assert_allclose(result.table[["mse", "se"]].T, [mse, se], rtol=1e-9)


def test_leave_one_out_of_the_full_model_is_press():
    cars = fs.datasets.load("mtcars")
    result = fs.cross_validate("mpg ~ .", cars, cv=32)
    assert result.table.loc[10, "mse"] == pytest.approx(fs.lm("mpg ~ .", cars).press / 32, rel=1e-10)


def test_rules_give_the_models_of_the_search_on_all_rows():
    x, y, _ = problem(1)
    errors = fold_errors(x, y, FOUR, subsets(5))
    mse, se = errors.mean(axis=0), errors.std(axis=0, ddof=1) / 2
    sizes = {"min": mse.argmin(), "1se": np.flatnonzero(mse <= mse.min() + se[mse.argmin()])[0]}
    assert sizes["1se"] < sizes["min"]
    result = pickle.loads(pickle.dumps(fs.cross_validate(x, y, cv=FOUR)))
    for rule, size in sizes.items():
        models = [model for model in subsets(5) if len(model) == size]
        rss, best = min((fit(x, y, np.ones(40), slice(None), model)[0], model) for model in models)
        assert result.best(rule).terms == [f"x{j}" for j in best]
        assert result.best(rule).rss == pytest.approx(rss)
        assert f"size {size}" in repr(result)


@pytest.mark.parametrize("method", ["forward", "backward", "seqrep"])
def test_greedy_methods_are_repeated_on_the_training_rows(method):
    x, y, _ = problem(2, p=12)
    result = fs.cross_validate(x, y, cv=FOUR, method=method)
    for fold, (train, test) in enumerate(FOUR):
        found = fs.regsubsets(x[train], y[train], method=method)
        errors = [((found.model(size).predict(x[test]) - y[test]) ** 2).mean() for size in range(1, 13)]
        assert_allclose(result.folds.loc[fold, 1:], errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"nvmin": 2, "nvmax": 3}, lambda model: 2 <= len(model) <= 3),
        ({"force_in": "x4", "force_out": [0]}, lambda model: 4 in model and 0 not in model),
        ({"groups": [0, 0, 0, 1, 1]}, lambda model: model in [(), (3, 4), (0, 1, 2), (0, 1, 2, 3, 4)]),
    ],
)
def test_the_search_keywords_hold_in_every_fold(options, allowed):
    x, y, _ = problem(3)
    models = list(filter(allowed, subsets(5)))
    result = fs.cross_validate(x, y, cv=FOUR, **options)
    assert list(result.table.index) == sorted(set(map(len, models)))
    assert_allclose(result.folds, fold_errors(x, y, FOUR, models), rtol=1e-9)


def test_terms_margins_and_offsets():
    x, y, _ = problem(4, p=3)
    data = frame(x, y).assign(f=np.resize(list("uvw"), 40))
    columns = np.column_stack([x[:, :2], data.f == "v", data.f == "w", x[:, 0] * x[:, 1]])
    models = [m for m in subsets(5) if (2 in m) == (3 in m) and (4 not in m or {0, 1} <= set(m))]
    for by, allowed in [("term", models), ("column", subsets(5))]:
        result = fs.cross_validate("y ~ a * b + f + offset(c)", data, cv=FOUR, by=by)
        assert_allclose(result.folds, fold_errors(columns, y - x[:, 2], FOUR, allowed), rtol=1e-9)


def test_large_offsets_scales_and_constant_columns_change_nothing():
    x, y, _ = problem(5)
    x, y = np.round(x * 2**20) / 2**20, np.round(y * 2**20) / 2**20  # so that adding 1e7 is exact
    moved = np.column_stack([(x + 1e7) * 2.0 ** np.array([-30, 0, 30, 0, 0]), np.full(40, 0.1), x[:, 1]])
    result = fs.cross_validate(moved, y + 1e7, cv=FOUR)
    assert_allclose(result.folds, fold_errors(x, y, FOUR, subsets(5)), rtol=1e-7)


def test_a_signal_in_the_difference_of_near_duplicates():
    x, y, _ = problem(13)
    y = y + 5 * x[:, 1]
    x[:, 1] = x[:, 0] + 1e-7 * x[:, 1]
    assert_allclose(fs.cross_validate(x, y, cv=FOUR).folds, fold_errors(x, y, FOUR, subsets(5)), rtol=1e-6)


def test_positions_are_the_callers_where_rows_are_dropped():
    x, y, w = problem(6)
    x[3, 1], y[17], w[25] = np.nan, np.nan, 0
    chosen = np.arange(38)[::-1]
    kept = np.setdiff1d(chosen, [3, 17, 25])
    splits = [(np.intersect1d(train, kept), np.intersect1d(test, kept)) for train, test in FOUR]
    expected = fold_errors(x, y, splits, subsets(5), w)
    masks = [(np.isin(range(40), train), np.isin(range(40), test)) for train, test in FOUR]
    for cv in (FOUR, iter(FOUR), masks, ms.KFold(4)):
        with pytest.warns(fs.FastsubsetWarning, match="Dropped 2"):
            result = fs.cross_validate(x, y, cv=cv, weights=w, subset=chosen)
        assert_allclose(result.folds, expected, rtol=1e-9)
    alone = fold_errors(x, y, [(kept[kept != row], [row]) for row in kept], subsets(5), w)
    for cv in (40, 35, ms.LeaveOneOut()):
        with pytest.warns(fs.FastsubsetWarning, match="Dropped 2"):
            result = fs.cross_validate(x, y, cv=cv, weights=w, subset=chosen)
        assert_allclose(result.table["mse"], np.average(alone, axis=0, weights=w[kept]), rtol=1e-9)


def test_repeated_rows():
    x, y, _ = problem(7)
    drawn = [(np.r_[train, train[:9]], np.r_[test, test[:2]]) for train, test in FOUR]
    assert_allclose(fs.cross_validate(x, y, cv=drawn).folds, fold_errors(x, y, drawn, subsets(5)), rtol=1e-9)
    twice = fs.cross_validate(x, y, cv=5, random_state=0, subset=np.arange(80) % 40)
    assert_allclose(twice.table, fs.cross_validate(x, y, cv=5, random_state=0).table, rtol=1e-9)


def test_groups_of_rows_stay_together():
    x, y, _ = problem(8)
    site = np.resize(list("qrst"), 40)
    data = frame(x, y).assign(site=site)
    expected = fold_errors(x, y, ms.LeaveOneGroupOut().split(x, groups=site), subsets(5))
    for labels in ("site", site, list(site), data.site[::-1]):
        result = fs.cross_validate("y ~ . - site", data, cv=ms.LeaveOneGroupOut(), cv_groups=labels)
        assert_allclose(result.folds, expected, rtol=1e-9)
    assert_allclose(fs.cross_validate(x, y, cv=4, cv_groups=site).table["mse"], expected.mean(axis=0))


def test_a_level_that_a_fold_lacks_is_predicted_as_the_first_and_still_counts_in_the_size():
    x, y, _ = problem(9, p=3)
    level = np.r_[["w"] * 2, np.resize(list("uv"), 38)]
    y = y + 20 * (level == "v")
    data, columns = frame(x, y).assign(f=level), np.column_stack([x[:, 0], level == "v"])
    without_w = {0: (), 1: (), 2: (1,), 3: (0, 1)}
    train, test = FOUR[0]
    errors = [(fit(columns, y, np.ones(40), train, m)[1][test] ** 2).mean() for m in without_w.values()]
    result = fs.cross_validate("y ~ a + f", data, cv=FOUR)
    assert_allclose(result.folds.loc[0], errors, rtol=1e-9)
    assert "f" in result.best().terms
    for options in ({"nvmin": 3}, {"force_in": ["a", "f"]}, {"nvmin": 3, "by": "column"}):
        for method in ("exhaustive", "forward", "backward", "seqrep"):
            only = fs.cross_validate("y ~ a + f", data, cv=FOUR, method=method, **options)
            assert_allclose(only.folds.loc[0], errors[3:], rtol=1e-9)


def test_wide_data_stops_at_what_the_smallest_training_set_can_fit():
    x, y, _ = problem(10, n=9, p=10)
    splits = list(ms.KFold(4).split(x))
    result = fs.cross_validate(x, y, cv=splits)
    assert_allclose(result.folds, fold_errors(x, y, splits, subsets(10, most=4)), rtol=1e-7)


def test_selection_on_noise_earns_nothing():
    rng = np.random.default_rng(0)
    tables = [
        fs.cross_validate(
            rng.normal(size=(30, 100)), rng.normal(size=30), nvmax=3, cv=5, random_state=0
        ).table
        for _ in range(10)
    ]
    mse = sum(tables)["mse"]
    assert (mse[1:] > mse[0]).all()


def test_a_fold_that_fits_perfectly_keeps_that_model():
    x, _, _ = problem(11)
    y = x[:, 0] + x[:, 1]
    with pytest.warns(fs.FastsubsetWarning, match="size 2 fits perfectly"):
        assert fs.cross_validate(x, y, cv=FOUR).best().terms == ["x0", "x1"]
    y[0] += 3
    assert_allclose(fs.cross_validate(x, y, cv=FOUR).folds.loc[0, 2:], [0.9] * 4)
    assert_allclose(fs.cross_validate(x, y, cv=FOUR, nvmin=4).folds.loc[0], [0.9] * 2)


def test_a_winner_on_the_largest_size_is_warned_of():
    x, y, _ = problem(12)
    y = 100 * x[:, 0] + y
    with pytest.warns(fs.FastsubsetWarning, match="nvmax"):
        fs.cross_validate(x, y, cv=FOUR, nvmax=1).best()
    once = fs.cross_validate(x, y, cv=[(range(3), range(3, 40))])
    with pytest.warns(fs.FastsubsetWarning, match="smallest training set"):
        once.best()
    assert once.table["se"].isna().all()
    with pytest.raises(fs.InputError, match="at least 2 splits"):
        once.best("1se")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": 2.5}, "cv must be a whole number"),
        ({"cv": 41}, "only 40 rows"),
        ({"cv": "ten"}, "cv must be a number of folds"),
        ({"cv": ms.KFold}, "cv must be a number of folds"),
        ({"cv": []}, "no split"),
        ({"cv": [0, 1] * 20}, "must be a pair"),
        ({"cv": [([0, 1, 2], [2])]}, "trains and tests on the row at position 2"),
        ({"cv": [([0, 1, 2], [40])]}, "position 40"),
        ({"cv": [([0.5], [1])]}, "positions"),
        ({"cv": [([], [1])]}, "trains on 0"),
        ({"cv": [([0, 1, 2], [3])], "nvmin": 2}, "size 2 needs 4 rows"),
        ({"cv": [(range(6), [7])], "method": "backward"}, "Backward .* 6 rows"),
        ({"cv": FOUR, "cv_groups": range(40)}, "cv_groups goes with"),
        ({"cv_groups": [0, 1] * 20}, "only 2 groups"),
        ({"cv_groups": [0, 1]}, "cv_groups must have one value"),
        ({"cv_groups": [*range(39), None]}, "missing value, in row 39"),
        ({"groups": [0] * 5, "nvmin": 1, "nvmax": 2}, "no model"),
        ({"random_state": -1}, "random_state"),
        ({"method": "lasso"}, "method"),
    ],
)
def test_mistakes_are_named(options, message):
    x, y, _ = problem(0)
    with pytest.raises(fs.InputError, match=message):
        fs.cross_validate(x, y, **options)


def test_a_column_too_large_to_square_is_named():
    x, y, _ = problem(0)
    with pytest.raises(fs.InputError, match="'x1'"):
        fs.cross_validate(x * [1, 1e200, 1, 1, 1], y)
