"""mlxtend: fits every subset, scored on the rows that it was fitted to."""

from typing import Any

import numpy as np
from jobs import Job
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.linear_model import LinearRegression

from .answers import Prepared


def prepare(job: Job, x: np.ndarray, y: np.ndarray, threads: int) -> Prepared:
    largest = job.nvmax or x.shape[1]
    selector = ExhaustiveFeatureSelector(
        LinearRegression(), 1, largest, print_progress=False, scoring="neg_mean_squared_error", cv=0
    )

    def read(fitted: Any) -> Any:
        models = [(len(m["feature_idx"]), -len(y) * m["avg_score"]) for m in fitted.subsets_.values()]
        return [min(rss for size, rss in models if size == k) for k in range(1, largest + 1)]

    return lambda: selector.fit(x, y), read
