"""How many nodes a search has left, from a random sample of its tree.

The open subtrees are expanded a little at a time. Whenever there are too many, a random few are kept, each
with a weight for those that it stands for. That is good for the order of magnitude, and no more.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..search.choose import engine_for
from ..search.engine import AnyEngine
from ..search.problem import Problem
from ..search.state import SearchState, Subtree
from .threads import SECONDS_A_WORK

DAYS = 2 * 86_400.0  # seconds
ENDLESS = 1e18  # nodes; a sample that comes to so many need not go on
MOST_START = 600_000_000  # work; to sample a tree whose start costs more would keep Ctrl-C waiting
_FIRST_KEPT, _MOST_KEPT = 2, 256
_SECONDS, _MOST_SECONDS = 0.3, 1.5  # for the sample after a stop: as a rule, and to finish a first one
_LEAST_DIVE = 50_000  # work
# A sampled subtree starts with fresh bounds, and most samples miss the rare large ones.
_UNDERCOUNT = 3.0


class Estimate:
    """Takes ever larger samples, with a worker of its own."""

    def __init__(self, engine: AnyEngine, subtrees: Sequence[Subtree]) -> None:
        self._subtrees, self._visited = subtrees, 0
        self.seconds = 0.0  # that it has spent
        self.kept = 0  # how many subtrees the last whole sample kept
        self._engine, self._rng = engine, np.random.default_rng(0)
        self._last = self._partial = 0.0  # the nodes that were left when those samples began
        self._last_since = self._partial_since = 0
        self._steps = self._sample_again()

    def saw(self, subtrees: Sequence[Subtree], nodes: int) -> None:
        """What is open, once the search has visited so many nodes."""
        self._subtrees, self._visited = subtrees, nodes

    def nodes_left(self, nodes: int) -> float:
        """Once the search has visited so many. Until a sample is `kept`, this is only a lower estimate."""
        done = nodes - self._last_since
        return max(self._last - done, done / 5, self._partial - (nodes - self._partial_since))

    def seconds_left(self, nodes: int, pace: float) -> float:
        """At so many seconds a node; NaN if no sample has shown that yet."""
        seconds = max(self.nodes_left(nodes), 1) * pace
        return seconds if self.kept or seconds > DAYS else math.nan

    def work(self, seconds: float) -> None:
        start = now = time.perf_counter()
        while now < start + seconds and self._engine.start_work <= MOST_START:
            next(self._steps)
            now = time.perf_counter()
        self.seconds += now - start

    def _sample_again(self) -> Iterator[None]:
        worker, engine = self._engine.worker.colleague(), self._engine
        columns = max(1, engine.whole_tree.free_count)
        while True:
            kept = min(max(2 * self.kept, _FIRST_KEPT), _MOST_KEPT)
            sample, self._partial, self._partial_since = (
                [(1.0, tree) for tree in self._subtrees],
                0.0,
                self._visited,
            )
            while sample and self._partial < ENDLESS:
                parents, sample = self._thinned(sample, kept), []
                for weight, parent in parents:
                    if not (nodes := engine.sure_nodes(parent)):
                        (*others, first), before = engine.split(parent), worker.nodes
                        worker.start(first)
                        worker.advance(1)
                        worker.advance(
                            _LEAST_DIVE + int(engine.start_work * (first.free_count / columns) ** 3)
                        )
                        sample += [(weight, tree) for tree in others + worker.give_up(worker.held)]
                        nodes = _UNDERCOUNT * (worker.nodes - before)
                    self._partial += weight * nodes
                    yield
            self.kept, self._last, self._last_since = kept, self._partial, self._partial_since
            yield

    def _thinned(self, sample: list[tuple[float, Subtree]], kept: int) -> list[tuple[float, Subtree]]:
        """A systematic sample by depth, which favours the subtrees with many open sizes."""
        if len(sample) <= kept:
            return sample
        sample.sort(key=lambda pair: (pair[1].fixed_count, pair[1].hi - pair[1].lo))
        bulk = np.array([weight * (tree.hi - tree.lo + 1) ** 2 for weight, tree in sample])
        chance = (kept * bulk / bulk.sum()).clip(max=1)
        drawn = np.diff(np.floor(chance.cumsum() + self._rng.random()), prepend=0) > 0
        return [(sample[i][0] / chance[i], sample[i][1]) for i in np.flatnonzero(drawn)]


def seconds_left(problem: Problem, state: SearchState) -> float:
    """For a search that was stopped. NaN if its nodes are too large to sample in good time."""
    engine = engine_for(replace(problem, hi=len(state.cutoffs) - 1))
    engine.absorb(state)
    estimate, pace = Estimate(engine, engine.fitting(state.subtrees)), state.pace
    if engine.start_work > MOST_START:
        return math.nan
    if math.isnan(pace):  # it was stopped at once
        engine.worker.start(engine.split(engine.fitting(state.subtrees)[0])[-1])
        start = time.perf_counter()
        engine.worker.advance(int(_SECONDS / 10 / SECONDS_A_WORK) + engine.start_work)
        pace = (time.perf_counter() - start) / max(engine.worker.nodes, 1)
    estimate.work(_SECONDS)
    while not estimate.kept and estimate.seconds < _MOST_SECONDS:
        estimate.work(_SECONDS)
    return estimate.seconds_left(0, pace)
