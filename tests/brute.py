"""A slow, obvious subset search that checks the fast one. It shares no code with the package.

Every subset of terms is fitted by Gram-Schmidt on the rows, in extended precision where the platform
has it. Each column carries its own coefficients along, in extra rows, which say how much rounding
the fit of a double-precision solver may hold.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb

EPS = np.finfo(float).eps


class Ambiguous(Exception):
    """The data lies on a threshold of rank or of a perfect fit, so more than one answer is right."""


@dataclass
class Models:
    """Every allowed model."""

    code: np.ndarray  # the terms held, as bits; the first term is the highest bit
    size: np.ndarray
    norm: np.ndarray  # of the residuals, with those of a ridge; 0 if the fit is perfect
    error: np.ndarray  # the most that rounding may move that norm
    tie: float
    n: int
    intercept: bool
    tss: float
    sigma2: float
    columns: int  # that may be in a model
    ridge: float


def _project(a, n, column, uncentred, stored):
    """Take the first column out of the others, in each subset's matrix. Returns which gained rank."""
    pivot, rest = a[:, :, 0], a[:, :, 1:]
    length = np.sqrt((pivot[:, :n] ** 2).sum(1))
    noise = 1e-13 * np.abs(pivot[:, n:]) @ uncentred
    if ((length > noise / 30) & (length < noise * 30)).any():
        raise Ambiguous(f"column {column} is on the threshold of dependence")
    # Rounding to a step leaves at most half of it. The solver allows a few times that.
    rounding = np.abs(pivot[:, n:]) @ stored
    if ((length > rounding) & (length < rounding * 30)).any():
        raise Ambiguous(f"column {column} is on the threshold of a rounded dependency")
    gains = length > noise + rounding
    unit = pivot / np.where(gains, length, np.inf)[:, None]
    for _ in range(2):
        rest = rest - unit[:, :, None] * (unit[:, :n, None] * rest[:, :n]).sum(1)[:, None]
    return rest, gains


def _enumerate(a, n, code, size, widths, column, uncentred, stored, largest):
    """Yields the codes, sizes and response columns of all subsets, a batch at a time."""
    if not widths:
        yield code, size, a[:, :, 0]
        return
    held, grown = a, size
    for offset in range(widths[0]):
        held, gains = _project(held, n, column + offset, uncentred, stored)
        grown = grown + gains
    keep = grown < largest
    yield (2 * code[~keep] + 1) << len(widths) - 1, grown[~keep], held[~keep, :, -1]
    halves = [(a[:, :, widths[0] :], 2 * code, size), (held[keep], 2 * code[keep] + 1, grown[keep])]
    if a.size < 500_000:
        halves = [tuple(map(np.concatenate, zip(*halves, strict=True)))]
    for matrices, codes, sizes in halves:
        rest = widths[1:], column + widths[0], uncentred, stored, largest
        yield from _enumerate(matrices, n, codes, sizes, *rest)


def _with_ridge(data, widths, ridge):
    """Each term again on rows of its own, where the other terms and the response are zero."""
    blocks = [data]
    for stop, width in zip(np.cumsum(widths), widths, strict=True):
        own = data[:, stop - width : stop]
        own = np.sqrt((own**2).sum(0, keepdims=True)) if width == 1 else own
        blocks.append(np.zeros((len(own), data.shape[1]), data.dtype))
        blocks[-1][:, stop - width : stop] = np.sqrt(np.longdouble(ridge)) * own
    return np.vstack(blocks)


