"""Writes files and folders so that they appear whole or not at all."""

import contextlib
import gzip
import io
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from jaxdocmt.errors import UserError


def require_writable(path: Path) -> None:
    """Refuses a read-only file, even to root. Renaming another file over it would succeed, so this has to be asked."""
    if path.is_file() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise UserError(f"Cannot write {path}: it is read-only. Give another name, or make it writable.")


def require_new_folder(path: Path, flag: str) -> None:
    """Refuses a folder to write that is not new or empty, since `atomic_folder` would replace all that it holds."""
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir()) or path.samefile(".")):
        raise UserError(f"{flag} is {path}, which is in use. Give a new folder.")


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[TextIO]:
    """Yields a UTF-8 file, gzipped if its name says so, that replaces `path` once it is complete."""
    if path.exists() and not path.is_file():  # A device or a pipe must be written to, not replaced.
        with open(path, "w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    with drafted(path) as draft, open(draft, "wb") as raw:
        packed = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if path.suffix.lower() == ".gz" else raw
        with io.TextIOWrapper(packed, encoding="utf-8", newline="\n") as text:
            yield text


@contextlib.contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yields an empty file beside `path`, which takes its place and its permissions if the block ends normally."""
    final = Path(os.path.realpath(path))
    require_writable(path)
    if not final.parent.is_dir():
        raise UserError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(final.parent, os.W_OK):
        raise UserError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    draft = _beside(final, f"{uuid.uuid4().hex[:8]}.partial")
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        _sync(draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder that replaces `path` once it is complete. The caller keeps other writers out."""
    draft, old = _beside(path, "jaxdocmt-partial"), _beside(path, "jaxdocmt-old")
    shutil.rmtree(draft, ignore_errors=True)  # A killed run leaves one.
    if old.exists() and not path.exists():  # It was killed between the two renames.
        old.rename(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        sync_folder(draft)
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)
            path.rename(old)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """Reads a file that `write_json` wrote. Users' own files need `read_text`, which knows encodings."""
    return json.loads(path.read_bytes())


def sync_folder(folder: Path) -> None:
    """Puts the files on the disk, so that a rename cannot outlast them in a power cut."""
    for path in folder.rglob("*"):
        if path.is_file():
            _sync(path)


def _beside(path: Path, suffix: str) -> Path:
    """Returns a hidden name in the same folder. File systems limit a name's bytes, so a long one is shortened."""
    name = os.fsencode(path.name)
    stem = path.name if len(name) <= 100 else f"{name[:100].decode(errors='ignore')}{zlib.crc32(name):08x}"
    return path.with_name(f".{stem}.{suffix}")


def _sync(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
