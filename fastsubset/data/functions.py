"""The functions and operators that a formula may apply to variables, with R's meanings.

A function whose result depends on the whole column takes `state`, which it fills from the training data
and reads when it meets new data.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from . import limits
from .arguments import State, constants, finite_column, flat_list, known_values, numbers, whole_number
from .intervals import bs, cut, ns
from .syntax import CONTRASTS, SUBTRACT
from .values import (
    Factor,
    Value,
    as_factor,
    level_name,
    logical,
    missing_rows,
    sorted_levels,
)


def _elementwise(function: Callable[..., Floats], count: int = 1) -> Callable[..., Floats]:
    def apply(*arguments: Any) -> Floats:
        if len(arguments) != count:
            raise InputError(f"it takes {count} argument{'s' * (count > 1)}.")
        return function(*map(numbers, arguments))

    return apply


def _fold(function: np.ufunc, *arguments: Any) -> Floats:
    return reduce(function, map(numbers, arguments))


def _power(base: Floats, exponent: Floats) -> Floats:
    """Unlike in C, what is missing stays so, -0 is 0, and only whole powers of anything negative exist."""
    undefined = np.isnan(base) | np.isnan(exponent) | ((base < 0) & (exponent % 1 != 0))
    return np.where(undefined, np.nan, (base + 0.0) ** exponent)


def _quotient(dividend: Floats, divisor: Floats) -> Floats:
    return np.where(np.isinf(dividend), dividend / divisor, dividend // divisor)


def _log(x: Any, base: Any = None) -> Floats:
    """Bases 10 and 2 are exact at their powers, which a ratio of logarithms is not."""
    values = numbers(x)
    if base is None:
        return np.log(values)
    bases = numbers(base)
    return np.select(
        [bases == 10, bases == 2], [np.log10(values), np.log2(values)], np.log(values) / np.log(bases)
    )


def _round(x: Any, digits: Any = 0) -> Floats:
    """The nearer, in floating point, of the neighbours with so many decimals, and in a tie the even one."""
    values, places = numbers(x), np.floor(numbers(digits) + 0.5)
    size, scale = np.abs(values), 10.0 ** np.maximum(places, -308)
    count = np.floor(size * scale)
    below, above = count / scale, np.ceil(size * scale) / scale
    down = (size - below < above - size) | ((size - below == above - size) & (count % 2 == 0))
    rounded = np.where(places == 0, np.rint(size), np.where(down, below, above))
    beyond_precision = (places != 0) & (places + (np.frexp(size)[1] - 0.5) * np.log10(2) > 15)
    return np.where(beyond_precision, values, np.copysign(rounded, values))


def _is_text(argument: Any) -> bool:
    return isinstance(argument, str) or (isinstance(argument, Factor) and not argument.logical)


def _labelled(argument: Any) -> Factor:
    """A column, or a single value, as a factor."""
    if isinstance(argument, str | bool):
        return Factor(np.zeros((), np.int64), (level_name(argument),))
    return as_factor(argument if isinstance(argument, Factor) else numbers(argument))


def _compare(function: np.ufunc, left: Any, right: Any) -> Factor:
    factors = [side for side in (left, right) if isinstance(side, Factor) and not side.logical]
    if factors and function in (np.equal, np.not_equal):
        one, other = _labelled(left), _labelled(right)
        same = one.codes == other.with_levels(one.levels).codes
        return logical(function(same, True), missing_rows(one) | missing_rows(other))
    a, b = numbers(left), numbers(right)
    return logical(function(a, b), np.isnan(a) | np.isnan(b))


def _among(x: Value, choices: Any) -> Factor:
    """Never missing: a missing value is among the choices only if NA is."""
    items = flat_list(choices)
    known = [item for item in items if item == item]
    if any(map(_is_text, (x, *known))):
        found = _labelled(x).with_levels([level_name(item) for item in known]).codes >= 0
    else:
        found = np.isin(numbers(x), known)
    return logical(np.where(missing_rows(x), len(known) < len(items), found), False)


def _connect(decisive: bool, left: Any, right: Any) -> Factor:
    """`|` or `&`: one decisive operand settles the result even when the other is missing."""
    a, b = numbers(left), numbers(right)
    settled = (np.abs(np.sign(a)) == decisive) | (np.abs(np.sign(b)) == decisive)
    return logical(settled == decisive, ~settled & (np.isnan(a) | np.isnan(b)))


def _ifelse(test: Any, yes: Any, no: Any) -> Value:
    truth = numbers(test)
    if _is_text(yes) or _is_text(no):
        sides = _labelled(yes), _labelled(no)
        levels = tuple(sorted_levels(level for side in sides for level in side.levels))
        codes = np.where(truth != 0, *(side.with_levels(levels).codes for side in sides))
        return Factor(np.where(np.isnan(truth), -1, codes), levels)
    chosen = np.where(np.isnan(truth), np.nan, np.where(truth != 0, numbers(yes), numbers(no)))
    if all(isinstance(side, bool | Factor) or side is math.nan for side in (yes, no)):
        return logical(chosen != 0, np.isnan(chosen))
    return chosen


def _factor(x: Value, levels: Any = None, *, ordered: bool | None = None) -> Factor:
    if isinstance(x, np.ndarray) and x.size > limits.DISTINCT_NUMBERS:  # naming so many takes seconds
        limits.check(len(np.unique(x)), limits.DISTINCT_NUMBERS, "distinct values to make a factor of")
    factor = as_factor(x)
    if levels is not None:
        factor = factor.with_levels(
            list(dict.fromkeys(level_name(item) for item in flat_list(levels) if item == item))
        )
    return replace(
        factor, ordered=factor.ordered if ordered is None else bool(ordered), logical=False, contrasts=None
    )


def _with_contrasts(x: Value, *others: Any, contr: str | None = None, **options: Any) -> Factor:
    """R's `C`. Without contrasts it is `factor`."""
    if contr is not None and contr not in CONTRASTS:
        raise InputError(f"its contrasts must be one of {', '.join(list(CONTRASTS)[:4])}.")
    factor = _factor(x, *others, **options)
    return factor if contr is None else replace(factor, contrasts=CONTRASTS[contr])


