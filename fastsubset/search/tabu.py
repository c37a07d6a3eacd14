"""The Python side of the tabu search: its arrays."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints
from ..kernels.memory import empty
from ..kernels.tabu import COUNTERS, FOLD_EVERY, Run, Sweeps, search

_WORK_A_CALL = 10_000_000  # multiplications: about a millisecond
_MOST_PRODUCTS = 2**21  # numbers
_FOLD_BELOW = 4  # columns for each that the model holds
_MOST_FOLDED = 1024  # columns


class TabuSearch:
    """Of models up to size `most`, on a QR factor whose columns have unit norm."""

    def __init__(self, r: Floats, constraints: Constraints, most: int) -> None:
        p, width = len(constraints.owner), r.shape[1]
        self._constraints, wide = constraints, np.flatnonzero(constraints.widths > 1)
        blocks = [r[:, constraints.columns(term)] for term in wide.tolist()]
        lower = np.concatenate([[], *((x.T @ x)[np.tril_indices(x.shape[1], -1)] for x in blocks)])
        slots, updates = min(p + 1, max(most + 1, _MOST_PRODUCTS // width)), 2 * most + 3 * FOLD_EVERY
        self._sweeps = Sweeps(
            r=r,
            unswept=np.einsum("ij,ij->j", r, r),
            products=empty(slots, width),
            product_of=np.full(slots, -1),
            folded=empty(p * (p <= min(_MOST_FOLDED, _FOLD_BELOW * most)), width),
            updates=empty(updates, width),
            weights=np.empty(updates),
            uncleared=np.empty(width),
            factors=np.empty(max(updates, len(r))),
            diagonal=np.empty(width),
            cross=np.empty(width),
            side=np.empty(width),
            wide=wide,
            blocks=np.array([lower, lower]),
            pivots=np.empty((constraints.widths.max(initial=0) + 2) ** 2),
            held=constraints.forced.copy(),
            waiting=np.empty(2 * p + 1, np.int64),
            aliased=np.empty(2 * p + 1, np.int64),
            counters=np.zeros(1, COUNTERS),
        )
        self._single = np.full(width, np.nan)
        self._single[constraints.firsts[constraints.widths == 1]] = 0
        self._signs = np.pad(constraints.signs, (0, width - len(constraints.signs)))

    def run(
        self, held: Bools, slope: Floats, offset: Floats, least_rss: Floats, tenure: Ints, patience: int
    ) -> Iterator[Run]:
        """From terms that are in no conflict. Yields what it has found, about every millisecond."""
        constraints, sweeps, sizes = self._constraints, self._sweeps, len(least_rss)
        if len(sweeps.folded) > _FOLD_BELOW * constraints.widths[held].sum():
            sweeps = sweeps._replace(folded=sweeps.folded[:0])
        sweeps.held[:], sweeps.counters[0] = held, (0, 0, -1, 0, 0, patience, 0, 0, 0, np.inf)
        term, margin = constraints.needs.T
        blocks = np.bincount(np.append(term[~held[margin]], margin[held[term]]), minlength=len(held))
        if len(conflicts := constraints.conflicts):
            blocks += conflicts[held].sum(axis=0) + conflicts.diagonal()
        blocked, (barred_until, scores) = np.full_like(self._single, np.nan), np.zeros((2, len(self._single)))
        blocked[constraints.firsts[constraints.free]] = blocks[constraints.free]
        found, models = np.zeros(sizes, np.bool_), np.zeros((sizes, len(held)), np.bool_)
        run = Run(
            blocked,
            self._single,
            barred_until,
            tenure,
            slope,
            offset,
            least_rss,
            found,
            models,
            scores,
            conflicts,
            self._signs,
        )
        while search(sweeps, constraints.terms, run, _WORK_A_CALL):
            yield run
        yield run
