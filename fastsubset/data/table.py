"""A private copy of the caller's data, with all numeric columns in one float64 matrix."""

from __future__ import annotations

import copy
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Ints
from ..errors import InputError, UnknownColumnError
from .dates import Dates, read_dates
from .matrices import Matrix, dense
from .values import Value, holds_row_names, read_column

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 8192  # a frame is converted in slices, so that the conversion is no second copy


class Table:
    """Columns by name. A column that is not plainly numeric is interpreted only when a formula uses it."""

    def __init__(
        self, names: Sequence[str], numbers: Matrix, index: pd.Index | None = None, borrowed: bool = False
    ) -> None:
        self.names = self.numeric = names
        self.numbers = numbers
        self.borrowed = borrowed  # whether `numbers` is the caller's own array
        self.partial = False  # whether X had other columns, which were not kept
        self.others: dict[str, Any] = {}
        self.repeated: set[str] = set()
        self.labels = index
        self._read: dict[tuple[str, bool], Value] = {}
        self._dates: dict[str, Dates | None] = {}

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def __contains__(self, name: str) -> bool:
        return name in self.others or name in self.positions

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the numeric columns, in `numbers`."""
        return dict(zip(self.numeric, range(len(self.numeric)), strict=True))

    def keeping(self, columns: Ints | None) -> Table:
        """With its own copy of these numeric columns, or of all."""
        if columns is None:
            table = Table(self.names, self.numbers.copy("K"), self.labels)
        else:
            table = Table([self.numeric[j] for j in columns], dense(self.numbers[:, columns]), self.labels)
        table.others, table.partial = self.others, columns is not None
        return table

    def require_whole(self, what: str) -> None:
        """Refuse what needs columns that were not kept."""
        if self.partial:
            raise InputError(
                f"{what} is not at hand: X was so large that only the columns of the models found were kept."
                " Give lm the columns that you need."
            )

    @property
    def index(self) -> pd.Index:
        """The rows' labels, or their positions where the data has no labels of its own."""
        import pandas as pd

        return pd.RangeIndex(len(self)) if self.labels is None else self.labels

    def or_labelled(self, labels: pd.Index | None) -> Table:
        """The table, which takes these labels (its response's) if it has none."""
        if self.labels is not None or labels is None or len(labels) != len(self):
            return self
        table = copy.copy(self)
        table.labels = labels
        return table

    def require(self, name: str) -> None:
        """Refuse a name that is not exactly one column's."""
        if name in self.repeated:
            raise InputError(f"The data has more than one column named {name!r}.")
        if name not in self:
            self.require_whole(f"The column {name!r}")
            known = {column.casefold(): column for column in self.names[:2000]}
            close = difflib.get_close_matches(name[:200].casefold(), known, n=1)
            hint = (
                f" Did you mean {known[close[0]]!r}?" if close else f" Its columns are {listing(self.names)}."
            )
            raise UnknownColumnError(f"The data has no column {name!r}.{hint}", column=name)

    def column(self, name: str, meant_as_factor: bool = False) -> Value:
        """A column's values."""
        self.require(name)
        if name not in self.others:
            position = self.positions[name]
            return dense(self.numbers[:, position : position + 1])[:, 0]
        column = self.others[name]
        if isinstance(column, np.ndarray):
            return column
        if (name, meant_as_factor) not in self._read:
            self._read[name, meant_as_factor] = read_column(column, name, meant_as_factor)
        return self._read[name, meant_as_factor]

    def dates(self, name: str) -> Dates | None:
        """A column's dates, times or durations, if it holds those."""
        column = self.others.get(name)
        if column is None or isinstance(column, np.ndarray) or name in self.repeated:
            return None
        if name not in self._dates:
            self._dates[name] = read_dates(column)
        return self._dates[name]

    def matrix(self, names: Sequence[str]) -> Matrix | None:
        """These columns if all are plainly numeric, without a copy where they lead `numbers`."""
        if self.repeated:
            return None
        if names is self.numeric:
            return self.numbers
        leads = isinstance(self.numbers, np.ndarray) and names == self.numeric[: len(names)]
        if leads and (leading := self.numbers[:, : len(names)]).flags.forc:
            return leading
        if not all(name in self.positions for name in names):
            return None
        return self.numbers[:, [self.positions[name] for name in names]]

    def row_names(self) -> list[str]:
        """The text columns with a different value in every row."""
        return [name for name, column in self.others.items() if holds_row_names(column, name)]


