"""A least-squares fit on a QR factor, which columns and terms enter and leave at a cost free of n."""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..kernels.compiler.simd import VECTOR
from ..kernels.memory import empty, padded
from ..kernels.qr.exchange import Exchange, climb
from ..kernels.qr.moves import Trials, change_columns, fit_response, score_moves
from ..kernels.qr.paths import Route, follow
from ..kernels.qr.tableau import Tableau
from ..kernels.tolerances import NO_SIGN, NO_SLOPE, TIE
from .constraints import Constraints
from .qr import QR

_WORK_A_CALL = 100_000_000  # multiplications; Ctrl-C is seen between calls
_NO_INVERSE = np.zeros((0, 0))
_NO_PART = 1e-13  # a pivot with a smaller coefficient is no part of a dependency


def _tableau(qr: QR) -> Tableau:
    """Of a QR factor's columns, with no pivots."""
    a, pivots = empty(*qr.r.shape), np.zeros(len(qr.r) + 1, np.int64)
    a[:] = qr.r
    return Tableau(a, qr.noise, qr.storage, qr.coarse, pivots, *np.zeros((3, len(pivots))))


class Climb(NamedTuple):
    """By step."""

    models: Bools  # the columns held
    rival_rss: Floats  # what `rivals` swaps of one column seem to reach, with the TSS as 1; or infinite


