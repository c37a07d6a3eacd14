"""How a verb that repeats a search copes when some of the searches prove nothing, and what it says."""

import math

import numpy as np

from ..arrays import Bools, Ints
from ..errors import warn
from ..run.executor import Executor
from ..search.problem import Problem


def fallback(problem: Problem, executor: Executor) -> Ints | None:
    """The forced model, as a hint, so that a search which is stopped at once still has a model."""
    return None if executor.seconds == math.inf else problem.constraints.packed[:1]


def warn_if_stopped(finished: Bools) -> None:
    """`finished` says, for each search, whether it ended within the time limit."""
    if not finished.all():
        warn(f"The time limit ended {_stopped(finished)}, which gave the best models that they had found.")


def caveat(method: str, finished: Bools) -> str:
    """To end a result's heading. Empty if every search is proved."""
    if method != "exhaustive":
        return f" ({method} search, not proved)"
    return "" if finished.all() else f" (not proved: the time limit ended {_stopped(finished)})"


def _stopped(finished: Bools) -> str:
    return f"{np.count_nonzero(~finished):,} of {len(finished):,} searches"
