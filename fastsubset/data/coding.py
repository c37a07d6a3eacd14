"""How R codes terms as columns: which levels a factor keeps, the columns' names and their values."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError
from . import limits
from .formula import Formula, Variables
from .syntax import Expr, Part, spell
from .values import Factor, Value, as_factor, as_numbers

Coding = tuple[tuple[Part, ...], ...]  # for each term, a part for each of its variables


def code_terms(
    formula: Formula, values: Mapping[Expr, Value], keeps: list[set[Expr]] | None = None
) -> Coding:
    """The coding of a formula whose variables have these values in the rows that are used.

    `keeps` overrides R's choice of the factors that keep every level in each term.
    """
    reduced = {variable: _reduced_part(variable, values[variable]) for variable in formula.variables}
    factors = {variable for variable, part in reduced.items() if part.levels is not None}
    full = {variable: every_level(variable, reduced[variable].levels or ()) for variable in factors}
    return tuple(
        tuple(full[variable] if variable in kept else reduced[variable] for variable in term)
        for term, kept in zip(formula.terms, keeps or keep_every_level(formula, factors), strict=True)
    )


def keep_every_level(formula: Formula, factors: set[Expr]) -> Iterator[set[Expr]]:
    """For each term, its factors that are coded by all their levels and not by contrasts.

    A factor has contrasts when the rest of its term is empty or lies inside an earlier term.
    Without an intercept, the first factor keeps every level.
    """
    earlier: defaultdict[Expr, set[int]] = defaultdict(set)  # the terms so far that hold each variable
    spans_constant = formula.intercept

    def seen(rest: Variables) -> bool:
        return not rest or bool(set.intersection(*(earlier[variable] for variable in rest)))

    for position, term in enumerate(formula.terms):
        own = [variable for variable in term if variable in factors]
        keeps = {factor for factor in own if not seen(tuple(v for v in term if v != factor))}
        if own and not spans_constant:
            keeps.add(own[0])
            spans_constant = True
        for variable in term:
            earlier[variable].add(position)
        yield keeps


def number_part(variable: Expr) -> Part:
    """The part of a variable that is one numeric column."""
    return Part(variable, (0,), ("",))


def _reduced_part(variable: Expr, value: Value) -> Part:
    if not isinstance(value, Factor):
        if value.ndim == 1:
            return number_part(variable)
        return Part(variable, tuple(range(value.shape[1])), tuple(str(k + 1) for k in range(value.shape[1])))
    levels = value.levels if value.logical else value.used_levels()
    if len(levels) < 2:
        has = f"only the level {levels[0]!r}" if levels else "no value"
        raise InputError(f"The factor {spell(variable)!r} has {has} in the rows used.")
    limits.check(len(levels), limits.LEVELS, f"levels in the factor {spell(variable)!r} ({len(levels):,})")
    columns = tuple(range(1, len(levels)))
    contrasts = value.contrasts or ("poly" if value.ordered else "treatment")
    if contrasts == "treatment":
        return Part(variable, columns, levels[1:], levels)
    if contrasts != "poly":
        return Part(variable, columns, tuple(map(str, columns)), levels, contrasts)
    limits.check(len(levels), limits.DEGREE, f"levels in the ordered factor {spell(variable)!r}")
    suffixes = tuple(f".{'LQC'[k - 1]}" if k < 4 else f"^{k}" for k in columns)
    return Part(variable, columns, suffixes, levels, contrasts)


def every_level(variable: Expr, levels: tuple[str, ...]) -> Part:
    """The part of a factor that has an indicator for each level."""
    return Part(variable, tuple(range(len(levels))), levels, levels)


def full_part(variable: Expr, value: Value | None) -> Part:
    """All of a variable's columns, or each level that it uses. With no value, it is one numeric column."""
    if isinstance(value, Factor):
        return every_level(variable, value.used_levels())
    return number_part(variable) if value is None else _reduced_part(variable, value)


def named_part(variable: Expr, value: Value, suffix: str) -> Part:
    """The one column of a variable whose name ends in the suffix: a level, a contrast or a degree."""
    reduced = _reduced_part(variable, value)
    for part in (reduced, every_level(variable, reduced.levels or ())):
        if suffix in part.suffixes:
            return single_column([part], part.suffixes.index(suffix))[0]
    raise InputError(f"{spell(variable)!r} has no level or column {suffix!r}.")


