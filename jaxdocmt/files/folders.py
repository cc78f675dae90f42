"""Lists a folder that is to be translated, and keeps the writing of its translation from doing harm."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.files.atomic import drafted
from jaxdocmt.files.digests import digest_of_file
from jaxdocmt.files.protection import ProtectedFiles

RECORD = ".jaxdocmt-output"  # In an output folder that lies inside its input: the SHA-256 of each file written there.
_VERSION_CONTROL = (".git", ".hg", ".svn")


class Listing(NamedTuple):
    """A folder's contents, as paths relative to it."""

    files: list[Path]
    folders: list[Path]
    skipped: dict[Path, str]  # With the reason.


def listing_of(folder: Path, output: Path) -> Listing:
    """Lists a folder at any depth, without the output, our record and version control. A link is followed once."""
    listing, waiting, followed = Listing([], [], {}), [folder], set[Path]()
    real_folder, real_output = _real(folder), _real(output)
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            name, real, place = path.relative_to(folder), _real(path), _real(path.parent) / path.name
            if path.name in (RECORD, *_VERSION_CONTROL) or (real == real_output and path.is_dir()):
                continue
            if path.is_file():
                listing.files.append(name)
            elif not path.is_dir():
                listing.skipped[name] = "it is a broken link" if not path.exists() else "it is no regular file"
            elif place in followed or place.parent.is_relative_to(real) or real_folder.is_relative_to(real):
                listing.skipped[name] = "it links to a folder that has been read already, or that holds the input"
            elif (path / RECORD).exists():
                listing.skipped[name] = "it holds an earlier translation"
            elif not os.access(path, os.R_OK | os.X_OK):
                listing.skipped[name] = "it may not be read"
            else:
                followed.update([place] if path.is_symlink() else [])
                listing.folders.append(name)
                waiting.append(path)
    listing.files.sort()
    return listing


def is_hidden(name: Path) -> bool:
    return any(part.startswith((".", "~$")) for part in name.parts)


class OutputFolder:
    """The folder that translations go to. If it lies inside the input, only files that we wrote are replaced."""

    def __init__(self, path: Path, input_folder: Path) -> None:
        require(not path.exists() or path.is_dir(), "--input is a folder, so --output must name a folder too.")
        require(
            not _real(input_folder).is_relative_to(_real(path)),
            "--output holds the input, which its files could replace. Give another folder.",
        )
        self._path, self._record = path, path / RECORD
        self._in_input = any(
            _real(parent).is_relative_to(_real(input_folder)) for parent in (path, *Path(os.path.abspath(path)).parents)
        )
        self._ours = set(self._record.read_bytes().split()) if self._record.is_file() else set()

    def require_harmless(self, name: Path, guard: ProtectedFiles) -> None:
        file = self._path / name
        guard.require_harmless(file)
        require(
            _real(file).is_relative_to(_real(self._path)),
            f"{file} is linked to {_real(file)}, outside --output. Remove the link, or give another folder.",
        )
        require(
            not (self._in_input and file.is_file()) or _digest(file) in self._ours,
            f"--output would replace {file}, which is in the input folder and is not as jaxdocmt wrote it.\n"
            "Give another folder, or move that file away.",
        )

    @contextlib.contextmanager
    def writing(self, name: Path) -> Iterator[Path]:
        """Makes the file's folder, and afterwards records the file as ours."""
        file = self._path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        yield file
        if self._in_input and (digest := _digest(file)) not in self._ours:
            self._ours.add(digest)
            with open(self._record, "ab") as record:
                record.write(digest + b"\n")

    def has_own_version(self, original: Path, name: Path) -> bool:
        """Whether the output has another file in a copy's place that is newer, as a localised screenshot would be."""
        file = self._path / name
        is_newer = file.is_file() and file.stat().st_mtime_ns >= original.stat().st_mtime_ns
        return is_newer and (digest := _digest(file)) not in self._ours and digest != _digest(original)

    def copy(self, original: Path, name: Path) -> None:
        with self.writing(name) as file, drafted(file) as draft:
            shutil.copyfile(original, draft)
            draft.chmod(original.stat().st_mode & 0o777 | 0o200)  # A script stays one, and the next run may replace it.


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, it raises no error on a loop of links.


def _digest(path: Path) -> bytes:
    return digest_of_file(path).encode()
