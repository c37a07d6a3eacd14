"""The Python side of the tree's kernels: their arrays, and moving subtrees and models in and out of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..core.constraints import pack
from ..kernels.compiler.simd import VECTOR
from ..kernels.memory import borrowed, empty, padded
from ..kernels.qr.tableau import Tableau
from ..kernels.terms import Terms
from ..kernels.tree.refresh import refresh_work
from ..kernels.tree.rules import link
from ..kernels.tree.search import advance
from ..kernels.tree.state import (
    KERNELS,
    METER,
    NODE,
    SWEPT,
    Columns,
    Incumbents,
    Inputs,
    Rules,
    Scratch,
    Search,
    Stack,
)
from .incumbents import no_incumbents
from .margins import without_margins
from .problem import Problem
from .state import NO_MODELS, Subtree

STACK_BYTES = 2**28  # for each thread; a deeper tree spills its waiting nodes as subtrees
LEAST_LEVELS = 12  # whatever they take, since starting on a spilled node that is so wide takes seconds
LEAST_SHARED = 500_000  # work; a smaller subtree would cost more to split than to finish
_COSTLY_REFRESH = 2_500_000  # work; a first refresh that takes so much doubles LEAST_SHARED
_NO_TERMS, _NO_BOUNDS = Terms(*np.zeros((3, 0), np.int64)), np.zeros(0)
_NO_RULES = Rules(NO_MODELS.sets, np.zeros(0), np.zeros((0, 0)), NO_MODELS.size)
_NO_SWEEPS = np.zeros(0, SWEPT), np.zeros((0, 0, 0)), np.zeros((0, 0, 0), np.int64)
_MOST_SWEPT = 1024  # columns; with more, signs are judged a model at a time


class TreeWorker:
    """A `Worker` for subtrees of up to `lanes` free columns. With none, it can still fit models."""

    def __init__(self, inputs: Inputs, incumbents: Incumbents, lanes: int, levels: int | None = None) -> None:
        self.inputs, self.incumbents, self._lanes = inputs, incumbents, lanes
        self.search = _allocate(self, inputs, incumbents, lanes, levels)
        if len(inputs.rules.code):
            link(self.search)
        self._meter = self.search.meter[0]
        self._meter["level"] = -1
        self._inherited: Floats | None = None  # the bounds of the subtree that it started on
        self.full = False

    @classmethod
    def of(cls, problem: Problem, lanes: int = 0, circuits: Sequence[Sequence[int]] = ()) -> TreeWorker:
        """The first of a search, with no incumbents."""
        return cls(tree_inputs(problem, circuits), no_incumbents(problem, problem.qr.perfect), lanes)

    def colleague(self) -> TreeWorker:
        return TreeWorker(self.inputs, self.incumbents, self._lanes)

    @property
    def nodes(self) -> int:
        return int(self._meter["nodes"])

    @property
    def held(self) -> int:
        return int(self._meter["level"]) - int(self._meter["bottom"]) + 1

    @property
    def spare(self) -> int:
        return max(0, self.held - 1) * bool(self._meter["work"] > self._meter["shares_from"])

    def start(self, subtree: Subtree) -> None:
        stack, self._inherited = self.search.stack, subtree.bounds
        stack.fixed[0] = np.frombuffer(subtree.fixed, np.int64)
        stack.free[0] = np.frombuffer(subtree.free, np.int64)
        node = stack.nodes[0]
        node["lo"], node["hi"], node["rss_all"], node["stale"] = subtree.lo, subtree.hi, subtree.bound, True
        start = refresh_work(len(self.inputs.columns.r), subtree.free_count)
        self._meter["level"] = self._meter["bottom"] = 0
        self._meter["shares_from"] = int(self._meter["work"]) + int(
            LEAST_SHARED * (1 + start / _COSTLY_REFRESH)
        )

    def advance(self, work: int) -> bool:
        self.full = advance(self.search, work, NO_MODELS.sets, _NO_BOUNDS)
        return self.held > 0

    def give_up(self, count: int, bounded: bool = False) -> list[Subtree]:
        """The shallowest open nodes are the largest."""
        stack, first, bounds = self.search.stack, int(self._meter["bottom"]), self._inherited
        if bounded and self.held:
            advance(self.search, 0, NO_MODELS.sets, own := np.full(len(self.incumbents.cutoffs), np.inf))
            bounds = own if bounds is None else np.maximum(own, bounds)
        levels, nodes = range(first, first + min(count, self.held)), stack.nodes[["lo", "hi", "rss_all"]]
        self._meter["bottom"] += len(levels)
        subtrees = (
            Subtree(stack.fixed[k].tobytes(), stack.free[k].tobytes(), *nodes[k].item())._replace(
                bounds=bounds
            )
            for k in levels
        )
        return [subtree for subtree in subtrees if subtree.lo <= subtree.hi]

    def offer(self, sets: Ints) -> None:
        """Fit these models, and make incumbents of those that are good enough."""
        advance(self.search, 0, sets, _NO_BOUNDS)


def tree_inputs(problem: Problem, circuits: Sequence[Sequence[int]]) -> Inputs:
    qr, constraints = problem.qr, problem.constraints
    columns, terms = (
        Columns(qr.r, qr.noise, qr.storage, qr.coarse),
        _NO_TERMS if constraints.plain else constraints.terms,
    )
    sets, ends = NO_MODELS.sets, NO_MODELS.size
    if wide := [circuit for circuit in circuits if len(circuit) > 2]:
        sets = np.array([pack(np.bincount(circuit, minlength=qr.p) > 0) for circuit in wide])
        ends = np.array([max(circuit) for circuit in wide])
    forced, signal = constraints.packed[0], np.zeros(1, np.int64)
    reduced, rules = (
        without_margins(columns, constraints),
        _rules(problem) if constraints.ruled else _NO_RULES,
    )
    return Inputs(columns, reduced, qr.p, forced, terms, sets, ends, signal, rules)


def _rules(problem: Problem) -> Rules:
    constraints, r, p = problem.constraints, problem.qr.r, problem.qr.p
    rules = _NO_RULES._replace(signs=constraints.signs, code=np.zeros(len(KERNELS), np.int64))
    if len(constraints.conflicts):
        rules = rules._replace(conflicts=pack(constraints.conflicts[:, constraints.owner])[constraints.owner])
    if len(constraints.signs) and p <= _MOST_SWEPT and problem.glm is None:
        gram = np.zeros((p + 2, padded(p + 1)))
        gram[: p + 1, : p + 1] = r[:, : p + 1].T @ r[:, : p + 1]
        gram[p + 1, : p + 1] = gram.diagonal()[: p + 1]
        rules = rules._replace(gram=gram)
    return rules


def _allocate(
    owner: object, inputs: Inputs, incumbents: Incumbents, lanes: int, levels: int | None
) -> Search:
    width, words, rows = padded(lanes + 1), len(inputs.forced), len(inputs.columns.r)
    square = width * width + VECTOR
    levels = levels or max(2, min(len(incumbents.cutoffs), max(LEAST_LEVELS, STACK_BYTES // (16 * square))))
    sets = np.empty((2 * levels + 2, words), np.int64)
    live = np.zeros((2, levels, width + VECTOR), np.int32)
    matrices, vectors = borrowed(owner, 2 * levels + 1, square), empty(11 * levels, width)
    by_level = vectors.reshape(11, levels, width)
    swept, sweeps, swept_sets = _NO_SWEEPS
    if lanes and len(gram := inputs.rules.gram):
        swept, swept_sets = np.zeros(levels, SWEPT), np.empty((levels, 3, words), np.int64)
        sweeps = empty(levels, 2, gram.size + 2 * gram.shape[1])
        inputs = inputs._replace(reduced=inputs.reduced._replace(r=inputs.reduced.r.copy()))  # to be tilted
    stack = Stack(
        nodes=np.zeros(levels, NODE),
        fixed=sets[2 : levels + 2],
        free=sets[levels + 2 :],
        live=live[0],
        column=live[1],
        grams=matrices[1 : levels + 1],
        inverses=matrices[levels + 1 :],
        cross=by_level[0],
        squares=by_level[1],
        coef=by_level[2],
        variance=by_level[3],
        dual=by_level[4],
        pull=by_level[5],
        worn=by_level[6],
        untracked=by_level[7],
        excess=by_level[8],
        weight=by_level[9],
        unit=by_level[10],
        swept=swept,
        sweeps=sweeps,
        swept_sets=swept_sets,
    )
    span = padded(inputs.p + 1)
    lines = empty(13, padded(max(inputs.p, rows) + 1))
    pivots = np.empty(rows + 1, np.int64)
    tableau = Tableau(
        empty(rows * span + 1),
        lines[0],
        lines[11],
        inputs.columns.coarse,
        pivots,
        lines[1],
        lines[2],
        lines[3],
    )
    tally, by_size = (
        np.empty((len(inputs.terms.starts) // 3, 3)),
        np.empty(2 * (len(incumbents.cutoffs) + VECTOR)),
    )
    index, place, extras = np.empty((3, lines.shape[1]), np.int64)
    scratch = Scratch(
        tableau, matrices[0], lines[6:11], lines[5], lines[12], by_size, tally, index, place, extras, sets[:2]
    )
    return Search(inputs, incumbents, stack, scratch, np.zeros(1, METER))