class Fit:
    """The response regressed on the columns that are `held`. Results are in the data's units.

    A held column that depends on those held before it is aliased: it adds no rank, and takes over
    if one of the columns that it depends on leaves.
    """

    def __init__(self, qr: QR, columns: Iterable[int] = ()) -> None:
        self.qr = qr
        self.held = np.zeros(qr.p, np.bool_)
        self.aliased: list[int] = []
        self.rank = 0  # without the intercept
        self.rss = 0.0
        self._tableau = _tableau(qr)
        self.change(add=columns)

    def copy(self) -> "Fit":
        twin = copy.copy(self)
        t = self._tableau
        twin.held = self.held.copy()
        twin._tableau = t._replace(a=t.a.copy(), pivots=t.pivots.copy(), doubt=t.doubt.copy())
        return twin

    def change(self, add: Iterable[int] = (), drop: Iterable[int] = ()) -> "Fit":
        """Drop some columns, then add others in order. Returns this fit."""
        dropped = list(drop)
        self.held[dropped] = False
        waiting = [column for column in self.aliased if self.held[column]]
        new = [column for column in add if not self.held[column]]
        tried = np.array(waiting + new if dropped else new, np.int64)
        t, p = self._tableau, self.qr.p
        step = 1 + _WORK_A_CALL // (t.a.size + 1)
        for start in range(0, len(tried) or 1, step):
            self.rank, rss = change_columns(t, self.rank, p, self.held, tried[start : start + step])
            self.held[tried[start : start + step]] = True
        self.rss = rss * self.qr.unit
        pivots = set(self.pivots.tolist())
        self.aliased = [column for column in waiting + new if column not in pivots]
        return self

    def climb(self, allowed: Bools, steps: int, rivals: int = 0) -> Climb:
        """Add the best allowed column, then swap allowed ones until no swap gains; up to so many times.

        Held columns that are not allowed must have entered first.
        """
        t, p = self._tableau, self.qr.p
        width, most = len(t.noise), self.rank + steps
        barred, models = np.full(width, np.inf), np.zeros((steps, p), np.bool_)
        barred[:p][allowed] = 0
        matrices, vectors = empty(2, most * width + VECTOR), empty(4, padded(max(width, most)))
        guesses = np.full(steps, np.inf)
        space = Exchange(
            barred, matrices[0], matrices[1], vectors[0], vectors[1], vectors[2:], rivals, guesses
        )
        locked = int(np.count_nonzero(~allowed[self.pivots]))
        taken = climb(t, space, locked, self.rank, self.qr.perfect, models)
        models = models[:taken] | self.held & ~allowed
        if taken:
            self.held, self.rank = models[-1].copy(), self.rank + taken
            self.change()
        return Climb(models, guesses[:taken])

    @property
    def pivots(self) -> Ints:
        """The held columns that are not aliased, in the order in which they entered."""
        return self._tableau.pivots[: self.rank]

    @property
    def tolerance(self) -> float:
        """Residual norms this close are tied."""
        return TIE * math.sqrt(self.qr.unit)

    @property
    def perfect_rss(self) -> float:
        """An RSS this small is a perfect fit."""
        return self.qr.perfect**2 * self.qr.unit

    def is_perfect(self, rss: float | Floats, rank: int | Ints) -> bool | Bools:
        """Whether models of this response leave only rounding, or no degree of freedom."""
        return (rss <= self.perfect_rss) | (rank + self.qr.intercept >= self.qr.n)

    @property
    def perfect(self) -> bool:
        return bool(self.is_perfect(self.rss, self.rank))

    def trials(self, constraints: Constraints, held: Bools, wanted: Bools) -> Trials:
        """Try moving each wanted term alone. `held` are this fit's terms, and the RSS has the TSS as 1."""
        dropping = bool((held & wanted).any())
        space = self._space(held, wanted, dropping or bool((constraints.widths != 1).any()))
        inverse = self._inverse() if dropping else _NO_INVERSE
        score_moves(self._tableau, constraints.terms, space, self.rank, self.qr.p, inverse)
        return space

    def follow(self, constraints: Constraints, held: Bools, route: Route, moves: int) -> Iterator[bool]:
        """Take a route, which spoils this fit. Yields, every so many moves, whether it goes on."""
        space, going_on = self._space(held.copy(), held.copy(), True), True
        while going_on:
            yield (going_on := follow(self._tableau, constraints.terms, space, route, self.qr.perfect, moves))

    def coefficients(self) -> Floats:
        """One for each of `pivots`."""
        fit_response(self._tableau, self.rank, self.qr.p, _NO_INVERSE, 0, 0)
        scale = self.qr.scale
        return self._tableau.coef[: self.rank] * float(scale[self.qr.p]) / scale[self.pivots]

    def wrong_signs(self, signs: Floats, slopes: Floats | None = None) -> Bools:
        """By column: whether it is held and lacks its sign, as a zero, aliased or infinite coefficient does.

        A likelihood's `slopes` for the pivots may take the place of its own.
        """
        pivots, scale = self.pivots, self.qr.scale
        if slopes is None:
            scaled = self.coefficients() * scale[pivots] / scale[self.qr.p]
            least = NO_SIGN * math.hypot(1, *scaled)
        else:
            scaled = np.where(np.isfinite(slopes), slopes, 0) * scale[pivots] / math.sqrt(self.qr.weight)
            least = NO_SIGN * math.hypot(*scaled) + NO_SLOPE
        wrong: Bools = self.held & (signs != 0)
        right = signs[pivots] * scaled > least
        if self.aliased:
            shares = np.abs(self.dependencies()).max(axis=1)
            for row in np.flatnonzero(right & (shares > _NO_PART)).tolist():
                right[row] = self.copy().change(drop=[pivots[row]]).rank < self.rank
        wrong[pivots[right]] = False
        return wrong

    def effects(self) -> Floats:
        """Q'y: the square of each is the sum of squares that its pivot adds to those before it."""
        return self._tableau.a[: self.rank, self.qr.p] * math.sqrt(self.qr.unit)

    def inverse_triangle(self) -> Floats:
        """R⁻¹ of the centred, weighted pivot columns, so that (X'WX)⁻¹ is R⁻¹R⁻ᵀ."""
        return self._inverse()[:, : self.rank] / self.qr.scale[self.pivots, None]

    def dependencies(self) -> Floats:
        """A column for each aliased one: its coefficients on the pivots, when all have unit norm."""
        return self._inverse()[:, : self.rank] @ self._tableau.a[: self.rank, self.aliased]

    def _inverse(self) -> Floats:
        inverse = empty(self.rank, padded(self.rank))
        step = VECTOR * (1 + _WORK_A_CALL // (VECTOR * self.rank**2 + 1))
        for start in range(0, self.rank, step):
            fit_response(self._tableau, self.rank, self.qr.p, inverse, start, min(start + step, self.rank))
        return inverse

    def _space(self, held: Bools, wanted: Bools, large: bool) -> Trials:
        """Adding single columns needs no `large` arrays. Other moves touch only a small part of them."""
        (rows, width), count = self.qr.r.shape, len(held)
        vectors, by_row, places = (
            np.zeros((7, width)),
            np.empty((3, rows + 1)),
            np.empty((3, max(rows + 1, width)), np.int64),
        )
        block = Tableau(np.empty(rows * width * large + 1), vectors[5], vectors[6], False, places[2], *by_row)
        outcomes = np.empty(count), np.empty(count, np.int64), np.empty(count, np.bool_)
        directions = np.empty((2 * width * large + 1) * padded(min(rows, width)))
        return Trials(held, wanted, *outcomes, places[0], places[1], vectors, block, directions)


def rank_and_rss(qr: QR, columns: Ints) -> tuple[int, float]:
    """Of some columns. The RSS of a perfect fit is exactly zero."""
    most = qr.n - qr.intercept
    if len(columns) > most + 16:  # a few more columns than rows usually span everything already
        rank, rss = rank_and_rss(qr, columns[: most + 8])
        if rank >= most:
            return rank, rss
    fit = (
        Fit(qr.select(columns), range(len(columns))) if 2 * len(columns) < qr.p else Fit(qr, columns.tolist())
    )
    return fit.rank, 0.0 if fit.perfect else fit.rss


class Moves(NamedTuple):
    """The moves that are open, in the terms' order, and the fit after each."""

    term: Ints
    rss: Floats
    rank: Ints


class Walk:
    """A model of whole terms that changes one term at a time, and respects margins."""

    def __init__(self, qr: QR, constraints: Constraints, held: Bools) -> None:
        self.constraints = constraints
        self.held = held.copy()
        self.fit = Fit(qr, np.flatnonzero(held[constraints.owner]).tolist())

    def copy(self) -> "Walk":
        twin = copy.copy(self)
        twin.held, twin.fit = self.held.copy(), self.fit.copy()
        return twin

    def moves(self, allowed: Bools) -> Moves:
        """Try each allowed term that its margins let move: out if it is held, else in."""
        wanted = allowed & self.constraints.movable(self.held)
        chosen, trials = np.flatnonzero(wanted), self.fit.trials(self.constraints, self.held, wanted)
        rss, rank = trials.rss[chosen] * self.fit.qr.unit, trials.rank[chosen]
        for i in np.flatnonzero(~trials.sure[chosen]).tolist():
            moved = self.copy().take(chosen[i]).fit
            rss[i], rank[i] = moved.rss, moved.rank
        return Moves(chosen, rss, rank)

    def take(self, term: int) -> "Walk":
        """Move a term: out if it is held, else in. Returns this walk."""
        columns = self.constraints.columns(term)
        if self.held[term]:
            self.fit.change(drop=columns)
        else:
            self.fit.change(add=columns)
        self.held[term] = not self.held[term]
        return self
