"""The data of many problems of one shape, read by the same rules as the data of one."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .build import read_x
from .rows import as_array, as_floats, match_labels, read_weights, usable_rows
from .table import Table, has_names, surely_finite
from .values import as_numbers


class Stack:
    """X, (n, p) or (r, n, p), and Y, (r, n). Their sizes are known before an array is converted or copied."""

    def __init__(self, x: Any, y: Any, weights: Any) -> None:
        table = read_x(x) if has_names(x) else None
        x = as_array(x, "X") if table is None else _columns(table)
        y = as_array(y if table is None else _matched(y, table), "Y")
        if y.ndim != 2 or not y.size or x.shape[:-1] not in (y.shape, y.shape[1:]):
            raise InputError(
                f"Y must be (r, n), and X (n, p) or (r, n, p), but their shapes are {y.shape} and {x.shape}."
            )
        if table is None:
            table = Table((), np.empty((y.shape[1], 0)))
        self._x, self._y, weights = x, y, read_weights(weights, table)
        self._rows = usable_rows(table, None, weights, {})
        self.weights = weights if weights is None or self._rows is None else weights[self._rows]
        self.count, self.p = len(y), x.shape[-1]
        self.n = len(table) if self._rows is None else len(self._rows)

    def arrays(self) -> tuple[Floats, Floats]:
        """x, (1, n, p) or (r, n, p), and y, (r, n), on the rows used: finite and in C order."""
        x = self._x
        if x.ndim == 3 and not x.strides[0]:  # one X, broadcast to every problem
            x = x[:1]
        x = self._numbers(x, "X", x.ndim - 2)
        return x if x.ndim == 3 else x[None], self._numbers(self._y, "Y", 1)

    def _numbers(self, given: Any, name: str, row_axis: int) -> Floats:
        """A missing value is refused, since dropping its row would give the problems different shapes."""
        used = given if self._rows is None else given.take(self._rows, row_axis)
        numbers = np.ascontiguousarray(as_floats(used, name))
        if not surely_finite(numbers) and not (finite := np.isfinite(numbers)).all():
            place = list(np.unravel_index(finite.argmin(), finite.shape))
            if self._rows is not None:
                place[row_axis] = self._rows[place[row_axis]]
            raise InputError(f"{name} has a missing or infinite value at {tuple(map(int, place))}.")
        return numbers


def _columns(table: Table) -> Floats:
    if (matrix := table.matrix(table.names)) is not None:
        return matrix
    return np.column_stack([as_numbers(table.column(name), f"Column {name!r}") for name in table.names])


def _matched(y: Any, table: Table) -> Any:
    """The responses in the order of X's rows. A frame of them has those rows as its columns."""
    if hasattr(y, "iloc"):
        return match_labels(y.T, table, "each row of Y").T
    if isinstance(y, list | tuple):
        return [match_labels(response, table, "each row of Y") for response in y]
    return y
