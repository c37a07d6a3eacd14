"""Cuts a subtree that has too many free columns for a node's matrices.

The columns are put in groups. A model that adds t terms lies within some t groups, so the choices of t groups
cover the subtree.
"""

import math
import operator
from functools import reduce
from itertools import combinations

import numpy as np

from ..arrays import Bools
from ..core.constraints import pack, unpack
from ..core.fit import rank_and_rss
from .problem import Problem
from .state import Subtree

_MOST_CHOICES = 5000


def cut(problem: Problem, subtree: Subtree, width: int, most: int) -> list[Subtree]:
    """Into the choices that hold the first group, and the rest; or if those are too many, on one term.

    A choice has about `width` columns, and with its margins no more than `most`.
    """
    constraints = problem.constraints
    fixed, free = (unpack(np.frombuffer(some, np.int64), problem.qr.p) for some in subtree[:2])
    added, terms = subtree.hi - rank_and_rss(problem.qr, np.flatnonzero(fixed))[0], free[constraints.firsts]
    if added <= 0:
        return [subtree._replace(free=bytes(len(subtree.free)))]

    def packed(chosen: Bools) -> bytes:
        return pack(chosen[constraints.owner]).tobytes()

    def without(chosen: Bools) -> Subtree:
        return subtree._replace(free=packed(terms & ~constraints.with_dependants(chosen)))

    widths = constraints.widths * terms
    run = (np.cumsum(widths) - 1) // max(1, width // added)
    numbers = np.unique(run[terms])
    if math.comb(len(numbers) - 1, added - 1) <= _MOST_CHOICES:
        groups = [constraints.with_margins(terms & (run == number)) & terms for number in numbers]
        if sum(sorted(widths[group].sum() for group in groups)[-added:]) <= most:
            first, *others = (int.from_bytes(packed(group)) for group in groups)
            choices = (reduce(operator.or_, some, first) for some in combinations(others, added - 1))
            pieces = [subtree._replace(free=choice.to_bytes(len(subtree.free))) for choice in choices]
            return [without(terms & (run == numbers[0])), *reversed(pieces)]
    widest = np.arange(len(terms)) == widths.argmax()
    held = constraints.with_margins(widest) | fixed[constraints.firsts]
    return [
        without(widest),
        subtree._replace(fixed=packed(held), free=packed(terms & ~held & ~constraints.barred(held))),
    ]
