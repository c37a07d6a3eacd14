"""Which engine solves a problem. The user never chooses."""

from .engine import AnyEngine
from .least_squares import LeastSquares
from .problem import Problem


def engine_for(problem: Problem) -> AnyEngine:
    return LeastSquares(problem.augmented)
