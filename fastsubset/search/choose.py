"""Which engine solves a problem. The user never chooses."""

from ..core.unreduced import Unreduced
from .engine import AnyEngine
from .glm import Glm
from .least_squares import LeastSquares
from .problem import Problem
from .wide import Wide


def suits_wide(problem: Problem) -> bool:
    return isinstance(problem.qr, Unreduced)


def engine_for(problem: Problem) -> AnyEngine:
    if problem.glm is not None:
        return Glm(problem)
    if problem.ridge and suits_wide(problem):
        return Wide(problem)
    return LeastSquares(problem.augmented)
