"""Flags in, one command out."""

import argparse
import contextlib
import gc
import importlib
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence

from jaxdocmt.commands import flags
from jaxdocmt.errors import Stopped, UserError
from jaxdocmt.extensions import load_extensions
from jaxdocmt.runtime.process import prepare_process

_CLUSTER = "jaxdocmt.runtime.cluster"  # It imports JAX, so it is consulted only if the command has loaded it.


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    try:
        command, options = flags.parse(sys.argv[1:] if arguments is None else arguments)
        _run(command, options)
    except UserError as error:
        return _fail(str(error))
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}.\nPut that right and run the same command again.")
    except KeyboardInterrupt:
        status = _end(130, "\nInterrupted.")
        if arguments is None:  # An orderly exit would wait for a program that is being compiled.
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(status)
        return status
    except Stopped as stop:
        return _end(stop.status, str(stop))
    except Exception:
        if not (cluster := sys.modules.get(_CLUSTER)) or cluster.count() == 1:
            raise
        return _end(1, traceback.format_exc())
    if arguments is None:  # At exit, the collector would spend half a second on JAX's objects.
        gc.freeze()
    return 0


def _run(command: str, options: argparse.Namespace) -> None:
    from jaxdocmt.commands import console  # Not needed for --help.

    prepare_process()
    if getattr(options, "model", None):
        # Under many nested imports, Python may map and unmap its stack at each call, which has doubled this one's time.
        importlib.import_module("jax")
    _quieten_orbax()
    with _unwinding_on_signals(), console.attached():
        for path in getattr(options, "extensions", None) or ():
            load_extensions(path)
        importlib.import_module(f"jaxdocmt.commands.{command}").run(options)
        sys.stdout.flush()


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into an exception, so that unfinished files are removed as they are after Ctrl-C."""

    def stop(number: int, _: object) -> None:
        for each in taken:  # `timeout` sends its signal twice, and the second must not interrupt the cleaning up.
            signal.signal(each, signal.SIG_IGN)
        raise Stopped(128 + number)

    numbers = [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP.
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [x for x in numbers if in_main_thread and signal.getsignal(x) == signal.SIG_DFL]  # Not under nohup.
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _quieten_orbax() -> None:
    """After a failed save, each of its other writes would print a trace, some after their event loop has closed."""
    for name in ("absl", "asyncio", "concurrent.futures"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    sys.unraisablehook = lambda late: str(late.exc_value) == "Event loop is closed" or sys.__unraisablehook__(late)


def _fail(message: str) -> int:
    return _end(2, f"jaxdocmt: {message}")


def _end(status: int, message: str) -> int:
    cluster = sys.modules.get(_CLUSTER)
    if (not cluster or cluster.fails_first(status)) and message:
        print(message, file=sys.stderr, flush=True)
    if cluster:
        cluster.leave_early(status)
    return status


if __name__ == "__main__":
    sys.exit(main())
