"""Rows that stand in for a covariance matrix, with its rank judged at its own precision."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..core.fit import Fit
from ..core.qr import column_precisions, factorize
from ..data.table import listing
from ..errors import InputError
from ..kernels.tolerances import ROUNDING


def square_root(cov: Floats, names: tuple[str, ...], n: int) -> tuple[Floats, float]:
    """Rows whose cross-products are the covariances, and the rounding in each column, as a share of it.

    The correlations' eigenvalues are uncertain by their rounding, so those within it are taken as zero. What
    is then left of an exact dependency is that rounding over the root of the least eigenvalue that is kept.
    """
    spread = np.sqrt(cov.diagonal())
    unit = np.where(spread > 0, spread, 1.0)
    correlations = cov / unit / unit[:, None]
    stored = float(column_precisions(cov[np.triu_indices(len(cov))][:, None])[0])
    rounding = max(ROUNDING, stored) * math.sqrt(len(cov))
    if (gaps := np.abs(correlations - correlations.T)).max() > rounding:
        one, other = np.unravel_index(gaps.argmax(), gaps.shape)
        raise InputError(f"cov is not symmetric: it has two values for {names[one]!r} and {names[other]!r}.")
    values, vectors = np.linalg.eigh(correlations)
    if values[0] < -rounding:
        sizes = np.abs(vectors[:, 0])
        most = [names[j] for j in np.argsort(-sizes, kind="stable") if sizes[j] > sizes.max() / 3]
        raise InputError(
            "cov is not positive semidefinite, so no data has it: as correlations, its least eigenvalue is"
            f" {values[0]:.3g}, mostly from {listing(most)}. Compute it from complete rows, and not pair by"
            " pair, and keep all its digits."
        )
    kept = values > rounding
    if kept.sum() >= n:
        raise InputError(
            f"cov has rank {kept.sum()}, but the covariances of n = {n} rows have at most {n - 1}."
        )
    root = np.sqrt(np.where(kept, values, 0.0))[:, None] * vectors.T * spread
    return root[-max(1, kept.sum()) :], rounding / math.sqrt(values[kept].min(initial=1.0))


def with_exact_dependencies(root: Floats, noise: float) -> Floats:
    """Each dependent predictor, made anew from just the earlier ones that it needs. The response is last.

    Rounding gives it a trace of every other variable, which would decide between models that tie.
    """
    p = root.shape[1] - 1
    if len(root) > p:
        return root
    qr = factorize(root[:, :p], root[:, p], None, False, np.zeros(p))
    fit, exact = Fit(replace(qr, noise=np.maximum(qr.noise, noise)), range(p)), root.copy()
    doubt = noise * np.linalg.norm(fit.inverse_triangle(), axis=1) * qr.scale[fit.pivots]
    for column, shares in zip(fit.aliased, np.abs(fit.dependencies()).T, strict=True):
        needed = root[:, fit.pivots[shares > doubt * (1 + shares.sum())]]
        if needed.shape[1] < len(root):
            units = needed / np.linalg.norm(needed, axis=0)
            remade = units @ np.linalg.lstsq(units, root[:, column])[0]
            if np.linalg.norm(remade - root[:, column]) <= noise * (1 + shares.sum()) * qr.scale[column]:
                exact[:, column] = remade
    return exact
