"""Good cutoffs by local search, before the tree and beside it. The better they are, the smaller the tree."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from ..arrays import Bools, Floats
from ..core.constraints import Constraints, pack, unpack
from ..core.fit import Fit
from ..core.qr import QR, factorize
from ..kernels.memory import empty, padded
from ..kernels.qr.paths import COURSE, Route
from ..kernels.qr.tableau import MOST_STORAGE
from ..kernels.tabu import Run
from ..kernels.tolerances import TIE
from .greedy import Greedy
from .incumbents import contenders
from .problem import Problem
from .tabu import TabuSearch
from .turns import Turns
from .worker import TreeWorker

_WARM_STEPS = 6
_WARM_WORK = 1e9  # multiplications
_GUESS_TIES = 1000  # a guess is raised by this many tolerances, to allow for rounding
_WORK_A_CALL = 4_000_000  # multiplications: about a millisecond
_MOST_BACKWARD = 1000  # columns; from more, the way down takes minutes
_ALWAYS_DESCEND = 400  # columns; with no more, the descents are quick, and no time limit cuts them short
# The shares of a model's terms that are dropped before a restart, near it or far; and how many are near.
_LOST_NEAR, _LOST_FAR, _NEAR = (0.15, 0.25), (0.1, 1.0), 0.8
_NEAR_FROM = 20  # columns; a smaller model would lose too few
_ADDED = 2.0  # for each term that is dropped before a tabu search, about so many are drawn at random
_EXCHANGE_SHARE = 0.3  # of the restarts among single columns: those that grow the model with swaps
_LEAST_TENURE, _TENURE = 10, 0.12  # moves; moves for each column of the model, at most
_PATIENCE = 0.5  # moves with no gain, for each move of tenure and column of the model
_OVERSHOOT = 2  # sizes past the last, which a tabu search may pass through
_PULL = 0.5  # of the usual gain from one more column: the penalty for each size away from a run's own
_MOST_LOG = 300.0
_GAIN = 1e-10  # of the RSS: a smaller one may be rounding
_FIRST_SECONDS = 0.002  # with no warm start, it counts as gaining for at least so long
_TABU_FROM = 0.05  # seconds spent; a shorter search of single columns need not compile the tabu search


def warm_start(problem: Problem, worker: TreeWorker, guessing: bool) -> Floats | None:
    """Set good cutoffs by sequential replacement. Under a criterion, stop once larger models no longer gain.

    That finds one model a size, which sets no cutoff if more are wanted. So if `guessing`, return for each
    size a guess at the cutoff, from that model's swaps. It is infinite where there is none.
    """
    qr, cutoffs, free = problem.qr, worker.incumbents.proved, problem.constraints.free_columns
    fit = Fit(qr, problem.constraints.forced_positions)
    most = min(problem.hi, int(min((_WARM_WORK / qr.p) ** (1 / 3), 0.1 * _WARM_WORK / qr.r.size)))
    if problem.criterion is None and most > fit.rank:
        first, guesses = fit.rank + 1, np.full(len(cutoffs), np.inf)
        models, rival_rss = fit.climb(free, most - fit.rank, (problem.nbest - 1) * guessing)
        worker.offer(pack(models))
        guesses[first : fit.rank + 1] = (np.sqrt(rival_rss) + _GUESS_TIES * TIE) ** 2
        return guesses if guessing else None
    while most > fit.rank:
        before = cutoffs[-1]
        worker.offer(pack(fit.climb(free, min(most - fit.rank, _WARM_STEPS)).models))
        if not cutoffs[-1] < before:
            break
    return None


@cache
def compile_local_search() -> None:
    problem = Problem.of(factorize(np.eye(3, 1), np.arange(3.0), None, True), Constraints.singles(1))
    local = LocalSearch(problem, TreeWorker.of(problem), 0.0)
    next(local.run_tabu(problem.constraints.forced, np.random.default_rng(0)))
    local.close(proved=False)


class LocalSearch:
    """First the stepwise paths. Then, again and again, a tabu search from a part of some good model.

    Each of its generators yields, about every millisecond, whether a cutoff has fallen.
    """

    def __init__(self, problem: Problem, tree: TreeWorker, deadline: float) -> None:
        self._problem, self._inputs, self.deadline = problem, tree.inputs, deadline
        self._incumbents, ruled = tree.incumbents, problem.constraints.ruled
        plain = self._plain = problem.constraints.plain and not ruled
        first_path = self._path(problem.constraints.forced, int(problem.criterion is None))
        self._paths = self._ruled_paths() if ruled else chain(first_path, self._other_paths())
        slow = ruled and not problem.constraints.plain  # with whole terms, the tabu search gains much sooner
        spells = chain(() if (plain and deadline == math.inf) or slow else self._paths, self._restarts())
        if not problem.constraints.plain:  # there has been no warm start
            self._finish(first_path)
        self.turns = Turns(spells, 0.0 if plain else _FIRST_SECONDS)

    def close(self, proved: bool) -> None:
        """Finish the paths, if need be, so that a search that was stopped is no worse than they are."""
        if not proved:
            self._finish(self._paths)
        del self._paths, self.turns  # they refer back to this, so would keep their arrays until a collection

    def run_tabu(self, held: Bools, rng: np.random.Generator, size: int = 0) -> Iterator[bool]:
        """From these terms, for models of about this size."""
        longest = int(rng.integers(_LEAST_TENURE, int(_TENURE * size) + 2 * _LEAST_TENURE))
        tenure, patience = (
            rng.integers(longest // 3, longest, 256),
            int(_PATIENCE * longest * (size + _NEAR_FROM)),
        )
        least = self._incumbents.proved * (1 - _GAIN)
        for run in self._tabu.run(held, *self._scoring(size), least, tenure, patience):
            yield False
            yield from self._offer_best(run)

    @cached_property
    def _worker(self) -> TreeWorker:
        """Its own, since another thread may be using the tree's."""
        return TreeWorker(self._inputs, self._incumbents, 0)

    @cached_property
    def _qr(self) -> QR:
        """With each term less its margins, and rescaled, few columns are so small that rank needs judging."""
        qr, (r, noise, storage, _) = self._problem.qr, self._inputs.reduced
        if r is qr.r:
            return qr
        scale = 1 / np.maximum(np.linalg.norm(r, axis=0), MOST_STORAGE)
        return replace(qr, r=r * scale, noise=noise * scale, storage=storage * scale)

    def _finish(self, paths: Iterator[bool]) -> None:
        for _ in paths:
            if self._problem.qr.p > _ALWAYS_DESCEND and time.perf_counter() > self.deadline:
                return

    def _path(self, held: Bools, direction: int) -> Iterator[bool]:
        """That of `step` or, for the best of each size, of forward or backward selection."""
        qr, incumbents, constraints = self._qr, self._incumbents, self._problem.constraints
        sizes = len(incumbents.offset)
        fit, most = Fit(qr, np.flatnonzero(held[constraints.owner]).tolist()), min(len(qr.r), qr.p)
        route = Route(
            course=np.array([(fit.rank, direction, incumbents.by_size, 0, math.inf)], COURSE),
            free=constraints.free,
            logarithmic=incumbents.logarithmic or incumbents.by_size,
            slope=incumbents.slope,
            offset=incumbents.offset,
            least_rss=incumbents.proved * (1 - _GAIN),
            found=np.zeros(sizes, np.bool_),
            models=np.zeros((sizes, constraints.count), np.bool_),
            inverse=empty(most + 1, padded(most + 1)),
        )
        for going_on in fit.follow(constraints, held, route, 1 + _WORK_A_CALL // qr.r.size):
            yield False
            if not going_on or qr.p > _ALWAYS_DESCEND:
                yield from self._offer_best(route)

    def _other_paths(self) -> Iterator[bool]:
        stepwise, constraints = self._problem.criterion is not None, self._problem.constraints
        if self._problem.qr.p <= _MOST_BACKWARD and not self._problem.saturated:
            yield from self._path(constraints.forced | constraints.free, -1)
            yield from self._path(constraints.forced | constraints.free, 0) if stepwise else ()
        yield from self._path(constraints.forced, 1) if stepwise else ()

    def _ruled_paths(self) -> Iterator[bool]:
        """Forward and backward selection, by the methods that know conflicts and signs."""
        problem, greedy = self._problem, Greedy(replace(self._problem, nbest=1))
        descends = problem.qr.p <= _ALWAYS_DESCEND and not problem.saturated
        for seen in chain(greedy.forward(), greedy.backward() if descends else ()):
            yield self._offer(seen.columns(problem.constraints.owner)[None])

    def _restarts(self) -> Iterator[bool]:
        problem, constraints, rng = self._problem, self._problem.constraints, np.random.default_rng(0)
        free, p = constraints.free, problem.qr.p
        while True:
            sets = contenders(self._incumbents).sets
            held = unpack(rng.choice(sets), p)[constraints.firsts] if len(sets) else constraints.forced
            brief = self._plain and self.deadline == math.inf and self.turns.spent < _TABU_FROM
            size = min(int(constraints.widths[held].sum()), problem.hi)
            near = not brief and size >= _NEAR_FROM and rng.random() < _NEAR
            lost = rng.uniform(*(_LOST_NEAR if near else _LOST_FAR))
            dropped = free & (rng.random(len(free)) < lost)
            held = (
                constraints.with_margins(held & ~(dropped if near else constraints.with_dependants(dropped)))
                & free
            )
            if brief or (self._plain and rng.random() < _EXCHANGE_SHARE):
                fit = Fit(problem.qr, constraints.forced_positions + np.flatnonzero(held).tolist())
                yield self._offer(
                    fit.climb(free, max(0, min(problem.hi, size + _WARM_STEPS) - fit.rank)).models
                )
            else:
                drawn = constraints.with_margins(free & (rng.random(len(free)) < _ADDED * lost * size / p))
                yield from self.run_tabu(
                    constraints.reconciled(constraints.forced | held | drawn, rng), rng, size
                )

    @cached_property
    def _tabu(self) -> TabuSearch:
        return TabuSearch(self._qr.r, self._problem.constraints, self._problem.hi + _OVERSHOOT)

    def _scoring(self, size: int) -> tuple[Floats, Floats]:
        """Slopes and offsets. By size, a model is set against the best of its size, and this size wins."""
        kept, sizes = self._incumbents, np.arange(self._problem.hi + _OVERSHOOT + 1)
        known, beyond = np.minimum(sizes, self._problem.hi), (sizes - self._problem.hi).clip(0)
        best = np.log(np.minimum.accumulate(kept.proved.clip(1e-300, 1.0)))
        near = best[max(0, min(size, len(best) - 1) - 2) : size + 3]
        fall = (near[0] - near[-1]) / len(near)
        if kept.by_size:
            logs = fall * (_PULL * np.abs(sizes - size) + beyond) - best[known]
        elif kept.logarithmic:
            logs = kept.offset[known] + 2 * fall * beyond
        else:
            return kept.slope[known] * np.exp((2 * fall * beyond).clip(max=_MOST_LOG)), kept.offset[known]
        return np.exp((logs - logs[size]).clip(-_MOST_LOG, _MOST_LOG)), np.zeros(len(sizes))

    def _offer_best(self, route: Route | Run) -> Iterator[bool]:
        """The best first, since under a criterion it puts most of the others out of the question."""
        sizes, cutoffs = np.flatnonzero(route.found), self._incumbents.proved
        route.found[:] = False
        for size in sorted(
            sizes.tolist(), key=lambda size: route.least_rss[size] / (abs(cutoffs[size]) + TIE)
        ):
            if route.least_rss[size] < cutoffs[size]:
                yield self._offer(route.models[size, None][:, self._problem.constraints.owner])

    def _offer(self, models: Bools) -> bool:
        before = self._incumbents.proved.copy()
        self._worker.offer(pack(models))
        return bool((self._incumbents.proved < before).any())
