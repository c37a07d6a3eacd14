"""How often the intervals of `infer` cover, and what the conditional ones cost. Prints Markdown."""

import argparse
import sys
import timeit
from functools import partial
from itertools import product

import numpy as np
from tables import duration, header, row
from workloads import ar1, ar1_predictors, half_signal, pure_noise

import fastsubset as fs

SIGNALS = {"none": 0.0, "weak": 2.0, "strong": 8.0}  # of every other column, in standard errors
TOLERANCE = 1.5  # points of coverage
MOST_SEARCHES = 100
COSTED = {
    "noise": pure_noise,
    "10 weak terms": partial(ar1, true=10, snr=0.2),
    "10 terms, correlation 0.8": partial(ar1, true=10, snr=1.0, rho=0.8),
    "30 strong terms": half_signal,
}


def simulate(args: argparse.Namespace, signal: str, method: str, known: bool) -> np.ndarray:
    """A row for each slope of each chosen model: whether it is covered, likewise by `confint`, and the width.

    The width is a multiple of `confint`'s. A simulation that chooses no term does not count.
    """
    rng = np.random.default_rng([args.seed, list(SIGNALS).index(signal), method == "fission", known])
    rule = {"criterion": args.criterion} if args.size is None else {"size": args.size}
    options = {"method": method, "sigma2": 1.0 if known else None, "random_state": rng, "n_jobs": 1, **rule}
    rows: list[np.ndarray] = []
    while len(rows) < args.count:
        x = ar1_predictors(rng, args.n, args.p, 0.5)[0]
        x -= x.mean(axis=0)
        mean = x[:, ::2] @ (SIGNALS[signal] * np.sqrt(np.diag(np.linalg.inv(x.T @ x))[::2]))
        result = fs.infer(x, mean + rng.standard_normal(args.n), **options)
        if columns := [int(term[1:]) for term in result.model.terms]:
            target = np.linalg.lstsq(x[:, columns], mean)[0]
            both = np.array([result.table.to_numpy()[1:, 1:3], result.model.confint().to_numpy()[1:]])
            lower, upper = both[..., 0], both[..., 1]
            rows.append(
                np.column_stack([*((lower < target) & (target < upper)), np.divide(*(upper - lower))])
            )
    return np.vstack(rows)


def coverage(args: argparse.Namespace) -> bool:
    title = f"Coverage at n={args.n}, p={args.p}"
    header(title, "Signal", "Method", "Variance", "Intervals", "Covered", "By `confint`", "Median width")
    met = True
    for method, signal, known in product(args.methods, SIGNALS, (True, False)):
        found = simulate(args, signal, method, known)
        ours, usual = 100 * found[:, :2].mean(axis=0)
        cells = f"{len(found):,}", f"{ours:.1f}%", f"{usual:.1f}%", f"{np.median(found[:, 2]):.2f}×"
        row(signal, method, "known" if known else "estimated", *cells)
        met &= abs(ours - 95) <= TOLERANCE
    return met


def cost(args: argparse.Namespace) -> bool:
    """At n=500, p=60, on one thread, over five seeds. One search is one call of `best_subset`."""
    header("Cost", "Data", "Coefficients", "One search", "`infer`", "Searches each", "Time each, in searches")
    met = True
    for name, make in COSTED.items():
        figures = []
        for seed in range(args.seed, args.seed + 5):
            x, y = make(seed, 500, 60)
            calls = [
                partial(verb, x, y, criterion=args.criterion, n_jobs=1) for verb in (fs.best_subset, fs.infer)
            ]
            result = calls[1]()
            seconds = [min(timeit.repeat(call, number=1, repeat=3)) for call in calls]
            figures.append([len(result.table), *seconds, result.searches])
        count, one, whole, searches = np.array(figures).T
        each = [searches / count, whole / one / count]
        spans = [f"{np.median(some):.1f}, at most {some.max():.1f}" for some in each]
        row(name, f"{np.median(count):.0f}", duration(np.median(one)), duration(np.median(whole)), *spans)
        met &= np.max(each) <= MOST_SEARCHES
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("coverage", "cost"))
    parser.add_argument("--count", type=int, default=2000, help="simulations for each row")
    parser.add_argument("--methods", nargs="+", default=["conditional", "fission"])
    parser.add_argument("--criterion", default="bic")
    parser.add_argument("--size", type=int, help="in place of a criterion")
    parser.add_argument("-n", type=int, default=30)
    parser.add_argument("-p", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    sys.exit(not {"coverage": coverage, "cost": cost}[given.what](given))
