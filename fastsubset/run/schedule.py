"""How a long search spends its time.

While the proof looks within reach, nearly all the time goes to it. If not, most goes to what a stopped search
should have: the best models by local search, the easy sizes proved, and a higher bound.
"""

import math
import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..arrays import Bools, Floats
from ..search.engine import AnyEngine
from ..search.state import SearchState, Subtree
from ..search.turns import EARLY_SECONDS
from .attempts import BoundAttempts, SizeAttempts, narrowed
from .checkpoint import Checkpoint
from .estimate import DAYS, Estimate
from .threads import SECONDS_A_WORK

# The proof is out of reach if it seems to need so many times the time left: at first, and at the least. A
# search by a criterion is given up later, since it has no sizes to prove instead.
_TOLERATED, _LEAST_TOLERATED, _BY_CRITERION = 8.0, 2.0, 2.0
_UNKNOWN_UNTIL = 0.4  # of the time limit; likewise if no sample has ended by then
# The estimate's share of one thread, and its share until it has had so much of the time limit.
_SAMPLING, _SAMPLING_EARLY, _EARLY = 0.05, 0.15, 0.05
_LEAST_TIMED, _SAMPLING_BY = 0.02, 0.5  # seconds before it may begin, and by which it does
# The attempts' shares: with the proof in reach, out of reach, and that in a search that may go on.
_ATTEMPTS, _ATTEMPTS_LAST, _ATTEMPTS_FOR_NOW = 0.04, 0.8, 0.3
_ATTEMPTS_FROM = 2.0  # seconds, if the proof is in reach
_PAYING = 2.0  # attempts at sizes pay until they have had so many times as long as when they last proved one
_BOUND_SHARE, _BOUND_SHARE_PAYING = 0.3, 0.08  # of the time of those attempts
_LOCAL, _LOCAL_BY_SIZE, _LOCAL_PAYING = 0.95, 0.7, 0.15  # of one thread's time
_LOCAL_AT_LEAST, _LOCAL_PATIENCE = 3.0, 5.0  # seconds; and times what it had spent at its last gain
_SHORTEST_TURN, _LONGEST_TURN = 0.005, 0.08  # seconds
_STINT = 0.02  # of the time so far: the length of an attempt's stint


class Runner(Protocol):
    """Threads, or a cluster."""

    @property
    def nodes(self) -> int: ...

    @property
    def threads(self) -> int:
        """That search, counting the caller's."""

    @property
    def shortest(self) -> float:
        """The seconds below which a run is mostly overhead."""

    def run(self, subtrees: list[Subtree], tend: Callable[[], float], bounded: bool) -> list[Subtree]:
        """Search these, and what the engine's first worker holds. Returns the subtrees that are left.

        `tend` is called often, and says for how many more seconds. The bounds by size cost time.
        """


