"""A design in the core's terms: its QR factor, and its terms as constraints."""

from collections import defaultdict

import numpy as np

from ..arrays import Floats
from ..core.constraints import Constraints
from ..core.fit import Fit
from ..core.qr import QR, MagnitudeError, column_precisions, factorize
from ..data import Design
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
    if design.schema.coded is None:
        return None
    names, values = design.input_columns()
    return dict(zip(names, column_precisions(values).tolist(), strict=True))


def precision_of(design: Design) -> Floats:
    """How coarsely each column is known, for a QR of other rows or columns than the design's own."""
    precision = inherited_precision(design)
    return column_precisions(design.x) if precision is None else precision


def _would_lose_rank(design: Design, precision: float) -> bool:
    try:
        coarse, exact = (_factorize(design, np.full(design.p, share)) for share in (precision, 0.0))
    except MagnitudeError:  # raised again for the whole design, with the column's name
        return False
    return Fit(coarse, range(design.p)).rank < Fit(exact, range(design.p)).rank


def _factorize(design: Design, precision: Floats | None) -> QR:
    return factorize(design.x, design.target, design.weights, design.intercept, precision)


def qr_of(design: Design) -> QR:
    """The QR of a design's columns and its response less the offset."""
    try:
        return _factorize(design, inherited_precision(design))
    except MagnitudeError as error:
        name = (*design.columns, design.response)[error.column]
        weighted = ", once weighted," if design.weighted else ""
        raise error.naming(f"{name!r}{weighted}") from None


def constraints_of(design: Design) -> Constraints:
    """A design's terms, all free."""
    if design.schema.plain:
        return Constraints.singles(design.p)
    return Constraints.of_lists(
        [term.columns for term in design.terms], [term.margins for term in design.terms]
    )
