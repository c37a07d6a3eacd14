"""The exceptions and the warning that the package raises on purpose."""

import functools
import os
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


@dataclass(frozen=True)
class Argument:
    """An argument that a message names, perhaps with a value. The command spells it as its own option."""

    name: str
    value: str | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class Message(Exception):
    """Its text is its parts, joined."""

    def __init__(self, *parts: str | Argument) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts


class InputError(Message, ValueError):
    """A mistake in the data, the formula or an argument. It is a `ValueError`, and its message names which.

    Examples
    --------
    >>> import fastsubset as fs
    >>> try:
    ...     fs.datasets.load("iris")
    ... except fs.InputError as error:
    ...     print(error)
    There is no data set 'iris'. Choose from cement, mtcars.
    """


class UnknownColumnError(InputError):
    """The data has no column of some name, which for a file may mean that its header was misread."""

    def __init__(self, *parts: str | Argument, column: str = "") -> None:
        super().__init__(*parts)
        self.column = column


class FastsubsetWarning(Message, UserWarning):
    """Something about a result that its user should know, such as dropped rows. It is a `UserWarning`.

    Examples
    --------
    >>> import fastsubset as fs
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
    ...     fs.lm("y ~ x", {"x": [1, 2, 3, None], "y": [1, 3, 2, 5]}).n
    3
    """


class Interrupted(KeyboardInterrupt):
    """What Ctrl-C raises in `regsubsets`, `best_subset` and `resume`. It is a `KeyboardInterrupt`.

    Attributes
    ----------
    result : Subsets
        The best models found, which can be resumed. At a prompt, it is `sys.last_value.result`.

    Examples
    --------
    >>> import fastsubset as fs
    >>> try:
    ...     found = fs.regsubsets("mpg ~ .", fs.datasets.load("mtcars"))
    ... except fs.Interrupted as stop:
    ...     found = stop.result
    """

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "The best models so far are this exception's .result: at a prompt, sys.last_value.result."


def warn(*parts: str | Argument) -> None:
    """Warn, pointing at the first caller outside the package and its cached properties."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith((_PACKAGE, functools.__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(FastsubsetWarning(*parts), stacklevel=level)
