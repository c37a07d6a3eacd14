"""From the containers that users hold to pandas, and the matching of rows by their labels.

Only pandas objects label their rows. The index that pandas invents for anything else is never matched.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Ints
from ..errors import InputError
from .values import from_dictionary, sort_categories

if TYPE_CHECKING:
    import pandas as pd

WIDE = 200  # columns, from which it pays to look whether a frame can be read as one array


def has_names(data: Any) -> bool:
    """Whether the data names its columns, as a frame, a dict and a list of records do."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], Mapping)
    return isinstance(data, Mapping) or hasattr(data, "iloc") or hasattr(data, "to_pandas")


def is_dask_frame(data: Any) -> bool:
    """Without importing Dask."""
    return _is_from(data, "dask") and hasattr(data, "map_partitions") and data.ndim == 2


def labels_of(data: Any) -> pd.Index | None:
    """The labels of the rows, if the data has its own. A dict has those of its first column with any."""
    if isinstance(data, Mapping):
        columns = (_labelled(column) for column in data.values())
        return next((labels_of(column) for column in columns if hasattr(column, "iloc")), None)
    return data.index.copy(deep=True) if hasattr(data, "iloc") else None


def find_labels(wanted: pd.Index, among: pd.Index) -> Ints:
    """The position of each wanted label, or -1 if no row has it or several do."""
    if among.is_unique:
        return among.get_indexer(wanted)
    single = np.flatnonzero(~among.duplicated(keep=False))
    return np.append(single, -1)[among[single].get_indexer(wanted)]


def match_labels(values: Any, labels: pd.Index | None, what: str) -> Any:
    """The rows of `values` that have these labels, in their order. If either side has none, all its rows."""
    if labels is None or not hasattr(values, "iloc") or values.index.equals(labels):
        return values
    if ((order := find_labels(labels, values.index)) < 0).any():
        raise _different_labels(what)
    return values.iloc[order]


def match_same_labels(values: Any, labels: pd.Index | None, what: str) -> Any:
    """Likewise, where `values` may have no row to spare."""
    matched = match_labels(values, labels, what)
    if matched is not values and (len(matched) < len(values) or not matched.index.is_unique):
        raise _different_labels(what)
    return matched


def as_frame(data: Any, what: str) -> pd.DataFrame:
    """A pandas, Polars or Arrow frame, a dict of columns or a list of records, as a pandas frame.

    It may share memory with the data.
    """
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        return data
    if is_dask_frame(data) or isinstance(data, Iterator):
        raise InputError(f"{what} is an iterator or a Dask frame. To read data in chunks, use reduce.")
    if _is_from(data, "polars") and has_names(data):
        if len(data.shape) == 2 and data.width >= WIDE and _is_of_one_number_type(data):
            return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
        data = data.to_dict() if len(data.shape) == 2 else {data.name or 0: data}
    elif _is_from(data, "pyarrow") and hasattr(data, "schema"):
        return _from_arrow(data)
    elif hasattr(data, "to_pandas"):
        data = pd.DataFrame(as_column(data))
    if isinstance(data, Mapping):
        data = [dict(data)] if all(map(pd.api.types.is_scalar, data.values())) else _columns(data)
    elif not isinstance(data, list | tuple | np.ndarray | pd.Series | pd.DataFrame):
        raise InputError(f"{what} must be a data frame or a dict of columns, not {type(data).__name__}.")
    try:
        return pd.DataFrame(data, copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} is not a table: {error}.") from None


def as_column(values: Any) -> Any:
    """A Polars or Arrow column as an array that pandas holds, a factor still. Anything else as it is."""
    if not hasattr(values, "to_pandas"):
        return values
    import pandas as pd

    if _is_from(values, "polars"):
        return _from_polars(values)
    if _is_from(values, "pyarrow"):
        return pd.arrays.ArrowExtensionArray(values)
    return values.to_pandas()


def _different_labels(what: str) -> InputError:
    return InputError(
        f"The index of {what} does not hold the same labels as the data's, each once. "
        "Pass its .to_numpy() to match rows by position."
    )


def _is_from(data: Any, library: str) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(data).__mro__)


def _labelled(column: Any) -> Any:
    """A column that maps labels to values, as in a frame's `to_dict()`, is a Series."""
    import pandas as pd

    return pd.Series(column) if isinstance(column, Mapping) else column


def _columns(data: Mapping[Any, Any]) -> dict[Any, Any]:
    """A dict's columns in one order of rows. Left to pandas, the Series would be sorted and the rest not."""
    labels = labels_of(data)
    return {
        name: match_same_labels(_labelled(as_column(column)), labels, f"column {name!r}")
        for name, column in data.items()
    }


def _is_of_one_number_type(polars_frame: Any) -> bool:
    first, *others = set(polars_frame.dtypes)
    return not others and (first.is_float() or first.is_integer())


def _from_polars(column: Any) -> Any:
    """Not by `to_pandas`, which needs pyarrow."""
    import pandas as pd
    import polars as pl

    if column.dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, column.dtype.categories.to_list(), ordered=True)
    if column.dtype == pl.Categorical:
        return sort_categories(pd.Categorical(column.to_numpy()))
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object).array
    return (column.cast(pl.Float64) if column.dtype.is_integer() else column).to_numpy()


def _from_arrow(table: Any) -> pd.DataFrame:
    """A dictionary that pandas wrote has its Categorical's order, and an index that it wrote is dropped."""
    import pandas as pd

    dictionaries = {kind: pd.ArrowDtype(kind) for kind in table.schema.types if hasattr(kind, "index_type")}
    frame: pd.DataFrame = table.to_pandas(types_mapper=dictionaries.get).reset_index(drop=True)
    written = (table.schema.pandas_metadata or {}).get("columns", ())
    kept = {column["name"] for column in written if column["pandas_type"] == "categorical"}
    for position, (name, column) in enumerate(frame.items() if kept else ()):
        if str(name) in kept and column.dtype in dictionaries.values():
            frame.isetitem(position, from_dictionary(column.array))
    return frame
