"""What compare.py times, beside whom, and the target of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

import numpy as np
from workloads import TERM_DESIGNS, WORKLOADS, ar1, as_frame, half_signal, pure_noise


@dataclass(frozen=True)
class Job:
    """A task, and its data as a function of the seed: (X, y) or (formula, frame).

    Every solver answers a task with the same list of positive numbers:
    subsets, forward, seqrep, many: each model's RSS. best: RSS × exp(penalty × size / n), which orders models
    as the criterion does. step: the RSS along the path. influence: the RSS and three figures of leverage.
    """

    task: str
    data: Callable[[int], tuple[Any, Any]]
    about: str = ""
    peers: dict[str, float | None] = field(default_factory=dict)  # the least ratio of its time to ours
    nvmax: int | None = None
    nbest: int = 1
    criterion: str | None = None
    table: bool = True  # whether our time includes building the table
    most_seconds: float | None = None
    most_searches: float | None = None
    most_copies: float | None = (
        None  # memory at its peak, beyond the data, in sizes of the data; inf only measures
    )


def mtcars(seed: int) -> tuple[str, Any]:
    from fastsubset import datasets

    return "mpg ~ .", datasets.load("mtcars").select_dtypes("number")


def by_formula(seed: int, n: int, p: int) -> tuple[str, Any]:
    return "y ~ .", as_frame(*half_signal(seed, n, p))


def replicates(seed: int, count: int, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    xs, ys = zip(*(ar1(seed * count + i, n, p) for i in range(count)), strict=True)
    return np.stack(xs), np.stack(ys)


SEARCHES = {
    name: Job(
        "best" if work.criterion else "subsets",
        work.data,
        peers=dict.fromkeys(["lmSubsets", "leaps", "abess"]),
        nvmax=work.nvmax,
        nbest=work.nbest,
        criterion=work.criterion,
    )
    for name, work in WORKLOADS.items()
}

_SMALL, _TALL = partial(ar1, n=100, p=12), partial(ar1, n=1_000_000, p=30)
_WIDEST = partial(pure_noise, n=200, p=20_000)

JOBS = {
    "small": Job("subsets", _SMALL, "n=100, p=12, from arrays", {"lmSubsets": 1}, table=False),
    "small-table": Job(
        "subsets", _SMALL, "n=100, p=12, with our table", dict.fromkeys(["lmSubsets", "leaps", "mlxtend"])
    ),
    "mtcars": Job("subsets", mtcars, "from a formula, with the table", {"leaps": 1}),
    "tall": Job("subsets", _TALL, "n=1,000,000, p=30, to size 5", {"leaps": 5}, nvmax=5, most_copies=1),
    "forward": Job("forward", partial(ar1, n=500, p=2000), "n=500, p=2,000, to size 50", {"leaps": 30}, 50),
    "taller": Job(
        "subsets", partial(ar1, n=10_000_000, p=30), "n=10,000,000, p=30, to size 5", nvmax=5, most_copies=inf
    ),
    "widest-forward": Job("forward", _WIDEST, "n=200, p=20,000, to size 150", nvmax=150, most_copies=inf),
    "widest-pairs": Job("subsets", _WIDEST, "n=200, p=20,000, to size 2", nvmax=2, most_copies=inf),
    "wide1000": Job("subsets", partial(ar1, n=300, p=1000), "n=300, p=1,000, to size 4", nvmax=4),
    "step80": Job("step", partial(by_formula, n=2000, p=80), "n=2,000, p=80, backward", {"step": 500}),
    "step-mtcars": Job("step", mtcars, "backward, with its `lm`", {"step": 4}),
    "influence": Job("influence", _TALL, "n=1,000,000, p=30, with `lm`", {"statsmodels": 1}, most_copies=2),
    **{
        name: Job("best", data, "whole terms, n=1,000, by BIC", criterion="bic", most_seconds=2)
        for name, data in TERM_DESIGNS.items()
    },
    "cv-tall": Job("cv", partial(ar1, n=200_000, p=30), "ten folds, n=200,000, p=30", most_searches=3),
    "cv-noise56": Job("cv", WORKLOADS["noise56"].data, "ten folds", most_searches=15),
    "many": Job(
        "many", partial(replicates, count=1000, n=100, p=12), "1,000 of n=100, p=12", {"lmSubsets": 10}
    ),
}
