"""The progress bar of a long job."""

import sys
import time
from typing import Any

from ..core.search import Progress
from .options import one_of

_DELAY = 2.0  # seconds before a bar that was not asked for appears


class Bar:
    """Shows the reports that it is called with. It costs nothing until the first is due."""

    def __init__(self, progress: bool | str) -> None:
        self._wanted = one_of(progress, "progress", ("auto", True, False))
        self._started = time.perf_counter()
        self._bar: Any = None

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, progress: Progress) -> None:
        elapsed = time.perf_counter() - self._started
        if self._bar is None:
            watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
            if not (self._wanted is True or (self._wanted and watched and elapsed > _DELAY)):
                return
            from tqdm import tqdm

            layout = "fastsubset: about {percentage:.0f}% |{bar}| {desc}"
            self._bar = tqdm(total=1.0, bar_format=layout, leave=False)
        self._bar.n = min(max(progress.done, self._bar.n), 1.0)
        self._bar.set_description_str(f"{progress.nodes:,} nodes in {elapsed:.0f} s")