def _relevel(x: Value, ref: Any, *, state: State) -> Factor:
    factor = _factor(x)
    if not state:
        name = level_name(ref)
        if factor.ordered:
            raise InputError("an ordered factor has no reference level.")
        if isinstance(ref, float) and ref.is_integer() and 1 <= ref <= len(factor.levels):
            name = factor.levels[int(ref) - 1]  # as in R, a number is a position
        if name not in factor.levels:
            raise InputError(f"{name!r} is not a level.")
        state["ref"] = name
    return factor.with_levels(list(dict.fromkeys([state["ref"], *factor.levels])))


def _poly(x: Any, degree: float = 1.0, raw: bool = False, *, state: State) -> Floats:
    values = finite_column(x)
    if not isinstance(degree, float) or not degree.is_integer() or degree < 1:
        raise InputError("it takes one variable and a degree, which is a whole number from 1.")
    limits.check(int(degree), limits.DEGREE, "degrees in a polynomial")
    limits.check_cells(len(values), int(degree))
    columns = (
        [values**k for k in range(1, int(degree) + 1)] if raw else _orthogonal(values, int(degree), state)
    )
    return columns[0] if degree == 1 else np.column_stack(columns)


def _orthogonal(values: Floats, degree: int, state: State) -> list[Floats]:
    """The polynomials that are orthonormal over the training values, by their three-term recurrence."""
    known = ~np.isnan(values)
    if not state:
        distinct = np.unique(values[known])
        if degree >= len(distinct):
            raise InputError("the degree must be less than the number of distinct values.")
        state.update(center=distinct.mean(), spread=np.ptp(distinct) / 4, count=known.sum(), steps=[])
    x = (values - state["center"]) / state["spread"]  # the same basis, with no overflow
    basis, norm = [np.zeros(len(x)), np.full(len(x), state["count"] ** -0.5)], 0.0
    for k in range(degree):
        column = x * basis[-1] - norm * basis[-2]
        if k == len(state["steps"]):
            shift = np.sum((column * basis[-1])[known])
            state["steps"].append((shift, np.sqrt(np.sum((column - shift * basis[-1])[known] ** 2))))
        shift, norm = state["steps"][k]
        basis.append((column - shift * basis[-1]) / norm)
    return basis[2:]


