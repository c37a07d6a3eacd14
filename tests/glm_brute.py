"""Random logistic and Poisson searches, checked by fitting every subset with no code of the package's.

brute.py says which models are allowed, and their sizes. Each gets an orthonormal basis in extended precision,
and all are then fitted at once by damped Newton steps, which under separation run towards the limit.
"""

import warnings
from dataclasses import replace

import brute
import numpy as np
import problems
from scipy.special import expit, gammaln, xlogy

import fastsubset as fs
from fastsubset.core.constraints import pack
from fastsubset.data import build_design
from fastsubset.search.glm_worker import GlmWorker
from fastsubset.search.incumbents import report


def _bases(x, weights, intercept, held, sizes):
    """By model, row and place; and each model's smallest pivot."""
    x, root = x.astype(np.longdouble), np.sqrt(weights / weights.sum())[:, None]
    x = x - x[0] * intercept
    for _ in range(2 * intercept):
        x = x - (root * root * x).sum(0)
    norms = np.sqrt(((x * root) ** 2).sum(0))
    rest = (x * root / np.where(norms > 0, norms, np.inf))[None] * held[:, None, :]
    units, least, every = (
        [np.broadcast_to(root.T * intercept, rest.shape[:2])],
        np.ones(len(held)),
        np.arange(len(held)),
    )
    for place in range(sizes.max()):
        lengths = np.sqrt((rest * rest).sum(1))
        length = np.where(place < sizes, lengths.max(1), np.inf)
        units.append(rest[every, :, lengths.argmax(1)] / length[:, None])
        for _ in range(2):
            rest = rest - units[-1][:, :, None] * (units[-1][:, None, :] @ rest)
        least = np.minimum(least, length)
    return (np.stack(units, -1) / root).astype(float), least.astype(float)


def _deviances(family, y, weights, eta):
    if family == "poisson":
        gap = np.minimum(eta, 600) - np.log(y + (y == 0))
        return 2 * np.where(y > 0, y * (np.expm1(gap) - gap), np.exp(gap)) @ weights
    misfit = y * np.logaddexp(0, -eta) + (1 - y) * np.logaddexp(0, eta)
    return 2 * (misfit + xlogy(y, y) + xlogy(1 - y, 1 - y)) @ weights


@np.errstate(over="ignore", under="ignore")
def least_deviances(family, bases, y, weights, offset):
    start = np.log(y + 0.1) if family == "poisson" else 0 * y
    eta = offset + (bases @ ((start - offset) * weights / weights.sum() @ bases)[..., None])[..., 0]
    deviance, going = _deviances(family, y, weights, eta), np.arange(len(bases))
    for _ in range(3000):
        z, now = bases[going], eta[going]
        mean = np.exp(now) if family == "poisson" else expit(now)
        variance = mean if family == "poisson" else mean * expit(-now)
        residual = y - mean if family == "poisson" else y * expit(-now) - (1 - y) * mean
        gram = z.transpose(0, 2, 1) @ (z * (weights * variance)[..., None])
        damping = 1e-15 * np.trace(gram, axis1=1, axis2=2) + 1e-40
        gradient = (weights * residual)[:, None] @ z
        step = np.linalg.solve(
            gram + damping[:, None, None] * np.eye(z.shape[2]), gradient.transpose(0, 2, 1)
        )
        change, before, length = (z @ step)[..., 0], deviance[going], np.ones(len(going))
        for _ in range(200):
            after = _deviances(family, y, weights, now + length[:, None] * change)
            if not (worse := ~(after <= before * (1 + 1e-12) + 1e-14)).any():
                break
            length[worse] /= 2
        eta[going], deviance[going] = now + length[:, None] * change, after
        going = going[before - after > 1e-13 * (np.minimum(weights.mean(), 1) + after)]
        if not len(going):
            return deviance, eta
    raise brute.Ambiguous("the slow fit did not converge")


