"""From a formula and a frame, or X and y, to a float64 matrix with its terms and rows."""

from .build import build_design
from .design import Design
from .layout import Term, TermKey
from .stack import Stack

__all__ = ["Design", "Stack", "Term", "TermKey", "build_design"]
