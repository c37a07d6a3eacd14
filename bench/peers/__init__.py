"""The solvers, one adapter each.

An adapter's `prepare` returns the call to time, and a function that reads the answer from that call's
result. Converting the data and reading the answer are not timed.
"""

import functools
import importlib.metadata
import shutil
import subprocess

R_PACKAGES = {"lmSubsets": "lmSubsets", "leaps": "leaps", "step": "stats", "L0Learn": "L0Learn"}
PEERS = [*R_PACKAGES, "statsmodels", "mlxtend", "abess"]
US = "fastsubset"
HEURISTICS = {"abess", "L0Learn"}


@functools.cache
def version(solver: str) -> str | None:
    """None where the solver is not installed."""
    if solver not in R_PACKAGES:
        try:
            return importlib.metadata.version(solver)
        except importlib.metadata.PackageNotFoundError:
            return None
    if not shutil.which("Rscript"):
        return None
    script = f"cat(packageDescription('{R_PACKAGES[solver]}')$Version)"
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    return None if done.returncode else done.stdout


def can_run(solver: str, task: str, nbest: int, wide: bool) -> bool:
    unable = {"lmSubsets": wide, "leaps": task == "best", "abess": nbest > 1}
    return not unable.get(solver, False)
