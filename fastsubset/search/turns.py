"""When a local search gets its turn beside the tree."""

import time
from collections.abc import Iterator

_SHARE, _SHARE_WHILE_GAINING, _MOST_SHARE = 0.02, 0.2, 0.9  # of one thread's time
_RAMP_SECONDS = 0.5  # the second doubles, triples and so on at this interval
_STILL_GAINING = 10.0  # times the time that it had spent at its last gain
_SHARE_BY_LIMIT = 5.0  # times the part of the time limit that is gone, so that a short limit leaves it time
EARLY_SECONDS = 0.05  # of its own, in which a local search usually gains the most
_SHORTEST_TURN, _LONGEST_TURN = 0.001, 0.02  # seconds


class Turns:
    """`spells` is a local search that yields, about every millisecond, whether a cutoff has fallen."""

    def __init__(self, spells: Iterator[bool], gained_at: float = 0.0) -> None:
        self._spells, self._began = spells, time.perf_counter()
        self.spent, self.gained_at = 0.0, gained_at  # seconds of its own

    def take(self, seconds: float | None, deadline: float) -> None:
        """For so long, or else for as long as it is behind its share."""
        start = now = time.perf_counter()
        end = min(start + (self._due(now, deadline) if seconds is None else seconds), deadline)
        while now < end:
            gained, now = next(self._spells), time.perf_counter()
            self.gained_at = self.spent + now - start if gained else self.gained_at
        self.spent += now - start

    def _due(self, now: float, deadline: float) -> float:
        elapsed, gaining = now - self._began, self.spent < _STILL_GAINING * self.gained_at
        share = _SHARE + _SHARE_WHILE_GAINING * (1 + elapsed / _RAMP_SECONDS) * gaining
        if self.spent < EARLY_SECONDS and now < deadline:
            share += _SHARE_BY_LIMIT * elapsed / (deadline - self._began)
        due = min(share, _MOST_SHARE) * elapsed - self.spent
        return min(due, _LONGEST_TURN) if due > _SHORTEST_TURN else 0.0
