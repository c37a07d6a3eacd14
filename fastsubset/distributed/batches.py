"""Many separate searches on a cluster, in batches that are sized as their cost becomes known."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from ..core.effort import Effort, Progress, while_wanted
from .link import Link

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_BATCH_SECONDS = 0.5
_BATCH_BYTES = 4_000_000
_GROWTH = 8  # a batch is at most this many times all that has been timed


def in_batches(
    client: Any,
    work: Callable[[Batch, Effort], Result],
    cut: Callable[[int, int], Batch],
    count: int,
    report: Callable[[Progress], None],
) -> list[Result]:
    """Each batch's result, in order. `cut(start, stop)` makes the next batch of the `count` units."""
    results: dict[int, Result] = {}
    sizes: dict[int, int] = {}
    start, done, size = 0, 0, 1.0
    with Link(client, _run_batch, work) as link:
        while done < count:
            while link.idle and start < count:
                fits = _BATCH_BYTES * start / link.sent if start else 1
                stop = start + max(1, int(min(size, fits, (count - start) / link.slots)))
                sizes[link.submit([cut(start, stop)])[0]] = stop - start
                start = stop
            for ticket, (result, seconds) in link.collect():
                results[ticket], done = result, done + sizes[ticket]
                size = min(_GROWTH * done, _BATCH_SECONDS * sizes[ticket] / seconds)
            report(Progress(done / count, 0))
    return [results[ticket] for ticket in sizes]


def _run_batch(
    work: Callable[[Any, Effort], Any], batch: Any, wanted: Callable[[], bool]
) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(batch, while_wanted(wanted)), time.perf_counter() - started
