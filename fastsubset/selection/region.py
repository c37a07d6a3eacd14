"""Where on a line of responses a search chooses the same model.

The line is y + t u, for a unit vector u in the chosen model's span. That model's RSS is the same all along
it, so each size has a fixed cutoff, and a rival wins where its own RSS, a quadratic in t, is below that.

One search covers a whole interval. It ranks models by the least, over t, of RSS(t) + λ (t − centre)², which
is their RSS once the data's component along u is shrunk by √(λ / (1 + λ)). It lists those that come within
some margin of their cutoff, and their quadratics are solved. Any other has RSS(t) above its cutoff by at
least margin − λ (t − centre)², and so loses everywhere within √(margin / λ) of the centre.

Lengths here are in the units of the QR factor, in which the TSS is 1.
"""

import math
from dataclasses import dataclass, field, fields, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import unpack
from ..core.criteria import Scoring
from ..core.fit import Fit
from ..core.qr import QR, from_moments
from ..errors import Argument, InputError
from ..kernels.tolerances import ROUNDING, TIE
from ..run.executor import Executor
from ..search.problem import Problem, most_within

_MARGIN = 2.0  # error variances. A smaller one lists fewer models at the centre, but more near the ends.
_LEAST_MARGIN = 100 * TIE  # in the residual norm; the search cannot tell a much smaller one from a tie
_FIRST_LISTED = 256  # models from one search, until it proves too few
_OVERLAP = 1.05  # a search aims so far beyond its interval, so that rounding leaves no gap
_MOST_SEARCHES = 2000
_CLEARANCE = 100.0  # shrinking leaves u this many times its rounding, so that no model loses rank
_NOWHERE = np.zeros((0, 2))


def outside(*intervals: Floats) -> Floats:
    """What some rows of (lower, upper) leave of the line, in order."""
    rows = np.vstack(intervals)
    lower, upper = rows[rows[:, 0].argsort()].T
    gaps = np.column_stack([np.append(-np.inf, np.maximum.accumulate(upper)), np.append(lower, np.inf)])
    return gaps[gaps[:, 0] < gaps[:, 1]]


@dataclass(eq=False)
class _Rivals(Problem):
    """Ranks models by their RSS plus an offset for their size."""

    offsets: Floats = field(kw_only=True)

    @property
    def scoring(self) -> Scoring:
        return Scoring(False, np.ones(self.hi + 1), self.offsets[: self.hi + 1], 1.0)


class Choice:
    """The model that a search chose, and what another must do to beat it."""

    def __init__(self, problem: Problem, columns: Bools, size: int, rss: float, variance: float) -> None:
        self.problem, self.columns, self.size, self.rss = problem, columns, size, rss
        self.cutoffs = self._cutoffs()
        spread = min(variance, rss / (problem.qr.n - size) or math.inf)
        self.margin = max(_MARGIN * spread, _LEAST_MARGIN * math.sqrt(self.cutoffs.max()))
        beatable = np.flatnonzero(self.cutoffs > problem.qr.least_rss / problem.unit)
        self.largest_rival = int(beatable.max(initial=-1))

    def _cutoffs(self) -> Floats:
        """By size: the RSS that ties with the chosen model."""
        cutoffs, scoring, sizes = (
            np.zeros(self.problem.hi + 1),
            self.problem.scoring,
            slice(self.problem.lo, None),
        )
        if scoring is None:
            cutoffs[sizes] = self.rss
        elif not scoring.logarithmic:
            own = scoring.slope[self.size] * self.rss
            cutoffs[sizes] = ((scoring.offset[self.size] - scoring.offset + own) / scoring.slope)[sizes]
        elif self.rss:
            cutoffs[sizes] = self.rss * np.exp(scoring.offset[self.size] - scoring.offset[sizes])
        return cutoffs


