"""A logistic or Poisson search on a cluster."""

import numpy as np
import pandas as pd
import pytest

import fastsubset as fs


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_cluster_gives_the_models_of_one_thread(client, family):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((200, 28)), rng.integers(2 if family == "binomial" else 5, size=200)
    here, there = (
        fs.regsubsets(x, y, family=family, nbest=2, n_jobs=1, executor=on) for on in (None, client)
    )
    pd.testing.assert_frame_equal(here.table, there.table, check_exact=True)
