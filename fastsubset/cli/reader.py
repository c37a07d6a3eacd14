"""A data file as a frame. DuckDB finds a text file's dialect; pandas reads Parquet and Excel."""

from __future__ import annotations

import io
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastsubset.errors import InputError

Cells = NDArray[Any]  # text, with None after the last cell of a short row

_MISSING = ("", "NA")
_LOGICAL = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}
_DIALECTS = "Separate cells by commas, semicolons, tabs or bars, and close every quote."
_NO_EXTENSIONS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def read_table(path_or_dash: str | Path) -> pd.DataFrame:
    """The table in a delimited text, Parquet or xlsx file, or in delimited text on standard input ("-")."""
    path = Path(path_or_dash)
    name = "standard input" if path_or_dash == "-" else repr(str(path))
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    try:
        # The readers are given bytes, so none of them can take a file's name for a URL, a glob or SQL.
        content = io.BytesIO(sys.stdin.buffer.read() if path_or_dash == "-" else path.read_bytes())
        if path.suffix.lower() in (".parquet", ".pq"):
            return pd.read_parquet(content, engine="pyarrow")
        cells = _sheet_cells(content) if is_workbook else _text_cells(content)
    except ImportError as error:
        raise InputError(f"Cannot read {name}: install fastsubset[files] for Parquet and Excel.") from error
    except UnicodeDecodeError:
        raise InputError(f"Cannot read {name}: it is not UTF-8 text. Save it as UTF-8 CSV.") from None
    except Exception as error:  # each reader has its own exceptions for a damaged file
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if "sniffing" in cause:  # DuckDB's own words are about its options
            cause = f"its layout is not recognised. {_DIALECTS}"
        raise InputError(f"Cannot read {name}: {cause}") from error
    cells, name = _without_margins(cells), f"the first sheet of {name}" if is_workbook else name
    if len(cells) < 2:
        raise InputError(f"There are no rows of data in {name}.")
    if cells.shape[1] < 2:
        raise InputError(
            f"Found one column in {name}. {'Put the table there.' if is_workbook else _DIALECTS}"
        )
    return _frame(cells, name)


def _text_cells(content: io.BytesIO) -> Cells:
    import duckdb

    text = io.TextIOWrapper(content, encoding="utf-8-sig").read()
    with duckdb.connect(config=_NO_EXTENSIONS) as connection:
        # Every line is kept as text, so that none is skipped in silence and no cell is retyped.
        rows = connection.read_csv(
            io.BytesIO(text.encode()),
            header=False,
            all_varchar=True,
            comment="",
            quotechar='"',
            na_values="\n",
            null_padding=True,
            parallel=False,
        ).fetchall()
    return np.array(rows, object, ndmin=2)


def _sheet_cells(content: io.BytesIO) -> Cells:
    sheet = pd.read_excel(content, header=None, dtype=str, na_filter=False, engine="openpyxl")
    return sheet.to_numpy(object, na_value="")


def _without_margins(cells: Cells) -> Cells:
    """Drop blank rows, blank columns, and titles: the rows of one cell above the header."""
    filled = np.array([bool(cell and cell.strip()) for cell in cells.flat], bool).reshape(cells.shape)
    counts = filled.sum(axis=1)
    rows = (counts > 0) & np.logical_or.accumulate(counts >= min(2, counts.max(initial=0)))
    table: Cells = cells[rows][:, filled[rows].any(axis=0)]
    return table


def _frame(cells: Cells, name: str) -> pd.DataFrame:
    header, body = [cell.strip() for cell in cells[0] if cell is not None], cells[1:]
    if any(re.fullmatch(r"\d+[;\t|]-?\d+", cell) for cell in header):  # 1,5;2,5 was split at its commas
        raise InputError(f"The numbers in {name} have a decimal comma. Save them with a decimal point.")
    if len(header) == cells.shape[1] - 1 and None not in body[:, -1].tolist():
        header.insert(0, "")  # R's write.table gives the row names no cell in the header
    for row in body:
        if any(row[len(header) :]) or row[len(header) - 1] is None:
            raise InputError(
                f"In {name}, the header {_show(header)} and the row {_show(row)} differ in length."
            )
    if "" in header[1:]:
        raise InputError(
            f"In {name}, the header {_show(header)} has no name for column {header.index('', 1) + 1}."
        )
    columns = pd.DataFrame({position: _typed(body[:, position]) for position in range(len(header))})
    if not header[0]:
        return columns.iloc[:, 1:].set_axis(header[1:], axis=1).set_axis(list(map(str.strip, body[:, 0])))
    return columns.set_axis(header, axis=1)


def _typed(cells: Cells) -> pd.Series[Any]:
    """A column as numbers if all its cells are, else as booleans, else as text for the design to judge."""
    texts = [cell.strip() for cell in cells]
    if "_" not in "".join(texts):  # float() reads 1_2 as 12
        try:
            return pd.Series(
                [np.nan if text in _MISSING else float(text) for text in texts], dtype=np.float64
            )
        except ValueError:
            if set(texts) <= {*_LOGICAL, *_MISSING}:
                return pd.Series([_LOGICAL.get(text) for text in texts], dtype="boolean")
    return pd.Series([None if text in _MISSING else text for text in texts], dtype=object)


def _show(row: Any) -> str:
    cells = [cell for cell in row if cell is not None]
    return f"[{' | '.join(cells)[:60]!r}, {len(cells)} cell{'s' * (len(cells) != 1)}]"
