"""A Dask DataFrame on a cluster gives the result of its rows in one frame."""

import os

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

import fastsubset as fs


def test_partitions_that_only_workers_can_make(client):
    here = os.getpid()

    def partition(number, on_worker=True):
        assert (os.getpid() != here) == on_worker
        frame = pd.DataFrame(np.random.default_rng(number).standard_normal((20, 3)), columns=["y", "a", "b"])
        return frame.assign(k=20 - number // 4)

    frame = dd.from_map(partition, range(20), meta=partition(0, False))
    with dask.config.set(scheduler=client):
        reduced = fs.reduce("y ~ a * factor(k) + b", frame)
    whole = pd.concat([partition(number, False) for number in range(20)])
    expected = fs.regsubsets("y ~ a * factor(k) + b", whole).table
    assert_frame_equal(fs.regsubsets(reduced).table, expected, rtol=1e-9)
