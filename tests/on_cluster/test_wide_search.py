"""A search among many columns, on a cluster."""

import numpy as np
import pandas as pd
import pytest
from on_cluster.loopback import executed
from scipy import sparse

import fastsubset as fs


@pytest.mark.parametrize(
    ("form", "search", "options"),
    [(np.asarray, fs.regsubsets, {"nvmax": 5, "nbest": 2}), (sparse.csr_array, fs.best_subset, {"cost": 7})],
)
def test_a_cluster_gives_the_models_of_one_thread(client, form, search, options):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((100, 2100)) * (rng.random((100, 2100)) < 0.5)
    y, before = x[:, :3].sum(axis=1) + rng.standard_normal(100), sum(executed(client).values())
    here, there = (search(form(x), y, ridge=0.5, n_jobs=1, executor=on, **options) for on in (None, client))
    assert there.optimal and sum(executed(client).values()) > before + 1
    pd.testing.assert_frame_equal(here.table, there.table, check_exact=True)
