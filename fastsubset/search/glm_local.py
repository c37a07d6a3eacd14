"""Good cutoffs for logistic and Poisson models, by local search on a Newton step's least squares."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import Constraints, pack, unpack
from ..core.qr import MagnitudeError, factorize
from .glm_worker import GlmWorker
from .incumbents import contenders
from .problem import Problem
from .tabu import TabuSearch
from .turns import Turns

_LEAST_WEIGHT = 0.02  # of a residual: a row far on its wrong side would otherwise swamp the sum of squares
_MARGIN = 1.0  # a model is fitted if its predicted deviance is this close to the cutoff
_TENURE, _PATIENCE = (3, 12), 10  # moves; moves with no gain, for each column of the model
_RUNS, _MOVES, _SWAPS = 8, 200, 100  # for each model that it starts from
_WARM_ROUNDS = 6
_MOST_REMEMBERED = 100_000  # models
_FIRST_SECONDS = 0.0005  # it counts as gaining for at least so long


class _Surrogate(NamedTuple):
    """A model's deviance is about base + unit × its RSS."""

    tabu: TabuSearch
    base: float
    unit: float


@cache
def compile_local_search() -> None:
    tabu = TabuSearch(factorize(np.eye(3, 1), np.arange(3.0), None, True).r, Constraints.singles(1), 1)
    list(tabu.run(np.zeros(1, np.bool_), np.ones(2), np.zeros(2), np.ones(2), np.ones(1, np.int64), 1))


