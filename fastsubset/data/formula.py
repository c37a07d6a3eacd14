"""R's algebra of terms: from `a * b - 1` to an ordered list of terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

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
    has_dot,
    is_call,
    names_in,
    replace_dot,
    spell,
)

Variables = tuple[Expr, ...]  # the variables that one term multiplies
_Terms = dict[frozenset[int], None]  # an ordered set of terms, each a set of variables' numbers
_PRODUCTS = (":", "*", "/", "%in%")
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Singles(Sequence[Variables]):
    """A term for each column of X, with no work for each until it is asked for."""

    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, at: Any) -> Any:
        return tuple(zip(self.names[at])) if isinstance(at, slice) else (self.names[at],)

    def __iter__(self) -> Iterator[Variables]:
        return zip(self.names)


@dataclass(frozen=True)
class Formula:
    """A formula with every operator and dot expanded. Terms are ordered by their number of variables."""

    response: Expr
    terms: Sequence[Variables]
    intercept: bool
    offsets: Variables = ()
    removed: Variables = ()  # variables that were typed but are in no term

    @cached_property
    def variables(self) -> Sequence[Expr]:
        """The variables of the terms, each once."""
        if isinstance(self.terms, Singles):
            return self.names
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names that the terms mention, each once."""
        return tuple(dict.fromkeys(name for variable in self.variables for name in names_in(variable)))

    @cached_property
    def names(self) -> Sequence[str]:
        """The terms that are a column of the data as it stands."""
        if isinstance(self.terms, Singles):
            return self.terms.names
        return tuple(term[0] for term in self.terms if len(term) == 1 and isinstance(term[0], str))

    @property
    def plain(self) -> bool:
        """Whether every term is such a column."""
        return len(self.names) == len(self.terms)

    def with_terms(self, terms: Iterable[Variables]) -> Formula:
        """The same response, intercept and offsets with other terms."""
        return replace(self, terms=tuple(sorted(terms, key=len)), removed=())

    def __str__(self) -> str:
        """Text that is read back as this formula."""
        return self._joined([_spell_term(term) for term in self.terms])

    def caption(self) -> str:
        """For printing: single columns go by their labels, and the middle of a long sum is left out."""
        labels = [
            term[0].label if len(term) == 1 and isinstance(term[0], Column) else _spell_term(term)
            for term in self.terms
        ]
        if len(labels) > _MOST_SHOWN:
            labels[3:-1] = [f"... {len(labels) - 4:,} more terms ..."]
        return self._joined(labels)

    def _joined(self, terms: list[str]) -> str:
        right = " + ".join([*terms, *(spell(offset, exact=True) for offset in self.offsets)])
        right = f"{right}{'' if self.intercept else ' - 1'}" if right else str(int(self.intercept))
        return f"{spell(self.response, exact=True)} ~ {right}"


def _spell_term(term: Variables) -> str:
    return ":".join(spell(bracketed(variable), exact=True) for variable in term)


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


def _not_arithmetic(expr: Expr) -> InputError:
    text = spell(expr, exact=True)[:200]
    return InputError(
        f"In a formula, {text} combines terms and is not arithmetic. For that, write I({text})."
    )


def _refuse_negation(right: Expr) -> None:
    """In `-x` and `1 - x` there is no term yet to remove."""
    operands = right.args if isinstance(right, Call) and right.function == "+" else (right,)
    for count, operand in enumerate(operands, 1):
        if not isinstance(operand, Literal) and not is_call(operand, "-", SUBTRACT):
            return
        if any(names_in(operand)):
            raise _not_arithmetic(Call("+", operands[:count]) if count > 1 else operand)


class _Expansion:
    """One walk over a right-hand side. Variables are numbered as they appear, which orders `a:b`."""

    def __init__(self, dot: Sequence[Variables], dot_has_intercept: bool) -> None:
        self.dot, self.dot_has_intercept = dot, dot_has_intercept
        columns = [variable for term in dot for variable in term if isinstance(variable, Column)]
        self.coded: dict[Expr, Expr] = {
            key: column for column in columns for key in (column.label, column.call)
        }
        self.numbers: dict[Expr, int] = {}
        self.intercept = True
        self.work = 0

    def formula(self, response: Expr, right: Expr) -> Formula:
        _refuse_negation(right)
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
                terms = self.operand(base, expr, adding)
                if len(terms) == 1 and not has_dot(base):
                    raise _not_arithmetic(expr)
                return self.power(terms, exponent)
            case Call(operator, _) if operator in _PRODUCTS:
                return self.product(expr, adding)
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

    def product(self, whole: Expr, adding: bool) -> _Terms:
        """A chain such as `a * b:c / d`. A term that is typed twice in it was meant as a power."""
        first, rest = whole, []
        while isinstance(first, Call) and first.function in _PRODUCTS:
            rest.append((first.function, first.args[1]))
            first = first.args[0]
        terms: _Terms = {}
        typed: _Terms = {}
        for operator, operand in [("", first), *reversed(rest)]:
            own = self.operand(operand, whole, adding)
            if len(own) == 1 and not has_dot(operand):
                if own.keys() <= typed.keys():
                    raise _not_arithmetic(whole)
                typed |= own
            terms = self.combine(operator, terms, own) if operator else own
        return terms

    def operand(self, expr: Expr, whole: Expr, adding: bool) -> _Terms:
        """The terms of one side of a product or a power. Numbers there were meant as arithmetic."""
        terms = {} if isinstance(expr, Literal) or is_call(expr, "c") else self.expand(expr, adding)
        if not terms and not has_dot(expr):
            raise _not_arithmetic(whole)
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
