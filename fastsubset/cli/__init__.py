"""The `fastsubset` command: what it says on standard error, and its exit status."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from ..errors import Argument, InputError, Message

_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141  # the last two as shells report those signals


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if argv is None:
        _own_the_process()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            with _heeding_ctrl_c() if argv is None else nullcontext():
                from .arguments import parse  # imported here, so that Ctrl-C meanwhile is as quiet as later

                arguments = parse(argv)
                from .commands import prepare  # which imports Numba and pandas, as --help need not

                run = prepare(arguments)
            run()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (InputError, ImportError, OSError, MemoryError) as error:
        _say("error", error if str(error) else "Out of memory.")
        return _MISTAKE
    return 0


def _own_the_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A third of a short run would go in searching the imported modules for garbage, at the start and end.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """DuckDB, and some modules while they load, turn a KeyboardInterrupt into an error of their own."""
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    if usual := signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        if usual:  # a search keeps its result only under Python's own handler
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _say(kind: str, message: Exception | str) -> None:
    parts = message.parts if isinstance(message, Message) else [str(message)]
    text = "".join(_option(part) if isinstance(part, Argument) else part for part in parts)
    print(f"fastsubset: {kind}:", *text.splitlines(), file=sys.stderr, flush=True)


def _option(argument: Argument) -> str:
    option = f"--{argument.name.replace('_', '-')}"
    return option if argument.value is None else f"{option} {argument.value}"
