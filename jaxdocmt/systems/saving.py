"""A saved system: a folder with JSON, SentencePiece models and safetensors, and no code."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import safetensors

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.errors import UserError, require
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import param_shapes
from jaxdocmt.models.weights import load_weights, save_weights
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.settings import DirectSettings, SearchSettings
from jaxdocmt.text.output import read_json, write_json
from jaxdocmt.text.sentences import base_language
from jaxdocmt.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
MANIFEST = "system.json"


def save_system(system: DirectSystem, folder: Path) -> None:
    """Fills an existing folder."""
    manifest = {"format_version": FORMAT_VERSION, "kind": "direct", "members": len(system.members)}
    write_json(folder / MANIFEST, manifest | dataclasses.asdict(system.settings))
    (folder / "source.spm").write_bytes(system.source_vocabulary.serialized)
    (folder / "target.spm").write_bytes(system.target_vocabulary.serialized)
    for index, params in enumerate(system.members):
        save_weights(folder / f"weights-{index}.safetensors", params)


def load_system(
    folder: Path,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    dtype: str | None = None,
    **search: Any,
) -> DirectSystem:
    """`search` replaces saved search settings. An option that is `None` is left as it was saved."""
    require(dtype in (None, "float32", "bfloat16"), f"dtype is {dtype!r}. Use float32 or bfloat16.")
    if not (folder / MANIFEST).is_file():
        nearby = sorted(
            path.parent for path in [*folder.glob(f"systems/[!.]*/{MANIFEST}"), *folder.glob(f"[!.]*/{MANIFEST}")]
        )
        cure = (
            f"Did you mean {' or '.join(map(str, nearby))}?"
            if nearby
            else "Give a folder such as runs/demo/systems/doc2doc."
        )
        raise UserError(f"{folder} is not a saved system: it has no {MANIFEST}.\n{cure}")
    try:
        system = _read(folder)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise UserError(f"The system in {folder} is damaged ({error}).\nCopy the whole folder again.") from error
    saved = (system.settings.source_lang, system.settings.target_lang)
    for name, asked, language in zip(("source_lang", "target_lang"), (source_lang, target_lang), saved, strict=True):
        require(
            asked is None or base_language(asked) == base_language(language),
            f"{name} is {asked}, but {folder} translates {saved[0]} to {saved[1]}. Leave it out.",
        )
    changes = {name: value for name, value in search.items() if value is not None}
    return dataclasses.replace(system, dtype=dtype).with_search(**changes)


def _read(folder: Path) -> DirectSystem:
    fields = dict(read_json(folder / MANIFEST))
    version, kind, members = (fields.pop(name) for name in ("format_version", "kind", "members"))
    require(
        version <= FORMAT_VERSION and kind == "direct",
        f"{folder} was saved by a newer jaxdocmt (format {version}, kind {kind}). Upgrade to read it.",
    )
    for name, part in (("model", ModelSettings), ("context", ContextScheme), ("search", SearchSettings)):
        fields[name] = part(**fields[name])
    system = DirectSystem(
        settings=DirectSettings(**fields),
        source_vocabulary=Vocabulary((folder / "source.spm").read_bytes()),
        target_vocabulary=Vocabulary((folder / "target.spm").read_bytes()),
        members=[load_weights(folder / f"weights-{index}.safetensors") for index in range(members)],
    )
    model = system.settings.model
    sizes = (len(system.source_vocabulary), len(system.target_vocabulary))
    shapes = [jax.tree.map(lambda array: array.shape, params) for params in (param_shapes(model), *system.members)]
    if sizes != (model.source_vocabulary, model.target_vocabulary) or shapes.count(shapes[0]) != len(shapes):
        raise ValueError(f"its files do not match {MANIFEST}")
    return system