class Line:
    """What is known of the responses y + t u. `weights` make u from the chosen model's unit columns."""

    def __init__(self, choice: Choice, u: Floats, weights: Floats) -> None:
        self._choice, self._u, qr = choice, u, choice.problem.qr
        self.searches = 0
        self.holes = _NOWHERE  # where some rival wins
        self._proved = _NOWHERE if choice.largest_rival >= 0 else outside(_NOWHERE)  # no other does there
        self._rivals = np.zeros((0, 4))  # as `_quadratics` gives them
        self._seen = set[bytes]()
        self._margin, self._longest, self._listed = choice.margin, math.inf, _FIRST_LISTED
        self._roundings = (qr.noise + qr.storage)[: qr.p]  # by column
        self._rounding = float(np.abs(weights) @ self._roundings)  # of u

    def open(self, wanted: Floats) -> Floats:
        """The parts of some intervals in which it is not yet known whether the chosen model wins."""
        return outside(self.holes, self._proved, outside(wanted))

    def prove(self, wanted: Floats, executor: Executor) -> None:
        """Find every hole in some finite intervals."""
        while len(gaps := self.open(wanted)):
            if self.searches == _MOST_SEARCHES:
                raise InputError(
                    f"{_MOST_SEARCHES:,} searches did not settle where this model is chosen: very many"
                    " others come close to it, or its columns are all but dependent. Use ",
                    Argument("method", "fission"),
                    ".",
                )
            self._search(gaps[0, 0], gaps[0, 1], executor)
            executor.report()

    def _search(self, start: float, stop: float, executor: Executor) -> None:
        """As much of an interval as one search is likely to cover."""
        choice, margin = self._choice, self._margin
        widest = math.sqrt(margin) / min(1.0, _CLEARANCE * self._rounding)
        least = math.sqrt(margin) * (abs(start) + 1 / 16)  # far out, the response would swamp its residuals
        reach = min(max((stop - start) / 2, least), self._longest, widest)
        centre, penalty = start + min(reach, (stop - start) / 2), margin / (_OVERLAP * reach) ** 2
        slope, level, rest, cutoff = self._rivals.T
        lead = cutoff - rest - (level + centre * slope) ** 2 * penalty / (penalty + slope**2)
        within = margin + lead.max(initial=0.0)  # of the best, which may be far ahead of the chosen model

        problem = choice.problem
        qr = _shrunk(problem.qr, self._u, centre, math.sqrt(penalty / (1 + penalty)))
        unit = qr.unit / problem.unit
        given = {one.name: getattr(problem, one.name) for one in fields(problem)}
        given |= {"qr": qr, "criterion": 0.0, "nbest": self._listed, "within": within / unit}
        given["hi"] = max(choice.size, choice.largest_rival)
        sets, size, rss = executor.solve(
            _Rivals(**given, offsets=(choice.rss - choice.cutoffs) / unit)
        ).incumbents
        self.searches += 1
        self._add(sets, size)

        excess, crowded = rss * unit - choice.cutoffs[size], len(size) == self._listed
        won = excess.max() if crowded else excess.min(initial=0.0) + within
        stopped = (size[rss == 0] <= choice.largest_rival).any()  # a search ends at a perfect fit
        radius = 0.0 if stopped else math.sqrt(max(won, 0.0) / penalty)
        self._proved = np.vstack([self._proved, [centre - radius, centre + radius]])
        if radius >= reach:
            self._longest *= 2
        elif crowded or stopped:
            self._margin, self._longest = margin / 2, reach / 2
            self._listed = min(2 * self._listed, most_within(qr.p))

    def _add(self, sets: Ints, size: Ints) -> None:
        choice = self._choice
        new = np.array([row.tobytes() not in self._seen for row in sets], np.bool_)
        self._seen.update(row.tobytes() for row in sets)
        held = unpack(sets, len(choice.columns))
        new &= (choice.columns > held).any(axis=1)  # or else its RSS is constant too
        rivals = np.column_stack(
            [_quadratics(choice.problem.qr, self._u, held[new], size[new]), choice.cutoffs[size[new]]]
        )
        slope, _, rest, cutoff = rivals.T
        self._rivals = np.vstack([self._rivals, rivals[rest < cutoff]])
        moves = np.abs(slope) > self._rounding + held[new] @ self._roundings  # or else it spans u too
        slope, level, rest, cutoff = rivals[moves & (rest < cutoff)].T
        ends = (np.outer(np.sqrt(cutoff - rest), [-1, 1]) - level[:, None]) / slope[:, None]
        self.holes = outside(outside(self.holes, np.sort(ends)))


def _shrunk(qr: QR, u: Floats, centre: float, factor: float) -> QR:
    """With the response moved to `centre`, and then every column's component along u shrunk."""
    rows = qr.r - np.outer(u, (1 - factor) * (u @ qr.r))
    rows[:, qr.p] += factor * centre * u
    whole = from_moments(rows, np.zeros(qr.p + 1), np.zeros(qr.p), qr.n, qr.weight, qr.intercept)
    noise, storage = np.maximum(qr.noise / whole.scale, ROUNDING), qr.storage / whole.scale
    return replace(whole, scale=whole.scale * qr.scale, noise=noise, storage=storage, coarse=qr.coarse)


def _quadratics(qr: QR, u: Floats, held: Bools, size: Ints) -> Floats:
    """For each model, the slope, level and rest in RSS(t) = (level + t × slope)² + rest."""
    for row in np.flatnonzero(held.sum(axis=1) > size):
        held[row, Fit(qr, np.flatnonzero(held[row]).tolist()).aliased] = False
    columns = np.pad(np.vstack([qr.r.T[: qr.p], u, qr.r[:, qr.p]]), ((0, 0), (0, 2)))
    used, counts = np.pad(held, ((0, 0), (0, 2)), constant_values=True), held.sum(axis=1)
    found = np.empty((len(held), 3))
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        for some in np.array_split(rows, 1 + len(rows) * (count + 2) * columns.shape[1] // 2**22):
            blocks = columns[used[some].nonzero()[1].reshape(len(some), count + 2)]
            corner = np.asarray(np.linalg.qr(blocks.swapaxes(1, 2), mode="r"))[:, -2:, -2:]
            found[some] = np.column_stack([corner[:, 0, 0], corner[:, 0, 1], corner[:, 1, 1] ** 2])
    return found
