"""The Python side of the wide kernels: their arrays, and moving subtrees and models in and out of them."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import pack, unpack
from ..core.unreduced import blank_probe
from ..errors import Argument, InputError
from ..kernels.compiler.simd import VECTOR
from ..kernels.memory import borrowed, padded
from ..kernels.tree.state import Incumbents
from ..kernels.wide.scans import MOST_PAIRED
from ..kernels.wide.search import advance, record_model
from ..kernels.wide.state import METER, NODE, Found, Inputs, Path, Scratch, Search, Stack, Working
from .problem import Problem
from .state import Subtree

MOST_SIZE = 1000  # of a model
SPARE_SLOTS = 500  # in the working set, beyond a model's
_MOST_WANTED = 64  # terms that one check may add to it
LEAST_SHARED = 300_000  # work; a smaller subtree would cost more to split than to finish
_FIT_WORK = 300_000  # what a fit is taken to cost
_MOST_REMEMBERED = 100_000


class Fitter:
    """Makes incumbents of models. Every reported objective comes from here, by a fresh QR factorisation."""

    def __init__(self, problem: Problem, incumbents: Incumbents, pivots: Bools) -> None:
        self.problem, self.incumbents = problem, incumbents
        self._pivots = pivots  # the columns that add to their own term's rank
        self._offered: set[bytes] = set()  # the tree and the swaps come upon the same models

    def offer(self, held: Bools) -> bool:
        """A mask of columns. Returns whether it had to be fitted."""
        columns, kept = np.flatnonzero(held), self.incumbents
        key, columns = columns.tobytes(), columns[self._pivots[columns]]
        if key in self._offered or (size := len(columns)) > self.problem.hi:
            return False
        problem = self.problem
        objective = float(problem.factor(columns).r[size, size] ** 2 if size else problem.qr.tss > 0)
        norm = math.sqrt(objective)
        record_model(kept, pack(held), size, objective, norm * (norm > float(kept.perfect[0])))
        if len(self._offered) > _MOST_REMEMBERED:
            self._offered.clear()
        self._offered.add(key)
        return True


class WideWorker:
    """A `Worker`. Its kernels' sets are of terms, where a subtree's are of columns."""

    full = False

    def __init__(self, inputs: Inputs, fitter: Fitter) -> None:
        self.inputs, self.fitter, self.incumbents = inputs, fitter, fitter.incumbents
        self._problem, self._constraints = fitter.problem, fitter.problem.constraints
        owner = self._constraints.owner
        self._alike = np.array_equal(owner, np.arange(len(owner)))  # whether term j is column j
        self.search = _allocate(self, inputs, min(self._problem.hi, MOST_SIZE))
        self._meter = self.search.meter[0]
        self._meter["level"] = -1
        self._inherited: Floats | None = None  # the bounds of the subtree that it started on

    def colleague(self) -> WideWorker:
        return WideWorker(self.inputs, self.fitter)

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
        stack, meter, self._inherited = self.search.stack, self._meter, subtree.bounds
        stack.fixed[0], stack.free[0] = self._of_terms(subtree.fixed), self._of_terms(subtree.free)
        stack.nodes[:1].fill(0)
        node = stack.nodes[0]
        node["lo"], node["hi"], node["floor"] = max(subtree.lo, self._problem.lo), subtree.hi, subtree.bound
        node["size"] = -1  # the kernel works it out
        meter["level"] = meter["bottom"] = meter["rounds"] = meter["swaps_from"] = meter["found"] = 0
        meter["cold"], meter["swapped"], meter["shares_from"] = True, -1, int(meter["work"]) + LEAST_SHARED

    def advance(self, work: int) -> bool:
        """With the least work, it goes on until it has closed a node or branched."""
        meter, nodes, end = self._meter, self.nodes, int(self._meter["work"]) + work
        while True:
            before = int(meter["work"])
            if not advance(self.search, max(end - before, min(work, 1))):
                raise too_large()
            stalled = int(meter["work"]) == before and not meter["found"]
            if meter["found"]:
                self._fit_found()
            elif work > 1:
                return self.held > 0
            if stalled or not self.held or (self.nodes > nodes if work == 1 else meter["work"] >= end):
                return self.held > 0

    def give_up(self, count: int, bounded: bool = False) -> list[Subtree]:
        """The shallowest open nodes are the largest. But while it goes on, it keeps the first that branched.

        That one often sheds thousands of small branches, and would be passed to and fro after each.
        """
        stack, meter, subtrees = self.search.stack, self._meter, list[Subtree]()
        nodes, bottom = stack.nodes, int(meter["bottom"])
        keeps = 0 < count < self.held and bool(nodes[bottom]["saved"])
        for level in range(bottom + keeps, bottom + self.held):
            if len(subtrees) == count:
                break
            lo, hi, *_, floor, base, slope = nodes[level].item()
            bounds = self._inherited
            if bounded:
                own = base - slope * np.arange(len(self.incumbents.cutoffs))
                bounds = own if bounds is None else np.maximum(own, bounds)
            if lo <= hi:
                sets = self._of_columns(stack.fixed[level]), self._of_columns(stack.free[level])
                subtrees.append(Subtree(*sets, lo, hi, max(floor, base - slope * hi), bounds))
            nodes[level]["hi"] = -1
            meter["bottom"] += not keeps
        while keeps and meter["level"] > bottom and nodes[meter["level"]]["hi"] < 0:
            meter["level"], meter["rounds"] = meter["level"] - 1, 0
        return subtrees

    def offer(self, sets: Ints) -> None:
        for packed in sets:
            self.fitter.offer(unpack(packed, len(self._constraints.owner)))

    def _fit_found(self) -> None:
        """The most promising first, since it may put the others out of the question."""
        found, constraints, count = self.search.found, self._constraints, int(self._meter["found"])
        base = unpack(found.base, constraints.count)
        size = int(self.inputs.rank[base].sum())
        for i in found.bound[:count].argsort():
            held, added = base.copy(), found.terms[i][found.terms[i] >= 0]
            if found.bound[i] > self.inputs.cutoffs[size + len(added)]:
                break
            held[added] = True
            held = constraints.with_margins(held) if len(constraints.needs) else held
            held = held if self._alike else held[constraints.owner]
            self._meter["work"] += _FIT_WORK * self.fitter.offer(held)
        self._meter["found"] = 0

    def _of_terms(self, columns: bytes) -> Ints:
        words, constraints = np.frombuffer(columns, np.int64), self._constraints
        return words if self._alike else pack(unpack(words, len(constraints.owner))[constraints.firsts])

    def _of_columns(self, terms: Ints) -> bytes:
        constraints = self._constraints
        return (terms if self._alike else pack(unpack(terms, constraints.count)[constraints.owner])).tobytes()


def too_large() -> InputError:
    return InputError(
        f"An exact search among so many columns takes models of at most {MOST_SIZE:,} coefficients. Give ",
        Argument("nvmax"),
        ", or a larger ",
        Argument("cost"),
        ".",
    )


def _allocate(owner: object, inputs: Inputs, most: int) -> Search:
    """Only what is used of the arrays by level and by slot takes memory."""
    terms, rows, length = len(inputs.rank), len(inputs.lanes.y), most + 2
    words, levels = terms // 64 + 1, most + 3
    slots = max(2, min(int(inputs.rank.sum()), 2 * most + SPARE_SLOTS))
    width = padded(slots + 2)
    sets, saved = np.empty((2, levels, words), np.int64), (levels, slots)
    stack = Stack(np.zeros(levels, NODE), sets[0], sets[1], np.empty(saved, np.int64), np.empty(saved))
    by_size, places = np.zeros((4, length + 1)), np.empty((2, length), np.int64)
    by_size[1, 0] = 1.0
    path = Path(places[0], places[1], np.empty((length, length)), *by_size)
    squares = borrowed(owner, 2, width * width + VECTOR)
    whole, real = np.zeros((4, slots), np.int64), np.zeros((2, width))
    gram = squares[0, : width * width].reshape(width, width)
    working = Working(whole[0], whole[1], whole[2], whole[3], real[0], real[1], gram, np.full(terms, -1))
    scratch = Scratch(
        probe=blank_probe(rows),
        previous=np.zeros(rows),
        reach=np.full(terms, np.inf),
        top=np.empty(length),
        wanted=np.empty(_MOST_WANTED + 1, np.int64),
        wanted_worth=np.empty(_MOST_WANTED + 1),
        listed=np.empty(terms + 1, np.int64),
        paired=np.empty(MOST_PAIRED, np.int64),
        products=np.empty(MOST_PAIRED),
        tableau=squares[1],
        vectors=np.empty((2, max(width, length))),
        places=np.empty((2, width), np.int64),
        nothing=np.zeros(words, np.int64),
    )
    found = Found(np.empty(words, np.int64), np.empty((terms + 1, 2), np.int64), np.empty(terms + 1))
    return Search(inputs, stack, path, working, scratch, found, np.zeros(1, METER))
