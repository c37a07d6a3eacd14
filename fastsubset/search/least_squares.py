"""The engine for least squares: the tree of kernels/tree, with a local search beside it."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from ..arrays import Ints
from ..errors import Argument, InputError
from ..kernels.tree.refresh import refresh_work
from .circuits import find_circuits, offer_swaps, without_duplicates
from .engine import Engine
from .groups import cut
from .local import LocalSearch, compile_local_search, warm_start
from .problem import Problem
from .state import SearchState, Subtree
from .worker import TreeWorker

WARM_FROM = 20  # columns; a smaller tree costs less than its warm start
CIRCUITS_FROM = 14  # likewise
MOST_LANES = 2048  # a node holds matrices with this many rows and columns at most
MOST_WIDE_SIZE = 32
WIDE_LANES = 1024  # the columns in each piece of a wider search

OwnWorker = TypeVar("OwnWorker", bound=TreeWorker, covariant=True)


class TreeEngine(Engine[OwnWorker]):
    """Its tree visits one of the models that a circuit makes tie, and the others are made at the end."""

    def __init__(self, problem: Problem) -> None:
        self._circuits = find_circuits(problem) if problem.constraints.free_count >= CIRCUITS_FROM else []
        super().__init__(without_duplicates(problem, self._circuits))

    @property
    def signal(self) -> Ints:
        return self.worker.inputs.signal

    def finish(self, subtrees: Sequence[Subtree], nodes: int) -> SearchState:
        if self._circuits and self.problem.nbest > 1:
            offer_swaps(self._circuits, self.worker)
        return super().finish(subtrees, nodes)


class LeastSquares(TreeEngine[TreeWorker]):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._local: LocalSearch | None = None
        self._lanes, self._piece = self.problem.constraints.free_count, WIDE_LANES
        if self._lanes > MOST_LANES:
            check_width(self._lanes, problem.hi - problem.smallest)
            self._lanes = WIDE_LANES if problem.constraints.plain else MOST_LANES

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_local": None}

    def first_worker(self) -> TreeWorker:
        return TreeWorker.of(self.problem, self._lanes, self._circuits)

    @property
    def start_work(self) -> int:
        return refresh_work(len(self.problem.qr.r), self._lanes)

    def split(self, subtree: Subtree) -> list[Subtree]:
        pieces = [subtree]
        while pieces[-1].free_count > self._lanes:
            pieces += cut(self.problem, pieces.pop(), self._piece, self._lanes)
        return pieces

    def sure_nodes(self, subtree: Subtree) -> float:
        """With far more columns than rows, about every choice of all but the last three is a node."""
        added, rows = subtree.hi - subtree.fixed_count, self.problem.qr.n
        blind = subtree.free_count > 2 * rows and added > 4 + math.sqrt(rows) / 4
        blind &= not len(self.problem.constraints.conflicts)
        if not (blind and self.problem.constraints.plain and self.worker.incumbents.cutoffs[subtree.hi] > 0):
            return 0.0
        return float(min(math.comb(subtree.free_count, added - 3), 10**30))

    def begin(self, timed: bool, guessing: bool) -> None:
        if timed:
            self.worker.advance(0)
            compile_local_search()
        if self.problem.constraints.plain and self._lanes >= WARM_FROM:
            guessing &= self.problem.nbest > 1 and not self.problem.constraints.ruled
            self.assume(warm_start(self.problem, self.worker, guessing))

    def improve(self, seconds: float | None = None) -> None:
        self._local = self._local or LocalSearch(self.problem, self.worker, self.deadline)
        self._local.turns.take(seconds, self.deadline)

    def finish(self, subtrees: Sequence[Subtree], nodes: int) -> SearchState:
        if self._local is not None:
            self._local.deadline = self.deadline  # Ctrl-C may have moved it
            self._local.close(proved=not subtrees)
        return super().finish(subtrees, nodes)


def check_width(free: int, added: int) -> None:
    """Refuse an exact search that would add up to so many of so many columns. This needs no QR factor."""
    if free > MOST_LANES and added > MOST_WIDE_SIZE:
        raise InputError(
            f"An exact search of more than {MOST_LANES:,} columns needs an ",
            Argument("nvmax"),
            f" of at most {MOST_WIDE_SIZE}. Or use ",
            Argument("method", "forward"),
            ".",
        )
