"""Pictures of a model's residuals. They come multiplied by √weight, in a Series whose name says so."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from .canvas import ACCENT, FAINT, INK, note, panels, plain, scatter, smooth, told_apart

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMED_ROWS = 3
_QUARTILES = (0.25, 0.5, 0.75)
_BOX = 0.3  # half its width
_MOST_LEVELS = 20  # that are named on an axis
_ACROSS, _ON_END = 36, 9  # letters that fit under a panel
_STANDARDISED = "Standardised residuals"


def four_panels(
    along: pd.Series[float], residuals: pd.Series[float], influence: pd.DataFrame | None, rank: int
) -> Figure:
    """R's default panels. As there, rows of leverage 1 appear only in the first.

    `along` holds the fitted values. `influence` has hat, rstandard and cooks_d, unless the fit is perfect.
    """
    from scipy.special import ndtri

    figure, (against_fit, normal, spread, leverage) = panels(4, 4.6, 3.7)
    against_fit.set(title="Residuals vs fitted", xlabel=along.name, ylabel=residuals.name)
    normal.set(title="Normal Q-Q", xlabel="Normal quantiles", ylabel=_STANDARDISED)
    spread.set(title="Scale-location", xlabel=along.name, ylabel=f"√|{_STANDARDISED}|")
    leverage.set(title="Residuals vs leverage", xlabel="Leverage", ylabel=_STANDARDISED)
    fitted, values = np.asarray(along), np.asarray(residuals)
    _residual_panel(against_fit, fitted, values)
    if influence is None:
        for ax in (normal, spread, leverage):
            note(ax, "The fit is perfect")
        return figure
    _name_rows(against_fit, fitted, values, np.abs(values), residuals.index)

    usable = influence["hat"].to_numpy() < 1
    hat, standard, cooks = (influence[name].to_numpy()[usable] for name in ("hat", "rstandard", "cooks_d"))
    fitted, rows, n = fitted[usable], residuals.index[usable], len(hat)

    shift, quantiles = 3 / 8 if n <= 10 else 1 / 2, np.empty(n)
    quantiles[standard.argsort()] = ndtri((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    scatter(normal, quantiles, standard)
    normal.axline(
        *zip(ndtri([0.25, 0.75]), np.quantile(standard, [0.25, 0.75]), strict=True), color=FAINT, ls=":"
    )
    _name_rows(normal, quantiles, standard, np.abs(standard), rows)

    roots = np.sqrt(np.abs(standard))
    scatter(spread, fitted, roots)
    smooth(spread, fitted, roots)
    _name_rows(spread, fitted, roots, roots, rows)

    _residual_panel(leverage, hat, standard)
    _cooks_contours(leverage, rank, float(hat.max()))
    _name_rows(leverage, hat, standard, np.nan_to_num(cooks), rows)
    return figure


def against_regressors(regressors: pd.DataFrame, residuals: pd.Series[float]) -> Figure:
    """The residuals against each column, or by its levels if it is categorical."""
    figure, axes = panels(regressors.shape[1], 3.3, 2.9, below=0.75)
    for ax, name, (_, x) in zip(axes, told_apart(list(regressors), 30), regressors.items(), strict=True):
        if x.dtype == "category":
            _boxes(ax, x, np.asarray(residuals))
        else:
            _residual_panel(ax, x.to_numpy(), np.asarray(residuals))
        ax.set(xlabel=name, ylabel=residuals.name)
    return figure


def partial_regressions(
    added: pd.DataFrame, slopes: Floats, residuals: pd.Series[float], response: str
) -> Figure:
    """What the other columns leave of the response, against what they leave of each column in `added`."""
    figure, axes = panels(len(slopes), 3.3, 2.7)
    for ax, name, slope, x in zip(axes, told_apart(list(added), 21), slopes, added.to_numpy().T, strict=True):
        scatter(ax, x, np.asarray(residuals) + slope * x)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, slope * ends, color=ACCENT, linewidth=1.2)
        ax.set(xlabel=f"{name} | others", ylabel=f"{plain(response, 16)} | others")
    return figure


def _residual_panel(ax: Axes, x: Floats, residuals: Floats) -> None:
    scatter(ax, x, residuals)
    smooth(ax, x, residuals)
    ax.axhline(0, color=FAINT, linestyle=":")
    ax.locator_params("x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-3, 4))


def _boxes(ax: Axes, factor: pd.Series[Any], residuals: Floats) -> None:
    """One box a level. Its parts are drawn for all levels at once, since there may be hundreds."""
    import pandas as pd
    from matplotlib.collections import PolyCollection

    codes, levels = factor.cat.codes.to_numpy(), list(factor.cat.categories)
    groups = pd.Series(residuals).groupby(codes)
    low, median, high = (
        groups.quantile(share).reindex(range(len(levels))).to_numpy() for share in _QUARTILES
    )
    outside = np.abs(residuals - (low + high)[codes] / 2) > 2 * (high - low)[codes]  # Tukey's fences
    whiskers = pd.Series(residuals[~outside]).groupby(codes[~outside]).agg(["min", "max"])
    places = np.arange(len(levels))
    ax.vlines(whiskers.index, whiskers["min"], whiskers["max"], color=INK, linewidth=0.8, zorder=1)
    corners = np.array([places + _BOX * np.c_[[-1, 1, 1, -1]], [low, low, high, high]]).T
    ax.add_collection(PolyCollection(list(corners), facecolor="white", edgecolor=INK, linewidth=0.8))
    ax.hlines(median, places - _BOX, places + _BOX, color=ACCENT, linewidth=1.2)
    ax.plot(
        codes[outside], residuals[outside], "o", color=INK, markersize=2.5, alpha=0.5, mew=0, rasterized=True
    )
    ax.axhline(0, color=FAINT, linestyle=":")
    every = math.ceil(len(levels) / _MOST_LEVELS)
    names = told_apart(levels, max(_ON_END, _ACROSS // len(levels)))[::every]
    ax.set_xticks(places[::every], names, fontsize="x-small", rotation=90 * (sum(map(len, names)) > _ACROSS))
    ax.xaxis.set_label_position("top")  # the names may fill the margin below


def _name_rows(ax: Axes, x: Floats, y: Floats, size: Floats, labels: pd.Index) -> None:
    """Label the points of the greatest size, each on the side that faces the middle."""
    count, middle = min(_NAMED_ROWS, len(size)), (x.min() + x.max()) / 2
    for row in np.argpartition(-size, count - 1)[:count]:
        offset, side = (-4, "right") if x[row] > middle else (4, "left")
        place: dict[str, Any] = {
            "xytext": (offset, 0),
            "textcoords": "offset points",
            "ha": side,
            "va": "center",
        }
        ax.annotate(plain(labels[row], 20), (x[row], y[row]), fontsize="x-small", **place)


def _cooks_contours(ax: Axes, rank: int, most: float) -> None:
    """Where Cook's distance is 0.5 and 1, if that is in view."""
    if not rank:
        return
    low, high = ax.get_ylim()
    ax.set(xlim=(0, 1.05 * most), ylim=(low, high))
    hat = np.linspace(0, min(1.05 * most, 1), 100)[1:]
    for distance, style in ((0.5, "--"), (1, "-.")):
        reach = np.sqrt(distance * rank * (1 - hat) / hat)
        if reach[-1] < max(-low, high):
            ax.plot(hat, reach, style, color=FAINT, linewidth=1, label=f"Cook's distance {distance}")
            ax.plot(hat, -reach, style, color=FAINT, linewidth=1)
            ax.legend(loc="lower left", fontsize="x-small", frameon=False)
