"""Data that is too wide or too sparse to be worth a QR factor, and its lanes for the wide search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..errors import Argument, InputError
from ..kernels.compiler.shorts import RUN_LENGTH
from ..kernels.compiler.simd import VECTOR
from ..kernels.tolerances import ROUNDING
from ..kernels.wide.lanes import Lanes, Probe, multiply, read_dense, read_sparse
from .qr import QR, MagnitudeError, by_halves, column_precisions, factorize, frozen, merge

Matrix = Any  # an array of numbers, or a SciPy CSC matrix of float64 with no entry given twice

WIDE_FROM = 150  # columns, with a ridge
_FORWARD_FROM = 500  # likewise for forward selection
ROUGH_FROM = 2**24  # cells; fewer stay in the processor's cache
_BLOCK_CELLS = 2**17
_MOST_FACTOR_CELLS = 2**26  # of sparse data
_NEARLY_ALL = 0.9999  # of the weight. With less in its stored rows, a column's mean is under 100 deviations.
_NOT_SPARSE = np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int64)


def is_wide(x: Matrix, ridge: float, method: str) -> bool:
    """Whether a search is better given x `Unreduced`."""
    if not isinstance(x, np.ndarray):
        return True
    n, p = x.shape
    least = {"exhaustive": WIDE_FROM, "forward": _FORWARD_FROM}.get(method, math.inf)
    return bool(ridge and p >= max(least, n // 4))


class Unreduced(QR):
    """A `QR` that holds the data itself, uncopied, and makes the factor only if that is read.

    Only these `rows` of x count, if they are given; y and the weights are then for those rows.
    """

    x: Matrix
    y: Floats
    weights: Floats | None
    _precision: Floats | None
    _rows: Ints | None
    _empty: QR  # of the response alone

    def __init__(
        self,
        x: Matrix,
        y: Floats,
        weights: Floats | None,
        intercept: bool,
        precision: Floats | None = None,
        rows: Ints | None = None,
    ) -> None:
        if rows is not None and not isinstance(x, np.ndarray):
            x, rows = x[rows], None
        self._hold(x, y, weights, intercept, precision, rows)
        _ = self.lanes  # a column that cannot be squared is refused now

    def _hold(self, x: Matrix, y: Floats, weights: Floats | None, intercept: bool, *rest: Any) -> None:
        try:
            empty = factorize(np.zeros((len(y), 0)), y, weights, intercept)
        except MagnitudeError:
            raise MagnitudeError(x.shape[1]) from None
        fields = {"n": len(y), "p": x.shape[1], "weight": empty.weight, "intercept": bool(intercept)}
        fields |= {
            "x": x,
            "y": y,
            "weights": weights,
            "_precision": rest[0],
            "_rows": rest[1],
            "_empty": empty,
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.x, self.y, self.weights, self.intercept, self._precision, self._rows

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._hold(*state)

    def __repr__(self) -> str:
        return f"<Unreduced: {self.n} rows, {self.p} columns>"

    def __getattr__(self, name: str) -> Any:
        if name in ("r", "mean", "scale", "noise", "storage", "coarse"):
            return getattr(self.factor, name)
        raise AttributeError(name)

    def holding(self, x: Matrix) -> Unreduced:
        """With x in place of the data, of which it has at least the columns that will be asked for."""
        twin = object.__new__(Unreduced)
        twin._hold(x, *self.__getstate__()[1:])
        return twin

    @property
    def unit(self) -> float:
        return self._empty.unit

    @property
    def tss(self) -> float:
        return self._empty.tss

    @property
    def perfect(self) -> float:
        return self._empty.perfect

    @property
    def least_rss(self) -> float:
        return 0.0

    @cached_property
    def lanes(self) -> Lanes:
        return lanes_of(self.x, self.y, self.weights, self.intercept, self._rows)

    def columns(self, positions: Ints | slice) -> Matrix:
        """Of the rows that count, and as sparse as the data."""
        return _columns(self.x, positions, self._rows)

    def combined(self, blocks: Sequence[tuple[Ints, Floats]]) -> Matrix:
        """Side by side, some columns times a matrix, for each such pair."""
        if isinstance(self.x, np.ndarray):
            return np.vstack([weights.T @ self.columns(some).T for some, weights in blocks]).T
        from scipy import sparse

        columns, weights = zip(*blocks, strict=True)
        return sparse.csc_array(self.columns(np.concatenate(columns)) @ sparse.block_diag(weights, "csc"))

    @property
    def column_cells(self) -> int:
        """How many numbers a column holds, on average."""
        return self.n if isinstance(self.x, np.ndarray) else 1 + int(self.x.nnz) // max(self.p, 1)

    def shifted(self, positions: Ints | slice) -> Matrix:
        """As `columns`, but with no large offset if there is an intercept."""
        if isinstance(self.x, np.ndarray):
            block = self.columns(positions)
            return block - block[_heaviest_row(self.weights)] * self.intercept
        from scipy import sparse

        lanes = self.lanes
        whole: Matrix = sparse.csc_array((lanes.values, lanes.rows, lanes.starts), (self.n, self.p))
        return whole[:, positions]

    def centred(self, columns: Ints, weights: Floats) -> Floats:
        """Combinations of some columns, centred and weighted."""
        roots, sums = self.lanes.roots[: self.n, None], np.zeros((self.n, weights.shape[1]))
        for some in blocks(self.column_cells, len(columns)):
            sums += self.shifted(columns[some]) @ weights[some]
        sums -= (roots * roots * sums).sum(axis=0) / self.lanes.weight
        return roots * sums

    def mixed(self, weights: Floats) -> Floats:
        lanes = self.lanes
        sums = self.centred(np.arange(self.p), weights * ((lanes.step > 0) / lanes.scale)[:, None])
        return np.column_stack([sums, lanes.y[: self.n] * bool(self.tss)])

    def select(self, columns: Ints | slice) -> QR:
        """Sparse data is made dense a block of rows at a time."""
        x, weights = self.columns(columns), self.weights
        (n, p), precision = x.shape, None if self._precision is None else self._precision[columns]
        if _is_huge(x):
            raise InputError(
                f"A sparse X of {n:,} rows and {p:,} columns is too large for a QR factor."
                " To search it, give a ",
                Argument("ridge"),
                ", or use ",
                Argument("method", "forward"),
                ".",
            )
        step = max(4 * p, 8 * _BLOCK_CELLS // (p + 1))
        if isinstance(x, np.ndarray) or n <= step:
            return factorize(_dense(x), self.y, weights, self.intercept, precision)
        if precision is None:
            precision = np.concatenate([column_precisions(_dense(x[:, some])) for some in blocks(n, p)])
        by_row = x.tocsr()

        def part(start: int) -> QR:
            some = slice(start, start + step)
            own = None if weights is None else weights[some]
            return factorize(_dense(by_row[some]), self.y[some], own, self.intercept, precision)

        return by_halves(map(part, range(0, n, step)), merge)

    @cached_property
    def factor(self) -> QR:
        return self.select(slice(self.p))

    @property
    def huge(self) -> bool:
        """Whether the factor of all the columns is refused."""
        return _is_huge(self.x)


def _is_huge(x: Matrix) -> bool:
    return not isinstance(x, np.ndarray) and bool(min(x.shape) * x.shape[1] > _MOST_FACTOR_CELLS)


def _columns(x: Matrix, positions: Ints | slice, rows: Ints | None) -> Matrix:
    some = x[:, positions]
    return (some if rows is None else some[rows]).astype(np.float64, copy=False)


def _dense(x: Matrix) -> Floats:
    return x if isinstance(x, np.ndarray) else x.toarray()


def blocks(n: int, p: int) -> list[slice]:
    """Runs of columns that fit the processor's cache. There is always one."""
    step = VECTOR * (1 + _BLOCK_CELLS // (VECTOR * n))
    return [slice(start, start + step) for start in range(0, max(p, 1), step)]


def blank_probe(length: int) -> Probe:
    values, weighted, scattered = np.zeros((3, length))
    return Probe(values, np.zeros(length, np.int16), weighted, scattered, np.zeros(1))


def lanes_of(
    x: Matrix, y: Floats, weights: Floats | None, intercept: bool, rows: Ints | None = None
) -> Lanes:
    """Of finite data. Dense data costs two or three bytes a cell, and sparse data is not copied as a rule."""
    n, p, dense = len(y), x.shape[1], isinstance(x, np.ndarray)
    heaviest = _heaviest_row(weights)
    response, roots = np.zeros((2, -(-n // RUN_LENGTH) * RUN_LENGTH))
    roots[:n] = 1.0 if weights is None else np.sqrt(weights)
    weight = float(roots @ roots) if intercept else math.inf
    response[:n] = (y - y[heaviest] * intercept) * roots[:n]
    response -= roots * (response @ roots / weight)
    response /= np.linalg.norm(response) or 1.0
    codes = np.empty((p * dense, len(roots)), np.int16)
    step, mean, scale, error, cross = np.zeros((5, p))
    values, places, starts = _NOT_SPARSE if dense else _shifted(x, weights, weight, mean)
    rounding = ROUNDING / 100 * (8 + math.sqrt(n))
    rough = np.empty((len(codes) * (codes.size >= ROUGH_FROM), len(roots)), np.int8)
    by_lane, vectors = (step, mean, scale, error, cross), (response, roots)
    lanes = Lanes(
        codes, values, places, starts, *by_lane, *vectors, weight, rounding, rough, np.empty(len(rough))
    )
    if not dense:
        _refuse(read_sparse(lanes, n, blank_probe(len(roots))))
        along = (mean * step) ** 2 * (weight if intercept else 0.0)
        error += rounding * (1 + along)  # centring inside a product cancels so many digits
        return lanes._replace(rounding=rounding * (1 + float(along.max(initial=0.0))))
    tile = np.zeros((VECTOR, len(roots)))
    for some in blocks(n, p):
        block = _columns(x, some, rows)
        by_row = block.strides[0] > block.strides[1]
        flat = frozen(np.ascontiguousarray(block if by_row else block.T))
        _refuse(read_dense(lanes, some.start, flat, n, by_row, heaviest, tile))
    return lanes


def products(lanes: Lanes, vector: Floats) -> tuple[Floats, float]:
    """Of every lane with a vector by row, and the norm of that vector's rounding."""
    padded, out = np.zeros(len(lanes.y)), np.empty(len(lanes.step))
    padded[: len(vector)] = vector
    return out, multiply(lanes._replace(y=padded), blank_probe(len(padded)), out)


def joined(one: Lanes, other: Lanes) -> Lanes:
    """The lanes of both, which have the same rows."""
    other = other._replace(starts=other.starts[1:] + len(one.values))
    by_lane: dict[str, Any] = {
        name: np.concatenate([getattr(one, name), getattr(other, name)]) for name in Lanes._fields[:9]
    }
    return one._replace(**by_lane, rounding=max(one.rounding, other.rounding))


def _heaviest_row(weights: Floats | None) -> int:
    """Its values are taken out before centring. Those of a light row could swamp all the others."""
    return 0 if weights is None else int(weights.argmax())


def _shifted(x: Matrix, weights: Floats | None, weight: float, shifts: Floats) -> tuple[Any, Any, Any]:
    """A column with next to no zeros may have a large offset, so the heaviest row's value is taken out."""
    from scipy.sparse import csc_array

    stored = np.diff(x.indptr)
    if weights is not None:
        stored = np.ravel(csc_array((weights[x.indices], x.indices, x.indptr), x.shape).sum(axis=0))
    if (full := stored > _NEARLY_ALL * weight).any():
        shifts[:] = full * x[[_heaviest_row(weights)]].toarray()[0]
        x = csc_array(x - csc_array(np.ones((x.shape[0], 1))) @ csc_array(shifts[None]))
    values, rows = np.require(x.data, np.float64, ["C", "W"]), np.require(x.indices, np.int32, ["C", "W"])
    return values, rows, x.indptr.astype(np.int64)


def _refuse(column: int) -> None:
    if column >= 0:
        raise MagnitudeError(column)
