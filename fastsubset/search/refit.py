"""The coefficients of the models that a search found, and their errors on its rows or on others."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..core.constraints import pack
from ..core.fit import Fit
from ..core.qr import QR
from .glm_worker import GlmWorker
from .problem import Problem, Sample

# Where separation makes a prediction certain, it is scored at this distance from the null model's, on the
# scale of the link. Otherwise one test row could rule out every model with some strong term.
_CERTAIN = float(np.log(1e5))


class Slopes(NamedTuple):
    """Of several models, in the data's units, and shrunken if their problem has a ridge."""

    columns: Ints  # those that some model holds
    values: Floats  # by model, and by place in `columns`; zero if absent or aliased
    mean: Floats  # of those columns and then the response, in the rows that were fitted

    @classmethod
    def of(cls, problem: Problem, models: Bools, ranks: Ints) -> Slopes:
        columns = np.flatnonzero(models.any(axis=0))
        qr = problem.factor(columns)
        return cls(columns, _slopes(qr, models[:, columns], ranks), qr.mean[: qr.p + 1])

    def squared_errors(self, rows: QR) -> Floats:
        """Each model's weighted sum over some rows: about the residuals' mean, and of that mean."""
        qr, width = rows if len(self.columns) == rows.p else rows.select(self.columns), len(self.mean)
        residual = np.column_stack([-self.values, np.ones(len(self.values))])
        centred = (residual * qr.scale[:width]) @ qr.r[:, :width].T
        errors: Floats = (centred**2).sum(axis=1) + qr.weight * (
            residual @ (qr.mean[:width] - self.mean)
        ) ** 2
        return errors


def mean_errors(problem: Problem, models: Bools, ranks: Ints, rows: Sample) -> Floats:
    """Each model's mean squared error or mean deviance on other rows, once it is fitted to the problem's."""
    if problem.glm is None or rows.glm is None:
        return Slopes.of(problem, models, ranks).squared_errors(rows.qr) / rows.qr.weight
    worker, other, deviances = GlmWorker.of(replace(problem, lo=0)), rows.glm, []
    for model in pack(models):
        columns, fit = worker.maximum(model)
        eta = fit.predictor(other.x[:, columns])
        eta = np.where(np.isinf(eta), problem.glm.null[1] + np.copysign(_CERTAIN, eta), eta)
        eta += 0 if other.offset is None else other.offset
        deviances.append(other.family.deviance(other.y, eta, other.weights))
    return np.array([deviance / rows.qr.weight for deviance in deviances])


def _slopes(qr: QR, models: Bools, ranks: Ints) -> Floats:
    """One row a model. In a run of nested models, each is a leading part of the last, so one fit serves all.

    A model with aliased columns is fitted afresh, so that the later ones are the aliased, as in `lm`.
    """
    slopes, fit = np.zeros(models.shape), Fit(qr)
    aliased = models.sum(axis=1) > ranks
    breaks = (models[:-1] > models[1:]).any(axis=1) | aliased[1:]
    for start, stop in pairwise(sorted({0, *(np.flatnonzero(breaks) + 1).tolist(), len(models)})):
        run, fit = models[start:stop], Fit(qr) if aliased[start] else fit
        fit.change(drop=(fit.held > run[0]).nonzero()[0].tolist())
        entering = np.concatenate([run[:1] > fit.held, run[1:] > run[:-1]]).nonzero()[1]
        pivots = fit.change(add=entering.tolist()).pivots
        slopes[start:stop, pivots] = (run[:, pivots] * fit.effects()) @ fit.inverse_triangle().T
    return slopes
