"""How large a formula and its expansion may be."""

from ..errors import InputError

FORMULA_LENGTH = 4_000_000
PARSED_TOKENS = 50_000  # a plain sum of names is not tokenised, so only its length counts
NESTING = 50
OPERATOR_DEPTH = 100
INTERACTION_ORDER = 12
TERM_PRODUCTS = 500_000
COLUMNS = 100_000
CELLS = 2_000_000_000
LEVELS = 10_000
DISTINCT_NUMBERS = 100_000
DEGREE = 100
SPLINE_COLUMNS = 1_000


def check(count: int, limit: int, what: str) -> None:
    """Refuse a count past its limit."""
    if count > limit:
        raise InputError(f"Too many {what}: the limit is {limit:,}.")


def check_cells(rows: int, columns: int) -> None:
    """Refuse more numbers than a matrix may hold."""
    check(rows * columns, CELLS, f"cells in the model matrix ({rows:,} × {columns:,})")


def check_matrix(rows: int, columns: int) -> None:
    """Refuse a model matrix that is too wide or too large."""
    check(columns, COLUMNS, f"columns in the model matrix ({columns:,})")
    check_cells(rows, columns)
