"""The best models found so far, and the cutoffs that they set.

Being tied is not transitive, so a tie cannot be broken when it is met without the result depending
on the order of the search. A list instead keeps every model that could still be reported, and
`write_report` breaks the ties once, at the end. Residual norms are rounded up to a grid of TIE_STEPS
a tie, and only nbest models of one score can matter, which bounds the length of a list.
"""

import math

from ...arrays import Floats, Ints
from ..compiler.jit import cold, inline, typed_once
from ..compiler.views import exchange, views
from ..tolerances import TIE
from .sets import compare, union
from .state import Incumbents, Set

TIE_STEPS = 8
NEARLY_PERFECT = 1e-11  # the most rounding that a residual norm may hold and still count as zero


@cold
def clear(kept: Incumbents, perfect: float) -> None:
    kept.perfect[0], kept.lock[0] = perfect, 0
    for index in range(len(kept.counts)):
        kept.counts[index] = 0
        for slot in range(len(kept.order[index])):
            kept.order[index, slot] = slot
    norm = perfect + NEARLY_PERFECT
    for size in range(len(kept.cutoffs)):
        cutoff = norm * norm if size < kept.lo else math.inf
        kept.cutoffs[size] = kept.proved[size] = cutoff


@typed_once
def clear_incumbents(kept: Incumbents, perfect: float) -> None:
    """`clear`, for Python."""
    clear(views(kept), perfect)


@inline
def _lock(kept: Incumbents) -> None:
    while exchange(kept.lock, 1):
        pass


@cold
def _precedence(kept: Incumbents, index: int, one: int, other: int) -> int:
    """Negative if slot `one` wins a tie with `other`: by a smaller size, then by earlier columns."""
    sizes = kept.entries[index, one]["size"] - kept.entries[index, other]["size"]
    return int(sizes if sizes else compare(kept.sets[index, one], kept.sets[index, other]))


@cold
def _move(order: Ints, source: int, target: int) -> None:
    slot = order[source]
    for i in range(source, target):
        order[i] = order[i + 1]
    for i in range(source, target, -1):
        order[i] = order[i - 1]
    order[target] = slot


@cold
def _trim(kept: Incumbents, index: int) -> float:
    """Remove the models that can no longer be reported. Returns the score that the others must tie."""
    entries, order = kept.entries[index], kept.order[index]
    count = kept.counts[index]
    limit = entries[order[0]].score + kept.reach if kept.reach < math.inf else math.inf
    if count >= kept.nbest and entries[order[kept.nbest - 1]].score < limit:
        limit = entries[order[kept.nbest - 1]].score
    while entries[order[count - 1]].low > limit or count == len(order):  # one slot must stay unused
        count -= 1
    kept.counts[index] = count
    return float(limit)


@cold
def _insert(kept: Incumbents, index: int) -> None:
    """Give the first unused slot its place in a list, unless its model is already there."""
    entries, order = kept.entries[index], kept.order[index]
    count = kept.counts[index]
    new, place, end = order[count], 0, count
    while place < end:
        middle = (place + end) >> 1
        worse = entries[new].score > entries[order[middle]].score
        if entries[new].score == entries[order[middle]].score:
            precedence = _precedence(kept, index, new, order[middle])
            if precedence == 0:
                return
            worse = precedence > 0
        place, end = (middle + 1, end) if worse else (place, middle)
    _move(order, count, place)
    end = place + 1
    while end <= count and entries[order[end]].score == entries[new].score:
        end += 1
    if end > kept.nbest and entries[order[end - 1 - kept.nbest]].score == entries[new].score:
        _move(order, end - 1, count)  # nbest others with its score take precedence
    else:
        kept.counts[index] = count + 1


@cold
def _score(kept: Incumbents, size: int, norm: float) -> float:
    return float(
        kept.offset[size] + (2 * math.log(norm) if kept.logarithmic else kept.slope[size] * norm * norm)
    )


@cold
def _lower_cutoff(kept: Incumbents, size: int, limit: float) -> None:
    """To the greatest RSS that ties with a score, or that is perfect and so counts as zero."""
    room = limit - kept.offset[size]
    rss = math.exp(room) if kept.logarithmic else room / kept.slope[size]
    norm = max(math.sqrt(rss) if rss else kept.perfect[0] + NEARLY_PERFECT, kept.perfect[0])
    norm += TIE * (1 + 0.5 / TIE_STEPS)
    cutoff = norm * norm if rss >= 0 else -math.inf
    kept.proved[size] = min(kept.proved[size], cutoff)
    kept.cutoffs[size] = min(kept.cutoffs[size], cutoff)


