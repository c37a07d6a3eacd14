"""A schema with its rows, how they are built from a table, and the other models of the same data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError, warn
from . import limits
from .coding import Coding, code_terms, column_names, make_unique, model_matrix, number_part
from .evaluate import CONSTANTS, Evaluator
from .formula import Formula, Variables, update_formula
from .matrices import dense, find_names, nonfinite_columns, only_columns, surely_finite
from .rows import is_suspect, naming_missing, usable_rows, weighted_rows
from .schema import Schema, Term, TermKey
from .syntax import Call, Expr, Literal, names_in, spell
from .table import Table, listing
from .values import Factor, Value, as_factor

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Source:
    """A copy of the caller's data, and the rows that a model may use."""

    table: Table
    weights: Floats | None = None  # for every row of the table
    subset: Ints | None = None
    weights_column: str | None = None
    incomplete: int = 0  # rows that missing values have already taken out of `subset`
    missing: tuple[str, ...] = ()  # the variables that they lacked

    @property
    def rows(self) -> Ints:
        """The positions of the subset's rows that have a weight."""
        return weighted_rows(self.table, self.subset, self.weights)

    def values(self, formula: Formula) -> Mapping[Expr, Value]:
        """Each variable, in those rows."""
        rows, evaluate = self.rows, Evaluator(self.table)
        return {variable: evaluate(variable)[rows] for variable in formula.variables}

    def design(self, schema: Schema, keeps: list[set[Expr]] | None = None) -> Design:
        """Evaluate the variables on every row, as R does, then fix the rows, then code the terms."""
        return _assemble(schema, self, keeps)


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The finite numbers of a linear model, on the rows that it uses.

    The arrays are contiguous and are shared between designs, so nothing may write to them. They are not
    flagged read-only only because Numba would compile each kernel again for such arrays.

    `x` is a CSC array if X was sparse, and may have any type and layout if it is `borrowed`. In a model from
    `select` it is always dense float64.
    """

    schema: Schema
    x: Floats  # (n, p), without an intercept's column, in C or F order
    y: Floats
    offset: Floats | None = None
    weights: Floats | None = None  # all positive
    _source: Source | None = None  # None for clean bare arrays, which are their own source
    _rows: Ints | None = None  # positions in the source's table; None for all

    def __repr__(self) -> str:
        return f"<Design of {self.response}: {self.n} rows, {self.p} columns>"

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def p(self) -> int:
        """The number of columns."""
        return int(self.x.shape[1])

    @property
    def has_rows(self) -> bool:
        """False for reduced data, which refuses to give `x`, `y` or anything else with a value a row."""
        return True

    @property
    def borrowed(self) -> bool:
        """Whether it holds the caller's own X, and so must give way to `keeping` before the call ends."""
        return self._source is not None and self._source.table.borrowed

    def keeping(self, columns: Iterable[int] | None) -> Design:
        """A borrowed design with its own copy of these columns, or of all. The others become empty."""
        table, names = self.table, self.schema.formula.names
        if columns is None:
            kept = table.keeping(None)
            x = kept.numbers if self.x is table.numbers else self.x.copy("K")
        else:
            some = np.unique(np.fromiter(columns, np.int64))
            inputs = find_names([names[j] for j in some.tolist()], table.numeric)
            kept, x = table.keeping(np.fromiter(inputs.values(), np.int64)), only_columns(self.x, some)
        return replace(self, x=x, _source=replace(self.source, table=kept))

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    @property
    def log_weights(self) -> float:
        """The sum of the weights' logarithms."""
        return 0.0 if self.weights is None else float(np.log(self.weights).sum())

    @property
    def target(self) -> Floats:
        """The response less the offset."""
        return self.y if self.offset is None else self.y - self.offset

    @property
    def table(self) -> Table:
        """The copy of the caller's data: every row and every column."""
        return self.source.table

    @property
    def rows(self) -> Ints:
        """The positions of the rows used, in the caller's data."""
        return np.arange(self.n) if self._rows is None else self._rows

    @cached_property
    def incomplete(self) -> int:
        """The number of rows that were dropped for missing values."""
        return self.source.incomplete + len(self.source.rows) - self.n

    @cached_property
    def index(self) -> pd.Index:
        """The labels of the rows used."""
        return self.table.index if self._rows is None else self.table.index.take(self._rows)

    @property
    def intercept(self) -> bool:
        return self.schema.formula.intercept

    @property
    def response(self) -> str:
        return spell(self.schema.formula.response)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.columns

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.schema.terms

    @property
    def missing(self) -> tuple[str, ...]:
        return self.schema.missing

    def input_columns(self) -> tuple[list[str], Floats]:
        """The names and the values of the data's numeric columns that `x` is made from."""
        positions = self.table.positions
        names = [name for name in self.schema.formula.inputs if name in positions]
        values = dense(self.table.numbers[:, [positions[name] for name in names]])
        return names, values if self._rows is None else values[self._rows]

    def factor(self, term_position: int) -> Factor | None:
        """In the rows used, a factor's values, or the cells of several. None if the term has a number."""
        parts, evaluate = self.schema.coding[term_position], Evaluator(self.table, self.schema.learnt)
        if any(part.levels is None for part in parts):
            return None
        each = [
            as_factor(evaluate(part.variable))[self.rows].with_levels(part.levels or ()) for part in parts
        ]
        if len(each) == 1:
            return each[0]
        shape = [len(one.levels) for one in each]
        cells, codes = np.unique(
            np.ravel_multi_index([one.codes for one in each], shape), return_inverse=True
        )
        names = (
            np.take(one.levels, at) for one, at in zip(each, np.unravel_index(cells, shape), strict=True)
        )
        return Factor(codes, make_unique(map(":".join, zip(*names, strict=True))))

    def replicates(self) -> Ints:
        """A group number for each row, shared by the rows that agree in every data column the terms use."""
        table = self.table
        groups = np.zeros(self.n, np.int64)
        for name in sorted(name for name in self.schema.formula.inputs if name in table):
            value = table.column(name, meant_as_factor=True)[self.rows]
            codes = np.unique(value.codes if isinstance(value, Factor) else value, return_inverse=True)[1]
            groups = np.unique(groups * self.n + codes, return_inverse=True)[1]
        return groups

    def replay(
        self, new: Any, summarise: Callable[[Floats], Floats] = np.asarray, unseen: str = "error"
    ) -> tuple[Floats, Floats | None, pd.Index | None]:
        """As `Schema.replay`, in blocks as large as the fit's triangle, which `summarise` may go through."""
        return self.schema.replay(new, summarise, min(self.n, self.p), unseen)

    def standalone(self) -> Design:
        """The same terms, each coded as it is when it has only its margins beside it.

        Any terms that include their margins then span, in these columns, just what R's model of them does.
        That takes other columns than `x` where a factor is in a model with no intercept or lacks a margin.
        """
        if (keeps := self.schema.standalone_keeps()) is None:
            return self
        return self._same_rows.design(self.schema.with_formula(self.schema.formula), keeps)

    def select(self, term_positions: Iterable[int]) -> Design:
        """The model of just these terms on the same rows, coded as R codes that formula.

        Terms keep the order given, except that interactions follow those of lower order.
        """
        schema, coding = self.schema, self.schema.coded
        positions = schema.ordered(term_positions)
        formula = schema.formula_of(positions)
        if not schema.same_coding(positions):
            return self._same_rows.design(schema.with_formula(formula))
        if coding is None:
            return self._take(positions, formula, None)
        columns = [column for j in positions for column in range(schema.starts[j], schema.starts[j + 1])]
        return self._take(columns, formula, tuple(coding[j] for j in positions))

    def select_columns(self, column_positions: Iterable[int]) -> Design:
        """The model of just these columns on the same rows, each a numeric term of its own."""
        if self.schema.coded is None:
            return self.select(column_positions)
        columns = [int(column) for column in column_positions]
        variables = [self.schema.as_variable(column) for column in columns]
        formula = self.schema.formula.with_terms(zip(variables))
        return self._take(columns, formula, tuple((number_part(variable),) for variable in variables))

    def update(self, formula: str) -> Design:
        """Another model of the same data, weights and subset. A dot stands for that side of this one.

        A design from `select` or `widen` keeps to its rows; any other takes all that the new formula can use.
        """
        return self.source.design(self.schema.with_formula(self._updated(formula)))

    def widen(self, *scopes: str) -> Design:
        """This model with the scopes' terms added, on those of its rows that are complete in them too.

        Without a scope, the terms added are the data's columns that the model does not use.
        """
        current = self.schema.formula
        added = (
            [term for scope in scopes for term in self._updated(scope).terms]
            if scopes
            else self._other_columns()
        )
        terms: dict[TermKey, Variables] = {}
        for term in (*current.terms, *added):
            terms.setdefault(frozenset(term), term)
        return self._same_rows.design(self.schema.with_formula(current.with_terms(terms.values())))

    def scope_keys(self, scope: str) -> list[TermKey]:
        """The keys of a formula's terms, in which a dot is this model."""
        return [frozenset(term) for term in self._updated(scope).terms]

    @cached_property
    def source(self) -> Source:
        if self._source is not None:
            return self._source
        table = Table(self.schema.inputs, self.x)
        table.others["y"] = self.y
        return Source(table)

    @property
    def _same_rows(self) -> Source:
        return replace(self.source, subset=self._rows, incomplete=self.incomplete, missing=self.missing)

    def _take(self, columns: list[int], formula: Formula, coding: Coding | None) -> Design:
        schema = replace(self.schema, formula=formula, typed=None, coded=coding)
        return Design(
            schema, dense(self.x[:, columns]), self.y, self.offset, self.weights, self._same_rows, self._rows
        )

    def _updated(self, text: str) -> Formula:
        return checked(update_formula(self.schema.formula, text), self.source.table)

    def _other_columns(self) -> list[Variables]:
        formula, source = self.schema.formula, self.source
        variables = (formula.response, *formula.variables, *formula.offsets)
        used = {source.weights_column, *(name for variable in variables for name in names_in(variable))}
        source.table.require_whole("The rest of X")
        columns, left_out = columns_for_dot(source.table)
        warn_row_names([name for name in left_out if name not in used])
        return [(name,) for name in columns if name not in used]


