"""The truncated normal and t, against mpmath."""

import math

import mpmath as mp
import numpy as np
import pytest

from fastsubset.models.truncated import Truncated, log_tail

pytestmark = pytest.mark.filterwarnings("error")

INF = math.inf
REGIONS = {
    "whole": [[-INF, INF]],
    "at an edge": [[-INF, -5.2], [-0.001, INF]],
    "narrow": [[-INF, -900.0], [-0.02, 0.0003], [400.0, INF]],
    "pieces": [[-INF, -70.0], [-60.0, -59.999], [-3.0, -1.0], [-0.5, 0.2], [0.3, 0.4], [45.0, INF]],
}


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(30):
        yield


def tail(x, df):
    x = mp.mpf(x)
    if INF in (df, x):
        return mp.ncdf(-x)
    if df < 1000:
        return mp.betainc(mp.mpf(df) / 2, 0.5, 0, df / (df + x * x), regularized=True) / 2
    df, unit = mp.mpf(df), (df + x * x) / (df * (1 + x))  # the density falls by about e in a unit
    shape = mp.quad(lambda s: ((df + (x + s * unit) ** 2) / (df + x * x)) ** (-(df + 1) / 2), [0, 8, INF])
    return shape * unit * (1 + x * x / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5))


def area(lower, upper, df):
    if lower >= upper:
        return 0
    if lower < 0 < upper:
        return 1 - tail(-lower, df) - tail(upper, df)
    return abs(tail(abs(lower), df) - tail(abs(upper), df))


def p_value(region, df, mean):
    mean = mp.mpf(mean)
    below = sum(area(a - mean, min(b, 0) - mean, df) for a, b in region)
    above = sum(area(max(a, 0) - mean, b - mean, df) for a, b in region)
    return float(2 * min(below, above) / (below + above))


@pytest.mark.parametrize("df", [1, 3, 25, 400, 10**5, 10**8, INF])
def test_tail_areas_keep_their_digits(df):
    x = np.array([0.0, 0.3, 5.0, 36.0, 38.5, 300.0, 1e5, 1e15])
    np.testing.assert_allclose(log_tail(x, df), [float(mp.log(tail(one, df))) for one in x], rtol=1e-12)


@pytest.mark.parametrize("df", [2, 30, 900, INF])
@pytest.mark.parametrize("name", REGIONS)
def test_p_values_and_limits(name, df):
    region = REGIONS[name]
    truncated = Truncated(np.array(region), df)
    for mean in (-430.0, -30.0, -2.0, 0.0, 0.1, 22.0, 190.0):
        assert truncated.p_value(mean) == pytest.approx(p_value(region, df, mean), rel=1e-7, abs=1e-300)
    lower, upper = truncated.interval(0.9)
    assert lower < upper
    assert [p_value(region, df, mean) for mean in (lower, upper)] == pytest.approx([0.1, 0.1], rel=1e-7)


def test_an_interval_with_no_end_is_infinite():
    assert Truncated(np.array([[-1.0, 1.0]]), 3).interval(0.95) == (-INF, INF)


@pytest.mark.parametrize("df", [4, INF])
@pytest.mark.parametrize("mean", [-2.0, 3.0])
def test_little_lies_outside_the_support(mean, df):
    region = REGIONS["pieces"]
    (a, b), (c, d) = Truncated(np.array(region), df).support(mean, 1e-6) - mean
    below, above = (
        sum(area(*(np.clip(piece, *side) - mean), df) for piece in region) for side in ((-INF, 0), (0, INF))
    )
    assert 0 < (area(-INF, a, df) + area(b, -mean, df)) / below < 1e-6
    assert 0 < (area(-mean, c, df) + area(d, INF, df)) / above < 1e-6
