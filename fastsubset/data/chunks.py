"""Data that comes in chunks: each chunk's model matrix, and what must be remembered from one to the next.

A factor's levels are known only at the end. So a chunk is coded by the levels that it has, and one row is
kept as a witness of each. Evaluating the factor on all the witnesses puts its levels in their order.
"""

from __future__ import annotations

import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import FastsubsetWarning, InputError
from . import limits
from .arguments import State
from .build import read_data
from .coding import Coding, every_level, full_part, width
from .dates import Dates
from .design import Source, evaluate_formula, finite_matrix
from .evaluate import Evaluator, Learnt
from .frames import as_frame
from .rows import WEIGHTS, complete_rows, read_weights, report_rows
from .schema import Schema
from .syntax import Call, Expr, Part, names_in, spell
from .table import Snapshot, Table
from .values import Factor, Value, check_labels, declared_factor, may_be_text, sort_categories

# Text with a different value in so many rows has too many levels for a factor, whatever rows follow.
HEAD_ROWS = limits.LEVELS + 1
_BLOCK_NUMBERS = 1 << 21  # 16 MB, so that a large chunk is never copied whole
_SAMPLE = 64  # rows, by which the rounding of each column is judged
_ONE_TYPE = "Give each column one type in every chunk, as dtype= does in read_csv."

Block = tuple[Floats, Floats, Floats | None]  # x, the target and the weights of some rows


def peek(chunks: Iterable[Any]) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The data's first rows, and still every chunk. None is held for longer than it is needed."""
    frames, first, rows = map(_as_chunk, chunks), deque[pd.DataFrame](), 0
    for frame in frames:
        rows += len(frame)
        first.append(frame if rows >= HEAD_ROWS else frame.copy())  # a reader may refill its arrays
        if rows >= HEAD_ROWS:
            break
    if not first:
        raise InputError("There are no chunks. An iterator gives its chunks only once.")

    def again() -> Iterator[pd.DataFrame]:
        while first:
            yield first.popleft()
        yield from frames

    return _stacked([frame.iloc[:HEAD_ROWS] for frame in first]), again()


def _as_chunk(chunk: Any) -> pd.DataFrame:
    return as_frame(chunk, "Each chunk")


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """As `pd.concat`, except that a factor stays one. Where its categories differ, they are sorted."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    whole = pd.concat(frames)
    for name in {name for frame in frames for name in frame.select_dtypes("category")}:
        filled = [frame[name] for frame in frames if name in frame and frame[name].notna().any()]
        kinds = [column.dtype for column in filled]
        if all(kind == kinds[0] for kind in kinds):
            whole[name] = whole[name].astype(kinds[0] if kinds else object)
        elif any(getattr(kind, "ordered", False) for kind in kinds):
            raise InputError(f"The ordered factor {name!r} must have the same categories in every chunk.")
        else:
            whole[name] = sort_categories(pd.Categorical(whole[name].astype(object)))
    return whole


class _Unlearnable(dict[str, Any]):
    """The state of a call, which refuses to be asked what it has learnt: one chunk cannot teach it."""

    def __bool__(self) -> NoReturn:
        raise InputError(
            "it needs all the rows, and the data comes in chunks. Give it the numbers that it would learn,"
            " as in scale(x, 50, 10), cut(x, c(0, 10, 100)), ns(x, knots=10, Boundary.knots=c(0, 100))"
            " or poly(x, 3, raw=TRUE)."
        )


class _ChunkEvaluator(Evaluator):
    """A column that is known to be text is a factor, whatever this chunk's few cells look like."""

    def __init__(self, table: Table, known: Learnt) -> None:
        super().__init__(table)
        self._known = known  # which columns are text, and the units of dates
        self.learnt.update(known)

    def state(self, call: Call) -> State:
        return {"ref": ""} if call.function == "relevel" else _Unlearnable()  # the witnesses give the order

    def _column(self, name: str, meant_as_factor: bool = False) -> Value:
        value = super()._column(name, meant_as_factor)
        if name not in self._known or isinstance(value, Factor):
            return value
        if not np.isnan(value).all():
            raise InputError(f"Column {name!r} is numbers here, but text in earlier rows. {_ONE_TYPE}")
        return Factor(np.full(len(value), -1), ())

    def _unit(self, name: str, dates: Dates) -> float:
        if (unit := super()._unit(name, dates)) > dates.unit:
            raise InputError(
                f"Column {name!r} has a time of day here, but only whole days in the first rows, so its unit"
                " is unclear. Convert it to numbers."
            )
        return unit


