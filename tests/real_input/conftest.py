"""The clean data, and each function that takes it."""

import numpy as np
import pandas as pd
import pytest
from real_input.checks import VERBS, N


@pytest.fixture(params=VERBS.values(), ids=VERBS)
def verb(request):
    return request.param


@pytest.fixture
def d():
    """Whole numbers, so that every dtype holds them exactly. y needs a and g, and b and c are weak."""
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.integers(1, 40, (N, 3)).astype(float), columns=list("abc"))
    data["g"] = pd.Categorical(np.resize(["non-USA", "USA", "Zambia"], N), ["non-USA", "USA", "Zambia"])
    data["y"] = (50 + 2 * data.a + 0.1 * data.b + 30 * data.g.cat.codes + rng.normal(0, 4, N)).round()
    return data


@pytest.fixture
def xy(d):
    return d[["a", "b", "c"]].to_numpy().copy(), d.y.to_numpy().copy()
