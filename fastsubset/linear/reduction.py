"""A design in the core's terms: its factor, and its terms as blocks of columns."""

from ..core.blocks import Blocks
from ..core.factor import Factor, MagnitudeError, factorize
from ..design import Design
from ..errors import InputError


def factor_of(design: Design) -> Factor:
    """The factor of a design's columns and its response less the offset."""
    try:
        return factorize(design.x, design.target, design.weights, design.intercept)
    except MagnitudeError as error:
        name = (*design.columns, design.response)[error.column]
        weighted = "" if design.weights is None else ", once weighted,"
        raise InputError(f"The values of {name!r}{weighted} must lie within 1e±130. Rescale them.") from None


def blocks_of(design: Design) -> Blocks:
    """One block for each of a design's terms."""
    if design.plain:
        return Blocks.singles(design.x.shape[1])
    return Blocks.of([term.columns for term in design.terms], [term.margins for term in design.terms])
