"""Takes named files out of zip and tar archives. No path that an archive holds is ever written to."""

import contextlib
import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from jaxdocmt.errors import UserError, require

_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


def unpack(archive: Path, scratch: Path, names: Sequence[str], optional: Sequence[str] = ()) -> list[Path]:
    """Returns copies of `names`, then of those in `optional` that exist. A name may leave out its leading folders."""
    wanted, found = [*names, *optional], dict[str, Path]()
    with reporting_damage(archive), contextlib.closing(_members(archive)) as members:
        for member, content in members:
            name = next((name for name in wanted if f"/{member}".endswith(f"/{name}")), None)
            if name and name not in found:
                found[name] = Path(tempfile.mkdtemp(dir=scratch), PurePosixPath(name).name)
                with open(found[name], "wb") as copy:
                    shutil.copyfileobj(content, copy)
            if len(found) == len(wanted):
                break
    missing = [name for name in names if name not in found]
    require(
        not missing,
        f"{archive} holds no {', '.join(missing)}.\n"
        "If it is the wrong file, delete it and run the command again. If not, please report its new layout.",
    )
    return [found[name] for name in wanted if name in found]


@contextlib.contextmanager
def reporting_damage(archive: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UserError(f"{archive} is damaged ({cause}).\nDelete it and run the command again.") from None


def _members(archive: Path) -> Generator[tuple[str, IO[bytes]]]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as content:
                    yield name, content
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (extracted := tar.extractfile(member)):
                    yield member.name, extracted
