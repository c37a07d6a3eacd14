"""Searches of the whole tree that are easier than the proof, and each settle a part of it.

One kind proves a few sizes. The other lowers every cutoff, and if it ends, those cutoffs are lower bounds.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..search.state import Subtree

_FIRST_STEP, _LONGEST_STEP = 0.1, 0.5  # of the gap between the bound and the cutoff
_QUICK, _OVERDUE = 1.5, 4.0  # times the seconds of the attempt before


@dataclass(eq=False)
class Attempt:
    """Once no subtree is left, no model that is not a contender has an RSS below `bounds`."""

    subtrees: list[Subtree]
    bounds: Floats  # by size; infinite for a size that it proves
    seconds: float = 0.0


class Ladder:
    """Attempts that each go a step further. The step grows while they are quick, and shrinks if not."""

    def __init__(self, step: float, shortest: float) -> None:
        self.step, self._seconds = step, shortest

    def keeps(self, attempt: Attempt, least_step: float) -> bool:
        """After some work on an attempt: whether to go on with it."""
        if not attempt.subtrees:
            self.step *= 2 if attempt.seconds < _QUICK * self._seconds else 0.75
            self._seconds = max(self._seconds, attempt.seconds)
        elif attempt.seconds > _OVERDUE * self._seconds and self.step > least_step:
            self.step, self._seconds = self.step / 4, _QUICK * self._seconds
        else:
            return True
        self.step = max(self.step, least_step)
        return False


class SizeAttempts:
    """The easiest sizes are next to those that are proved, or where the RSS stops falling steeply.

    The attempt that has had the least time goes on, so sizes are proved in order of ease.
    """

    def __init__(self, whole_tree: Subtree, shortest: float) -> None:
        self.seconds = 0.0
        self._tree = whole_tree
        self._ladders = {direction: Ladder(1, shortest / _OVERDUE) for direction in (1, -1)}
        self._attempts: dict[tuple[int, int], Attempt] = {}  # by first size, and direction or else 0

    def next(self, is_open: Bools, bounds: Floats, cutoffs: Floats) -> Attempt:
        edges = np.flatnonzero(np.diff(is_open, prepend=False, append=False)).tolist()
        attempts, falls = {}, -np.diff(np.log(cutoffs.clip(1e-300, 1)))
        for lo, end in zip(edges[::2], edges[1::2], strict=True):
            starts = [(lo, 1), (end - 1, -1)][: end - lo]
            if end - lo > 2:
                starts.append((lo + 1 + int((falls[lo : end - 2] - 2 * falls[lo + 1 : end - 1]).argmax()), 0))
            for size, direction in starts:
                last = size + direction * (int(self._ladders[direction].step) - 1) if direction else size
                first, last = max(lo, min(size, last)), min(end - 1, max(size, last))
                attempts[size, direction] = self._attempts.get((size, direction)) or self._of(first, last)
        self._attempts = attempts
        return min(attempts.values(), key=lambda attempt: attempt.seconds)

    def review(self, attempt: Attempt) -> None:
        size, direction = next(key for key, known in self._attempts.items() if known is attempt)
        if not (self._ladders[direction].keeps(attempt, 1) if direction else attempt.subtrees):
            del self._attempts[size, direction]

    def _of(self, lo: int, hi: int) -> Attempt:
        bounds = np.full(self._tree.hi + 1, -np.inf)
        bounds[lo : hi + 1] = np.inf
        return Attempt([self._tree._replace(lo=lo, hi=hi)], bounds)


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
        if not self._ladder.keeps(attempt, 0):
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
