"""Which rows a model uses: the response, weights and subset matched to the data, and missing values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import InputError, UnknownColumnError, warn
from .frames import as_frame, find_labels, match_same_labels
from .matrices import surely_finite
from .table import Table, listing
from .values import Factor, Value, as_numbers, missing_rows, read_column

WEIGHTS = "(weights)"  # their label among the variables


def match_rows(values: Any, table: Table, what: str) -> Any:
    """One value a row: matched by label if both sides have labels, and else by position."""
    if hasattr(values, "to_pandas") and not hasattr(values, "iloc"):
        frame = as_frame(values, what)
        values = frame.iloc[:, 0].array if frame.shape[1] == 1 else frame
    if not hasattr(values, "factorize") and not hasattr(values, "iloc"):  # a Categorical stays one
        values = as_array(values, what)
    if values.ndim == 2 and values.shape[1] == 1:
        values = getattr(values, "iloc", values)[:, 0]
    if values.shape != (len(table),):
        raise InputError(
            f"{what} must have one value for each of {len(table)} rows, not shape {values.shape}."
        )
    return match_same_labels(values, table.labels, what)


def as_array(values: Any, what: str) -> np.ndarray[Any, Any]:
    """The values as an array, with NaN for what is masked."""
    parts = values if isinstance(values, list | tuple) else [values]
    try:
        if any(issubclass(kind, np.ndarray) and hasattr(kind, "mask") for kind in set(map(type, parts))):
            return np.ma.filled(np.ma.array(values, np.float64), np.nan)
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {what} must be numbers, and all of one length.") from None
    return np.asarray(values, object) if array.dtype.kind in "SU" else array


def as_floats(values: Any, what: str) -> Floats:
    """A Series or an array of any shape as numbers, with no copy if it is float64 already."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values, np.float64)
    import pandas as pd

    column = pd.Series(values if values.ndim == 1 else values.ravel()).array
    return as_numbers(read_column(column, what, False), what).reshape(values.shape)


def read_numbers(values: Any, table: Table, what: str) -> Floats:
    """A copy of one number a row."""
    return as_floats(match_rows(values, table, what), what).copy()


def read_classes(values: Any, table: Table) -> Any:
    """A copy of a response that may be text or a factor: numbers, or a column that is yet to be read."""
    import pandas as pd

    matched = match_rows(values, table, "y")
    if matched.dtype.kind in "biuf":
        return as_floats(matched, "y").copy()
    return pd.Series(matched).array.copy()


def read_weights(weights: Any, table: Table) -> Floats | None:
    """The weight of every row, from a column's name or from values."""
    if weights is None:
        return None
    if isinstance(weights, str) or (isinstance(weights, int) and str(weights) in table):
        return as_numbers(table.column(str(weights)), f"The weights column {weights!r}")
    return read_numbers(weights, table, "weights")


def read_rows(chosen: Any, table: Table, what: str) -> Ints:
    """The positions of some rows, from a mask, a slice, positions, or a pandas Index of labels."""
    if isinstance(chosen, slice):
        return np.arange(len(table))[chosen]
    given = as_array(chosen, what)
    if given.dtype.kind == "b" or (given.dtype == object and any(item is True for item in given.flat)):
        return np.flatnonzero(read_numbers(chosen, table, what) == 1)  # as in R, missing is false
    if hasattr(chosen, "get_indexer"):
        return _labelled_rows(chosen, table, what)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise InputError(f"{what} must be a mask of booleans, row positions, or a pandas Index of labels.")
    if len(outside := given[(given < 0) | (given >= len(table))]):
        raise InputError(f"{what} has the position {outside[0]}, but rows run from 0 to {len(table) - 1}.")
    if len(given) == len(table) > 2 and given.max() <= 1:
        raise InputError(f"{what} holds only 0 and 1, which are row positions. For a mask, pass booleans.")
    return given.astype(np.int64)


