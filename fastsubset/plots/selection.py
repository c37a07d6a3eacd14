"""Pictures of a selection: which terms the models hold, how the criteria move, and resampling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import printing
from ..arrays import Bools, Floats
from ..errors import InputError
from .canvas import ACCENT, FAINT, INK, name_room, name_ticks, note, one_axes, panels, pyplot, tick_room

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLES = {
    "rss": "RSS",
    "deviance": "Deviance",
    "rsq": "R²",
    "adjr2": "Adjusted R²",
    "cp": "Cp",
    "bic": "BIC",
    "aic": "AIC",
    "aicc": "AICc",
    "ebic": "EBIC",
    "criterion": "Criterion",
    "objective": "Objective",
}
_MOST_MODELS = 60
_MOST_CANDIDATES = 60  # beyond these, the candidates that no model holds are left out
_MOST_BARS = 60
_LOG_FROM = 30  # times the least error; on a plain scale the minimum would then be invisible

# For one criterion: the size of the best model, or None if the search did not rank by it; and any caveats.
BestSize = tuple[int | None, list[str]]


def inclusion_chart(
    which: pd.DataFrame, scores: pd.Series[float], best_size: BestSize, doubtful: Bools, ax: Axes | None
) -> Axes:
    """One row a model, the best on top and darkest, with a cell for each candidate that it holds."""
    scale, values, (best, caveats) = str(scores.name), np.asarray(scores), best_size
    order = _loss(scale, values).argsort(kind="stable")[:_MOST_MODELS]
    held = which.iloc[order]
    if held.shape[1] > _MOST_CANDIDATES and held.any(axis=None):
        held = held.loc[:, held.any()]
    names, (rows, columns) = list(held.columns), held.shape
    ax = one_axes(ax, max(4, tick_room(columns)) + 1.2, max(2.5, tick_room(rows)) + name_room(names) + 0.8)
    shade = np.where(held, np.linspace(1, 0.4, rows)[:, None], np.nan)
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    if columns:
        ax.pcolormesh(*edges, shade, cmap="Blues", vmin=0, vmax=1, ec="white", lw=0.5 * (columns <= 100))
    ax.set(ylim=(rows - 0.5, -0.5), ylabel=_TITLES[scale])
    name_ticks(ax.xaxis, names, rotation=90)
    labels = printing.numbers(printing.rounded(values[order], 5), 5)
    name_ticks(
        ax.yaxis,
        ["? " * doubt + label for doubt, label in zip(doubtful[order].tolist(), labels, strict=True)],
    )
    remarks = [f"the best {rows} of {len(which):,} models"] * (rows < len(which))
    remarks += [f"{columns:,} of {which.shape[1]:,} candidates"] * (columns < which.shape[1])
    if best == 0 and 0 not in which.index.get_level_values("size"):
        remarks.append("the model with no predictors is better")
    remarks += [*caveats, *["? marks the unproved models"] * bool(doubtful.any())]
    ax.set_title("; ".join(remarks).capitalize(), fontsize="small")
    return ax


def criteria_by_size(scores: pd.DataFrame, best_sizes: Mapping[str, BestSize], doubtful: Bools) -> Figure:
    """A panel a criterion: a line through the best model of each size, and a dot for each other model."""
    names, index = list(scores.columns), scores.index
    size, first = index.get_level_values("size").to_numpy(), index.get_level_values("rank") == 1
    line = np.flatnonzero(first)[size[first].argsort()]
    figure, axes = panels(len(names))
    for ax, name, values in zip(axes, names, scores.to_numpy().T, strict=True):
        ax.set(xlabel="Size", ylabel=_TITLES[name])
        if not np.isfinite(values).any():
            note(ax, "No model has a finite value")
            continue
        ax.plot(size[~first], values[~first], ".", color=FAINT, markersize=4)
        ax.plot(size[line], values[line], "o-", color=INK, markersize=4 if len(line) <= 60 else 0)
        if len(hollow := line[doubtful[line]]):
            ax.plot(
                size[hollow], values[hollow], "o", color=INK, markersize=5, mfc="white", label="Not proved"
            )
            ax.legend(fontsize="small")
        ax.xaxis.set_major_locator(pyplot().MaxNLocator("auto", integer=True, min_n_ticks=1))
        best, caveats = best_sizes[name]
        if best is not None:
            ax.axvline(best, color=ACCENT, linestyle=":")
            why = " (a perfect fit)" if np.isinf(values[first & (size == best)]).any() else ""
            ax.set_title("\n".join([f"Best at size {best}{why}", *caveats]), fontsize="medium")
    return figure


def stepwise_path(path: pd.DataFrame, criterion: str, ax: Axes | None) -> Axes:
    """The criterion after each move, from the top down; the RSS or deviance, for tests or a perfect fit."""
    name = criterion if criterion != "p" and np.isfinite(path[criterion]).all() else path.columns[4]
    moves = ["Start", *path["step"].iloc[1:]]
    ax = one_axes(ax, 5 + name_room(moves), max(2.5, tick_room(len(moves))) + 0.8)
    ax.plot(path[name].to_numpy(), range(len(moves)), "o-", color=INK, markersize=4)
    ax.set(xlabel=_TITLES[name], ylim=(len(moves) - 0.5, -0.5))
    ax.grid(axis="y", color=FAINT, alpha=0.3)
    name_ticks(ax.yaxis, moves)
    return ax


def error_by_size(table: pd.DataFrame, least: int, simple: int | None, ax: Axes | None) -> Axes:
    """A line in a band of one standard error, and marks at the sizes that the two rules pick."""
    size, mse, se = table.index.to_numpy(), table.iloc[:, 0].replace(np.inf, np.nan), table["se"]
    ax = one_axes(ax)
    ax.plot(size, mse.to_numpy(), "o-", color=INK, markersize=4 if len(size) <= 60 else 0)
    ax.axvline(least, color=ACCENT, linestyle=":", zorder=3, label=f"Least error: size {least}")
    if simple is not None:
        ax.fill_between(size, (mse - se).clip(lower=0), mse + se, color=INK, alpha=0.15, linewidth=0)
        ax.axhline(mse[least] + se[least], color=FAINT, linewidth=0.8)
        ax.axvline(simple, color=FAINT, linestyle="--", label=f"Within one standard error: size {simple}")
    if mse.max() > _LOG_FROM * mse.min() > 0:
        ax.set_yscale("log")
    ax.set(xlabel="Size", ylabel=f"Cross-validated mean {'squared error' if 'mse' in table else 'deviance'}")
    ax.xaxis.set_major_locator(pyplot().MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.legend(fontsize="small")
    return ax


def inclusion_bars(inclusion: pd.Series[float], n_resamples: int, ax: Axes | None) -> Axes:
    """The candidates that are chosen most often, from the top down."""
    every = inclusion.sort_values(ascending=False, kind="stable")
    shown = every.iloc[:_MOST_BARS]
    names = list(shown.index)
    ax = one_axes(ax, 5 + name_room(names), max(2.5, tick_room(len(names))) + 0.8)
    ax.barh(range(len(names)), shown.to_numpy(), color=INK)
    ax.set(xlim=(0, 1), ylim=(max(1, len(names)) - 0.5, -0.5))
    ax.set_xlabel(f"Share of {n_resamples:,} resamples whose best model holds the term")
    ax.grid(axis="x", color=FAINT, alpha=0.3)
    name_ticks(ax.yaxis, names)
    if len(shown) < len(every):
        ax.set_title(f"{len(shown)} of {len(every):,} candidates", fontsize="small")
    return ax


def scale_columns(table: pd.DataFrame, scales: str | Sequence[str]) -> pd.DataFrame:
    """The columns of a search's table that a user has asked to see."""
    names = [scales] if isinstance(scales, str) else list(scales)
    if not names:
        raise InputError("criteria must name at least one criterion.")
    known = [name for name in _TITLES if name in table]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no scale {unknown[0]!r}. Choose from {', '.join(known)}.")
    return table[names]


def _loss(name: str, values: Floats) -> Floats:
    """Lower is better, and no value is worst."""
    return np.where(np.isnan(values), np.inf, -values if name in ("rsq", "adjr2") else values)
