"""Results as pandas objects. pandas is slow to import, so it is loaded on first use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .arrays import Bools, Floats

if TYPE_CHECKING:
    import pandas as pd

Labels: TypeAlias = "Sequence[Any] | pd.Index | None"


def series(values: Floats, index: Labels, name: str) -> pd.Series[float]:
    """A copy of the values, so that a caller who changes it changes no model."""
    import pandas as pd

    return pd.Series(values, _own(index), name=name, copy=True)


def frame(columns: Mapping[str, Any], index: Labels, copy: bool = True) -> pd.DataFrame:
    """A frame of the columns. Leave out the copy only if nothing else holds them."""
    import pandas as pd

    return pd.DataFrame(dict(columns), _own(index), copy=copy)


def matrix(values: Floats | Bools, index: Labels, columns: Labels) -> pd.DataFrame:
    """A frame that takes over an array which nothing else holds."""
    import pandas as pd

    return pd.DataFrame(values, _own(index), _own(columns), copy=False)


def criterion_column(criterion: str | float) -> str:
    """The heading of a criterion, which may be a penalty for each coefficient."""
    return "objective" if criterion == "cost" else criterion if isinstance(criterion, str) else "criterion"


def _own(labels: Labels) -> pd.Index | None:
    """An index whose name can be changed without changing the given one's."""
    import pandas as pd

    return None if labels is None else labels.copy() if isinstance(labels, pd.Index) else pd.Index(labels)
