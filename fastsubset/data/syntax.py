"""The expressions that a formula is made of, and how R spells them.

A column's name is a leaf of the tree, and is quoted if it becomes text again, so it cannot be run as code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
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
    """What one variable brings to a term: some columns of its values, indicators or contrasts."""

    variable: Expr
    columns: tuple[int, ...]
    suffixes: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    contrasts: str = "treatment"  # which are indicators; or "poly", "sum" or "helmert"

    @property
    def unambiguous(self) -> Expr:
        """The variable, without any numbered contrasts, if its columns are levels with such names."""
        clashes = self.contrasts == "treatment" and self.suffixes[0].isdigit() and is_call(self.variable, "C")
        return Call("factor", (self.variable,)) if clashes else self.variable


@dataclass(frozen=True)
class Column:
    """One column of a coded term, taken as a numeric variable of its own."""

    label: str
    parts: tuple[Part, ...]

    @property
    def call(self) -> Expr:
        """An expression with the same values, for a formula that knows nothing of the label."""
        factors = (
            Call("column", (part.unambiguous, Literal(part.suffixes[0])))
            if part.levels or part.suffixes[0]
            else bracketed(part.variable)
            for part in self.parts
        )
        product = reduce(lambda left, right: Call("*", (left, right)), factors)
        return product if len(self.parts) == 1 else Call("I", (product,))


Expr: TypeAlias = str | Literal | Call | Column  # a str is the name of a column of the data

DOT = Call(".", ())
SUBTRACT = "subtract-"  # wraps an operand of a sum; no function that a user can type has this name
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
WORDS: dict[str, Expr] = {".": DOT, "TRUE": Literal(True), "FALSE": Literal(False)}  # unless in backticks
_KINDS = ("treatment", "sum", "helmert", "poly")
CONTRASTS = {f"{prefix}{kind}": kind for prefix in ("contr.", "") for kind in _KINDS}  # as C() names them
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
        for arg in expr.args[1:] if expr.function == "=" else quote_contrasts(expr).args:
            yield from names_in(arg)


def quote_contrasts(call: Call) -> Call:
    """`C(g, contr.sum)` as `C(g, contr = "contr.sum")`, since that name is no column's. Else the call."""
    match call:
        case Call("C", (x, str(name) | Literal(str(name)), *rest)) if name in CONTRASTS:
            pass
        case Call("C", (x, Call("=", ("contr", str(name))), *rest)):
            pass
        case _:
            return call
    return Call("C", (x, Call("=", ("contr", Literal(name))), *rest))


def calls_in(expr: Expr) -> Iterator[Call]:
    """The expression, if it is a call, and all the calls inside it."""
    if isinstance(expr, Call):
        yield expr
        for arg in expr.args:
            yield from calls_in(arg)


def has_dot(expr: Expr) -> bool:
    """Whether there is a dot anywhere in the expression."""
    return isinstance(expr, Call) and (expr == DOT or any(map(has_dot, expr.args)))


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


def spell(expr: Expr, exact: bool = False) -> str:
    """The expression as R labels it or, if `exact`, as text that is read back as the same expression."""
    if isinstance(expr, Literal):
        return _spell_literal(expr.value, exact)
    if isinstance(expr, Column):
        return spell(expr.call, exact) if exact else expr.label
    if isinstance(expr, str):
        return _quoted(expr, "`") if exact and (expr in WORDS or not re.fullmatch(NAME, expr)) else expr
    function, args = expr.function, [spell(arg, exact) for arg in expr.args]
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


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _spell_literal(value: float | str | bool, exact: bool) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return _quoted(value, '"')
    rounded = value if exact else float(f"{value:.15g}")
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)
