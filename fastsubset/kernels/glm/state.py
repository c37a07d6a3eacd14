"""Everything that a search of generalised linear models keeps.

Vectors by row are padded to whole vectors with rows of no weight. Means are counts: times the prior weight.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats, Ints
from ..terms import Terms
from ..tree.state import Records, Search

BINARY, BINOMIAL, POISSON = range(3)  # Rows.family
DATA, RESIDUAL = range(2)  # Fit.kind
BLOCK = 512  # rows; a few columns of so many fit the first-level cache


class Rows(NamedTuple):
    """What all threads read."""

    x: Floats  # by column and row, each on the QR factor's scale. Column p is the intercept.
    successes: Floats
    failures: Floats  # 1 for a Poisson response
    weights: Floats  # the prior ones
    offset: Floats
    noise: Floats  # by column: a residual norm this small is rounding
    centre: Floats  # by column: the norm of what was taken off it, as a share of its norm before
    reduced: Floats  # the QR factor, by column; empty if no column is anywhere near depending on others
    terms: Terms
    family: int
    intercept: bool
    one: float  # each value in the intercept's column
    level: float  # the null model's intercept
    unit: float  # the null deviance, of which the tree's losses are shares
    perfect: float  # a deviance this small is rounding
    faint: float  # an exact fit settles a row that is this close to its response of 0 or 1
    blur: float  # the rounding in a deviance, as a share of it
    counted: float  # the sum of the counts, or of the trials, each of which brings its rounding


FIT = np.dtype(
    [
        ("count", np.int64),  # of columns
        ("deviance", float),
        ("live", float),  # the deviance of the rows that are not settled
        ("information", float),  # the sum of the working weights
        ("typical", float),  # their mean, weighted by themselves
        ("decrement", float),  # what Newton's step promises
        ("doubt", float),  # the rounding in that step, as a share of it
        ("blur", float),  # as in `Rows`, and for the columns that were replaced
        ("steps", np.int64),  # of all fits so far
        ("failed", np.int64),  # how many models could not be fitted
    ]
)


class Fit(NamedTuple):
    """The model that is being fitted. Each of its columns has a place, and any intercept has the first."""

    state: Records  # one FIT
    which: Ints  # by place: the column
    columns: Floats  # by place and row: for a RESIDUAL, what the earlier places leave unexplained
    mixture: Floats  # by place: the data's columns that it is made of
    kind: Ints  # by place
    worn: Bools  # by place: whether it is about to be replaced by its residual
    coef: Floats  # by place, of the data's columns
    gram: Floats  # the weighted cross-products; only the upper triangle
    factor: Floats  # L⁻¹, where gram = LDL'
    inverse_pivots: Floats  # D⁻¹
    gradient: Floats
    step: Floats  # Newton's
    spare: Floats  # three vectors by place
    eta: Floats  # by row, as are the rest
    change: Floats  # in eta, by Newton's step
    residuals: Floats
    weights: Floats  # the working ones; 0 in a settled row
    per_success: Floats  # 1 / the expected successes; 0 in a settled row
    per_failure: Floats
    scratch: Floats  # two vectors
    panel: Floats  # three vectors of BLOCK
    block: Floats  # by place: one vector of rows


ANCHOR = np.dtype(
    [
        ("stamp", np.int64),  # tells it from those that had its slot before
        ("width", np.int64),  # of its lanes, in whole vectors
        ("count", np.int64),  # of its fit's columns
        ("bound", float),  # on the deviance of its fit
        ("doubt", float),  # the rounding in a shift, as a share of it
        ("curvature", float),  # the largest ratio of a row's working weight to its variance
        ("information", float),  # as in FIT
    ]
)
AT_DEPTH = COEF, VARIANCE, RATIO, OVERLAP = range(4)


class Anchors(NamedTuple):
    """By slot: a fit of a node's fixed and free columns, which bounds the models below. See anchor.py.

    Each free column has a lane, and so has a fixed one with a sign. What is kept by depth is for the drops
    along the current path of the tree.
    """

    heads: Records  # ANCHOR
    lane: Ints  # by column; −1 if it has none
    column: Ints  # by lane
    untracked: Floats  # by lane: NaN if dropping it proves nothing, and else 0
    worth: Floats  # by lane: what stands in for its drop cost while that is not known
    which: Ints  # as in its Fit
    coef: Floats
    paths: Floats  # by lane and place: how a pull on it moves the coefficients
    shifts: NDArray[np.float32]  # by lane and row: and the means, times `Rows.one` to keep them in range
    peak: Floats  # by lane: the largest such shift, as a share of its mean
    per_mean: Floats  # two vectors by row: per success and per failure
    inverse: Floats  # H, by lane and lane
    dependencies: Floats  # by how many have been used up: the rest, by lane
    tangled: Floats  # likewise: each lane's largest part in any, or NaN if it is untracked
    dropped: Ints  # by depth: the lane
    pull: Floats  # by depth: on that lane, less its part along the earlier ones
    gain: Floats  # by depth: what the drops so far are predicted to cost
    by_depth: Floats  # by depth, AT_DEPTH and lane


PLACE = np.dtype(
    [
        ("slot", np.int64),  # its anchor's
        ("stamp", np.int64),  # likewise; 0 if it has none
        ("depth", np.int64),  # how many of the anchor's lanes it has dropped
        ("used", np.int64),  # how many of the anchor's dependencies its drops have used up
        ("left", np.int64),  # and how many not
        ("drops", np.int64),  # of terms, since it was last anchored
        ("spanned", np.int64),  # how many rows of `basis` are its own
        ("tried", float),  # the predicted gain at which a bound was last sought
        ("ceiling", float),  # with signs: at least the deviance of its fixed columns, or NaN if not known
        ("owns", np.bool_),  # whether no level above uses its anchor
        ("scanned", np.bool_),  # whether `scan` has left only the columns that must be fitted
    ],
    align=True,
)


class GlmSearch(NamedTuple):
    """What one thread hands to the kernels."""

    tree: Search  # with no lanes: the stack of open nodes, the incumbents, and the judge of rank
    rows: Rows
    fit: Fit
    anchors: Anchors
    places: Records  # PLACE, by level: where the node stands to its anchor
    present: Ints  # by level: the Set of free columns, as its anchor last heard
    open_lanes: Ints  # by level: the Set of their lanes
    basis: Floats  # by size: the current node's fixed columns in the QR factor, made orthonormal
    basis_doubt: Floats
    guess: Floats  # by column: a coefficient to start a fit from
    worth: Floats  # by column: what it last cost to drop
    costs: Floats  # by lane
    tally: Floats  # by term
    single: Bools  # by column: whether it is a whole free term, with no margin and no dependant
    members: Ints  # two lists of columns
    candidate: Ints  # a Set
    rent: float  # a level gets an anchor once it has cost about so many
