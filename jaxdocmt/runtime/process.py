"""Settings of the whole process. The command line makes them; importing the package does not."""

import contextlib
import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.errors import UserError, require

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.
_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_GPU_MEMORY_CHOICES = {_PREALLOCATE, "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"}


def prepare_process() -> None:
    """Turns on the cache of compiled programs, and tunes memory. Call it before anything imports JAX."""
    _keep_compiled_programs()
    _keep_freed_memory()
    # Imports and tracing make many objects that stay, which the collector would search again and again.
    gc.set_threshold(100_000)


@contextlib.contextmanager
def gpu_memory_on_demand() -> Iterator[None]:
    """A GPU that JAX starts in this block takes memory as needed, not 75% at once, unless the user has chosen."""
    chosen = _GPU_MEMORY_CHOICES & os.environ.keys()
    if not chosen:
        os.environ[_PREALLOCATE] = "false"
    try:
        yield
    finally:
        if not chosen:  # Programs that the caller starts must not inherit it.
            os.environ.pop(_PREALLOCATE, None)


def release_freed_memory() -> None:
    """Gives freed pages back to the system. After large arrays are freed, they would stay resident as holes."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def cache_folder() -> Path:
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    require(not folder.startswith("~"), "There is no home folder to keep files in. Set XDG_CACHE_HOME to a folder.")
    return Path(folder) / "jaxdocmt"


def _keep_compiled_programs() -> None:
    with contextlib.suppress(UserError, OSError):  # A container's user may have no home, or none that can be written.
        cache_folder().mkdir(parents=True, exist_ok=True)
        if os.access(cache_folder(), os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder()))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    # Every command would write XLA's autotuning files, and a clash there ends a compilation with an error.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")


def _keep_freed_memory() -> None:
    """Makes glibc keep freed memory, since XLA allocates its scratch space again at every call."""
    if _GLIBC:
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)
