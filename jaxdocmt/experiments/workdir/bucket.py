"""A workdir in a bucket. Each process works in a local copy, and what is finished is sent up."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.runtime import cluster
from jaxdocmt.runtime.process import cache_folder

_IN_PLACE = ("checkpoints", "shards")  # These are not part of a finished folder.


class Bucket:
    def __init__(self, url: str) -> None:
        import fsspec  # Slow to import.

        require(url.startswith(("gs://", "file://")), f"--workdir is {url}. Give a folder, or a gs:// path.")
        self.url = url.rstrip("/")
        self.copy = (
            cache_folder() / "workdirs" / f"{hashlib.sha256(self.url.encode()).hexdigest()[:12]}-{cluster.index()}"
        )
        with self._reported():
            self._files = fsspec.url_to_fs(url, use_listings_cache=False)[0]

    def address(self, path: Path) -> str:
        """Returns the bucket's address for a path in the local copy."""
        return f"{self.url}/{path.relative_to(self.copy).as_posix()}".removeprefix("file://")

    def read(self, path: Path) -> bytes | None:
        with self._reported(), contextlib.suppress(FileNotFoundError):
            return bytes(self._files.cat_file(self.address(path)))
        return None

    def names(self, folder: Path) -> list[Path]:
        """Returns the local paths of all the files that the bucket has under this folder."""
        with self._reported():
            root = self._files._strip_protocol(self.address(folder))
            return [folder / name.removeprefix(f"{root}/") for name in self._files.find(root)]

    def send(self, path: Path) -> None:
        with self._reported():
            if self.url.startswith("gs://"):  # It has no folders to make, and no half-written files.
                self._files.put_file(str(path), self.address(path))
            else:
                target = Path(self.address(path))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target.with_name(f".{target.name}")).replace(target)

    def fetch(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._reported():
            self._files.get_file(self.address(path), str(path))

    def send_folder(self, folder: Path, seal: str) -> None:
        """Uploads a folder. The file called `seal` says that it is whole, so that is removed first and sent last."""
        self.remove(folder / seal)
        for path in _sealed_last(folder, [x for x in folder.rglob("[!.]*") if x.is_file()], seal):
            self.send(path)

    def fetch_folder(self, folder: Path, seal: str) -> None:
        """Downloads a folder if the bucket has it whole, and the local copy's `seal` file differs."""
        wanted, own = self.read(folder / seal), folder / seal
        if not (own.exists() and own.read_bytes() == wanted):
            own.unlink(missing_ok=True)
            for path in _sealed_last(folder, self.names(folder), seal) if wanted else ():
                self.fetch(path)

    def remove(self, path: Path) -> None:
        with self._reported(), contextlib.suppress(FileNotFoundError):
            self._files.rm(self.address(path), recursive=True)

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise UserError("A workdir in a bucket needs a library. Run: pip install gcsfs") from None
        except Exception as error:  # The library passes on those of several others.
            raise UserError(
                f"Cannot use {self.url}: {error}.\nCheck its name, and this machine's credentials."
            ) from error


def _sealed_last(folder: Path, paths: list[Path], seal: str) -> list[Path]:
    finished = (path for path in paths if path.relative_to(folder).parts[0] not in _IN_PLACE)
    return sorted(finished, key=lambda path: path == folder / seal)
