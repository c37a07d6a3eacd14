"""Passing over models that could at best tie, and would then lose to earlier columns.

A bound cannot tell an exact tie from a narrow win, so without these rules every tied model would be fitted.
"""

import math

from ...arrays import Floats
from ..compiler.jit import cold, inline
from ..compiler.simd import count_bits, lowest_bit
from ..tolerances import TIE
from .incumbents import outranked, unbeaten_below
from .matrices import square_in
from .offer import QR_ERROR, offer
from .sets import add_lane, has, toggle, union
from .state import Search

_SAME = 2 * QR_ERROR  # effects this close are equal, and a correlation this small is none
CROWDED = (1e5 * TIE) ** 2  # below this RSS, a tie is wide enough to hold many models by chance


@cold
def break_circuits(s: Search, level: int, column: int) -> None:
    """After a column is fixed, drop those that would give a span that earlier columns give too.

    In a circuit, each column is a combination of the others, so all but any one of them span the same.
    The tie goes to the model that leaves out the last.
    """
    fixed, free = s.stack.fixed[level], s.stack.free[level]
    for k in range(len(s.inputs.circuits)):
        circuit, missing, last = s.inputs.circuits[k], 0, s.inputs.circuit_ends[k]
        for word in range(len(circuit) * has(circuit, column)):
            missing += count_bits(circuit[word] & ~fixed[word])
        for word in range(len(circuit) * (missing == 2)):
            losers = circuit[word] & free[word]
            while losers:
                loser = 64 * word + lowest_bit(losers)
                losers &= losers - 1
                if loser == last or has(fixed, last):
                    toggle(free, loser)
                    s.stack.nodes[level].behind = True


@cold
def is_orthogonal(s: Search, level: int) -> bool:
    """Whether a refreshed node's lanes are uncorrelated, as in an experiment. Their gains then add up."""
    node = s.stack.nodes[level]
    gram = square_in(s.stack.grams[level], node.width)
    if len(s.stack.swept) and s.stack.swept[level].tilted:  # the gains are then only bounds
        return False
    for i in range(node.m):
        for j in range(i):
            if not gram[i, j] * gram[i, j] <= _SAME * _SAME * gram[i, i] * gram[j, j]:
                return False
    return True


@inline
def _settle(s: Search, level: int, size: int) -> bool:
    """Offer the earliest of the best models of a size. Returns whether that leaves no other to report."""
    node, effects, descending = s.stack.nodes[level], s.scratch.vectors[0], s.scratch.vectors[1]
    rss, places, columns = node.rss_fixed, size - node["size"], s.scratch.sets[0]
    last, near = descending[places - 1], 4 * TIE * math.sqrt(node.rss_fixed)
    for k in range(places):
        rss -= descending[k] * descending[k]
        places -= descending[k] > last + _SAME
    if rss > s.incumbents.cutoffs[size]:
        return True
    if _SAME < last <= 2 * s.incumbents.perfect[0]:
        return False  # models with and without this effect may all be perfect, and so tie
    union(columns, s.stack.fixed[level], s.stack.fixed[level])
    for k in range(node.m):
        tied = abs(effects[k] - last) <= _SAME
        if not tied and abs(effects[k] * effects[k] - last * last) <= near:
            return False  # neither equal nor clearly apart
        if places > 0 if tied else effects[k] > last:
            add_lane(s, level, columns, s.stack.live[level, k])
            places -= tied
    return offer(s, columns) and outranked(s.incumbents, columns, size) >= s.incumbents.nbest - 1


@cold
def close_orthogonal(s: Search, level: int) -> None:
    """Among uncorrelated lanes, the best model of each size takes the largest effects."""
    stack, node, effects, descending = (
        s.stack,
        s.stack.nodes[level],
        s.scratch.vectors[0],
        s.scratch.vectors[1],
    )
    for k in range(node.m):
        j, place = stack.live[level, k], k
        effects[k] = abs(stack.cross[level, j]) / math.sqrt(stack.squares[level, j])
        while place and descending[place - 1] < effects[k]:
            descending[place], place = descending[place - 1], place - 1
        descending[place] = effects[k]
    for end in range(2):
        while node.lo <= node.hi and _settle(s, level, node.hi if end else node.lo):
            node.lo, node.hi = node.lo + 1 - end, node.hi - end


@cold
def crowded_cutoffs(s: Search, level: int) -> Floats:
    """The cutoffs for one node: its models must beat outright those that come before them all."""
    node, earliest, cutoffs = s.stack.nodes[level], s.scratch.sets[0], s.scratch.by_size
    union(earliest, s.stack.fixed[level], s.stack.fixed[level])
    for size in range(node["size"] + 1, node.hi + 1):
        add_lane(s, level, earliest, s.stack.live[level, size - node["size"] - 1])
        if size >= node.lo:
            cutoffs[size] = unbeaten_below(s.incumbents, earliest, size)
    return cutoffs
