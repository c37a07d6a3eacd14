"""The data of many problems of one shape, read by the same rules as the data of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .build import read_x
from .frames import has_names, labels_of, match_same_labels
from .matrices import dense, is_sparse, surely_finite
from .rows import as_array, as_floats, read_numbers, read_weights, usable_rows
from .table import Table, bare_table, listing
from .values import as_numbers


class Stack:
    """X, (n, p) or (r, n, p), and Y, (r, n). Their sizes are known before an array is converted or copied."""

    def __init__(self, x: Any, y: Any, weights: Any) -> None:
        x, tables = _read_xs(x)
        if isinstance(y, list | tuple):
            y, tables = _matched(y, tables)
        elif hasattr(y, "iloc") and y.ndim == 2:
            y, tables = _matched_frame(y, tables)
        y = as_array(y, "Y")
        if y.ndim != 2 or not y.size or x.shape[:-1] not in (y.shape, y.shape[1:]):
            raise InputError(
                f"Y must be (r, n), and X (n, p) or (r, n, p), but their shapes are {y.shape} and {x.shape}."
            )
        table = tables[0] if tables else bare_table(y.shape[1])
        self._x, self._y, weights = x, y, _common_weights(weights, tables or [table])
        self._rows = usable_rows(table, None, weights, {})[0]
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


def _read_xs(x: Any) -> tuple[Any, list[Table]]:
    """X as an array, and a table for each frame in it. All take the first one's order of columns."""
    if is_sparse(x):
        raise InputError("Many problems at once need a dense X. Pass X.toarray().")
    if has_names(x):
        table = read_x(x)
        return _columns(table, table.names), [table]
    if not (isinstance(x, list | tuple) and x and all(map(_is_frame, x))):
        return as_array(x, "X"), []
    tables = [read_x(frame) for frame in x]
    names = tables[0].names
    for table in tables:
        if set(table.names) != set(names):
            odd = sorted(set(table.names) ^ set(names))
            raise InputError(f"The frames of X must have the same columns, but some lack {listing(odd)}.")
    return as_array([_columns(table, names) for table in tables], "X"), tables


def _is_frame(data: Any) -> bool:
    return has_names(data) and len(getattr(data, "shape", ())) != 1


def _columns(table: Table, names: Sequence[str]) -> Floats:
    if (matrix := table.matrix(names)) is not None:
        return dense(matrix)
    return np.column_stack([as_numbers(table.column(name), f"Column {name!r}") for name in names])


def _matched(responses: Any, tables: list[Table]) -> tuple[list[Any], list[Table]]:
    """Each Series in the order of its X's rows, and the tables. An X with no labels takes its response's."""
    matched, used = list(responses), []
    for i, response in enumerate(responses):
        if tables or has_names(response):
            table = tables[i % len(tables)] if tables else bare_table(len(response))
            used.append(table.or_labelled(labels_of(response)))
        if has_names(response):
            matched[i] = read_numbers(response, used[-1], "each row of Y")
    return matched, list(dict.fromkeys(used)) or tables


def _matched_frame(y: Any, tables: list[Table]) -> tuple[Any, list[Table]]:
    """Likewise for a frame, whose columns are X's rows."""
    if len(tables) > 1:
        return _matched([response for _, response in y.iterrows()], tables)
    table = (tables[0] if tables else bare_table(y.shape[1])).or_labelled(y.columns)
    if len(table) == y.shape[1]:  # else the shapes are refused
        y = match_same_labels(y.T, table.labels, "each row of Y").T
    return y, [table]


def _common_weights(weights: Any, tables: list[Table]) -> Floats | None:
    first = read_weights(weights, tables[0])
    for table in tables[1:]:
        own = read_weights(weights, table)
        if first is not None and own is not None and not np.array_equal(first, own, equal_nan=True):
            raise InputError(
                "One set of weights serves every problem, but here they differ, or the problems' rows are in"
                " different orders. Pass .to_numpy() to match rows by position."
            )
    return first
