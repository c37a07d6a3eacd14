"""Compares the regions, intervals and p-values of `infer` with brute force. It is too long for CI.

Usage: python tests/region_soak.py [COUNT] [--first SEED]
"""

import argparse
import sys
import traceback
from collections import Counter

import brute
import numpy as np
import region_brute

from fastsubset.selection import region

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, nargs="?", default=2000)
parser.add_argument("--first", type=int, default=0)
args = parser.parse_args()
outcomes, listed = Counter(), region._FIRST_LISTED
for seed in range(args.first, args.first + args.count):
    rng = np.random.default_rng([seed, 1])
    terms = rng.integers(9, 13) if rng.random() < 0.1 else rng.integers(2, 9)
    region._FIRST_LISTED = listed if rng.random() < 0.5 else 2  # so that even a small search is crowded
    try:
        outcomes["agreed" if region_brute.check_random(seed, terms) else "were refused"] += 1
    except brute.Ambiguous:
        outcomes["had no single right answer"] += 1
    except Exception:
        outcomes["disagreed"] += 1
        print(f"seed {seed}, {terms} terms:", traceback.format_exc(limit=-1), flush=True)
print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common()))
sys.exit(outcomes["disagreed"] > 0)
