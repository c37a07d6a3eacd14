"""What every plot needs: axes to draw on, users' names as plain text, and scatters of any size."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

INK, ACCENT, FAINT = "#1f4e79", "#c8442c", "#9aa3ab"  # data; what to look at; reference lines
_MOST_TICKS = 100
_TICK_INCHES = 0.17
MOST_POINTS = 5000
_CELLS = 80  # along each side
_SPAN = 2 / 3  # the share of the points in each local fit, as in R's panels
_KNOTS = 40


def pyplot() -> Any:
    """matplotlib.pyplot, or an error that says how to get it."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib: install fastsubset[plot].") from error
    return plt


def one_axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    """The caller's axes, or else those of a new figure of this size in inches."""
    return ax or pyplot().figure(figsize=(width, height), layout="constrained").add_subplot()


def panels(
    count: int, width: float = 4.2, height: float = 3.4, below: float = 0.55
) -> tuple[Figure, list[Axes]]:
    """A new figure with a nearly square grid of axes, each in a space of this size in inches.

    `below` is the part of its height that is left for the labels underneath.
    """
    across = count if count <= 3 else math.ceil(math.sqrt(count))
    down = math.ceil(count / across)
    plt = pyplot()
    from .figure import Panels

    figure = plt.figure(figsize=(across * width, down * height), FigureClass=Panels)
    # Fixed margins, because a layout engine takes seconds on dozens of panels.
    left, right, bottom, top = 0.85 / width, 0.15 / width, below / height, 0.35 / height
    grid = figure.add_gridspec(
        down,
        across,
        left=left / across,
        right=1 - right / across,
        bottom=bottom / down,
        top=1 - top / down,
        wspace=(left + right) / (1 - left - right),
        hspace=(bottom + top) / (1 - bottom - top),
    )
    return figure, [figure.add_subplot(grid[place]) for place in range(count)]


def plain(name: object, most: int = 40) -> str:
    """A name on one line, shortened in the middle, with no $ that could start mathtext."""
    text = " ".join(str(name).split())
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return text.replace("$", r"\$")


def told_apart(names: Sequence[object], most: int = 40) -> list[str]:
    """As `plain`, but names that would come out alike keep the part in which they differ."""
    alike: dict[str, set[str]] = {}
    for name in names:
        alike.setdefault(plain(name, most), set()).add(str(name))
    shown, head = {}, most // 3
    for short, group in alike.items():
        start = max(head, len(os.path.commonprefix(list(group))) - head // 2)  # noqa: RUF071
        for text in group:
            part = f"{text[:head]}…{text[start : start + most - head - 2]}…"
            shown[text] = short if len(group) == 1 else plain(part, most)
    return [shown[str(name)] for name in names]


def name_ticks(axis: Axis, names: Sequence[object], **style: Any) -> None:
    """Put the names at 0, 1, 2 and so on; only every so many, if there are too many to read."""
    every = max(1, math.ceil(len(names) / _MOST_TICKS))
    axis.set_ticks(range(0, len(names), every), told_apart(names)[::every], fontsize="small", **style)


def tick_room(count: int) -> float:
    """The inches that `name_ticks` needs along its axis."""
    return _TICK_INCHES * min(count, _MOST_TICKS)


def name_room(names: Sequence[object]) -> float:
    """The inches that `name_ticks` needs across its axis."""
    return 0.075 * max((len(plain(name)) for name in names), default=0)


def note(ax: Axes, text: str) -> None:
    """Say in the middle of the axes why they are empty."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="dimgrey")
    ax.set(xticks=[], yticks=[])


def scatter(ax: Axes, x: Floats, y: Floats) -> None:
    """Finite points. A great many are counted in cells, darker for more, in which a lone one still shows."""
    if len(x) <= MOST_POINTS:
        few = len(x) <= 300
        ax.plot(x, y, "o", color=INK, markersize=4.5 if few else 2.5, alpha=0.7 if few else 0.4, mew=0)
        return
    (across, x_edges), (up, y_edges) = _cells(x), _cells(y)
    counts = np.bincount(up * _CELLS + across, minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    shade = np.log(np.where(counts, counts, np.nan) + 1) / np.log(counts.max() + 1)
    ax.use_sticky_edges = False
    ax.pcolormesh(x_edges, y_edges, shade, cmap="Blues", vmin=-0.7, vmax=1, rasterized=True)


def smooth(ax: Axes, x: Floats, y: Floats) -> None:
    """Local straight lines with tricube weights, from a sample of the points if they are many."""
    if len(x) > MOST_POINTS:
        sample = np.random.default_rng(0).integers(len(x), size=4 * MOST_POINTS)
        x, y = x[sample], y[sample]
    knots = np.unique(np.quantile(x, np.linspace(0, 1, _KNOTS), method="nearest"))
    if len(x) < 6 or len(knots) < 2:
        return
    gaps = (x - knots[:, None]) / np.ptp(x)
    reach = np.quantile(np.abs(gaps), _SPAN, axis=1, keepdims=True) + 1e-9
    weights = (1 - np.minimum(np.abs(gaps) / reach, 1) ** 3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.sum(weights * gaps, axis=1)
    gaps -= centre[:, None]
    spread = np.sum(weights * gaps**2, axis=1)
    slope = (weights * gaps) @ y / np.where(spread > 1e-6 * reach[:, 0] ** 2, spread, np.inf)
    ax.plot(knots, weights @ y - slope * centre, color=ACCENT, linewidth=1.2)


def _cells(values: Floats) -> tuple[Ints, Floats]:
    """Each value's cell, and the cells' edges."""
    edges = np.histogram_bin_edges([values.min(), values.max()], _CELLS)
    cells = ((values - edges[0]) * (_CELLS / (edges[-1] - edges[0]))).astype(np.int64)
    return np.minimum(cells, _CELLS - 1), edges
