"""How kernels are compiled and cached.

No kernel allocates, holds the GIL or starts a thread, and none uses a fast-math flag that assumes
finite values: the search relies on NaN and infinity comparing as IEEE 754 says.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_BUILD = hashlib.sha256(_SOURCES + bytes([bool(config.BOUNDSCHECK)])).hexdigest()[:12]


def entry(function: Function) -> Function:
    """A kernel that Python calls. It is compiled on first use and cached on disk."""
    # Numba names the cache file after the function and checks only that function's own source file.
    # With a digest of every kernel in the name, an edit to a callee can never load stale code.
    function.__qualname__ += f"_{_BUILD}"
    try:
        return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A kernel that is copied into its callers, for the innermost loops."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