class Evaluated(NamedTuple):
    """A formula's variables in every row of a table."""

    y: Value  # a factor only for a binary model
    offset: Floats | None
    x: Floats | None  # the terms, if all are numeric columns as they stand
    values: dict[Expr, Value]  # or else their variables
    suspects: dict[str, Value]  # by label, those that may be missing or infinite somewhere


def evaluate_formula(schema: Schema, source: Source, evaluate: Evaluator) -> Evaluated:
    """No row is dropped yet."""
    formula = schema.formula
    y, offset = evaluate.response(formula.response, schema.binary), evaluate.total_offset(formula.offsets)
    x = source.table.matrix(formula.names) if formula.plain else None
    values = {} if x is not None else _evaluated(formula, source, evaluate)

    suspects: dict[str, Value] = {spell(formula.response): y} if is_suspect(y) else {}
    suspects |= {spell(variable): value for variable, value in values.items() if is_suspect(value)}
    if x is not None and is_suspect(x):
        suspects |= nonfinite_columns(x, formula.names)
    if offset is not None and is_suspect(offset):
        suspects[" + ".join(map(spell, formula.offsets))] = offset
    return Evaluated(y, offset, x, values, suspects)


def finite_matrix(coding: Coding, values: Mapping[Expr, Value], n: int) -> Floats:
    """The model matrix of finite values, whose products may yet overflow."""
    x = model_matrix(coding, values, n)
    if not surely_finite(x) and not (finite := np.isfinite(x).all(axis=0)).all():
        names = [name for parts in coding for name in column_names(parts)]
        raise InputError(f"{names[finite.argmin()]!r} is too large for floating point.")
    return x


