"""The arguments of a formula's functions, as columns and as constants."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .values import Factor, as_numbers

State = dict[str, Any]  # what a call learns from the training data, and reads when it meets new data


def numbers(argument: Any) -> Floats:
    """One column, or one value."""
    if isinstance(argument, str | list):
        raise InputError(f"{argument!r} is not a number.")
    values = np.asarray(as_numbers(argument, "its argument"), np.float64)
    if values.ndim > 1:
        raise InputError("its argument has several columns.")
    return values


def finite_column(argument: Any) -> Floats:
    """One column, in which values may be missing."""
    values = numbers(argument)
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError("its argument must be one column with no infinite value.")
    return values


def known_values(argument: Any) -> Floats:
    """Those of a column that are not missing, to learn from."""
    values = finite_column(argument)
    if len(seen := values[~np.isnan(values)]) < 2:
        raise InputError("its argument has fewer than two values.")
    return seen


def flat_list(*items: Any) -> list[Any]:
    """R's `c`, of single values and other lists."""
    flat = [item for some in items for item in (some if isinstance(some, list) else [some])]
    if any(isinstance(item, Factor) or np.ndim(item) for item in flat):
        raise InputError("a list such as c(1, 2) holds single values, and no column.")
    return [item if isinstance(item, str | bool) else float(item) for item in flat]


def constants(argument: Any) -> Floats:
    """A number, or a list of numbers."""
    values = np.array([numbers(item) for item in flat_list(argument)])
    if np.isnan(values).any():
        raise InputError("its list of numbers has a missing value.")
    return values


def whole_number(argument: Any, what: str, least: int) -> int:
    """A count, such as a degree."""
    if not isinstance(argument, float) or not argument.is_integer() or argument < least:
        raise InputError(f"{what} must be a whole number from {least}.")
    return int(argument)
