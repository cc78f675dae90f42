"""Where a model's training is found: by its name for people, and by its settings for a longer run."""

import contextlib
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxdocmt.experiments.store import Store
from jaxdocmt.runtime import cluster

CHECKPOINTS = "checkpoints"

_log = logging.getLogger(__name__)


def curve_folder(store: Store, label: str, step_folder: Path) -> Path:
    """Returns the folder of a model's TensorBoard run. Models of one name and other settings stand side by side."""
    return store.workdir / "tensorboard" / _folder_name(label) / step_folder.name.removeprefix("model-")[:8]


def link_checkpoints(store: Store, label: str, step_folder: Path) -> None:
    """Points `checkpoints/<label>` at a model's checkpoints, unless the name is taken or links are impossible."""
    link, target = store.workdir / CHECKPOINTS / _folder_name(label), f"../steps/{step_folder.name}/{CHECKPOINTS}"
    if store.bucket or not cluster.is_leader() or not (step_folder / CHECKPOINTS).is_dir():
        return
    with contextlib.suppress(OSError):
        if link.is_symlink() and re.fullmatch(rf"\.\./steps/model-\w+/{CHECKPOINTS}", os.readlink(link)):
            link.unlink()
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(target, target_is_directory=True)


def is_relinked(store: Store, path: Path, labels: Iterable[str]) -> bool:
    """Whether a path goes through a link that training models of these names may point elsewhere."""
    links, names = (store.workdir / CHECKPOINTS).resolve(), tuple(map(_folder_name, labels))
    return any(x.name.startswith(names) and x.is_symlink() and x.parent.resolve() == links for x in path.parents)


def _folder_name(label: str) -> str:
    return re.sub(r"[^\w.+=,-]+", "_", label.removeprefix("the "))[:200]


def checkpoint_folder(store: Store, step_folder: Path) -> Path | str:
    return store.bucket.address(step_folder / CHECKPOINTS) if store.bucket else step_folder / CHECKPOINTS


def shorter_runs(store: Store, step_folder: Path, steps: int, other_inputs: dict[str, Any]) -> list[tuple[int, Path]]:
    """Lists this run among those that differ only in their steps. Returns the steps and folders of the shorter ones."""
    index, bucket, found = store.folder_of("lengths", other_inputs), store.bucket, list[tuple[int, str]]()
    if cluster.is_leader():
        index.mkdir(parents=True, exist_ok=True)
        (own := index / f"{steps}.{step_folder.name}").touch()
        if bucket:
            bucket.send(own)
        entries = bucket.names(index) if bucket else index.iterdir()
        matches = filter(None, (re.fullmatch(r"(\d+)\.(model-\w+)", entry.name) for entry in entries))
        found = [(int(match[1]), match[2]) for match in matches if int(match[1]) < steps]
        found = [(length, name) for length, name in found if _can_be_read(store, step_folder.with_name(name), length)]
    return [(length, step_folder.with_name(name)) for length, name in cluster.gather(sorted(found))[0]]


def _can_be_read(store: Store, step_folder: Path, steps: int) -> bool:
    """Whether a run has checkpoints that will stay. One that is still training deletes them as it goes."""
    folder = step_folder / CHECKPOINTS
    if store.is_locked(step_folder.name) or not (store.bucket.names(folder) if store.bucket else folder.is_dir()):
        _log.info(f"The run of {steps:,} steps is still training or has no checkpoints, so this cannot go on from it.")
        return False
    return True
