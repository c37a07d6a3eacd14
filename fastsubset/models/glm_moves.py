"""The models one term away from a logistic or Poisson model. A bound spares most of them a fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..core.criteria import Criteria
from ..core.families import Family
from ..core.fit import Fit, Moves
from ..core.likelihood import Maximum
from ..core.qr import QR, factorize
from ..data import Design
from .estimates import Coefficients
from .glm_estimates import GlmEstimates, criteria_of, maximum_of, tie_tolerance
from .moves import Coded, Neighbours, ScopedModel

_DISTINCT = 1e-6  # a column gives no bound if the model leaves a smaller share of it
_SLACK = 1e-3  # the share of a bound's distance from the deviance that allows for rounding
_IN_RANGE = 1 - 1e-9  # of its way out; a row with a huge value can leave by less than rounding
_TRIES = 8  # to bring a step into range
_HELD_AT = 0.7  # the share of its way out of range at which an outlier is then held
_BLOCK_NUMBERS = 1 << 21


def in_scope(e: Coefficients, scope: Design) -> ScopedModel:
    """A model's place in a scope that holds all its terms."""
    terms = scope.schema.positions(term.key for term in e.design.terms)
    qr = e.qr if scope is e.design else None
    if isinstance(e, GlmEstimates):
        return ScopedGlm(scope, terms, qr, e.family, e.maximum.eta if scope.n == e.design.n else None)
    return ScopedModel(scope, terms, qr)


class _Candidate(NamedTuple):
    design: Design
    qr: QR
    held: Ints  # the model's columns
    moved: range
    rank: int


class _Refits:
    """Gives the deviance after a term's move. It outlives its stage, for the tables of `step`."""

    def __init__(self, family: Family, current: Maximum, tolerance: float) -> None:
        self.family, self.eta, self.deviance, self.tolerance = (
            family,
            current.eta,
            current.deviance,
            tolerance,
        )
        self.candidates: dict[int, _Candidate] = {}

    def __call__(self, term: int) -> float:
        design, qr, held, moved, rank = self.candidates[term]
        columns = np.setxor1d(held, moved)
        pivots = columns if rank == len(columns) else Fit(qr, columns.tolist()).pivots
        deviance, own = maximum_of(design, self.family, qr, pivots, self.eta).deviance, self.deviance
        return own if abs(deviance**0.5 - own**0.5) <= self.tolerance else deviance


class ScopedGlm(ScopedModel):
    """Ranks and codings are those of least squares. Each deviance takes a fit to the rows."""

    def __init__(
        self, scope: Design, terms: list[int], qr: QR | None, family: Family, start: Floats | None
    ) -> None:
        self.family, self._start = family, start
        super().__init__(scope, terms, qr)

    @cached_property
    def criteria(self) -> Criteria:
        return criteria_of(self.scope, self.family, self.scope_qr)

    @property
    def deviance(self) -> float:
        return self._maximum.deviance

    @property
    def tolerance(self) -> float:
        return tie_tolerance(self.criteria)

    def _slopes(self) -> Floats:
        return self._maximum.coef[1:]

    def _settle(self) -> None:
        super()._settle()
        self._maximum = maximum_of(self._own.design, self.family, self.fit.qr, self.fit.pivots, self._start)
        self._start = self._maximum.eta

    def _scored(self, neighbours: Neighbours, groups: list[tuple[Coded, Moves]]) -> Neighbours:
        refits, floors = _Refits(self.family, self._maximum, self.tolerance), [self.deviance]
        dual = _Dual(self._own, self.family, self._maximum) if self.deviance else None
        for coded, moves in groups:
            design, fit, held = coded.design, coded.walk.fit, np.flatnonzero(coded.walk.fit.held)
            blocks = [design.terms[term].columns for term in coded.placed(moves.term)]
            for term, block, rank in zip(moves.term.tolist(), blocks, moves.rank.tolist(), strict=True):
                refits.candidates[term] = _Candidate(design, fit.qr, held, block, rank)
            df = np.abs(moves.rank - fit.rank).tolist()
            if dual is None or not self._spans_own(coded):
                floors += [0.0] * len(blocks)
            elif self.held[moves.term[0]]:
                floors += map(dual.without, blocks, df)
            else:
                floors += dual.with_each(design, blocks, df)
        rough = neighbours.df > 0
        deviance = np.where(rough, floors, self.deviance)
        return Neighbours(neighbours.term, neighbours.leaving, deviance, neighbours.rank, rough, refits)