def _has_signs(family, x, held, intercept, eta, offset, signs):
    """Whether the rows that are not separated determine these columns' coefficients, with these signs."""
    verdicts = set()
    for certain in (12, 27):
        live = (eta if family == "poisson" else -np.abs(eta)) > -certain
        z = x[live] - x[0] * intercept
        z = np.c_[
            z / np.maximum(np.abs(z).max(0, initial=0), 1e-300) * held, np.full(len(z), 1.0 * intercept)
        ]
        right = True
        for j, sign in signs.items():
            others = np.delete(z, j, axis=1)
            basis, spread, _ = np.linalg.svd(others, full_matrices=False)
            basis = basis[:, spread > 1e-12]
            own = z[:, j] - basis @ (basis.T @ z[:, j])
            length, slope = np.linalg.norm(own), sign * own @ (eta - offset)[live]
            small = np.append(spread, length)
            if ((small > 1e-12) & (small < 1e-5)).any() or 1e-11 * length < slope < 1e-6 * length > 1e-18:
                raise brute.Ambiguous("a coefficient is on the threshold of having a sign")
            right &= bool(length > 1e-12 and slope > 1e-6 * length)
        verdicts.add(right)
    if len(verdicts) > 1:
        raise brute.Ambiguous("a row is on the threshold of being separated")
    return verdicts.pop()


def _penalty(criterion, size, n, intercept, columns):
    k = size + intercept
    if criterion == "aicc":
        return np.where(n - k > 1, 2 * k + 2 * k * (k + 1) / np.maximum(n - k - 1, 1), np.inf)
    if criterion == "ebic":
        return k * np.log(n) + 2 * (gammaln(columns + 1) - gammaln(size + 1) - gammaln(columns - size + 1))
    return k * {"aic": 2, "bic": np.log(n), None: 0}.get(criterion, criterion)


def _check_ranking(code, score, error, reported, nbest, within):
    """These must be the best models, in order, as far as rounding can tell them apart."""
    low, high = score - error, score + error
    fewest, most = (high <= low.min() + within).sum(), (low <= high.min() + within).sum()
    assert min(nbest, max(fewest, 1)) <= len(reported) <= min(nbest, most), (
        f"{len(reported)} models, not {fewest}"
    )
    left = np.ones(len(code), bool)
    for model in reported:
        i = min(np.searchsorted(code, model), len(code) - 1)
        assert code[i] == model and left[i], f"{model:b} is not allowed at this size, or is repeated"
        assert low[i] <= high[left].min(), f"{model:b} is beaten by {code[left][high[left].argmin()]:b}"
        left[i] = False


