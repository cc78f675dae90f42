"""A saved system: a folder with JSON, vocabularies and safetensors, and no code.

A system that is made of others holds each in a folder, which is a saved system too.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.data.examples import SIDES
from jaxdocmt.errors import UserError, require
from jaxdocmt.files.atomic import read_json, write_json
from jaxdocmt.models import adapters
from jaxdocmt.models.weights import load_weights, save_weights
from jaxdocmt.settings import encode_settings
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.phrase_based import PhraseBased
from jaxdocmt.systems.prompted import PromptedSystem
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.settings import DirectSettings, PhraseSettings
from jaxdocmt.systems.system import System
from jaxdocmt.systems.thot import Tables
from jaxdocmt.systems.validation import decode_settings
from jaxdocmt.text.moses import MosesPreprocessor
from jaxdocmt.vocabulary.storage import read_vocabulary, write_vocabulary

FORMAT_VERSION = 1
MANIFEST = "system.json"
BESIDE_CHECKPOINTS = "system"  # The folder that makes a model's checkpoints systems. It lacks the trained weights.
_KINDS: dict[str, Any] = {
    each.kind: each for each in (DirectSystem, PromptedSystem, LanguageModel, RepairSystem, NoisyChannel, PhraseBased)
}


@dataclasses.dataclass(frozen=True)
class _Contents:
    """What a manifest says besides the system's settings."""

    format_version: int
    kind: str
    members: int = 0  # Of an ensemble.
    tables: dict[str, int] | None = None  # A phrase-based system's, with their sizes in bytes.


def save_system(system: System, folder: Path) -> None:
    """Writes a system into an existing folder."""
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
        write_preprocessors(folder, [system.source, system.target])
    write_json(folder / MANIFEST, manifest)


def write_preprocessors(folder: Path, preprocessors: Sequence[MosesPreprocessor]) -> None:
    for side, preprocessor in zip(SIDES, preprocessors, strict=True):
        (folder / f"{side}.moses.json").write_bytes(preprocessor.serialize())


def read_phrase_based(folder: Path, settings: PhraseSettings) -> PhraseBased:
    source, target = (MosesPreprocessor.parse((folder / f"{side}.moses.json").read_bytes()) for side in SIDES)
    return PhraseBased(settings=settings, source=source, target=target, tables=Tables(folder, settings.aligner))


def own_settings(system: System) -> dict[str, Any]:
    """Returns a system's settings as JSON values, without those of its parts."""
    return encode_settings(system.settings) if hasattr(system, "settings") else {}


def read_system(folder: Path) -> System:
    """Returns the system in a folder. If that is damaged, raises a `ValueError` or the error of a file's reader."""
    fields = read_json(folder / MANIFEST)
    if not isinstance(fields, dict):
        raise ValueError(f"{MANIFEST} holds no settings")
    own = {field.name: fields.pop(field.name) for field in dataclasses.fields(_Contents) if field.name in fields}
    contents = decode_settings(own, _Contents)
    require(
        contents.format_version <= FORMAT_VERSION and contents.kind in _KINDS,
        f"{folder} was saved by a newer jaxdocmt (format {contents.format_version}, kind {contents.kind}). "
        "Upgrade to read it.",
    )
    kind = _KINDS[contents.kind]
    if kind is PhraseBased:
        system = read_phrase_based(folder, decode_settings(fields, PhraseSettings))
        # The engine would take a table that is cut short.
        if not (contents.tables and contents.tables.items() <= system.tables.sizes.items()):
            raise ValueError("a table is missing, or has another size")
        return system
    if not issubclass(kind, DirectSystem):
        return _read_combined(folder, kind, fields)
    return kind(
        settings=decode_settings(fields, DirectSettings),
        source_vocabulary=read_vocabulary(folder, "source"),
        target_vocabulary=read_vocabulary(folder, "target"),
        members=[load_weights(folder / f"weights-{index}.safetensors") for index in range(contents.members)],
    )


def is_checkpoint(folder: Path) -> bool:
    return (folder / "params").is_dir() and (folder.resolve().parent / BESIDE_CHECKPOINTS / MANIFEST).is_file()


def read_checkpoint(folder: Path) -> System:
    """Returns the system that has the weights of a training run's checkpoint."""
    from jaxdocmt.models.transformer import param_shapes  # Flax and Orbax are slow to import.
    from jaxdocmt.training.checkpoints import read_weights

    system = read_system(folder.resolve().parent / BESIDE_CHECKPOINTS)
    if not isinstance(system, DirectSystem):
        raise ValueError(f"{BESIDE_CHECKPOINTS} is not one model")
    trained, _ = adapters.split(param_shapes(system.settings.model), system.settings.model)
    (frozen,) = system.members or [{}]
    return dataclasses.replace(system, members=[adapters.joined(read_weights(folder, trained), frozen)])


def _read_combined(folder: Path, kind: Any, fields: dict[str, Any]) -> System:
    """Reads a system whose fields are other systems, each in a folder of that name, and perhaps settings."""
    values: dict[str, Any] = {}
    for field in (x for x in dataclasses.fields(kind) if x.default is dataclasses.MISSING):
        expected: Any = field.type
        value = decode_settings(fields, expected) if field.name == "settings" else read_system(folder / field.name)
        if not isinstance(value, expected):
            raise ValueError(f"its part {field.name} is of the wrong kind")
        values[field.name] = value
    try:
        return kind(**values)
    except UserError as error:  # The parts do not fit the settings.
        raise ValueError(str(error).rstrip(".")) from None
