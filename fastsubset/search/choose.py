"""Which engine solves a problem. The user never chooses."""

from collections.abc import Callable

from ..core.unreduced import Unreduced
from .engine import AnyEngine
from .glm import Glm
from .greedy import greedy_search
from .least_squares import LeastSquares
from .problem import Problem
from .state import SearchState
from .wide import Wide
from .wide_forward import wide_forward


def suits_wide(problem: Problem) -> bool:
    return isinstance(problem.qr, Unreduced)


def greedy_for(problem: Problem) -> Callable[[Problem], SearchState]:
    return (
        wide_forward if problem.method == "forward" and isinstance(problem.qr, Unreduced) else greedy_search
    )


def engine_for(problem: Problem) -> AnyEngine:
    if problem.glm is not None:
        return Glm(problem)
    if problem.ridge and suits_wide(problem):
        return Wide(problem)
    return LeastSquares(problem.augmented)
