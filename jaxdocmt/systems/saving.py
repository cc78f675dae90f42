"""A saved system: a folder with JSON, vocabularies and safetensors, and no code.

A system that is made of others holds each in a folder, which is a saved system too.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.examples import SIDES
from jaxdocmt.data.frames import Frame
from jaxdocmt.errors import require
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.weights import load_weights, save_weights
from jaxdocmt.settings import encode_settings
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.phrase_based import PhraseBased
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.settings import DirectSettings, PhraseSettings, RerankSettings, SearchSettings
from jaxdocmt.systems.system import System
from jaxdocmt.systems.thot import Tables
from jaxdocmt.text.moses import Preparer
from jaxdocmt.text.output import read_json, write_json
from jaxdocmt.text.styles import Style
from jaxdocmt.text.vocabulary_files import read_vocabulary, write_vocabulary

FORMAT_VERSION = 1
MANIFEST = "system.json"
_KINDS: dict[str, Any] = {
    each.kind: each for each in (DirectSystem, LanguageModel, RepairSystem, NoisyChannel, PhraseBased)
}
_NESTED_SETTINGS = {
    "source_frame": Frame,
    "target_frame": Frame,
    "model": ModelSettings,
    "context": ContextScheme,
    "search": SearchSettings,
    "style": Style,
}


def save_system(system: System, folder: Path) -> None:
    """Fills an existing folder."""
    manifest = {"format_version": FORMAT_VERSION, "kind": system.kind} | own_settings(system)
    for name, part in system.parts.items():
        (folder / name).mkdir()
        save_system(part, folder / name)
    if isinstance(system, DirectSystem):
        manifest["members"] = len(system.members)
        write_vocabulary(folder, "source", system.source_vocabulary)
        write_vocabulary(folder, "target", system.target_vocabulary)
        for index, params in enumerate(system.members):
            save_weights(folder / f"weights-{index}.safetensors", params)
    if isinstance(system, PhraseBased):
        manifest["tables"] = system.tables.sizes
        system.tables.copy_to(folder)
        write_preparers(folder, [system.source, system.target])
    write_json(folder / MANIFEST, manifest)


def write_preparers(folder: Path, preparers: Sequence[Preparer]) -> None:
    for side, preparer in zip(SIDES, preparers, strict=True):
        (folder / f"{side}.moses.json").write_bytes(preparer.serialize())


def read_phrase_based(folder: Path, settings: PhraseSettings) -> PhraseBased:
    source, target = (Preparer.parse((folder / f"{side}.moses.json").read_bytes()) for side in SIDES)
    return PhraseBased(settings=settings, source=source, target=target, tables=Tables(folder, settings.aligner))


def own_settings(system: System) -> dict[str, Any]:
    return encode_settings(system.settings) if hasattr(system, "settings") else {}


def read_system(folder: Path) -> System:
    fields = dict(read_json(folder / MANIFEST))
    version, kind = fields.pop("format_version"), fields.pop("kind")
    require(
        version <= FORMAT_VERSION and kind in _KINDS,
        f"{folder} was saved by a newer jaxdocmt (format {version}, kind {kind}). Upgrade to read it.",
    )
    if kind == PhraseBased.kind:
        sizes, style = fields.pop("tables"), Style(**fields.pop("style"))
        system = read_phrase_based(folder, PhraseSettings(**fields, style=style))
        if not sizes.items() <= system.tables.sizes.items():  # The engine would take a table that is cut short.
            raise ValueError("a table is missing, or has another size")
        return system
    if not issubclass(_KINDS[kind], DirectSystem):
        names = {field.name for field in dataclasses.fields(_KINDS[kind])} - {"settings"}
        settings = {"settings": RerankSettings(**fields)} if fields else {}
        return _KINDS[kind](**settings, **{name: read_system(folder / name) for name in names})
    members = fields.pop("members")
    nested = {name: part(**fields[name]) for name, part in _NESTED_SETTINGS.items() if name in fields}
    return _KINDS[kind](
        settings=DirectSettings(**fields | nested),
        source_vocabulary=read_vocabulary(folder, "source"),
        target_vocabulary=read_vocabulary(folder, "target"),
        members=[load_weights(folder / f"weights-{index}.safetensors") for index in range(members)],
    )
