"""What a verb that repeats a search says when some of the searches prove nothing."""

import numpy as np

from ..arrays import Bools
from ..errors import warn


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
