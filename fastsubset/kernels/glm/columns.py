"""From sets of columns to lists, and to sizes. A size is a rank in the QR factor, as for least squares."""

import math

from ...arrays import Ints
from ..compiler.jit import inline, kernel
from ..compiler.simd import VECTOR, lowest_bit
from ..qr.tableau import SURELY_ROUNDING, is_independent
from ..tolerances import ROUNDING
from ..tree.state import Set
from .products import add_multiple, copy, dot
from .state import GlmSearch


@kernel
def list_columns(columns: Set, out: Ints) -> int:
    """Returns how many."""
    listed = 0
    for word in range(len(columns)):
        bits = columns[word]
        while bits:
            out[listed] = 64 * word + lowest_bit(bits)
            bits, listed = bits & bits - 1, listed + 1
    return listed


@inline
def with_intercept(s: GlmSearch, listed: int) -> int:
    """Make so many of the first `members` the fit's columns, after any intercept. Returns how many."""
    s.fit.which[0] = len(s.rows.x) - 1
    for k in range(listed):
        s.fit.which[k + s.rows.intercept] = s.members[0, k]
    return listed + s.rows.intercept


@kernel
def add_to_size(s: GlmSearch, level: int, column: int) -> bool:
    """Count a newly fixed column, as spare if its rank is in doubt. Returns whether it may add any.

    A model is not allowed to hold a free single column that its others span, so that one always counts.
    """
    node, source = s.tree.stack.nodes[level], s.tree.inputs.columns
    size, length = s.places[level].spanned, len(s.basis[0])
    if not len(s.rows.reduced) or s.single[column] or size >= len(s.basis):
        node["size"] += 1
        return True
    new, error = s.basis[size], source.noise[column] + source.storage[column]
    copy(s.rows.reduced[column], new, length)
    for _ in range(2):
        for i in range(size):
            along = dot(s.basis[i], new, length)
            add_multiple(new, s.basis[i], -along, length)
            error += abs(along) * s.basis_doubt[i]
        residual = math.sqrt(dot(new, new, length))
        if residual > 0.3:
            break
    s.tree.meter[0].work += 3 * size * length // VECTOR
    if not is_independent(residual, error):
        node.spare += residual > SURELY_ROUNDING * ROUNDING
        return residual > SURELY_ROUNDING * ROUNDING
    add_multiple(new, new, 1 / residual - 1, length)
    s.basis_doubt[size], s.places[level].spanned, node["size"] = error / residual, size + 1, node["size"] + 1
    return True
