"""Compares many random searches by the wide engine with brute force, and with the other engine.

Usage: PYTHONPATH=tests python tests/wide/soak.py [COUNT] [--first SEED]
"""

import argparse
import sys
import traceback
from collections import Counter

import brute
import wide_problems

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, nargs="?", default=50_000)
parser.add_argument("--first", type=int, default=0)
args, outcomes = parser.parse_args(), Counter()
for seed in range(args.first, args.first + args.count):
    try:
        if seed % 5 == 1:
            wide_problems.check_extreme(seed // 5)
        elif seed % 5:
            wide_problems.check_against_brute_force(seed, 2 + seed // 5 % 11, ruled=seed % 5 == 2)
        else:
            wide_problems.check_against_tree(seed)
            wide_problems.check_forward(seed)
        outcomes["agreed"] += 1
    except brute.Ambiguous:
        outcomes["had no single right answer"] += 1
    except Exception:
        outcomes["failed"] += 1
        print(f"seed {seed}:", traceback.format_exc(limit=-1), flush=True)
print(dict(outcomes))
sys.exit("failed" in outcomes)
