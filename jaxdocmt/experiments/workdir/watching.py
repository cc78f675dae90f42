"""Notices a data file that changes during a run, so that no step is stored under the digest of other bytes."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.files.digests import digest_of_file

_Stamp = tuple[int, ...] | None  # It changes whenever a file is written or replaced. `None` if the file is missing.


class DataFiles:
    """The files whose digests name a run's steps. Steps read them again later, perhaps days later."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[_Stamp, str]] = {}
        self.read: list[tuple[Path, str]] = []  # Every digest that has been asked for, in order.

    def digests(self, paths: Iterable[Path]) -> list[str]:
        """Returns each file's digest, and watches the file from now on."""
        paths = list(paths)
        for path in paths:
            if path not in self._known:
                self._known[path] = _stamp(path), digest_of_file(path)
            self.read.append((path, self._known[path][1]))
        return [self._known[path][1] for path in paths]

    @contextlib.contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raises a `UserError` unless every file has its first bytes throughout the block.

        Before the block, a file may have been touched, or changed and restored. Within it that is refused too,
        since nothing says which bytes were read.
        """
        for path, (stamp, digest) in self._known.items():
            if (now := _stamp(path)) != stamp:
                _require_same(path, now is not None and digest_of_file(path) == digest)
                self._known[path] = now, digest
        try:
            yield
        except Exception:  # A file that is half written can cause any error, and the message should name the file.
            self.require_untouched()
            raise
        self.require_untouched()

    def require_untouched(self) -> None:
        """Raises a `UserError` if a file has been written to since the current `unchanged` block began."""
        for path, (stamp, _) in self._known.items():
            _require_same(path, _stamp(path) == stamp)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _require_same(path: Path, same: bool) -> None:
    require(
        same,
        f"{path} changed during the run, so the run has stopped. What it finished before that is kept.\n"
        "Run the same command again, once the file is as you want it.",
    )
