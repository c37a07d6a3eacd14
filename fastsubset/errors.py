"""The exception and the warning that the package raises on purpose."""

import os
import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class InputError(ValueError):
    """A mistake in the data, the formula or an argument. The message names which."""


class FastsubsetWarning(UserWarning):
    """Something about a result that its user should know."""


def warn(message: str) -> None:
    """Warn, pointing at the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FastsubsetWarning, stacklevel=level)
