"""Downloads that resume, and take their final name only once they are whole and checked."""

import hashlib
import os
import time
from http import HTTPStatus
from pathlib import Path

import filelock
import requests
import urllib3

from jaxdocmt.data.public.sources import RemoteFile
from jaxdocmt.errors import UserError, require
from jaxdocmt.progress import Progress

MIRROR_VARIABLE = "JAXDOCMT_MIRROR"
PAUSES = (1, 3, 9)  # Seconds before each further try, while tries gain nothing.
_TIMEOUT = 60  # Seconds of silence.
_PIECE = 1 << 16


class _Interrupted(Exception):
    """A download failed in a way that another try may get past."""


def address_of(file: RemoteFile) -> str:
    mirror = os.environ.get(MIRROR_VARIABLE)
    return f"{mirror.rstrip('/')}/{file.url.partition('://')[2]}" if mirror else file.url


def download(file: RemoteFile, folder: Path, progress: Progress) -> Path:
    """Returns the file's path in `folder`. One that is there already is only checked."""
    path = folder / file.name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock"):
            if not path.exists():  # Another process may have been at it.
                _download(file, path, progress)
                return path
    require(
        _matches(path, file.checksum),
        f"{path} does not have the checksum of {file.url} ({file.checksum}).\n"
        "Replace it with that file, or delete it and run the command again.",
    )
    return path


def _download(file: RemoteFile, path: Path, progress: Progress) -> None:
    partial, version = (path.with_name(f"{path.name}.{suffix}") for suffix in ("partial", "version"))
    pauses, furthest = iter(PAUSES), _size(partial)
    while True:
        try:
            _go_on(file, path, partial, version, progress)
            break
        except (_Interrupted, requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if _size(partial) > furthest:
                pauses, furthest = iter(PAUSES), _size(partial)
            elif (pause := next(pauses, None)) is not None:
                time.sleep(pause)
            else:
                cause = str(error) if isinstance(error, _Interrupted) else type(error).__name__
                raise _failure(file, path, cause, "Run the command again to resume") from None
    version.unlink(missing_ok=True)
    if not _matches(partial, file.checksum):
        partial.unlink()
        raise _failure(file, path, f"what arrived does not have the checksum {file.checksum}", "Run the command again")
    partial.replace(path)


def _go_on(file: RemoteFile, path: Path, partial: Path, version: Path, progress: Progress) -> None:
    headers = {"Accept-Encoding": "identity"}  # A range must count the file's own bytes.
    if done := _size(partial):
        headers["Range"] = f"bytes={done}-"
        if _size(version):  # If the file has changed since, the server sends all of it.
            headers["If-Range"] = version.read_text(encoding="latin-1")
    with requests.get(address_of(file), headers=headers, stream=True, timeout=_TIMEOUT) as response:
        sent_range = response.headers.get("Content-Range", "")
        if done and sent_range == f"bytes */{done}":
            return
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or (
            resumed and not sent_range.startswith(f"bytes {done}-")
        ):
            partial.unlink(missing_ok=True)
            raise _Interrupted("the server cannot resume it")
        _check_answer(response, file, path)
        with open(partial, "ab" if resumed else "wb") as saved:
            if not resumed:
                version.write_text(_version_of(response), encoding="latin-1")
            length = response.headers.get("Content-Length", "")
            total = saved.tell() + int(length) if length.isdecimal() else None
            with progress(path.name, total, "byte") as advance:
                for piece in response.raw.stream(_PIECE, decode_content=False):
                    saved.write(piece)
                    advance(saved.tell())
            if total and saved.tell() < total:
                raise _Interrupted(f"it was cut after {saved.tell():,} of {total:,} bytes")
            saved.flush()
            os.fsync(saved.fileno())


def _check_answer(response: requests.Response, file: RemoteFile, path: Path) -> None:
    status = f"HTTP {response.status_code}"
    if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise _Interrupted(status)
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        raise _failure(file, path, f"{status}, it needs a login", "Ask its publishers for one and put it in ~/.netrc")
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise _failure(file, path, status, "Check the name's capitals, version and languages")
    if not response.ok:
        raise _failure(file, path, status, "Try again later")
    if not file.checksum and response.headers.get("Content-Type", "").startswith("text/html"):
        raise _failure(file, path, "the server sent a web page in its place", "Try again later")


def _version_of(response: requests.Response) -> str:
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")  # If-Range takes no weak tag.


def _failure(file: RemoteFile, path: Path, cause: str, cure: str) -> UserError:
    return UserError(f"Cannot download {address_of(file)}: {cause}.\n{cure}, or save the file by hand as {path}.")


def _matches(path: Path, checksum: str) -> bool:
    if not checksum:
        return True
    kind, _, expected = checksum.partition(":")
    algorithm, header = ("sha1", b"blob %d\0" % _size(path)) if kind == "git" else (kind, b"")
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, header, usedforsecurity=False))
    return digest.hexdigest() == expected


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
