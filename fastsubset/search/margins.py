"""What each interaction adds to its margins.

A model that holds a term holds its margins, so it spans the same space with the term's columns less any
part along theirs. But the product of two uncentred columns is nearly a combination of them, which leaves
the bounds with little to go on.
"""

from collections import defaultdict

import numpy as np

from ..core.constraints import Constraints
from ..kernels.qr.tableau import MOST_STORAGE, SURELY_ROUNDING
from ..kernels.terms import MARGINS
from ..kernels.tree.state import Columns

REDUCED_FROM = 12  # terms; a smaller tree costs less than this step
_NEAR_STORAGE = 8.0
_LEAST_SPREAD = 0.03  # directions in which the margins are more collinear are left, as they would cost digits


def without_margins(columns: Columns, constraints: Constraints) -> Columns:
    """Each term's columns less their projection on its margins'. Terms of one shape are done together."""
    if not len(constraints.needs) or constraints.count < REDUCED_FROM:
        return columns
    starts, items = constraints.terms.starts.tolist(), constraints.terms.items.tolist()
    shapes = defaultdict[tuple[int, int, int], list[list[int]]](list)
    for term in range(constraints.count):
        own = items[starts[3 * term] : starts[3 * term + 1]]
        if margins := items[starts[3 * term + MARGINS] : starts[3 * term + MARGINS + 1]]:
            theirs = [column for m in margins for column in items[starts[3 * m] : starts[3 * m + 1]]]
            shapes[len(margins), len(theirs), len(own)].append(theirs + own)
    r, rounding = columns.r.T.copy(), np.column_stack([columns.noise, columns.storage])
    for (_, width, _), lists in sorted(shapes.items()):  # a margin has fewer margins, so is done first
        both = np.array(lists)
        theirs_at, own_at = both[:, :width], both[:, width:]
        norms = np.linalg.norm(r[theirs_at], axis=2, keepdims=True)
        scale = (norms > MOST_STORAGE) / np.maximum(norms, MOST_STORAGE)
        basis = r[theirs_at] * scale
        coef = r[own_at] @ basis.mT @ np.linalg.pinv(basis @ basis.mT, _LEAST_SPREAD**2, hermitian=True)
        added = r[own_at] - coef @ basis
        turn = (
            np.linalg.svd(added, full_matrices=added.shape[1] > added.shape[2])[0].mT
            if own_at.shape[1] > 1
            else np.ones((1, 1))
        )
        added = turn @ added
        errors = np.abs(turn) @ (rounding[own_at] + np.abs(coef) @ (rounding[theirs_at] * scale))
        # What a rounded dependency leaves would pass for a real column, once it stood alone.
        left = np.linalg.norm(added, axis=2)
        sound = ((left <= SURELY_ROUNDING * errors[..., 0]) | (left > _NEAR_STORAGE * errors[..., 1])).all(
            axis=1
        )
        r[own_at[sound]], rounding[own_at[sound]] = added[sound], errors[sound]
    noise, storage = rounding.T.copy()
    return Columns(r.T.copy(), noise, storage, columns.coarse)
