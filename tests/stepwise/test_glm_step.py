"""`step` on a generalised model fits few of its candidates, and must choose as if it had fitted them all."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fastsubset as fs
from fastsubset.models.glm_moves import in_scope

cars = fs.datasets.load("mtcars")
pytestmark = pytest.mark.filterwarnings("error", "ignore:Separation", "ignore:The scope has more")
TERMS = ["a", "b", "skewed", "rare", "f", "g", "I(a + b)", "a:f", "f:g", "a:b", "poly(skewed, 2)"]


def random_model(seed):
    """With dependent terms, empty cells, outliers and separation."""
    rng = np.random.default_rng(seed)
    n, family = rng.choice([40, 120, 400]), rng.choice(["binomial", "poisson"])
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "o"])
    data["skewed"], data["rare"] = rng.lognormal(0, 1.5, n), 1.0 * (rng.random(n) < 0.04)
    data["f"], data["g"] = rng.choice([*"pqr"], n), rng.choice([*"uuuuvvw"], n)
    eta = data.eval("a * (f == 'q') + b / 2 - skewed / 4 - rare") * rng.choice([0, 1, 3]) + rng.choice(
        [0, -1.5]
    )
    trials = rng.integers(1, rng.choice([2, 9]), n)
    counts = rng.poisson(np.exp(eta.clip(upper=12)))
    data["y"] = rng.binomial(trials, expit(eta)) / trials if family == "binomial" else counts
    terms = ["1", *rng.choice(TERMS, rng.integers(8), replace=False), *["offset(o)"] * (rng.random() < 0.3)]
    return fs.glm(f"y ~ {' + '.join(terms)}", data, family, weights=trials, intercept=rng.random() < 0.85)


@pytest.mark.parametrize("seed", range(40))
def test_no_bound_exceeds_its_deviance(seed):
    model = random_model(seed)
    current = in_scope(model.estimates, model.design.widen(f"~ {' + '.join(TERMS)}"))
    neighbours = current.neighbours(np.ones(len(current.held), bool))
    bounds = neighbours.deviance.copy()
    assert any([neighbours.refine(row) for row in range(len(bounds))])  # noqa: C419
    assert (bounds <= neighbours.deviance).all()


@pytest.mark.parametrize("criterion", ["aic", "bic", "p"])
@pytest.mark.parametrize("seed", range(5))
def test_each_move_is_the_first_in_its_table_of_exact_fits(seed, criterion):
    result = fs.step(random_model(seed), f"~ {' + '.join(TERMS)}", criterion=criterion)
    for move, table in zip([*result.path.step[1:], "<none>"], result.tables, strict=True):
        if table.df[move] != 0:
            assert table.deviance[move] == pytest.approx(table.deviance.iloc[0], rel=1e-12)  # some tie
    assert result.model.deviance == pytest.approx(result.path.deviance.iloc[-1], abs=1e-9)


def test_a_path_by_likelihood_ratio_tests(capsys):
    result = fs.step(fs.glm("am ~ 1", cars), "~ wt + hp + disp", criterion="p", trace=True)
    assert list(result.path) == ["step", "df", "lrt", "df_resid", "deviance", "p"]
    np.testing.assert_allclose(result.path[["lrt", "p"]], result.model.anova()[["lrt", "p"]])
    assert (result.model.terms, result.model.selected) == (["wt", "hp"], True)
    assert capsys.readouterr().out.splitlines()[3].split() == ["Df", "Deviance", "LRT", "Pr(>Chi)"]


def test_the_tables_survive_pickling():
    result = fs.step(fs.glm("carb ~ hp + wt + qsec", cars, "poisson"), criterion="aicc")
    assert result.path.aicc.iloc[-1] == pytest.approx(result.model.aicc)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).tables[0], result.tables[0])


@pytest.mark.parametrize("criterion", ["cp", "adjr2"])
def test_criteria_of_least_squares_are_refused(criterion):
    with pytest.raises(fs.InputError, match="is for least squares"):
        fs.step(fs.glm("am ~ wt", cars), criterion=criterion)


@pytest.mark.parametrize("seed", range(8))
def test_a_huge_value_hides_no_addition(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((200, 2)), columns=["a", "b"])
    data["y"] = rng.logistic(size=200) < 0.7 * data.b - 2 * data.a
    data.loc[0, ["a", "y"]] = 1e18, False
    assert fs.step(fs.glm("y ~ 1", data), "~ a + b", steps=1).model.terms == ["a"]
