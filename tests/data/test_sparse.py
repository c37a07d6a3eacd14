"""The verbs give a sparse X the results of its dense copy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fastsubset as fs

RNG = np.random.default_rng(0)
X = RNG.standard_normal((90, 8)) * (RNG.random((90, 8)) < 0.3)
X[:, 7] = X[:, 0] - X[:, 1]
Y, WEIGHTS = X[:, 2] - X[:, 5] + RNG.standard_normal(90), RNG.random(90)
USES = {
    "coefficients": lambda x: fs.lm(x, Y, weights=WEIGHTS).coef_table,
    "own rows": lambda x: fs.lm(x, Y).predict(interval="confidence"),
    "new rows": lambda x: fs.lm(x, Y).predict(x),
    "influence": lambda x: fs.lm(x, Y).influence(),
    "matrix": lambda x: fs.lm(x, Y).model_matrix,
    "step": lambda x: fs.step(fs.lm(x, Y)).path["rss"],
    "update": lambda x: fs.best_subset(x, Y).best().update("~ . + x1").residuals,
    "anova": lambda x: fs.anova(fs.best_subset(x, Y).best(), fs.lm(x, Y)),
    "search": lambda x: fs.regsubsets(x, Y, weights=WEIGHTS, force_in=3, force_out="x2").table["rss"],
}


@pytest.mark.parametrize("use", USES)
def test_the_result_is_that_of_the_dense_copy(use):
    found, expected = (np.asarray(USES[use](x), float) for x in (sparse.csr_array(X), X))
    assert_allclose(found, expected, rtol=1e-8, atol=1e-12)