def all_models(
    x,
    y,
    weights=None,
    intercept=True,
    widths=None,
    margins=None,
    inside=(),
    outside=(),
    nvmax=None,
    half_steps=0,
    ridge=0,
    conflicts=(),
    signs=None,
):
    """Terms are runs of columns of these widths. `inside` and `outside` are the forced terms' positions.

    `nvmax` saves time, and is only for single columns with none forced.
    `half_steps` is the most by which storing the data has moved each value of x.
    No model holds both terms of a pair of `conflicts`. `signs` are by term, for some of one column.
    """
    n, p = x.shape
    widths = [1] * p if widths is None else list(widths)
    margins = [()] * len(widths) if margins is None else margins
    data = np.column_stack([x, y]).astype(np.longdouble)
    w = np.ones(n, np.longdouble) if weights is None else np.asarray(weights, np.longdouble)
    uncentred = np.sqrt(w @ data**2)
    for _ in range(2 * intercept):
        data = data - w @ data / w.sum()
    data *= np.sqrt(w)[:, None]
    centred = np.sqrt((data**2).sum(0))
    if ((centred > uncentred * 1e-13 / 30) & (centred < uncentred * 30e-13))[:p].any():
        raise Ambiguous("a column is on the threshold of being constant")

    stored = np.append(np.sqrt(w @ np.broadcast_to(half_steps, x.shape) ** 2), 0)
    room, rows = n - intercept - 1, n
    if ridge:
        data, room, longer = _with_ridge(data, widths, ridge), p, np.append(np.full(p, np.sqrt(1 + ridge)), 1)
        rows, uncentred, centred, stored = len(data), uncentred * longer, centred * longer, stored * longer
    zero = np.zeros(1, object if len(widths) > 62 else np.int64)
    inside = {*inside, *(margin for term in inside for margin in margins[term])}
    # Forced terms go first, so that of some dependent columns it is an unforced one that is aliased.
    turns = sorted(range(len(widths)), key=lambda term: term not in inside)
    columns = [*np.argsort(np.repeat(np.argsort(turns), widths), kind="stable"), p]
    start = np.vstack([data, np.eye(p + 1)])[None][:, :, columns]
    batches = _enumerate(
        start,
        rows,
        zero,
        np.zeros(1, int),
        [widths[term] for term in turns],
        0,
        uncentred,
        stored,
        np.inf if nvmax is None else nvmax,
    )
    signs = signs or {}
    signed = np.cumsum(widths)[list(signs)] - 1
    parts = [
        (
            c,
            s,
            np.sqrt((r[:, :rows] ** 2).sum(1)),
            np.sqrt(r[:, rows:] ** 2 @ centred**2),
            -r[:, rows + signed] * centred[signed] * list(signs.values()),
        )
        for c, s, r in batches
    ]
    code, size, norm, spread, slopes = map(np.concatenate, zip(*parts, strict=True))
    if inside:
        code = sum(
            (code >> len(turns) - 1 - turn & 1) << len(turns) - 1 - term for turn, term in enumerate(turns)
        )
    order = np.argsort(code)
    code, size, norm, error = (
        code[order],
        size[order],
        norm[order].astype(float),
        24 * EPS * spread[order].astype(float),
    )

    bit = [1 << (len(widths) - 1 - j) for j in range(len(widths))]
    has = [code & b != 0 for b in bit]
    allowed = np.ones(len(code), bool)
    for j in range(len(widths)):
        allowed &= has[j] if j in inside else ~has[j] if j in outside else True
        for margin in margins[j]:
            allowed &= has[margin] | ~has[j]
    full = np.flatnonzero(allowed)[-1] if allowed.any() else 0
    sigma2 = norm[full] ** 2 / (room + 1 - size[full]) if nvmax is None and size[full] <= room else np.nan
    for j in set(range(len(widths))) - inside:
        cycle = {j, *(k for k in margins[j] if j in margins[k])}
        is_margin = np.any([has[k] for k in set(range(len(widths))) - cycle if j in margins[k]], axis=0)
        allowed &= (
            ~has[j] | is_margin | (size[np.searchsorted(code, code & ~sum(bit[k] for k in cycle))] < size)
        )
    allowed &= size <= room
    for one, other in conflicts:
        allowed &= ~(has[one] & has[other])
    doubtful = np.zeros(len(code), bool)
    for j, slope in zip(signs, slopes[order].T, strict=True):
        allowed &= ~has[j] | (slope > error / 10) & (size[np.searchsorted(code, code & ~bit[j])] < size)
        doubtful |= has[j] & (slope < error * 100)

    tie, perfect = float(100 * EPS * centred[p]), float(100 * EPS * uncentred[p])
    surely_perfect = norm + error / 8 <= perfect
    if (allowed & ~surely_perfect & (norm <= perfect + error)).any():
        raise Ambiguous("a fit is on the threshold of being perfect")
    norm, error = np.where(surely_perfect, 0, norm), np.where(surely_perfect, 0, error)
    sigma2 = 0.0 if sigma2 >= 0 and not norm[full] else sigma2
    if (allowed & surely_perfect).any():
        allowed &= size <= size[allowed & surely_perfect].min()
    if (allowed & doubtful).any():
        raise Ambiguous("a coefficient is on the threshold of having a sign")
    picked = (code[allowed], size[allowed], norm[allowed], error[allowed])
    possible = sum(w for j, w in enumerate(widths) if {j, *margins[j]}.isdisjoint(outside))
    return Models(*picked, tie or 1.0, n, intercept, float(centred[p] ** 2), sigma2, possible, ridge)