def check_search(first, second, family, options, widths=None):
    """Run a search and compare it with brute force. Raises brute.Ambiguous if the data has no one answer."""
    shared = {name: options[name] for name in ("weights", "intercept") if name in options}
    x, y, margins, offset = first, second, None, None
    if isinstance(first, str):
        design = build_design(first, second, **shared).standalone()
        x, y, offset = design.x, design.y, design.offset
        widths, margins = zip(*((len(term.columns), term.margins) for term in design.terms), strict=True)
    n, widths = len(y), np.ones(x.shape[1], int) if widths is None else np.array(widths)
    known = {
        "inside": options.get("force_in", ()),
        "outside": options.get("force_out", ()),
    } | problems.plain_rules(x, widths, margins, options)
    margins, signs = known["margins"], known.pop("signs")
    noise = np.random.default_rng(0).standard_normal(n)
    models = brute.all_models(
        np.asarray(x), noise, widths=widths, half_steps=getattr(x, "half_steps", 0), **known, **shared
    )
    criterion, intercept = options.get("criterion"), models.intercept
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        try:
            found = search(first, second, family, options)
        except fs.InputError as error:
            if signs and "found no model" in str(error):
                found = [], [], []
            else:
                models.n += criterion == "aicc"  # there is no variance to count
                if "converge" not in str(error) and problems._is_impossible(models, options, margins):
                    return
                raise
    codes, sizes, values = found
    weights, offset = options.get("weights", np.ones(n)), np.zeros(n) if offset is None else offset
    terms = np.append(models.code, 0)[:, None] >> np.arange(len(widths))[::-1] & 1
    bases, least = _bases(
        np.asarray(x), weights, intercept, terms.repeat(widths, axis=1), np.append(models.size, 0)
    )
    (*deviance, null), eta = least_deviances(family, bases, y, weights, offset)
    deviance, size = np.array(deviance), models.size
    spread = np.abs(x).max(0) / np.maximum(np.ptp(x, axis=0), 1e-300) * (np.ptp(x, axis=0) > 0)
    stored = np.max(getattr(x, "half_steps", 0) / np.maximum(np.ptp(x, axis=0), 1e-300))
    aliased = terms[:-1] @ widths > size  # which column is left out then matters, by the data's rounding
    rounding = (1e-14 + (1e-14 * spread.max() + 100 * stored) * aliased) / least[:-1]
    counts = 1e-13 * np.sqrt(weights @ y * deviance.clip(0)) + 1e-15 * weights.sum()
    error = (
        1e-9 * (min(null, 100) + deviance + weights.mean().clip(0, 1))
        + rounding * (deviance + np.sqrt(null * deviance.clip(0)))
        + counts
    )
    for model, value in zip(codes, values, strict=True):
        i = min(np.searchsorted(models.code, model), len(size) - 1)
        assert abs(value - deviance[i]) <= error[i], f"{model:b} has deviance {deviance[i]}, not {value}"
    perfect = deviance <= 1e-9 * min(weights.mean(), 1)
    if (~perfect & (deviance <= error)).any():
        raise brute.Ambiguous("a fit is on the threshold of being perfect")
    pool = (size <= options.get("nvmax", np.inf)) & ((size >= options.get("nvmin", 0)) | perfect)
    for i in np.flatnonzero(pool) if signs else ():
        signed = {np.cumsum(widths)[j] - 1: sign for j, sign in signs.items() if terms[i, j]}
        pool[i] = _has_signs(
            family, np.asarray(x), terms[i].repeat(widths), intercept, eta[i], offset, signed
        )
    pool &= size <= size[pool & perfect].min(initial=size.max(initial=0))
    outside = np.zeros(len(widths), bool)
    for term in known["outside"]:
        outside |= [j == term or term in margins[j] for j in range(len(widths))]
    score = deviance + _penalty(criterion, size, n, intercept, widths[~outside].sum())
    if criterion == "ebic" and perfect.any():
        raise brute.Ambiguous("EBIC can favour a model larger than a perfect one, where a search stops")
    nbest = options.get("nbest", np.inf if "within" in options else 1)
    pool &= score < np.inf
    if not len(codes):
        assert not (pool & (size >= options.get("nvmin", 0))).any(), "it found no model"
        return
    if criterion is not None:
        _check_ranking(
            models.code[pool], score[pool], error[pool], codes, nbest, options.get("within", np.inf)
        )
        return
    expected = sorted(set(size[pool].tolist()))
    expected = expected[1:] if "nvmin" not in options and expected[0] == 0 and len(expected) > 1 else expected
    assert sorted(set(sizes.tolist())) == expected, f"sizes {sizes}, not {expected}"
    for k in expected:
        some = pool & (size == k)
        _check_ranking(models.code[some], score[some], error[some], codes[sizes == k], nbest, np.inf)


def search(first, second, family, options):
    """The codes, sizes and deviances of the models found."""
    verb = fs.best_subset if "criterion" in options else fs.regsubsets
    result = verb(first, second, family=family, **options)
    assert result.optimal
    sizes = result.table.index.get_level_values("size").to_numpy()
    return np.array(brute.codes_of(result.which), int), sizes, result.table["deviance"].to_numpy()


def rare_columns(rng, n, p):
    """Indicators of a few rows, which separate them."""
    x, y = problems.correlated(rng, n, p)
    rare = rng.random(p) < 0.5
    x[:, rare] = (rng.random((n, p)) < rng.uniform(0.02, 0.2))[:, rare] * rng.lognormal(
        0, rng.integers(2), (n, 1)
    )
    return x, y


def heavy_tails(rng, n, p):
    x, y = problems.correlated(rng, n, p)
    return np.sign(x) * np.expm1(rng.uniform(1, 3) * np.abs(x)) * (rng.random((n, p)) < 0.7), y


KINDS = [
    *(
        getattr(problems, name)
        for name in [
            "correlated",
            "correlated",
            "latent",
            "near_duplicates",
            "dependent",
            "constants",
            "dummies",
            "scaled",
            "offset",
            "shares",
        ]
    ),
    *(
        getattr(problems, name)
        for name in [
            "single_precision",
            "polynomial",
            "wide",
            "ties",
            "pass_or_fail",
            "duplicates",
            "nested_dummies",
            "whole_numbers",
            "hidden_pairs",
        ]
    ),
    rare_columns,
    rare_columns,
    heavy_tails,
]


