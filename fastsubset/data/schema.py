"""A model without its rows: its terms, the names and coding of its columns, and their values on new data."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, combinations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import Argument, InputError
from .coding import (
    Coding,
    column_names,
    contrast_matrix,
    keep_every_level,
    make_unique,
    model_matrix,
    number_part,
    single_column,
    width,
)
from .evaluate import Evaluator, Learnt
from .formula import Formula, Singles, Variables
from .frames import as_frame, has_names, labels_of
from .matrices import Matrix, Numbered, dense, find_names, for_rows, is_sparse, read_sparse
from .parser import parse
from .rows import as_array, naming_missing
from .syntax import Column, Expr, has_dot, names_in, spell
from .table import Table, column_labels, windows
from .values import Factor, missing_rows

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_CAPTION = 400
_MANY_COLUMNS = 50  # of new data, from which it pays to leave out those that are not used
_BLOCK_NUMBERS = 1 << 21  # 16 MB: enough to repay the work that is done in Python for each column

TermKey = frozenset[Hashable]  # equal for the same term in any design, whether spelt a:b or b:a


class Term(NamedTuple):
    """One term: its columns in `x`, and the positions of all the design's terms that it contains."""

    label: str
    columns: range
    margins: tuple[int, ...]
    key: TermKey


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """Until it is `coded`, each variable is taken as one numeric column.

    A model of numeric columns as they stand is never coded, which spares it all work for each column.
    """

    formula: Formula
    inputs: Sequence[str]  # the names of the data's columns, or of X's
    given_as: Literal["formula", "frame", "array"]  # the last two are X, with and without names
    typed: str | None = None  # the formula's text
    coded: Coding | None = None
    learnt: Learnt = field(default_factory=dict)
    missing: tuple[str, ...] = ()  # the variables whose missing values cost the model rows
    binary: bool = False  # whether the response may be a factor of two levels
    classes: tuple[str, str] | None = None  # those levels, which are coded 0 and 1

    @cached_property
    def text(self) -> str:
        """A formula that names the terms, so that it means the same beside any other model."""
        return str(self.formula) if self.typed is None or has_dot(parse(self.typed)[1]) else self.typed

    @property
    def caption(self) -> str:
        """The formula for printing: as it was typed, unless that is long."""
        typed = self.typed
        return typed if typed is not None and len(typed) <= _LONGEST_CAPTION else self.formula.caption()

    @cached_property
    def coding(self) -> Coding:
        return self.coded or tuple(tuple(map(number_part, term)) for term in self.formula.terms)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """R's coefficient names, without the intercept's."""
        if self._names_are_columns and "(Intercept)" not in self.formula.names:
            return tuple(self.formula.names)
        return make_unique((name for parts in self.coding for name in column_names(parts)), ["(Intercept)"])

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The terms' labels."""
        if self._names_are_columns:
            return self.columns
        return make_unique(":".join(map(spell, term)) for term in self.formula.terms)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        starts = self.starts
        return tuple(
            Term(self.labels[j], range(starts[j], starts[j + 1]), self._margins(term), frozenset(term))
            for j, term in enumerate(self.formula.terms)
        )

    @cached_property
    def starts(self) -> list[int]:
        """Each term's first column, and then the number of columns."""
        if self.coded is None:
            return list(range(len(self.formula.terms) + 1))
        return list(accumulate(map(width, self.coded), initial=0))

    @cached_property
    def plain(self) -> bool:
        """Whether every term is one column and has no margins."""
        if self._names_are_columns:
            return True
        return len(self.terms) == self.starts[-1] and not any(term.margins for term in self.terms)

    @cached_property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        """For each factor, the value of its columns at each level: its contrasts, if some term uses them."""
        import pandas as pd

        parts = [part for term in self.coded or () for part in term if part.levels is not None]
        fewest = {part.variable: part for part in sorted(parts, key=lambda part: -len(part.columns))}
        chosen = {spell(part.variable): fewest[part.variable] for part in parts}
        return {
            label: pd.DataFrame(contrast_matrix(part), list(part.levels or ()), list(part.suffixes))
            for label, part in chosen.items()
        }

    def with_formula(self, formula: Formula) -> Schema:
        """Another model of the same data, not yet coded."""
        classes = self.classes if formula.response == self.formula.response else None
        return Schema(formula, self.inputs, self.given_as, binary=self.binary, classes=classes)

    def positions(self, keys: Iterable[TermKey]) -> list[int]:
        """Where the terms with these keys are in `terms`."""
        try:
            return [self._positions[key] for key in keys]
        except KeyError as error:
            raise InputError(
                f"The model has no term {':'.join(sorted(map(spell, error.args[0])))!r}."
            ) from None

    def ordered(self, term_positions: Iterable[int]) -> list[int]:
        """Each term once, and interactions after those of lower order."""
        return sorted(dict.fromkeys(map(int, term_positions)), key=lambda j: len(self.formula.terms[j]))

    def formula_of(self, positions: list[int]) -> Formula:
        return self.formula.with_terms(self.formula.terms[j] for j in positions)

    def same_coding(self, term_positions: Iterable[int]) -> bool:
        """Whether R codes the model of just these terms with the columns that they have here."""
        if not self._factors:
            return True
        positions = self.ordered(term_positions)
        return self._keeps_of(positions) == [self.keeps[j] for j in positions]

    @cached_property
    def keeps(self) -> list[set[Expr]]:
        """For each term, its factors that have a column for every level, and not contrasts."""
        return list(keep_every_level(self.formula, self._factors))

    def standalone_keeps(self) -> list[set[Expr]] | None:
        """The factors that keep every level in each term, beside only its margins. None if they do so now."""
        if not self._factors:
            return None
        keeps = [
            self._keeps_of([*term.margins, j])[-1] if term.key & self._factors else set()
            for j, term in enumerate(self.terms)
        ]
        for j, kept in enumerate(keeps):
            for factor in kept:
                self._refuse_shifting_span(j, tuple(v for v in self.formula.terms[j] if v != factor))
        return None if keeps == self.keeps else keeps

    def as_variable(self, column: int) -> Expr:
        """A numeric variable whose values are this column's."""
        term = bisect_right(self.starts, column) - 1
        parts = self.coding[term]
        if parts == (number_part(parts[0].variable),):
            return parts[0].variable
        return Column(self.columns[column], single_column(parts, column - self.starts[term]))

    def model_matrix(self, table: Table, refuse_unseen: bool) -> tuple[Floats, Floats | None]:
        """`x` and the offset of new rows. A row with a missing value, or an unseen level, is all NaN."""
        evaluate = Evaluator(table, self.learnt, refuse_unseen)
        values = {variable: evaluate(variable) for variable in self.formula.variables}
        with naming_missing(self.missing):  # a level may have gone with its rows
            x = model_matrix(self.coding, values, len(table), refuse_unseen)
        if not refuse_unseen:
            x[np.isnan(x).any(axis=1)] = np.nan
        if (offset := evaluate.total_offset(self.formula.offsets)) is not None:
            values[self.formula.offsets[0]] = offset
        for variable, value in values.items():
            if not isinstance(value, Factor) and np.isinf(value).any():
                raise InputError(f"{spell(variable)!r} has an infinite value in the new data.")
            x[missing_rows(value)] = np.nan
        return x, offset

    def replay(
        self,
        new: Any,
        summarise: Callable[[Floats], Floats] = np.asarray,
        least_rows: int = 1,
        unseen: str = "error",
    ) -> tuple[Floats, Floats | None, pd.Index | None]:
        """`x`, the offset and the labels, if it has any, of new data in any container.

        `x` is built in blocks of at least `least_rows`, and only what `summarise` makes of each is kept.
        A level that the fit never saw is refused, unless `unseen` is "nan".
        """
        if hasattr(new, "iloc") and new.ndim == 1:  # one named column, or else one row
            new = new.to_frame() if str(new.name) in self.inputs else new.to_frame().T
        step = max(1, least_rows, _BLOCK_NUMBERS // max(1, self.starts[-1], len(self._used)))
        by_name = self.given_as == "formula" or has_names(new)
        summaries, offsets = [], []
        for table in self._frame_blocks(new, step) if by_name else self._array_blocks(new, step):
            x, offset = self.model_matrix(table, unseen != "nan")
            summaries.append(summarise(x))
            offsets += [] if offset is None else [offset.copy()]  # a view would keep its whole block
        return np.concatenate(summaries), np.concatenate(offsets) if offsets else None, labels_of(new)

    def _frame_blocks(self, new: Any, step: int) -> Iterator[Table]:
        """Columns go by position if the model's X did not name them, and the new data does not use ours."""
        frame = as_frame(new, "The new data")
        labels = column_labels(frame)
        if self.given_as == "array" and self.inputs and not any(label in self.inputs for label in labels):
            self._require_width(len(labels))
            frame = frame.iloc[:, list(self._used.values())].set_axis(list(self._used), axis=1)
        elif len(labels) > _MANY_COLUMNS and self._used.keys() <= set(labels):
            frame = frame.loc[:, [label in self._used for label in labels]]
        return windows(frame, step)

    def _array_blocks(self, new: Any, step: int) -> Iterator[Table]:
        """Only the model's columns are read, and sparse ones are made dense a block at a time."""
        array: Matrix = read_sparse(new, "The new data") if is_sparse(new) else as_array(new, "the new data")
        if array.ndim == 1:
            array = array[:, None] if len(self.inputs) == 1 else array[None]
        if array.ndim != 2:
            raise InputError(f"The new data is not a table: its shape is {array.shape}.")
        self._require_width(array.shape[1])
        names, columns = list(self._used), list(self._used.values())
        if array.dtype.kind not in "biuf":
            return windows(as_frame(array[:, columns], "The new data").set_axis(names, axis=1), step)
        if is_sparse(array):
            array, columns = for_rows(array[:, columns]), list(range(len(names)))
        starts = range(0, max(1, array.shape[0]), step)
        return (Table(names, dense(array[start : start + step][:, columns])) for start in starts)

    def _require_width(self, count: int) -> None:
        if count != len(self.inputs):
            raise InputError(f"The new data must have the {len(self.inputs)} columns of X, not {count}.")

    @cached_property
    def _used(self) -> dict[str, int]:
        """The data's columns that the terms and the offsets use, and their positions."""
        formula = self.formula
        return find_names([*formula.inputs, *(n for v in formula.offsets for n in names_in(v))], self.inputs)

    @cached_property
    def _factors(self) -> set[Expr]:
        return {part.variable for parts in self.coded or () for part in parts if part.levels}

    @cached_property
    def _positions(self) -> dict[TermKey, int]:
        return {frozenset(term): position for position, term in enumerate(self.formula.terms)}

    @property
    def _names_are_columns(self) -> bool:
        return self.coded is None and self.formula.plain

    def _keeps_of(self, positions: list[int]) -> list[set[Expr]]:
        return list(keep_every_level(self.formula_of(positions), self._factors))

    def _refuse_shifting_span(self, term: int, rest: Variables) -> None:
        """R takes `a:b` to stand in for a missing margin `a` of `a:f`, though it spans no such column."""
        for other in self.terms[:term] if rest else ():
            if other.key > set(rest) and not other.key - set(rest) <= self._factors:
                raise InputError(
                    f"The coding of {self.labels[term]!r} depends on whether {other.label!r} is in the model."
                    f" Add their margin {':'.join(map(spell, rest))!r}, or use ",
                    Argument("by", "column"),
                    ".",
                )

    def _margins(self, term: Variables) -> tuple[int, ...]:
        if len(term) == 1:
            return ()
        inside = (frozenset(some) for size in range(1, len(term)) for some in combinations(term, size))
        return tuple(sorted(self._positions[key] for key in inside if key in self._positions))


@lru_cache(maxsize=8)
def array_schema(count: int, intercept: bool, binary: bool = False) -> Schema:
    """Of a bare array, whose columns are called x0, x1 and so on."""
    names = Numbered(count)
    return Schema(Formula("y", Singles(names), intercept), names, "array", binary=binary)
