"""Runs a solver in a process of its own, and judges its answer against ours."""

import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jobs import Job
from peers import HEURISTICS, R_PACKAGES, US, can_run

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Timing:
    """`status` is "done", "timed out" (`seconds` is then the limit), "cannot" or "failed"."""

    status: str
    seconds: float = math.nan
    copies: float = math.nan
    answer: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def done(self) -> bool:
        return self.status == "done"


@dataclass
class Bench:
    """The settings of a run, and the faults that it has found."""

    seed: int
    threads: int
    limit: float  # seconds for one call
    budget: float  # seconds to spend repeating a quick call
    peers: list[str]
    faults: list[str] = field(default_factory=list)

    def time(self, solver: str, job: Job, data: tuple[Any, Any]) -> Timing:
        first, second = data
        n, p = second.shape if isinstance(first, str) else first.shape[-2:]
        if not can_run(solver, job.task, job.nbest, wide=p >= n):
            return Timing("cannot")
        with tempfile.TemporaryDirectory() as folder:
            if solver in R_PACKAGES:
                _save_for_r(Path(folder), job, first, second)
                command = ["Rscript", HERE / "worker.R", HERE / "peers" / f"{solver}.R", folder, self.budget]
            else:
                Path(folder, "job.pickle").write_bytes(pickle.dumps((job, first, second)))
                command = [sys.executable, HERE / "worker.py", solver, folder, self.budget, self.threads]
            timing = _run(list(map(str, command)), folder, self.limit)
        if timing.status == "failed":
            self.faults.append(f"{solver} failed")
        return timing

    def check(self, name: str, ours: Timing, peer: str, theirs: Timing) -> str:
        """A few words on a peer's answer, or none if there is nothing to compare."""
        if not (ours.done and theirs.done):
            return ""
        missed = missed_optima(ours.answer, theirs.answer)
        if missed is None or (missed and peer not in HEURISTICS):
            self.faults.append(f"{name}: {peer} and {US} disagree")
            return "DISAGREES"
        return f"misses {missed} of {len(ours.answer)}" if peer in HEURISTICS else "agrees"


def missed_optima(ours: np.ndarray, theirs: np.ndarray) -> int | None:
    """How many of their values are above ours. None if any is below, or the two do not pair up."""
    if not len(ours) or ours.shape != theirs.shape:
        return None
    excess = theirs / ours - 1
    return int(np.sum(excess > TOLERANCE)) if np.all(excess >= -TOLERANCE) else None


def _run(command: list[str], folder: str, limit: float) -> Timing:
    """Only the first timed call is held to the limit, so a time-out is a true lower bound on one call."""
    expired = threading.Event()
    environment = os.environ | {"TMPDIR": folder}  # so that a killed solver leaves no files
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        timer = threading.Timer(limit, lambda: (expired.set(), process.kill()))
        try:
            for line in process.stdout:
                match line.split():
                    case ["ready"]:
                        timer.start()
                    case ["ran"]:
                        timer.cancel()
                    case ["result", seconds, copies, *answer]:
                        return Timing("done", float(seconds), float(copies), np.array(answer, float))
        finally:
            timer.cancel()
            process.kill()
    return Timing("timed out", limit) if expired.is_set() else Timing("failed")


def _save_for_r(folder: Path, job: Job, first: Any, second: Any) -> None:
    """Arrays as raw doubles in R's order, and the rest as an R list."""

    def vector(values: Any) -> str:
        return f"c({json.dumps(list(values))[1:-1]})"

    entries = {"task": [job.task], "nbest": [job.nbest], "criterion": [job.criterion or ""]}
    if isinstance(first, str):
        entries |= {"formula": [first], "names": second.columns, "nvmax": [job.nvmax or second.shape[1] - 1]}
        arrays = {"second": second.to_numpy(float)}
    else:
        entries["nvmax"] = [job.nvmax or first.shape[-1]]
        arrays = {"first": first, "second": second}
    for name, array in arrays.items():
        array.ravel(order="F").tofile(folder / f"{name}.bin")
        entries[name] = array.shape
    (folder / "job.R").write_text(f"list({', '.join(f'{k} = {vector(v)}' for k, v in entries.items())})\n")
