"""Compares many random logistic and Poisson searches with brute force. It is too long for CI.

Usage: python tests/glm_soak.py [COUNT] [--first SEED] [--large] [--rules]
"""

import argparse
import sys
import traceback

import brute
import glm_brute
import numpy as np

from fastsubset.run import executor
from fastsubset.search import glm, glm_worker, least_squares, worker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, nargs="?", default=10_000)
parser.add_argument("--first", type=int, default=0)
parser.add_argument("--large", action="store_true", help="12 to 14 terms, against the engine's own fits")
parser.add_argument(
    "--rules", action="store_true", help="between terms, in every search and not just in some"
)
args = parser.parse_args()
solo_work, circuits_from, warm_from = executor.SOLO_WORK, least_squares.CIRCUITS_FROM, glm.WARM_FROM
rent, anchor_bytes = glm_worker.RENT, glm_worker.ANCHOR_BYTES
worker.LEAST_SHARED = 0  # threads share however small a subtree
agreed = ambiguous = mismatches = 0
for seed in range(args.first, args.first + args.count):
    rng = np.random.default_rng([seed, 1])
    terms = rng.integers(9, 12) if rng.random() < 0.02 else rng.integers(2, 9)
    terms = rng.integers(12, 15) if args.large else terms
    executor.SOLO_WORK = solo_work if rng.random() < 0.7 else 1  # threads, even for a small tree
    least_squares.CIRCUITS_FROM = circuits_from if rng.random() < 0.4 else 1
    glm_worker.ANCHOR_BYTES = anchor_bytes if rng.random() < 0.8 else 1  # one slot for all levels
    glm.WARM_FROM = warm_from if rng.random() < 0.7 else 1
    glm_worker.RENT = rent if rng.random() < 0.5 else 0.0  # an anchor at every node
    ruled = args.rules or rng.random() < 0.25
    try:
        (glm_brute.check_bounds if args.large else glm_brute.check_random_search)(seed, terms, ruled=ruled)
        agreed += 1
    except brute.Ambiguous:
        ambiguous += 1
    except Exception:
        mismatches += 1
        print(f"seed {seed}, {terms} terms, ruled {ruled}:", traceback.format_exc(limit=-1), flush=True)
print(f"{agreed:,} agreed, {mismatches:,} did not, and {ambiguous:,} had no single right answer")
sys.exit(mismatches > 0)