def _labelled_rows(chosen: Any, table: Table, what: str) -> Ints:
    if table.labels is None:
        raise InputError(
            f"{what} is a pandas Index, which holds labels, but the data's rows have none."
            " Pass a mask, or its .to_numpy() if it holds row positions."
        )
    if ((found := find_labels(chosen, table.labels)) < 0).any():
        label = chosen.tolist()[found.argmin()]
        if label in table.labels:
            raise InputError(f"{what} has the label {label!r}, which several rows share. Pass a mask.")
        raise InputError(f"{what} has the label {label!r}, which no row has.")
    return found


def usable_rows(
    table: Table, subset: Ints | None, weights: Floats | None, suspects: Mapping[str, Value]
) -> tuple[Ints | None, list[str]]:
    """The chosen rows with a positive weight and no missing value (None for all), and what the rest lack.

    `suspects` are the variables, by label, that may be missing or infinite somewhere.
    """
    if subset is None and weights is None and not suspects and len(table):
        return None, []
    rows, dropped, labels = complete_rows(table, subset, weights, suspects)
    if dropped and not len(rows):
        chosen = weighted_rows(table, subset, weights)
        values = suspects if weights is None else {**suspects, WEIGHTS: weights}
        labels = [label for label in labels if missing_rows(values[label])[chosen].all()] or labels
    report_rows(len(table), len(rows), dropped, labels)
    return None if subset is None and len(rows) == len(table) else rows, labels


def weighted_rows(table: Table, subset: Ints | None, weights: Floats | None) -> Ints:
    """The positions of the subset's rows whose weight is not zero."""
    rows = np.arange(len(table)) if subset is None else subset
    return rows if weights is None else rows[weights[rows] != 0]


def complete_rows(
    table: Table, subset: Ints | None, weights: Floats | None, suspects: Mapping[str, Value]
) -> tuple[Ints, int, list[str]]:
    """The usable rows, which may be none; how many others have a missing value; and in which variables."""
    rows = weighted_rows(table, subset, weights)
    if weights is not None:
        _refuse_any(weights[rows] < 0, "The weights have a negative value", table, rows)
        suspects = {**suspects, WEIGHTS: weights} if is_suspect(weights) else suspects
    dropped, labels = np.zeros(len(rows), bool), []
    for label, value in suspects.items():
        if (missing := missing_rows(value)[rows]).any():
            dropped |= missing
            labels.append(label)
    rows = rows[~dropped]
    for label, value in suspects.items():
        if not isinstance(value, Factor):
            infinite = np.isinf(value if value.ndim == 1 else np.abs(value).max(axis=1))
            _refuse_any(infinite[rows], f"{label!r} has an infinite value", table, rows)
    return rows, len(dropped) - len(rows), labels


def report_rows(given: int, used: int, dropped: int, labels: Sequence[str]) -> None:
    """Warn of the rows that were dropped for missing values in these variables, and refuse to use none."""
    if not used and not dropped:
        causes = "every weight is zero or the subset is empty" if given else "the data is empty"
        raise InputError(f"There are no rows to fit: {causes}.")
    if not used:
        raise InputError(f"No row is left: each has a missing value in {listing(labels)}.")
    if dropped:
        warn(f"Dropped {dropped} of {used + dropped} rows for missing values in {listing(labels)}.")


def missing_note(labels: Sequence[str]) -> str:
    """A sentence, after a space, to end an error that dropped rows may have caused. Empty if none were."""
    return f" Rows were dropped for missing values in {listing(labels)}." if labels else ""


@contextmanager
def naming_missing(labels: Sequence[str]) -> Iterator[None]:
    """Add to any refusal the variables whose missing values took rows away, which may be its cause."""
    try:
        yield
    except InputError as error:
        note = missing_note(labels)
        if note and note not in error.parts and not isinstance(error, UnknownColumnError):
            raise type(error)(*error.parts, note) from None
        raise


def is_suspect(value: Value) -> bool:
    """Whether a variable may have a missing or infinite value."""
    return bool((value.codes < 0).any()) if isinstance(value, Factor) else not surely_finite(value)


def _refuse_any(faulty: Bools, fault: str, table: Table, rows: Ints) -> None:
    if faulty.any():
        raise InputError(f"{fault}, in row {table.index[rows[faulty.argmax()]]}.")
