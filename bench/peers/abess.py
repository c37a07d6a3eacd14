"""abess, a heuristic. A fit keeps one model, so each size takes a fit of its own."""

from typing import Any

import numpy as np
from abess import LinearRegression
from jobs import Job

from .answers import Prepared, penalised_rss, rss_of


def prepare(job: Job, x: np.ndarray, y: np.ndarray, threads: int) -> Prepared:
    def support(**options: Any) -> np.ndarray:
        return np.flatnonzero(LinearRegression(**options).fit(x, y).coef_)

    def read_best(columns: Any) -> Any:
        return penalised_rss(rss_of(x, y, columns), len(columns), len(y), job.criterion)

    sizes = list(range((job.nvmax or x.shape[1]) + 1))
    if job.task == "best":
        return lambda: support(support_size=sizes, ic_type=job.criterion), read_best
    return (
        lambda: [support(support_size=[size]) for size in sizes[1:]],
        lambda supports: [rss_of(x, y, columns) for columns in supports],
    )
