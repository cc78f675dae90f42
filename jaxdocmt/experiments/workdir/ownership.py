"""Tells the files that a run wrote into its workdir from the user's own, which a run never replaces or deletes."""

import json
import os
import re
from pathlib import Path
from typing import Any

from jaxdocmt.errors import require
from jaxdocmt.experiments.store import RECORD, Store
from jaxdocmt.experiments.workdir.bucket import Bucket
from jaxdocmt.experiments.workdir.translations import RESULTS, translations_file
from jaxdocmt.systems.saving import MANIFEST

ORIGIN = "origin.json"
BEING_WRITTEN = ".jaxdocmt"  # Marks a step's folder outside `steps/` as ours, before the step has its record.

_PARTS = {"repair": ("draft", "repairer"), "noisy_channel": ("direct", "channel", "lm")}
_VOCABULARY = re.compile(r"(source|target)\.(spm|moses\.json|tokenizer\.json|vocab\.json)")
_WEIGHTS = re.compile(r"weights-(\d+)\.safetensors")
_PHRASE_TABLE = re.compile(r"lm(\.\w+)?|tm[._][\w.]+")


def system_folder(store: Store, name: str) -> Path:
    return store.workdir / "systems" / name


def require_room_for_system(store: Store, name: str) -> None:
    """Raises a `UserError` if saving a system of this name, and its translations, would replace a user's file."""
    folder, translations = system_folder(store, name), translations_file(store.workdir, name)
    require(
        not _is_taken(folder, store.bucket) or files_of_system(folder, store.bucket),
        f"{_address(folder, store.bucket)} is not a saved system, and this run would replace it.\n"
        "Move it, or give another --name.",
    )
    _require_ours(translations, store.bucket, {"format_version", "sets"} <= _fields(translations, store.bucket).keys())


def require_room_for_study(store: Store, path: Path) -> None:
    """Raises a `UserError` if the file exists and is not the results of a study."""
    rows = _fields(path, store.bucket).values()
    ours = bool(rows) and all(isinstance(row, dict) and {"format_version", "test"} <= row.keys() for row in rows)
    _require_ours(path, store.bucket, ours)


def files_of_system(folder: Path, bucket: Bucket | None = None) -> set[Path]:
    """Returns the files in a folder that belong to a saved system, even a damaged one. Any others are the user's."""
    signs = {MANIFEST: {"format_version", "kind"}, ORIGIN: {"models", "settings"}, RESULTS: {"format_version", "test"}}
    if not any(keys <= _fields(folder / name, bucket).keys() for name, keys in signs.items()):
        return set()
    files = set(bucket.names(folder) if bucket else (path for path in folder.rglob("*") if path.is_file()))
    return files & {folder / name for name in signs} | _files_of_part(folder, files, bucket)


def _files_of_part(folder: Path, files: set[Path], bucket: Bucket | None) -> set[Path]:
    """Returns the files that a part's manifest lists or, if that is unreadable, all with names that a system uses."""
    manifest = _fields(folder / MANIFEST, bucket)
    kind, members, tables = (manifest.get(key) for key in ("kind", "members", "tables"))
    parts = _PARTS.get(str(kind), ()) if kind else sum(_PARTS.values(), ())

    def belongs(name: str) -> bool:
        if name == MANIFEST or (kind and parts):
            return name == MANIFEST
        if weights := _WEIGHTS.fullmatch(name):
            return not isinstance(members, int) or not 0 < members <= int(weights[1])
        is_table = name in tables if isinstance(tables, dict) else not kind and _PHRASE_TABLE.fullmatch(name)
        return bool(is_table or _VOCABULARY.fullmatch(name))

    found = {path for path in files if path.parent == folder and belongs(path.name)}
    for part in {path.parent for path in files} & {folder / name for name in parts}:
        found |= _files_of_part(part, files, bucket)
    return found


def may_hold_step(folder: Path, kind: str, bucket: Bucket | None) -> bool:
    """Returns whether a folder outside `steps/` is missing, empty, or the place of such a step already."""
    recipe = _fields(folder / RECORD, bucket).get("recipe")
    has_step = isinstance(recipe, dict) and recipe.get("kind") == kind
    return not _is_taken(folder, bucket) or has_step or _is_taken(folder / BEING_WRITTEN, bucket)


def _require_ours(path: Path, bucket: Bucket | None, ours: bool) -> None:
    require(
        ours or not _is_taken(path, bucket),
        f"This run would replace {_address(path, bucket)}, which is not as jaxdocmt writes it.\n"
        "Move it, or give another --name.",
    )


def _is_taken(path: Path, bucket: Bucket | None) -> bool:
    if bucket:
        return bool(bucket.names(path))
    return any(path.iterdir()) if path.is_dir() else os.path.lexists(path)


def _address(path: Path, bucket: Bucket | None) -> str:
    return bucket.address(path) if bucket else str(path)


def _fields(path: Path, bucket: Bucket | None) -> dict[str, Any]:
    """Returns the JSON object in a file, or an empty one if the file is missing or holds anything else."""
    try:
        value = json.loads((bucket.read(path) or b"") if bucket else path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
