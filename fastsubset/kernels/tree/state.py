"""Everything that a search keeps. Sums of squares are in the QR factor's units, where the TSS is 1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ..qr.tableau import Tableau
from ..terms import Terms

Records = NDArray[Any]
Set = Ints  # of columns: one bit each, 64 a word

EPS = float(np.finfo(float).eps)
RUN, SHARE, STOP = range(3)  # Inputs.signal


class Columns(NamedTuple):
    """A QR factor, in which column p is the response, and the rounding in its columns."""

    r: Floats
    noise: Floats
    storage: Floats
    coarse: bool


NARROW, STEER, SCREEN, ADMITS, FITTED, PULL = KERNELS = range(6)  # the last two are in glm/signs.py


class Rules(NamedTuple):
    """See rules.py. What a problem does not need is empty."""

    conflicts: Ints  # by column: the Set of those that no model holds beside it
    signs: Floats  # by column: 1, −1, or 0 for either
    gram: Floats  # for the signs: the cross-products of [X y], and then their diagonal
    code: Ints  # the address of each of the KERNELS


class Inputs(NamedTuple):
    """What all threads read."""

    columns: Columns
    reduced: Columns  # each term less its part along its margins; a model spans the same space in both
    p: int
    forced: Set
    terms: Terms  # empty if every column can come and go alone
    circuits: Ints  # Sets of single columns, in which each is a combination of the others
    circuit_ends: Ints  # the last column of each
    signal: Ints  # one number, which the driver sets to call the threads back early
    rules: Rules


ENTRY = np.dtype(
    [("score", float), ("low", float), ("rss", float), ("beaten", float), ("size", np.int64)], align=True
)


class Incumbents(NamedTuple):
    """The best models so far, in one list or in one list a size. All threads write to it."""

    entries: Records  # ENTRY by list and slot. `low` is the score at the far end of a tie, and
    # `beaten` is the RSS below which a model has a better score.
    sets: Ints  # by list and slot: the model's Set
    order: Ints  # by list: the slots, best first, then the unused ones
    counts: Ints  # by list
    cutoffs: Floats  # by size: a model with a greater RSS is not wanted
    proved: Floats  # likewise, but set by the lists alone, where `cutoffs` may also have been guessed
    slope: Floats  # by size: score = slope × RSS + offset, or log(RSS) + offset
    offset: Floats
    lock: Ints
    by_size: bool
    logarithmic: bool
    lo: int  # a smaller model is wanted only if it is perfect
    nbest: int
    reach: float  # only scores this close to the best are kept
    perfect: Floats  # one number: a residual norm this small is a perfect fit


NODE = np.dtype(
    [
        ("lo", np.int64),  # the window: sizes from lo to hi are still open
        ("hi", np.int64),
        ("size", np.int64),  # the rank of the fixed columns
        ("spare", np.int64),  # 0, unless that rank is in doubt: `size` is then the least, and this the rest
        ("m", np.int64),  # the number of live lanes
        ("leads", np.int64),  # how many of those are the first of a term; they come before the others
        ("first_extra", np.int64),  # the first lane that is no lead
        ("width", np.int64),  # all lanes, in whole vectors
        ("frame", np.int64),  # the level whose refresh gave columns their lanes
        ("gram_at", np.int64),  # the level that holds G
        ("gram_owes", np.int64),  # a lane that is fixed but not yet eliminated from G, or -1
        ("inverse_at", np.int64),  # likewise for H and a dropped lane
        ("inverse_owes", np.int64),
        ("untracked", np.int64),  # how many of the frame's lanes are
        ("reach", np.int64),  # the most added lanes for which the coherence test is tried
        ("excess_for", np.int64),  # the number of added lanes that `excess` is for, or 0 if it is not set
        ("excess_since", np.int64),  # the work done before it was set
        ("since", np.int64),  # the work done before this level was last entered or refreshed
        ("rss_fixed", float),  # at most the RSS of the fixed columns
        ("rss_all", float),  # at most the RSS of the fixed and free columns together
        ("rss_worn", float),  # below this, too few digits of rss_fixed are left
        ("threshold", float),  # the relaxation's soft threshold; 0 if H is not scaled for it
        ("compound", np.bool_),  # whether a free term has several lanes or a free margin
        ("orthogonal", np.bool_),  # whether the frame's lanes are uncorrelated
        ("behind", np.bool_),  # whether the two Sets have decided lanes that are still live
        ("relaxed", np.bool_),  # whether `scratch.membership` is this node's, for its next refresh
        ("loosened", np.bool_),  # whether an untracked lane has been dropped, so that H could track more
        ("stale", np.bool_),  # only the window, rss_all and the two Sets mean anything
    ],
    align=True,
)
SWEPT = np.dtype(  # see signs.py
    [
        ("least_at", np.int64),  # the level that holds the matrix of the node's least model
        ("largest_at", np.int64),
        ("frame", np.int64),  # the level at which they were last made afresh
        ("doubt", float),  # their rounding, as a share
        ("usable", np.bool_),
        ("tilted", np.bool_),  # whether the frame's response is not the data's: see tilt.py
    ],
    align=True,
)
METER = np.dtype(
    [
        ("level", np.int64),  # the open nodes are at levels `bottom` to `level`
        ("bottom", np.int64),
        ("work", np.int64),  # in vector operations, roughly
        ("upkeep", np.int64),  # likewise, but in refreshes
        ("shares_from", np.int64),  # until this much work is done, a SHARE signal is ignored
        ("nodes", np.int64),
    ]
)


class Stack(NamedTuple):
    """One thread's open nodes, by level. The deepest is worked on, and the others wait.

    A node stands for every model that holds its `fixed` columns and some of its `free` ones. Each
    free column has a lane in the vectors and matrices below. Lanes never move: once its column is
    decided, a lane is dead, and holds NaN in `squares`, `coef` and `variance`.
    """

    nodes: Records
    fixed: Ints  # Set
    free: Ints  # Set
    live: Ints  # the live lanes, ascending
    grams: Floats  # G: the free columns' cross-products after projecting out the fixed ones
    cross: Floats  # their products with the response
    squares: Floats  # the diagonal of G. Adding a lane gains cross² / squares.
    inverses: Floats  # H: the inverse of G
    coef: Floats  # the free columns' coefficients when all are in the model
    variance: Floats  # the diagonal of H. Dropping a lane costs coef² / variance.
    dual: Floats  # the relaxation's iterate v
    pull: Floats  # Hv
    excess: Floats  # see coherence.py
    column: Ints  # by frame: each lane's column
    worn: Floats  # by frame: below this, too few digits of `squares` are left
    untracked: Floats  # by frame: 1 for a lane that H knows nothing about, and else 0
    weight: Floats  # by frame: for a lead, the least that its term adds to a model's size; else 0
    unit: Floats  # by frame: 1 / √weight
    swept: Records  # SWEPT; this and the rest have no levels unless there are signs
    sweeps: Floats  # two matrices
    swept_sets: Ints  # the Set that each is swept on; by frame, that of the columns in a dependency


class Scratch(NamedTuple):
    """Space that no node keeps anything in."""

    tableau: Tableau  # with a flat `a`
    matrix: Floats
    vectors: Floats
    cost: Floats  # by lane: the current node's drop costs, and then its scores for branching
    membership: Floats  # by column
    by_size: Floats  # two numbers a size
    tally: Floats  # three numbers a term
    positions: Ints  # by column of the scratch tableau: where it came from
    place: Ints  # by column of the QR factor
    extras: Ints  # by lead, during a refresh: where its term's other lanes start
    sets: Ints


class Search(NamedTuple):
    """What one thread hands to the kernels."""

    inputs: Inputs
    incumbents: Incumbents
    stack: Stack
    scratch: Scratch
    meter: Records  # one METER
