"""The expressions that a formula is made of, and how R spells them.

A column's name is a leaf of the tree and never passes through text again, so it cannot be run as code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np


@dataclass(frozen=True)
class Literal:
    """A number, a quoted string, TRUE or FALSE."""

    value: float | str | bool


@dataclass(frozen=True)
class Call:
    """A function or an operator with its arguments. A sum `a + b - c` is one call of `+`."""

    function: str
    args: tuple[Expr, ...]


@dataclass(frozen=True)
class Part:
    """What one variable brings to a term: some columns of its values, indicators or polynomial contrasts."""

    variable: Expr
    columns: tuple[int, ...]
    suffixes: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    polynomial: bool = False


@dataclass(frozen=True)
class Column:
    """One column of a coded term, taken as a numeric variable of its own."""

    label: str
    parts: tuple[Part, ...]


Expr: TypeAlias = str | Literal | Call | Column  # a str is the name of a column of the data

DOT = Call(".", ())
SUBTRACT = "subtract-"  # wraps an operand of a sum; no function that a user can type has this name
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TIGHT = ("/", "^", ":", "%%", "%/%")


def is_call(expr: Expr, *functions: str) -> bool:
    """Whether the expression is a call of one of these functions."""
    return isinstance(expr, Call) and expr.function in functions


def names_in(expr: Expr) -> Iterator[str]:
    """The columns that the expression mentions, in order and with repeats."""
    if isinstance(expr, str):
        yield expr
    elif isinstance(expr, Column):
        for part in expr.parts:
            yield from names_in(part.variable)
    elif isinstance(expr, Call):
        for arg in expr.args[1:] if expr.function == "=" else expr.args:
            yield from names_in(arg)


def replace_dot(expr: Expr, meaning: Expr) -> Expr:
    """The expression with `meaning` in place of each dot."""
    if expr == DOT:
        return meaning
    if isinstance(expr, Call):
        inner = bracketed(meaning) if _is_operation(expr) else meaning
        return Call(expr.function, tuple(replace_dot(arg, inner) for arg in expr.args))
    return expr


def bracketed(expr: Expr) -> Expr:
    """The expression, in brackets if it would otherwise print as part of the operation around it."""
    return Call("(", (expr,)) if _is_operation(expr) else expr


def _is_operation(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.function != "(" and not re.fullmatch(NAME, expr.function)


def spell(expr: Expr, backticks: bool = False) -> str:
    """The expression as R prints it."""
    if isinstance(expr, Literal):
        return _spell_literal(expr.value)
    if not isinstance(expr, Call):
        name = expr if isinstance(expr, str) else expr.label
        return f"`{name}`" if backticks and not re.fullmatch(NAME, name) else name
    function, args = expr.function, [spell(arg, backticks) for arg in expr.args]
    if not args:
        return function
    if function == SUBTRACT:
        return args[0]
    if function == "(":
        return f"({', '.join(args)})"
    if re.fullmatch(NAME, function):
        return f"{function}({', '.join(args)})"
    if len(args) == 1:
        return function + args[0]
    if function == "+":
        signs = ["", *(" - " if is_call(arg, SUBTRACT) else " + " for arg in expr.args[1:])]
        return "".join(sign + arg for sign, arg in zip(signs, args, strict=True))
    return (function if function in _TIGHT else f" {function} ").join(args)


def _spell_literal(value: float | str | bool) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return f'"{value}"'
    rounded = float(f"{value:.15g}")
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)
