"""Data fission: two independent responses from one, by adding noise to it and taking the same noise away."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..data import Design
from ..data.coding import width
from ..data.reduced import ReducedDesign


def draw_noise(design: Design, sigma: float, rng: np.random.Generator) -> Floats:
    """Like the response's errors: a value a row or, for reduced data, what those would be reduced to.

    That is their mean, their part along each row of the root, and the norm of what is left. With no more
    rows than the root has, the rows themselves are needed.
    """
    rng = np.random.default_rng(rng.integers(2**63))  # the data may have been simulated with the same seed
    if not isinstance(design, ReducedDesign) or design.n <= len(design.source.root):
        return (
            sigma * rng.standard_normal(design.n) / np.sqrt(1 if design.weights is None else design.weights)
        )
    rows = len(design.source.root)
    rest = math.sqrt(2 * rng.gamma((design.n - 1 - rows) / 2))
    return np.append(sigma * rng.standard_normal(1 + rows), sigma * rest)


def with_noise(design: Design, noise: Floats) -> Design:
    """The same model of the response plus that noise."""
    if not isinstance(design, ReducedDesign):
        return replace(design, y=design.y + noise)
    source = design.source
    mean, root = source.mean.copy(), np.pad(source.root, ((0, 1), (0, 0)))
    target = sum(map(width, source.coding))
    mean[target] += noise[0] / math.sqrt(source.weight)
    root[:, target] += noise[1:]
    return ReducedDesign(design.schema, replace(source, mean=mean, root=root))
