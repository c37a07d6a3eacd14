"""The progress line, and the warning that a search looks endless."""

import math
import sys
import time
from typing import Any

import numpy as np

from ..checks import one_of
from ..errors import Argument, warn
from ..search.problem import Problem
from .estimate import DAYS
from .schedule import Schedule

_DELAY = 2.0  # seconds before a bar that was not asked for appears, or the warning
REDRAW = 0.09  # seconds; each drawing is a message to a notebook, and a job may report thousands a second
_SPANS = {"years": 365 * 86_400, "months": 60 * 86_400, "days": DAYS, "hours": 7200, "minutes": 120}
_UNITS = {"hours": 3600, "minutes": 60}


class Progress:
    """Shows the reports that it is given, and fills with the units done or towards the time limit.

    It costs nothing until the first is due.
    """

    def __init__(self, progress: bool | str, seconds: float) -> None:
        self._seconds = seconds
        self._wanted = one_of(progress, "progress", ("auto", True, False))
        self._started = time.perf_counter()
        self._due = REDRAW
        self._bar: Any = None
        self._units: tuple[int, str] | None = None
        self._done = 0.0
        self._warned = False

    def count(self, total: int, name: str) -> None:
        """From now on, show how many of some units are done, instead of one search."""
        self._units = total, name

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def show_done(self, share: float) -> None:
        """Of the units."""
        self._done = max(self._done, share)
        if self._units is not None and self._is_due(share == 1):
            total, name = self._units
            self._draw(self._done, f"{round(self._done * total):,} of {total:,} {name}")

    def show_search(self, problem: Problem, schedule: Schedule) -> None:
        if self._seconds == math.inf and not self._warned and schedule.elapsed > _DELAY:
            self._warned = schedule.remaining > DAYS
            if self._warned:
                _warn_of_days(problem, schedule.remaining)
        if self._units is not None:
            self.show_done(self._done)
        elif self._is_due():
            self._draw(schedule.elapsed / max(self._seconds, schedule.elapsed), _status(problem, schedule))

    def _is_due(self, at_once: bool = False) -> bool:
        elapsed = time.perf_counter() - self._started
        if elapsed < self._due and not at_once:
            return False
        self._due = elapsed + REDRAW
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return bool(self._wanted is True or (self._wanted and watched and elapsed > _DELAY))

    def _draw(self, share: float, label: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            measured = self._units is not None or self._seconds < math.inf
            self._bar = tqdm(total=1.0, bar_format="fastsubset: {desc}" + " |{bar}|" * measured, leave=False)
        self._bar.n = share
        self._bar.set_description_str(f"{time.perf_counter() - self._started:.0f} s, {label}")


def roughly(seconds: float) -> str:
    """To one digit, or by the unit alone, since an estimate may be out by a factor of ten."""
    span = next((name for name, least in _SPANS.items() if seconds >= least), "seconds")
    if seconds >= DAYS:
        return span
    return f"roughly {max(float(f'{seconds / _UNITS.get(span, 1):.0e}'), 2):.0f} {span}"


def _status(problem: Problem, schedule: Schedule) -> str:
    state = schedule.state()
    (_, size, rss), is_open, parts = state.contenders, state.open_sizes, []
    if len(size) and problem.criterion is None:
        best = np.full(len(is_open), np.inf)
        np.minimum.at(best, size, rss)
        sizes = slice(max(problem.lo, 1), None)
        gap = 1 - (state.bounds / best.clip(1e-300))[is_open & (best < np.inf)].min(initial=1)
        parts += [
            f"best {best[size.max()] * problem.unit:.6g} at size {size.max()}",
            f"{np.count_nonzero(~is_open[sizes])} of {len(is_open[sizes])} sizes proved",
            f"gap {gap:.0%}",
        ]
    elif len(size) and problem.criterion is not None:
        sizes_open = np.flatnonzero(is_open)
        values = problem.criteria().leaps_value(
            problem.criterion,
            np.append(rss[0], state.bounds[sizes_open]) * problem.unit,
            np.append(size[0], sizes_open),
        )
        gap = values.max() - values[0] if problem.criterion == "adjr2" else values[0] - values.min()
        parts += [f"best {values[0]:.6g} at size {size[0]}", f"gap {gap:.3g}"]
    if not math.isnan(remaining := schedule.remaining):
        parts.append(f"{roughly(remaining)} to go")
    return ", ".join(parts) or "searching"


def _warn_of_days(problem: Problem, seconds: float) -> None:
    warn(
        f"This search looks like taking {roughly(seconds)}. Ctrl-C keeps the best models so far, as does a ",
        Argument("time_limit"),
        ". To shorten the proof, lower ",
        Argument("nvmax"),
        ", give ",
        Argument("force_in"),
        " or ",
        Argument("force_out"),
        ", ask only for the best model by BIC" * (problem.criterion != "bic" and not problem.ridge),
        *([] if problem.glm else [", raise the " if problem.ridge else ", add a ", Argument("ridge")]),
        ", or use more cores.",
    )
