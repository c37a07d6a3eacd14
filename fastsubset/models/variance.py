"""One model's variance taken apart: by term, into lack of fit and pure error, and by collinearity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.fit import Fit
from ..data import missing_note
from ..errors import InputError
from ..tables import frame
from .distributions import f_test
from .estimates import Coefficients, Estimates, beyond_rounding
from .reduction import constraints_of

if TYPE_CHECKING:
    import pandas as pd


def sequential(e: Estimates) -> pd.DataFrame:
    """What each term adds to those before it. As in R, a term that adds no rank has no row."""
    owner = constraints_of(e.design).owner[e.fit.pivots]
    df, ss = np.bincount(owner), beyond_rounding(np.bincount(owner, e.fit.effects() ** 2), e.fit)
    shown = np.flatnonzero(df)
    labels = [*(e.design.terms[term].label for term in shown), "Residuals"]
    return _against_last_row(labels, [*df[shown], e.df_resid], [*ss[shown], e.rss])


def marginal(e: Estimates) -> pd.DataFrame:
    """What each term adds to all that do not contain it."""
    added = [fit.effects()[rank:] for fit, rank in marginal_fits(e)]
    ss = beyond_rounding([float(effects @ effects) if len(effects) else np.nan for effects in added], e.fit)
    labels = [*(term.label for term in e.design.terms), "Residuals"]
    return _against_last_row(labels, [*map(len, added), e.df_resid], [*ss, e.rss])


def marginal_fits(e: Coefficients) -> Iterator[tuple[Fit, int]]:
    """For each term: a fit in which it comes after all that do not contain it, and the rank of those."""
    constraints = constraints_of(e.design)
    for place, term in enumerate(e.design.terms):
        containing = constraints.with_dependants(np.arange(constraints.count) == place)
        fit = e.fit.copy().change(drop=np.flatnonzero(containing[constraints.owner]))
        rank = fit.rank
        yield fit.change(add=term.columns), rank


def lack_of_fit(e: Estimates) -> pd.DataFrame:
    """The residuals split into their means over replicated rows, and their spread about those means."""
    groups = e.design.replicates()
    weights = np.ones(e.design.n) if e.design.weights is None else e.design.weights
    totals = np.bincount(groups, weights)
    if len(totals) == e.design.n:
        raise InputError(
            "The lack-of-fit test needs replicates, but no two rows have the same predictors.",
            missing_note(e.design.missing),
        )
    if len(totals) <= e.rank:
        raise InputError(
            "There is no lack of fit to test: the model fits the mean of each set of replicates.",
            missing_note(e.design.missing),
        )
    means = np.bincount(groups, weights * e.residuals) / totals
    ss = beyond_rounding([totals @ means**2, weights @ (e.residuals - means[groups]) ** 2], e.fit)
    df = [len(totals) - e.rank, e.design.n - len(totals)]
    return _against_last_row(["Lack of fit", "Pure error"], df, list(ss))


def _against_last_row(labels: Sequence[str], df: Sequence[int], ss: Sequence[float]) -> pd.DataFrame:
    f, p = f_test(ss, df, ss[-1], df[-1])
    f[-1] = p[-1] = np.nan
    with np.errstate(invalid="ignore"):
        return frame({"df": df, "ss": ss, "ms": np.divide(ss, df), "f": f, "p": p}, labels)


def inflation(whole: Coefficients) -> pd.DataFrame:
    """Fox and Monette's generalised VIF: det(a term's block of X'X) × det(its block of the inverse).

    It is infinite for a term that takes part in an exact dependency.
    """
    e, terms = whole.least_squares, whole.design.terms
    fits = [fit for fit in {whole.fit, e.fit} if fit.aliased]
    vif, df = np.full(len(terms), np.inf), np.array([len(term.columns) for term in terms], np.int64)
    for j, term in enumerate(terms):
        columns = list(term.columns)
        if any(fit.copy().change(drop=columns).rank > fit.rank - len(columns) for fit in fits):
            continue
        inverse = e.inverse[np.searchsorted(e.fit.pivots, columns)].T * e.qr.scale[columns]
        volumes = (np.linalg.svd(block, compute_uv=False) for block in (e.qr.r[:, columns], inverse))
        vif[j] = np.exp(2 * sum(np.log(sides).sum() for sides in volumes))
    return frame({"vif": vif, "df": df, "se_factor": vif ** (0.5 / df)}, [term.label for term in terms])
