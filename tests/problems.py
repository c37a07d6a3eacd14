"""Seeded regression problems, most of them hard, and random searches of them checked by brute force."""

import itertools
import warnings

import brute
import numpy as np
import pandas as pd
from scipy.linalg import hadamard

import fastsubset as fs
from fastsubset.data import build_design


def _response(rng, x, noise=None):
    beta = rng.standard_normal(x.shape[1]) * (rng.random(x.shape[1]) < rng.uniform(0.1, 0.9))
    return x @ beta + (rng.choice([0.1, 1, 5]) if noise is None else noise) * rng.standard_normal(len(x))


def correlated(rng, n, p):
    rho = rng.choice([0, 0.35, 0.8, 0.99])
    x = rng.standard_normal((n, p))
    for j in range(1, p):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    return x, _response(rng, x)


def latent(rng, n, p):
    x = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    x += 10 ** rng.uniform(-7, 0) * rng.standard_normal((n, p))
    return x, _response(rng, x)


def near_duplicates(rng, n, p):
    """The signal is in the tiny differences between pairs of columns."""
    x, y = correlated(rng, n, p)
    for one, other in rng.permutation(p)[: p // 2 * 2].reshape(-1, 2)[:3]:
        y = y + 3 * x[:, other]
        x[:, other] = x[:, one] + 10 ** rng.uniform(-9, -3) * x[:, other]
    return x, y


def dependent(rng, n, p):
    x, _ = correlated(rng, n, p)
    for _ in range(rng.integers(1, 4)):
        target, *sources = rng.permutation(p)[: rng.integers(2, 5)]
        x[:, target] = x[:, sources] @ rng.choice([-1, 1, 2, 0.3], len(sources))
    return x, _response(rng, x)


def constants(rng, n, p):
    x, y = correlated(rng, n, p)
    x[:, rng.integers(p, size=2)] = rng.choice([0, 1, 0.1, -7e6], 2)
    return x, y


def dummies(rng, n, p):
    """Every level of some factors has a column."""
    x, _ = correlated(rng, n, p)
    for start in range(0, p - 3, 5):
        levels = rng.integers(2, 5)
        x[:, start : start + levels] = np.eye(levels)[rng.integers(levels, size=n)]
    return x, _response(rng, x)


def scaled(rng, n, p):
    x, y = rng.choice([correlated, dependent, near_duplicates])(rng, n, p)
    return x * 10 ** rng.uniform(-9, 9, p), y * 10 ** rng.uniform(-9, 9)


def offset(rng, n, p):
    x, y = rng.choice([correlated, dependent, dummies])(rng, n, p)
    return x + 1e7 * rng.integers(-1, 2, p), y + 1e7 * rng.integers(2)


def large_mean(rng, n, p):
    """A response such as Unix time, whose spread is in its last few digits."""
    x, y = rng.choice([correlated, dependent, dummies, hidden_pairs])(rng, n, p)
    return x, 1.7e9 + 10 ** rng.uniform(-3, 0) * y


def shares(rng, n, p):
    """Some columns add up to one."""
    x, _ = correlated(rng, n, p)
    parts = rng.permutation(p)[: rng.integers(2, 7)]
    x[:, parts] = rng.dirichlet(np.ones(len(parts)), n)
    return x, _response(rng, x)


class Stored(np.ndarray):
    """Data that knows how far storing it has moved each value."""

    half_steps = 0


def _stored(values, half_steps):
    x = values.astype(float).view(Stored)
    x.half_steps = half_steps
    return x


def single_precision(rng, n, p):
    x, y = rng.choice([correlated, dependent, shares])(rng, n, p)
    return _stored(x.astype(np.float32), np.abs(x) * 2.0**-24), y


def rounded(rng, n, p):
    x, y = rng.choice([correlated, dependent, shares])(rng, n, p)
    decimals = rng.integers(7, 10)
    return _stored(x.round(decimals), 0.5 / 10**decimals), y


def tiny_noise(rng, n, p):
    x, _ = rng.choice([correlated, dependent])(rng, n, p)
    return x, _response(rng, x, rng.choice([1e-7, 1e-10]))


def perfect(rng, n, p):
    x, _ = rng.choice([correlated, dependent, dummies])(rng, n, p)
    return x, x[:, 0] + _response(rng, x, 0.0)


def polynomial(rng, n, p):
    x, _ = correlated(rng, n, p)
    t, degree = rng.uniform(0, 1, n) + rng.choice([-0.5, 0, 1]), min(p, 8)
    x[:, :degree] = t[:, None] ** np.arange(1, degree + 1)
    return x, np.sin(6 * t) + 10 ** rng.uniform(-5, -1) * rng.standard_normal(n)


def wide(rng, n, p):
    return rng.choice([correlated, dependent, near_duplicates])(rng, rng.integers(3, max(p, 3) + 2), p)


def ties(rng, n, p):
    """Orthogonal columns with few distinct effects."""
    design = hadamard(32 if p > 13 else 16).astype(float)
    return design[:, 1 : p + 1], design[:, 1 : p + 1] @ rng.integers(0, 2 + p // 5, p) + design[:, -1]


def pass_or_fail(rng, n, p):
    """A two-level design with a 0/1 response, at times beside a covariate or with a column twice."""
    x = hadamard(16 if p < 16 else 32).astype(float)[:, 1 : p + 1]
    x[:, rng.integers(p)] = [x[:, 0], x[:, -1], rng.standard_normal(len(x))][rng.integers(3)]
    return (x if rng.random() < 0.5 else hadamard(len(x))[:, 1 : p + 1] * 1.0), rng.integers(
        2, size=len(x)
    ) * 1.0


def rounded_response(rng, n, p):
    """So little is left to explain that many models tie by chance."""
    x = rng.standard_normal((n + 20, p))
    return x, (x[:, :2].sum(axis=1) * 3).round(rng.integers(10, 12))


def duplicates(rng, n, p):
    x, y = rng.choice([correlated, dummies, whole_numbers])(rng, n, p)
    return x[:, rng.integers(p, size=p)] * rng.choice([1, -1, 2.54], p), y


def nested_dummies(rng, n, p):
    """Every level of some factors and of coarser ones, in any order."""
    fine, other = rng.integers(5, size=n), rng.integers(3, size=n)
    x = np.c_[np.eye(5)[fine], np.eye(3)[fine // 2], np.eye(3)[other], rng.standard_normal((n, p))]
    x = x[:, rng.permutation(max(p, 11))[:p]]
    return x, _response(rng, x)


def whole_numbers(rng, n, p):
    return rng.integers(-1, 2, (n, p)).astype(float), rng.integers(-2, 3, n).astype(float)


def hidden_pairs(rng, n, p):
    """Pairs that explain nothing apart and nearly all together, beside decoys that explain some."""
    x, _ = correlated(rng, n, p)
    y = rng.standard_normal(n)
    x += 0.7 * y[:, None]
    one, other = rng.integers(p, size=2)
    x[:, one] = 30 * rng.standard_normal(n)
    x[:, other] = x[:, one] + y + 0.05 * rng.standard_normal(n)
    return x, y


def hidden_group(rng, n, p):
    """Nearly orthogonal decoys, and a few repelling columns whose sum explains about as much as they do.

    The last column depends on all the others, so that only their correlations can bound a subtree.
    """
    x, size = np.linalg.qr(rng.standard_normal((4 * p + 8, p + 1)))[0], min(rng.integers(3, 6), p)
    group = rng.choice(p, size, replace=False)
    y = x[:, :p] @ rng.uniform(0.7, 1.1, p) + x[:, p]
    y += x[:, group] @ (1.02 - x[:, group].T @ y)
    x[:, group] -= rng.uniform(0.3, 0.7) * x[:, group].mean(axis=1, keepdims=True)
    if p - 1 not in group:
        x[:, p - 1] = x[:, : p - 1] @ rng.choice([-1, 1], p - 1)
    return x[:, :p], y


KINDS = [
    correlated,
    latent,
    near_duplicates,
    dependent,
    constants,
    dummies,
    scaled,
    offset,
    large_mean,
    shares,
    single_precision,
    rounded,
    tiny_noise,
    perfect,
    polynomial,
    wide,
    ties,
    pass_or_fail,
    rounded_response,
    duplicates,
    nested_dummies,
    whole_numbers,
    hidden_pairs,
    hidden_group,
]


def formula_problem(rng, most_terms):
    """A frame and a formula with factors, polynomials, interactions, empty cells and nested factors."""
    n = rng.integers(8, 50)
    x, y = rng.choice([correlated, dependent, near_duplicates, offset])(rng, n, 4)
    data = pd.DataFrame(x, columns=list("abcd"))
    for name in "fgh":
        levels = rng.integers(2, 6)
        codes = rng.permutation(np.r_[0, 1, rng.integers(levels, size=n - 2)])
        data[name], y = (
            [f"{name}{code}" for code in codes],
            y + rng.choice([0, 2]) * rng.normal(size=5)[codes],
        )
    data["k"] = np.where(data["f"] == "f0", "yes", "no")
    data["t"] = rng.uniform(size=n)
    variables = [*"abcdfghk", "poly(t, 2)"]
    mains = rng.permutation(variables)[: rng.integers(2, min(most_terms, 9))].tolist()
    pairs = list(itertools.combinations(mains, 2))
    terms = mains + [
        ":".join(pairs[i]) for i in rng.permutation(len(pairs))[: rng.integers(most_terms - len(mains) + 1)]
    ]
    if len(mains) == 3 and most_terms >= 7 and rng.random() < 0.5:
        terms = ["*".join(mains)]
    return "y ~ " + " + ".join(terms), data.assign(y=y)


def survey_problem(rng, most_terms):
    """Enough rows for every term at once: nested and crossed factors, sparse cells and sums."""
    n = rng.integers(60, 110)
    town, job = rng.integers(6, size=n), rng.choice(4, n, p=[0.6, 0.25, 0.1, 0.05])
    town[:6], job[:4] = np.arange(6), np.arange(4)
    age, school = rng.integers(20, 60, n) * 1.0, rng.integers(8, 18, n) * 1.0
    numbers = {
        "age": age,
        "school": school,
        "work": age - school - 6 + (np.arange(n) == 7) * rng.integers(2),
        "tax": rng.normal(size=6)[town],
        "year": 2000.0 + rng.integers(10, size=n),
        "z": rng.standard_normal(n),
        "near": age + 10 ** rng.uniform(-8, -1) * rng.standard_normal(n),
    }
    codes = {"town": town, "region": town // 2, "job": job, "boss": job == 3, "sex": np.arange(n) % 2}
    codes["shift"] = np.where(town == 0, 0, 1 + np.arange(n) // 2 % 2)
    data = pd.DataFrame(numbers | {name: [f"{name}{code}" for code in some] for name, some in codes.items()})
    mains = rng.permutation(data.columns)[: rng.integers(3, most_terms + 1)].tolist()
    pairs = list(itertools.combinations(mains[:5], 2))
    terms = mains + [":".join(pairs[i]) for i in rng.permutation(len(pairs))[: most_terms - len(mains)]]
    if len(mains) <= most_terms - 4 and rng.random() < 0.3:
        terms = ["*".join(mains[:3]), *mains[3:]]
    formula = "y ~ " + " + ".join(terms)
    x = build_design(formula, data.assign(y=0.0)).x
    y = _response(rng, (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9) / 2)
    return formula, data.assign(y=y.round() if rng.random() < 0.2 else y)


def factorial_problem(rng, most_terms):
    """A balanced experiment with a response of few values, so that whole terms tie."""
    cells = np.array(list(itertools.product(range(2), range(2), range(3), range(3), range(2))))
    data = pd.DataFrame({name: [f"{name}{code}" for code in cells[:, j]] for j, name in enumerate("abcde")})
    pairs = [":".join(pair) for pair in itertools.combinations("abcde", 2)]
    terms = [*"abcde", *rng.permutation(pairs)[: max(0, most_terms - 5)]]
    y = (
        cells @ rng.integers(2, size=5)
        + (cells[:, 0] ^ cells[:, 1]) * rng.integers(2)
        + cells.sum(axis=1) % 2
    )
    return "y ~ " + " + ".join(terms), data.assign(y=y * 1.0)


FORMULA_KINDS = {"formula": formula_problem, "survey": survey_problem, "factorial": factorial_problem}


def _options(rng, terms, n):
    """Keywords for a search."""
    options = {"n_jobs": int(rng.integers(1, 4))}
    if rng.random() < 0.3:
        options["weights"] = 10 ** rng.uniform(-2, 2, n)
    if rng.random() < 0.2:
        options["intercept"] = False
    if rng.random() < 0.4:
        options["nbest"] = int(rng.choice([2, 3, 10]))
    if rng.random() < 0.3:
        options["nvmax"] = int(rng.integers(1, terms + 2))
    if rng.random() < 0.15:
        options["nvmin"] = int(rng.integers(0, min(options.get("nvmax", terms), terms) + 1))
    order = rng.permutation(terms).tolist()
    if rng.random() < 0.25:
        options["force_in"] = order[: rng.integers(1, 3)]
    if rng.random() < 0.2 and terms > 3:
        options["force_out"] = order[-rng.integers(1, 3) :]
    if rng.random() < 0.5:
        options["criterion"] = ["aic", "aicc", "bic", "ebic", "cp", "adjr2", 0.5, 12.0][rng.integers(8)]
        if rng.random() < 0.3:
            options["within"] = rng.uniform(0, 0.02 if options["criterion"] == "adjr2" else 8)
    return options


def _penalised(rng, options, y, ridge):
    """The options with a ridge, if one is wanted, and with a cost in place of any criterion."""
    if ridge:
        options["ridge"] = 10 ** rng.uniform(-4, 2) if rng.random() < 0.3 else 10 ** rng.uniform(-2, 0)
    if options.pop("criterion", None) is not None:
        y, w = np.asarray(y), options.get("weights", np.ones(len(y)))
        tss = w @ (y - np.average(y, weights=w) * options.get("intercept", True)) ** 2
        options["cost"] = tss * rng.choice([0, 1e-4, 0.003, 0.01, 0.03, 0.1, 0.3, 3]) * rng.uniform(0.5, 1)
        if "within" in options:
            options["within"] = tss * rng.uniform(0, 0.05)
    return options


def rules_for(rng, first, second, options, widths):
    """Random rules, as keywords for a search. With groups of these widths, a sign is given by its column."""
    grouped = widths is not None
    if isinstance(first, str):
        design = build_design(first, second, intercept=options.get("intercept", True)).standalone()
        widths = [len(term.columns) for term in design.terms]
    widths = np.ones(first.shape[1], int) if widths is None else widths
    count, rules = len(widths), {}
    while not rules:
        if rng.random() < 0.4:
            order, cycles = rng.permutation(count).tolist(), rng.random() < 0.2
            places = [rng.integers(count, size=rng.integers(2, 4)) for _ in range(rng.integers(1, count + 1))]
            lists = [
                [order[i] for i in np.unique(some)[:: rng.choice([1, -1]) if cycles else 1]]
                for some in places
            ]
            rules["requires"] = {term: needed for term, *needed in lists}
        if rng.random() < 0.4 and count > 1:
            sets = rng.integers(1, 4 if "requires" in rules else count + 1)
            rules["excludes"] = [rng.permutation(count)[: rng.integers(2, 5)].tolist() for _ in range(sets)]
        if rng.random() < 0.3:
            rules["max_correlation"] = rng.choice([0.15, 0.31, 0.52, 0.71, 0.9, 0.999, 1])
        if rng.random() < 0.5:
            terms = np.flatnonzero((np.array(widths) == 1) & (rng.random(count) < rng.choice([0.3, 1])))
            places = np.cumsum(widths)[terms] - 1 if grouped else terms
            rules["signs"] = {int(j): int(rng.choice([-1, 1, 1])) for j in places}
    return rules


def plain_rules(x, widths, margins, options):
    """The rules among a search's options, as brute.all_models takes them."""
    widths = np.ones(x.shape[1], int) if widths is None else np.array(widths)
    needs = [
        {*(margins[j] if margins else ()), *options.get("requires", {}).get(j, ())}
        for j in range(len(widths))
    ]
    for _ in widths:
        needs = [some.union(*(needs[k] for k in some)) - {j} for j, some in enumerate(needs)]
    conflicts = [pair for some in options.get("excludes", ()) for pair in itertools.combinations(some, 2)]
    owner, grouped = np.repeat(np.arange(len(widths)), widths), "groups" in options
    if "max_correlation" in options:
        w = np.asarray(options.get("weights", np.ones(len(x))), np.longdouble)
        centred = np.asarray(x, np.longdouble) - np.asarray(x)[0]
        centred = (centred - w @ centred / w.sum()) * np.sqrt(w)[:, None]
        unit = centred / (np.sqrt((centred**2).sum(0)) + 1e-300) * (grouped | (widths == 1)[owner])
        conflicts += owner[
            np.argwhere(np.triu(abs(unit.T @ unit), 1) > options["max_correlation"] + 1e-10)
        ].tolist()
    signs = {owner[j] if grouped else j: sign for j, sign in options.get("signs", {}).items()}
    return {"margins": needs, "conflicts": conflicts, "signs": signs}


def _is_impossible(models, options, margins):
    """Whether the search is right to refuse."""
    for some in options.get("excludes", ()):
        if any(len({j, *margins[j]} & set(some)) > 1 for j in [*some, *options.get("requires", ())]):
            return True
    if "ridge" in options and any(j in margins[k] for j, some in enumerate(margins) for k in some):
        return True
    inside, criterion = options.get("force_in", ()), options.get("criterion")
    if {margin for term in inside for margin in margins[term]} & set(options.get("force_out", ())):
        return True
    if criterion and np.isnan(models.sigma2) and (criterion == "cp" or "nvmax" not in options):
        return True
    room = models.n - models.intercept - (3 if criterion == "aicc" else 1)
    hi = min(options.get("nvmax", np.inf), np.inf if models.ridge else room)
    if models.ridge and len(models.size) and not {"nvmax", "cost"} & set(options):
        hi = max(room, options.get("nvmin", 0), models.size.min())
    if options.get("nvmin", 0) > hi:
        return True
    return not ((models.size >= options.get("nvmin", 0)) & (models.size <= hi)).any()


def check_search(first, second, options, widths=None):
    """Run a search and compare it with brute force. Raises brute.Ambiguous if the data has no one answer."""
    shared = {name: options[name] for name in ("weights", "intercept") if name in options}
    x, y, margins = first, second, None
    if isinstance(first, str):
        design = build_design(first, second, **shared).standalone()
        x, y = design.x, design.y
        widths, margins = (
            [len(term.columns) for term in design.terms],
            [term.margins for term in design.terms],
        )
    elif widths is not None:
        options = options | {"groups": np.repeat(np.arange(len(widths)), widths)}
    forced = {"inside": options.get("force_in", ()), "outside": options.get("force_out", ())}
    known = {"widths": widths, "half_steps": getattr(x, "half_steps", 0)} | plain_rules(
        x, widths, margins, options
    )
    models = brute.all_models(np.asarray(x), y, **known, **shared, **forced, ridge=options.get("ridge", 0))
    search = fs.best_subset if "criterion" in options or "cost" in options else fs.regsubsets
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        try:
            result = search(first, second, **options)
        except fs.InputError:
            if _is_impossible(models, options, known["margins"]):
                return
            raise
    names = ("nvmin", "nvmax", "nbest", "criterion", "within", "cost")
    wanted = {name: options[name] for name in names if name in options}
    brute.check(result, models, **({"nbest": np.inf} if "within" in options else {}) | wanted)


def check_random_search(seed, terms, kind=None, penalty=None, ruled=False):
    """A random search with so many terms. `kind` is "groups", or one of KINDS or FORMULA_KINDS.

    `penalty` is "ridge" for a search with a ridge, by size or by cost, and "cost" for one with no ridge.
    """
    rng = np.random.default_rng(seed)
    kinds = [*KINDS, *["groups", "formula", "survey"] * 4, "factorial"]
    kind = kind or kinds[rng.integers(len(kinds))]
    widths = None
    if kind in FORMULA_KINDS:
        first, second = FORMULA_KINDS[kind](rng, min(max(terms, 3), 10))
        terms = len(build_design(first, second).terms)
    elif kind == "groups":
        terms = min(terms, 10)
        widths = rng.choice([[1, 1, 1, 2, 3], [2, 2, 3, 3, 4], [3] * 5][rng.integers(3)], terms)
        first, second = rng.choice(KINDS)(rng, rng.integers(4, 60), min(widths.sum(), 30))
        widths = np.diff(np.unique(np.r_[0, np.minimum(widths.cumsum(), first.shape[1])]))
        terms = len(widths)
    else:
        first, second = kind(rng, rng.integers(terms + 2, 2 * terms + 12), terms)
    options = _options(rng, terms, len(second))
    if penalty is not None:
        options |= {"criterion": "bic"} if penalty == "cost" else {}
        options = _penalised(
            rng, options, second["y"] if kind in FORMULA_KINDS else second, penalty == "ridge"
        )
    if ruled:
        options |= rules_for(rng, first, second, options, widths)
    check_search(first, second, options, widths)
