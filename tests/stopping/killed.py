"""Kills a search at random moments, restarts it from its checkpoint, and compares it with an unbroken one.

Usage: python tests/stopping/killed.py [KILLS] [COLUMNS]
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastsubset as fs


def search(p, checkpoint=None):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((p + 10, p)).cumsum(axis=1), rng.standard_normal(p + 10)
    return fs.regsubsets(x, y, nbest=2, n_jobs=2, checkpoint=checkpoint, progress=False)


def main(kills=20, p=68):
    started, unbroken, rng = time.perf_counter(), search(p), np.random.default_rng()
    longest = 1 + 1.5 * (time.perf_counter() - started) / kills
    with tempfile.TemporaryDirectory() as folder:
        path, killed = Path(folder) / "search.ckpt", 0
        for _ in range(kills):
            child = multiprocessing.get_context("fork").Process(target=search, args=(p, path))
            child.start()
            child.join(rng.uniform(0, longest))
            child.kill()
            child.join()
            killed += child.exitcode < 0
        result = search(p, path)
    same = result.optimal and result.table.equals(unbroken.table)
    print(f"{killed} kills; {result.nodes:,} nodes against {unbroken.nodes:,}; the same models: {same}")
    return int(not same or killed < kills)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
