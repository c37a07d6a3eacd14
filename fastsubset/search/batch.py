"""Many small problems of one shape, each taken from its rows to its report inside one kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints
from ..core.qr import QR, MagnitudeError, frozen, workspace
from ..kernels.tree.batch import Batch, Report, search_many
from .problem import Problem
from .worker import TreeWorker


class Many(NamedTuple):
    """Finite numbers, in C order."""

    x: Floats  # (1, n, p) or (r, n, p)
    y: Floats  # (r, n)
    weights: Floats | None
    intercept: bool
    hi: int


class Solved(NamedTuple):
    """By problem, in the data's units."""

    rss: Floats  # by size from 0; NaN where there is no model
    which: Bools  # by size and column
    full: Floats  # the rank and the RSS of the model with every column
    proved: Bools

    @classmethod
    def blank(cls, many: Many) -> "Solved":
        shape = len(many.y), many.hi + 1
        which = np.zeros((*shape, many.x.shape[2]), np.bool_)
        return cls(np.full(shape, np.nan), which, np.empty((shape[0], 2)), np.ones(shape[0], np.bool_))


def solve_ranges(many: Many, out: Solved, ranges: Iterator[range], signal: Ints, budget: int) -> None:
    """One thread's share: it takes ranges of problems until none is left, or the signal says STOP.

    A problem that needs more work than the budget is left blank.
    """
    _, n, p = many.x.shape
    space, constraints, none = workspace(n, p), Constraints.singles(p), np.zeros(0)
    qr = QR(
        space.work[: space.rows],
        space.mean,
        space.scale,
        space.noise,
        space.storage,
        True,
        n,
        p,
        n,
        many.intercept,
    )
    first = TreeWorker.of(Problem(qr, constraints, 0, 0, many.hi))
    worker = TreeWorker(first.inputs._replace(signal=signal), first.incumbents, p, levels=p + 2)
    batch = Batch(
        frozen(many.x).reshape(len(many.x), n * p),
        frozen(many.y).reshape(many.y.shape),
        frozen(none if many.weights is None else many.weights),
        frozen(none),
        many.intercept,
        constraints.packed[1],
        budget,
        out.rss,
        out.which,
        out.full,
    )
    sizes = many.hi + 1
    report = Report(np.empty((sizes, p // 64 + 1), np.int64), np.empty(sizes, np.int64), np.empty(sizes))
    for some in ranges:
        if (column := search_many(worker.search, space, batch, report, some.start, some.stop)) >= 0:
            raise MagnitudeError(column)
