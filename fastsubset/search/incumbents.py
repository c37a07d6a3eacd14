"""The Python side of the lists of best models, which every engine keeps."""

import numpy as np

from ..kernels.tree.incumbents import TIE_STEPS, clear_incumbents, read_incumbents
from ..kernels.tree.state import ENTRY, Incumbents
from .problem import Problem
from .state import Models

_MOST_TIES = 50_000


def no_incumbents(problem: Problem, perfect: float) -> Incumbents:
    """With room for the models that tie with the last one wanted. A `perfect` residual norm counts as 0."""
    scoring, sizes, nbest = problem.scoring, problem.hi + 1, problem.nbest
    lists = sizes if scoring is None else 1
    slots = nbest + 4 + min((TIE_STEPS + 1) * nbest * (sizes // lists), _MOST_TIES)
    incumbents = Incumbents(
        entries=np.empty((lists, slots), ENTRY),
        sets=np.empty((lists, slots, len(problem.constraints.owner) // 64 + 1), np.int64),
        order=np.empty((lists, slots), np.int64),
        counts=np.empty(lists, np.int64),
        cutoffs=np.empty(sizes),
        proved=np.empty(sizes),
        slope=np.ones(sizes) if scoring is None else scoring.slope,
        offset=np.zeros(sizes) if scoring is None else scoring.offset,
        lock=np.empty(1, np.int64),
        by_size=scoring is None,
        logarithmic=scoring is not None and scoring.logarithmic,
        lo=problem.lo,
        nbest=nbest,
        reach=np.inf if scoring is None or problem.within is None else problem.within / scoring.unit,
        perfect=np.empty(1),
    )
    clear_incumbents(incumbents, perfect)
    return incumbents


def contenders(kept: Incumbents) -> Models:
    """Every incumbent, with ties unbroken."""
    lists, places = np.nonzero(np.arange(kept.order.shape[1]) < kept.counts[:, None])
    slots = lists, kept.order[lists, places]
    return Models(kept.sets[slots], kept.entries["size"][slots], kept.entries["rss"][slots])


def report(kept: Incumbents) -> Models:
    """The incumbents that are wanted, in order. No model may be offered after this."""
    most, words = len(kept.counts) * kept.nbest, kept.sets.shape[2]
    sets, size, rss = np.empty((most, words), np.int64), np.empty(most, np.int64), np.empty(most)
    count = read_incumbents(kept, sets, size, rss)
    return Models(sets[:count], size[:count], rss[:count])
