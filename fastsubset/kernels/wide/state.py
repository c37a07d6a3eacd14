"""Everything that a wide search keeps. Sets here are of terms, and an objective is a share of the TSS."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ..terms import Terms
from ..tree.state import Records, Set
from .lanes import Lanes, Probe

OUT, FREE, FIXED = range(3)  # what a node makes of a term


class Inputs(NamedTuple):
    """What all threads read. A term has as many lanes as its rank, and they are orthonormal."""

    lanes: Lanes
    first: Ints  # by term: its first lane
    rank: Ints  # a term with none enters only as a margin
    needs: Terms  # with one column a term; empty if no term needs another
    ridge: float
    price: float  # of a coefficient: by so much the cutoffs fall from one size to the next
    by_size: bool
    cutoffs: Floats  # the incumbents'
    signal: Ints


NODE = np.dtype(
    [
        ("lo", np.int64),  # the window: sizes from lo to hi are still open
        ("hi", np.int64),
        ("size", np.int64),  # the rank of the fixed terms
        ("source", np.int64),  # the level whose saved solution it starts from
        ("saved", np.int64),  # how many lanes this level has saved
        ("live", np.int64),  # at least as many as are free
        ("since", np.int64),  # the work that had been done when it was made
        ("floor", float),  # no model's objective is below this,
        ("base", float),  # nor below base − slope × its size
        ("slope", float),
    ]
)
METER = np.dtype(
    [
        ("level", np.int64),  # the open nodes are at levels `bottom` to `level`
        ("bottom", np.int64),
        ("work", np.int64),  # in vector operations, roughly
        ("swaps_from", np.int64),  # the next local search waits until this much is done
        ("shares_from", np.int64),  # and so does the answer to a SHARE signal
        ("swapped", np.int64),  # the number of the node at which the last one was
        ("nodes", np.int64),
        ("rounds", np.int64),  # of solving and checking, at the deepest node; 0 before it is taken up
        ("slots", np.int64),  # in use, of the working set
        ("found", np.int64),  # how many candidates wait to be fitted
        ("wanted", np.int64),  # how many terms the last check would add to the working set
        ("strongest", np.int64),  # the free term that it found to be worth most
        ("knee", float),  # the relaxation holds a term whole once its coefficient is this large
        ("added", float),  # how many coefficients the relaxation adds to the fixed ones
        ("cross", float),  # at the last check: r'y,
        ("spent", float),  # r'r and the worth of the fixed terms,
        ("gap", float),  # and the most by which a bound fell short of the cutoffs
        ("travelled", float),  # the length of the path through all the residuals that were checked
        ("cold", np.bool_),  # whether it has yet to branch in this subtree
    ],
    align=True,
)


class Stack(NamedTuple):
    """One thread's open nodes, by level. A node holds the fixed terms of those above it."""

    nodes: Records
    fixed: Ints  # Set
    free: Ints  # Set
    saved_term: Ints  # the relaxation's solution, lane by lane, when the node last branched
    saved_coef: Floats


class Path(NamedTuple):
    """The fit of the deepest node's fixed lanes, by their order of entry. Other nodes have its first rows."""

    lane: Ints
    term: Ints
    lower: Floats  # the Cholesky factor of their cross-products, with the ridge; its diagonal is inverted
    effect: Floats  # the response, solved with it
    objective: Floats  # this and the next two are of the first so many lanes
    trace: Floats  # of the inverse of the cross-products
    errors: Floats  # the sum of the lanes' squared errors


class Working(NamedTuple):
    """The few terms on which the relaxation is solved, by slot. A term's lanes are in adjacent slots."""

    lane: Ints
    term: Ints
    state: Ints  # OUT, FREE or FIXED
    width: Ints  # its term's rank
    coef: Floats
    pull: Floats  # the lane's product with the residual
    gram: Floats
    slot: Ints  # by term: its first slot, or -1


class Scratch(NamedTuple):
    probe: Probe
    previous: Floats  # the residual of the last check
    reach: Floats  # by term: with `travelled`, at least the norm of its products with the residual
    top: Floats  # the greatest worths of a coefficient, descending
    wanted: Ints
    wanted_worth: Floats
    listed: Ints  # terms, for a scan
    paired: Ints  # their lanes
    products: Floats
    tableau: Floats
    vectors: Floats
    places: Ints
    nothing: Set


class Found(NamedTuple):
    """Models that may beat their cutoffs: one set, with up to two more terms for each."""

    base: Set
    terms: Ints  # -1 for none
    bound: Floats


class Search(NamedTuple):
    """What one thread hands to the kernels."""

    inputs: Inputs
    stack: Stack
    path: Path
    working: Working
    scratch: Scratch
    found: Found
    meter: Records  # one METER
