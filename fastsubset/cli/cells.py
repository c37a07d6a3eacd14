"""A file's cells. They stay in DuckDB, because a Python string for each number takes most of the time."""

from collections.abc import Sequence
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

ABSENT, BLANK, MISSING, NUMBER, POINTED, TEXT = range(6)  # POINTED: 1.234, where the decimal mark is a comma

_NUMBER = "try_cast(replace(COLUMNS(*), $decimal, '.') AS DOUBLE)"
_TRIMMED = "trim(COLUMNS(*), ' \t\u00a0')"
_KIND = f"""CASE
    WHEN COLUMNS(*) IS NULL THEN {ABSENT}
    WHEN {_NUMBER} IS NOT NULL AND NOT contains(COLUMNS(*), '_') THEN
        CASE WHEN $decimal <> '.' AND contains(COLUMNS(*), '.') THEN {POINTED} ELSE {NUMBER} END
    WHEN {_TRIMMED} = '' THEN {BLANK}
    WHEN list_contains($missing, {_TRIMMED}) THEN {MISSING}
    ELSE {TEXT}
END::TINYINT"""


def connect() -> duckdb.DuckDBPyConnection:
    """A database that stays in memory and loads no extension."""
    off: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=off | {"temp_directory": ""})


class Cells:
    """Each cell's kind and its value as a number, by row and column. ABSENT is after a short row's end."""

    def __init__(self, database: duckdb.DuckDBPyConnection, decimal: str, missing: Sequence[str]) -> None:
        """From the table `cells`, which holds only text."""
        self._database = database
        self.kinds = self._fetch(_KIND, decimal=decimal, missing=["NA", *missing])
        self.numbers = self._fetch(f"coalesce({_NUMBER}, 'NaN'::DOUBLE)", decimal=decimal)
        for code in missing:  # such as -999, in any spelling
            query = database.execute("SELECT try_cast(replace(?, ',', '.') AS DOUBLE)", [code])
            self.kinds[self.numbers == query.fetchall()[0][0]] = MISSING
        self.numbers[self.kinds == MISSING] = np.nan

    def row(self, position: int) -> list[str | None]:
        (cells,) = self._database.execute("FROM cells LIMIT 1 OFFSET ?", [int(position)]).fetchall()
        return [cell and cell.strip() for cell in cells]

    def column(self, position: int) -> NDArray[Any]:
        """As text, in which an accent is the same however it was typed."""
        cells = self._fetch(f"nfc_normalize(coalesce(#{position + 1}, ''))")[:, 0]
        return np.array([cell.strip() for cell in cells], object)

    def _fetch(self, expression: str, **parameters: Any) -> NDArray[Any]:
        columns = self._database.execute(f"SELECT {expression} FROM cells", parameters).fetchnumpy()
        return np.array(list(columns.values())).T
