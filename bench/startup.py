"""The wall time of whole new processes, with an empty and with a filled compilation cache."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import duration, header, row, target_cell

SEARCH = "import fastsubset as fs; fs.regsubsets('mpg ~ .', fs.datasets.load('mtcars')).table"


def launch(cache: str, *arguments: str, repeats: int = 5) -> tuple[float, bool]:
    """The median seconds, and whether any of the processes said that it was compiling."""
    command, environment = [sys.executable, *arguments], os.environ | {"NUMBA_CACHE_DIR": cache}
    times, said = [], False
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - start)
        said |= "compiling" in done.stderr
    return statistics.median(times), said


def startup() -> None:
    from fastsubset import datasets

    header("Start-up", "A new process that runs", "Time", "Target")
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = launch(cache, "-c", "import numpy, pandas, numba")
        row("`import numpy, pandas, numba`", duration(seconds), "")
        seconds, said = launch(cache, "-c", "from fastsubset import *")
        compiled = said or any(path.is_file() for path in Path(cache).rglob("*"))
        row("`from fastsubset import *`", duration(seconds), target_cell("compiles nothing", not compiled))
        seconds, said = launch(cache, "-c", SEARCH, repeats=1)
        target = target_cell("under 15 s, and says that it is compiling", seconds < 15 and said)
        row("a search of mtcars, empty cache", duration(seconds), target)
        seconds, said = launch(cache, "-c", SEARCH)
        row("the same, warm cache", duration(seconds), target_cell("under 1.5 s", seconds < 1.5 and not said))
        file = Path(datasets.__file__).with_name("mtcars.csv")
        seconds, _ = launch(cache, "-m", "fastsubset", "subsets", str(file), "mpg ~ .")
        row("the same, by `fastsubset subsets`", duration(seconds), "")
