"""X as it may be held when it is large: sparse, or in the caller's own array, with names made on demand."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from . import limits

Matrix = Any  # an array of numbers, or a SciPy CSC array of float64 with no entry given twice

BORROWED_FROM = 1 << 22  # cells; a smaller X costs little to copy
_MOST_NAMED = 10


@dataclass(frozen=True)
class Numbered(Sequence[str]):
    """The names x0, x1 and so on, of a bare array's columns."""

    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, at: Any) -> Any:
        found = range(self.size)[at]
        return tuple(f"x{j}" for j in found) if isinstance(found, range) else f"x{found}"

    def __iter__(self) -> Iterator[str]:
        return map("x{}".format, range(self.size))

    def __contains__(self, name: object) -> bool:
        match = re.fullmatch("x(0|[1-9][0-9]{0,17})", name) if isinstance(name, str) else None
        return match is not None and int(match[1]) < self.size


def find_names(wanted: Sequence[str], among: Sequence[str]) -> dict[str, int]:
    """The positions of those names that are there."""
    if isinstance(among, Numbered):
        return {name: int(name[1:]) for name in wanted if name in among}
    some = set(wanted)
    return {name: position for position, name in enumerate(among) if name in some}


def is_sparse(x: Any) -> bool:
    """Whether it is a SciPy sparse matrix or array."""
    return type(x).__module__.startswith("scipy.sparse")


def read_sparse(x: Any, what: str) -> Matrix:
    """A copy, by columns."""
    from scipy.sparse import csc_array

    if x.ndim != 2 or x.dtype.kind not in "biuf":
        raise InputError(f"{what} must be a matrix of real numbers, not {x.dtype} of shape {x.shape}.")
    copy = csc_array(x, copy=x.format == "csc").astype(np.float64, copy=False)
    copy.sum_duplicates()
    return copy


def dense(x: Matrix) -> Floats:
    """As float64, with no copy if it is that already."""
    if isinstance(x, np.ndarray):
        return x.astype(np.float64, copy=False)
    limits.check_cells(*x.shape)
    array: Floats = x.toarray()
    return array


def for_rows(x: Matrix) -> Matrix:
    """In a form from which blocks of rows are quick to take."""
    return x.tocsr() if is_sparse(x) else x


def only_columns(x: Matrix, columns: Ints) -> Matrix:
    """A sparse matrix of the same shape, which is empty but for these columns. They must be in order."""
    from scipy.sparse import csc_array

    some, counts = csc_array(x[:, columns].astype(np.float64)), np.zeros(x.shape[1] + 1, np.int64)
    counts[columns + 1] = np.diff(some.indptr)
    return csc_array((some.data, some.indices, counts.cumsum()), x.shape)


def surely_finite(values: Matrix) -> bool:
    """A one-pass check that allocates nothing. Finite values whose sum overflows also fail it."""
    array = values if isinstance(values, np.ndarray) else values.data
    # Not a BLAS call: its threads would spin on afterwards, and take the cores from the search.
    return array.dtype.kind != "f" or math.isfinite(np.einsum("ijk"[: array.ndim] + "->", array))


def nonfinite_columns(x: Matrix, names: Sequence[str]) -> dict[str, Floats]:
    """By name, those with a missing or infinite value. Past a few sparse ones, the rest are summed."""
    if isinstance(x, np.ndarray):
        return {names[j]: x[:, j] for j in np.flatnonzero(~np.isfinite(x).all(axis=0)).tolist()}
    columns = np.unique(x.indptr.searchsorted(np.flatnonzero(~np.isfinite(x.data)), "right") - 1)
    found = {names[j]: dense(x[:, [j]])[:, 0] for j in columns[: _MOST_NAMED - 1].tolist()}
    if len(rest := columns[_MOST_NAMED - 1 :]):
        found[f"{len(rest):,} more columns"] = abs(x[:, rest]).sum(axis=1)
    return found
