"""`reduce` and `from_covariance`: the two ways to give data without holding its rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import whole
from ..core.qr import QR, MagnitudeError, by_halves, factorize, from_moments, merge
from ..data import Schema
from ..data.chunks import HEAD_ROWS, ChunkReader, Tally, peek
from ..data.coding import Coding, column_names
from ..data.covariance import read_covariance, read_means
from ..data.formula import Formula
from ..data.frames import has_names, is_dask_frame
from ..data.reduced import Reduced, ReducedSource, recode
from ..data.syntax import spell
from ..data.table import Table
from ..errors import InputError
from .covariance import square_root, with_exact_dependencies
from .reduction import named_precisions

if TYPE_CHECKING:
    import pandas as pd


def reduce(formula: str, chunks: Any, weights: str | None = None) -> Reduced:
    """Read data that need not fit in memory, in one pass, for `regsubsets`, `best_subset` and `lm`.

    The results are those of all the rows in one frame. The memory needed depends on the size of a chunk and
    on the number of columns, and not on the number of rows.

    Parameters
    ----------
    formula : str
        An R formula with every term that a model may need. A function that learns from all the rows, such
        as `scale(x)` or `poly(x, 2)`, is refused.
    chunks : iterable of DataFrame, or dask.dataframe.DataFrame
        Frames from pandas, Polars or Arrow, such as `pd.read_csv(path, chunksize=100_000)`. A Dask frame's
        partitions are reduced where they are. Rows with a missing value are dropped, with one warning.
    weights : str, optional
        The name of a column of weights. Rows of zero weight are dropped.

    Returns
    -------
    Reduced

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> reduced = fs.reduce("mpg ~ .", (cars[start : start + 10] for start in range(0, 32, 10)))
    >>> fs.best_subset(reduced).best().formula
    'mpg ~ wt + qsec + am'
    """
    if not isinstance(formula, str):
        raise InputError(f"reduce takes a formula and then the chunks, not a {type(formula).__name__} first.")
    if not isinstance(weights, str | None):
        raise InputError("weights must be the name of a column of the chunks.")
    read = _read_partitions if is_dask_frame(chunks) else _read_chunks
    reader, (tally, qr) = read(formula, chunks, weights)
    schema, variables = reader.finish(tally)
    assert qr is not None  # data with no usable row has been refused
    source = ReducedSource(
        _no_rows(schema.inputs),
        weights_column=weights,
        incomplete=tally.dropped,
        missing=schema.missing,
        schema=schema,
        variables=variables,
        coding=reader.coding(tally),
        root=qr.r * qr.scale,
        mean=qr.mean,
        n=qr.n,
        weight=qr.weight,
        log_weights=tally.log_weights,
        precisions=named_precisions(schema.formula.inputs, tally.sample),
    )
    source.design(schema)  # terms that cannot be coded are refused here, and not at the first use
    return Reduced(source)


class _Partial(NamedTuple):
    """Some of the chunks."""

    tally: Tally
    qr: QR | None  # centred, and coded by every level of the tally; None if no row is used


def _read_chunks(formula: str, chunks: Any, weights: str | None) -> tuple[ChunkReader, _Partial]:
    if has_names(chunks) and not isinstance(chunks, list | tuple):
        chunks = [chunks]
    if isinstance(chunks, str | bytes) or hasattr(chunks, "dask") or not hasattr(chunks, "__iter__"):
        raise InputError(
            "chunks must be frames, as from pd.read_csv(path, chunksize=100_000), or a Dask DataFrame,"
            f" not {type(chunks).__name__}."
        )
    head, frames = peek(chunks)
    reader = ChunkReader(formula, head, weights)
    del head  # it may be a view of a whole chunk

    def numbered(frame: pd.DataFrame, number: int) -> _Partial:
        try:
            return _reduce_chunk(frame, reader)
        except InputError as error:
            raise type(error)(f"In chunk {number}: ", *error.parts) from None

    return reader, by_halves(map(numbered, frames, count(1)), partial(_join, reader=reader))


def _read_partitions(formula: str, frame: Any, weights: str | None) -> tuple[ChunkReader, _Partial]:
    """Of a Dask DataFrame. Its first rows are computed twice, unless the types alone settle the formula."""
    head = frame._meta
    if any(dtype.kind not in "biuf" for dtype in head.dtypes):
        head = peek(part.map_partitions(_first_rows, meta=head).compute() for part in frame.partitions)[0]
    reader = ChunkReader(formula, head, weights)
    reduced = frame[reader.columns(head)].reduction(
        _reduce_partition, _join_partitions, meta=_boxed(None), reader=reader
    )
    return reader, reduced.compute().iat[0, 0]


def _first_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:HEAD_ROWS]


def _reduce_partition(frame: pd.DataFrame, reader: ChunkReader) -> pd.DataFrame:
    return _boxed(_reduce_chunk(frame, reader))


def _join_partitions(boxes: pd.DataFrame, reader: ChunkReader) -> pd.DataFrame:
    return _boxed(_join(boxes["part"].tolist(), reader))


def _boxed(part: _Partial | None) -> pd.DataFrame:
    """Dask passes frames between the steps of a reduction."""
    import pandas as pd

    return pd.DataFrame({"part": np.fromiter([part], object)})


def _reduce_chunk(frame: pd.DataFrame, reader: ChunkReader) -> _Partial:
    def slices() -> Iterator[_Partial]:
        for tally, blocks in reader.read(frame):
            factors = (factorize(x, y, weights, True, np.zeros(x.shape[1])) for x, y, weights in blocks)
            try:
                yield _Partial(tally, by_halves(factors, merge) if tally.n else None)
            except MagnitudeError as error:
                raise _named(error, reader, tally) from None

    return by_halves(slices(), partial(_join, reader=reader))


def _join(parts: list[_Partial], reader: ChunkReader) -> _Partial:
    tally = sum((part.tally for part in parts[1:]), parts[0].tally)
    if not tally.n:
        return _Partial(tally, None)
    coding = reader.coding(tally)
    try:
        return _Partial(tally, merge([_widened(qr, reader.coding(own), coding) for own, qr in parts if qr]))
    except MagnitudeError as error:
        raise _named(error, reader, tally) from None


def _widened(qr: QR, given: Coding, wanted: Coding) -> QR:
    """With a column of zeros for each level that only other chunks have."""
    if given == wanted:
        return qr
    both = recode(np.vstack([qr.r * qr.scale, qr.mean]), given, wanted)
    return from_moments(both[:-1], both[-1], np.zeros(both.shape[1] - 1), qr.n, qr.weight, True)


def _named(error: MagnitudeError, reader: ChunkReader, tally: Tally) -> InputError:
    names = [name for parts in reader.coding(tally) for name in column_names(parts)]
    return error.naming(repr([*names, spell(reader.schema.formula.response)][error.column]))


def _no_rows(names: Sequence[str]) -> Table:
    return Table(names, np.zeros((0, len(names))))


def from_covariance(cov: Any, n: int, response: str, means: Any = None) -> Reduced:
    """Take a covariance or correlation matrix as the data, for `regsubsets`, `best_subset` and `lm`.

    A covariance holds half the digits of its data, so a column counts as dependent if the others explain it
    to about one part in a million, or less closely if the matrix was rounded.

    Parameters
    ----------
    cov : DataFrame
        The covariances, with divisor n − 1, of the response and the predictors, as from `data.cov()`. From
        correlations, the coefficients are the standardised ones.
    n : int
        The number of rows behind the matrix.
    response : str
        The label of the response. Every other column is a candidate.
    means : Series, dict or array_like, optional
        Each variable's mean, by label or in the matrix's order, or one for all. Without them the models are
        those of the centred variables, whose intercept is 0, and they cannot predict.

    Returns
    -------
    Reduced

    Examples
    --------
    >>> import fastsubset as fs
    >>> cars = fs.datasets.load("mtcars")
    >>> reduced = fs.from_covariance(cars.cov(), len(cars), "mpg", cars.mean())
    >>> fs.best_subset(reduced).best().coef.round(2).to_dict()
    {'(Intercept)': 9.62, 'wt': -3.92, 'qsec': 1.23, 'am': 2.94}
    """
    n, response = whole(n, "n", 2), str(response)
    names, matrix = read_covariance(cov)
    table = _no_rows(names)
    table.require(response)
    order = np.argsort([name == response for name in names], kind="stable")
    root, noise = square_root(matrix, names, n)
    schema = Schema(Formula(response, tuple((names[j],) for j in order[:-1]), True), names, "formula")
    source = ReducedSource(
        table,
        schema=schema,
        variables={},
        coding=schema.coding,
        root=with_exact_dependencies(root[:, order], noise) * math.sqrt(n - 1),
        mean=read_means(0.0 if means is None else means, names)[order],
        n=n,
        weight=float(n),
        precisions={},
        noise=noise,
        has_means=means is not None,
    )
    return Reduced(source)
