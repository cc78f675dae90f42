"""Keeps what is slow to make, such as compiled programs and int8 weights, for later processes.

A file ends with a digest of its contents and of all that they were made from. One that is stale, damaged or from
another machine fails that check, and is made again. Arrays are mapped from the file, not copied.
"""

import contextlib
import functools
import itertools
import mmap
import pickle
import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import jaxlib.version
import xxhash

from jaxdocmt.errors import UserError
from jaxdocmt.files.atomic import drafted
from jaxdocmt.runtime.process import cache_folder

Value = TypeVar("Value")

_CODE = (
    "models/**/*.py",
    "decoding/*.py",
    "runtime/**/*.py",
    "runtime/**/*.[ch]",
    "data/batches.py",
    "vocabulary/*.py",
    "systems/validation.py",
    "systems/window_model.py",
)
_ALIGNMENT, _DIGEST_BYTES, _OFFSET_BYTES = 64, 16, 8  # XLA uses an array in place if it is so aligned.


def kept(kind: str, name: object, make: Callable[[], Value], version: object = None) -> Value:
    """Returns what `make` did for this `name`, here or in an earlier process. Both keys are told apart by their repr.

    A value of another `version`, or made by other code, is replaced.
    """
    if not (place := folder()):
        return make()
    key = repr((name, _machine())).encode()
    path, key = place / f"{kind}-{xxhash.xxh3_128_hexdigest(key)}", key + repr((version, _code())).encode()
    with contextlib.suppress(OSError, ValueError):
        return _read(path, key)
    value = make()
    with contextlib.suppress(OSError, ValueError, UserError):  # It is only slower without.
        _write(path, key, value)
        return _read(path, key) if kind == "weights" else value  # Mapped from the file, they need no copy for XLA.
    return value


class Stamp(NamedTuple):
    """Stands for a folder's files, without reading them."""

    folder: str
    files: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(cls, folder: Path, pattern: str) -> "Stamp":
        found = ((str(x.relative_to(folder)), x.stat()) for x in sorted(folder.glob(pattern)) if x.is_file())
        files = tuple((name, x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns) for name, x in found)
        return cls(str(folder.resolve()), files)

    def was_written_to(self, pattern: str) -> bool:
        """Whether such a file has changed in place. One that was deleted or replaced stays as it is for its readers."""
        now = Stamp.of(Path(self.folder), pattern).files
        return any(old[:2] == new[:2] and old[2:4] != new[2:4] for old in self.files for new in now)


def folder() -> Path | None:
    """Returns the folder of JAX's cache if that is a local one, and else ours. None, if JAX's is turned off."""
    name = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
    if name != "" and jax.config.jax_enable_compilation_cache:  # type: ignore[attr-defined]
        with contextlib.suppress(OSError, UserError):
            place = Path(name) if name and "://" not in name else cache_folder()
            place.mkdir(parents=True, exist_ok=True)
            return place
    return None


@functools.cache
def processor() -> str:
    """Returns the processor's kind and, on Linux, its instructions."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as lines:
        return next((x for x in lines if re.match("flags|Features", x)), platform.machine())
    return f"{platform.machine()} {platform.node()}"


@functools.cache
def _machine() -> tuple[str, ...]:
    """Hosts and environments that share a home folder each get their own files."""
    return processor(), *platform.libc_ver(), platform.python_version(), jax.__version__, jaxlib.version.__version__


@functools.cache
def _code() -> str:
    package = Path(__file__).parents[1]
    return xxhash.xxh3_128_hexdigest(b"".join(x.read_bytes() for each in _CODE for x in sorted(package.glob(each))))


def _write(path: Path, key: bytes, value: object) -> None:
    """Writes the arrays' bytes, then a pickle with their places, where that begins, and the digest."""
    arrays, digest = list[pickle.PickleBuffer](), xxhash.xxh3_128(key)
    rest = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    sizes = [array.raw().nbytes for array in arrays]
    *starts, end = itertools.accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    padded = (x for array, size in zip(arrays, sizes, strict=True) for x in (array.raw(), bytes(-size % _ALIGNMENT)))
    with drafted(path) as draft, draft.open("wb") as file:
        for piece in (*padded, pickle.dumps((starts, sizes, rest)), end.to_bytes(_OFFSET_BYTES)):
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


def _read(path: Path, key: bytes) -> Any:
    with path.open("rb") as file:
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    contents, digest = whole[:-_DIGEST_BYTES], xxhash.xxh3_128(key)
    digest.update(contents)
    if digest.digest() != whole[-_DIGEST_BYTES:]:
        raise ValueError(f"{path} is stale or damaged.")
    starts, sizes, rest = pickle.loads(contents[int.from_bytes(contents[-_OFFSET_BYTES:]) :])
    return pickle.loads(rest, buffers=[contents[at : at + size] for at, size in zip(starts, sizes, strict=True)])
