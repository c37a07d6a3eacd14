"""Dates, times and durations as R's numbers: days, or else seconds, since the start of 1970."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Floats

if TYPE_CHECKING:
    from pandas.api.extensions import ExtensionArray

DAY = 86_400.0


class Dates(NamedTuple):
    """pandas has one type for R's two. A column is taken as dates unless it has a zone or a time of day."""

    seconds: Floats  # NaN where missing
    unit: float  # in seconds: DAY or 1


def read_dates(column: ExtensionArray) -> Dates | None:
    """None if the column holds anything else. A time with no zone is taken as UTC."""
    import pandas as pd

    if column.dtype.kind == "m":
        seconds, zoned = pd.TimedeltaIndex(column).to_numpy() / np.timedelta64(1, "s"), False
    elif column.dtype.kind == "M" or _holds_dates(column):
        times = pd.DatetimeIndex(pd.to_datetime(pd.Series(column), utc=True, cache=False)).tz_localize(None)
        seconds = (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        zoned = len(times) > 0 and getattr(column[int(times.notna().argmax())], "tzinfo", None) is not None
    else:
        return None
    days = seconds / DAY
    return Dates(seconds, 1.0 if zoned or (days > np.floor(days)).any() else DAY)


def _holds_dates(column: ExtensionArray) -> bool:
    import pandas as pd

    is_objects = column.dtype.name == "object"
    return is_objects and pd.api.types.infer_dtype(np.asarray(column)) in ("date", "datetime")
