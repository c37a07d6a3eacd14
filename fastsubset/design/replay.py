"""A fitted model's columns on new data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .assemble import Recipe, total_offset
from .coding import Coding, model_matrix
from .evaluate import Evaluator
from .rows import as_array
from .syntax import spell
from .table import Snapshot, Table, as_frame, has_names
from .values import Factor, missing_rows

if TYPE_CHECKING:
    import pandas as pd


def replay(recipe: Recipe, coding: Coding, new: Any) -> tuple[Floats, Floats | None, pd.Index]:
    """x, the offset and the index for new rows. A row with a missing value is all NaN."""
    table = _new_table(recipe, new)
    evaluate = Evaluator(table, recipe.learnt)
    values = {variable: evaluate(variable) for variable in recipe.formula.variables}
    x, offset = model_matrix(coding, values, len(table)), total_offset(recipe.formula, evaluate)
    if offset is not None:
        values[recipe.formula.offsets[0]] = offset
    for variable, value in values.items():
        if not isinstance(value, Factor) and np.isinf(value).any():
            raise InputError(f"{spell(variable)!r} has an infinite value in the new data.")
        x[missing_rows(value)] = np.nan
    return x, offset, table.index


def _new_table(recipe: Recipe, new: Any) -> Table:
    inputs = recipe.source.inputs
    if hasattr(new, "iloc") and new.ndim == 1:  # one named column, or else one row
        new = new.to_frame() if str(new.name) in recipe.source.table.names else new.to_frame().T
    if inputs is None or has_names(new):
        frame = as_frame(new, "The new data")
        if inputs and not recipe.source.named and set(inputs).isdisjoint(frame.columns):
            frame = _by_position(frame, inputs)
    else:
        array = as_array(new, "the new data")
        if array.ndim == 1:
            array = array[:, None] if len(inputs) == 1 else array[None]
        frame = _by_position(as_frame(array, "The new data"), inputs)
    return Snapshot(frame).copy_numbers(frame)


def _by_position(frame: pd.DataFrame, inputs: tuple[str, ...]) -> pd.DataFrame:
    if frame.shape[1] != len(inputs):
        raise InputError(f"The new data must have the {len(inputs)} columns of X, not {frame.shape[1]}.")
    return frame.set_axis(list(inputs), axis=1)
