"""What an executor needs of a search. An engine has its own bounds and kernels, and knows nothing of threads.

To add one, write a `Worker` and an `Engine`, and choose it in choose.py. Its "RSS" is whatever it minimises
at each size, as a share of the empty model's.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..kernels.tree.state import Incumbents
from .incumbents import contenders, report
from .problem import Problem
from .state import SearchState, Subtree


class Worker(Protocol):
    """Searches one subtree at a time, on one thread. An engine's workers share its incumbents."""

    incumbents: Incumbents
    full: bool  # whether the last `advance` stopped because it can hold no more open subtrees

    @property
    def nodes(self) -> int:
        """How many it has visited."""

    @property
    def held(self) -> int:
        """How many open subtrees it holds."""

    @property
    def spare(self) -> int:
        """How many of them are worth handing to an idle worker."""

    def start(self, subtree: Subtree) -> None:
        """Drop whatever it holds, and take this up."""

    def advance(self, work: int) -> bool:
        """Do about so many vector operations, or fewer on a signal. Returns whether anything is left."""

    def give_up(self, count: int, bounded: bool = False) -> list[Subtree]:
        """Hand over its largest subtrees, or all if `bounded`, which works out their bounds by size."""

    def offer(self, sets: Ints) -> None:
        """Fit these models, and make incumbents of those that are good enough."""

    def colleague(self) -> "Worker": ...


OwnWorker = TypeVar("OwnWorker", bound=Worker, covariant=True)


class Engine(ABC, Generic[OwnWorker]):
    """One search of one problem. A pickled copy starts with no incumbents."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.deadline = math.inf  # by `time.perf_counter`; the executor sets it
        self.guesses: Floats | None = None  # see `assume`

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "worker"}

    @abstractmethod
    def first_worker(self) -> OwnWorker: ...

    @property
    @abstractmethod
    def signal(self) -> Ints:
        """One number, RUN, SHARE or STOP, which calls every worker back early."""

    @property
    @abstractmethod
    def start_work(self) -> int:
        """The most that starting on a subtree costs, which cannot be interrupted."""

    @abstractmethod
    def begin(self, timed: bool, guessing: bool) -> None:
        """Find first incumbents. If the search is `timed`, compile now, which the limit does not count."""

    @abstractmethod
    def improve(self, seconds: float | None = None) -> None:
        """Look for better incumbents, for so long or else for as long as is due.

        Other threads may be at work, with `worker` too. `incumbents.proved` is what a model must beat.
        """

    @cached_property
    def worker(self) -> OwnWorker:
        """The first."""
        return self.first_worker()

    @property
    def whole_tree(self) -> Subtree:
        forced, free = self.problem.constraints.packed
        return Subtree(forced.tobytes(), free.tobytes(), 0, self.problem.hi)

    def fitting(self, subtrees: Sequence[Subtree]) -> list[Subtree]:
        """Another search's subtrees, less the free columns that this one has ruled out."""
        free = self.problem.constraints.packed[1]
        return [
            tree._replace(free=(np.frombuffer(tree.free, np.int64) & free).tobytes()) for tree in subtrees
        ]

    def split(self, subtree: Subtree) -> list[Subtree]:
        """Subtrees that cover it, the last of which fits a worker."""
        return [subtree]

    def sure_nodes(self, subtree: Subtree) -> float:
        """About how many nodes it has, if no bound will help; else 0, and only a sample can tell."""
        return 0.0

    def absorb(self, state: SearchState) -> None:
        """Take over another copy's incumbents. Each is fitted again, so that its rounding stays behind."""
        sets, size, rss = state.contenders
        if len(sets):
            self.worker.offer(sets[rss <= self.worker.incumbents.proved[size]])

    def assume(self, guesses: Floats | None) -> None:
        """While no worker runs: from now on, pass over the models above these cutoffs, and no others."""
        kept, self.guesses = self.worker.incumbents, guesses
        kept.cutoffs[:] = kept.proved if guesses is None else np.minimum(kept.proved, guesses)

    @property
    def guessed_wrong(self) -> bool:
        """Whether some guess is below its cutoff, so that a wanted model may have been passed over."""
        guesses = self.guesses
        return guesses is not None and bool(
            ((self.worker.incumbents.proved >= guesses) & (guesses < np.inf)).any()
        )

    def state(self, subtrees: Sequence[Subtree], nodes: int = 0) -> SearchState:
        """The search as it stands."""
        kept = self.worker.incumbents
        return SearchState(kept.proved, contenders(kept), subtrees=subtrees, nodes=nodes)

    def finish(self, subtrees: Sequence[Subtree], nodes: int) -> SearchState:
        """The search as it ends, with its report."""
        kept = self.worker.incumbents
        state = self.state(subtrees, nodes) if subtrees else SearchState(kept.proved, nodes=nodes)
        state.incumbents = report(kept)
        return state


AnyEngine = Engine[Worker]
