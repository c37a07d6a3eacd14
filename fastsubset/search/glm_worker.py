"""The Python side of the kernels for logistic and Poisson models: their arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..core.likelihood import Maximum, maximise
from ..errors import InputError
from ..kernels.compiler.simd import VECTOR
from ..kernels.glm.search import advance
from ..kernels.glm.signs import link_signs
from ..kernels.glm.state import (
    ANCHOR,
    AT_DEPTH,
    BINARY,
    BINOMIAL,
    BLOCK,
    FIT,
    PLACE,
    POISSON,
    Anchors,
    Fit,
    GlmSearch,
    Rows,
)
from ..kernels.memory import empty, padded
from ..kernels.qr.tableau import SURELY_REAL, SURELY_ROUNDING
from ..kernels.tolerances import ROUNDING
from ..kernels.tree.incumbents import clear_incumbents
from ..kernels.tree.state import EPS, Incumbents, Inputs
from .incumbents import no_incumbents
from .problem import Problem
from .state import NO_MODELS, Subtree
from .worker import TreeWorker, tree_inputs

MOST_COLUMNS = 256  # of an anchor; a wider node goes without
ANCHOR_BYTES = 2**28  # for each thread, unless one anchor needs more
_MOST_ANCHORS, _MOST_DEPENDENCIES = 24, 32
_BLUR = 1e-9
_LEFT_OVER = 1000  # times `faint`: what a fit may leave of a deviance whose limit is zero
RENT = 2.0  # see GlmSearch


class GlmWorker(TreeWorker):
    """A `Worker`. It keeps its open nodes as a `TreeWorker` does, but has its own bounds and fits."""

    def __init__(self, problem: Problem, rows: Rows, inputs: Inputs, incumbents: Incumbents) -> None:
        constraints = problem.constraints
        levels = 2 + (constraints.count if len(rows.reduced) else min(problem.hi, constraints.count))
        super().__init__(inputs, incumbents, 0, levels)
        self._problem, self.rows = problem, rows
        p, words = inputs.p, len(inputs.forced)
        searched = min(len(constraints.forced_positions) + constraints.free_count, MOST_COLUMNS)
        self.glm = GlmSearch(
            tree=self.search,
            rows=rows,
            fit=_fit(max(searched + 1, problem.hi) + 1, len(rows.offset)),
            anchors=_anchors(searched, p, len(rows.offset)),
            places=np.zeros(levels, PLACE),
            present=np.empty((levels, words), np.int64),
            open_lanes=np.empty((levels, searched // 64 + 1), np.int64),
            costs=np.empty(padded(searched)),
            basis=np.empty((problem.hi + 1, rows.reduced.shape[1])),
            basis_doubt=np.empty(problem.hi + 1),
            guess=np.zeros(p + 1),
            worth=(problem.qr.r[:, p] @ problem.qr.r[:, :p]) ** 2,
            tally=np.empty(constraints.count),
            single=(constraints.lone & ~constraints.forced)[constraints.owner],
            members=np.empty((2, p + 1), np.int64),
            candidate=np.empty(words, np.int64),
            rent=RENT,
        )
        if len(constraints.signs):
            link_signs(self.glm)

    @classmethod
    def of(cls, problem: Problem, lanes: int = 0, circuits: Sequence[Sequence[int]] = ()) -> GlmWorker:
        """The first of a search, with no incumbents. It needs no `lanes`."""
        rows = _rows(problem)
        incumbents = no_incumbents(problem, math.sqrt((rows.perfect + _LEFT_OVER * rows.faint) / rows.unit))
        return cls(problem, rows, tree_inputs(problem, circuits), incumbents)

    def colleague(self) -> GlmWorker:
        return GlmWorker(self._problem, self.rows, self.inputs, self.incumbents)

    def advance(self, work: int) -> bool:
        self._run(work, NO_MODELS.sets)
        return self.held > 0

    def give_up(self, count: int, bounded: bool = False) -> list[Subtree]:
        """A node's bound is already the best that is known."""
        return super().give_up(count)

    def offer(self, sets: Ints) -> None:
        self._run(0, sets)

    def linearise(self, model: Ints) -> tuple[float, Floats, Floats, Floats]:
        """Near a model's fit: the deviance, and by row eta less the offset, the residuals and the weights."""
        advance(self.glm, 0, NO_MODELS.sets, model[None])
        fit, rows = self.glm.fit, self.rows.weights > 0
        return (
            fit.state["deviance"][0],
            (fit.eta - self.rows.offset)[rows],
            fit.residuals[rows],
            fit.weights[rows],
        )

    def maximum(self, model: Ints) -> tuple[Ints, Maximum]:
        """An allowed model's independent columns, and their fit. This forgets the incumbents."""
        qr, glm, fit = self._problem.qr, self._problem.glm, self.glm.fit
        assert glm is not None
        clear_incumbents(self.incumbents, self.incumbents.perfect[0])
        self.offer(model[None])
        count, real = fit.state["count"][0], slice(len(glm.y))
        columns, eta = fit.which[qr.intercept : count].copy(), fit.eta[real] + fit.change[real]
        if not fit.inverse_pivots[:count].all():  # it is separated, and the kernels keep no direction
            start = np.where(fit.weights[real] > 0, eta, np.copysign(np.inf, eta))
            rows = glm.x[:, columns], glm.y, glm.weights, glm.offset
            return columns, maximise(glm.family, *rows, qr.intercept, start, qr.precision[columns])
        coef = fit.coef[:count] + fit.step[:count] @ fit.mixture[:count, :count]
        level, slopes = coef[: qr.intercept].sum() * self.rows.one, coef[qr.intercept :] / qr.scale[columns]
        deviance = float(fit.state["deviance"][0])
        return columns, Maximum(deviance, eta, glm.centre[columns], np.append(level, slopes), None)

    def _run(self, work: int, sets: Ints) -> None:
        advance(self.glm, work, sets, NO_MODELS.sets)
        if self.glm.fit.state["failed"]:
            raise InputError(
                "Newton's method did not converge for one of the models, so the search can prove nothing."
                " Look for extreme values in the predictors, the weights and the offset."
            )


