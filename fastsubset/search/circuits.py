"""Exact dependencies among single columns, such as duplicates or every dummy of a factor.

They make many models span the same space, and so tie. The tree visits only the one with the earliest columns.
If more than the best model is wanted, the others are made from it afterwards, by swaps.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..arrays import Bools, Floats
from ..core.constraints import pack, unpack
from ..core.fit import Fit
from ..core.qr import QR
from ..kernels.tolerances import TIE
from .incumbents import contenders
from .problem import Problem
from .worker import TreeWorker

Circuit = tuple[int, ...]  # columns, ascending

_SUSPECT = 1e-12  # a pivot so small may be a dependency
_NO_SHARE = 1e-9  # a column with a smaller coefficient is no part of a dependency
_QUIET = 2e-12  # rounding in a column, below which rank is judged alike for all
_LEAST_SHARE = 1 / 30  # if a part is smaller, swapping it would cost digits, and the fits would not tie
_MOST_WORK = 10**9  # multiplications


def find_circuits(problem: Problem) -> list[Circuit]:
    """Some sets of free columns, in which each is a combination of the others and of the forced ones."""
    qr, p = problem.qr, problem.qr.p
    if len(qr.r) > p and np.abs(qr.r.diagonal()[:p]).min() > _SUSPECT and qr.n > p + 1:
        return []
    lone = (problem.constraints.free & problem.constraints.lone)[problem.constraints.owner]
    pairs = _duplicates(qr.r[:, :p], lone)
    pairs = [pair for pair in pairs if _round_alike(qr, pair) and _ruled_alike(problem, *pair)]
    lone[[later for _, later in pairs]] = False
    if len(conflicts := problem.constraints.conflicts):
        lone &= ~conflicts[problem.constraints.owner].any(axis=1)
    return [*pairs, *(_wider_circuits(problem, lone) if qr.r.size * len(qr.r) < _MOST_WORK else [])]


def _round_alike(qr: QR, columns: Sequence[int]) -> bool:
    """A column with more rounding may be aliased beside some third one, where its equal is not."""
    rounding = [qr.noise[j] + qr.storage[j] for j in columns]
    return bool(max(rounding) <= max(4 * min(rounding), _QUIET))


def _ruled_alike(problem: Problem, one: int, other: int) -> bool:
    """Whether one duplicate keeps the rules wherever the other does."""
    constraints, r = problem.constraints, problem.qr.r
    if len(signs := constraints.signs) and signs[one] != signs[other] * np.sign(r[:, one] @ r[:, other]):
        return False
    if not len(constraints.conflicts):
        return True
    terms = constraints.owner[[one, other]]
    return set(np.flatnonzero(np.not_equal(*constraints.conflicts[terms]))) <= set(terms)


@lru_cache(maxsize=8)
def _direction(rows: int) -> Floats:
    return np.random.default_rng(0).uniform(-1, 1, rows)


def _duplicates(r: Floats, lone: Bools) -> list[tuple[int, int]]:
    """Each column that is an earlier one but for its scale, with the first such. They sort side by side."""
    along = _direction(len(r)) @ r
    columns = np.flatnonzero(lone & (along != 0))
    columns = columns[np.abs(along[columns]).argsort()]
    apart = np.diff(np.abs(along[columns]), prepend=-1) > _SUSPECT
    if apart.all():
        return []
    first = np.minimum.reduceat(columns, np.flatnonzero(apart))[apart.cumsum() - 1]
    first, columns = first[first != columns], columns[first != columns]
    same = np.linalg.norm(r[:, columns] - r[:, first] * np.sign(along[columns] * along[first]), axis=0) <= TIE
    return list(zip(first[same].tolist(), columns[same].tolist(), strict=True))


def _wider_circuits(problem: Problem, lone: Bools) -> list[Circuit]:
    """For each column that depends on earlier ones, those that it needs."""
    qr, forced, signs = problem.qr, problem.constraints.forced_positions, problem.constraints.signs
    if np.count_nonzero(lone) > 2 * len(qr.r):  # they all depend, but in circuits too wide to matter
        return []
    fit, circuits = Fit(qr, forced + np.flatnonzero(lone).tolist()), []
    for column, shares in zip(fit.aliased, fit.dependencies().T, strict=True):
        used = np.abs(shares) > _NO_SHARE
        others, shares = fit.pivots[used], np.abs(shares[used])
        members = [*others[lone[others]].tolist(), column]
        balanced = shares.min(initial=1) > _LEAST_SHARE and shares.max(initial=1) < 1 / _LEAST_SHARE
        if (
            lone[column]
            and 2 <= len(members) <= min(problem.hi + 1, qr.n - 2)
            and balanced
            and not (len(signs) and signs[[*others, column]].any())  # a swap changes all their coefficients
            and _round_alike(qr, members)
        ):
            residual = np.asarray(np.linalg.qr(qr.r[:, [*others, column]], mode="r"))[-1, -1]
            if abs(residual) <= TIE:
                circuits.append(tuple(members))
    return circuits


def without_duplicates(problem: Problem, circuits: list[Circuit]) -> Problem:
    """For the tree. A duplicate never wins a tie, so it need not be free."""
    if not (later := [circuit[1] for circuit in circuits if len(circuit) == 2]):
        return problem
    constraints = problem.constraints
    outside = np.bincount(constraints.owner[later], minlength=constraints.count) > 0
    return replace(problem, constraints=constraints.forcing(constraints.forced, outside))


def offer_swaps(circuits: list[Circuit], worker: TreeWorker) -> None:
    """Offer the models that tie with the incumbents, for as long as they become incumbents themselves."""
    p, through = worker.inputs.p, defaultdict[int, list[frozenset[int]]](list)
    for circuit in circuits:
        for column in circuit:
            through[column].append(frozenset(circuit))
    swapped, offered = set[frozenset[int]](), set[frozenset[int]]()
    while (
        models := {
            frozenset(np.flatnonzero(row).tolist()) for row in unpack(contenders(worker.incumbents).sets, p)
        }
        - swapped
    ):
        swapped |= models
        offered |= models
        for model in models:
            touched = ((column, circuit) for column in model for circuit in through[column])
            swaps = {(model | circuit) - {column} for column, circuit in touched if len(circuit - model) == 1}
            for swap in swaps - offered:
                worker.offer(pack(np.bincount(list(swap), minlength=p)[None] > 0))
            offered |= swaps