def _scale(x: Any, center: bool | float = True, scale: bool | float = True, *, state: State) -> Floats:
    values = finite_column(x)
    if (center is True or scale is True) and not state:
        seen = values[~np.isnan(values)]
        state["center"] = seen.sum() / len(seen) if center is True else float(center)
        state["spread"] = np.sqrt(np.sum((seen - state["center"]) ** 2) / (len(seen) - 1))
        if scale is True and center is True and len(np.unique(seen)) < 2:
            raise InputError("a constant cannot be scaled.")
    divisor = state["spread"] if scale is True else 1.0 if scale is False else float(scale)
    scaled: Floats = (values - (state["center"] if center is True else float(center))) / divisor
    return scaled


def _summary(function: Callable[[Floats], Any], x: Any, *, state: State, **options: Any) -> Any:
    if options.keys() - {"na.rm"}:
        raise InputError("its only option is na.rm.")
    if not state:
        state["value"] = np.asarray(function(known_values(x))).tolist()
    return state["value"]


def _quantile(x: Any, probs: Any = None, *, state: State, **options: Any) -> Any:
    shares = np.linspace(0, 1, 5) if probs is None else constants(probs)
    return _summary(lambda seen: np.quantile(seen, shares).squeeze(), x, state=state, **options)


def _sequence(*given: Any, **named: Any) -> list[float]:
    """R's `seq`, from one number to another: by steps, or in so many numbers."""
    arguments = dict(zip([name for name in ("from", "to", "by") if name not in named], given, strict=False))
    arguments |= named
    if arguments.keys() - {"by"} != {"from", "to"} and arguments.keys() != {"from", "to", "length.out"}:
        raise InputError("it takes from, to, and either by or length.out.")
    start, end = float(arguments["from"]), float(arguments["to"])
    if "length.out" in arguments:
        count = whole_number(arguments["length.out"], "length.out", 2)
        step = (end - start) / (count - 1)
    else:
        step = float(arguments.get("by", math.copysign(1.0, end - start)))
        if not step or (end - start) / step < 0:
            raise InputError("its steps do not lead to its end.")
        count = int((end - start) / step + 1e-10) + 1
    limits.check(count, limits.LEVELS, "numbers in a sequence")
    values = (start + step * np.arange(count)).clip(min(start, end), max(start, end))
    return [*values[:-1].tolist(), end if "length.out" in arguments else float(values[-1])]


_UNARY = (
    "abs", "sqrt", "exp", "expm1", "log2", "log10", "log1p", "sign", "floor", "trunc",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
)  # fmt: skip
_BINARY: dict[str, Callable[..., Floats]] = {
    "*": np.multiply, "/": np.divide, "^": _power, "%%": np.mod, "%/%": _quotient,
}  # fmt: skip
_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater,
    ">=": np.greater_equal,
}  # fmt: skip
_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "sd": partial(np.std, ddof=1),
    "range": lambda seen: [seen.min(), seen.max()],
}  # fmt: skip

STATEFUL: dict[str, Callable[..., Any]] = {
    "poly": _poly,
    "scale": _scale,
    "relevel": _relevel,
    "quantile": _quantile,
    "cut": cut,
    "bs": bs,
    "ns": ns,
    **{name: partial(_summary, function) for name, function in _SUMMARIES.items()},
}
FACTOR_MAKERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("factor", "as.factor"), _factor),
    "C": _with_contrasts,
    **dict.fromkeys(("ordered", "as.ordered"), partial(_factor, ordered=True)),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **STATEFUL,
    **FACTOR_MAKERS,
    **{name: _elementwise(getattr(np, name)) for name in _UNARY},
    **{name: _elementwise(function, 2) for name, function in _BINARY.items()},
    **{name: partial(_compare, function) for name, function in _COMPARISONS.items()},
    **dict.fromkeys(("I", "("), lambda x: x),
    **dict.fromkeys(("offset", "as.numeric"), numbers),
    **dict.fromkeys(("-", SUBTRACT), _elementwise(np.negative)),
    "+": partial(_fold, np.add),
    "pmax": partial(_fold, np.maximum),
    "pmin": partial(_fold, np.minimum),
    "&": partial(_connect, False),
    "|": partial(_connect, True),
    "!": lambda x: _compare(np.equal, numbers(x), 0.0),
    "%in%": _among,
    "c": flat_list,
    "ceiling": _elementwise(np.ceil),
    "ifelse": _ifelse,
    "log": _log,
    "round": _round,
    "seq": _sequence,
}
