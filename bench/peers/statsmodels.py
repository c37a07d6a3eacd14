"""statsmodels: a fit with its leverages."""

from typing import Any

import numpy as np
import statsmodels.api as sm
from jobs import Job

from .answers import Prepared, leverage_figures


def prepare(job: Job, x: np.ndarray, y: np.ndarray, threads: int) -> Prepared:
    design = sm.add_constant(x)

    def call() -> Any:
        fit = sm.OLS(y, design).fit()
        return fit.ssr, fit.get_influence().hat_matrix_diag

    return call, lambda fit: leverage_figures(*fit)
