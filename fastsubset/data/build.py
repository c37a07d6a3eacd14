"""The one way in for data: `(formula, data)` or `(X, y)`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Bools
from ..errors import Argument, InputError, warn
from .coding import code_terms, make_unique
from .design import Design, Source, checked, columns_for_dot, warn_row_names
from .formula import Formula, Singles, read_formula, update_formula
from .frames import WIDE, as_frame, has_names, labels_of
from .matrices import BORROWED_FROM, Numbered, is_sparse, read_sparse, surely_finite
from .parser import parse
from .reduced import Reduced
from .rows import as_array, read_classes, read_numbers, read_rows, read_weights
from .schema import Schema, array_schema
from .syntax import DOT, names_in, replace_dot
from .table import Snapshot, Table, column_labels

if TYPE_CHECKING:
    import pandas as pd


def data_pair(formula: Any, data: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """A formula and its data, or X and y. By position, X and y arrive as `formula` and `data`.

    Reduced data needs no formula, and always comes second.
    """
    first, second = formula if X is None else X, data if y is None else y
    given = [item for item in (formula, data, X, y) if item is not None]
    if len(given) == 1 and isinstance(given[0], Reduced):
        return None, given[0]
    if isinstance(first, Reduced):
        raise InputError("Reduced data holds its own response. Give it alone, or after a formula.")
    twice = (formula is not None and X is not None) or (data is not None and y is not None)
    mixed = y is not None if isinstance(formula, str) else X is not None and data is not None
    if twice or mixed or first is None or second is None or isinstance(second, str):
        raise InputError("Give a formula and then its data, or X and then the values of y.")
    return first, second


def build_design(
    first: Any,
    second: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
    binary: bool = False,
    borrow: bool = False,
) -> Design:
    """Check and copy the data, given as `(formula, data)` or as `(X, y)`.

    `weights` is a column's name or one value a row; `subset` is a mask, row positions or an Index of labels.
    `intercept=False` removes the intercept, from a formula too. If `binary`, a response that is a factor of
    two levels becomes 0 and 1. With `borrow`, a large X is not copied: see `Design.borrowed`.
    """
    as_given = (
        weights is None and subset is None and _is_flag(intercept) and _are_number_arrays(first, second)
    )
    if as_given and not (borrow and first.size >= BORROWED_FROM):
        x, y = first.astype(np.float64), second.astype(np.float64)
        if surely_finite(x) and surely_finite(y):
            return Design(array_schema(x.shape[1], bool(intercept), binary), x, y)
        del x
    schema, source = read_data(
        first, second, weights=weights, subset=subset, intercept=intercept, binary=binary, borrow=borrow
    )
    return source.design(schema)


def read_data(
    first: Any,
    second: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    intercept: bool = True,
    binary: bool = False,
    borrow: bool = False,
) -> tuple[Schema, Source]:
    """The first half of `build_design`: no variable is evaluated yet, and so no row is dropped."""
    if not _is_flag(intercept):
        raise InputError(f"intercept must be True or False, not {intercept!r}.")
    if isinstance(second, Reduced):
        if weights is not None or subset is not None or binary:
            raise InputError(*_why_not_reduced(weights, subset))
        return _read_reduced(first, second, intercept)
    if second is None or isinstance(second, str):
        raise InputError("Give a formula and then its data, or X and then the values of y.")
    table, formula = (
        _read_formula(first, second) if isinstance(first, str) else _read_xy(first, second, binary, borrow)
    )
    source = Source(
        table,
        read_weights(weights, table),
        None if subset is None else read_rows(subset, table, "subset"),
        weights if isinstance(weights, str) else None,
    )
    formula = checked(formula if intercept else replace(formula, intercept=False), table)
    if isinstance(first, str):
        typed = first.strip() if intercept else None
        return Schema(formula, table.names, "formula", typed, binary=binary), source
    return Schema(formula, table.names, "frame" if has_names(first) else "array", binary=binary), source


def coded_on_all_rows(schema: Schema, source: Source) -> Schema:
    """With the columns that the terms have before any row is dropped for a missing value."""
    return replace(schema, coded=code_terms(schema.formula, source.values(schema.formula)))


def design_of_terms(schema: Schema, source: Source, kept: Bools) -> Design:
    """The model of some terms, so that the others cost no rows. A coded schema keeps its contrasts."""
    whole = schema.formula
    formula = replace(whole, terms=tuple(compress(whole.terms, kept)), removed=tuple(whole.variables))
    keeps = None if schema.coded is None else list(compress(schema.keeps, kept))
    return source.design(schema.with_formula(checked(formula, source.table)), keeps)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _are_number_arrays(x: Any, y: Any) -> bool:
    return (
        type(x) is type(y) is np.ndarray
        and x.ndim == 2
        and y.shape == x.shape[:1] != (0,)
        and x.dtype.kind in "biuf"
        and y.dtype.kind in "biuf"
    )


def _read_formula(text: str, data: Any) -> tuple[Table, Formula]:
    response, right = parse(text)
    frame = as_frame(data, "The data")
    table = Snapshot(frame, labels_of(data))
    has_dot = table.others and replace_dot(right, "") != right
    columns, left_out = columns_for_dot(table) if has_dot else (table.names, [])
    formula = read_formula(text, tuple(columns))
    if left_out:
        typed = {*names_in(response or DOT), *names_in(right)}
        warn_row_names([name for name in left_out if name not in typed])
    return table.copy_numbers(frame, formula.names), formula


def _read_reduced(text: Any, reduced: Reduced, intercept: bool) -> tuple[Schema, Source]:
    """A dot in the formula, if there is one, stands for that side of the reduced data's."""
    source = reduced._source
    schema = source.schema
    if text is not None:
        formula = checked(update_formula(schema.formula, text), source.table)
        typed = text.strip() if parse(text)[0] == formula.response else None
        schema = replace(schema.with_formula(formula), typed=typed)
    return schema if intercept else schema.with_formula(replace(schema.formula, intercept=False)), source


