"""Regression diagnostics: the influence of each row, and the tables behind the residual plots."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..data import Design
from ..data.matrices import dense
from ..errors import InputError, warn
from ..tables import frame, matrix, series
from .estimates import Estimates, beyond_rounding
from .glm_estimates import GlmEstimates

if TYPE_CHECKING:
    import pandas as pd

_LEVERAGE_ROUNDING = 0.05  # a leverage's rounding error, as a share of the QR's bound on it
_MOST_PANELS = 64

Columns = str | Sequence[str] | None  # names of terms or coefficients


class Influence:
    """From each row's leverage and residual alone: no refit, and no n × n matrix.

    A row with leverage 1 cannot be predicted from the others, so its deletion measures are NaN.
    """

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates
        weights = estimates.design.weights
        self.weights: Floats | float = 1.0 if weights is None else weights
        self.rows: Ints | slice = slice(None)  # those of the model that are measured
        self.residuals, self.rss = (
            estimates.residuals,
            estimates.rss,
        )  # unweighted, and their weighted squares

    @cached_property
    def hat(self) -> Floats:
        e = self.estimates
        hat: Floats = self.weights * e.unit_variance_at(e.design.x)
        noise = (e.qr.noise * e.qr.scale)[e.fit.pivots]
        rounding = _LEVERAGE_ROUNDING * float(np.linalg.norm(noise[:, None] * e.inverse))
        hat[hat >= 1 - max(rounding, 4 * float(np.finfo(float).eps))] = 1.0
        return hat if e.df_resid else np.ones_like(hat)

    @property
    def _room(self) -> Floats:
        return np.where(self.hat < 1, 1 - self.hat, np.nan)

    @property
    def press_residuals(self) -> Floats:
        """Each row's error when it is predicted from the others."""
        return self.residuals / self._room

    @property
    def press(self) -> float:
        return float(np.sum(self.weights * self.press_residuals**2))

    def _deleted_sigma(self) -> Floats:
        """Sigma without each row."""
        e = self.estimates
        rss = np.maximum(self.rss - e.weighted(self.residuals) ** 2 / self._room, 0.0)
        return np.sqrt(rss / (e.df_resid - 1 if e.df_resid > 1 else math.nan))

    @np.errstate(all="ignore")
    def measures(self) -> dict[str, Floats | Bools]:
        """The columns of `LinearModel.influence`, as new arrays."""
        e, hat, room = self.estimates, self.hat, self._room
        sigma = math.sqrt(self.rss / e.df_resid) if e.df_resid else math.nan
        scaled = e.weighted(self.residuals) / sigma
        shrinkage = self._deleted_sigma() / sigma
        standard = scaled / np.sqrt(room)
        student = standard / shrinkage
        return {
            "hat": hat.copy(),
            "scaled": scaled,
            "rstandard": standard,
            "rstudent": student,
            "press": self.press_residuals,
            "cooks_d": standard**2 * hat / (room * e.rank),
            "dffits": student * np.sqrt(hat / room),
            "covratio": shrinkage ** (2 * e.rank) / room,
            "high_leverage": hat > 2 * e.rank / e.design.n * (1 + 1e-12),
        }

    @np.errstate(all="ignore")
    def dfbetas(self) -> Floats:
        """(n, rank): how far each row moves each estimated coefficient, in standard errors without it."""
        e = self.estimates
        first = int(e.design.intercept)
        directions = e.root.T / e.unit_errors[e.estimated]
        constant = directions[:first].sum(axis=0) / math.sqrt(e.qr.weight)
        changes = np.empty((e.design.n, e.rank))
        for rows, centred in e.centred_blocks(e.design.x):
            changes[rows] = constant + (centred @ e.inverse) @ directions[first:]
        changes *= (self.weights * self.press_residuals / self._deleted_sigma())[:, None]
        return changes

    def labelled_residuals(self) -> pd.Series[float]:
        """As plots show them."""
        e = self.estimates
        name = "Weighted residuals" if e.design.weighted else "Residuals"
        return series(e.weighted(self.residuals), e.design.index, name)

    def panels(self) -> tuple[pd.Series[float], pd.Series[float], pd.DataFrame | None]:
        """The fitted values, the residuals and, unless the fit is perfect, the measures."""
        fitted = series(self.estimates.design.y - self.residuals, None, "Fitted values")
        return (
            fitted,
            self.labelled_residuals(),
            frame(self.measures(), None, copy=False) if self.rss else None,
        )

    def added_variables(self, columns: Columns) -> tuple[pd.DataFrame, Floats, pd.Series[float]]:
        """What the other columns leave of each chosen one, its coefficient, and the fit's own residuals."""
        e = self.estimates
        return *_added_variables(e, columns), series(e.weighted(e.residuals), None, "residuals")


