"""Searches of the whole tree that are easier than the proof, and each settle a part of it.

One kind proves a few sizes. The other lowers every cutoff, and if it ends, those cutoffs are lower bounds.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..search.state import Subtree

_FIRST_STEP, _LONGEST_STEP = 0.1, 0.5  # of the gap between the bound and the cutoff
_QUICK, _OVERDUE = 1.5, 3.0  # times the seconds of the longest attempt that has ended
_ELBOW = 2.0  # a size must gain so many times what the next one does


@dataclass(eq=False)
class Attempt:
    """A model with an RSS below `bounds` is a contender, or is in one of the subtrees."""

    subtrees: list[Subtree]
    bounds: Floats  # by size; infinite for a size that it is to prove
    seconds: float = 0.0


@dataclass
class Ladder:
    """Attempts that each go a step further. The step grows while they are quick, and shrinks if not."""

    step: float
    seconds: float

    def is_overdue(self, attempt: Attempt) -> bool:
        """Learns from the work on an attempt so far."""
        if not attempt.subtrees:
            self.step *= 2 if attempt.seconds < _QUICK * self.seconds else 1
            self.seconds = max(self.seconds, attempt.seconds)
        elif attempt.seconds > _OVERDUE * self.seconds:
            self.step, self.seconds = self.step / 3, _QUICK * self.seconds
            return True
        return False


class SizeAttempts:
    """The easiest sizes are next to those that are proved, or where the RSS stops falling steeply.

    The attempt that has had the least time goes on, so sizes are proved in order of ease. Neighbouring sizes
    share most of their trees, so an attempt takes several where it can.
    """

    def __init__(self, whole_tree: Subtree, shortest: float) -> None:
        self.seconds = self.gained_at = 0.0  # of its own time
        self._tree = whole_tree
        self._ladders = {1: Ladder(1, shortest / 2), -1: Ladder(1 + whole_tree.hi / 32, shortest)}
        self._attempts: dict[tuple[int, int], Attempt] = {}  # by first size, and direction or else 0

    def next(self, is_open: Bools, bounds: Floats, cutoffs: Floats) -> Attempt:
        edges = np.flatnonzero(np.diff(is_open, prepend=False, append=False)).tolist()
        attempts, gains = {}, -np.diff(np.log(cutoffs.clip(1e-300, 1)))
        for lo, end in zip(edges[::2], edges[1::2], strict=True):
            starts, elbows = (
                [(lo, 1), (end - 1, -1)][: end - lo],
                gains[lo : end - 2] - _ELBOW * gains[lo + 1 : end - 1],
            )
            if elbows.max(initial=0) > 0 and gains[lo : end - 1].min() > 0:
                starts.append((lo + 1 + int(elbows.argmax()), 0))
            for size, direction in starts:
                known = self._attempts.get((size, direction))
                attempts[size, direction] = known or self._within(
                    Attempt([self._tree], bounds), size, direction, is_open
                )
        self._attempts = attempts
        return min(attempts.values(), key=lambda attempt: attempt.seconds)

    def review(self, attempt: Attempt) -> None:
        size, direction = next(key for key, known in self._attempts.items() if known is attempt)
        if direction and self._ladders[direction].is_overdue(attempt):
            self._attempts[size, direction] = self._within(attempt, size, direction, attempt.bounds > 0)
        if not attempt.subtrees:
            self.gained_at = self.seconds
            del self._attempts[size, direction]

    def _within(self, attempt: Attempt, size: int, direction: int, allowed: Bools) -> Attempt:
        """Cut down to a step's worth of sizes."""
        ladder = self._ladders[direction or 1]
        ladder.step = min(max(ladder.step, 1), len(allowed))
        ahead = (np.arange(len(allowed)) - size) * (direction or 1)
        sizes = allowed & (ahead >= 0) & (ahead <= (ladder.step - 1 if direction else 0))
        return Attempt(narrowed(attempt.subtrees, sizes), np.where(sizes, np.inf, -np.inf), attempt.seconds)


class BoundAttempts:
    """Each closes a share of the gap: of every size's own, or under a criterion of the widest."""

    def __init__(self, whole_tree: Subtree, shortest: float, by_size: bool) -> None:
        self.seconds = 0.0
        self._tree, self._by_size = whole_tree, by_size
        self._ladder = Ladder(_FIRST_STEP, shortest)
        self._attempt: Attempt | None = None

    def next(self, is_open: Bools, bounds: Floats, cutoffs: Floats) -> Attempt:
        if self._attempt is None:
            self._ladder.step = min(self._ladder.step, _LONGEST_STEP)
            sizes, higher = np.flatnonzero(is_open & (cutoffs < np.inf)), np.full(len(bounds), -np.inf)
            gaps = 1 - bounds[sizes] / cutoffs[sizes]
            gaps = gaps if self._by_size else gaps.max(initial=0)
            higher[sizes] = cutoffs[sizes] * (1 - (1 - self._ladder.step) * gaps)
            self._attempt = Attempt(narrowed([self._tree], higher > bounds), higher)
        return self._attempt

    def review(self, attempt: Attempt) -> None:
        if self._ladder.is_overdue(attempt) or not attempt.subtrees:
            self._attempt = None


def narrowed(subtrees: list[Subtree], is_open: Bools) -> list[Subtree]:
    """With each window cut down to its first and last open size."""
    sizes = np.flatnonzero(is_open)
    above, below = sizes.searchsorted(np.arange(len(is_open))).tolist(), is_open.cumsum().tolist()
    return [
        tree._replace(lo=int(sizes[above[tree.lo]]), hi=int(sizes[below[tree.hi] - 1]))
        for tree in subtrees
        if above[tree.lo] < below[tree.hi]
    ]
