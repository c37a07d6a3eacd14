"""A design in the core's terms: its QR factor, and its terms as constraints."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..core.constraints import Constraints
from ..core.fit import Fit
from ..core.qr import QR, MagnitudeError, column_precisions, factorize, from_moments
from ..core.unreduced import Unreduced, blocks
from ..data import Design
from ..data.coding import Coding
from ..data.matrices import dense, is_sparse, surely_finite
from ..data.reduced import ReducedDesign, ReducedSource, recode
from ..data.syntax import names_in


def inherited_precision(design: Design) -> Floats | None:
    """A function or a product of coarsely stored columns is as coarse. None if the columns are the data's.

    But the functions of one column, such as a year's powers, are exact in the values as stored, so its
    rounding cannot excuse a dependency among them. Where it would, the column is taken as exact.
    """
    if (own := _input_precisions(design)) is None:
        return None
    used = [
        sorted({name for variable in term for name in names_in(variable) if name in own})
        for term in design.schema.formula.terms
    ]
    functions = defaultdict[str, list[int]](list)  # by coarse source: the columns made from no other
    for term, some in zip(design.terms, used, strict=True):
        if len(some) == 1 and own[some[0]]:
            functions[some[0]] += term.columns
    for name, columns in functions.items():
        if len(columns) > 1 and _would_lose_rank(design.select_columns(columns), own[name]):
            own[name] = 0.0
    by_term = [sum(own[name] for name in some) for some in used]
    return np.repeat(np.array(by_term, float), [len(term.columns) for term in design.terms])


def _input_precisions(design: Design) -> dict[str, float] | None:
    """How coarsely the data's numeric columns that `x` is made from were stored. None if they are `x`."""
    if isinstance(design, ReducedDesign):
        return dict(design.source.precisions)
    return None if design.schema.coded is None else named_precisions(*design.input_columns())


def named_precisions(names: Sequence[str], values: Floats) -> dict[str, float]:
    """Of the data's columns. A function such as `ifelse` can use a row in which they are not finite."""
    finite = values if surely_finite(values) else np.nan_to_num(values, posinf=0.0, neginf=0.0)
    return dict(zip(names, column_precisions(finite).tolist(), strict=True))


def precision_of(design: Design) -> Floats:
    """How coarsely each column is known, for a QR of other rows or columns than the design's own."""
    precision = inherited_precision(design)
    if precision is not None:
        return precision
    return np.concatenate(
        [column_precisions(dense(design.x[:, some])) for some in blocks(design.n, design.p)]
    )


def _would_lose_rank(design: Design, precision: float) -> bool:
    try:
        coarse, exact = (_factorize(design, np.full(design.p, share)) for share in (precision, 0.0))
    except MagnitudeError:  # raised again for the whole design, with the column's name
        return False
    return Fit(coarse, range(design.p)).rank < Fit(exact, range(design.p)).rank


def _factorize(design: Design, precision: Floats | None, lazily: bool = False) -> QR:
    if isinstance(design, ReducedDesign) and precision is not None:
        return _reduced_qr(design.source, design.schema.coding, design.intercept, precision)
    if lazily or is_sparse(design.x):
        return Unreduced(design.x, design.target, design.weights, design.intercept, precision)
    return factorize(dense(design.x), design.target, design.weights, design.intercept, precision)


def _reduced_qr(source: ReducedSource, coding: Coding, intercept: bool, precision: Floats) -> QR:
    """Of some of the reduced data's terms, in any coding."""
    rows = recode(np.vstack([source.root, source.mean]), source.coding, coding)
    mean, noise = rows[-1] * intercept, source.noise * np.linalg.norm(rows[:-1], axis=0)
    rows[-1] *= math.sqrt(source.weight)  # without an intercept, the means are one more row
    qr = from_moments(rows[: len(rows) - intercept], mean, precision, source.n, source.weight, intercept)
    least = np.pad(noise, (0, len(qr.noise) - len(noise))) / qr.scale
    return replace(qr, noise=np.maximum(qr.noise, least * qr.r.any(axis=0)))


def joint_rank(one: ReducedDesign, other: Design) -> int:
    """Of the columns of two models of the same reduced data, with any intercept."""
    intercept, precision = one.intercept or other.intercept, np.append(precision_of(one), precision_of(other))
    qr = _reduced_qr(one.source, one.schema.coding + other.schema.coding, intercept, precision)
    return Fit(qr, range(qr.p)).rank + intercept


def qr_of(design: Design, lazily: bool = False) -> QR:
    """The QR of a design's columns and its response less the offset: `Unreduced`, if lazy or sparse."""
    try:
        return _factorize(design, inherited_precision(design), lazily)
    except MagnitudeError as error:
        name = (*design.columns, design.response)[error.column]
        weighted = ", once weighted," if design.weighted else ""
        raise error.naming(f"{name!r}{weighted}") from None


def centred_qr(design: Design) -> QR:
    """As with an intercept, so that its columns' products are their correlations."""
    if design.intercept:
        return qr_of(design)
    if isinstance(design, ReducedDesign):
        return _reduced_qr(design.source, design.schema.coding, True, precision_of(design))
    return Unreduced(design.x, design.target, design.weights, True)


def constraints_of(design: Design) -> Constraints:
    """A design's terms, all free."""
    if design.schema.plain:
        return Constraints.singles(design.p)
    return Constraints.of_lists(
        [term.columns for term in design.terms], [term.margins for term in design.terms]
    )
