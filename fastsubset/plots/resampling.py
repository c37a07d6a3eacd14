"""Pictures of cross-validation and of the bootstrap."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .canvas import ACCENT, FAINT, INK, name_room, name_ticks, one_axes, pyplot, tick_room

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..resampling import CrossValidation, Stability

_MOST_BARS = 60
_LOG_FROM = 30  # times the least error; on a plain scale the minimum would then be invisible


def error_by_size(validation: CrossValidation, ax: Axes | None) -> Axes:
    """A line in a band of one standard error, and a mark at the size that each rule picks."""
    table, least = validation.table, validation.best_size()
    size, mse, se = table.index.to_numpy(), table["mse"], table["se"]
    ax = one_axes(ax)
    ax.plot(size, mse.to_numpy(), "o-", color=INK, markersize=4 if len(size) <= 60 else 0)
    ax.axvline(least, color=ACCENT, linestyle=":", zorder=3, label=f"Least error: size {least}")
    if se.notna().all():
        simple = validation.best_size("1se")
        ax.fill_between(size, (mse - se).clip(lower=0), mse + se, color=INK, alpha=0.15, linewidth=0)
        ax.axhline(mse[least] + se[least], color=FAINT, linewidth=0.8)
        ax.axvline(simple, color=FAINT, linestyle="--", label=f"Within one standard error: size {simple}")
    if mse.max() > _LOG_FROM * mse.min() > 0:
        ax.set_yscale("log")
    ax.set(xlabel="Size", ylabel="Cross-validated mean squared error")
    ax.xaxis.set_major_locator(pyplot().MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.legend(fontsize="small")
    return ax


def inclusion_bars(stability: Stability, ax: Axes | None) -> Axes:
    """The candidates that are chosen most often, from the top down."""
    every = stability.inclusion.sort_values(ascending=False, kind="stable")
    shown = every.iloc[:_MOST_BARS]
    names = list(shown.index)
    ax = one_axes(ax, 5 + name_room(names), max(2.5, tick_room(len(names))) + 0.8)
    ax.barh(range(len(names)), shown.to_numpy(), color=INK)
    ax.set(xlim=(0, 1), ylim=(max(1, len(names)) - 0.5, -0.5))
    ax.set_xlabel(f"Share of {stability.n_resamples:,} resamples whose best model holds the term")
    ax.grid(axis="x", color=FAINT, alpha=0.3)
    name_ticks(ax.yaxis, names)
    if len(shown) < len(every):
        ax.set_title(f"{len(shown)} of {len(every):,} candidates", fontsize="small")
    return ax
