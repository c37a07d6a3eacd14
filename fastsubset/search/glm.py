"""The engine for logistic and Poisson models: the tree of kernels/glm, with a local search beside it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from .glm_local import GlmLocalSearch, compile_local_search
from .glm_worker import MOST_COLUMNS, GlmWorker
from .least_squares import TreeEngine
from .state import SearchState, Subtree

WARM_FROM = 16  # columns; a smaller tree costs less than its warm start
_QUICK_WARM = 10_000_000  # work; a costlier warm start must count against a time limit


class Glm(TreeEngine[GlmWorker]):
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_local"}

    @cached_property
    def _local(self) -> GlmLocalSearch:
        return GlmLocalSearch(self.problem, self.worker.colleague())

    def first_worker(self) -> GlmWorker:
        return GlmWorker.of(self.problem, circuits=self._circuits)

    @property
    def start_work(self) -> int:
        return self.problem.qr.n * (min(self.problem.qr.p, MOST_COLUMNS) + 16) ** 2 // 4

    def begin(self, timed: bool, guessing: bool) -> None:
        if timed:
            self.worker.advance(0)
            compile_local_search()
        if self.problem.constraints.free_count >= WARM_FROM and not (timed and self.start_work > _QUICK_WARM):
            self._local.warm_start()

    def improve(self, seconds: float | None = None) -> None:
        self._local.turns.take(seconds, self.deadline)

    def finish(self, subtrees: Sequence[Subtree], nodes: int) -> SearchState:
        if subtrees or "_local" in vars(self):
            self._local.close(proved=not subtrees)
        return super().finish(subtrees, nodes)
