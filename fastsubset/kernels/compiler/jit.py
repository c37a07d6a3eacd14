"""How kernels are compiled and cached. No other file reaches into `numba.core`, which has no stable API.

No kernel allocates, holds the GIL or starts a thread, and none uses a fast-math flag that assumes
finite values: the search relies on NaN and infinity comparing as IEEE 754 says.
"""

import functools
import gc
import hashlib
import inspect
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba import config, njit, types
from numba.core import caching, cgutils, compiler, serialize, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import intrinsic

from ...errors import InputError

__all__ = ["NUMBA_THREADS", "AttributeTemplate", "cgutils", "cold", "entry", "inline", "kernel", "typed_once"]

Function = TypeVar("Function", bound=Callable[..., Any])

NUMBA_THREADS: int = config.NUMBA_NUM_THREADS

_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_TARGET = numba.__version__, cpu_target.target_context.codegen().magic_tuple(), bool(config.BOUNDSCHECK)
_BUILD = hashlib.sha256(_SOURCES + repr(_TARGET).encode()).hexdigest()[:12]


def entry(function: Function) -> Function:
    """A kernel that Python calls. It is compiled on first use and cached on disk."""
    if config.DISABLE_JIT:
        return cast(Function, _refuse_to_interpret)
    # Numba names the cache file after the function and checks only that function's own source file.
    # With a digest of every kernel in the name, an edit to a callee can never load stale code. With the
    # processor and Numba's version in it, machines that share a folder never overwrite each other's files.
    function.__qualname__ += f"_{_BUILD}"
    dispatcher = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def typed_once(function: Function) -> Function:
    """An `entry` whose arguments always have the types of its first call, and so are not looked at again.

    Numba takes as long to look at a search's eighty arrays as to search ten predictors.
    """
    dispatcher: Any = entry(function)
    compiled: list[Any] = []

    def call(*args: Any) -> Any:
        if compiled:
            return compiled[0](*args)
        result = dispatcher(*args)
        compiled.append(dispatcher.get_overload(dispatcher.signatures[0]))
        return result

    return cast(Function, call)


def _refuse_to_interpret(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but fastsubset's kernels use vector instructions and pointers that exist"
        " only in compiled code. Unset it, and start Python again."
    )


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process, so it is stored with zlib's checksum, uncompressed."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), level=0)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, in which a file that cannot be read or written is only a miss."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index too, so it needs a sound one
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, compiled)


def cold(function: Function) -> Function:
    """A kernel that takes little of a search's time, so is compiled for size, which is quicker."""
    return _internal(function, "optsize")


def kernel(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return _internal(function, None)


def inline(function: Function) -> Function:
    """A kernel that is copied into its callers, for the innermost loops."""
    return _internal(function, "alwaysinline")


def address_of(function: Callable[..., bool]) -> Callable[..., int]:
    """Makes a primitive that takes a kernel's arguments, and gives the address of that kernel for `call_at`.

    The kernel is then compiled with the entry that asks for its address, and not with those that call it.
    """

    def define(_: Any, *args: Any) -> Any:
        callee = _translate(function, tuple(map(_widened, args)), None)

        def emit(context: Any, builder: Any, *_: Any) -> Any:
            context.add_linking_libs([callee.library, *dict.fromkeys(callee.library._linking_libraries)])
            return builder.ptrtoint(context.declare_function(builder.module, callee.fndesc), cgutils.intp_t)

        return types.intp(*args), emit

    return cast(Callable[..., int], _primitive_like(function, define))


def _define_call_at(_: Any, address: Any, arguments: Any) -> Any:
    kinds = tuple(map(_widened, arguments))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convention, given = context.call_conv, cgutils.unpack_tuple(builder, args[1])
        callee = builder.inttoptr(args[0], convention.get_function_type(types.boolean, kinds).as_pointer())
        values = [context.cast(builder, *cast) for cast in zip(given, arguments, kinds, strict=True)]
        status, result = convention.call_function(builder, callee, types.boolean, kinds, values)
        if config.BOUNDSCHECK:  # nothing else makes a kernel raise
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
        return result

    return types.boolean(address, arguments), emit


call_at: Callable[[int, tuple[Any, ...]], bool] = intrinsic(_define_call_at)  # an address, and the arguments


def _internal(function: Function, attribute: str | None) -> Function:
    """Let kernels call a function, which is optimised and assembled only as part of an entry kernel.

    `njit` would do both for each function together with all that it calls. For a call tree as deep
    as the search's, that takes five times as long.
    """
    translate = functools.cache(lambda args: _translate(function, args, attribute))

    def define(_: Any, *args: Any) -> Any:
        callee = translate(tuple(map(_widened, args)))

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([callee.library, *dict.fromkeys(callee.library._linking_libraries)])
            return context.call_internal(builder, callee.fndesc, signature, values)

        return callee.signature, call

    return _primitive_like(function, define)


def _primitive_like(function: Function, define: Callable[..., Any]) -> Function:
    """With the function's name and parameters."""
    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(define)["__signature__"] = inspect.Signature(
        [first, *inspect.signature(function).parameters.values()]
    )
    define.__name__ = function.__name__
    return cast(Function, intrinsic(define))


def _widened(kind: Any) -> Any:
    """One type for every whole number, so that no kernel is translated twice."""
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Only the passes that kernels need: they have no closures, exceptions or array expressions."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("kernel")
        for name in ("TranslateByteCode", "FixupArgs", "IRProcessing", "GenericRewrites"):
            passes.add_pass(getattr(untyped_passes, name))
        for name in (
            "NopythonTypeInference",
            "IRLegalization",
            "AnnotateTypes",
            "NativeLowering",
            "NoPythonBackend",
        ):
            passes.add_pass(getattr(typed_passes, name))
        passes.finalize()
        return [passes]


def _translate(function: Callable[..., Any], args: tuple[Any, ...], attribute: str | None) -> Any:
    """A function as LLVM code that is neither linked to its callees nor optimised."""
    _announce()
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.nrt = "numpy", False
    library = cpu_target.target_context.codegen().create_library(function.__name__)
    library._optimize_functions = lambda *_: None
    library.finalize = lambda: setattr(library, "_finalized", True)
    contexts = cpu_target.typing_context, cpu_target.target_context
    parse = library.add_ir_module

    def parse_with_attribute(module: Any) -> None:
        """Once the module is parsed, older llvmlite would put the attribute on the return value."""
        next(found for found in module.functions if not found.is_declaration).attributes.add(attribute)
        parse(module)

    if attribute:
        library.add_ir_module = parse_with_attribute
    with _quick_compiler():
        return compiler.compile_extra(*contexts, function, args, None, flags, {}, library, _Pipeline)


_signatures: dict[Any, Any] = {}


@contextmanager
def _quick_compiler() -> Iterator[None]:
    """Numba works out the type of `a + b` afresh each time, and the collector walks its many objects."""
    typing = cpu_target.typing_context
    if "resolve_function_type" in vars(typing):  # a callee of a kernel that is being translated
        yield
        return
    resolve, collecting = typing.resolve_function_type, gc.isenabled()

    def remembered(function: Any, args: Any, keywords: Any) -> Any:
        key = function, tuple(args), tuple(dict(keywords).items())
        if key not in _signatures:
            _signatures[key] = resolve(function, args, keywords)
        return _signatures[key]

    typing.resolve_function_type = remembered
    gc.disable()
    try:
        yield
    finally:
        del typing.resolve_function_type
        if collecting:
            gc.enable()


@functools.cache
def _announce() -> None:
    print("fastsubset is compiling for this processor. Later runs start at once.", file=sys.stderr)