class Schedule:
    """Runs in stints, between which no worker holds anything. `watch` is called often, also within them.

    It goes on from `start`. The engine's first worker holds whatever of that is open and not `waiting`.
    """

    def __init__(
        self,
        engine: AnyEngine,
        runner: Runner,
        start: SearchState,
        waiting: list[Subtree],
        checkpoint: Checkpoint | None,
        watch: Callable[["Schedule"], None],
    ) -> None:
        self._engine, self._runner, self._checkpoint, self._watch = engine, runner, checkpoint, watch
        self._kept, self._guesses = engine.worker.incumbents, engine.guesses
        self._subtrees, self._earlier = waiting, start
        self._bounds = start.lower_bounds()
        self._began = self._proving_since = time.perf_counter()
        self._limit = engine.deadline - self._began
        self._estimate = Estimate(engine, start.subtrees)
        self._proof_seconds, self._attempt_nodes, self._out_of_reach = 0.0, 0, False
        self._local_seconds, self._local_gained_at, self._turn_ended = 0.0, 0.0, self._began
        self._sizes = SizeAttempts(engine.whole_tree, runner.shortest)
        self._higher = BoundAttempts(engine.whole_tree, runner.shortest, self._kept.by_size)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @property
    def nodes(self) -> int:
        return self._earlier.nodes + self._runner.nodes

    @property
    def remaining(self) -> float:
        """The seconds that the proof seems to need still; NaN if no sample has shown that yet."""
        return self._estimate.seconds_left(self._proof_nodes, self._pace())

    def state(self) -> SearchState:
        """Its subtrees are all that is open only between stints, and with no guesses."""
        state = self._engine.state(self._subtrees, self.nodes)
        state.bounds, state.pace = self._bounds, self._pace()
        return state

    def run(self) -> SearchState:
        """Until the proof is complete, or the engine's deadline has passed."""
        self._prove()
        while self._subtrees and time.perf_counter() < self._engine.deadline:
            if self._checkpoint is not None and self._checkpoint.due_in(self.elapsed) <= 0:
                self._checkpoint.save(self.state())
            if self._sizes.seconds + self._higher.seconds < self._attempts_share() * self.elapsed:
                self._attempt()
            else:
                self._prove()
        self._drop_guesses()
        return self.state()

    @property
    def _open(self) -> Bools:
        return SearchState(self._kept.proved, bounds=self._bounds).open_sizes

    def _prove(self) -> None:
        was_out_of_reach, self._proving_since = self._out_of_reach, time.perf_counter()
        seconds = max(self._runner.shortest, 5 * _STINT * self.elapsed)
        seconds = seconds if was_out_of_reach else max(seconds, _ATTEMPTS_FROM, 2 * self.elapsed)
        end = self._begin_stint(seconds)

        def tend() -> float:
            self._sample()
            left = self._tend(end)
            return 0.0 if self._out_of_reach and not was_out_of_reach else left

        self._subtrees = self._runner.run(self._subtrees, tend, bounded=True)
        self._proof_seconds, self._proving_since = self._seconds_proving(), math.inf
        self._raise_bounds(self._least_in(self._subtrees))

    def _attempt(self) -> None:
        share = _BOUND_SHARE_PAYING if self._proving_sizes else _BOUND_SHARE
        by_size = (
            self._kept.by_size and self._higher.seconds >= share * self._sizes.seconds - self._runner.shortest
        )
        attempts, nodes, start = self._sizes if by_size else self._higher, self.nodes, time.perf_counter()
        attempt = attempts.next(self._open, self._bounds, self._kept.proved)
        end = self._begin_stint(
            max(self._runner.shortest, _STINT * self.elapsed, min(attempt.seconds, 5 * _STINT * self.elapsed))
        )
        self._engine.assume(self._below_guesses(attempt.bounds))
        attempt.subtrees = self._runner.run(attempt.subtrees, lambda: self._tend(end), bounded=False)
        self._engine.assume(self._guesses)
        seconds, self._attempt_nodes = time.perf_counter() - start, self._attempt_nodes + self.nodes - nodes
        attempt.seconds, attempts.seconds = attempt.seconds + seconds, attempts.seconds + seconds
        attempts.review(attempt)
        self._raise_bounds(np.minimum(attempt.bounds, self._least_in(attempt.subtrees)))

    def _begin_stint(self, seconds: float) -> float:
        """Returns when it ends."""
        due = math.inf if self._checkpoint is None else self._checkpoint.due_in(self.elapsed)
        self._turn_ended = time.perf_counter()  # so that the threads have work before the next turn
        return self._turn_ended + min(seconds, max(due, self._runner.shortest))

    def _least_in(self, subtrees: list[Subtree]) -> Floats:
        return SearchState(self._kept.proved, subtrees=subtrees).lower_bounds()

    @property
    def _proving_sizes(self) -> bool:
        """Whether the attempts at sizes have lately been paying."""
        return (
            self._kept.by_size
            and self._sizes.seconds < _PAYING * self._sizes.gained_at + 4 * self._runner.shortest
        )

    def _below_guesses(self, bounds: Floats) -> Floats:
        return bounds if self._guesses is None else np.minimum(bounds, self._guesses)

    def _raise_bounds(self, bounds: Floats) -> None:
        np.fmax(self._bounds, self._below_guesses(bounds), out=self._bounds)
        self._subtrees = narrowed(self._subtrees, self._open)
        if not self._subtrees:
            self._drop_guesses()
        self._estimate.saw(self._subtrees, self._proof_nodes)

    def _drop_guesses(self) -> None:
        """Where the contenders do not bear a guess out, the models above it are still to be searched."""
        if self._guesses is not None:
            wrong, tree = self._open & (self._guesses <= self._kept.proved), self._engine.whole_tree
            self._subtrees = narrowed([tree], wrong & (self._guesses < np.inf)) + self._subtrees
            self._sizes = SizeAttempts(tree, self._runner.shortest)
            self._higher = BoundAttempts(tree, self._runner.shortest, self._kept.by_size)
            self._engine.assume(None)
            self._guesses = None

    def _tend(self, end: float) -> float:
        self._improve(min(end, self._engine.deadline) - time.perf_counter())
        self._watch(self)
        return min(end, self._engine.deadline) - time.perf_counter()

    def _improve(self, most: float) -> None:
        """With the proof out of reach, the local search gets much of a thread until it stops gaining."""
        if not self._out_of_reach or (
            self._local_seconds > _LOCAL_AT_LEAST + _LOCAL_PATIENCE * self._local_gained_at
        ):
            self._engine.improve()
            return
        yielding = self._proving_sizes and self._local_seconds > EARLY_SECONDS
        share = _LOCAL_PAYING if yielding else _LOCAL_BY_SIZE if self._kept.by_size else _LOCAL
        share /= 1 + (self._runner.threads == 1)
        start, before = time.perf_counter(), self._kept.proved.copy()
        if (
            due := min((start - self._turn_ended) * share / (1 - share), _LONGEST_TURN, most)
        ) > _SHORTEST_TURN:
            self._engine.improve(due)
            self._turn_ended = time.perf_counter()
            seconds = self._turn_ended - start
            self._local_seconds += seconds
            self._proof_seconds -= seconds / self._runner.threads * (self._proving_since < math.inf)
            if (self._kept.proved < before).any():
                self._local_gained_at = self._local_seconds

    def _sample(self) -> None:
        """Give the estimate its share, and judge by it."""
        elapsed, estimate = self.elapsed, self._estimate
        if elapsed < min(max(_EARLY * self._limit, _LEAST_TIMED), _SAMPLING_BY):
            return
        early = min(_SAMPLING_EARLY * elapsed, _EARLY * self._limit) * (self._limit < math.inf)
        due = max(_SAMPLING * elapsed, early) - estimate.seconds - SECONDS_A_WORK * self._engine.start_work
        estimate.work(min(due, _LONGEST_TURN))
        used, left = elapsed / max(self._limit, elapsed), self._limit - elapsed
        leeway = 1 if self._kept.by_size else _BY_CRITERION
        tolerated = leeway * max(_TOLERATED * (1 - used) ** 2, _LEAST_TOLERATED) * left
        at_least = estimate.nodes_left(self._proof_nodes) * self._pace()
        unknown = not estimate.kept and used > leeway * _UNKNOWN_UNTIL
        self._out_of_reach = unknown or at_least > min(tolerated, DAYS)

    def _attempts_share(self) -> float:
        if not self._out_of_reach:
            return _ATTEMPTS * (self.elapsed > _ATTEMPTS_FROM)
        last = self._checkpoint is None and self._limit < math.inf
        return (_ATTEMPTS_LAST if last else _ATTEMPTS_FOR_NOW) * (1 if self._kept.by_size else 0.6)

    @property
    def _proof_nodes(self) -> int:
        return self._runner.nodes - self._attempt_nodes

    def _seconds_proving(self) -> float:
        return self._proof_seconds + max(0.0, time.perf_counter() - self._proving_since)

    def _pace(self) -> float:
        if self._seconds_proving() < _LEAST_TIMED or not self._proof_nodes:
            return self._earlier.pace
        return self._seconds_proving() / self._proof_nodes
