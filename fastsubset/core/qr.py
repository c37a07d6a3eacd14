"""The data reduced once to a small QR factor, after which no cost depends on the number of rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..kernels.compiler.simd import VECTOR
from ..kernels.memory import empty, padded
from ..kernels.qr.precision import measure_columns
from ..kernels.qr.reduce import Reduction, Rows, reduce_rows
from ..kernels.qr.rotations import Panel
from ..kernels.tolerances import ROUNDING, TIE

_BLOCK_NUMBERS = 4096  # a block of rows fits the first-level cache
_WORK_A_CALL = 500_000_000  # multiplications; Ctrl-C is seen between calls
_NONE = np.zeros(0)

Part = TypeVar("Part")


class MagnitudeError(InputError):
    """A column is too large or too small to square. The response is column p."""

    def __init__(self, column: int) -> None:
        super().__init__(str(column))
        self.column = column

    @staticmethod
    def naming(what: str) -> InputError:
        """For the user, from a caller that knows what the column is called."""
        return InputError(f"The values of {what} must lie within 1e±130. Rescale them.")


@dataclass(frozen=True, slots=True)
class QR:
    """A matrix with the cross-products of [X y], centred (with an intercept), weighted and scaled.

    Column p is the response. Every column has unit norm, or is zero if the data's is constant.
    """

    r: Floats  # triangular, unless n <= p + 1; rows are padded with zeros to whole vectors
    mean: Floats  # weighted; zero without an intercept
    scale: Floats  # what each column was divided by
    noise: Floats  # the rounding in each column, as float64, in the units of r
    storage: Floats  # the further rounding in a predictor that was stored more coarsely
    coarse: bool  # false if there is no such predictor
    n: int
    p: int
    weight: float  # the sum of the weights
    intercept: bool

    @property
    def unit(self) -> float:
        """Turns a sum of squares of r's response into one of the data's."""
        return float(self.scale[self.p]) ** 2

    @property
    def tss(self) -> float:
        """The RSS with no predictors."""
        return self.unit if self.r[:, self.p].any() else 0.0

    @property
    def perfect(self) -> float:
        """A residual norm this small is a perfect fit. In the units of r."""
        return float(self.noise[self.p]) * (TIE / ROUNDING)

    @property
    def precision(self) -> Floats:
        """That with which the predictors were taken, so that another QR factor can take them alike."""
        return self.storage[: self.p] / np.maximum(self.noise[: self.p], ROUNDING) * ROUNDING

    @property
    def least_rss(self) -> float:
        """No set of columns has a smaller RSS, however their rank is judged."""
        return float(self.r[self.p, self.p]) ** 2 * self.unit if self.n > self.p + 1 else 0.0

    def mixed(self, weights: Floats) -> Floats:
        """A matrix with the cross-products of these combinations of the unit columns, and of the response."""
        return np.column_stack([self.r[:, : self.p] @ weights, self.r[:, self.p]])

    def select(self, columns: Ints) -> "QR":
        """The QR factor of these columns alone, which need not be triangular."""
        kept = np.append(columns, self.p)
        rows = np.zeros((len(self.r) + 4, padded(len(kept))))
        rows[:-4, : len(kept)] = self.r[:, kept]
        rows[-4:, : len(kept)] = np.array([self.mean, self.scale, self.noise, self.storage])[:, kept]
        mean, scale, noise, storage = rows[-4:]
        return replace(
            self, r=rows[:-4], mean=mean, scale=scale, noise=noise, storage=storage, p=len(columns)
        )


def frozen(array: Floats) -> Floats:
    """Flat and read-only, so that one compiled kernel serves every input."""
    flat = array.ravel("K")
    flat.flags.writeable = False
    return flat


def workspace(n: int, p: int) -> Reduction:
    """Arrays in which `reduce_rows` can reduce n rows of p predictors."""
    width = padded(p + 2)
    rows, block = (n, 0) if n <= p + 1 else (p + 1, min(n, max(48, _BLOCK_NUMBERS // width)))
    work, lines = empty(rows + 1 + block, width), np.empty((5, width))
    small = np.empty((2 * VECTOR + 2, VECTOR))
    panel = Panel(small[0], small[1], small[2 : VECTOR + 2], small[VECTOR + 2 :])
    return Reduction(work, rows, lines[0], lines[1], lines[2], lines[3], lines[4], np.empty(len(work)), panel)


def _flat(x: Floats) -> tuple[Floats, int, int]:
    """A matrix's numbers, and the steps from one row and from one column to the next."""
    if x.flags.f_contiguous and not x.flags.c_contiguous:
        return frozen(x), 1, len(x)
    return frozen(np.ascontiguousarray(x)), x.shape[1], 1


