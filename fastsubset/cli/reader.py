"""A data file as a frame. DuckDB finds a text file's dialect; pandas reads Parquet and Excel."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from .cells import RUN_ON, Cells, connect
from .frame import to_frame
from .wording import MISREAD

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_DIALECTS = (
    "Separate cells by commas, semicolons, tabs or bars, or give --delimiter. Close every quote,"
    " and end no row with a separator that the header lacks."
)
_SHEETS = "Name the table's sheet with --sheet."
_IF_TITLE = "If that header is a title, pass over it with --skip."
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
        if kind == "Excel":
            sheet = f"sheet {options['sheet']!r}" if "sheet" in options else "the first sheet"
            return to_frame(cells, f"{sheet} of {name}", _SHEETS, _IF_TITLE)
        for row, column in np.argwhere(cells.kinds == RUN_ON)[:1]:
            cell = str(cells.row(row)[column])[:60]
            warn(f"In {name}, quotes make one cell of {cell!r}. If it holds rows, remove the quotes.")
        return to_frame(cells, name, _DIALECTS, MISREAD)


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
        cause = getattr(error, "strerror", None) or str(error).partition("\nPossible")[0].strip()[:400]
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
