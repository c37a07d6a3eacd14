"""Resampling done the slow, obvious way: every subset, fitted on the rows by numpy."""

from itertools import combinations

import numpy as np


def problem(seed, n=40, p=5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1))
    return x, 2 + x[:, 0] - 0.6 * x[:, 2] + rng.normal(size=n), rng.uniform(0.2, 3, n)


def fit(x, y, w, rows, columns, intercept=True):
    """The RSS on some rows, the residual of every row, and the size."""
    a = np.column_stack([np.ones((len(y), int(intercept))), x[:, list(columns)]])
    root = np.sqrt(w[rows])
    coef, _, rank, _ = np.linalg.lstsq(a[rows] * root[:, None], y[rows] * root, rcond=1e-10)
    residuals = y - a @ coef
    return w[rows] @ residuals[rows] ** 2, residuals, rank - intercept


def subsets(p, most=None):
    return [
        some for size in range((p if most is None else most) + 1) for some in combinations(range(p), size)
    ]


def fold_errors(x, y, splits, models, w=None, intercept=True):
    """By fold and size, the test error of the model that fits the training rows best."""
    w = np.ones(len(y)) if w is None else w
    errors = []
    for train, test in splits:
        errors.append([])
        for size in sorted(set(map(len, models))):
            fits = [fit(x, y, w, train, model, intercept) for model in models if len(model) == size]
            residuals = min(fits, key=lambda one: one[0])[1]
            errors[-1].append(np.average(residuals[test] ** 2, weights=w[test]))
    return np.array(errors)