def width(parts: Sequence[Part]) -> int:
    """The number of columns of a term."""
    return math.prod(len(part.columns) for part in parts)


def column_names(parts: Sequence[Part]) -> list[str]:
    """R's names for a term's columns, in which the first variable varies fastest."""
    names = [[spell(part.variable) + suffix for suffix in part.suffixes] for part in reversed(parts)]
    return [":".join(reversed(combination)) for combination in product(*names)]


def single_column(parts: Sequence[Part], position: int) -> tuple[Part, ...]:
    """The parts that give just one of a term's columns."""
    single = []
    for part in parts:
        position, k = divmod(position, len(part.columns))
        single.append(
            Part(part.variable, (part.columns[k],), (part.suffixes[k],), part.levels, part.contrasts)
        )
    return tuple(single)


def make_unique(names: Iterable[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """The names, with .1, .2 and so on after those that repeat."""
    given, used = list(names), set(taken)
    reserved = used.union(given)
    for position, name in enumerate(given):
        if name in used:
            candidates = (f"{name}.{k}" for k in range(1, len(reserved) + 1))
            given[position] = next(candidate for candidate in candidates if candidate not in reserved)
            reserved.add(given[position])
        used.add(name)
    return tuple(given)


def model_matrix(coding: Coding, values: Mapping[Expr, Value], n: int, refuse_unseen: bool = True) -> Floats:
    """All the terms' columns, (n, p) in column order."""
    widths = [width(parts) for parts in coding]
    limits.check_matrix(n, sum(widths))
    matrix = np.empty((n, sum(widths)), order="F")
    start = 0
    with np.errstate(all="ignore"):
        for parts, count in zip(coding, widths, strict=True):
            matrix[:, start : start + count] = term_matrix(parts, values, refuse_unseen)
            start += count
    return matrix


def term_matrix(
    parts: Sequence[Part], values: Mapping[Expr, Value], refuse_unseen: bool = True
) -> NDArray[np.float64 | np.bool_]:
    """The products of the parts' columns, (n, width), with NaN where a value is missing."""
    first, *others = (_part_rows(part, values[part.variable], refuse_unseen) for part in parts)
    for other in others:
        first = np.asarray(other[:, None] * first).reshape(len(other) * len(first), first.shape[1])
    return first.T


def _part_rows(part: Part, value: Value, refuse_unseen: bool) -> NDArray[np.float64 | np.bool_]:
    """A part's columns, as the rows of an array."""
    if part.levels is None:
        numbers = as_numbers(value, repr(spell(part.variable)))
        return numbers[None] if numbers.ndim == 1 else numbers.T[list(part.columns)]
    factor = as_factor(value)
    codes = factor.with_levels(part.levels).codes
    if refuse_unseen and len(unseen := factor.codes[(codes < 0) & (factor.codes >= 0)]):
        level = factor.levels[unseen[0]]
        raise InputError(
            f"The factor {spell(part.variable)!r} had no level {level!r} when the model was fitted."
        )
    indicators = part.contrasts == "treatment"
    rows = np.equal.outer(part.columns, codes) if indicators else contrast_matrix(part).T[:, codes]
    return np.where(codes < 0, np.nan, rows) if (codes < 0).any() else rows


def contrast_matrix(part: Part) -> Floats:
    """The values that a factor's columns take at each of its levels."""
    count = len(part.levels or ())
    level, column = np.arange(count)[:, None], np.array(part.columns)
    if part.contrasts == "treatment":
        return np.where(level == column, 1.0, 0.0)
    if part.contrasts == "sum":  # each level but the last, against the last
        return np.where(level == count - 1, -1.0, level == column - 1)
    if part.contrasts == "helmert":  # each level but the first, against those before it
        return np.where(level < column, -1.0, (level == column) * column)
    q, r = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, count), count - 1))
    orthonormal: Floats = (q * np.copysign(1.0, r.diagonal()))[:, part.columns]
    return orthonormal
