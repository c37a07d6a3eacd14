"""R's algebra of terms: from `a * b - 1` to an ordered list of terms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product

from ..errors import InputError
from . import limits
from .parser import parse
from .syntax import (
    DOT,
    SUBTRACT,
    Call,
    Column,
    Expr,
    Literal,
    bracketed,
    is_call,
    names_in,
    replace_dot,
    spell,
)

Variables = tuple[Expr, ...]  # the variables that one term multiplies
_Terms = dict[frozenset[int], None]  # an ordered set of terms, each a set of variables' numbers


@dataclass(frozen=True)
class Formula:
    """A formula with every operator and dot expanded. Terms are ordered by their number of variables."""

    response: Expr
    terms: tuple[Variables, ...]
    intercept: bool
    offsets: Variables = ()
    removed: Variables = ()  # variables that were typed but are in no term

    @cached_property
    def variables(self) -> Variables:
        """The variables of the terms, each once."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The terms that are a column of the data as it stands."""
        return tuple(term[0] for term in self.terms if len(term) == 1 and isinstance(term[0], str))

    def with_terms(self, terms: Iterable[Variables]) -> Formula:
        """The same response, intercept and offsets with other terms."""
        return replace(self, terms=tuple(sorted(terms, key=len)), removed=())

    def __str__(self) -> str:
        terms = [*self.terms, *((offset,) for offset in self.offsets)]
        right = " + ".join(":".join(spell(bracketed(v), True) for v in term) for term in terms)
        return f"{spell(self.response, True)} ~ {right or 1}{'' if self.intercept else ' - 1'}"


@lru_cache(maxsize=64)
def read_formula(text: str, columns: tuple[str, ...]) -> Formula:
    """The formula in which a dot stands for those of these columns that the response does not use."""
    response, right = parse(text)
    if response is None:
        raise InputError(f"The formula {text[:200]!r} needs a response on the left of the ~.")
    used = set(names_in(response))
    return _Expansion([(name,) for name in columns if name not in used], True).formula(response, right)


def update_formula(current: Formula, text: str) -> Formula:
    """The formula in which a dot stands for that side of the current one."""
    if not isinstance(text, str):
        raise InputError(f"A formula must be text such as '~ . + x', not {type(text).__name__}.")
    response, right = parse(text)
    expansion = _Expansion([*current.terms, *((offset,) for offset in current.offsets)], current.intercept)
    return expansion.formula(replace_dot(DOT if response is None else response, current.response), right)


class _Expansion:
    """One walk over a right-hand side. Variables are numbered as they appear, which orders `a:b`."""

    def __init__(self, dot: Sequence[Variables], dot_has_intercept: bool) -> None:
        self.dot, self.dot_has_intercept = dot, dot_has_intercept
        self.coded: dict[Expr, Expr] = {v.label: v for term in dot for v in term if isinstance(v, Column)}
        self.numbers: dict[Expr, int] = {}
        self.intercept = True
        self.work = 0

    def formula(self, response: Expr, right: Expr) -> Formula:
        found = self.expand(right, True)
        variables = list(self.numbers)
        terms = [tuple(variables[number] for number in sorted(term)) for term in sorted(found, key=len)]
        offsets = tuple(term[0] for term in terms if len(term) == 1 and is_call(term[0], "offset"))
        if offsets:
            terms = [term for term in terms if not any(is_call(variable, "offset") for variable in term)]
        used = frozenset[int]().union(*found)
        removed = tuple(variable for variable, number in self.numbers.items() if number not in used)
        return Formula(response, tuple(terms), self.intercept, offsets, removed)

    def term(self, variables: Variables) -> frozenset[int]:
        return frozenset([self.numbers.setdefault(variable, len(self.numbers)) for variable in variables])

    def expand(self, expr: Expr, adding: bool) -> _Terms:
        """The terms of an expression. `adding` is false under a minus, where 1 and 0 swap their meanings."""
        match expr:
            case Literal(0 | 1 as value):
                self.intercept = bool(value) == adding
                return {}
            case Literal():
                raise InputError(
                    f"{spell(expr)} is not a term. Put I() round arithmetic, or `` round a name."
                )
            case Call(".", ()):
                self.intercept &= self.dot_has_intercept or not adding
                return self.collect(self.term(term) for term in self.dot)
            case Call("(", (inner,)):
                return self.expand(inner, adding)
            case Call("-", _):
                return self.sum((expr,), adding)
            case Call("+", operands):
                return self.sum(operands, adding)
            case Call("^", (base, exponent)):
                return self.power(self.expand(base, adding), exponent)
            case Call(":" | "*" | "/" | "%in%" as operator, (left, right)):
                return self.combine(operator, self.expand(left, adding), self.expand(right, adding))
            case Call("~" | "|" | "," | "=" | "(" as operator, _):
                raise InputError(f"A linear model's formula cannot use {operator!r} as in {spell(expr)}.")
        return {self.term((self.coded.get(expr, expr),)): None}

    def sum(self, operands: Variables, adding: bool) -> _Terms:
        terms: _Terms = {}
        for operand in operands:
            if isinstance(operand, Call) and operand.function in (SUBTRACT, "-"):
                for term in self.expand(operand.args[0], not adding):
                    terms.pop(term, None)
            else:
                terms |= self.expand(operand, adding)
            limits.check(len(terms), limits.COLUMNS, "terms in the expanded formula")
        return terms

    def combine(self, operator: str, left: _Terms, right: _Terms) -> _Terms:
        if operator == "/":
            return left | self.cross({frozenset[int]().union(*left): None}, right)
        if operator == "%in%":
            return self.cross(left, {frozenset[int]().union(*right): None})
        crossed = self.cross(left, right)
        return crossed if operator == ":" else left | right | crossed

    def power(self, base: _Terms, exponent: Expr) -> _Terms:
        degree = exponent.value if isinstance(exponent, Literal) else None
        if not isinstance(degree, float) or not degree.is_integer() or degree < 1:
            raise InputError(
                f"Terms cannot be crossed to the power {spell(exponent)}. Put I() round a power."
            )
        terms = base
        for _ in range(min(int(degree), len(base)) - 1):
            terms = self.cross(base, terms)
        return terms

    def cross(self, left: _Terms, right: _Terms) -> _Terms:
        terms = self.collect(a | b for a, b in product(left, right))
        limits.check(
            max(map(len, terms), default=0), limits.INTERACTION_ORDER, "variables in one interaction"
        )
        return terms

    def collect(self, candidates: Iterable[frozenset[int]]) -> _Terms:
        """The distinct terms, refusing as soon as there are too many or finding them takes too long."""
        terms: _Terms = {}
        for term in candidates:
            terms[term] = None
            self.work += 1 + len(term) // limits.INTERACTION_ORDER
            if len(terms) > limits.COLUMNS or self.work > limits.TERM_PRODUCTS:
                break
        limits.check(len(terms), limits.COLUMNS, "terms in the expanded formula")
        limits.check(self.work, limits.TERM_PRODUCTS, "products of terms in the formula")
        return terms