@cold
def is_best(kept: Incumbents, columns: Set, size: int) -> bool:
    """Whether a model heads its list already, as most of the warm start's do when the tree meets them."""
    index = size if kept.by_size else 0
    if index >= len(kept.counts):
        return False
    _lock(kept)
    found = kept.counts[index] > 0 and compare(columns, kept.sets[index, kept.order[index, 0]]) == 0
    exchange(kept.lock, 0)
    return bool(found)


@cold
def outranked(kept: Incumbents, columns: Set, size: int) -> int:
    """How many incumbents will be reported before a model that was offered; nbest if it is not one."""
    index, own = size if kept.by_size else 0, -1
    entries, order = kept.entries[index], kept.order[index]
    _lock(kept)
    for i in range(kept.counts[index]):
        own = order[i] if compare(columns, kept.sets[index, order[i]]) == 0 else own
    count = 0 if own >= 0 else kept.nbest
    for i in range(kept.counts[index] * (own >= 0)):
        tied = entries[order[i]].low <= entries[own].score and _precedence(kept, index, order[i], own) < 0
        count += tied or entries[order[i]].score < entries[own].low
    exchange(kept.lock, 0)
    return int(count)


@cold
def unbeaten_below(kept: Incumbents, earliest: Set, size: int) -> float:
    """A size's cutoff for models that come no sooner than `earliest`, so lose a tie with any that does."""
    index, cutoff, wanted = size if kept.by_size else 0, kept.cutoffs[size], kept.nbest
    _lock(kept)
    for i in range(kept.counts[index]):
        model = kept.entries[index, kept.order[index, i]]
        if model["size"] == size and compare(kept.sets[index, kept.order[index, i]], earliest) <= 0:
            wanted -= 1
            cutoff = model.beaten if wanted == 0 and model.beaten < cutoff else cutoff
    exchange(kept.lock, 0)
    return float(cutoff)


@cold
def record(kept: Incumbents, columns: Set, size: int, rss: float, norm: float) -> None:
    """Make a model an incumbent if it is good enough. It is ranked by `norm`, which is 0 if it is perfect."""
    if norm * norm > kept.proved[size] or (norm and size < kept.lo):
        return
    step = TIE / TIE_STEPS
    steps = math.ceil(norm / step)
    index = size if kept.by_size else 0
    _lock(kept)
    slot = kept.order[index, kept.counts[index]]
    model = kept.entries[index, slot]
    model.score = _score(kept, size, steps * step)
    model.low = _score(kept, size, max(steps - TIE_STEPS, 0) * step)
    model.beaten = ((steps - 1) * step) ** 2
    model.rss, model["size"] = rss if norm else 0.0, size
    union(kept.sets[index, slot], columns, columns)
    _insert(kept, index)
    limit = _trim(kept, index)
    for k in range(index, len(kept.cutoffs)):
        if k > size and not norm and kept.offset[k] >= kept.offset[size]:  # it stops at a perfect fit
            kept.cutoffs[k] = kept.proved[k] = -math.inf
        elif k == size or not kept.by_size:
            _lower_cutoff(kept, k, limit)
    exchange(kept.lock, 0)


@cold
def _break_tie(kept: Incumbents, index: int, place: int) -> None:
    """Among the models tied for a place, give it to the one with precedence."""
    entries, order = kept.entries[index], kept.order[index]
    best, winner = entries[order[place]].score, place
    for i in range(place + 1, kept.counts[index]):
        if entries[order[i]].low <= best:
            winner = i if _precedence(kept, index, order[i], order[winner]) < 0 else winner
        elif entries[order[i]]["size"] == entries[order[place]]["size"]:
            break
    _move(order, winner, place)


@cold
def write_report(kept: Incumbents, sets: Ints, sizes: Ints, rss: Floats) -> int:
    """Copy out the nbest of each list, up to the first list with a perfect fit. Returns how many."""
    row = 0
    for index in range(len(kept.counts)):
        count = kept.counts[index] if kept.counts[index] < kept.nbest else kept.nbest
        for place in range(count):
            _break_tie(kept, index, place)
            slot = kept.order[index, place]
            union(sets[row], kept.sets[index, slot], kept.sets[index, slot])
            sizes[row], rss[row] = kept.entries[index, slot]["size"], kept.entries[index, slot].rss
            row += 1
        if count and not rss[row - count]:
            break
    return row


@typed_once
def read_incumbents(kept: Incumbents, sets: Ints, sizes: Ints, rss: Floats) -> int:
    """`write_report`, for Python."""
    return write_report(views(kept), views(sets), views(sizes), views(rss))