class Cost(float):
    """A criterion: the RSS, plus this for each coefficient."""


def loss(models, criterion, norm, size):
    """Lower is better. None is the RSS's root."""
    n, k, rss = models.n, size + models.intercept, np.maximum(norm, 0) ** 2
    with np.errstate(all="ignore"):
        if criterion is None:
            return np.sqrt(rss)
        if isinstance(criterion, Cost):
            return rss + criterion * size
        if criterion == "cp" and models.sigma2:
            return rss / models.sigma2 + 2 * k
        if criterion == "adjr2":
            return rss / models.tss * (n - models.intercept) / (n - k)
        if criterion == "aicc":
            return n * np.log(rss) + 2 * (k + 1) * n / (n - k - 2)
        if criterion == "ebic":
            return n * np.log(rss) + k * np.log(n) + 2 * np.log(comb(models.columns, size))
        return n * np.log(rss) + k * {"aic": 2, "cp": 2, "bic": np.log(n)}.get(criterion, criterion)


def codes_of(which):
    return [int("0" + "".join("01"[held] for held in row), 2) for row in np.asarray(which, int)]


def check_ranking(models, pool, codes, rss, nbest, criterion=None, within=np.inf):
    """Assert that these models are the best of a pool, in order, with ties broken as promised."""
    code, size, norm, error = (
        values[pool] for values in (models.code, models.size, models.norm, models.error)
    )
    low, high = loss(models, criterion, norm - error, size), loss(models, criterion, norm + error, size)
    # Norms up to one tie apart must tie. The search rounds them to eighths of one, so up to 9/8 may.
    could_tie = loss(models, criterion, norm - error - models.tie * 9 / 8, size)
    must_tie = loss(models, criterion, norm + error - models.tie, size)
    summed = 4 * EPS * criterion * size if isinstance(criterion, Cost) else 0 * size  # a sum's own rounding
    low, high, could_tie, must_tie = low - summed, high + summed, could_tie - summed, must_tie + summed
    limits = (low.min() + within, high.min() + within) if within < np.inf else (np.inf, np.inf)
    fewest, most = (must_tie <= limits[0]).sum(), (could_tie <= limits[1]).sum()
    assert min(nbest, fewest) <= len(codes) <= min(nbest, most), (
        f"{len(codes)} models, not {min(nbest, fewest)}"
    )
    left = np.ones(len(code), bool)
    for reported, squares in zip(codes, rss, strict=True):
        i = min(np.searchsorted(code, reported), len(code) - 1)
        assert code[i] == reported and left[i], f"{reported:b} is not allowed at this size, or is repeated"
        if isinstance(criterion, Cost):
            assert low[i] <= squares <= high[i], f"the objective {squares} is not {low[i]}"
        else:
            assert abs(np.sqrt(squares) - norm[i]) <= error[i], f"RSS {squares} is not {norm[i] ** 2}"
        assert could_tie[i] <= high[left].min(), (
            f"{reported:b} is beaten by {code[left][high[left].argmin()]:b}"
        )
        precedes = (size < size[i]) | ((size == size[i]) & (code > reported))
        rivals = left & precedes & (must_tie <= min(low[left].min(), limits[0]))  # none is past `within`
        assert not rivals.any(), f"{reported:b} should lose a tie"
        left[i] = False


def check(result, models, nvmin=None, nvmax=None, nbest=1, criterion=None, within=np.inf, cost=None):
    """Assert that a Subsets is right."""
    assert result.optimal
    table, codes = result.table, np.array(codes_of(result.which), object)
    criterion = criterion if cost is None else Cost(cost)
    sizes = table.index.get_level_values("size").to_numpy()
    rss = table["objective" if models.ridge or cost is not None else "rss"].to_numpy()
    if models.ridge and nvmax is None and cost is None:
        nvmax = max(models.n - models.intercept - 1, nvmin or 0, models.size.min())
    pool = models.size <= (np.inf if nvmax is None else nvmax)
    if criterion == "aicc":
        pool &= models.size + models.intercept + 2 < models.n
    pool &= (models.size >= (nvmin or 0)) | (models.norm == 0)
    if criterion is not None:
        check_ranking(models, pool, codes, rss, nbest, criterion, within)
        return
    expected = sorted(set(models.size[pool].tolist()))
    expected = expected[1:] if nvmin is None and expected[0] == 0 and len(expected) > 1 else expected
    assert sorted(set(sizes.tolist())) == expected
    for size in expected:
        check_ranking(models, pool & (models.size == size), codes[sizes == size], rss[sizes == size], nbest)