def column_precisions(x: Floats) -> Floats:
    """How coarsely each column was stored, as a share of its norm: 0, unless as float32 or rounded."""
    precision = np.empty(x.shape[1])
    measure_columns(*_flat(x), len(x), precision)
    return precision


def factorize(
    x: Floats, y: Floats, weights: Floats | None, intercept: bool, precision: Floats | None = None
) -> QR:
    """Reduce x (n, p) and y (n,), which are finite, in one pass and with no copy if x is contiguous.

    Each column's `precision` is that of its values, unless it is given.
    """
    n, p = x.shape
    w, known = (
        frozen(_NONE if weights is None else weights),
        frozen(_NONE if precision is None else precision),
    )
    data = Rows(*_flat(x), frozen(y), w, known, p, bool(intercept))
    out = workspace(n, p)
    step = n if out.rows == n else max(48, _WORK_A_CALL // (p + 8) ** 2)
    for start in range(0, n, step):
        if (column := reduce_rows(data, out, start, min(start + step, n))) >= 0:
            raise MagnitudeError(column)
    weight = float(n if weights is None else weights.sum())
    lines, coarse = (out.mean, out.scale, out.noise, out.storage), bool(np.count_nonzero(out.storage))
    return QR(out.work[: out.rows], *lines, coarse, n, p, weight, bool(intercept))


def merge(parts: Sequence[QR]) -> QR:
    """The QR factor of all the rows behind several factors of the same columns, which share one precision."""
    first, weight = parts[0], sum(part.weight for part in parts)
    shift = sum(part.weight / weight * (part.mean - first.mean) for part in parts)
    between = [math.sqrt(part.weight) * (part.mean - first.mean - shift) for part in parts]
    rows = np.vstack([*(part.r * part.scale for part in parts), *between])
    n = sum(part.n for part in parts)
    return from_moments(rows, first.mean + shift, first.precision, n, weight, first.intercept)


def from_moments(rows: Floats, mean: Floats, precision: Floats, n: int, weight: float, intercept: bool) -> QR:
    """The QR factor of n rows, from any rows with their cross-products about `mean`.

    There is a predictor for each `precision`, and the response comes next.
    """
    p = len(precision)
    if len(rows) <= p + 1 < n:  # so few rows would not be made triangular
        rows = np.vstack([rows, np.zeros((p + 2 - len(rows), rows.shape[1]))])
    whole = factorize(rows[:, :p], rows[:, p], None, False, precision)
    centre, stored = np.zeros((2, len(whole.mean)))
    centre[: p + 1], stored[:p] = mean[: p + 1], precision
    noise = ROUNDING * np.sqrt(1 + weight * (centre / whole.scale) ** 2)
    varies = (noise < np.where(np.arange(len(noise)) == p, ROUNDING / TIE, 1)) & whole.r.any(axis=0)
    noise = np.where(varies, noise, ROUNDING)
    return replace(
        whole,
        r=whole.r * varies,
        mean=centre,
        noise=noise,
        storage=stored * noise / ROUNDING,
        n=n,
        weight=weight,
        intercept=intercept,
    )


def by_halves(parts: Iterable[Part], join: Callable[[list[Part]], Part]) -> Part:
    """Join k parts as they come, in order. Only log₂ k are held, and none goes through more joins."""
    held: list[Part] = []
    for count, part in enumerate(parts, 1):
        held.append(part)
        for _ in range((count & -count).bit_length() - 1):
            held[-2:] = [join(held[-2:])]
    return held[0] if len(held) == 1 else join(held)
