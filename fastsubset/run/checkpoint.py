"""A search's state in a file. The manual describes the format, which every later release must read."""

import gzip
import hashlib
import json
import math
import os
import time
import uuid
import zlib
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..core.constraints import pack, unpack
from ..errors import Argument, InputError, warn
from ..search.problem import Problem, most_within
from ..search.state import SearchState, Subtree

FORMAT, VERSION = "fastsubset checkpoint", 1
_SOONEST, _LATEST = 1.0, 30.0  # seconds between saves
_PROJECTIONS = 4
_DERIVED = ("note", "columns")  # fields of a problem that are no options
_SAME_DATA = 1e-12  # well above what another processor or order of the rows does to a sketch


class Checkpoint:
    """The file of one problem."""

    def __init__(self, path: Any, problem: Problem) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(Argument("checkpoint"), f" must be a path, not {path!r}.")
        if problem.method != "exhaustive":
            raise InputError(Argument("checkpoint"), " is for an exact search. A greedy method needs none.")
        self._name, self._path, self._problem = os.fspath(path), Path(path).expanduser().resolve(), problem
        self._described, self._saved_at = _describe(problem), -math.inf

    def due_in(self, elapsed: float) -> float:
        """The seconds until the next save, in a search of this age."""
        return self._saved_at + min(max(elapsed / 4, _SOONEST), _LATEST) - time.perf_counter()

    def load(self) -> tuple[SearchState, Ints] | None:
        """The state and its models, which have yet to be fitted; or None if there is no file."""
        try:
            stored = json.loads(gzip.decompress(self._path.read_bytes()))
            if stored["format"] != FORMAT:
                raise ValueError(stored["format"])
            if stored["version"] > VERSION:
                raise self._refusal("was written by a later release of fastsubset")
            if difference := _difference(stored["problem"], self._described):
                raise self._refusal(f"belongs to another search, which differs in its {difference}")
            return _state(stored, self._problem)
        except FileNotFoundError:
            return None
        except InputError:
            raise
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError) as error:
            raise self._refusal("is damaged, cut short, or not a checkpoint") from error
        except OSError as error:
            raise self._refusal(f"cannot be read ({error.strerror})") from error

    def save(self, state: SearchState) -> None:
        """Only the first failure to write is an error, so that a full disk does not end a long search."""
        stored = {"format": FORMAT, "version": VERSION, "problem": self._described}
        text = json.dumps(stored | _record(state, len(self._problem.constraints.owner)), allow_nan=False)
        draft = self._path.with_name(f".fastsubset-{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("wb") as file:
                file.write(gzip.compress(text.encode(), 1))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            message = f"The checkpoint {self._name!r} cannot be written ({error.strerror})."
            if self._saved_at == -math.inf:
                raise InputError(message) from error
            warn(message, " The search goes on.")
        finally:
            if draft.exists():
                draft.unlink()
        self._saved_at = time.perf_counter()

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"The file {self._name!r} {reason}. It is left as it is: give ",
            Argument("checkpoint"),
            " another path to start afresh.",
        )


def _describe(problem: Problem) -> dict[str, Any]:
    """All that the answer depends on."""
    constraints = problem.constraints
    needs = np.unique(constraints.needs, axis=0)
    terms = np.concatenate([constraints.owner, needs.ravel(), constraints.forced, constraints.free])
    return {
        "rows": problem.qr.n,
        "columns": len(constraints.owner),
        "options": _options(problem),
        "terms": _digest(terms.astype("<i8")),
        "data": _sketch(problem).tolist(),
    }


def _digest(values: NDArray[Any]) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def _options(problem: Problem) -> dict[str, Any]:
    """One at its default is left out, so that later releases can add more."""
    options = {
        field.name: "inf" if value == math.inf else value
        for field in fields(problem)
        if isinstance(value := getattr(problem, field.name), str | int | float)
        and field.default not in (MISSING, value)
        and field.name not in _DERIVED
    }
    if problem.nbest > most_within(problem.qr.p):  # as many as `within` may list
        del options["nbest"]
    family = {} if problem.glm is None else {"family": problem.glm.family.name}
    rules = {"excludes or max_correlation": problem.constraints.conflicts, "signs": problem.constraints.signs}
    options |= {name: _digest(rule.astype(np.int8)) for name, rule in rules.items() if len(rule)}
    return options | family | ({} if problem.qr.intercept else {"intercept": False})


