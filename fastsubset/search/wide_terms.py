"""A problem's terms as lanes: a basis for each term of several columns, and which columns are duplicates."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints
from ..core.fit import Fit
from ..core.qr import QR
from ..core.unreduced import Unreduced, blocks, joined, lanes_of, products
from ..kernels.tolerances import ROUNDING
from ..kernels.tree.state import EPS
from ..kernels.wide.lanes import Lanes

_MOST_EARLIER = 32  # duplicates that one has to follow


class TermLanes(NamedTuple):
    data: Unreduced  # the problem's, or else the rows of its QR factor
    lanes: Lanes
    first: Ints  # by term: its first lane
    rank: Ints
    pivots: Bools  # by column: whether it adds to its own term's rank


def term_lanes(qr: QR, constraints: Constraints) -> TermLanes:
    """The lanes of the columns, and after them those of an orthonormal basis for each wider term."""
    data = qr if isinstance(qr, Unreduced) else Unreduced(qr.r[:, : qr.p], qr.r[:, qr.p], None, False)
    lanes, first = data.lanes, np.empty(constraints.count, np.int64)
    first[constraints.owner] = np.arange(qr.p)
    pivots = lanes.step > 0
    rank, bases, errors = pivots[first].astype(np.int64), list[tuple[Ints, Floats]](), list[float]()
    if constraints.count == qr.p:
        return TermLanes(data, lanes, first, rank, pivots)
    wider, (_, starts, items) = np.flatnonzero(constraints.widths > 1), constraints.terms
    for term in wider.tolist():
        columns = items[starts[3 * term] : starts[3 * term + 1]]
        fit = Fit(qr.select(columns), range(len(columns)))
        pivots[columns], rank[term] = False, fit.rank
        pivots[columns[fit.pivots]] = True
        inverse = fit.inverse_triangle()
        scaled = inverse * fit.qr.scale[fit.pivots, None]
        bases.append((columns[fit.pivots], inverse if data is qr else scaled))
        errors.append((fit.qr.noise[fit.pivots] @ np.abs(scaled)).sum() / 10)  # noise is 450 roundings
    first[wider] = (qr.p + np.cumsum(rank[wider]) - rank[wider]) * (rank[wider] > 0)
    more = lanes_of(data.combined(bases), data.y, data.weights, data.intercept)
    more.error[:] += np.repeat(errors, rank[wider])
    return TermLanes(data, joined(lanes, more), first, rank, pivots)


def duplicate_needs(terms: TermLanes, constraints: Constraints) -> Ints:
    """Rows of (term, earlier term) for lone columns that are parallel. Of such, the earliest win any tie."""
    lanes, rows = terms.data.lanes, [np.zeros((0, 2), np.int64)]
    if (np.diff(np.sort(np.abs(lanes.cross[lanes.step > 0]))) <= ROUNDING).any():
        lone = np.flatnonzero(constraints.lone & constraints.free & (terms.rank > 0))
        order, kind = _parallel(terms.data, terms.first[lone])
        ordered, leader = lone[order], kind.searchsorted(kind)
        place = np.arange(len(kind)) - leader
        for k in range(min(place.max(initial=0), _MOST_EARLIER)):
            rows.append(np.column_stack([ordered[place > k], ordered[leader[place > k] + k]]))
    return np.concatenate(rows)


def _parallel(data: Unreduced, columns: Ints) -> tuple[Ints, Ints]:
    """Positions in `columns`, in runs of parallel ones with the earliest first, and each one's run.

    A product with a random vector suggests the runs, and the data confirms each member against the first.
    """
    mark = products(data.lanes, np.random.default_rng(0).standard_normal(data.n))[0][columns]
    order = np.abs(mark).argsort()
    kind = np.cumsum(np.diff(np.abs(mark[order]), prepend=-1.0) > ROUNDING)
    order = order[np.lexsort((columns[order], kind))]
    columns, leader = columns[order], kind.searchsorted(kind)
    scale, same = np.copysign(1 / data.lanes.scale[columns], mark[order]), leader == np.arange(len(kind))
    later = np.flatnonzero(~same)
    for some in blocks(data.column_cells, len(later)):
        own, theirs = (data.shifted(columns[i]) * scale[i] for i in (later[some], leader[later[some]]))
        same[later[some]] = data.lanes.roots[: data.n] ** 2 @ (own - theirs) ** 2 <= (8 * EPS) ** 2
    return order[same], kind[same]
