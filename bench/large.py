"""The time and the peak memory of a search of rows that are made in chunks.

python bench/large.py [--rows 100000000] [--columns 30] [--chunk 100000]
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd

import fastsubset as fs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--columns", type=int, default=30)
    parser.add_argument("--chunk", type=int, default=100_000)
    given = parser.parse_args()
    names, making = [*(f"x{j}" for j in range(given.columns)), "y"], []

    def chunk(first):
        start = time.process_time()
        values = np.random.default_rng(first).random((len(names), min(given.chunk, given.rows - first)))
        values[-1] += 0.02 * values[:5].sum(axis=0)
        making.append(time.process_time() - start)
        return pd.DataFrame(values.T, columns=names, copy=False)

    start = time.process_time()
    reduced = fs.reduce("y ~ .", map(chunk, range(0, given.rows, given.chunk)))
    middle = time.process_time()
    found = fs.regsubsets(reduced)
    seconds = sum(making), middle - start - sum(making), time.process_time() - middle
    print(f"{reduced.n:,} rows. Proved: {found.optimal}. Best: {found.best().formula}")
    print("CPU seconds: {:.1f} making the rows, {:.1f} reducing, {:.2f} searching".format(*seconds))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")  # on Linux


if __name__ == "__main__":
    main()
