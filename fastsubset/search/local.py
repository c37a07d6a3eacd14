"""Good cutoffs by local search, before the tree and beside it. The better they are, the smaller the tree."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints, pack, unpack
from ..core.fit import Fit
from ..core.qr import QR, factorize
from ..kernels.memory import empty, padded
from ..kernels.qr.tableau import MOST_STORAGE
from ..kernels.qr.tabu import COURSE, GREEDY, Route
from ..kernels.tolerances import TIE
from .incumbents import contenders
from .problem import Problem
from .worker import TreeWorker

_WARM_STEPS = 6
_WARM_WORK = 1e9  # multiplications
_GUESS_TIES = 1000  # a guess is raised by this many tolerances, to allow for rounding
_WORK_A_CALL = 4_000_000  # multiplications: about a millisecond
_MOST_BACKWARD = 1000  # columns; from more, the way down takes minutes
_ALWAYS_DESCEND = 400  # columns; with no more, the descents are quick, and no time limit cuts them short
_LEAST_LOST = 0.1  # the least share of a model's terms that is dropped before a restart
_STUCK, _LEAST_LOST_WHEN_STUCK = 2.0, 0.7  # once it has spent so many times as long as at its last gain
_ADDED = 2.0  # for each term that is dropped before a tabu search, about so many are drawn at random
_EXCHANGE_SHARE = 0.3  # of the restarts among single columns: those that grow the model with swaps
_LEAST_TENURE, _TENURE = 10, 0.12  # moves; moves for each column of the model, at most
_PATIENCE = 2  # moves with no gain, for each move of tenure and column of the model
_NO_TENURE = np.zeros(1, np.int64)
_GAIN = 1e-10  # of the RSS: a smaller one may be rounding
# Shares of one thread's time: the least, and what a time limit's end adds, or a recent gain.
_SHARE, _SHARE_AT_LIMIT, _SHARE_WHILE_GAINING, _MOST_SHARE = 0.02, 0.4, 0.2, 0.9
_RAMP_SECONDS = 0.5  # the last doubles, triples and so on at this interval
_SHORTEST_TURN, _LONGEST_TURN = 0.001, 0.02  # seconds
_FIRST_SECONDS = 0.002  # with no warm start, it counts as gaining for at least so long
_TABU_FROM = 0.05  # seconds spent; a shorter search of single columns need not compile the tabu search
_STILL_GAINING = 10.0  # times the time that it had spent at its last gain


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
    LocalSearch(problem, TreeWorker.of(problem), math.inf).close(proved=False)


class LocalSearch:
    """First the stepwise paths. Then, again and again, a tabu search from a part of some good model.

    Each of its generators yields, about every millisecond, whether a cutoff has fallen.
    """

    def __init__(self, problem: Problem, tree: TreeWorker, deadline: float) -> None:
        self._problem, self._inputs, self._deadline = problem, tree.inputs, deadline
        self._incumbents, plain = tree.incumbents, problem.constraints.plain
        first_path = self._path(False, int(problem.criterion is None))
        self._paths = chain(first_path, self._other_paths())
        self._spells = chain(() if plain and deadline == math.inf else self._paths, self._restarts())
        if not plain:  # there has been no warm start
            self._finish(first_path)
        self._began, self._spent, self._gained_at = time.perf_counter(), 0.0, 0.0 if plain else _FIRST_SECONDS

    def close(self, proved: bool) -> None:
        """Finish the paths, if need be, so that a search that was stopped is no worse than they are."""
        if not proved:
            self._finish(self._paths)
        del (
            self._paths,
            self._spells,
        )  # they refer back to this, so would keep their arrays until a collection

    def due(self) -> float:
        """The seconds by which it is behind its share, which grows as a time limit nears; 0 if few."""
        elapsed, gaining = time.perf_counter() - self._began, self._spent < _STILL_GAINING * self._gained_at
        share = _SHARE + _SHARE_WHILE_GAINING * (1 + elapsed / _RAMP_SECONDS) * gaining
        share += _SHARE_AT_LIMIT * elapsed / max(self._deadline - self._began, elapsed, _SHORTEST_TURN)
        due = min(share, _MOST_SHARE) * elapsed - self._spent
        return min(due, _LONGEST_TURN) if due > _SHORTEST_TURN else 0.0

    def take_turn(self, seconds: float) -> None:
        start = now = time.perf_counter()
        while now < min(start + seconds, self._deadline):
            gained, now = next(self._spells), time.perf_counter()
            self._gained_at = self._spent + now - start if gained else self._gained_at
        self._spent += now - start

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
            if self._problem.qr.p > _ALWAYS_DESCEND and time.perf_counter() > self._deadline:
                return

    def _path(self, from_full: bool, direction: int) -> Iterator[bool]:
        """That of `step` or, for the best of each size, of forward or backward selection."""
        constraints, patience = self._problem.constraints, GREEDY if self._incumbents.by_size else 0
        held = constraints.forced | constraints.free & from_full
        yield from self._follow(held, direction, patience, self._incumbents.offset, _NO_TENURE)

    def _other_paths(self) -> Iterator[bool]:
        stepwise = self._problem.criterion is not None
        if self._problem.qr.p <= _MOST_BACKWARD and not self._problem.saturated:
            yield from self._path(True, -1)
            yield from self._path(True, 0) if stepwise else ()
        yield from self._path(False, 1) if stepwise else ()

    def _restarts(self) -> Iterator[bool]:
        problem, constraints, rng = self._problem, self._problem.constraints, np.random.default_rng(0)
        free, p = constraints.free, problem.qr.p
        while True:
            sets = contenders(self._incumbents).sets
            held = unpack(rng.choice(sets), p)[constraints.firsts] if len(sets) else constraints.forced
            brief = self._deadline == math.inf and self._spent < _TABU_FROM
            stuck = not brief and self._spent > _STUCK * self._gained_at
            size = int(constraints.widths[held].sum())
            lost = rng.uniform(_LEAST_LOST_WHEN_STUCK if stuck else _LEAST_LOST, 1)
            held = held & free & ~constraints.with_dependants(free & (rng.random(len(free)) < lost))
            if constraints.plain and (brief or rng.random() < _EXCHANGE_SHARE):
                fit = Fit(problem.qr, constraints.forced_positions + np.flatnonzero(held).tolist())
                yield self._offer(
                    fit.climb(free, max(0, min(problem.hi, size + _WARM_STEPS) - fit.rank)).models
                )
            else:
                drawn = constraints.with_margins(free & (rng.random(len(free)) < _ADDED * lost * size / p))
                offset = self._about(size) if problem.criterion is None else self._incumbents.offset
                longest = int(rng.integers(_LEAST_TENURE, int(_TENURE * size) + 2 * _LEAST_TENURE))
                tenure, patience = (
                    rng.integers(longest // 3, longest, size=256),
                    _PATIENCE * longest * (size + 1),
                )
                yield from self._follow(constraints.forced | held | drawn, 0, patience, offset, tenure)

    def _about(self, size: int) -> Floats:
        """Offsets that score a model against the best of its size, and keep a route near this size."""
        best = np.log(np.minimum.accumulate(self._incumbents.proved.clip(1e-300, 1.0)))
        near = best[max(0, min(size, len(best) - 1) - 2) : size + 3]
        offset: Floats = 0.5 * (near[0] - near[-1]) / len(near) * np.abs(np.arange(len(best)) - size) - best
        return offset

    def _follow(
        self, held: Bools, direction: int, patience: int, offset: Floats, tenure: Ints
    ) -> Iterator[bool]:
        """A route from these terms. A short path offers its models at its end, and others at each pause."""
        qr, incumbents, constraints = self._qr, self._incumbents, self._problem.constraints
        fit, most = Fit(qr, np.flatnonzero(held[constraints.owner]).tolist()), min(len(qr.r), qr.p)
        route = Route(
            course=np.array([(fit.rank, direction, patience, 0, 0, math.inf)], COURSE),
            free=constraints.free,
            tenure=tenure,
            barred_until=np.zeros(constraints.count, np.int64),
            logarithmic=incumbents.logarithmic or incumbents.by_size,
            slope=incumbents.slope,
            offset=offset,
            least_rss=incumbents.proved * (1 - _GAIN),
            found=np.zeros(len(offset), np.bool_),
            models=np.zeros((len(offset), constraints.count), np.bool_),
            inverse=empty(most + 1, padded(most + 1)),
        )
        for going_on in fit.follow(constraints, held, route, 1 + _WORK_A_CALL // qr.r.size):
            yield False
            if not going_on or patience > 0 or qr.p > _ALWAYS_DESCEND:
                yield from self._offer_best(route)

    def _offer_best(self, route: Route) -> Iterator[bool]:
        """The best first, since under a criterion it puts most of the others out of the question."""
        sizes = np.flatnonzero(route.found)
        route.found[:] = False
        for size in sizes[np.argsort(np.log(route.least_rss[sizes] + 1e-300) + route.offset[sizes])].tolist():
            if route.least_rss[size] < self._incumbents.proved[size]:
                yield self._offer(route.models[size, None][:, self._problem.constraints.owner])

    def _offer(self, models: Bools) -> bool:
        before = self._incumbents.proved.copy()
        self._worker.offer(pack(models))
        return bool((self._incumbents.proved < before).any())
