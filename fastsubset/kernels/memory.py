"""Workspaces for the kernels, which allocate nothing themselves."""

import math

import numpy as np

from ..arrays import Floats
from .jit import inline
from .simd import LANES

_ALIGNMENT_PAYS = 2048  # numbers; finding an array's address takes longer than a small job saves


def padded(count: int) -> int:
    """A row length for `count` numbers: whole vectors, but never 8k of them, which crowds cache sets."""
    length = (count + LANES - 1) & -LANES
    return length + LANES * (length & (8 * LANES - 1) == 0)


row_length = inline(padded)  # the same, for kernels


def empty(*shape: int) -> Floats:
    """An array that begins on a cache line. The system supplies a page only when it is first used."""
    size = math.prod(shape)
    if size < _ALIGNMENT_PAYS:
        return np.empty(shape)
    raw = np.empty(size + LANES)
    start = -raw.ctypes.data % (8 * LANES) // 8
    return raw[start : start + size].reshape(shape)


def zeros(*shape: int) -> Floats:
    array = empty(*shape)
    array.fill(0)
    return array
