"""Our own adapter."""

from typing import Any

import numpy as np
from jobs import Job

import fastsubset as fs

from .answers import Prepared, leverage_figures, penalised_rss


def prepare(job: Job, first: Any, second: Any, threads: int) -> Prepared:
    def search() -> Any:
        if job.task == "best":
            found = fs.best_subset(first, second, criterion=job.criterion, n_jobs=threads)
        else:
            method = "forward" if job.task == "forward" else "exhaustive"
            found = fs.regsubsets(
                first, second, nvmax=job.nvmax, nbest=job.nbest, method=method, n_jobs=threads
            )
        return found.table if job.table else found

    def read_best(table: Any) -> Any:
        return penalised_rss(table["rss"], table.index[0][0], len(second), job.criterion)

    def influence() -> Any:
        model = fs.lm(first, second)
        return model.rss, model.influence()["hat"].to_numpy()

    by_size = search, lambda found: (found if job.table else found.table)["rss"]
    return {
        "subsets": by_size,
        "forward": by_size,
        "best": (search, read_best),
        "step": (lambda: fs.step(fs.lm(first, second)).path, lambda path: path["rss"]),
        "influence": (influence, lambda fit: leverage_figures(*fit)),
        "many": (lambda: fs.regsubsets_many(first, second, n_jobs=threads).rss, np.ravel),
        "cv": (
            lambda: fs.cross_validate(first, second, cv=10, random_state=0, n_jobs=threads).table,
            lambda table: table["mse"],
        ),
    }[job.task]
