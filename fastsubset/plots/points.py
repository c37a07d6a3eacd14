"""A scatter of any number of points, and a smooth curve through it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints
from .canvas import ACCENT, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 5000
_CELLS = 80  # along each side
_SPAN = 2 / 3  # the share of the points in each local fit, as in R's panels
_KNOTS = 40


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
