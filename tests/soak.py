"""Compares many random searches with brute force. It is too long for CI, so it is not a test.

Usage: python tests/soak.py [COUNT] [--first SEED] [--penalty ridge|cost] [--rules]
"""

import argparse
import sys
import traceback

import brute
import numpy as np
import problems

from fastsubset.run import executor
from fastsubset.search import least_squares, margins, worker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, nargs="?", default=101_000)
parser.add_argument("--first", type=int, default=0)
parser.add_argument("--penalty", choices=["ridge", "cost"], help="in every search, and not just in some")
parser.add_argument("--rules", action="store_true", help="between terms, likewise")
args = parser.parse_args()
solo_work, warm_from, stack_bytes = executor.SOLO_WORK, least_squares.WARM_FROM, worker.STACK_BYTES
circuits_from, reduced_from = least_squares.CIRCUITS_FROM, margins.REDUCED_FROM
worker.LEAST_LEVELS = 2
worker.LEAST_SHARED = 0  # threads share however small a subtree
agreed = ambiguous = mismatches = 0
for seed in range(args.first, args.first + args.count):
    rng = np.random.default_rng([seed, 1])
    size = rng.random()
    terms = rng.integers(14, 17) if size < 0.01 else rng.integers(2, 12)
    executor.SOLO_WORK = solo_work if rng.random() < 0.7 else 1  # threads, even for a small tree
    worker.STACK_BYTES = stack_bytes if rng.random() < 0.9 else 1  # a stack that is always full
    least_squares.WARM_FROM = warm_from if rng.random() < 0.7 else 1
    least_squares.CIRCUITS_FROM = circuits_from if rng.random() < 0.4 else 1
    margins.REDUCED_FROM = reduced_from if rng.random() < 0.2 else 1
    penalty = args.penalty or rng.choice([None, "ridge", "cost"], p=[0.75, 0.2, 0.05])
    ruled = args.rules or rng.random() < 0.25
    try:
        problems.check_random_search(seed, terms, penalty=penalty, ruled=ruled)
        agreed += 1
    except brute.Ambiguous:
        ambiguous += 1
    except Exception:
        mismatches += 1
        print(
            f"seed {seed}, {terms} terms, penalty {penalty}, ruled {ruled}:",
            traceback.format_exc(limit=-1),
            flush=True,
        )
print(f"{agreed:,} agreed, {mismatches:,} did not, and {ambiguous:,} had no single right answer")
sys.exit(mismatches > 0)
