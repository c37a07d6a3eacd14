"""The region in which a model is chosen, from every model's RSS, and `infer` set against it."""

import warnings
from dataclasses import replace
from unittest import mock

import brute
import numpy as np
import problems

import fastsubset as fs
from fastsubset.data import build_design
from fastsubset.models.truncated import Truncated
from fastsubset.run.executor import Executor
from fastsubset.selection import conditional, region

FAR = 300.0  # standard errors to each side, over which regions are compared


def direction(matrix, weights, j):
    """What the other columns leave of column j, with unit weighted norm; and the norm that it had."""
    left = np.roll(matrix, -1 - j, axis=1).astype(np.longdouble)
    for k in range(left.shape[1]):
        left[:, k] /= (norm := np.sqrt(weights @ left[:, k] ** 2))
        for _ in range(2):
            left[:, k + 1 :] -= np.outer(left[:, k], weights * left[:, k] @ left[:, k + 1 :])
    return left[:, -1], float(norm)


def holes(models_of, y, step, rule, lo, hi, sigma2, stored):
    """Where, in multiples of the step, another model beats the best for y. Also the rounding, in the RSS."""
    below, here, above = (models_of(y + t * step) for t in (-FAR, 0, FAR))
    if not (np.array_equal(below.code, here.code) and np.array_equal(above.code, here.code)):
        raise brute.Ambiguous("a model fits perfectly somewhere on the line")
    here = here if sigma2 is None else replace(here, sigma2=sigma2)
    allowed = (
        (here.size >= lo) & (here.size <= hi) & (here.size < here.n - here.intercept - 2 * (rule == "aicc"))
    )
    size, (low, middle, high) = here.size[allowed], (m.norm[allowed] ** 2 for m in (below, here, above))
    best = brute.loss(here, rule, np.sqrt(middle), size).min()
    wins, loses = np.zeros(hi + 1), np.full(hi + 1, 2 * np.sqrt(max(low.max(), high.max())))
    for _ in range(120):  # by size: the residual norm that ties
        norm = (wins + loses) / 2
        better = brute.loss(here, rule, norm, np.arange(hi + 1)) < best
        wins, loses = np.where(better, norm, wins), np.where(better, loses, norm)
    a, b, c = (low + high - 2 * middle) / (2 * FAR**2), (high - low) / (2 * FAR), middle - wins[size] ** 2
    rounding = max(m.error[allowed].max() for m in (below, here, above))
    moves = np.ptp(np.sqrt([low, middle, high]), axis=0) > rounding + stored  # or else it spans the step
    a = np.maximum(a, b * b / (4 * middle + 1e-300))  # rounding can lose it, but no RSS is negative
    real = moves & (a > 0) & (b * b > 4 * a * c) & (wins[size] > 0)
    a, b, c = a[real], b[real], c[real]
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    return np.sort(np.column_stack([q / a, c / q])), rounding


def difference(one, other):
    """The length, out to FAR, of what is in some intervals of only one of two sets."""
    cuts = np.unique(np.r_[one.ravel(), other.ravel(), -FAR, FAR].clip(-FAR, FAR))
    points = (cuts[:-1, None] + cuts[1:, None]) / 2
    first, second = (((rows[:, 0] < points) & (points < rows[:, 1])).any(axis=1) for rows in (one, other))
    return np.diff(cuts) @ (first != second)


