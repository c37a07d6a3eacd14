"""Turns the Python solvers' results into the numbers that are compared."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Prepared = tuple[Callable[[], Any], Callable[[Any], Any]]


def rss_of(x: np.ndarray, y: np.ndarray, columns: Sequence[int]) -> float:
    design = np.column_stack([np.ones(len(y)), x[:, list(columns)]])
    return float(np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2))


def penalised_rss(rss: float, size: int, n: int, criterion: str) -> float:
    penalty = {"aic": 2, "bic": np.log(n)}[criterion]
    return rss * np.exp(penalty * size / n)


def leverage_figures(rss: float, hat: np.ndarray) -> list[float]:
    return [rss, hat.min(), hat.max(), hat @ np.arange(len(hat))]
