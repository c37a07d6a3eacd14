"""One fold's work: search its training factor, and measure the models on its test factor."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.effort import Effort
from ..core.factor import Factor
from ..core.fit import Fit
from ..core.request import Found, Request
from ..core.search import exact_search
from ..subsets.verbs import greedy
from .folds import Fold


class Score(NamedTuple):
    mse: Floats  # by size
    weight: float  # of the test rows


def search(request: Request, method: str, effort: Effort) -> Found:
    """The best model of each size, by any method."""
    return exact_search(request, effort) if method == "exhaustive" else greedy(request, method)


def score_fold(request: Request, method: str, sizes: Ints, fold: Fold, effort: Effort) -> Score:
    """Repeat on a fold the request that was made of all rows.

    At a size that the fold does not reach, its largest smaller model is tested, so that every size is
    judged on the same rows.
    """
    for lo in (request.lo, 0):
        found = search(request._replace(factor=fold.train, lo=lo), method, effort)
        models = found.columns(fold.train.p)
        reached = _sizes_on_all_rows(request.factor, models, found.size)
        if (reached <= sizes[0]).any():
            break
    order = np.lexsort((-found.rss, reached))
    chosen = order[(reached[order].searchsorted(sizes, side="right") - 1).clip(0)]
    return Score(_test_errors(fold, models, found.size)[chosen], fold.test.weight)


def _sizes_on_all_rows(whole: Factor, models: Bools, ranks: Ints) -> Ints:
    """A term that lacks a level in the fold must not earn a good score for a size that cannot hold it."""
    sizes = ranks.copy()
    for row in np.flatnonzero(models.sum(axis=1) > ranks):
        sizes[row] = Fit(whole, np.flatnonzero(models[row]).tolist()).rank
    return sizes


def _test_errors(fold: Fold, models: Bools, ranks: Ints) -> Floats:
    """Each model's mean squared error: the test residuals' variance, plus their mean squared."""
    train, test = fold
    width = train.p + 1
    residual = np.column_stack([-_slopes(train, models, ranks), np.ones(len(models))])
    centred = (residual * test.scale[:width]) @ test.r[:, :width].T
    mean = residual @ (test.mean - train.mean)[:width]
    errors: Floats = (centred**2).sum(axis=1) / test.weight + mean**2
    return errors


def _slopes(factor: Factor, models: Bools, ranks: Ints) -> Floats:
    """One row a model. In a run of nested models, each is a leading part of the last, so one fit serves all.

    A model with aliased columns is fitted afresh, so that the later ones are the aliased, as in `lm`.
    """
    slopes, fit = np.zeros(models.shape), Fit(factor)
    aliased = models.sum(axis=1) > ranks
    breaks = (models[:-1] > models[1:]).any(axis=1) | aliased[1:]
    for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(models)]):
        run, fit = models[start:stop], Fit(factor) if aliased[start] else fit
        fit.change(drop=(fit.held > run[0]).nonzero()[0].tolist())
        entering = np.concatenate([run[:1] > fit.held, run[1:] > run[:-1]]).nonzero()[1]
        pivots = fit.change(add=entering.tolist()).pivots
        slopes[start:stop, pivots] = (run[:, pivots] * fit.effects()) @ fit.inverse_triangle().T
    return slopes
