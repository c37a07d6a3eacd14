"""A variable's values, which are float64 or a factor, and how a column of any dtype becomes one of them."""

from __future__ import annotations

import numbers
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import InputError, warn
from .text import collation_key, numbers_in_text

if TYPE_CHECKING:
    import pandas as pd
    from pandas.api.extensions import ExtensionArray

LOGICAL = ("FALSE", "TRUE")
_NAMES_JUDGED = 10_000  # at most, spread over the column: judging a million takes seconds


@dataclass(frozen=True, eq=False)
class Factor:
    """For each row, a position in `levels`, or -1 where the value is missing."""

    codes: Ints
    levels: tuple[str, ...]
    ordered: bool = False
    logical: bool = False
    contrasts: str | None = None  # if C() chose them

    def __getitem__(self, rows: Ints | slice) -> Factor:
        return replace(self, codes=self.codes[rows])

    def with_levels(self, levels: Sequence[str]) -> Factor:
        """The same values over other levels. A value that is not among them becomes missing."""
        positions = {level: position for position, level in enumerate(levels)}
        recoded = np.array([*(positions.get(level, -1) for level in self.levels), -1])
        return Factor(recoded[self.codes], tuple(levels), self.ordered)

    def counts(self) -> Ints:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def used_levels(self) -> tuple[str, ...]:
        """The levels that some row has."""
        return tuple(level for level, count in zip(self.levels, self.counts(), strict=True) if count)


Value: TypeAlias = Floats | Factor  # numbers are (n,), or (n, k) from poly() or a spline


def logical(truth: Any, missing: Any) -> Factor:
    """TRUE and FALSE as a factor."""
    return Factor(np.where(missing, -1, truth).astype(np.int64), LOGICAL, logical=True)


def missing_rows(value: Value) -> Bools:
    """Which rows lack a value."""
    if isinstance(value, Factor):
        return value.codes < 0
    missing: Bools = np.isnan(value if value.ndim < 2 else value[:, 0])
    return missing


def level_name(value: object) -> str:
    """A value as a level, so that 4 and 4.0 are one."""
    if isinstance(value, bool | np.bool_):
        return LOGICAL[bool(value)]
    if isinstance(value, float | np.floating):
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 2**53 else f"{number:.15g}"
    if isinstance(value, datetime):  # a midnight is its date
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def sorted_levels(levels: Iterable[str]) -> list[str]:
    """The distinct levels, in R's order for an English locale."""
    return sorted(set(levels), key=collation_key)


def sort_categories(column: Any) -> Any:
    """A Categorical made from Arrow or Polars. Unless it is ordered, it has no order of its own."""
    if column.ordered:
        return column
    levels = column.categories
    is_text = levels.inferred_type == "string"
    return column.reorder_categories(sorted_levels(levels) if is_text else levels.sort_values())


def from_dictionary(column: Any) -> pd.Categorical:
    """Not by `to_pandas`, which refuses a dictionary with a null or a repeat among its values."""
    import pandas as pd

    stored = column.__arrow_array__()
    chunks = stored.chunks or [stored.combine_chunks()]
    values = [chunk.dictionary.to_pandas() for chunk in chunks]
    levels = pd.Index(pd.concat(values).dropna().unique())
    codes = [
        np.append(levels.get_indexer(own), -1)[chunk.indices.cast("int64").fill_null(-1).to_numpy()]
        for chunk, own in zip(chunks, values, strict=True)
    ]
    return pd.Categorical.from_codes(np.concatenate(codes), levels, stored.type.ordered)


def declared_factor(column: ExtensionArray) -> ExtensionArray:
    """An Arrow dictionary as a Categorical, and any other column as it is."""
    return sort_categories(from_dictionary(column)) if _is_dictionary(column) else column


def as_numbers(value: Value, label: str, if_two_levels: str = "") -> Floats:
    """The values as numbers, which TRUE and FALSE are and other factors are not."""
    if not isinstance(value, Factor):
        return value
    if not value.logical and (levels := value.used_levels()):
        hint = if_two_levels if len(levels) == 2 else ""
        raise InputError(f"{label} must be numeric, but it is text or a factor, with {levels[0]!r}.{hint}")
    return np.where(value.codes < 0, np.nan, value.codes)


