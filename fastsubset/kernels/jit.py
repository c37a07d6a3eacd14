"""How kernels are compiled and cached.

No kernel allocates, holds the GIL or starts a thread, and none uses a fast-math flag that assumes
finite values: the search relies on NaN and infinity comparing as IEEE 754 says.
"""

import functools
import gc
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit, types
from numba.core import compiler
from numba.core.registry import cpu_target
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

CORES: int = config.NUMBA_NUM_THREADS  # those that this process may use, unless the environment says fewer

_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_BUILD = hashlib.sha256(_SOURCES + bytes([bool(config.BOUNDSCHECK)])).hexdigest()[:12]


def entry(function: Function) -> Function:
    """A kernel that Python calls. It is compiled on first use and cached on disk."""
    # Numba names the cache file after the function and checks only that function's own source file.
    # With a digest of every kernel in the name, an edit to a callee can never load stale code.
    function.__qualname__ += f"_{_BUILD}"
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, njit(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return _internal(function, inlined=False)


def inline(function: Function) -> Function:
    """A kernel that is copied into its callers, for the innermost loops."""
    return _internal(function, inlined=True)


def _internal(function: Function, inlined: bool) -> Function:
    """Let kernels call a function, which is optimised and assembled only as part of an entry kernel.

    `njit` would do both for each function together with all that it calls. For a call tree as deep
    as the search's, that takes five times as long.
    """
    translate = functools.cache(lambda args: _translate(function, args, inlined))

    def define(_: Any, *args: Any) -> Any:
        callee = translate(tuple(map(_widened, args)))

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([callee.library])
            return context.call_internal(builder, callee.fndesc, signature, values)

        return callee.signature, call

    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(define)["__signature__"] = inspect.Signature(
        [first, *inspect.signature(function).parameters.values()]
    )
    define.__name__ = function.__name__
    return cast(Function, intrinsic(define))


def _widened(kind: Any) -> Any:
    """One type for every whole number, so that no kernel is translated twice."""
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def _translate(function: Callable[..., Any], args: tuple[Any, ...], inlined: bool) -> Any:
    """A function as LLVM code that is ready to link."""
    _announce()
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.nrt, flags.forceinline = "numpy", False, inlined
    library = cpu_target.target_context.codegen().create_library(function.__name__)
    library._optimize_functions = library._optimize_final_module = lambda *_: None
    library._finalize_final_module = lambda: setattr(library, "_finalized", True)
    contexts = cpu_target.typing_context, cpu_target.target_context
    collecting = gc.isenabled()
    gc.disable()  # the collector would take a tenth of the time, walking the compiler's objects
    try:
        return compiler.compile_extra(*contexts, function, args, None, flags, {}, library)
    finally:
        if collecting:
            gc.enable()


@functools.cache
def _announce() -> None:
    print("fastsubset is compiling for this processor. Later runs start at once.", file=sys.stderr)
