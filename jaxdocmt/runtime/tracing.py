"""Keeps traced programs on disk, beside JAX's compiled ones.

JAX finds a compiled program only after it has traced the function, which for a Transformer takes about a second.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax import export

from jaxdocmt.files.atomic import atomic_file

_TRACED_CODE = ("models/*.py", "decoding/*.py", "runtime/*.py", "data/batches.py")
_SETTINGS = ("jax_enable_x64", "jax_default_matmul_precision", "jax_default_prng_impl", "jax_threefry_partitionable")
_DIGEST_BYTES = 32

_tracing = threading.RLock()  # Two workers would trace the same program at once, each at half the speed.


def register_results(*named_tuples: Any) -> None:
    """Lets a program that is kept return these."""
    for kind in named_tuples:
        export.register_namedtuple_serialization(kind, serialized_name=f"{kind.__module__}.{kind.__name__}")


def traced_once(static: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a function for use inside `jax.jit`. Its first `static` arguments must be told apart by their repr."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            if not (folder := _folder()):
                return function(*arguments)
            fixed, (leaves, tree) = arguments[:static], jax.tree.flatten(arguments[static:])
            shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
            names = [getattr(x, "__qualname__", x) for x in (function, *fixed)]  # A function's repr has its address.
            settings = [getattr(jax.config, name) for name in _SETTINGS]
            key = repr((_fingerprint(), jax.default_backend(), settings, names, tree, shapes))
            flat = jax.jit(lambda *own: function(*fixed, *jax.tree.unflatten(tree, own)))
            with _tracing:
                path = folder / f"traced-{hashlib.sha256(key.encode()).hexdigest()}"
                program = _read(path) or _write(path, export.export(flat)(*shapes))
            return export.deserialize(bytearray(program)).call(*leaves)

        return call

    return decorate


def _folder() -> Path | None:
    folder = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
    return Path(folder) if folder and "://" not in folder else None


@functools.cache
def _fingerprint() -> list[str]:
    """Returns what makes a kept program stale: our code, and the libraries that it is traced with."""
    package = Path(__file__).parents[1]
    code = b"".join(path.read_bytes() for pattern in _TRACED_CODE for path in sorted(package.glob(pattern)))
    return [hashlib.sha256(code).hexdigest(), *map(importlib.metadata.version, ("jax", "jaxlib", "flax"))]


def _read(path: Path) -> bytes | None:
    """Returns None for a file that is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    return None


def _write(path: Path, exported: export.Exported) -> bytes:
    program = bytes(exported.serialize())
    with contextlib.suppress(OSError):  # It is only slower without.
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as file:
            file.buffer.write(hashlib.sha256(program).digest() + program)
    return program
