"""Which engine solves a problem. The user never chooses."""

import math
from collections.abc import Callable

from ..core.unreduced import WIDE_FROM, Unreduced
from .engine import AnyEngine
from .glm import Glm
from .greedy import greedy_search
from .least_squares import MOST_LANES, LeastSquares
from .problem import Problem
from .state import SearchState
from .wide import Wide
from .wide_forward import wide_forward

_LEAST_RIDGE = 30.0  # over the number of columns: from there on the wide engine is the faster
_TRIAL_A_SECOND, _LEAST_TRIAL = 5e8, 1e8  # work: about a quarter of a time limit, and a twentieth of a second


def wide_engine(problem: Problem, seconds: float) -> Wide | None:
    """For a problem with a ridge, unless the tree of least squares is likely to be the faster.

    That tree has the stronger bounds, above all with more rows than columns, but its start costs p³. So
    where there is doubt, the wide engine may first spend about as much, which is enough for an easy problem.
    """
    n, p = problem.qr.n, problem.qr.p
    if p > MOST_LANES:
        return Wide(problem)
    if p < WIDE_FROM or not Wide.takes(problem):
        return None
    engine, factoring = Wide(problem), isinstance(problem.qr, Unreduced) * n * p**2 // 8
    trial = int(min(p**3 // 2 + factoring, max(_TRIAL_A_SECOND * seconds, _LEAST_TRIAL)))
    if (p >= n and problem.ridge * p >= _LEAST_RIDGE) or engine.proves(trial):
        return engine
    return None


def greedy_for(problem: Problem) -> Callable[[Problem], SearchState]:
    screened = problem.method == "forward" and isinstance(problem.qr, Unreduced)
    return wide_forward if screened and not problem.constraints.ruled else greedy_search


def engine_for(problem: Problem, seconds: float = math.inf) -> AnyEngine:
    """`seconds` is the time limit, or 0 for a problem that has shown itself to be hard."""
    if problem.glm is not None:
        return Glm(problem)
    if problem.ridge and not problem.constraints.ruled and (engine := wide_engine(problem, seconds)):
        return engine
    return LeastSquares(problem.augmented)