def _sketch(problem: Problem) -> Floats:
    """A few numbers that change with any cell of the data, but not with the order of its rows."""
    waves = np.cos(np.outer(np.arange(1, problem.qr.p + 1), np.arange(1, _PROJECTIONS + 1)))
    waves /= np.maximum(np.linalg.norm(waves, axis=0), 1e-300)
    mixed = problem.qr.mixed(waves)
    numbers = [np.log([problem.unit]), (mixed.T @ mixed)[np.triu_indices(_PROJECTIONS + 1)]]
    if (glm := problem.glm) is not None:  # a likelihood depends on more than cross-products
        spans = np.maximum(np.ptp(glm.x, axis=0), 1e-300)
        phase = glm.y + (0 if glm.offset is None else glm.offset)
        angles = ((glm.x - glm.x.min(axis=0)) / spans) @ waves + phase[:, None]
        numbers.append(np.average(np.cos(angles), 0, glm.weights))
    return np.concatenate(numbers)


def _difference(stored: dict[str, Any], own: dict[str, Any]) -> str:
    names = {
        "rows": "number of rows",
        "columns": "number of columns",
        "terms": "terms, forced terms or requires",
    }
    for key, name in names.items():
        if stored[key] != own[key]:
            return name
    for name in sorted({*stored["options"], *own["options"]}):
        if stored["options"].get(name) != own["options"].get(name):
            return str(name)
    same = len(stored["data"]) == len(own["data"])
    return "" if same and np.allclose(stored["data"], own["data"], _SAME_DATA, _SAME_DATA) else "data"


def _record(state: SearchState, p: int) -> dict[str, Any]:
    def runs(packed: Any) -> list[list[int]]:
        edges = np.diff(unpack(np.frombuffer(packed, np.int64), p), prepend=False, append=False)
        pairs: list[list[int]] = np.flatnonzero(edges).reshape(-1, 2).tolist()
        return pairs

    return {
        "models": [runs(model) for model in state.contenders.sets],
        "subtrees": [
            {"fixed": runs(tree.fixed), "free": runs(tree.free), "sizes": [tree.lo, tree.hi]}
            for tree in state.subtrees
        ],
        "bounds": [bound if bound < math.inf else None for bound in state.lower_bounds().clip(0).tolist()],
        "nodes": state.nodes,
    }


def _state(stored: dict[str, Any], problem: Problem) -> tuple[SearchState, Ints]:
    """The kernels check no index, so whatever the problem does not allow is an error here."""
    constraints, sizes = problem.constraints, len(stored["bounds"])

    def columns(runs: list[list[int]], within: Bools, holding: Bools | bool = False) -> Bools:
        mask = np.zeros(len(within), np.bool_)
        for start, stop in runs:
            mask[start:stop] = True
        if (mask & ~within | holding & ~mask | mask ^ mask[constraints.firsts][constraints.owner]).any():
            raise ValueError(runs)
        return mask

    def model(runs: list[list[int]]) -> Bools:
        return columns(
            runs, constraints.forced_columns | constraints.free_columns, constraints.forced_columns
        )

    subtrees = []
    for tree in stored["subtrees"]:
        fixed, (lo, hi) = model(tree["fixed"]), map(int, tree["sizes"])
        if not 0 <= lo <= hi < sizes:
            raise ValueError(tree)
        free = columns(tree["free"], constraints.free_columns & ~fixed)
        subtrees.append(Subtree(pack(fixed).tobytes(), pack(free).tobytes(), lo, hi))
    if not 0 < sizes <= problem.hi + 1:
        raise ValueError(sizes)
    bounds = np.array([math.inf if bound is None else bound for bound in stored["bounds"]], float)
    state = SearchState(np.full(sizes, np.inf), subtrees=subtrees, bounds=bounds, nodes=int(stored["nodes"]))
    models = [pack(model(runs)) for runs in stored["models"]]
    return state, np.array(models, np.int64).reshape(-1, len(constraints.packed[0]))