class GlmLocalSearch:
    """Again and again: take a good model's working response, and run tabu searches from parts of that model.

    Only the models that those find promising are fitted. `worker` is its own.
    """

    def __init__(self, problem: Problem, worker: GlmWorker) -> None:
        self._problem, self._worker, self._kept = problem, worker, worker.incumbents
        self._rng, self._offered = np.random.default_rng(0), set[bytes]()
        self._opening = self._about(problem.constraints.packed[0], 1)
        self.turns = Turns(chain(self._opening, self._spells()), _FIRST_SECONDS)

    def close(self, proved: bool) -> None:
        """If need be, finish the opening, and find a model for each size that has none."""
        if not proved:
            sum(self._opening)
            self._fill_sizes()
        del self._opening, self.turns  # they refer back to this, so would keep its arrays until a collection

    def warm_start(self) -> None:
        """After the opening, go on from the best model, or the largest, for as long as that gains."""
        sum(self._opening)
        for _ in range(_WARM_ROUNDS):
            sets = contenders(self._kept).sets
            if not (len(sets) and sum(self._about(sets[-1 if self._kept.by_size else 0], 1))):
                return

    def _fill_sizes(self) -> None:
        """The opening passes over the sizes between wide terms, so a tabu search is aimed at each."""
        constraints, cutoffs = self._problem.constraints, self._kept.proved
        if cutoffs.max() < np.inf or (surrogate := self._linearise(constraints.packed[0])) is None:
            return
        sizes, slope, tenure = np.arange(len(cutoffs)), np.ones(len(cutoffs)), np.array(_TENURE)
        for size in sizes[: self._problem.full_rank + 1]:
            if cutoffs[size] == np.inf:
                away, least = 1.0 * np.abs(sizes - size), np.where(sizes == size, np.inf, -np.inf)
                *_, run = surrogate.tabu.run(constraints.forced, slope, away, least, tenure, 4 * _PATIENCE)
                if run.found[size]:
                    self._offer(run.models[size])

    def _spells(self) -> Iterator[bool]:
        while True:
            sets = contenders(self._kept).sets
            yield from self._about(self._rng.choice(sets), _RUNS) if len(sets) else ()
            yield False

    def _about(self, model: Ints, runs: int) -> Iterator[bool]:
        """The first run is from the model itself. A gain ends them, since there is then a better centre."""
        constraints, rng, gained = self._problem.constraints, self._rng, False
        held, free = unpack(model, len(constraints.owner))[constraints.firsts], constraints.free
        if (surrogate := self._linearise(model)) is None:
            return
        for run in range(runs):
            lost = constraints.with_dependants(free & (rng.random(len(free)) < rng.random() * (run > 0)))
            for gain in self._run(surrogate, held & ~lost, int(constraints.widths[held].sum())):
                gained |= gain
                yield gain
            if gained:
                return
        yield from self._neighbours(held) if runs > 1 else ()

    def _neighbours(self, held: Bools) -> Iterator[bool]:
        """Fit moves of one term and some swaps, which the surrogate misjudges near separation."""
        constraints = self._problem.constraints
        movable = constraints.free & constraints.movable(held)
        leaving, entering = np.flatnonzero(movable & held), np.flatnonzero(movable & ~held)
        swaps = [self._rng.choice(terms, _SWAPS) for terms in (leaving, entering) if len(terms)]
        for move in [*self._rng.permutation(np.flatnonzero(movable))[:_MOVES], *zip(*swaps, strict=True)]:
            moved = held.copy()
            moved[np.array(move)] ^= True
            yield (gained := self._offer(constraints.with_margins(moved)))
            if gained:
                return

    def _offer(self, held: Bools) -> bool:
        """Returns whether a cutoff has fallen."""
        model, before = pack(held[None, self._problem.constraints.owner]), self._kept.proved.copy()
        if len(self._offered) > _MOST_REMEMBERED:
            self._offered.clear()
        if model.tobytes() not in self._offered:
            self._offered.add(model.tobytes())
            self._worker.offer(model)
        return bool((self._kept.proved < before).any())

    def _linearise(self, model: Ints) -> _Surrogate | None:
        problem = self._problem
        assert problem.glm is not None
        deviance, eta, residuals, weights = self._worker.linearise(model)
        weights = np.maximum(weights, _LEAST_WEIGHT * np.abs(residuals)) + 1e-9 * problem.unit / len(eta)
        try:
            qr = factorize(
                problem.glm.x,
                eta + residuals / weights,
                weights,
                problem.qr.intercept,
                np.zeros(problem.qr.p),
            )
        except MagnitudeError:  # the tree, which scales each column, is left to find its own cutoffs
            return None
        base = deviance - float(residuals @ (residuals / weights))
        return _Surrogate(TabuSearch(qr.r, problem.constraints, problem.hi), base, qr.unit)

    def _run(self, surrogate: _Surrogate, held: Bools, size: int) -> Iterator[bool]:
        cutoffs, unit = self._kept.proved * self._problem.unit, surrogate.unit
        least = (cutoffs + _MARGIN * min(1.0, self._problem.unit / 100) - surrogate.base) / unit
        tenure, slope = self._rng.integers(*_TENURE, 64), np.full(len(cutoffs), unit)
        runs = surrogate.tabu.run(
            held, slope, self._offsets(cutoffs, size), least, tenure, _PATIENCE * (size + 4)
        )
        run = next(runs)
        yield from (False for _ in runs)
        sizes, predicted = np.flatnonzero(run.found), surrogate.base + run.least_rss * unit
        for k in sizes[np.argsort((predicted + self._kept.offset)[sizes])]:
            if predicted[k] < self._kept.proved[k] * self._problem.unit + 3 * _MARGIN:
                yield self._offer(run.models[k])

    def _offsets(self, cutoffs: Floats, size: int) -> Floats:
        """The criterion's; or they set a model against the best of its size, and favour this size."""
        if not self._kept.by_size or cutoffs[self._problem.lo :].max() == np.inf:
            return self._kept.offset
        best, size = np.minimum.accumulate(cutoffs.clip(0, self._problem.unit)), min(size, len(cutoffs) - 1)
        near = best[max(0, size - 2) : size + 3]
        offsets: Floats = (
            best[0] - best + 0.5 * (near[0] - near[-1]) / len(near) * np.abs(np.arange(len(best)) - size)
        )
        return offsets
