"""Checks of the verbs' arguments."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

from .errors import Argument, InputError

MOST_MODELS = 100_000  # of one size, or by one criterion
MOST_CELLS = 200_000_000  # models × columns, in the whole result


def whole(value: Any, name: str, least: int, most: float = math.inf) -> int:
    """An argument that must be a whole number. A float such as 5.0 is one."""
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or float(value) % 1 != 0:
        raise InputError(Argument(name), f" must be a whole number, not {value!r}.")
    number = int(value) if isinstance(value, numbers.Integral) else int(float(value))
    if not least <= number <= most:
        bound = f"at least {least:,}" if number < least else f"at most {most:,}"
        raise InputError(Argument(name), f" must be {bound}, not {number:,}.")
    return number


def positive(value: Any, name: str, zero: bool = False) -> float:
    """An argument that must be a number above zero or, if `zero` allows, from zero up."""
    real = type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool))
    if not real or not (operator.ge if zero else operator.gt)(value, 0):
        raise InputError(
            Argument(name), f" must be a number {'from zero up' if zero else 'above zero'}, not {value!r}."
        )
    return float(value) if value < 1e300 else math.inf


def probability(value: object, name: str) -> float:
    if isinstance(value, numbers.Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(Argument(name), f" must be a number between 0 and 1, not {value!r}")


def moderate(value: Any, name: str, power: int, zero: bool = False) -> float:
    """As `positive`, and from 10 ** -power to 10 ** power."""
    if (number := positive(value, name, zero)) and not float(f"1e-{power}") <= number <= float(f"1e{power}"):
        raise InputError(Argument(name), f" must {'be 0 or ' * zero}lie within 1e±{power}, not {value!r}.")
    return number


def variance(sigma2: Any) -> float:
    """The variance that Cp is to assume."""
    return moderate(sigma2, "sigma2", 280)


def one_of(value: Any, name: str, choices: Sequence[Any]) -> Any:
    if not isinstance(value, str | bool) or value not in choices:
        raise InputError(Argument(name), f" must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_result_size(models: int, columns: int) -> None:
    if models > 10 * MOST_MODELS or models * columns > MOST_CELLS:
        raise InputError(
            Argument("nbest"),
            " and ",
            Argument("nvmax"),
            f" ask for up to {models:,} models of {columns:,} columns. The limits are"
            f" {10 * MOST_MODELS:,} models, and {MOST_CELLS:,} for models × columns.",
        )
