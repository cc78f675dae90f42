"""Kernels in C for a CPU. They are compiled for the processor at hand on first use, and kept in the cache.

Each has a formula in JAX, which runs on accelerators and where there is no C compiler.
"""

import contextlib
import ctypes
import functools
import logging
import os
import shlex
import subprocess
import tempfile
import threading
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from jaxdocmt.errors import UserError
from jaxdocmt.files.atomic import drafted
from jaxdocmt.runtime import disk_cache
from jaxdocmt.runtime.sharding import platform

KERNELS = (
    *("quantise", "multiply_floats", "multiply_int8", "attend", "log_softmax", "top_allowed"),
    *("multiply_bfloat16", "attend_in_rows", "attention_gradients", "normalise", "norm_gradients", "softmax_errors"),
)
OPTIONS = ("-O3", "-march=native", "-ffp-contract=fast", "-fno-strict-aliasing", "-shared", "-fPIC")

_libraries: dict[str, ctypes.CDLL] = {}
_log, _building = logging.getLogger(__name__), threading.Lock()


def name() -> str:
    """Returns what names this build of the kernels, or nothing if they do not run here."""
    if platform() != "cpu":
        return ""
    with _building:
        return _registered(os.environ.get("CC") or "cc", os.environ.get("CFLAGS", ""))


def has_fast_products() -> bool:
    """Whether the kernels' products are known to be faster here than XLA's."""
    return _is_set("has_fast_products")


def has_bfloat16_products() -> bool:
    return _is_set("has_bfloat16_products")


def _is_set(constant: str) -> bool:
    return bool(name() and ctypes.c_int.in_dll(_libraries[name()], constant).value)


def call(kernel: str, results: Sequence[tuple[Sequence[int], Any]], *operands: Any, in_place: bool = False) -> Any:
    """`results` has the shape and the dtype of each. With `in_place`, the first overwrites the first operand."""
    shapes = [jax.ShapeDtypeStruct(*result) for result in results]
    # With JAX_ENABLE_X64, an operand may have 64 bits, and the kernels read 32.
    operands = tuple(x.astype(f"{x.dtype.kind}4") if x.dtype.itemsize == 8 else x for x in operands)
    aliases = {0: 0} if in_place else None
    function = jax.ffi.ffi_call(f"{name()}_{kernel}", shapes, input_output_aliases=aliases, vmap_method="sequential")
    return function(*operands)


@functools.cache
def _registered(compiler: str, options: str) -> str:
    compile_it = functools.partial(_compile, [*shlex.split(compiler), *OPTIONS, *shlex.split(options)])
    try:
        library = _load(disk_cache.kept("kernels", (compiler, options), compile_it))
    except OSError as error:
        notice = (
            f"Search and training are slower without their kernels, which need a C compiler: gcc or clang. ({error})"
        )
        disk_cache.kept("notice", (compiler, options), lambda: _log.warning(notice))  # So it is said only once.
        return ""
    own = f"jaxdocmt_{zlib.crc32(repr((compiler, options)).encode()):08x}"
    for kernel in KERNELS:
        jax.ffi.register_ffi_target(f"{own}_{kernel}", jax.ffi.pycapsule(getattr(library, kernel)), platform="cpu")
    _libraries[own] = library
    return own


def _load(code: bytes) -> ctypes.CDLL:
    """It stays in the cache, since many clusters run no code from /tmp, and NFS deletes no file that is in use."""
    if cache := disk_cache.folder():
        path = cache / f"kernels-{zlib.crc32(code):08x}.so"
        with contextlib.suppress(OSError, UserError):
            if not (path.is_file() and path.read_bytes() == code):
                with drafted(path) as draft:
                    draft.write_bytes(code)
            return ctypes.CDLL(str(path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (Path(folder) / "kernels.so").write_bytes(code)
        return ctypes.CDLL(f"{folder}/kernels.so")


def _compile(command: Sequence[str]) -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.c"))
    with tempfile.TemporaryDirectory() as folder:
        files = [f"-I{jax.ffi.include_dir()}", *map(str, sources), "-lm", "-o", f"{folder}/kernels.so"]
        process = subprocess.run([*command, *files], stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if process.returncode:
            reason = next((line for line in process.stderr.splitlines() if "error" in line), process.stderr[:200])
            raise OSError(f"{command[0]} failed: {reason.strip()}")
        return (Path(folder) / "kernels.so").read_bytes()
