"""A ridge as further rows of least squares.

The penalty is ridge × Σ over terms of ‖X_t b_t‖², where X_t is the term's centred, weighted columns. If R_t
is the QR factor of X_t alone, it is the sum of squares of the rows √ridge × R_t, with a response of zero.
"""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from .qr import QR, factorize


def _term_factors(r: Floats, owner: Ints) -> Floats:
    """A square matrix with the cross-products of r's columns within each term, and none between terms."""
    rows: Floats = np.diag(r.any(axis=0).astype(np.float64))
    for term in np.flatnonzero(np.bincount(owner) > 1):
        columns = np.flatnonzero(owner == term)
        own = np.zeros((len(columns), len(columns)))
        own[: len(r)] = np.linalg.qr(r[:, columns], mode="r")
        rows[np.ix_(columns, columns)] = own
    return rows


def with_ridge(qr: QR, owner: Ints, ridge: float) -> QR:
    """The factor in which each model's RSS is its objective. `owner` gives each column's term.

    Columns of different terms are independent in it, so a model's rank is the sum of its terms' own ranks.
    """
    p = qr.p
    x = np.vstack([qr.r[:, :p], math.sqrt(ridge) * _term_factors(qr.r[:, :p], owner)])
    whole = factorize(x, np.append(qr.r[:, p], np.zeros(p)), None, False, np.zeros(p))
    whole.scale[p] = 1.0
    whole.scale[: p + 1] *= qr.scale[: p + 1]
    for line, own in ((whole.mean, qr.mean), (whole.noise, qr.noise), (whole.storage, qr.storage)):
        line[: p + 1] = own[: p + 1]
    return replace(whole, coarse=qr.coarse, n=qr.n + p, weight=qr.weight, intercept=qr.intercept)
