"""Separation: a direction of the coefficients that fits some rows ever better, and leaves the others alone.

The likelihood then has a limit and no maximum (Albert and Anderson, 1984). Coefficients here begin with the
intercept's, which is zero in every direction if the model has none.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints
from .fit import Fit

_FLAT = 1e-12  # a sum this small, as a share of its parts, is rounding
_UNINVOLVED = 1e-9  # and so is this share of a column in a dependency


@dataclass(frozen=True, eq=False)
class NullSpace:
    """The directions that move the linear predictor of none of some rows."""

    basis: Floats  # (1 + p, d)
    free: Ints  # by direction: the coefficient that it raises by 1. No other direction moves a free slope.
    rounding: Floats  # (d,): of a row's movement, beyond that of its own values

    @classmethod
    def of(cls, x: Floats, fit: Fit) -> "NullSpace":
        """Of the rows x, from a fit of all their columns."""
        qr, pivots, aliased = fit.qr, fit.pivots, np.array(fit.aliased, np.int64)
        shares = fit.dependencies()
        shares[np.abs(shares) < _UNINVOLVED] = 0
        slopes = np.zeros((qr.p, len(aliased)))
        slopes[pivots] = -shares * qr.scale[aliased] / qr.scale[pivots, None]
        slopes[aliased] = np.eye(len(aliased))
        mean, spread = qr.mean[: qr.p], (np.linalg.norm(qr.r, axis=0) * qr.scale)[: qr.p] / qr.weight**0.5
        level = -mean @ slopes
        # In coarsely stored data, a dependency holds only as well as these rows show.
        rounding = _FLAT * (np.abs(mean) + spread) @ np.abs(slopes) + 4 * np.abs(level + x @ slopes).max(
            axis=0
        )
        return cls(np.vstack([level * (np.abs(level) > rounding), slopes]), aliased + 1, rounding)

    @classmethod
    def of_no_rows(cls, centre: Floats, intercept: bool) -> "NullSpace":
        """Each slope turns about the centre, so that a column's large mean costs no digits."""
        basis, free = np.eye(len(centre) + 1), np.arange(1 - intercept, len(centre) + 1)
        basis[0, 1:] = -centre
        return cls(basis[:, free], free, np.zeros(len(free)))

    def movements(self, x: Floats) -> Floats:
        """(n, d): how far each direction moves each row, with zero for rounding."""
        moved: Floats = self.basis[0] + x @ self.basis[1:]
        moved[np.abs(moved) <= _FLAT * np.abs(x) @ np.abs(self.basis[1:]) + self.rounding] = 0
        return moved


@dataclass(frozen=True, eq=False)
class Separation:
    """The separating directions are those of `space` that move no separated row the wrong way."""

    space: NullSpace  # of the rows that are not separated
    gains: Floats  # (separated rows, d): their movements, signed so that more is better
    direction: Floats  # (d,): one that separates them all

    @property
    def involved(self) -> Bools:
        """The coefficients that have no finite estimate."""
        return np.asarray(self.space.basis.any(axis=1))

    @cached_property
    def limits(self) -> Floats:
        """By coefficient: ±inf if every separating direction moves it that way, NaN if they differ, else 0.

        By Farkas' lemma, a coefficient cannot fall if and only if it is a nonnegative sum of the gains.
        """
        basis = self.space.basis
        signs = np.sign(basis @ self.direction)
        if len(self.direction) > 1:
            rows, whitening = _whitened(self.gains)
            wanted = _unit_rows(signs[:, None] * basis @ whitening)
            for j in range(len(signs)):
                if signs[j]:
                    amounts = _nonnegative_fit(rows, wanted[j])
                    other = amounts @ rows - wanted[j]  # it separates too, and may refute several signs
                    rounding = _FLAT * (1 + amounts.sum())
                    signs[wanted @ other < -rounding] = 0
                    signs[j] *= np.linalg.norm(other) <= 100 * rounding
        return np.select([signs > 0, signs < 0, self.involved], [np.inf, -np.inf, np.nan], 0.0)

    def limit_at(self, x: Floats) -> Floats:
        """What `direction` adds in the end to each row's linear predictor: ±inf or 0."""
        moved = self.space.movements(x) @ self.direction
        return np.where(moved == 0, 0.0, np.copysign(np.inf, moved))


def separating(gains: Floats, guess: Floats) -> tuple[Bools, Floats]:
    """The most rows that one direction can gain in while it loses in none, and such a direction.

    By Stiemke's lemma, no row can gain if some strictly positive sum of the rows is zero. Otherwise the least
    such sum is itself a direction that gains in some, and the same question is asked of the rest.
    """
    moving = np.asarray(gains.any(axis=1))
    if (gains @ guess > _FLAT * np.abs(gains) @ np.abs(guess))[moving].all():
        return moving, guess
    rows, whitening = _whitened(gains)
    direction, gaining = np.zeros(whitening.shape[1]), np.zeros(len(rows), np.bool_)
    while len(rest := rows[moving & ~gaining]):
        amounts = 1 + _nonnegative_fit(rest, -rest.sum(axis=0))
        moved = rows @ (least := amounts @ rest)
        if not (found := ~gaining & (moved > _FLAT / 10 * amounts.sum())).any():
            break
        direction *= 2 * np.max(-moved[gaining] / (rows[gaining] @ direction), initial=0.5)
        direction += least
        gaining |= found
    return gaining, whitening @ direction


def _whitened(gains: Floats) -> tuple[Floats, Floats]:
    """Unit rows in well-conditioned coordinates, and the matrix that takes a direction back from those."""
    sizes = np.sort(np.abs(gains), axis=0)  # each column's scale is a median, which no huge value moves
    lengths = sizes[-1 - np.count_nonzero(sizes, axis=0) // 2, np.arange(sizes.shape[1])]
    lengths[lengths == 0] = 1
    _, sides, axes = np.linalg.svd(_unit_rows(gains / lengths), full_matrices=False)
    whitening = axes.T / np.maximum(sides, _FLAT) / lengths[:, None]
    return _unit_rows(gains @ whitening), whitening


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, math.inf))


def _nonnegative_fit(rows: Floats, wanted: Floats) -> Floats:
    """The nonnegative amounts of the rows whose sum is nearest."""
    from scipy.optimize import nnls  # slow to import

    return np.asarray(nnls(rows.T, wanted, maxiter=30 * sum(rows.shape))[0])