def as_factor(value: Value) -> Factor:
    """The values as a factor. Numbers become levels in rising order."""
    if isinstance(value, Factor):
        return value
    if value.ndim > 1:
        raise InputError("A variable of several columns, such as poly(), cannot be a factor.")
    distinct, codes = np.unique(value, return_inverse=True)
    factor = Factor(codes.reshape(value.shape), tuple(map(level_name, distinct.tolist())))
    return factor.with_levels([level for level in dict.fromkeys(factor.levels) if level != "nan"])


def read_column(column: ExtensionArray, name: str, meant_as_factor: bool) -> Value:
    """The values of a column whose dtype does not say that it is numeric."""
    import pandas as pd

    if isinstance(column := declared_factor(column), pd.Categorical):
        factor = Factor(
            column.codes.astype(np.int64), tuple(map(level_name, column.categories)), bool(column.ordered)
        )
        return factor.with_levels(list(dict.fromkeys(factor.levels)))
    codes, found = _factorize(column, name)
    distinct = found.astype(object).tolist()
    if distinct and all(isinstance(item, bool | np.bool_) for item in distinct):
        return logical(np.array(distinct)[codes], codes < 0)
    if all(isinstance(item, float | int | numbers.Real | Decimal) for item in distinct):
        return np.array([*distinct, np.nan], np.float64).take(codes)
    factor = Factor(codes.astype(np.int64), tuple(map(level_name, distinct)))
    if not meant_as_factor:
        if not any(isinstance(item, str) for item in distinct):
            raise InputError(
                f"Column {name!r} holds {distinct[0]!r}, which is neither a real number nor text. "
                "Convert it, put factor() round it, or leave it out."
            )
        if (parsed := numbers_in_text(list(map(str, distinct)), factor.counts(), name)) is not None:
            return np.append(parsed, np.nan)[codes]
        _warn_of_lookalikes(factor.levels, len(codes), name)
    return factor.with_levels(sorted_levels(factor.levels))


def check_labels(cells: Counter[str], name: str) -> None:
    """Judge, as `read_column` does, text that was read in pieces. Each cell comes with its number of rows."""
    numbers_in_text(list(cells), np.array(list(cells.values())), name)
    _warn_of_lookalikes(list(cells), cells.total(), name)


def may_be_text(column: ExtensionArray) -> bool:
    """Whether a column holds strings or objects, and was not declared a factor."""
    return column.dtype.kind in "OSU" and column.dtype.name != "category" and not _is_dictionary(column)


def holds_row_names(column: ExtensionArray, name: str) -> bool:
    """Whether a column is text, not meant as numbers, with a different value in every row."""
    if not may_be_text(column):
        return False
    try:
        codes, found = _factorize(column, name)
    except InputError:  # raised again if the formula uses the column
        return False
    if not 2 < len(found) == np.count_nonzero(codes >= 0):
        return False
    # A sample is enough to show labels. It has gaps, though, so cells that count off need the whole.
    return _are_labels(found[:: 1 + len(found) // _NAMES_JUDGED], name) or _are_labels(found, name)


def _are_labels(distinct: ExtensionArray, name: str) -> bool:
    cells = distinct.astype(object).tolist()
    if not any(isinstance(cell, str) for cell in cells):
        return False
    try:
        return numbers_in_text(list(map(str, cells)), np.ones(len(cells), np.int64), name) is None
    except InputError:
        return False


def _is_dictionary(column: ExtensionArray) -> bool:
    """Whether a column is Arrow's form of a Categorical."""
    return column.dtype.name.startswith("dictionary<")


def _factorize(column: ExtensionArray, name: str) -> tuple[Ints, ExtensionArray]:
    try:
        return column.factorize()
    except (TypeError, NotImplementedError):
        raise InputError(f"Column {name!r} must hold one value a row, not lists or mappings.") from None


def _warn_of_lookalikes(levels: Sequence[str], rows: int, name: str) -> None:
    """North, north and "north." are three levels, as in R, but are more often one that was mistyped."""
    seen: dict[str, str] = {}
    for level in levels if len(levels) < rows else ():  # else they are row names
        first = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().strip().rstrip("."), level)
        if first != level:
            warn(
                f"Column {name!r} holds both {first!r} and {level!r}, which are two levels."
                " Spell them alike, or put factor() round the column if they differ."
            )
            return