def _why_not_reduced(weights: Any, subset: Any) -> tuple[str | Argument, ...]:
    if weights is not None:
        return "Reduced data has no rows for ", Argument("weights"), ". Give them to reduce."
    if subset is not None:
        return "Reduced data has no rows for ", Argument("subset"), ". Choose the rows before reducing them."
    return ("A binomial model needs the data's rows. Reduced data serves only least squares.",)


def _read_xy(x: Any, y: Any, binary: bool, borrow: bool) -> tuple[Table, Formula]:
    table = read_x(x, borrow).or_labelled(labels_of(y))
    columns, left_out = columns_for_dot(table)
    warn_row_names(left_out)
    values = read_classes(y, table) if binary else read_numbers(y, table, "y")
    label = getattr(y, "name", None)
    response = label if isinstance(label, str) and label else "y"
    if label == response and response in table.names and _holds(table, response, values):
        warn(f"Left out the response {label!r} from the predictors.")
        columns = tuple(name for name in columns if name != label)
    else:
        (response,) = make_unique([response], table.names) if response in table.names else (response,)
        table.others[response] = values
    return table, Formula(response, Singles(columns), True)


def _holds(table: Table, name: str, values: Any) -> bool:
    """Whether the table's column of this name has these values."""
    if isinstance(values, np.ndarray):
        column = table.column(name) if name in table.positions and name not in table.repeated else None
        return isinstance(column, np.ndarray) and np.array_equal(column, values, equal_nan=True)
    return name in table.others and bool(values.equals(table.others[name]))


def read_x(x: Any, borrow: bool = False) -> Table:
    """A copy of X, in which booleans are 0 and 1, as dummies are meant. A large X may be borrowed instead."""
    if is_sparse(x):
        matrix = read_sparse(x, "X")
        return Table(Numbered(matrix.shape[1]), matrix)
    if has_names(x):
        frame = as_frame(x, "X")
    else:
        array = as_array(x, "X")
        if array.ndim not in (1, 2):
            raise InputError(f"X must be a frame or a 2-D array, not {type(x).__name__} {array.shape}.")
        array = array[:, None] if array.ndim == 1 else array
        if array.dtype.kind in "biuf":
            return _array_table(Numbered(array.shape[1]), array, None, borrow)
        frame = as_frame(array, "X").set_axis(list(Numbered(array.shape[1])), axis=1)
    table = _numeric_table(frame, labels_of(x), borrow) if frame.shape[1] >= WIDE else None
    return Snapshot(frame, labels_of(x), "biuf").copy_numbers(frame) if table is None else table


def _numeric_table(frame: pd.DataFrame, labels: pd.Index | None, borrow: bool) -> Table | None:
    """A frame that can be read as one array: with plain numbers only, and no name twice."""
    names, types = column_labels(frame), set(frame.dtypes.tolist())
    if len(set(names)) < len(names) or not all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types):
        return None
    array = frame.to_numpy(None if borrow and len(types) == 1 else np.float64)
    if np.may_share_memory(array, frame.iloc[:, 0].to_numpy()):
        return _array_table(names, array, labels, borrow)
    return Table(names, array, labels)  # pandas has made a copy


def _array_table(names: Sequence[str], array: Any, labels: pd.Index | None, borrow: bool) -> Table:
    borrowed = borrow and array.size >= BORROWED_FROM
    return Table(names, array if borrowed else array.astype(np.float64), labels, borrowed)
