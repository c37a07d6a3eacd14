"""The formula functions that divide a variable's range: R's `cut`, and the splines `bs` and `ns`.

What they choose from the training data, they keep in `state`.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from . import limits
from .arguments import State, constants, finite_column, known_values, numbers, whole_number
from .values import Factor, Value, level_name

_MOST_LABEL_DIGITS = 12


def cut(
    x: Any, breaks: Any, labels: Any = None, *, state: State, right: bool = True, **options: Any
) -> Value:
    """The interval that each value is in. A value outside them all becomes missing."""
    lowest, digits, ordered = _options(
        options, {"include.lowest": False, "dig.lab": 3.0, "ordered_result": False}
    )
    ends = _breaks(x, constants(breaks), state)
    values, count = numbers(x), len(ends) - 1
    codes = ends.searchsorted(values, "left" if right else "right") - 1
    if lowest:
        codes = np.where(values == ends[0 if right else -1], 0 if right else count - 1, codes)
    codes = np.where(codes < count, codes, -1)
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1)
    if labels is None:
        names = _interval_names(ends, whole_number(digits, "dig.lab", 1), bool(right), bool(lowest))
    else:
        names = list(map(level_name, labels if isinstance(labels, list) else [labels]))
    if len(names) != count:
        raise InputError(f"it has {count} intervals, but {len(names)} labels.")
    levels = {name: position for position, name in enumerate(dict.fromkeys(names))}  # equal labels merge
    return Factor(np.array([*map(levels.get, names), -1])[codes], tuple(levels), bool(ordered))


def _breaks(x: Any, given: Floats, state: State) -> Floats:
    """One number asks for so many equal intervals, whose outer ends are a thousandth beyond the data's."""
    if len(given) != 1:
        if len(np.unique(given)) < len(given):
            raise InputError("its breaks must all differ.")
        return np.sort(given)
    if not state:
        count, seen = whole_number(float(given[0]), "the number of intervals", 2), known_values(x)
        limits.check(count, limits.LEVELS, "intervals")
        low, high = seen.min(), seen.max()
        margin = (high - low or abs(low) or 1.0) / 1000
        ends = (
            np.linspace(low, high, count + 1)
            if low < high
            else np.linspace(low - margin, high + margin, count + 1)
        )
        ends[[0, -1]] = low - margin, high + margin
        state["breaks"] = ends
    return np.asarray(state["breaks"])


def _interval_names(ends: Floats, least_digits: int, right: bool, lowest: bool) -> list[str]:
    """With as many digits as it takes to tell the ends apart."""
    for digits in range(least_digits, max(least_digits, _MOST_LABEL_DIGITS) + 1):
        shown = [f"{end + 0.0:.{digits}g}".replace("inf", "Inf") for end in ends.tolist()]
        if len(set(shown)) == len(shown):
            break
    else:
        return [f"Range_{k}" for k in range(1, len(ends))]
    if (shown[0], shown[-1]) == ("-Inf", "Inf"):  # R pads the two to one width
        shown[-1] = " Inf"
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(shown)]
    if lowest:
        closed = 0 if right else -1
        names[closed] = f"[{names[closed][1:-1]}]"
    return names


def bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: float = 3.0,
    intercept: bool = False,
    *,
    state: State,
    **options: Any,
) -> Floats:
    """The B-splines of this degree. Beyond the boundary knots, the outer pieces go on."""
    order = whole_number(degree, "the degree", 1) + 1
    limits.check(order - 1, limits.DEGREE, "degrees in a spline")
    values = finite_column(x)
    inner, ends = _knots(values, df, knots, order - (not intercept), options, state)
    return _columns(
        _spline(inner, ends, order, np.eye(len(inner) + order)[:, 0 if intercept else 1 :]), values
    )


def ns(
    x: Any, df: Any = None, knots: Any = None, intercept: bool = False, *, state: State, **options: Any
) -> Floats:
    """The natural cubic splines, which are linear beyond the boundary knots.

    The basis is R's: the B-splines, turned by the reflections that take their curvature at both ends to zero.
    """
    values = finite_column(x)
    inner, ends = _knots(values, df, knots, 1 + bool(intercept), options, state)
    basis = np.eye(len(inner) + 4)[:, 0 if intercept else 1 :]
    curvatures = _spline(inner, ends, 4, basis)(ends, 2).T + 0.0  # -0 would turn a reflection round
    spline = _spline(inner, ends, 4, basis @ np.linalg.qr(curvatures, "complete")[0][:, 2:])
    within = values.clip(*ends)
    columns, beyond = _columns(spline, within), np.flatnonzero(np.abs(values - within) > 0)
    columns[beyond] += (_columns(spline, within[beyond], 1).T * (values - within)[beyond]).T
    return columns


def _knots(
    values: Floats, df: Any, knots: Any, least_df: int, options: dict[str, Any], state: State
) -> tuple[Floats, Floats]:
    """The inner knots, which by default are quantiles, and the boundary knots, by default the range."""
    (boundary,) = _options(options, {"Boundary.knots": None})
    count = 0 if df is None or knots is not None else whole_number(df, "df", least_df) - least_df
    inner = np.zeros(0) if knots is None else np.sort(constants(knots))
    limits.check(least_df + count + len(inner), limits.SPLINE_COLUMNS, "columns in a spline")
    limits.check_cells(len(values), least_df + count + len(inner))
    if boundary is None and not state:
        seen = known_values(values)
        state["ends"] = np.array([seen.min(), seen.max()])
    ends = state["ends"] if boundary is None else np.sort(constants(boundary))
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise InputError("it needs two different boundary knots, which by default are the range of x.")
    if count and (not state or "knots" not in state):
        inside = known_values(values[(values >= ends[0]) & (values <= ends[1])])
        state["knots"] = np.quantile(inside, np.arange(1, count + 1) / (count + 1))
    if ((inner < ends[0]) | (inner > ends[1])).any():
        raise InputError(f"its knots must lie between the boundary knots, {ends[0]:g} and {ends[1]:g}.")
    return state["knots"] if count else inner, ends


def _spline(inner: Floats, ends: Floats, order: int, coefficients: Floats) -> Any:
    """A column for each combination of the B-splines. A knot on the boundary makes one of those zero."""
    from scipy.interpolate import BSpline

    first, last = inner.searchsorted(ends[0], "right"), inner.searchsorted(ends[1], "left")
    knots = np.concatenate([np.full(order, ends[0]), inner[first:last], np.full(order, ends[1])])
    return BSpline(knots, coefficients[first : last + order], order - 1)


def _columns(spline: Any, values: Floats, derivative: int = 0) -> Floats:
    columns: Floats = spline(values, derivative)
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _options(given: dict[str, Any], defaults: dict[str, Any]) -> list[Any]:
    """Arguments whose names Python cannot spell."""
    if unknown := sorted(given.keys() - defaults.keys()):
        raise InputError(f"it has no argument {unknown[0]!r}.")
    return list((defaults | given).values())
