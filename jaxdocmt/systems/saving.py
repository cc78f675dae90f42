"""A saved system: a folder with JSON, vocabularies and safetensors, and no code."""

import dataclasses
from pathlib import Path

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.frames import Frame
from jaxdocmt.errors import require
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import load_weights, save_weights
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.settings import DirectSettings, SearchSettings
from jaxdocmt.text.output import read_json, write_json
from jaxdocmt.text.vocabulary_files import read_vocabulary, write_vocabulary

FORMAT_VERSION = 1
MANIFEST = "system.json"
_PARTS = {
    "source_frame": Frame,
    "target_frame": Frame,
    "model": ModelSettings,
    "context": ContextScheme,
    "search": SearchSettings,
}


def save_system(system: DirectSystem, folder: Path) -> None:
    """Fills an existing folder."""
    manifest = {"format_version": FORMAT_VERSION, "kind": "direct", "members": len(system.members)}
    write_json(folder / MANIFEST, manifest | dataclasses.asdict(system.settings))
    write_vocabulary(folder, "source", system.source_vocabulary)
    write_vocabulary(folder, "target", system.target_vocabulary)
    for index, params in enumerate(system.members):
        save_weights(folder / f"weights-{index}.safetensors", params)


def read_system(folder: Path) -> DirectSystem:
    fields = dict(read_json(folder / MANIFEST))
    version, kind, members = (fields.pop(name) for name in ("format_version", "kind", "members"))
    require(
        version <= FORMAT_VERSION and kind == "direct",
        f"{folder} was saved by a newer jaxdocmt (format {version}, kind {kind}). Upgrade to read it.",
    )
    parts = {name: part(**fields[name]) for name, part in _PARTS.items() if name in fields}
    return DirectSystem(
        settings=DirectSettings(**fields | parts),
        source_vocabulary=read_vocabulary(folder, "source"),
        target_vocabulary=read_vocabulary(folder, "target"),
        members=[load_weights(folder / f"weights-{index}.safetensors") for index in range(members)],
    )
