"""Tail areas and critical values. SciPy is slow to import, so it is loaded on first use."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..checks import probability
from ..errors import InputError


def f_test(ss: ArrayLike, df: ArrayLike, rss: ArrayLike, df_resid: ArrayLike) -> tuple[Floats, Floats]:
    """F and its p-value for a sum of squares against a residual one. NaN where either has no df."""
    from scipy.special import fdtrc

    above, below = np.asarray(df, float), np.asarray(df_resid, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.where((above > 0) & (below > 0), np.divide(ss, above) / np.divide(rss, below), np.nan)
    return f, np.asarray(fdtrc(above, below, f), float)


def chi_square_test(statistic: ArrayLike, df: ArrayLike) -> Floats:
    """p-values. NaN where there is no df."""
    from scipy.special import chdtrc

    degrees = np.asarray(df, float)
    return np.where(degrees > 0, chdtrc(degrees, np.asarray(statistic, float)), np.nan)


def t_test(t: Floats, df: float) -> Floats:
    """Two-sided p-values. With infinite df, they are the normal's."""
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(t)))


def critical_value(level: float, df: float, simultaneous: str | None = None, count: int = 1) -> float:
    """How many standard errors each of `count` intervals reaches to either side. df may be infinite."""
    from scipy.special import chdtri, fdtri, stdtrit

    level = probability(level, "level")
    count = max(count, 1)
    if simultaneous is None:
        return -float(stdtrit(df, (1 - level) / 2))
    if simultaneous == "bonferroni":
        return critical_value(1 - (1 - level) / count, df)
    if simultaneous == "scheffe":
        return math.sqrt(count * fdtri(count, df, level) if df < math.inf else chdtri(count, 1 - level))
    if simultaneous == "maxmod" and df == math.inf:
        return critical_value(level ** (1 / count), df)
    if simultaneous == "maxmod":
        return _maximum_modulus(level, df, count) if df and count > 1 else critical_value(level, df)
    raise InputError(f'simultaneous must be "bonferroni", "scheffe" or "maxmod", not {simultaneous!r}')


def _maximum_modulus(level: float, df: float, count: int) -> float:
    """A quantile of max |Z| / S, for `count` independent normals Z and S² a chi-square over its df."""
    from scipy.integrate import quad
    from scipy.optimize import brentq
    from scipy.special import chdtr, chdtri

    def excess(u: float) -> float:
        def exceeded(z: float) -> float:
            """The density of max |Z| at z, times the chance that S is below z / u."""
            density = count * math.erf(z / math.sqrt(2)) ** (count - 1) * math.exp(-z * z / 2)
            return math.sqrt(2 / math.pi) * density * float(chdtr(df, df * (z / u) ** 2))

        rise = [min(u * math.sqrt(chdtri(df, tail) / df), 11) for tail in (1 - 1e-12, 0.5, 1e-12)]
        return quad(exceeded, 0, 12, points=rise, epsabs=0, epsrel=1e-10)[0] - (1 - level)

    single, bonferroni = critical_value(level, df), critical_value(level, df, "bonferroni", count)
    return float(brentq(excess, single, 1.01 * bonferroni))