def _rows(problem: Problem) -> Rows:
    """Each column is centred, and scaled as in the QR factor."""
    qr, glm = problem.qr, problem.glm
    assert glm is not None
    n, p, length = len(glm.y), qr.p, padded(len(glm.y))
    x, (successes, failures, weights, offset) = empty(p + 1, length), np.zeros((4, length))
    np.subtract(glm.x.T, glm.centre[:, None], out=x[:p, :n])
    x[:p, :n] *= (qr.r[:, :p].any(axis=0) / qr.scale[:p])[:, None]
    x[p, :n], x[:, n:] = 1 / math.sqrt(qr.weight), 0.0
    weights[:n], offset[:n] = (
        1.0 if glm.weights is None else glm.weights,
        0.0 if glm.offset is None else glm.offset,
    )
    poisson = glm.family.name == "poisson"
    successes[:n], failures[:n] = weights[:n] * glm.y, 1.0 if poisson else weights[:n] * (1 - glm.y)
    family = POISSON if poisson else BINOMIAL if ((glm.y > 0) & (glm.y < 1)).any() else BINARY
    return Rows(
        x=x,
        successes=successes,
        failures=failures,
        weights=weights,
        offset=offset,
        noise=np.append(qr.noise[:p] * SURELY_ROUNDING, EPS),
        centre=np.append(np.abs(glm.centre) * math.sqrt(qr.weight) * ROUNDING / (qr.scale * qr.noise)[:p], 1),
        reduced=np.zeros((0, 0)) if _is_well_conditioned(problem) else _by_column(qr.r[:, :p]),
        terms=problem.constraints.terms,
        family=family,
        intercept=qr.intercept,
        one=float(x[p, 0]),
        level=glm.null[1] * math.sqrt(qr.weight),
        unit=problem.unit,
        perfect=glm.perfect,
        faint=1e-15 * min(problem.unit, 1000.0),
        blur=_BLUR + 64 * EPS * math.sqrt(successes.max() * n / problem.unit),
        counted=float(successes.sum()) if poisson else qr.weight,
    )


def _is_well_conditioned(problem: Problem) -> bool:
    """Whether every set of the columns has full rank, however that is judged."""
    qr, constraints = problem.qr, problem.constraints
    columns = np.flatnonzero(constraints.forced_columns | constraints.free_columns)
    if not 0 < len(columns) <= min(len(qr.r), 4 * MOST_COLUMNS):
        return not len(columns)
    least = np.linalg.svd(qr.r[:, columns], compute_uv=False)[-1]
    return bool(least > SURELY_REAL * np.linalg.norm((qr.noise + qr.storage)[columns]))


def _by_column(r: Floats) -> Floats:
    columns = np.zeros((r.shape[1], padded(len(r))))
    columns[:, : len(r)] = r.T
    return columns


def _fit(columns: int, length: int) -> Fit:
    width = padded(columns + 1)
    squares, short, long = empty(3, columns + 2, width), np.zeros((7, width)), empty(8, length)
    return Fit(
        state=np.zeros(1, FIT),
        which=np.empty(columns, np.int64),
        columns=empty(columns, length),
        mixture=squares[0],
        kind=np.empty(columns, np.int64),
        worn=np.empty(columns, np.bool_),
        coef=short[0],
        gram=squares[1],
        factor=squares[2],
        inverse_pivots=short[1],
        gradient=short[2],
        step=short[3],
        spare=short[4:],
        eta=long[0],
        change=long[1],
        residuals=long[2],
        weights=long[3],
        per_success=long[4],
        per_failure=long[5],
        scratch=long[6:],
        panel=empty(3, BLOCK),
        block=empty(columns, VECTOR),
    )


def _anchors(lanes: int, p: int, length: int) -> Anchors:
    width, most = padded(lanes + 2), min(lanes, _MOST_DEPENDENCIES)
    slots = max(1, min(_MOST_ANCHORS, lanes, ANCHOR_BYTES // (4 * (lanes + 4) * (length + 16 * width))))
    return Anchors(
        heads=np.zeros(slots, ANCHOR),
        lane=np.empty((slots, p), np.int64),
        column=np.empty((slots, lanes), np.int64),
        untracked=np.empty((slots, width)),
        worth=np.empty((slots, width)),
        which=np.empty((slots, lanes + 1), np.int64),
        coef=np.empty((slots, width)),
        paths=empty(slots, lanes, width),
        shifts=empty(slots, lanes, padded(length // 2)).view(np.float32),
        peak=np.empty((slots, lanes)),
        per_mean=empty(slots, 2, length),
        inverse=empty(slots, lanes, width),
        dependencies=empty(slots, most + 1, most + 1, width),
        tangled=np.empty((slots, most + 1, width)),
        dropped=np.empty((slots, lanes + 1), np.int64),
        pull=np.empty((slots, lanes + 1)),
        gain=np.empty((slots, lanes + 1)),
        by_depth=empty(slots, lanes + 1, len(AT_DEPTH), width),
    )
