"""Tests, intervals and diagnostics against their definitions, worked out by refitting."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import fastsubset as fs
from fastsubset.errors import FastsubsetWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(24, 3)), columns=["a", "b", "c"])
    return frame.assign(dose=[1, 2, 4, 8] * 6, w=rng.uniform(1, 3, 24), y=frame.a + rng.normal(size=24))


def least_squares(x, y, w):
    """The coefficients, the RSS and (X'WX)⁻¹."""
    inverse = np.linalg.inv(x.T @ (w[:, None] * x))
    coef = inverse @ x.T @ (w * y)
    return coef, w @ (y - x @ coef) ** 2, inverse


def rss_of(data, *columns):
    return least_squares(np.column_stack(columns).astype(float), data.y.to_numpy(), data.w.to_numpy())[1]


@pytest.mark.parametrize("intercept", [True, False])
def test_deletion_measures_equal_refits_without_each_row(data, intercept):
    model = fs.lm("y ~ a + b", data, weights="w", intercept=intercept)
    x, y, w = data.assign(one=1.0)[["one"] * intercept + ["a", "b"]].to_numpy(), data.y.values, data.w.values
    (n, k), (coef, rss, inverse) = x.shape, least_squares(x, y, w)
    table, dfbetas = model.influence(), model.dfbetas()
    for i in range(n):
        coef_i, rss_i, inverse_i = least_squares(*(np.delete(array, i, axis=0) for array in (x, y, w)))
        s2, s2_i, change = rss / (n - k), rss_i / (n - k - 1), coef - coef_i
        expected = {
            "press": y[i] - x[i] @ coef_i,
            "rstudent": (y[i] - x[i] @ coef_i) / np.sqrt(s2_i * (1 / w[i] + x[i] @ inverse_i @ x[i])),
            "cooks_d": w @ (x @ change) ** 2 / (k * s2),
            "dffits": x[i] @ change / np.sqrt(s2_i * x[i] @ inverse @ x[i]),
            "covratio": np.linalg.det(s2_i * inverse_i) / np.linalg.det(s2 * inverse),
        }
        assert table.loc[i, list(expected)].to_dict() == pytest.approx(expected, rel=1e-9)
        np.testing.assert_allclose(dfbetas.loc[i], change / np.sqrt(s2_i * inverse.diagonal()), rtol=1e-8)
    assert list(table.high_leverage) == list(table.hat > 2 * k / n)
    assert model.pred_rsq == pytest.approx(
        1 - w @ table.press**2 / (w @ (y - intercept * (w @ y) / w.sum()) ** 2)
    )


def test_a_row_that_alone_fixes_a_coefficient_has_no_deletion_measures(data):
    model = fs.lm("y ~ a + lone", data.assign(lone=data.index == 5, a=data.a + 1e5))
    table = model.influence()
    assert table.hat[5] == 1
    assert list(table.index[table.isna().any(axis=1)]) == [5]
    assert np.isnan(model.press)


def test_diagnostics_of_many_rows_need_less_memory_than_the_data():
    x = np.random.default_rng(3).normal(size=(50_000, 31))
    model = fs.lm(x[:, 1:], x[:, 0])
    tracemalloc.start()
    table = model.influence()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
    q = np.linalg.qr(np.column_stack([np.ones(len(x)), x[:, 1:]]))[0]
    np.testing.assert_allclose(table.hat, (q * q).sum(axis=1))
    np.testing.assert_allclose(model.fitted, q @ (q.T @ x[:, 0]), atol=1e-12)


@pytest.mark.parametrize("rows", [4, 24])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_simultaneous_intervals(data, rows, level):
    model = fs.lm("y ~ a + b", data.head(rows))
    df = rows - 3
    bonferroni, scheffe, maxmod = (
        ((model.confint(level, kind).upper - model.coef) / model.coef_table.std_error).mean()
        for kind in ("bonferroni", "scheffe", "maxmod")
    )
    assert 6 * stats.t.sf(bonferroni, df) == pytest.approx(1 - level)
    assert stats.f.cdf(scheffe**2 / 3, 3, df) == pytest.approx(level)

    def missed(z):
        return (1 - (1 - 2 * stats.norm.sf(z)) ** 3) * stats.chi.pdf(z / maxmod, df, scale=df**-0.5) / maxmod

    assert integrate.quad(missed, 0, 10)[0] == pytest.approx(1 - level)


@pytest.mark.parametrize(("k", "df", "level"), [(2, 1, 0.8), (6, 4, 0.95), (40, 30, 0.9)])
def test_maximum_modulus_intervals_cover_uncorrelated_coefficients_at_their_level(k, df, level):
    rng, draws = np.random.default_rng(k), 100_000
    x = np.linalg.qr(rng.normal(size=(k + df, k)))[0]
    model = fs.lm(x, rng.normal(size=k + df), intercept=False)
    reach = (model.confint(level, "maxmod").upper - model.coef).to_numpy() / model.sigma
    noise = rng.normal(size=(draws, k + df))
    coef = noise @ x
    sigma = np.linalg.norm(noise - coef @ x.T, axis=1, keepdims=True) / np.sqrt(df)
    covered = (np.abs(coef) <= reach * sigma).all(axis=1).mean()
    assert covered == pytest.approx(level, abs=3 * np.sqrt(level * (1 - level) / draws))


def test_with_a_known_variance_the_maximum_modulus_is_sidak_s_value():
    x = np.random.default_rng(4).normal(size=(200_000, 4))
    model = fs.lm(x[:, 1:], x[:, 0])
    reach = (model.confint(simultaneous="maxmod").upper - model.coef) / model.coef_table.std_error
    np.testing.assert_allclose(reach, stats.norm.isf((1 - 0.95**0.25) / 2), rtol=1e-4)


def test_standardised_coefficients_are_those_of_standardised_data(data):
    scaled = (data - data.mean()) / data.std()
    np.testing.assert_allclose(fs.lm("y ~ a + dose", data).std_coef, fs.lm("y ~ a + dose", scaled).coef[1:])


def test_lack_of_fit_is_the_test_against_a_mean_for_each_dose(data):
    line, means = rss_of(data, np.ones(24), data.dose), rss_of(data, pd.get_dummies(data.dose))
    table = fs.lm("y ~ dose", data, weights="w").lack_of_fit()
    f = (line - means) / 2 / (means / 20)
    np.testing.assert_allclose(
        table.loc["Lack of fit"], [2, line - means, (line - means) / 2, f, stats.f.sf(f, 2, 20)]
    )
    np.testing.assert_allclose(table.loc["Pure error"], [20, means, means / 20, np.nan, np.nan])


def test_only_the_terms_in_a_dependency_have_infinite_inflation(data):
    vif = fs.lm("y ~ a + b + I(a - b) + c", data).vif().vif
    np.testing.assert_allclose(vif, [np.inf] * 3 + [np.linalg.inv(data[["a", "b", "c"]].corr())[2, 2]])


def test_nested_models_are_tested_on_the_largest_one_s_variance(data):
    models = [fs.lm(formula, data, weights="w") for formula in ("y ~ 0 + a", "y ~ a", "y ~ a + b + c")]
    rss = [rss_of(data, *[data.a, np.ones(24), data.b, data.c][:count]) for count in (1, 2, 4)]
    f = -np.diff(rss) / [1, 2] / (rss[2] / 20)
    table = fs.anova(*models)
    np.testing.assert_allclose(
        table[1:], np.c_[[22, 20], rss[1:], [1, 2], -np.diff(rss), f, stats.f.sf(f, [1, 2], 20)]
    )
    np.testing.assert_allclose(fs.anova(*models[::-1]).p[1:], table.p[:0:-1])
    pd.testing.assert_frame_equal(fs.anova(models[2]), models[2].anova())


def test_a_hypothesis_written_as_an_offset_is_nested(data):
    full = fs.lm("y ~ a + b", data)
    t = (full.coef["a"] - 1) / full.coef_table.std_error["a"]
    assert fs.anova(fs.lm("y ~ offset(a) + b", data), full).f.iloc[1] == pytest.approx(t**2)


@pytest.mark.parametrize(
    "pair", [("y ~ c", "y ~ a + b"), ("y ~ 1", "y ~ 0 + a + b"), ("y ~ offset(c)", "y ~ a")]
)
def test_models_that_are_not_nested_get_no_f_test_but_can_be_compared(data, pair):
    models = [fs.lm(formula, data) for formula in pair]
    with pytest.warns(FastsubsetWarning, match="not nested"):
        assert fs.anova(*models).p.isna().all()
    table, last = fs.compare(*models), models[1]
    assert list(table.index) == list(pair)
    k = len(last.coef) + 1
    assert list(table.iloc[1]) == [k, last.rss, last.adjr2, last.aic, last.bic, last.aicc, last.press]
    assert last.aicc == pytest.approx(last.aic + 2 * k * (k + 1) / (last.n - k - 1))


@pytest.mark.parametrize("verb", [fs.anova, fs.compare])
def test_models_of_different_data_are_refused(data, verb):
    model = fs.lm("y ~ a", data)
    with pytest.raises(InputError, match="24 rows and model 2 has 20"):
        verb(model, fs.lm("y ~ a + b", data.head(20)))
    with pytest.raises(InputError, match=r"exp\(y\)"):
        verb(model, model.update("exp(y) ~ ."))
    with pytest.raises(InputError, match=r"\*models"):
        verb([model, model])


def test_sums_of_squares_under_different_weights_are_refused(data):
    with pytest.raises(InputError, match="different weights"):
        fs.anova(fs.lm("y ~ a", data), fs.lm("y ~ a + b", data, weights="w"))


def test_models_are_nested_to_the_precision_that_their_columns_inherit():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200)).astype(np.float32)
    data = {"a": a, "b": b, "total": a + b, "y": a + 2.0 * b + noise}
    thirds = fs.anova(fs.lm("y ~ I(total/3)", data), fs.lm("y ~ I(a/3) + I(b/3)", data))
    stored = fs.anova(fs.lm("y ~ total", data), fs.lm("y ~ a + b", data))
    assert thirds["f"].iloc[1] == pytest.approx(stored["f"].iloc[1], rel=1e-10)
