"""How far a search has come. One record is its result, and what goes to and from a cluster's workers.

Sums of squares here are shares of the TSS.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints


class Subtree(NamedTuple):
    """The models of sizes lo to hi that hold the fixed columns and some of the free ones."""

    fixed: bytes  # packed
    free: bytes
    lo: int
    hi: int
    bound: float = 0.0  # none of them has a smaller RSS
    bounds: Floats | None = None  # likewise by size, if that has been worked out

    @property
    def fixed_count(self) -> int:
        return int.from_bytes(self.fixed).bit_count()

    @property
    def free_count(self) -> int:
        return int.from_bytes(self.free).bit_count()


class Models(NamedTuple):
    sets: Ints  # packed, one row a model
    size: Ints
    rss: Floats  # exactly 0 for a perfect fit


NO_MODELS = Models(np.zeros((0, 0), np.int64), np.zeros(0, np.int64), np.zeros(0))
_NO_BOUNDS = np.zeros(0)


@dataclass(slots=True)
class SearchState:
    """Every model that belongs in the result is a contender, or is in an open subtree."""

    cutoffs: Floats  # by size: the contenders prove that no model with a greater RSS is wanted
    contenders: Models = NO_MODELS  # the best so far, with ties unbroken; needed only to go on
    incumbents: Models = NO_MODELS  # once the search has ended: those that are reported, in order
    subtrees: Sequence[Subtree] = ()  # still open
    bounds: Floats = field(default_factory=_NO_BOUNDS.view)  # by size, or none: see `lower_bounds`
    nodes: int = 0  # visited
    pace: float = math.nan  # seconds a node

    @property
    def open_sizes(self) -> Bools:
        """By `bounds`: the sizes at which a wanted model may have yet to be found."""
        is_open: Bools = (self.bounds <= self.cutoffs) & (self.bounds < np.inf)
        return is_open

    def lower_bounds(self) -> Floats:
        """By size: an RSS that no model in an open subtree can beat, unless it is a contender."""
        least = np.full(len(self.cutoffs), np.inf)
        for subtree in self.subtrees:
            sizes = slice(subtree.lo, subtree.hi + 1)
            own = subtree.bound if subtree.bounds is None else subtree.bounds[sizes].clip(subtree.bound)
            least[sizes] = np.minimum(least[sizes], own)
        return np.maximum(least, self.bounds) if len(self.bounds) else least
