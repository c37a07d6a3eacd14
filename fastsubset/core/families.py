"""The distributions of a binary or count response, each with its canonical link.

`eta` is the linear predictor, offset included. It may be infinite, as it is in a separated row.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..checks import one_of
from ..errors import Argument, InputError, warn

_WHOLE = 1e-3  # a count may be this far from a whole number, as in R


@dataclass(frozen=True)
class Family(ABC):
    """Arrays have one value a row, and `weights` are the prior ones: None if all are 1."""

    name: ClassVar[str]

    @abstractmethod
    def check(self, y: Floats, weights: Floats | None, response: str) -> None:
        """Refuse a response outside the range, and warn of counts that are not whole."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """The linear predictor that gives these means."""

    @abstractmethod
    def start(self, y: Floats, weights: Floats | None) -> Floats:
        """Means near the response, and strictly inside the range."""

    @abstractmethod
    def moments(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """y less its mean, and its variance, which is the mean's slope too. Both are exact in the tails."""

    @abstractmethod
    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        """Each row's deviance at weight 1."""

    @abstractmethod
    def saturated(self, y: Floats, weights: Floats | None) -> float:
        """−2 log-likelihood if every mean were its response. R's `AIC()` is this + deviance + 2 × rank."""

    @abstractmethod
    def sides(self, y: Floats) -> Ints:
        """1 where a row's deviance falls to zero as eta rises without end, −1 where as it falls, else 0."""

    @np.errstate(over="ignore")
    def deviance(self, y: Floats, eta: Floats, weights: Floats | None) -> float:
        units = self.unit_deviance(y, eta)
        return float((units if weights is None else weights * units).sum())


class Binomial(Family):
    """The response is the share of successes, and the weight is the number of trials. The link is logit."""

    name = "binomial"

    def check(self, y: Floats, weights: Floats | None, response: str) -> None:
        _refuse_any(
            (y < 0) | (y > 1),
            y,
            response,
            "A binomial response is 0 or 1, boolean, a factor of two levels, or a proportion with the trials"
            " as weights.",
        )
        if not _whole((y if weights is None else y * weights)[(y > 0) & (y < 1)]):
            warn(
                f"The proportions in {response!r} are not whole numbers of successes. Give the trials as ",
                Argument("weights"),
                ".",
            )

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return np.asarray(np.where(eta > 0, 1.0, odds) / (1 + odds))

    @np.errstate(divide="ignore")
    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean) - np.log1p(-mean))

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        trials = 1.0 if weights is None else np.minimum(weights, 1e6)
        return (trials * y + 0.5) / (trials + 1)

    def moments(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(-np.abs(eta))
        likelier = 1 / (1 + odds)
        rarer = odds * likelier
        return (y - ~np.signbit(eta)) + np.copysign(rarer, eta), rarer * likelier

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        against = (eta > 0) - y
        half = np.log1p(np.exp(-np.abs(eta))) + against * np.where(against == 0, 0.0, eta)
        if (inside := (y > 0) & (y < 1)).any():
            half[inside] -= _entropy(y[inside])
        return np.asarray(2 * np.maximum(half, 0))

    def saturated(self, y: Floats, weights: Floats | None) -> float:
        if not (inside := (y > 0) & (y < 1)).any():
            return 0.0
        share = y[inside]
        trials = np.ones(len(share)) if weights is None else weights[inside]
        ways = _log_factorial(trials) - _log_factorial(trials * share) - _log_factorial(trials * (1 - share))
        return float(2 * (trials * _entropy(share) - ways).sum())

    def sides(self, y: Floats) -> Ints:
        return np.asarray((y == 1).astype(np.int64) - (y == 0))


class Poisson(Family):
    """The response is a count. The link is log."""

    name = "poisson"

    def check(self, y: Floats, weights: Floats | None, response: str) -> None:
        _refuse_any((y < 0) | (y > 2.0**53), y, response, "A Poisson response is a count, from 0 to 9e15.")
        if not _whole(y):
            warn(f"The counts in {response!r} are not whole. For a rate, put offset(log(exposure)) in.")

    @np.errstate(over="ignore")
    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    @np.errstate(divide="ignore")
    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        return y + 0.1

    def moments(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        mean = self.mean(eta)
        return y - mean, mean

    @np.errstate(over="ignore", invalid="ignore")
    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        gap = np.minimum(eta, 1e300) - np.log(y + (y == 0))  # so that large counts cost no digits
        return 2 * np.where(y > 0, y * (np.expm1(gap) - gap), np.exp(eta))

    def saturated(self, y: Floats, weights: Floats | None) -> float:
        # From 1e5 up the direct form cancels, and two terms of Stirling's series are exact.
        large = np.maximum(y, 1e5)
        direct = _log_factorial(y) + y - y * np.log(y + (y == 0))
        units = np.where(y < 1e5, direct, np.log(2 * np.pi * large) / 2 + 1 / (12 * large))
        return float(2 * (units if weights is None else weights * units).sum())

    def sides(self, y: Floats) -> Ints:
        return np.where(y == 0, -1, 0)


BINOMIAL, POISSON = Binomial(), Poisson()
_BY_NAME = {"gaussian": None, "binomial": BINOMIAL, "poisson": POISSON}


def read_family(family: object) -> Family | None:
    """The argument `family`, as the user gave it. None is the Gaussian, which is least squares."""
    name = family.lower() if isinstance(family, str) else family
    return _BY_NAME[one_of(name, "family", list(_BY_NAME))]


def _refuse_any(outside: Bools, y: Floats, response: str, rule: str) -> None:
    if outside.any():
        raise InputError(f"The response {response!r} has the value {y[outside.argmax()]:.15g}. {rule}")


def _whole(counts: Floats) -> bool:
    return bool((np.abs(counts - np.rint(counts)) <= _WHOLE).all())


def _entropy(share: Floats) -> Floats:
    return np.asarray(-share * np.log(share) - (1 - share) * np.log1p(-share))


def _log_factorial(counts: Floats) -> Floats:
    """SciPy's would take longer to import than most searches take."""
    distinct, places = np.unique(counts, return_inverse=True)
    return np.array([math.lgamma(count + 1) for count in distinct.tolist()])[places]
