"""Keeps a command from writing over its inputs, its model or a read-only file."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import require_writable
from jaxdocmt.files.lines import STDIN, name_of

Identity = tuple[int, int]  # A file's device and inode, which are the same under all its names and links.


class ProtectedFiles:
    """Knows the files that a run reads. `model` is a folder, or the name of a model on the Hugging Face hub."""

    def __init__(self, inputs: Iterable[Path | None], model: str | None = None) -> None:
        folder = Path(os.path.expanduser(model or ""))
        # A system of several models has a subfolder for each.
        of_model = [*folder.glob("*"), *folder.glob("*/*")] if model else []
        self._read = {_identity(path, 0): f"{path}, a file of the model" for path in of_model}
        self._read |= {_identity(path, 0): f"the input {name_of(path)}" for path in inputs if path}

    def require_harmless(self, output: Path, flag: str = "--output") -> None:
        """Raises a `UserError` if writing `output` would destroy something. `-` stands for standard output."""
        identity = _identity(output, 1)
        name = self._read.get(identity) if identity else None
        require(not name, f"{flag} would replace {name}. Give another name.")
        if output != STDIN:
            require(not _in_hub_cache(output), f"{flag} is in the cache of downloaded models. Give another name.")
            require_writable(output)


def check_paths(
    inputs: Sequence[Path | None], output: Path = STDIN, flag: str = "--output", model: str | None = None
) -> None:
    """Refuses missing inputs and a harmful output. It is called before the model is loaded, which takes seconds."""
    require(output.parent.is_dir(), f"Cannot write {output}: the folder {output.parent} does not exist.")
    for path in filter(None, inputs):
        require(path == STDIN or path.exists(), f"Cannot read {path}: there is no such file.")
    ProtectedFiles(inputs, model).require_harmless(output, flag)


def _identity(path: Path, descriptor: int) -> Identity | None:
    """Only a regular file has one: a terminal or a pipe may well be both read and written."""
    try:
        status = os.fstat(descriptor) if path == STDIN else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _in_hub_cache(path: Path) -> bool:
    from huggingface_hub import constants  # Slow to import.

    cache, real = Path(os.path.realpath(constants.HF_HUB_CACHE)), Path(os.path.realpath(path))
    # The cache may be a folder that holds other things too.
    return real.is_relative_to(cache) and str(real.relative_to(cache)).startswith(("models--", f"blobs{os.sep}"))