@dataclass(frozen=True, eq=False)
class Tally:
    """All but the cross-products of some chunks."""

    given: int  # rows
    n: int  # those that are used
    dropped: int
    missing: frozenset[str]
    learnt: Mapping[Expr, Any]
    cells: Mapping[str, Counter[str]]  # of each text column
    witnesses: pd.DataFrame
    witnessed: list[tuple[Expr, str]]  # by witness: the factor and its level
    sample: Floats  # some used rows of the formula's inputs
    log_weights: float = 0.0
    parts: Mapping[Expr, Part] = field(default_factory=dict)  # by the levels in use; none without a row
    logical: frozenset[Expr] = frozenset()

    def __add__(self, other: Tally) -> Tally:
        known = set(self.witnessed)
        new = [row for row, level in enumerate(other.witnessed) if level not in known]
        witnessed = self.witnessed + [other.witnessed[row] for row in new]
        for variable, count in Counter(variable for variable, _ in witnessed).items():
            limits.check(count, limits.LEVELS, f"levels in the factor {spell(variable)!r}")
        empty = Counter[str]()
        return Tally(
            self.given + other.given,
            self.n + other.n,
            self.dropped + other.dropped,
            self.missing | other.missing,
            {**self.learnt, **{name: self.learnt.get(name) or text for name, text in other.learnt.items()}},
            {k: self.cells.get(k, empty) + other.cells.get(k, empty) for k in {**self.cells, **other.cells}},
            _stacked([self.witnesses, other.witnesses.iloc[new]]),
            witnessed,
            self._sample_with(other),
            self.log_weights + other.log_weights,
            self._parts_with(other),
            self.logical | other.logical,
        )

    def _sample_with(self, other: Tally) -> Floats:
        """Each side is drawn from in proportion to its rows."""
        both, counts = np.vstack([self.sample, other.sample]), [len(self.sample), len(other.sample)]
        if len(both) <= _SAMPLE:
            return both
        share = round(_SAMPLE * self.n / (self.n + other.n))
        share = min(max(share, _SAMPLE - counts[1]), counts[0])
        rng = np.random.default_rng(self.n)
        return np.vstack(
            [rng.permutation(self.sample)[:share], rng.permutation(other.sample)[: _SAMPLE - share]]
        )

    def _parts_with(self, other: Tally) -> Mapping[Expr, Part]:
        if not self.n or not other.n:
            return self.parts or other.parts
        parts = dict(self.parts)
        for variable, part in other.parts.items():
            levels = parts[variable].levels
            if (levels is None) != (part.levels is None) or variable in self.logical ^ other.logical:
                raise InputError(f"{spell(variable)!r} is not of the same type in every chunk. {_ONE_TYPE}")
            if levels is not None and part.levels is not None:
                parts[variable] = every_level(variable, tuple(dict.fromkeys(levels + part.levels)))
        return parts


