"""Best subset, forward stepwise and the lasso, from noisy to clean data.

A small version of the simulation in Hastie, Tibshirani and Tibshirani (2020), "Best Subset, Forward
Stepwise or Lasso?", Statistical Science 35(4). Each method gives a path of models on a training set, and
a validation set of the same size picks one. Needs fastsubset[plot,sklearn].

    python examples/subset_stepwise_lasso.py comparison.png
"""

import argparse
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import lasso_path

import fastsubset as fs
from fastsubset.arrays import Floats

TRUE_SIZE = 5
CORRELATION = 0.35  # between neighbouring predictors
RATIOS = np.geomspace(0.05, 6, 10)  # of the signal's variance to the noise's
MEASURES = {"error": "Test error / noise variance", "size": "Nonzero coefficients"}


def subset_path(method: str, x: Floats, y: Floats) -> Floats:
    """The coefficients at each size, one row a size."""
    found = fs.regsubsets(x, y, method=method, nvmin=0, intercept=False, progress=False)
    path = np.zeros(found.which.shape)
    for size, held in enumerate(found.which.to_numpy()):
        path[size, held] = found.model(size).coef
    return path


def penalty_path(x: Floats, y: Floats) -> Floats:
    """The lasso's coefficients, one row a penalty."""
    penalties = np.abs(x.T @ y).max() / len(y) * np.geomspace(1, 1e-3, 50)
    return lasso_path(x, y, alphas=penalties)[1].T


METHODS = {
    "Best subset": partial(subset_path, "exhaustive"),
    "Forward stepwise": partial(subset_path, "forward"),
    "Lasso": penalty_path,
}


def simulate(n: int, p: int, repetitions: int, seed: int) -> pd.DataFrame:
    """One row for each ratio, repetition and method."""
    rng = np.random.default_rng(seed)
    covariance = CORRELATION ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    truth = 1.0 * (np.arange(p) < TRUE_SIZE)
    results = []
    for ratio in RATIOS.repeat(repetitions):
        variance = truth @ covariance @ truth / ratio
        x = rng.multivariate_normal(np.zeros(p), covariance, (2, n), method="cholesky")
        y = x @ truth + rng.normal(0, np.sqrt(variance), (2, n))
        for method, path_of in METHODS.items():
            path = path_of(x[0], y[0])
            chosen = path[((path @ x[1].T - y[1]) ** 2).sum(axis=1).argmin()]
            miss = chosen - truth
            results.append((method, ratio, 1 + miss @ covariance @ miss / variance, np.count_nonzero(chosen)))
    return pd.DataFrame(results, columns=["method", "ratio", *MEASURES])


def draw(results: pd.DataFrame, title: str) -> Figure:
    """The mean of each measure, with one standard error either side."""
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for ax, (measure, label) in zip(axes, MEASURES.items(), strict=True):
        for (method, rows), style in zip(results.groupby("method"), ("o-", "s--", "^-"), strict=True):
            values = rows.groupby("ratio")[measure]
            ax.errorbar(RATIOS, values.mean(), values.sem(), fmt=style, markersize=4, capsize=2, label=method)
        ax.set(xscale="log", xlabel="Signal-to-noise ratio", ylabel=label)
        ax.set_xticks(RATIOS[::3], [f"{ratio:.2f}" for ratio in RATIOS[::3]])
    axes[1].axhline(TRUE_SIZE, color="grey", linestyle=":", label="True size")
    axes[1].legend()
    figure.suptitle(title)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare best subset, forward stepwise and the lasso.")
    parser.add_argument("picture", nargs="?", default="comparison.png")
    parser.add_argument("--rows", type=int, default=70)
    parser.add_argument("--predictors", type=int, default=30)
    parser.add_argument("--repetitions", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    results = simulate(options.rows, options.predictors, options.repetitions, options.seed)
    print(results.pivot_table("error", "ratio", "method").rename(index="{:.2f}".format).round(3))
    title = f"n = {options.rows}, p = {options.predictors}, {options.repetitions} repetitions"
    draw(results, title).savefig(options.picture, dpi=120)


if __name__ == "__main__":
    main()
