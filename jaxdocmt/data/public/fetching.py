"""From a name to its folders: download, build the dataset, export it."""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from jaxdocmt.data.public.builder import build
from jaxdocmt.data.public.catalogue import look_up
from jaxdocmt.data.public.downloading import address_of, download
from jaxdocmt.data.public.exporting import export
from jaxdocmt.data.public.records import StoredDataset
from jaxdocmt.data.public.sources import Corpus, RemoteFile, Resource, Suite
from jaxdocmt.errors import require
from jaxdocmt.files.atomic import atomic_folder
from jaxdocmt.progress import Progress

TFDS_PREFIX = "tfds:"
DATASETS_FOLDER = "tensorflow_datasets"

_log = logging.getLogger(__name__)


def fetch(name: str, output: Path, downloads: Path, progress: Progress) -> list[Path]:
    """Returns the folders. One that is there already is left as it is."""
    if name.startswith(TFDS_PREFIX):
        require(name != TFDS_PREFIX, f"Give a dataset's folder after {TFDS_PREFIX}, with no space between.")
        return [_export_stored(Path(name.removeprefix(TFDS_PREFIX)).expanduser(), output, progress)]
    offer, resources = look_up(name)
    _log.info(f"Licence of {name}: {offer.licence}.")
    with _alone_in(output) as scratch:
        missing = [resource for resource in resources if _is_missing(output / resource.name)]
        paths = _download_all([*dict.fromkeys(x for each in missing for x in each.files)], downloads, progress)
        for resource in missing:
            _log.info(f"Making {output / resource.name}.")
            with _emptied(scratch):
                _make(resource, offer.licence, [paths[file] for file in resource.files], scratch, output, progress)
    return [output / resource.name for resource in resources]


def _download_all(files: Sequence[RemoteFile], downloads: Path, progress: Progress) -> dict[RemoteFile, Path]:
    for file in files:  # All of them first, for whoever must fetch them by hand.
        if not (downloads / file.name).exists():
            _log.info(f"To download: {address_of(file)} as {downloads / file.name}")
    return {file: download(file, downloads, progress) for file in files}


def _make(
    resource: Resource, licence: str, paths: Sequence[Path], scratch: Path, output: Path, progress: Progress
) -> None:
    with _new_folder(output / resource.name) as draft:
        if isinstance(resource, Corpus):
            built = build(resource, resource.read(paths, scratch), licence, output / DATASETS_FOLDER, progress)
            dataset = StoredDataset(built)
            export(dataset.splits(), dataset.languages, draft, progress)
        elif isinstance(resource, Suite):
            resource.place(paths, scratch, draft)


def _export_stored(source: Path, output: Path, progress: Progress) -> Path:
    dataset = StoredDataset(source)
    _log.info(f"Licence of {dataset.name}: {dataset.licence}.")
    folder = output / dataset.name
    require(
        not dataset.folder.is_relative_to(folder.resolve()),
        f"{folder} is the dataset's own folder. Give another --output.",
    )
    with _alone_in(output):
        if _is_missing(folder):
            with _new_folder(folder) as draft:
                export(dataset.splits(), dataset.languages, draft, progress)
    return folder


def _is_missing(folder: Path) -> bool:
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file. Move it, or give another --output.")
    if folder.exists() and any(folder.iterdir()):
        _log.info(f"{folder} is there already. To fetch it again, delete it.")
        return False
    return True


@contextlib.contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """Yields a draft that becomes `folder`, unless the user has put files there while the corpus was being made."""
    with atomic_folder(folder) as draft:
        yield draft
        require(
            not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir())),
            f"{folder} has been filled since the fetch began. Move it, and run the command again.",
        )


@contextlib.contextmanager
def _alone_in(output: Path) -> Iterator[Path]:
    """Waits for other fetches into `output`, and yields a place to unpack in, on the disk that has room for corpora."""
    output.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(output / ".fetch.lock"):
        yield output / ".fetch.unpacked"


@contextlib.contextmanager
def _emptied(folder: Path) -> Iterator[None]:
    shutil.rmtree(folder, ignore_errors=True)  # A killed run leaves one.
    folder.mkdir()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