class GlmInfluence(Influence):
    """As in R: that of the last weighted least-squares step, with deviance residuals in place of its own.

    Separated rows are not measured.
    """

    def __init__(self, whole: GlmEstimates) -> None:
        super().__init__(whole.least_squares)
        self.whole, self.rows = whole, whole.overlap
        self.residuals, self.rss = whole.residuals[self.rows] / np.sqrt(self.weights), whole.deviance

    @np.errstate(all="ignore")
    def measures(self) -> dict[str, Floats | Bools]:
        linear, hat, room = super().measures(), self.hat, self._room
        deviance, pearson = self.whole.residuals[self.rows], self.whole.pearson_residuals()
        measures: dict[str, Floats | Bools] = {
            "hat": linear["hat"],
            "pearson": pearson,
            "rstandard": deviance / np.sqrt(room),
            "rstudent": np.sign(deviance) * np.sqrt(deviance**2 + hat * pearson**2 / room),
            "cooks_d": (pearson / room) ** 2 * hat / self.estimates.rank,
            **{name: linear[name] for name in ("dffits", "covratio", "high_leverage")},
        }
        return {name: self._for_every_row(values) for name, values in measures.items()}

    def dfbetas(self) -> Floats:
        changes = self.estimates.spread(super().dfbetas().T)
        changes[self.whole.separated] = np.nan
        return np.asarray(self._for_every_row(changes[self.whole.estimated].T))

    def labelled_residuals(self) -> pd.Series[float]:
        whole = self.whole
        return series(whole.residuals[self.rows], whole.design.index[self.rows], "Deviance residuals")

    def panels(self) -> tuple[pd.Series[float], pd.Series[float], pd.DataFrame | None]:
        eta = series(self.whole.maximum.eta[self.rows], None, "Linear predictor")
        measures = frame(self.measures(), None, copy=False).iloc[self.rows]
        return eta, self.labelled_residuals(), measures if self.estimates.df_resid and self.rss else None

    def _for_every_row(self, values: NDArray[Any]) -> NDArray[Any]:
        full = np.full((self.whole.design.n, *values.shape[1:]), False if values.dtype == bool else np.nan)
        full[self.rows] = values
        return full


def regressors(design: Design, columns: Columns) -> pd.DataFrame:
    """The columns of the model matrix that these terms or coefficients name. A term of factors is one."""
    import pandas as pd

    found: dict[int, tuple[str, Any]] = {}  # by first column
    named = set() if columns is None else {columns} if isinstance(columns, str) else set(columns)
    usable = dict.fromkeys(range(design.p))
    for place, term in enumerate(design.terms):
        if (columns is None or term.label in named) and (factor := design.factor(place)) is not None:
            found[term.columns[0]] = (
                term.label,
                pd.Categorical.from_codes(factor.codes, pd.Index(factor.levels)),
            )
            for column in term.columns[1:]:
                del usable[column]
    chosen = [
        found.get(j) or (design.columns[j], dense(design.x[:, j : j + 1])[:, 0])
        for j in _chosen(design, columns, [*usable])
    ]
    return frame(dict(chosen), None)


def _added_variables(e: Estimates, columns: Columns) -> tuple[pd.DataFrame, Floats]:
    """What the other columns leave of each chosen one, times √weight, and its coefficient."""
    design, pivots = e.design, list(map(int, e.fit.pivots))
    chosen = _chosen(design, columns, pivots)
    places = [pivots.index(column) for column in chosen]
    # Column j of X(X'WX)⁻¹ is x_j's residual on the others, divided by its weighted sum of squares.
    directions = e.inverse[places] @ e.inverse.T / np.sum(e.inverse[places] ** 2, axis=1, keepdims=True)
    left = np.empty((len(chosen), design.n))
    for rows, centred in e.centred_blocks(design.x):
        left[:, rows] = directions @ centred.T
    left = e.weighted(left)
    explained = beyond_rounding(e.slopes[places] ** 2 * np.einsum("ij,ij->i", left, left), e.fit)
    names = [design.columns[column] for column in chosen]
    return matrix(left.T, None, names), np.where(explained > 0, e.slopes[places], 0.0)


def _chosen(design: Design, columns: Columns, usable: Sequence[int]) -> list[int]:
    """Positions in the model matrix, from the names of coefficients or of terms."""
    if columns is None:
        if len(usable) > _MOST_PANELS:
            warn(
                f"Showing the first {_MOST_PANELS} of {len(usable):,} columns."
                " In Python, choose others with columns=."
            )
        chosen = list(usable[:_MOST_PANELS])
    else:
        places = {term.label: list(term.columns) for term in design.terms}
        places |= {name: [column] for column, name in enumerate(design.columns)}
        chosen = []
        for name in [columns] if isinstance(columns, str) else columns:
            if not (found := [column for column in places.get(name, ()) if column in usable]):
                cause = "aliased" if name in places else "not a term or a slope of the model"
                raise InputError(f"columns names {name!r}, which is {cause}.")
            chosen += found
        if len(chosen) > _MOST_PANELS:
            raise InputError(f"columns asks for {len(chosen):,} panels, and the limit is {_MOST_PANELS}.")
    if not chosen:
        raise InputError("There is no predictor to plot.")
    return chosen
