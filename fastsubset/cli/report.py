"""A command's result as text, CSV or JSON."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


class Report(NamedTuple):
    text: Callable[[], str]
    table: pd.DataFrame  # for CSV, without an index
    document: Callable[[], dict[str, Any]]  # for JSON
    charts: Mapping[str, Callable[[], Any]]  # each gives axes or a figure; the first is the default

    def written_as(self, layout: str) -> str:
        """In CSV and JSON, every number has the digits that give it back exactly."""
        if layout == "json":
            return json.dumps(_finite(self.document()), indent=2, allow_nan=False, default=str)
        if layout == "csv":
            labels = self.table.select_dtypes(exclude=["number", "bool"])
            table = self.table.assign(**{name: labels[name].map(_inert) for name in labels.columns})
            return table.to_csv(index=False, lineterminator="\n").removesuffix("\n")
        return self.text()


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def _inert(label: object) -> object:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    return f"'{label}" if isinstance(label, str) and label.lstrip().startswith(_FORMULA_STARTS) else label


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