class ChunkReader:
    """The formula, and which columns are text, as the data's first rows settle them."""

    def __init__(self, formula: str, head: pd.DataFrame, weights: str | None) -> None:
        self.schema, source = read_data(formula, head, weights=weights)
        self._weights, expanded = weights, self.schema.formula
        outside = (name for v in (expanded.response, *expanded.offsets) for name in names_in(v))
        self._used = {*expanded.inputs, *outside, weights}
        evaluate = _ChunkEvaluator(source.table, {})
        with warnings.catch_warnings(action="ignore", category=FastsubsetWarning):  # all cells get one later
            evaluate_formula(self.schema, source, evaluate)
        units: Learnt = {key: unit for key, unit in evaluate.learnt.items() if isinstance(key, Call)}
        self._known: Learnt = {**units, **dict.fromkeys(_text_columns(evaluate), True)}

    def columns(self, frame: pd.DataFrame) -> list[Any]:
        """The labels of the frame's columns that the formula and the weights use."""
        return [label for label in dict.fromkeys(frame.columns) if str(label) in self._used]

    def coding(self, tally: Tally) -> Coding:
        """Of the terms, by every level that these chunks use."""
        coding = tuple(
            tuple(tally.parts[variable] for variable in term) for term in self.schema.formula.terms
        )
        limits.check_matrix(columns := sum(map(width, coding)), columns)
        return coding

    def read(self, frame: pd.DataFrame) -> Iterator[tuple[Tally, Iterator[Block]]]:
        """A chunk, a slice of rows at a time. The blocks of a slice are coded by its own tally."""
        slices = max(1, -(-frame.size // _BLOCK_NUMBERS))
        step = max(1, -(-len(frame) // slices))
        for start in range(0, max(1, len(frame)), step):
            yield self._read_slice(frame.iloc[start : start + step])

    def finish(self, tally: Tally) -> tuple[Schema, dict[Expr, Value]]:
        """The schema, and each variable with a row for each of its levels, once every chunk is tallied."""
        formula = self.schema.formula
        for name, cells in tally.cells.items():
            check_labels(cells, name)
        labels = (
            *map(spell, (formula.response, *formula.variables)),
            " + ".join(map(spell, formula.offsets)),
        )
        missing = tuple(label for label in dict.fromkeys((*labels, WEIGHTS)) if label in tally.missing)
        report_rows(tally.given, tally.n, tally.dropped, missing)
        evaluate = Evaluator(Snapshot(tally.witnesses).copy_numbers(tally.witnesses))
        evaluate.learnt.update(tally.learnt)
        values: dict[Expr, Value] = {}
        for variable, part in tally.parts.items():
            if part.levels is not None and isinstance(factor := evaluate(variable), Factor):
                used = set(part.levels)
                values[variable] = replace(factor, codes=np.flatnonzero([v in used for v in factor.levels]))
            else:
                values[variable] = np.zeros((0, len(part.columns)) if part.suffixes[0] else 0)
        return replace(self.schema, learnt=evaluate.learnt, missing=missing), values

    def _read_slice(self, frame: pd.DataFrame) -> tuple[Tally, Iterator[Block]]:
        formula = self.schema.formula
        table = Snapshot(frame, frame.index).copy_numbers(frame, formula.names)
        weights, evaluate = read_weights(self._weights, table), _ChunkEvaluator(table, self._known)
        found = evaluate_formula(self.schema, Source(table, weights), evaluate)
        rows, dropped, missing = complete_rows(table, None, weights, found.suspects)
        factors = {variable: value for variable, value in found.values.items() if isinstance(value, Factor)}
        tally = Tally(
            len(table),
            len(rows),
            dropped,
            frozenset(missing),
            evaluate.learnt,
            _text_columns(evaluate),
            *_witnesses(frame, factors),
            _sample(table, formula.inputs, rows),
        )
        if not len(rows):
            return tally, iter(())
        keep = rows if len(rows) < len(table) else slice(None)
        weights = None if weights is None else weights[keep]
        values = {variable: value[keep] for variable, value in found.values.items()}
        tally = replace(
            tally,
            log_weights=0.0 if weights is None else float(np.log(weights).sum()),
            parts={variable: full_part(variable, values.get(variable)) for variable in formula.variables},
            logical=frozenset(variable for variable, factor in factors.items() if factor.logical),
        )
        target = np.asarray(found.y)[keep] - (0.0 if found.offset is None else found.offset[keep])
        if found.x is not None:
            return tally, iter([(found.x[keep], target, weights)])
        return tally, _blocks(self.coding(tally), values, target, weights)


def _blocks(
    coding: Coding, values: Mapping[Expr, Value], target: Floats, weights: Floats | None
) -> Iterator[Block]:
    """A block has several times as many rows as columns, or else merging it would cost more than it did."""
    columns = 1 + sum(map(width, coding))
    step = max(4 * columns, _BLOCK_NUMBERS // columns)
    for start in range(0, len(target), step):
        rows = slice(start, start + step)
        x = finite_matrix(
            coding, {variable: value[rows] for variable, value in values.items()}, len(target[rows])
        )
        yield x, target[rows], None if weights is None else weights[rows]


def _text_columns(evaluate: Evaluator) -> dict[str, Counter[str]]:
    """The columns that were taken for labels, without being declared so, and the rows that have each cell."""
    table, found = evaluate.table, {}
    for name, column in table.others.items():
        is_text = evaluate.learnt.get(name) and may_be_text(column)
        if is_text and isinstance(text := table.column(name, meant_as_factor=True), Factor):
            found[name] = Counter(dict(zip(text.levels, text.counts().tolist(), strict=True)))
    return found


def _witnesses(
    frame: pd.DataFrame, factors: Mapping[Expr, Factor]
) -> tuple[pd.DataFrame, list[tuple[Expr, str]]]:
    """A row for each level of each factor. As in R, rows that are dropped count towards the order."""
    rows: list[int] = []
    witnessed: list[tuple[Expr, str]] = []
    for variable, factor in factors.items():
        last = np.full(len(factor.levels) + 1, -1)
        last[factor.codes] = np.arange(len(frame))
        seen = np.flatnonzero(last[:-1] >= 0)
        limits.check(len(seen), limits.LEVELS, f"levels in the factor {spell(variable)!r}")
        rows += last[seen].tolist()
        witnessed += [(variable, factor.levels[level]) for level in seen]
    names = {name for variable in factors for name in names_in(variable)}
    columns = {str(label): frame[label] for label in frame.columns if str(label) in names}
    return pd.DataFrame({name: declared_factor(c.iloc[rows].array) for name, c in columns.items()}), witnessed


def _sample(table: Table, names: tuple[str, ...], rows: Ints) -> Floats:
    """A column that is not plainly numeric is given zeros, which are exact."""
    drawn = np.random.default_rng(len(rows)).choice(rows, min(len(rows), _SAMPLE), replace=False)
    numbers = np.column_stack([table.numbers[drawn], np.zeros(len(drawn))])
    return numbers[:, [table.positions.get(name, -1) for name in names]]
