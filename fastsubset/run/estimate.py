"""How many nodes a search has left, from a random sample of its tree.

The open subtrees are expanded a little at a time. Whenever there are too many, a random few are kept, each
with a weight for those that it stands for. That is good for the order of magnitude, and no more.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..search.choose import engine_for
from ..search.engine import AnyEngine, Worker
from ..search.problem import Problem
from ..search.state import SearchState, Subtree
from .threads import SECONDS_A_WORK

DAYS = 2 * 86_400.0  # seconds
_ENDLESS = 1e18  # nodes; a sample that comes to so many need not go on
_MOST_START = 600_000_000  # work; to sample a tree whose start costs more would keep Ctrl-C waiting
_FIRST_KEPT, _ENOUGH_KEPT, _MOST_KEPT = 2, 16, 256
_SECONDS, _MOST_SECONDS = 0.3, 1.5  # for the samples after a stop: as a rule, and to keep enough in one
_LEAST_DIVE = 50_000  # work
# A sampled subtree starts with fresh bounds, and most samples miss the rare large ones.
_UNDERCOUNT = 3.0

Weighted = list[tuple[float, Subtree]]


@dataclass
class Sample:
    kept: int  # subtrees at each depth
    since: int  # the nodes that the search had visited before these
    children: Weighted
    parents: Weighted = field(default_factory=list)
    nodes: float = 0.0  # the weighted count so far

    @property
    def total(self) -> float:
        return self.since + self.nodes


class Estimate:
    """Takes ever larger samples, with a worker of its own."""

    def __init__(self, engine: AnyEngine, subtrees: Sequence[Subtree]) -> None:
        self.seconds = 0.0  # that it has spent
        self._engine, self._subtrees, self._visited = engine, subtrees, 0
        self._ended: Sample | None = None
        self._sample: Sample | None = None
        self._pooled = 0.0  # a geometric mean of the samples' totals, in which the last has half the weight

    @property
    def kept(self) -> int:
        """By the last sample that ended. Until one has, there is only a lower estimate."""
        return self._ended.kept if self._ended else 0

    def saw(self, subtrees: Sequence[Subtree], nodes: int) -> None:
        """What is open, once the search has visited so many nodes."""
        self._subtrees, self._visited = subtrees, nodes

    def nodes_left(self, nodes: int) -> float:
        """Once the search has visited so many. This heeds only the latest samples, so it reacts quickly."""
        return self._left(max((each.total for each in (self._ended, self._sample) if each), default=0), nodes)

    def seconds_left(self, nodes: int, pace: float) -> float:
        """At so many seconds a node; NaN if no sample has shown that yet.

        One sample is often out by a factor of ten, so short of days they are pooled.
        """
        if (seconds := self.nodes_left(nodes) * pace) > DAYS:
            return seconds
        total = max(self._pooled, self._pooled_with(self._sample)) if self._sample else self._pooled
        return self._left(total, nodes) * pace if self.kept else math.nan

    def _left(self, total: float, nodes: int) -> float:
        """A search that has outrun a sample is taken to be far along."""
        return max(1.0, (nodes - self._ended.since) / 5 if self._ended else 0.0, total - nodes)

    def _pooled_with(self, sample: Sample) -> float:
        return math.sqrt(sample.total * (self._pooled or sample.total))

    def work(self, seconds: float) -> None:
        start = now = time.perf_counter()
        while now < start + seconds and self._engine.start_work <= _MOST_START:
            if self._sample is None:
                kept = min(2 * self.kept, _MOST_KEPT) or _FIRST_KEPT
                self._sample = Sample(kept, self._visited, [(1.0, tree) for tree in self._subtrees])
            if not self._expand(self._sample):
                self._pooled, self._ended, self._sample = self._pooled_with(self._sample), self._sample, None
            now = time.perf_counter()
        self.seconds += now - start

    @cached_property
    def _worker(self) -> Worker:
        return self._engine.worker.colleague()

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def _expand(self, sample: Sample) -> bool:
        """One subtree. Returns whether the sample goes on."""
        if not sample.parents:
            sample.parents, sample.children = self._thinned(sample.children, sample.kept), []
        if sample.parents:
            (weight, parent), engine, worker = sample.parents.pop(), self._engine, self._worker
            if not (nodes := engine.sure_nodes(parent)):
                (*others, first), before = engine.split(parent), worker.nodes
                width = first.free_count / max(engine.whole_tree.free_count, 1)
                worker.start(first)
                worker.advance(1)
                worker.advance(_LEAST_DIVE + int(engine.start_work * width**3))
                sample.children += [(weight, tree) for tree in others + worker.give_up(worker.held)]
                nodes = _UNDERCOUNT * (worker.nodes - before)
            sample.nodes += weight * nodes
        return bool(sample.parents or sample.children) and sample.nodes < _ENDLESS

    def _thinned(self, sample: Weighted, kept: int) -> Weighted:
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
    engine = engine_for(replace(problem, hi=len(state.cutoffs) - 1), 0.0)
    engine.absorb(state)
    estimate, pace = Estimate(engine, engine.fitting(state.subtrees)), state.pace
    if engine.start_work > _MOST_START:
        return math.nan
    if math.isnan(pace):  # it was stopped at once
        engine.worker.start(engine.split(engine.fitting(state.subtrees)[0])[-1])
        start = time.perf_counter()
        engine.worker.advance(int(_SECONDS / 10 / SECONDS_A_WORK) + engine.start_work)
        pace = (time.perf_counter() - start) / max(engine.worker.nodes, 1)
    estimate.work(_SECONDS)
    while estimate.kept < _ENOUGH_KEPT and estimate.seconds < _MOST_SECONDS:
        estimate.work(_SECONDS)
    return estimate.seconds_left(0, pace)
