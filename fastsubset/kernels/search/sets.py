"""Sets of columns, as bits."""

from ..jit import inline, kernel
from ..simd import count_bits
from .state import Search, Set


@inline
def has_terms(s: Search) -> bool:
    """Whether some columns of the problem cannot come and go alone."""
    return len(s.problem.owner) > 0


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
def overlap(one: Set, other: Set) -> bool:
    common = 0
    for word in range(len(one)):
        common |= one[word] & other[word]
    return common != 0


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