class Snapshot(Table):
    """A frame's copy, made in two steps so that the formula can decide the order of the numeric columns."""

    def __init__(
        self, frame: pd.DataFrame, labels: pd.Index | None = None, numeric_kinds: str = "iuf"
    ) -> None:
        names = column_labels(frame)
        super().__init__(names, np.empty((len(frame), 0)), labels)
        self.numeric = ()
        self._sources: dict[str, int] = {}
        self._nullable = False
        for position, (name, dtype) in enumerate(zip(names, frame.dtypes.tolist(), strict=True)):
            if dtype.kind in numeric_kinds:
                self._sources[name] = position
                self._nullable |= not isinstance(dtype, np.dtype)
            else:
                self.others[name] = frame.iloc[:, position].array.copy()
        if len(self._sources) + len(self.others) < len(names) or self._sources.keys() & self.others:
            self.repeated = {name for name, count in Counter(names).items() if count > 1}

    def copy_numbers(self, frame: pd.DataFrame, first: Sequence[str] = ()) -> Table:
        """Finish the copy, with these columns leading, so that a model matrix of them is a view."""
        sources = self._sources
        order = tuple(dict.fromkeys([*(name for name in first if name in sources), *sources]))
        self.numeric, self.numbers = order, np.empty((len(frame), len(order)), order="F")
        self.positions = dict(zip(order, range(len(order)), strict=True))
        targets = np.array([self.positions[name] for name in sources], np.intp)
        missing: dict[str, Any] = {"na_value": np.nan} if self._nullable else {}
        for start in range(0, len(self), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            piece = frame.iloc[rows] if len(self) > _ROWS_AT_ONCE else frame
            if len(sources) < len(self.names):
                piece = piece.iloc[:, list(sources.values())]
            self.numbers.T[targets, rows] = piece.to_numpy(np.float64, **missing).T
        return self


class Window(Table):
    """Some rows of a frame. Only their numbers are copied, and a text column is read once for all windows."""

    def __init__(self, whole: Snapshot, frame: pd.DataFrame, rows: slice) -> None:
        copied = copy.copy(whole).copy_numbers(
            frame.iloc[rows] if len(frame) > rows.stop - rows.start else frame
        )
        super().__init__(copied.numeric, copied.numbers)
        self.names, self.others, self.repeated = whole.names, whole.others, whole.repeated
        self._whole, self._rows = whole, rows

    def column(self, name: str, meant_as_factor: bool = False) -> Value:
        if name in self.others:
            return self._whole.column(name, meant_as_factor)[self._rows]
        return super().column(name)

    def dates(self, name: str) -> Dates | None:
        dates = self._whole.dates(name)
        return dates and dates._replace(seconds=dates.seconds[self._rows])


def windows(frame: pd.DataFrame, step: int) -> Iterator[Table]:
    """A frame, so many rows at a time. There is always one window."""
    whole = Snapshot(frame)
    return (Window(whole, frame, slice(start, start + step)) for start in range(0, max(1, len(frame)), step))


def column_labels(frame: pd.DataFrame) -> tuple[str, ...]:
    """As text."""
    return tuple(map(str, frame.columns.tolist()))


def bare_table(n: int, labels: pd.Index | None = None) -> Table:
    """Rows with no columns."""
    return Table((), np.empty((n, 0)), labels)


def listing(names: Sequence[str], most: int = 10) -> str:
    """Some names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
