"""From the `cv` argument to each fold's rows, and from those to what a search takes of them.

Where the splits allow it, a row is read only once.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..checks import whole
from ..core.families import Family
from ..core.qr import QR, MagnitudeError, factorize, merge
from ..core.unreduced import Unreduced
from ..data import Design, missing_note, naming_missing
from ..data.rows import match_rows, read_rows
from ..data.table import Table
from ..data.values import Factor
from ..errors import InputError
from ..models import qr_of
from ..models.reduction import inherited_precision, precision_of
from ..search.glm_data import Observations
from ..search.problem import Sample
from .candidates import Candidates


class Split(NamedTuple):
    """Positions among a design's rows."""

    train: Ints | None  # None for every row that is not tested
    test: Ints

    def training_rows(self, n: int) -> Ints:
        return np.delete(np.arange(n), self.test) if self.train is None else self.train

    def distinct_training_rows(self, n: int) -> int:
        return n - len(self.test) if self.train is None else int(np.count_nonzero(np.bincount(self.train)))


def generator(random_state: Any) -> np.random.Generator:
    """From None, a seed, or either kind of NumPy generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            f"random_state must be a whole number from 0 up or a NumPy generator, not {random_state!r}."
        ) from None


def read_splits(cv: Any, cv_groups: Any, design: Design, rng: np.random.Generator) -> list[Split]:
    """Splitters and pairs speak of the caller's rows, of which the design may use only some."""
    table, used = design.table, design.rows
    groups = None if cv_groups is None else _read_groups(cv_groups, table, used)
    if isinstance(cv, numbers.Real):
        count = whole(cv, "cv", 2)
        with naming_missing(design.missing):
            return _deal(count, groups, used, len(table), rng)
    if hasattr(cv, "split") and not isinstance(cv, str | bytes | type):
        y = np.full(len(table), design.y[0])
        y[used] = design.y
        cv = cv.split(np.zeros((len(table), 1)), y, groups)
    elif not isinstance(cv, Iterable) or isinstance(cv, str | bytes):
        raise InputError(f"cv must be a number of folds, a splitter or (train, test) pairs, not {cv!r}.")
    elif groups is not None:
        raise InputError("cv_groups goes with a number of folds or a splitter, not with (train, test) pairs.")
    splits = [split for pair in cv if len((split := _read_pair(pair, used, table)).test)]
    if not splits:
        raise InputError("cv gives no split that tests a row of the model.", missing_note(design.missing))
    return splits


def _deal(count: int, groups: Ints | None, used: Ints, total: int, rng: np.random.Generator) -> list[Split]:
    """Shuffle the rows, or the groups, into folds. Copies of a row, made by `subset`, stay together."""
    labels = used if groups is None else groups[used]
    present = np.bincount(labels) > 0
    items = int(present.sum())
    if count > (total if groups is None else items):
        kind = "rows" if groups is None else "groups in cv_groups"
        raise InputError(f"cv asks for {count:,} folds, but there are only {items:,} {kind}.")
    fold = (rng.permutation(items) % count).astype(np.min_scalar_type(count))[present.cumsum()[labels] - 1]
    ends = np.bincount(fold).cumsum()
    return [Split(None, test) for test in np.split(fold.argsort(kind="stable"), ends[:-1])]


def _read_groups(given: Any, table: Table, used: Ints) -> Ints:
    """A code for each of the caller's rows, in the order of the labels."""
    import pandas as pd

    if isinstance(given, str):
        column = table.column(given, meant_as_factor=True)
        labels = np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Factor) else column
    else:
        labels = match_rows(given, table, "cv_groups")
    codes: Ints = pd.factorize(labels, sort=True)[0].astype(np.int64)
    if (missing := codes[used] < 0).any():
        raise InputError(f"cv_groups has a missing value, in row {table.index[used[missing.argmax()]]}.")
    return codes


def _read_pair(pair: Any, used: Ints, table: Table) -> Split:
    try:
        first, second = pair
    except (TypeError, ValueError):
        raise InputError("Each item of cv must be a pair: the training rows and the test rows.") from None
    train, test = (
        np.bincount(read_rows(rows, table, "cv"), minlength=len(table)) for rows in (first, second)
    )
    if (both := (train > 0) & (test > 0)).any():
        raise InputError(f"cv both trains and tests on the row at position {both.argmax()}, in one split.")
    train, test, rows = train[used], test[used], np.arange(len(used))
    return Split(None if (train + test == 1).all() else rows.repeat(train), rows.repeat(test))


