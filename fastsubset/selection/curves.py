"""The searches of a cross-validation: at each ridge, one of all the rows and one of each fold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import unpack
from ..errors import InputError
from ..run.executor import Executor
from ..search.problem import Problem
from ..search.refit import mean_errors
from ..search.state import Models, SearchState
from .folds import Fold
from .proof import fallback


class Curve(NamedTuple):
    """The search of all rows, at one ridge."""

    problem: Problem  # with only the sizes that every fold allows
    asked: int  # the largest size that all the rows would allow
    found: Models
    finished: bool

    @classmethod
    def of(cls, asked: Problem, problem: Problem, executor: Executor) -> Curve:
        state = executor.solve(problem, hints=fallback(problem, executor))
        if not len(state.incumbents.size) and problem.constraints.ruled:
            raise problem.no_model()
        if not len(state.incumbents.size):
            raise InputError(
                f"The search found no model of a size from {problem.lo} to {problem.hi}.", problem.note
            )
        return cls(problem, asked.hi, state.incumbents, not state.subtrees)


class Score(NamedTuple):
    errors: Floats  # the mean over the test rows, by ridge and then by size
    weight: float  # of those rows
    finished: list[bool]  # whether each search ended within the time limit


def score_fold(curves: Sequence[Curve], fold: Fold, executor: Executor) -> Score:
    """Repeat on a fold each problem that was posed on all rows.

    The largest ridge is the easiest, and each one's models are the first that the next tries.
    """
    errors, finished, hints = list[Floats](), list[bool](), fallback(curves[0].problem, executor)
    for curve in reversed(curves):
        own, state = _score(curve, fold, executor, hints)
        errors, hints = [own, *errors], state.incumbents.sets
        finished.append(not state.subtrees)
    return Score(np.concatenate(errors), fold.test.qr.weight, finished)


def _score(curve: Curve, fold: Fold, executor: Executor, hints: Ints | None) -> tuple[Floats, SearchState]:
    """All sizes are judged on the same rows: one that the fold does not reach gets its next smaller model."""
    sizes = curve.found.size
    for lo in (curve.problem.lo, 0):
        state = executor.solve(problem := curve.problem.on(fold.train, lo), hints=hints)
        sets, ranks, rss = state.incumbents
        models = unpack(sets, problem.qr.p)
        reached = _sizes_on_all_rows(curve.problem, models, ranks)
        if (reached <= sizes[0]).any():
            break
    if not len(sets):
        raise problem.no_model(" of a fold")
    order = np.lexsort((-rss, reached))
    chosen = order[(reached[order].searchsorted(sizes, side="right") - 1).clip(0)]
    return mean_errors(problem, models, ranks, fold.test)[chosen], state


def _sizes_on_all_rows(whole: Problem, models: Bools, ranks: Ints) -> Ints:
    """A term that lacks a level in the fold must not earn a good score for a size that cannot hold it."""
    sizes = ranks.copy()
    for row in np.flatnonzero(models.sum(axis=1) > ranks):
        sizes[row] = whole.rank(np.flatnonzero(models[row]).tolist())
    return sizes