def _assemble(schema: Schema, source: Source, keeps: list[set[Expr]] | None) -> Design:
    table, formula, evaluate = source.table, schema.formula, Evaluator(source.table)
    y, offset, x, values, suspects = evaluate_formula(schema, source, evaluate)
    with naming_missing(source.missing):
        rows, found = usable_rows(table, source.subset, source.weights, suspects)
    missing = tuple(dict.fromkeys((*source.missing, *found)))

    keep = slice(None) if rows is None else rows
    y, coding, classes = y[keep], None, None
    if isinstance(y, Factor):
        with naming_missing(missing):
            classes = _classes(y, schema)
        y = y.with_levels(classes).codes.astype(np.float64)
    if x is not None:
        x = x if rows is None else x[rows]
    else:
        values = {variable: value[keep] for variable, value in values.items()}
        with naming_missing(missing):
            coding = code_terms(formula, values, keeps)
        x = finite_matrix(coding, values, len(y))
    offset, weights = (None if a is None else np.ascontiguousarray(a[keep]) for a in (offset, source.weights))
    schema = replace(schema, coded=coding, learnt=evaluate.learnt, missing=missing, classes=classes)
    return Design(schema, x, np.ascontiguousarray(y), offset, weights, source, rows)


def _classes(y: Factor, schema: Schema) -> tuple[str, str]:
    """The levels that are coded 0 and 1. Once they are learnt, fewer rows do not change them."""
    levels = y.used_levels()
    if schema.classes is not None and set(levels) <= set(schema.classes):
        return schema.classes
    if len(levels) != 2:
        raise InputError(
            f"The response {spell(schema.formula.response)!r} must have two levels in the rows used,"
            f" but has {len(levels):,}: {listing(levels)}."
        )
    return levels[0], levels[1]


