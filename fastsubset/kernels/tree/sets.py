"""Sets of columns, as bits."""

from ..compiler.jit import inline, kernel
from ..compiler.simd import count_bits
from ..terms import COLUMNS, DEPENDANTS, MARGINS, Terms, places
from .state import Search, Set


@inline
def has_terms(s: Search) -> bool:
    """Whether some columns of the problem cannot come and go alone."""
    return len(s.inputs.terms.owner) > 0


@inline
def has_rules(s: Search) -> bool:
    """Whether the problem has conflicts or signs."""
    return len(s.inputs.rules.code) > 0


@inline
def term_of(s: Search, level: int, lane: int) -> int:
    return int(s.inputs.terms.owner[s.stack.column[s.stack.nodes[level].frame, lane]])


@inline
def has(columns: Set, column: int) -> bool:
    return bool(columns[column >> 6] >> (column & 63) & 1)


@inline
def toggle(columns: Set, column: int) -> None:
    columns[column >> 6] ^= 1 << (column & 63)


@inline
def union(out: Set, one: Set, other: Set) -> None:
    for word in range(len(out)):
        out[word] = one[word] | other[word]


@inline
def difference(out: Set, one: Set, other: Set) -> None:
    for word in range(len(out)):
        out[word] = one[word] & ~other[word]


@inline
def _put_columns(terms: Terms, columns: Set, term: int, held: bool) -> None:
    for i in places(terms, term, COLUMNS):
        word, bit = terms.items[i] >> 6, 1 << (terms.items[i] & 63)
        columns[word] = columns[word] | bit if held else columns[word] & ~bit


@inline
def remove_columns(terms: Terms, columns: Set, term: int) -> None:
    _put_columns(terms, columns, term, False)


@kernel
def put_term(terms: Terms, columns: Set, term: int, held: bool) -> None:
    """Add a term with its margins, or remove it with its dependants."""
    _put_columns(terms, columns, term, held)
    for i in places(terms, term, MARGINS if held else DEPENDANTS):
        _put_columns(terms, columns, terms.items[i], held)


@kernel
def add_lane(s: Search, level: int, columns: Set, lane: int) -> None:
    """Add to a set a free lane's column, or its whole term with its margins."""
    if has_terms(s):
        put_term(s.inputs.terms, columns, term_of(s, level, lane), True)
    else:
        toggle(columns, s.stack.column[s.stack.nodes[level].frame, lane])


@kernel
def count(columns: Set) -> int:
    members = 0
    for word in range(len(columns)):
        members += count_bits(columns[word])
    return members


@kernel
def compare(one: Set, other: Set) -> int:
    """Negative if `one` has the first column that only one of them has; zero if they are equal."""
    for word in range(len(one)):
        differ = one[word] ^ other[word]
        if differ:
            return -1 if one[word] & differ & -differ else 1
    return 0
