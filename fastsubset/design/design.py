"""A model's numbers, with their names, and the other models that can be made from the same data."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from . import coding as codings
from .assemble import (
    Arrays,
    Recipe,
    Source,
    assemble,
    checked,
    columns_for_dot,
    warn_row_names,
)
from .formula import Formula, Variables, update_formula
from .replay import replay
from .syntax import Column, Expr, names_in, spell
from .table import Table
from .values import Factor

if TYPE_CHECKING:
    import pandas as pd

TermKey = frozenset[Hashable]  # equal for the same term in any design, whether spelt a:b or b:a


class Term(NamedTuple):
    """One term: its columns in `x`, and the positions of all the design's terms that it contains."""

    label: str
    columns: range
    margins: tuple[int, ...]
    key: TermKey


@lru_cache(maxsize=8)
def array_names(count: int) -> tuple[str, ...]:
    """The names that a bare array's columns are given."""
    return tuple(f"x{j}" for j in range(count))


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The finite numbers of a linear model, on the rows that it uses.

    The arrays are contiguous and are shared between designs, so nothing may write to them. They are not
    flagged read-only only because Numba would compile each kernel again for such arrays.
    """

    x: Floats  # (n, p), without an intercept's column, in C or F order
    y: Floats
    offset: Floats | None
    weights: Floats | None  # all positive
    intercept: bool
    _given: Recipe | None  # None for clean bare arrays, whose recipe is made only when asked for

    @classmethod
    def of(cls, arrays: Arrays, recipe: Recipe) -> Design:
        """The design that `assemble` describes."""
        return cls(*arrays, recipe.formula.intercept, recipe)

    def __repr__(self) -> str:
        return f"<Design of {self.response}: {self.n} rows, {self.x.shape[1]} columns>"

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def target(self) -> Floats:
        """The response less the offset."""
        return self.y if self.offset is None else self.y - self.offset

    @property
    def table(self) -> Table:
        """The copy of the caller's data: every row and every column."""
        return self._recipe.source.table

    @property
    def rows(self) -> Ints:
        """The positions of the rows used, in the caller's data."""
        return np.arange(self.n) if self._recipe.rows is None else self._recipe.rows

    @cached_property
    def incomplete(self) -> int:
        """The number of rows that were dropped for missing values."""
        source = self._recipe.source
        offered = len(source.table) if source.subset is None else len(source.subset)
        if source.weights is not None:
            offered = int(
                np.count_nonzero(source.weights[slice(None) if source.subset is None else source.subset])
            )
        return source.incomplete + offered - self.n

    @cached_property
    def index(self) -> pd.Index:
        """The labels of the rows used."""
        index, rows = self.table.index, self._recipe.rows
        return index if rows is None else index.take(rows)

    @property
    def response(self) -> str:
        """The response's label."""
        return spell(self._recipe.formula.response)

    @cached_property
    def formula(self) -> str:
        """The formula, for printing."""
        return self._recipe.text or str(self._recipe.formula)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """R's coefficient names, without the intercept's."""
        if self._given is None:
            return array_names(self.x.shape[1])
        coding, names = self._given.coding, self._given.formula.names
        if coding is None and "(Intercept)" not in names:
            return names
        found = (name for parts in self._coding for name in codings.column_names(parts))
        return codings.make_unique(found, ["(Intercept)"])

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The terms' labels."""
        if self._given is None or self._given.coding is None:
            return self.columns
        return codings.make_unique(":".join(map(spell, term)) for term in self._given.formula.terms)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The terms, in R's order."""
        terms, starts = self._recipe.formula.terms, self._starts
        return tuple(
            Term(self.labels[j], range(starts[j], starts[j + 1]), self._margins(term), frozenset(term))
            for j, term in enumerate(terms)
        )

    @cached_property
    def plain(self) -> bool:
        """Whether every term is one column and has no margins."""
        if self._given is None or self._given.coding is None:
            return True
        return len(self.terms) == self.x.shape[1] and not any(term.margins for term in self.terms)

    @cached_property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        """For each factor, the value of its columns at each level: its contrasts, if some term uses them."""
        import pandas as pd

        parts = [part for term in self._recipe.coding or () for part in term if part.levels is not None]
        fewest = {part.variable: part for part in sorted(parts, key=lambda part: -len(part.columns))}
        chosen = {spell(part.variable): fewest[part.variable] for part in parts}
        return {
            label: pd.DataFrame(codings.contrast_matrix(part), list(part.levels or ()), list(part.suffixes))
            for label, part in chosen.items()
        }

    def replicates(self) -> Ints:
        """A group number for each row, shared by the rows that agree in every data column the terms use."""
        table = self.table
        names = {name for variable in self._recipe.formula.variables for name in names_in(variable)}
        groups = np.zeros(self.n, np.int64)
        for name in sorted(name for name in names if name in table):
            value = table.column(name, meant_as_factor=True)[self.rows]
            codes = np.unique(value.codes if isinstance(value, Factor) else value, return_inverse=True)[1]
            groups = np.unique(groups * self.n + codes, return_inverse=True)[1]
        return groups

    def replay(self, new: Any) -> tuple[Floats, Floats | None, pd.Index]:
        """`x`, the offset and the index for new data. A row with a missing value is all NaN."""
        return replay(self._recipe, self._coding, new)

    def same_coding(self, term_positions: Iterable[int]) -> bool:
        """Whether R codes the model of just these terms with the columns that they have here."""
        if not self._factors:
            return True
        positions = self._ordered(term_positions)
        kept = codings.keep_every_level(self._formula_of(positions), self._factors)
        return all(keeps == self._keeps[j] for j, keeps in zip(positions, kept, strict=True))

    def standalone(self) -> Design:
        """The same terms, each coded as it is when it has only its margins beside it.

        Any terms that include their margins then span, in these columns, just what R's model of them does.
        That takes other columns than `x` where a factor is in a model with no intercept or lacks a margin.
        """
        if self._given is None or not self._factors:
            return self
        formula = self._given.formula
        keeps = [
            list(codings.keep_every_level(self._formula_of([*term.margins, j]), self._factors))[-1]
            for j, term in enumerate(self.terms)
        ]
        for j, kept in enumerate(keeps):
            for factor in kept:
                self._refuse_shifting_span(j, tuple(v for v in formula.terms[j] if v != factor))
        return self if keeps == self._keeps else Design.of(*assemble(self._pinned, formula, keeps=keeps))

    def select(self, term_positions: Iterable[int]) -> Design:
        """The model of just these terms on the same rows, coded as R codes that formula.

        Terms keep the order given, except that interactions follow those of lower order.
        """
        positions = self._ordered(term_positions)
        formula, coding = self._formula_of(positions), self._recipe.coding
        if not self.same_coding(positions):
            return Design.of(*assemble(self._pinned, formula))
        if coding is None:
            return self._take(positions, formula, None)
        columns = [column for j in positions for column in range(self._starts[j], self._starts[j + 1])]
        return self._take(columns, formula, tuple(coding[j] for j in positions))

    def select_columns(self, column_positions: Iterable[int]) -> Design:
        """The model of just these columns on the same rows, each a numeric term of its own."""
        if self._recipe.coding is None:
            return self.select(column_positions)
        columns = [int(column) for column in column_positions]
        variables = [self._as_variable(column) for column in columns]
        formula = self._recipe.formula.with_terms(zip(variables))
        return self._take(columns, formula, tuple((codings.number_part(variable),) for variable in variables))

    def update(self, formula: str) -> Design:
        """Another model of the same data, weights and subset. A dot stands for that side of this one.

        A design from `select` or `widen` keeps to its rows; any other takes all that the new formula can use.
        """
        return Design.of(*assemble(self._recipe.source, update_formula(self._recipe.formula, formula)))

    def widen(self, *scopes: str) -> Design:
        """This model with the scopes' terms added, on those of its rows that are complete in them too.

        Without a scope, the terms added are the data's columns that the model does not use.
        """
        current = self._recipe.formula
        added = [term for scope in scopes for term in self._scope(scope)] if scopes else self._other_columns()
        terms: dict[TermKey, Variables] = {}
        for term in (*current.terms, *added):
            terms.setdefault(frozenset(term), term)
        return Design.of(*assemble(self._pinned, current.with_terms(terms.values())))

    def scope_keys(self, scope: str) -> list[TermKey]:
        """The keys of a formula's terms, in which a dot is this model."""
        return [frozenset(term) for term in self._scope(scope)]

    def positions(self, keys: Iterable[TermKey]) -> list[int]:
        """Where the terms with these keys are in `terms`."""
        try:
            return [self._positions[key] for key in keys]
        except KeyError as error:
            raise InputError(
                f"The model has no term {':'.join(sorted(map(spell, error.args[0])))!r}."
            ) from None

    @cached_property
    def _recipe(self) -> Recipe:
        if self._given is not None:
            return self._given
        table = Table(self.columns, self.x)
        table.others["y"] = self.y
        source = Source(table, inputs=table.names, named=False)
        return Recipe(source, Formula("y", tuple(zip(table.names)), self.intercept))

    @property
    def _pinned(self) -> Source:
        return self._recipe.source._replace(subset=self._recipe.rows, incomplete=self.incomplete)

    @cached_property
    def _coding(self) -> codings.Coding:
        recipe = self._recipe
        return recipe.coding or tuple((codings.number_part(name),) for name in recipe.formula.names)

    @cached_property
    def _starts(self) -> list[int]:
        if self._recipe.coding is None:
            return list(range(self.x.shape[1] + 1))
        return list(accumulate(map(codings.width, self._coding), initial=0))

    @cached_property
    def _positions(self) -> dict[TermKey, int]:
        return {frozenset(term): position for position, term in enumerate(self._recipe.formula.terms)}

    @cached_property
    def _factors(self) -> set[Expr]:
        return {part.variable for parts in self._recipe.coding or () for part in parts if part.levels}

    @cached_property
    def _keeps(self) -> list[set[Expr]]:
        return list(codings.keep_every_level(self._recipe.formula, self._factors))

    def _refuse_shifting_span(self, term: int, rest: Variables) -> None:
        """R takes `a:b` to stand in for a missing margin `a` of `a:f`, though it spans no such column."""
        for other in self.terms[:term] if rest else ():
            if other.key > set(rest) and not other.key - set(rest) <= self._factors:
                raise InputError(
                    f"The coding of {self.labels[term]!r} depends on whether {other.label!r} is in the model."
                    f" Add their margin {':'.join(map(spell, rest))!r}, or use by='column'."
                )

    def _margins(self, term: Variables) -> tuple[int, ...]:
        inside = (frozenset(some) for size in range(1, len(term)) for some in combinations(term, size))
        return tuple(sorted(self._positions[key] for key in inside if key in self._positions))

    def _ordered(self, term_positions: Iterable[int]) -> list[int]:
        terms = self._recipe.formula.terms
        return sorted(dict.fromkeys(map(int, term_positions)), key=lambda j: len(terms[j]))

    def _formula_of(self, positions: list[int]) -> Formula:
        formula = self._recipe.formula
        return formula.with_terms(formula.terms[j] for j in positions)

    def _take(self, columns: list[int], formula: Formula, coding: codings.Coding | None) -> Design:
        recipe = Recipe(self._pinned, formula, self._recipe.rows, coding, self._recipe.learnt)
        return Design.of((self.x[:, columns], self.y, self.offset, self.weights), recipe)

    def _as_variable(self, column: int) -> Expr:
        term = bisect_right(self._starts, column) - 1
        parts = self._coding[term]
        if parts == (codings.number_part(parts[0].variable),):
            return parts[0].variable
        return Column(self.columns[column], codings.single_column(parts, column - self._starts[term]))

    def _scope(self, scope: str) -> tuple[Variables, ...]:
        return checked(update_formula(self._recipe.formula, scope), self.table).terms

    def _other_columns(self) -> list[Variables]:
        formula, source = self._recipe.formula, self._recipe.source
        variables = (formula.response, *formula.variables, *formula.offsets)
        used = {source.weights_column, *(name for variable in variables for name in names_in(variable))}
        columns, left_out = columns_for_dot(source.table)
        warn_row_names([name for name in left_out if name not in used])
        return [(name,) for name in columns if name not in used]