def _evaluated(formula: Formula, source: Source, evaluate: Evaluator) -> dict[Expr, Value]:
    """The values can be as large as the model matrix, so its limits apply before they exist."""
    widths = {variable: _least_width(variable) for variable in formula.variables}
    limits.check_cells(len(source.table), sum(widths.values()))
    rows = len(source.table if source.subset is None else source.subset)
    limits.check_matrix(rows, sum(math.prod(widths[variable] for variable in term) for term in formula.terms))
    return {variable: evaluate(variable) for variable in formula.variables}


def _least_width(variable: Expr) -> int:
    match variable:
        case Call("poly", (_, Literal(float(degree)) | Call("=", ("degree", Literal(float(degree)))), *_)):
            return int(min(degree, limits.DEGREE))
    return 1


def columns_for_dot(table: Table) -> tuple[Sequence[str], list[str]]:
    """The columns that a dot stands for, and the row names that it leaves out."""
    left_out = table.row_names()
    return tuple(name for name in table.names if name not in left_out) if left_out else table.names, left_out


def warn_row_names(names: list[str]) -> None:
    """Say that these columns were taken for row names."""
    if names:
        warn(f"Left out {listing(names)}: text with a different value in every row names the rows.")


def checked(formula: Formula, table: Table) -> Formula:
    """Refuse a mistyped name even where it is only subtracted, and keep the response out of the terms."""
    for variable in formula.removed:
        for name in names_in(variable):
            if name not in table and (name is variable or name not in CONSTANTS):
                table.require(name)
    if formula.response not in formula.variables:
        return formula
    warn(f"Left out the response {spell(formula.response)!r} from the predictors.")
    return formula.with_terms(term for term in formula.terms if formula.response not in term)
