"""The engine for a ridge among very many columns: the tree of kernels/wide."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Ints
from ..core.constraints import Constraints, pack, unpack
from ..errors import InputError
from ..kernels.terms import Terms
from ..kernels.wide.state import Inputs
from .engine import Engine
from .incumbents import contenders, no_incumbents
from .problem import Problem
from .state import SearchState, Subtree
from .turns import Turns
from .wide_forward import with_every_size
from .wide_terms import TermLanes, duplicate_needs, term_lanes
from .wide_worker import MOST_SIZE, Fitter, WideWorker, too_large

_NO_NEEDS = Terms(*np.zeros((3, 0), np.int64))
_SPELL_WORK, _SLICE = 300_000, 20_000_000
_SCOUT_NODES, _LONGEST_DIVE = 3, 50  # after a restart; and more, where swaps cannot move every term
_LEAST_LOST = 0.1  # the least share of a model's terms that is dropped before a restart


class Wide(Engine[WideWorker]):
    """Its local search restarts the tree, for a few nodes, from a random part of a good model."""

    def __init__(self, problem: Problem) -> None:
        if not self.takes(problem):
            raise too_large()
        super().__init__(problem)
        self._turns: Turns | None = None
        self._proved = False

    @staticmethod
    def takes(problem: Problem) -> bool:
        """Under a cost, only the search can tell whether models grow too large."""
        return (problem.hi if problem.criterion is None else problem.lo) <= MOST_SIZE

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in super().__getstate__().items() if k != "_terms"} | {"_turns": None}

    @cached_property
    def _terms(self) -> TermLanes:
        return term_lanes(self.problem.qr, self.problem.constraints)

    def first_worker(self) -> WideWorker:
        problem, constraints = self.problem, self.problem.constraints
        terms, kept = self._terms, no_incumbents(problem, problem.qr.perfect)
        pairs, count = constraints.needs, constraints.count
        if problem.nbest == 1:
            pairs = np.concatenate([pairs, duplicate_needs(terms, constraints)])
        inputs = Inputs(
            lanes=terms.lanes,
            first=terms.first,
            rank=terms.rank,
            needs=Constraints.of(np.arange(count), pairs, count).terms if len(pairs) else _NO_NEEDS,
            ridge=float(problem.ridge),
            price=float(kept.offset[min(1, problem.hi)]),
            by_size=kept.by_size,
            cutoffs=kept.cutoffs,
            signal=np.zeros(1, np.int64),
        )
        return WideWorker(inputs, Fitter(problem, kept, terms.pivots))

    @property
    def signal(self) -> Ints:
        return self.worker.inputs.signal

    @property
    def start_work(self) -> int:
        """About eight checks of every column, with which a working set is found."""
        lanes = self.worker.inputs.lanes
        return lanes.codes.size // 2 + 16 * len(lanes.values)

    def begin(self, timed: bool, guessing: bool) -> None:
        self.worker.fitter.offer(self.problem.constraints.forced_columns)
        if timed:
            self.worker.advance(0)

    def proves(self, work: int) -> bool:
        """Whether the whole search ends within so much work, on this thread. If so, no subtree is open."""
        self.begin(False, False)
        self.worker.start(self.whole_tree)
        with suppress(InputError):  # the models have grown too large
            slices = range(0, work, _SLICE)
            self._proved = not all(self.worker.advance(min(_SLICE, work - done)) for done in slices)
        return self._proved

    def split(self, subtree: Subtree) -> list[Subtree]:
        return [subtree._replace(lo=1, hi=0) if self._proved else subtree]

    def improve(self, seconds: float | None = None) -> None:
        self._turns = self._turns or Turns(self._spells())
        self._turns.take(seconds, self.deadline)

    def finish(self, subtrees: Sequence[Subtree], nodes: int) -> SearchState:
        self._turns = None  # it refers back to this, so would keep the arrays until a collection
        state = super().finish(subtrees, nodes)
        if subtrees and self.problem.criterion is None and state.incumbents.rss.all():
            state.incumbents = with_every_size(self.problem, self._terms, state.incumbents)
        return state

    def _spells(self) -> Iterator[bool]:
        """With a worker that heeds neither the signal nor assumed cutoffs."""
        proved, rng = self.worker.incumbents.proved, np.random.default_rng(0)
        inputs = self.worker.inputs._replace(cutoffs=proved, signal=np.zeros(1, np.int64))
        scout, dive = WideWorker(inputs, self.worker.fitter), not self.problem.constraints.plain
        while True:
            scout.start(subtree := self._restart(rng))
            last = scout.nodes + _SCOUT_NODES + dive * min(subtree.hi, _LONGEST_DIVE)
            while scout.held and scout.nodes < last:
                before = proved.copy()
                scout.advance(_SPELL_WORK)
                yield bool((proved < before).any())

    def _restart(self, rng: np.random.Generator) -> Subtree:
        """A size that has no model yet goes first. One of the terms that are dropped may not come back."""
        problem, constraints = self.problem, self.problem.constraints
        (sets, sizes, _), lo, hi = contenders(self.worker.incumbents), problem.lo, problem.hi
        lost = rng.uniform(_LEAST_LOST, 1)
        if problem.criterion is None:
            lacking = np.setdiff1d(np.arange(lo, hi + 1), sizes)
            lo = hi = int(lacking[0] if len(lacking) and rng.random() < 0.8 else rng.integers(lo, hi + 1))
            lost = 0.0 if lo in lacking else lost
        held, gone = np.zeros((2, constraints.count), np.bool_)
        if len(near := np.flatnonzero(sizes <= hi)):
            model = sets[rng.choice(near[sizes[near] >= sizes[near].max() - 1])]
            held[constraints.owner[unpack(model, problem.qr.p)]] = True
        held &= constraints.free & (self.worker.inputs.rank > 0)  # one with no rank is only ever a margin
        dropped = rng.permutation(np.flatnonzero(held))[: math.ceil(lost * np.count_nonzero(held))]
        gone[dropped] = True
        held = constraints.forced | constraints.with_margins(held & ~constraints.with_dependants(gone))
        gone[dropped[1:]] = False
        free = constraints.free & ~held & ~constraints.with_dependants(gone)
        fixed, rest = (pack(terms[constraints.owner]).tobytes() for terms in (held, free))
        return Subtree(fixed, rest, lo, hi)