class _Dual:
    """Lower bounds on the deviance after a move, each at the cost of a few passes over one column.

    Any means m whose residuals are orthogonal to a model's columns bound its deviance from below. One Newton
    step Δ from the fitted means gives such: m = mean + variance × Δ. The bound is the deviance as it stands,
    less the divergence of m from the means, less 2 Σ weight × (m − y) × (eta − offset).
    Separated rows are left out, which can only lower a deviance.
    """

    def __init__(self, own: Coded, family: Family, maximum: Maximum) -> None:
        design, self.pivots = own.design, own.walk.fit.pivots.copy()
        self.deviance, self.intercept = maximum.deviance, design.intercept
        self.rows = rows = slice(None) if maximum.separation is None else ~maximum.separated
        y, eta, x = design.y[rows], maximum.eta[rows], design.x[:, self.pivots][rows]
        prior = 1.0 if design.weights is None else design.weights[rows]
        residuals, variances = family.moments(y, eta)
        self.residuals, self.weights = prior * residuals, prior * np.maximum(variances, 1e-60)
        # A step of Δ uses this share of the way down to 0, and the rest of Δ of the way up to 1.
        self.down = np.minimum((variances + 1e-300) / (family.mean(eta) + 1e-300), 1)
        linear = eta if design.offset is None else eta - design.offset[rows]
        precision = own.walk.fit.qr.precision[self.pivots] * (maximum.separation is not None)
        self.fit = Fit(factorize(x, linear, self.weights, self.intercept, precision), range(x.shape[1]))
        self.inverse, self.effects, kept = self.fit.inverse_triangle(), self.fit.effects(), self.fit.pivots
        self.basis = self.inverse.T @ (x[:, kept] - self.fit.qr.mean[kept]).T  # orthonormal rows, if weighted
        self.level = np.full((int(self.intercept), len(y)), self.fit.qr.weight**-0.5)

    def without(self, columns: range, df: int) -> float:
        """After a drop. Any part of its step will do, since the residuals are orthogonal to begin with."""
        own = np.flatnonzero((self.pivots >= columns.start) & (self.pivots < columns.stop))
        lost = (self.fit.pivots[:, None] == own).any(axis=1)
        rank = self.fit.copy().change(drop=own).rank if self.fit.aliased else self.fit.rank - len(own)
        if len(own) != df or not lost.any() or rank != self.fit.rank - lost.sum():
            return self.deviance  # an aliased column takes over
        axes = np.linalg.qr(self.inverse[lost].T)[0]
        effects = self.effects @ axes
        wald, rise = float(effects @ effects), 0.0
        for square, cube, furthest in self._divergences(-(axes @ effects) @ self.basis) if wald else ():
            part = min(2 * wald / (square + math.sqrt(square**2 + 3 * cube * wald)), 1 / max(furthest, 1))
            rise = max(
                rise, 2 * part * wald - part**2 * square - part**3 * cube * (1 + 2 * part * furthest) / 3
            )
        return self.deviance + (1 - _SLACK) * rise

    def with_each(self, design: Design, blocks: list[range], df: list[int]) -> list[float]:
        """After each addition. Its whole step is needed, and must leave the means in range."""
        count = max(1, _BLOCK_NUMBERS // (len(self.weights) * max(map(len, blocks))))
        floors: list[float] = []
        for first in range(0, len(blocks), count):
            some = blocks[first : first + count]
            left = self._left_of(design.x[:, np.concatenate(some)][self.rows].T)
            parts = np.split(left, np.cumsum([len(block) for block in some[:-1]], dtype=int))
            floors += map(self._with, parts, df[first : first + count])
        return floors

    def _left_of(self, columns: Floats) -> Floats:
        """What the model leaves of each row of `columns`, once that has unit norm."""
        if self.intercept:
            columns = columns - columns[:, :1]
            columns -= (columns @ self.weights / self.weights.sum())[:, None]
        columns = columns / (np.sqrt(columns**2 @ self.weights)[:, None] + 1e-300)
        return np.asarray(columns - (columns * self.weights) @ self.basis.T @ self.basis)

    def _with(self, left: Floats, df: int) -> float:
        squares, axes = np.linalg.eigh((left * self.weights) @ left.T)
        if np.count_nonzero(kept := squares > _DISTINCT**2) < df:
            return 0.0
        directions = (axes[:, kept] / np.sqrt(squares[kept])).T @ left
        *_, (square, cube, furthest) = self._divergences(directions @ self.residuals @ directions, directions)
        fall = (1 + _SLACK) * (square + cube * (1 + 2 * furthest) / 3)
        return max(self.deviance - fall, 0.0) if furthest <= _IN_RANGE else 0.0

    def _divergences(self, newton: Floats, *added: Floats) -> Iterator[tuple[float, float, float]]:
        """Σ weight × Δ², that sum times u, and the most u: the share of its way out of range that m goes.

        While u is at most 1, a row's divergence is at most weight × Δ² × (1 + u (1 + 2u) / 3). Only the part
        of Δ in the model's and the `added` directions must be Newton's. If a few outliers leave the range,
        further steps are tried, in which the other rows take over their share.
        """
        step = newton
        for _ in range(_TRIES):
            used, squares = step * ((step > 0) - self.down), self.weights * step**2
            yield float(squares.sum()), float(squares @ used), (furthest := float(used.max()))
            if furthest <= _IN_RANGE:
                return
            step = step / np.maximum(used / _HELD_AT, 1)
            step *= self.weights @ newton**2 / (self.weights @ (newton * step))
            step += newton - sum(
                rows @ (self.weights * step) @ rows for rows in (self.level, self.basis, *added)
            )
