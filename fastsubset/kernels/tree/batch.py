"""Many small problems of one shape, from rows to report without returning to Python."""

import math
from typing import NamedTuple

from ...arrays import Bools, Floats, Ints
from ..compiler.jit import entry, kernel
from ..compiler.views import views
from ..qr.reduce import Reduction, Rows, fold_rows
from ..tolerances import ROUNDING, TIE
from .incumbents import clear, write_report
from .offer import fit
from .search import work
from .sets import difference, has, union
from .state import STOP, Search, Set


class Batch(NamedTuple):
    x: Floats  # by problem, or one for all: its n × p numbers, flat
    y: Floats  # by problem
    weights: Floats  # by row, for all problems; empty for equal weights
    precision: Floats  # empty, since each problem's is judged from its rows
    intercept: bool
    every_column: Set
    budget: int  # of work, for each problem; one that needs more is left as it is
    rss: Floats  # by problem and size from 0; left as it is where there is no model
    which: Bools  # by problem, size and column
    full: Floats  # by problem: the rank and the RSS of the model with every column


class Report(NamedTuple):
    sets: Ints
    sizes: Ints
    rss: Floats


@kernel
def _solve(s: Search, batch: Batch, report: Report, problem: int, scale: float) -> None:
    """Search the QR factor that is in place, and write out the results in the data's units."""
    node, meter, p = s.stack.nodes[0], s.meter[0], s.inputs.p
    clear(s.incumbents, s.inputs.columns.noise[p] * (TIE / ROUNDING))
    union(s.stack.free[0], batch.every_column, batch.every_column)
    difference(s.stack.fixed[0], batch.every_column, batch.every_column)
    node.lo, node.hi, node.rss_all, node.stale = 0, len(s.incumbents.cutoffs) - 1, 0.0, True
    meter.level = meter.bottom = 0
    work(s, batch.budget)
    if meter.level >= meter.bottom:
        return
    for row in range(write_report(s.incumbents, report.sets, report.sizes, report.rss)):
        size = report.sizes[row]
        batch.rss[problem, size] = report.rss[row] * scale**2
        for column in range(p):
            batch.which[problem, size, column] = has(report.sets[row], column)
    if not math.isnan(batch.rss[problem, len(s.incumbents.cutoffs) - 1]) and len(s.incumbents.cutoffs) > p:
        batch.full[problem, 0], batch.full[problem, 1] = p, batch.rss[problem, p]
    else:
        rank, _, rss, _ = fit(s, batch.every_column)
        perfect = rss <= s.incumbents.perfect[0] ** 2
        batch.full[problem, 0], batch.full[problem, 1] = rank, 0.0 if perfect else rss * scale**2


@entry
def search_many(
    search: Search, reduction: Reduction, problems: Batch, space: Report, start: int, stop: int
) -> int:
    """Solve a range of problems. The search's QR must be the reduction's, and its stack deep enough.

    Returns a column whose values cannot be squared, or -1.
    """
    s, out, batch, report = views(search), views(reduction), views(problems), views(space)
    p, n = s.inputs.p, len(batch.y[0])
    for problem in range(start, stop):
        if s.inputs.signal[0] == STOP:
            break
        x = batch.x[problem if len(batch.x) > 1 else 0]
        data = Rows(x, p, 1, batch.y[problem], batch.weights, batch.precision, p, batch.intercept)
        column = fold_rows(views(data), out, 0, n)
        if column >= 0:
            return column
        _solve(s, batch, report, problem, out.scale[p])
    return -1
