"""A labelled covariance matrix and its variables' means, as arrays in one order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .frames import as_frame, has_names
from .rows import as_array, as_floats
from .table import listing


def read_covariance(cov: Any) -> tuple[tuple[str, ...], Floats]:
    """The variables' names, and a square, finite matrix. Rows that have labels are matched to the columns."""
    if not has_names(cov):
        raise InputError("cov must name its variables. Give a frame, as in pd.DataFrame(cov, names, names).")
    frame = as_frame(cov, "cov")
    names, labels = tuple(map(str, frame.columns)), list(map(str, frame.index))
    if len(labels) != len(names) or not names:
        hint = " If its first column holds the labels, make that the index." * (len(names) == len(labels) + 1)
        raise InputError(f"cov must be square, but its shape is {frame.shape}.{hint}")
    if len(set(names)) < len(names):
        raise InputError(f"cov has more than one column named {max(names, key=names.count)!r}.")
    matrix = as_floats(frame.to_numpy(), "cov")
    if set(labels) == set(names) or labels != list(map(str, range(len(names)))):
        matrix = matrix[_positions(labels, names, "cov has no row")]
    if not (finite := np.isfinite(matrix)).all():
        own = np.flatnonzero(~finite.diagonal())
        one, other = (own[0], own[0]) if len(own) else np.argwhere(~finite)[0]
        raise InputError(f"cov has a missing or infinite value for {names[one]!r} and {names[other]!r}.")
    variances = matrix.diagonal()
    if (wrong := (variances < 0) | ((variances == 0) & matrix.any(axis=0))).any():
        raise InputError(
            f"cov is not positive semidefinite: the variance of {names[wrong.argmax()]!r} is"
            f" {variances[wrong.argmax()]:.3g}, which does not allow its covariances."
        )
    return names, matrix


def read_means(means: Any, names: tuple[str, ...]) -> Floats:
    """One for each name: by label, by position, or one for all."""
    if hasattr(means, "items") and getattr(means, "ndim", 1) == 1:
        labelled = dict(means.items())
        values = list(labelled.values())
        means = [values[j] for j in _positions(list(map(str, labelled)), names, "means has no value")]
    elif has_names(means) and len(getattr(means, "shape", ())) == 2 and len(means) == 1:
        return read_means(as_frame(means, "means").iloc[0], names)
    numbers = as_floats(as_array(means, "means"), "means")
    if numbers.shape not in ((), (len(names),)):
        raise InputError(
            f"means must have a value for each of {len(names)} variables, not shape {numbers.shape}."
        )
    numbers = np.broadcast_to(numbers, len(names))
    if not (finite := np.isfinite(numbers)).all():
        raise InputError(f"means has a missing or infinite value for {names[finite.argmin()]!r}.")
    return numbers


def _positions(labels: list[str], names: tuple[str, ...], fault: str) -> list[int]:
    places = {label: position for position, label in enumerate(labels)}
    if absent := [name for name in names if name not in places]:
        raise InputError(f"{fault} labelled {listing(absent)}.")
    return [places[name] for name in names]
