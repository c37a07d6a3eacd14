"""A data file as a frame. DuckDB finds a text file's dialect; pandas reads Parquet and Excel."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import InputError
from .cells import ABSENT, BLANK, MISSING, POINTED, TEXT, Cells, connect

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_LOGICAL = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}
_DIALECTS = "Separate cells by commas, semicolons, tabs or bars, or give --delimiter, and close every quote."
_IF_TITLE = " If that header is a title, pass over it with --skip."
_SPLIT_NUMBERS = re.compile(r"^\d+([;\t|])|([;\t|])-?\d+$")  # what is left of 1,5;2,5 when split at commas
_OPTIONS = {
    "text": ("delimiter", "decimal", "encoding", "na", "skip"),
    "Excel": ("sheet", "na", "skip"),
    "Parquet": (),
}
_FORMATS = {".xlsx": "Excel", ".xlsm": "Excel", ".parquet": "Parquet", ".pq": "Parquet"}


def read_table(path_or_dash: str | Path, **options: Any) -> pd.DataFrame:
    """The table in a delimited text, Parquet or xlsx file, or in delimited text on standard input ("-").

    The options are the command's: `delimiter`, `decimal`, `encoding`, `na`, `skip` and `sheet`.
    """
    path = Path(path_or_dash)
    name = "standard input" if path_or_dash == "-" else repr(str(path))
    kind = _FORMATS.get(path.suffix.lower(), "text")
    if unusable := [option for option in options if option not in _OPTIONS[kind]]:
        raise InputError(f"--{unusable[0]} does not apply to {name}, which is read as {kind}.")
    if options.get("skip", 0) < 0:
        raise InputError(f"--skip must be at least 0, not {options['skip']}.")
    decimal, missing = options.pop("decimal", "."), options.pop("na", ())
    with connect() as database:
        with _plain_errors(name):
            # The readers are given bytes, so none of them can take a file's name for a URL, a glob or SQL.
            content = io.BytesIO(sys.stdin.buffer.read() if path_or_dash == "-" else path.read_bytes())
            if kind == "Parquet":
                return pd.read_parquet(content, engine="pyarrow")
            texts = (_load_sheet if kind == "Excel" else _load_text)(database, content, **options)
            cells = Cells(database, texts, decimal, missing)
        if kind == "text":
            return _frame(cells, name, _DIALECTS, detected="delimiter" not in options)
        sheet = f"sheet {options['sheet']!r}" if "sheet" in options else "the first sheet"
        return _frame(cells, f"{sheet} of {name}", "Name the table's sheet with --sheet.", detected=False)


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"Cannot read {name}: install fastsubset[files] for Parquet and Excel.") from error
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {name}: it is not {getattr(error, 'encoding', 'such').upper()} text. If it is CSV,"
            " name its encoding, such as --encoding cp1252 or --encoding utf-16."
            " If not, save it as .csv, .xlsx or .parquet."
        ) from None
    except Exception as error:  # each reader has its own exceptions for a damaged file
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if "sniffing" in cause:  # DuckDB's own words are about its options
            cause = f"its layout is not recognised. {_DIALECTS}"
        raise InputError(f"Cannot read {name}: {cause}") from error


def _load_text(
    database: DuckDBPyConnection,
    content: io.BytesIO,
    delimiter: str | None = None,
    encoding: str = "utf-8-sig",
    skip: int = 0,
) -> DuckDBPyRelation:
    text = "".join(islice(io.TextIOWrapper(content, encoding), skip, None))
    # Every line is kept as text, so that none is skipped in silence and no cell is retyped.
    return database.read_csv(
        io.BytesIO(text.encode()),
        sep=delimiter,
        header=False,
        all_varchar=True,
        comment="",
        quotechar='"',
        na_values="\n",
        null_padding=True,
        parallel=False,
    )


def _load_sheet(
    database: DuckDBPyConnection, content: io.BytesIO, sheet: str | int = 0, skip: int = 0
) -> DuckDBPyRelation:
    table = pd.read_excel(
        content, sheet, header=None, skiprows=skip, dtype=str, na_filter=False, engine="openpyxl"
    )
    cells = [[""]] if table.empty else table.to_numpy(object, na_value="")
    return database.from_df(pd.DataFrame(cells, dtype=object))


def _frame(cells: Cells, name: str, advice: str, detected: bool) -> pd.DataFrame:
    rows, columns = _without_margins(cells)
    if len(rows) < 2:
        raise InputError(f"There are no rows of data in {name}.")
    if len(columns) < 2:
        raise InputError(f"Found one column in {name}. {advice}")
    header, body = _texts(cells, rows[0], columns), rows[1:]
    if detected and (split := next(filter(None, map(_SPLIT_NUMBERS.search, header)), None)):
        mark = (split[1] or split[2]).replace("\t", "tab")
        raise InputError(
            f"The numbers in {name} have a decimal comma. Give --delimiter '{mark}' --decimal ','."
        )
    kinds = cells.kinds[body][:, columns]
    if len(header) == len(columns) - 1 and (kinds[:, -1] != ABSENT).all():
        header.insert(0, "")  # R's write.table gives the row names no cell in the header
    uneven = (kinds[:, len(header) :] > BLANK).any(axis=1) | (kinds[:, len(header) - 1] == ABSENT)
    if uneven.any():
        row = _texts(cells, body[uneven.argmax()], columns)
        raise InputError(
            f"In {name}, the header {_show(header)} and the row {_show(row)} differ in length."
            + _IF_TITLE * bool(uneven[0])
        )
    if "" in header[1:]:
        raise InputError(
            f"In {name}, the header {_show(header)} has no name for column {header.index('', 1) + 1}."
            + _IF_TITLE
        )
    _refuse_totals(cells, body, columns, name)
    named = [(label, column) for label, column in zip(header, columns, strict=True) if label]
    table = pd.DataFrame({column: _typed(cells, body, column, label) for label, column in named})
    table = table.set_axis([label for label, _ in named], axis=1)
    return table if header[0] else table.set_axis(list(cells.column(columns[0])[body]))


def _without_margins(cells: Cells) -> tuple[Ints, Ints]:
    """The rows and columns that are not blank, less titles: the rows of one cell above the header."""
    filled = cells.kinds > BLANK
    counts = filled.sum(axis=1)
    rows = (counts > 0) & np.logical_or.accumulate(counts >= min(2, counts.max(initial=0)))
    return np.flatnonzero(rows), np.flatnonzero(filled[rows].any(axis=0))


def _refuse_totals(cells: Cells, rows: Ints, columns: Ints, name: str) -> None:
    """A last row of sums would pass for an observation, and a very influential one."""
    numbers = cells.numbers[np.ix_(rows, columns[np.isfinite(cells.numbers[rows[-1], columns])])]
    with np.errstate(all="ignore"):
        parts = np.nan_to_num(numbers[:-1])
        sums = np.isclose(parts.sum(axis=0), numbers[-1], rtol=1e-6, atol=0)
    telling = (np.count_nonzero(parts, axis=0) > 3) & (numbers[-1] != 0)
    if (sums & telling).sum() >= max(2, telling.sum() / 2):
        row = _show(_texts(cells, rows[-1], columns))
        raise InputError(f"In {name}, the last row {row} holds the totals of the others. Delete it.")


def _texts(cells: Cells, row: int, columns: Ints) -> list[str]:
    return [cell for cell in map(cells.row(row).__getitem__, columns) if cell is not None]


def _typed(cells: Cells, rows: Ints, column: int, label: str) -> Any:
    """A column as numbers if all its cells are, else as booleans, else as text for the design to judge."""
    kinds = cells.kinds[rows, column]
    if kinds.max() < POINTED:
        return cells.numbers[rows, column]
    texts = np.where(kinds > MISSING, cells.column(column)[rows], np.array(None))
    if kinds.max() < TEXT:
        raise InputError(
            f"Column {label!r} holds {texts[kinds.argmax()]!r}, but --decimal says that the mark is a comma."
            " Save the numbers with no thousands separator."
        )
    if set(texts) <= {*_LOGICAL, None}:
        return pd.Series([_LOGICAL.get(text) for text in texts], dtype="boolean")
    return pd.Series(texts, dtype=object)


def _show(cells: Sequence[str]) -> str:
    return f"[{' | '.join(cells)[:60]!r}, {len(cells)} cell{'s' * (len(cells) != 1)}]"
