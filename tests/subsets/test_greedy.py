from itertools import pairwise

import brute
import numpy as np
import problems
import pytest
from scipy import sparse

import fastsubset as fs
from fastsubset.data import build_design

pytestmark = pytest.mark.filterwarnings("ignore::fastsubset.FastsubsetWarning")
METHODS = ["forward", "backward", "seqrep"]


def reported(result, models):
    """The rows of brute force's models that a result lists, each checked for its size and RSS."""
    rows = np.searchsorted(models.code, codes := brute.codes_of(result.which))
    assert models.code[rows].tolist() == codes
    assert models.size[rows].tolist() == result.table.index.get_level_values("size").tolist()
    assert (np.abs(np.sqrt(result.table["rss"]) - models.norm[rows]) <= models.error[rows]).all()
    return rows


def assert_no_exchange_gains(models, row):
    swaps = np.array([(code ^ models.code[row]).bit_count() == 2 for code in models.code])
    rivals = swaps & (models.size == models.size[row])
    assert (
        models.norm[rivals] + models.error[rivals] + models.tie >= models.norm[row] - models.error[row]
    ).all()


@pytest.mark.parametrize(
    "kind", [problems.correlated, problems.dependent, problems.near_duplicates, problems.offset]
)
@pytest.mark.parametrize("seed", range(8))
def test_each_step_is_the_best_of_its_kind(kind, seed):
    x, y = kind(np.random.default_rng(seed), 30, 9)
    forced = [4] * (seed % 2)
    models = brute.all_models(x, y, inside=forced)
    for method in METHODS:
        result = fs.regsubsets(x, y, method=method, force_in=forced)
        rows = reported(result, models)
        assert not result.optimal
        assert models.size[rows].tolist() == list(range(1, models.size.max() + 1))
        for smaller, larger in pairwise(rows):
            if method == "seqrep":
                assert_no_exchange_gains(models, larger)
                continue
            old, new = (smaller, larger) if method == "forward" else (larger, smaller)
            apart = np.array([(code ^ models.code[old]).bit_count() for code in models.code])
            best = models.norm[(apart == 1) & (models.size == models.size[new])].min()
            assert apart[new] == 1
            assert models.norm[new] <= best + models.tie + 2 * models.error[new]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(25))
def test_whole_terms_keep_their_margins_and_add_rank(method, seed):
    formula, data = problems.formula_problem(np.random.default_rng(seed), 7)
    design = build_design(formula, data)
    widths, margins = [len(term.columns) for term in design.terms], [term.margins for term in design.terms]
    models = brute.all_models(design.x, design.y, widths=widths, margins=margins)
    if method == "backward" and np.isnan(models.sigma2):
        with pytest.raises(fs.InputError, match="no residual degrees of freedom"):
            fs.regsubsets(formula, data, method=method)
        return
    result = fs.regsubsets(formula, data, method=method, nbest=1 + seed % 2)
    rows = reported(result, models)
    if not np.isnan(models.sigma2):
        assert models.size[rows].max() == models.size.max()
    if method == "seqrep" and not any(margins):
        for row in rows[result.table.index.get_level_values("rank") == 1]:
            assert_no_exchange_gains(models, row)


@pytest.mark.parametrize("method", ["forward", "seqrep"])
def test_more_columns_than_rows_stop_at_a_perfect_fit(method):
    x = np.random.default_rng(0).standard_normal((30, 200))
    with pytest.warns(fs.FastsubsetWarning, match="size 2 fits perfectly"):
        result = fs.regsubsets(x, 5 * x[:, 150] - 2 * x[:, 3], method=method)
    assert result.table["terms"].tolist() == [("x150",), ("x3", "x150")]
    assert result.bound.tolist() == [0, 0]


def test_forward_selection_of_a_large_sparse_x_never_fits_the_full_model():
    rng = np.random.default_rng(0)
    x = sparse.random_array((10_000, 9000), density=1e-3, rng=rng, format="csc")
    y = x[:, [5, 700]].sum(axis=1) + 0.01 * rng.normal(size=10_000)
    found = fs.regsubsets(x, y, method="forward", nvmax=4)
    assert found.table["cp"].isna().all()
    assert found.best("ebic").terms == ["x5", "x700"]
    with pytest.raises(fs.InputError, match="too large to fit, so Cp needs sigma2"):
        found.best("cp")