def _response(rng, signal):
    """A family, a response that follows the signal, and any trials."""
    n, spread = len(signal), signal.std()
    eta = (signal - signal.mean()) / (spread or 1.0) * rng.choice([0, 0.5, 1, 2, 5])
    kind = rng.choice(["binary", "binary", "rare", "trials", "counts", "counts", "sparse", "large"])
    if kind in ("binary", "rare"):
        return "binomial", 1.0 * (rng.random(n) < expit(eta - 3 * (kind == "rare"))), None
    if kind == "trials":
        trials = rng.integers(1, rng.choice([3, 20, 10**6]), n, endpoint=True)
        return "binomial", rng.binomial(trials, expit(eta)) / trials, 1.0 * trials
    level = {"counts": 1.0, "sparse": -2.0, "large": rng.uniform(5, 20)}[kind]
    return "poisson", 1.0 * rng.poisson(np.exp(level + eta.clip(-8, 8) / 2)), None


def random_search(seed, terms, kind=None, rows=120, ruled=False):
    """The data, family, options and groups' widths. `kind` is "groups", or one of KINDS or FORMULA_KINDS."""
    rng = np.random.default_rng(seed)
    kinds = [*KINDS, *["groups", "formula", "survey"] * 3, "factorial"]
    kind, widths = kind or kinds[rng.integers(len(kinds))], None
    if kind in problems.FORMULA_KINDS:
        first, data = problems.FORMULA_KINDS[kind](rng, min(max(terms, 3), 12))
        terms, signal = len(build_design(first, data).terms), data["y"].to_numpy()
    elif kind == "groups":
        widths = rng.choice([1, 1, 2, 3], min(terms, 6 if terms < 12 else 11))
        first, signal = rng.choice(KINDS)(rng, rng.integers(8, rows), min(widths.sum(), 30))
        widths = np.diff(np.unique(np.r_[0, np.minimum(widths.cumsum(), first.shape[1])]))
        terms = len(widths)
    else:
        first, signal = kind(rng, rng.integers(terms + 2, rng.choice([2 * terms + 12, rows])), terms)
    (family, second, trials), options = _response(rng, signal), problems._options(rng, terms, len(signal))
    if options.get("criterion") in ("cp", "adjr2"):
        options["criterion"] = "aic"
    if trials is not None:
        options["weights"] = trials
    if kind in problems.FORMULA_KINDS:
        second = data.assign(y=second, exposure=rng.normal(size=len(signal)) * rng.choice([0.3, 3]))
        first += " + offset(exposure)" * (rng.random() < 0.4)
    if widths is not None:
        options["groups"] = np.repeat(np.arange(len(widths)), widths)
    if ruled:
        options |= problems.rules_for(rng, first, second, options, widths)
    return first, second, family, options, widths


def check_random_search(seed, terms, kind=None, ruled=False):
    check_search(*random_search(seed, terms, kind, ruled=ruled))


def check_bounds(seed, terms, kind=None, ruled=False):
    """A search too large for brute force must end, to the last bit, as if its own fit had had every model."""
    first, second, family, options, _ = random_search(seed, terms, kind, rows=600, ruled=ruled)
    verb = fs.best_subset if "criterion" in options else fs.regsubsets
    with warnings.catch_warnings(action="ignore", category=fs.FastsubsetWarning):
        try:
            result = verb(first, second, family=family, **options)
        except fs.InputError as error:
            assert "converge" not in str(error)
            raise brute.Ambiguous("the search has no answer") from error
    problem, found = result._problem, result._state.incumbents
    if not found.rss.all():
        if problem.criterion == "ebic":
            raise brute.Ambiguous("EBIC can favour a model larger than a perfect one, where a search stops")
        problem = replace(problem, hi=found.size[found.rss == 0].min())
    rules, worker = problem.constraints, GlmWorker.of(problem)
    held = np.arange(2**rules.count)[:, None] >> np.arange(rules.count) & 1 > 0
    term, margin = rules.needs.T
    held = held[(held & ~rules.free == rules.forced).all(1) & (held[:, margin] >= held[:, term]).all(1)]
    worker.offer(pack(held[:, rules.owner]))
    for ours, every in zip(found, report(worker.incumbents), strict=True):
        np.testing.assert_array_equal(ours, every)