def check(first, second, margins=None, conflicts=(), **options):
    """Compare each coefficient's region, limits and p-value with brute force. Returns the result.

    `margins` and `conflicts` are what any rules among the options come to, by position.
    """
    lines = []

    def recorded(*arguments):
        lines.append(region.Line(*arguments))
        return lines[-1]

    with mock.patch.object(conditional, "Line", recorded):
        result = fs.infer(first, second, n_jobs=1, **options)
    shared = {name: options[name] for name in ("weights", "intercept") if name in options}
    design = build_design(first, second, **shared).standalone()
    terms = [[len(term.columns) for term in design.terms], margins or [term.margins for term in design.terms]]
    terms = [None, None] if options.get("by") == "column" else terms
    forced = options.get("force_in", ()), options.get("force_out", ())
    steps = getattr(first, "half_steps", 0)

    def models_of(y):
        return brute.all_models(
            design.x,
            y,
            design.weights,
            design.intercept,
            *terms,
            *forced,
            half_steps=steps,
            conflicts=conflicts,
        )

    size, sigma = options.get("size"), np.sqrt(result.sigma2)
    rule = brute.Cost(options["cost"]) if "cost" in options else options.get("criterion", "bic")
    lo, hi = (options.get("nvmin", 0), options.get("nvmax", design.p)) if size is None else (size, size)
    table, weights = result.table.dropna(), np.ones(design.n) if design.weights is None else design.weights
    if not sigma or not result.model.rss:
        raise brute.Ambiguous("the fit is perfect")
    matrix = result.model.model_matrix[table.index].to_numpy()
    coarse = np.max(steps) + 1e-16 * np.max(np.abs(design.x) / np.maximum(design.x.std(axis=0), 1e-30))
    lines, stored = lines[::-1], 100 * FAR * sigma * min(coarse, 1e-5) + 1e-17 * np.abs(design.y).sum()
    for j, (estimate, lower, upper, p) in reversed(list(enumerate(table.to_numpy()))):
        u, norm = direction(matrix, weights, j)
        error = sigma / norm
        ends, rounding = holes(
            models_of, design.target, sigma * u, rule, lo, hi, options.get("sigma2"), stored
        )
        slack = 1e3 * rounding / sigma + 1e-16 * abs(estimate / error)
        if slack > 1e-4:
            raise brute.Ambiguous("rounding decides the region")
        centred = u - design.intercept * (weights @ u) / weights.sum()
        length = sigma * float(np.sqrt(weights @ centred**2 / result.model.estimates.qr.unit))
        if lines:
            line = lines.pop(0)
            line.prove(np.array([[-FAR, FAR]]) * length, Executor())
            assert difference(ends, line.holes / (length or 1)) < 1e-4 + 100 * slack, table.index[j]
        truncated = Truncated(region.outside(ends), result.df)
        for mean, wanted in ((lower, 1 - result.level), (upper, 1 - result.level), (0.0, p)):
            if abs(distance := (mean - estimate) / error) < FAR:  # beyond, the region is known less closely
                found = truncated.p_value(distance)
                np.testing.assert_allclose(found, wanted, rtol=1e-5 + 100 * slack, atol=1e-15)
    return result


def check_random(seed, terms, kind=None):
    """A random problem of one of the search's kinds. Returns whether there was one to compare."""
    rng = np.random.default_rng(seed)
    kinds = [*problems.KINDS, *["formula", "survey"] * 3, "factorial"]
    kind = kind or kinds[rng.integers(len(kinds))]
    if kind in problems.FORMULA_KINDS:
        first, second = problems.FORMULA_KINDS[kind](rng, min(max(terms, 3), 8))
        terms = len(build_design(first, second).terms)
    else:
        first, second = kind(rng, rng.integers(terms + 3, 4 * terms + 12), terms)
    options = problems._options(rng, terms, len(second))
    options = {name: value for name, value in options.items() if name not in ("n_jobs", "nbest", "within")}
    spread = np.var(second["y"] if isinstance(first, str) else second) or 1.0
    if "criterion" not in options and rng.random() < 0.3:
        options["cost"] = spread * rng.uniform(0, 3)
    elif options.keys().isdisjoint(["criterion", "nvmin", "nvmax"]) and rng.random() < 0.6:
        options["size"] = int(rng.integers(1, terms + 1))
    if rng.random() < 0.4:
        options["sigma2"] = spread * 10 ** rng.uniform(-2, 0.5)
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        try:
            check(first, second, **options)
        except fs.InputError as error:
            if "did not settle" in str(error):
                raise
            return False
    return True
