"""How a source is described, and what its text is read into."""

import dataclasses
import functools
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.files.lines import in_step


class RemoteFile(NamedTuple):
    url: str
    name: str  # Its path in the downloads folder.
    checksum: str = ""  # md5:HEX, sha256:HEX, or git:HEX for the hash of a blob.


class Document(NamedTuple):
    id: str  # Empty for a line that belongs to no document.
    sides: Sequence[Sequence[str]]  # The sentences in each language.


Splits = Mapping[str, Iterable[Document]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Resource:
    name: str  # Also its folder.
    files: Sequence[RemoteFile]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Corpus(Resource):
    languages: Sequence[str]
    read: Callable[[Sequence[Path], Path], Splits]  # From the downloads, with a folder to unpack them in.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Suite(Resource):
    """A contrastive suite. Its files stay as published, so it needs no dataset."""

    place: Callable[[Sequence[Path], Path, Path], None]  # As `Corpus.read`, and then the suite's own folder.


def on_github(repository: str, folder: str = "") -> dict[str, RemoteFile]:
    """Returns the pinned files under a repository's folder, by their paths in it."""
    pins = _pins()[repository]
    return {
        path.removeprefix(folder): RemoteFile(
            f"https://raw.githubusercontent.com/{repository}/{pins['commit']}/{path}",
            f"{repository.partition('/')[2]}/{path}",
            f"git:{blob}",
        )
        for path, blob in pins["files"].items()
        if path.startswith(folder)
    }


def published_lines(path: Path) -> Iterator[str]:
    """Yields a downloaded file's lines. Unlike `read_lines`, it accepts stray CRs, bad bytes and huge lines."""
    with open(path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
        yield from (line.rstrip("\r\n") for line in file)


def side_by_side(paths: Iterable[Path]) -> Iterator[tuple[str, ...]]:
    return in_step([(f"The downloaded {path.name}", published_lines(path)) for path in paths])


def unrelated_lines(paths: Iterable[Path]) -> Iterator[Document]:
    return (Document("", [[text] for text in row]) for row in side_by_side(paths))


@functools.cache
def _pins() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("github.toml").read_text(encoding="utf-8"))