class Rows(NamedTuple):
    """A design's numbers, without the data that they came from."""

    x: Floats
    y: Floats  # less the offset, unless there is a family
    weights: Floats | None
    offset: Floats | None
    intercept: bool
    family: Family | None
    precision: Floats | None  # judged from all the rows, since a few say little
    wide: bool  # whether some of the rows are left `Unreduced`

    @classmethod
    def of(cls, candidates: Candidates) -> Rows:
        design, family, wide = candidates.searched, candidates.family, candidates.wide
        y, precision = (
            design.y if family else design.target,
            (inherited_precision if wide else precision_of)(design),
        )
        return cls(design.x, y, design.weights, design.offset, design.intercept, family, precision, wide)

    def sample(self, rows: Ints) -> Sample:
        y, weights = self.y[rows], None if self.weights is None else self.weights[rows]
        if self.wide:
            return Sample(Unreduced(self.x, y, weights, self.intercept, self.precision, rows))
        x = self.x.take(rows, axis=0) if self.x.flags.c_contiguous else self.x.T.take(rows, axis=1).T
        qr = factorize(x.astype(np.float64, copy=False), y, weights, self.intercept, self.precision)
        if self.family is None:
            return Sample(qr)
        offset = None if self.offset is None else self.offset[rows]
        return Sample(qr, Observations(self.family, x, y, weights, offset, self.intercept))

    def resample(self, counts: Ints) -> Sample:
        """Each row so many times. Where the rows are reduced, it is quicker to take the counts as weights."""
        if self.wide:
            return self.sample(np.arange(len(counts)).repeat(counts))
        weights = counts.astype(np.float64) * (1 if self.weights is None else self.weights)
        qr, glm = self._replace(weights=weights).sample(counts.nonzero()[0])
        return Sample(replace(qr, n=int(counts.sum())), glm)


class Fold(NamedTuple):
    train: Sample
    test: Sample


def folds_of(candidates: Candidates, splits: Sequence[Split]) -> tuple[QR, Iterator[Fold]]:
    """The QR of all the rows, and the folds in order. Each fold is made only when it is asked for."""
    design, data = candidates.searched, Rows.of(candidates)
    if data.wide or data.family:
        each = (Fold(data.sample(split.training_rows(design.n)), data.sample(split.test)) for split in splits)
        return qr_of(design, lazily=data.wide), each
    folds = _merged_folds(data, splits)
    try:
        first = next(folds)
        whole = merge([first.train.qr, first.test.qr]) if splits[0].train is None else qr_of(design)
    except MagnitudeError:
        qr_of(design)  # refuses the column by its name
        raise
    return whole, chain([first], folds)


def _merged_folds(data: Rows, splits: Sequence[Split]) -> Iterator[Fold]:
    """A run of splits that each leave out other rows merges its training QRs from its tests'."""
    run: list[QR] = []
    tested = np.zeros(len(data.y), np.bool_)
    for split in splits:
        if run and (split.train is not None or tested[split.test].any()):
            yield from _finish(data, run, np.flatnonzero(~tested))
            run, tested[:] = [], False
        if split.train is None:
            run.append(data.sample(split.test).qr)
            tested[split.test] = True
        else:
            yield Fold(data.sample(split.train), data.sample(split.test))
    if run:
        yield from _finish(data, run, np.flatnonzero(~tested))


def _finish(data: Rows, tests: list[QR], untested: Ints) -> Iterator[Fold]:
    return _leave_each_out(tests, [data.sample(untested).qr] if len(untested) else [])


def _leave_each_out(tests: list[QR], others: list[QR]) -> Iterator[Fold]:
    """By halves: k folds take 2k merges, and no QR goes through more than log₂ k of them."""
    rest = [merge(others)] if len(others) > 1 else others
    if len(tests) == 1:
        yield Fold(Sample(rest[0]), Sample(tests[0]))
        return
    half = len(tests) // 2
    yield from _leave_each_out(tests[:half], rest + tests[half:])
    yield from _leave_each_out(tests[half:], rest + tests[:half])
