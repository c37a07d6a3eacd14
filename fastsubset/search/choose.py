"""Which engine solves a problem. The user never chooses."""

from .engine import Engine
from .least_squares import LeastSquares
from .problem import Problem


def engine_for(problem: Problem) -> Engine:
    return LeastSquares(problem)
