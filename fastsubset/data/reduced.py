"""Data that has been reduced to its means and cross-products, and the designs that are made from those.

The cross-products are of every level of each factor. Any coding of a term is a linear map of those
columns, so a model of some of the terms is coded as it would be from the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..arrays import Floats
from ..errors import Argument, InputError
from .coding import Coding, code_terms, contrast_matrix, width
from .design import Design, Source
from .formula import Formula, Variables
from .rows import naming_missing
from .schema import Schema
from .syntax import Column, Expr, Part, spell
from .values import Factor, Value

if TYPE_CHECKING:
    import pandas as pd


class Reduced:
    """Data without its rows, from `reduce` or `from_covariance`.

    `regsubsets`, `best_subset` and `lm` take it as their only data argument, or after a formula of some of
    its terms. Its models can be stepped and can predict, but have no residuals or influence.

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> reduced = fs.reduce("mpg ~ wt + hp + factor(cyl)", [cars[:16], cars[16:]])
    >>> reduced.n, reduced.terms
    (32, ['wt', 'hp', 'factor(cyl)'])
    >>> fs.lm("mpg ~ wt", reduced).coef.round(2).to_dict()
    {'(Intercept)': 37.29, 'wt': -5.34}
    """

    def __init__(self, source: ReducedSource) -> None:
        self._source = source

    def __repr__(self) -> str:
        return f"<Reduced data of {self.n:,} rows: {self._source.schema.caption}>"

    @property
    def n(self) -> int:
        """The number of rows that were used."""
        return self._source.n

    @property
    def formula(self) -> str:
        """The formula, with any dot written out."""
        return self._source.schema.text

    @property
    def terms(self) -> list[str]:
        """The labels of the terms that a model may hold."""
        return list(self._source.schema.labels)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReducedSource(Source):
    """Its table has the data's names and no rows. The columns are `coding`'s, and then the target."""

    schema: Schema
    variables: Mapping[Expr, Value]  # a factor has a row for each level that was used, and a number has none
    coding: Coding  # by every level
    root: Floats  # a few rows with the data's weighted cross-products about `mean`
    mean: Floats
    n: int
    weight: float  # the sum of the weights
    log_weights: float = 0.0
    precisions: Mapping[str, float]  # how coarsely each of the data's numeric columns was stored
    noise: float = 0.0  # the rounding in each column of `root`, as a share of it, if more than data has
    has_means: bool = True  # or else they are taken as zero

    def values(self, formula: Formula) -> Mapping[Expr, Value]:
        whole = self.schema.formula
        if formula.response != whole.response or set(formula.offsets) != set(whole.offsets):
            raise InputError(
                f"The data was reduced for {whole.caption()}. Another response or offset needs the rows."
            )
        held = set(map(frozenset, whole.terms))
        for term in formula.terms:
            if len(key := frozenset(own := _data_variables(term))) < len(own) or key not in held:
                raise InputError(
                    f"The reduced data has no term {':'.join(map(spell, term))!r}."
                    " Reduce the data with every term that a model may need."
                )
        return {variable: self.variables.get(variable, np.zeros(0)) for variable in formula.variables}

    def design(self, schema: Schema, keeps: list[set[Expr]] | None = None) -> Design:
        formula = schema.formula
        if not formula.intercept:
            self.require_means("A model with no intercept")
        values, coding = self.values(formula), None
        if not formula.plain or any(isinstance(value, Factor) for value in values.values()):
            with naming_missing(self.missing):
                coding = code_terms(formula, values, keeps)
        schema = replace(schema, coded=coding, learnt=self.schema.learnt, missing=self.missing)
        return ReducedDesign(schema, self)

    def require_means(self, what: str) -> None:
        if not self.has_means:
            raise InputError(
                f"{what} needs the variables' means. Give from_covariance ",
                Argument("means"),
                ", which is 0 for centred data.",
            )


def _data_variables(term: Variables) -> list[Expr]:
    """A single coded column stands for the variables that it was coded from."""
    inner = ([part.variable for part in v.parts] if isinstance(v, Column) else [v] for v in term)
    return [variable for some in inner for variable in some]


def _needs_rows(_: Design) -> NoReturn:
    raise InputError(
        "This needs the data's rows, and reduced data has only their means and cross-products."
        " Use the rows themselves, or a sample of them."
    )


class ReducedDesign(Design):
    """A schema, and the reduced data that it is a model of."""

    source: ReducedSource
    x = y = offset = weights = table = rows = index = property(_needs_rows)

    def __init__(self, schema: Schema, source: ReducedSource) -> None:
        vars(self).update(schema=schema, source=source, incomplete=source.incomplete)

    @property
    def n(self) -> int:
        return self.source.n

    @property
    def p(self) -> int:
        return self.schema.starts[-1]

    @property
    def has_rows(self) -> bool:
        return False

    @property
    def weighted(self) -> bool:
        return self.source.weights_column is not None

    @property
    def log_weights(self) -> float:
        return self.source.log_weights

    def replay(
        self, new: Any, summarise: Callable[[Floats], Floats] = np.asarray, unseen: str = "error"
    ) -> tuple[Floats, Floats | None, pd.Index | None]:
        self.source.require_means("A prediction")
        return super().replay(new, summarise, unseen)

    @property
    def _same_rows(self) -> Source:
        return self.source

    def _take(self, columns: list[int], formula: Formula, coding: Coding | None) -> Design:
        return ReducedDesign(replace(self.schema, formula=formula, typed=None, coded=coding), self.source)

    def _other_columns(self) -> list[Variables]:
        return list(self.source.schema.formula.terms)


def same_reduction(one: Design, other: Design) -> bool:
    """Whether both are models of one `Reduced`, or of copies of it."""
    if not isinstance(one, ReducedDesign) or not isinstance(other, ReducedDesign):
        return False
    a, b = one.source, other.source
    same_numbers = a.n == b.n and np.array_equal(a.root, b.root) and np.array_equal(a.mean, b.mean)
    return same_numbers and a.coding == b.coding


def recode(matrix: Floats, given: Coding, wanted: Coding) -> Floats:
    """From the columns of terms that are coded by every level, to those of `wanted`. The target stays last.

    A level that `given` lacks is one that no row has.
    """
    starts = list(accumulate(map(width, given), initial=0))
    places = {frozenset(part.variable for part in parts): j for j, parts in enumerate(given)}
    blocks = []
    for term in wanted:
        parts = [inner for part in term for inner in getattr(part.variable, "parts", (part,))]
        j = places[frozenset(part.variable for part in parts)]
        blocks.append(_recode_term(matrix[:, starts[j] : starts[j + 1]], given[j], parts))
    return np.hstack([*blocks, matrix[:, starts[-1], None]])


def _recode_term(block: Floats, given: tuple[Part, ...], wanted: list[Part]) -> Floats:
    """Each variable gets an axis. The first varies fastest among the columns, so its axis is the last."""
    if list(given) == wanted:
        return block
    axes = {part.variable: len(given) - k for k, part in enumerate(given)}
    cells = block.reshape(len(block), *(len(part.columns) for part in reversed(given)))
    cells = cells.transpose(0, *(axes[part.variable] for part in reversed(wanted)))
    for part in reversed(wanted):  # each product takes the first of those axes, and puts its own last
        own = given[len(given) - axes[part.variable]]
        cells = np.tensordot(cells, _coding_matrix(own, part), (1, 0))
    return cells.reshape(len(block), -1)


def _coding_matrix(given: Part, wanted: Part) -> Floats:
    if wanted.levels is None:
        return np.eye(len(given.columns))[:, wanted.columns]
    places = {level: position for position, level in enumerate(wanted.levels)}
    return contrast_matrix(wanted)[[places[level] for level in given.levels or ()]]
