"""Saves a built system and its results in the workdir, and keeps any files that the user put in its folder."""

import logging
import os
import shutil
from pathlib import Path
from typing import Any

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.workdir.bucket import Bucket
from jaxdocmt.experiments.workdir.ownership import ORIGIN, files_of_system, require_room_for_system, system_folder
from jaxdocmt.experiments.workdir.translations import RESULTS
from jaxdocmt.files.atomic import atomic_folder, read_json, require_writable, write_json
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.loading import open_model
from jaxdocmt.systems.saving import MANIFEST, save_system

_log = logging.getLogger(__name__)


def publish(store: Store, built: TrainedSystem, results: dict[str, Any]) -> None:
    """Saves the system under its label. If its folder already holds it, only the results are written."""
    folder = system_folder(store, built.label)
    with store.lock(f"system-{built.label}"):
        require_room_for_system(store, built.label)  # Training may have taken days since this was last asked.
        origin = _origin(folder)
        if origin == built.content:
            write_json(folder / RESULTS, results)
        else:
            _replace(folder, built, results)
            if origin is not None:
                _log.warning(f"Replacing {folder}, which had other settings. Its steps stay stored; --name keeps both.")
        if store.bucket:
            _send(store.bucket, folder)


def _replace(folder: Path, built: TrainedSystem, results: dict[str, Any]) -> None:
    require(
        not (folder.is_symlink() and files_of_system(folder)),
        f"{folder} is a link to another saved system, which this run would replace. Remove it, or give another --name.",
    )
    with atomic_folder(folder := folder.resolve()) as draft:
        save_system(built.system, draft)
        write_json(draft / ORIGIN, built.content)
        write_json(draft / RESULTS, results)
        replaced = files_of_system(folder)
        for path in replaced:
            require_writable(path)
        emptied = {path.parent for path in replaced}
        for path in sorted(set(folder.rglob("*")) - replaced - emptied):
            _keep(path, draft / path.relative_to(folder))


def _keep(path: Path, new_place: Path) -> None:
    """Links or copies a user's file into the new folder. The original stays, so a kill cannot lose it."""
    is_folder = path.is_dir() and not path.is_symlink()
    require(
        not os.path.lexists(new_place) or (is_folder and new_place.is_dir()),
        f"The new system needs the name {path}, which is not the old system's. Move it, or give another --name.",
    )
    (new_place if is_folder else new_place.parent).mkdir(parents=True, exist_ok=True)
    if not is_folder:
        try:
            os.link(path, new_place, follow_symlinks=False)  # A program that has it open goes on writing to it.
        except OSError:  # Some file systems have no hard links.
            shutil.copy2(path, new_place, follow_symlinks=False)


def _send(bucket: Bucket, folder: Path) -> None:
    if not all(bucket.read(folder / name) == (folder / name).read_bytes() for name in (ORIGIN, MANIFEST)):
        # The manifest says that the folder is whole, and the origin that it is ours, even after a kill.
        for path in sorted(files_of_system(folder, bucket) - {folder / ORIGIN}, key=(folder / MANIFEST).__ne__):
            bucket.remove(path)
        bucket.send(folder / ORIGIN)
        bucket.send_folder(folder, MANIFEST)
    bucket.send(folder / RESULTS)


def _origin(folder: Path) -> Any:
    """Returns what a saved system was made of, or `None` for a folder that is missing or damaged."""
    try:
        open_model(str(folder.resolve()), Direction(None, None))
        return read_json(folder / ORIGIN)
    except (UserError, OSError, ValueError):
        return None
