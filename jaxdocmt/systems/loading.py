"""Opens whatever `--model` names: a saved system, a checkpoint, or a Hugging Face model's folder or name."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
import safetensors

from jaxdocmt.errors import UserError, require
from jaxdocmt.metrics.by_segment import UNTRUSTED
from jaxdocmt.models.pretrained.checkpoint import CONFIG, Checkpoint
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.models.pretrained.peft import ADAPTER_CONFIG, base_of
from jaxdocmt.prompts.prompting import read_prompt
from jaxdocmt.runtime import disk_cache, native
from jaxdocmt.runtime.sharding import start_devices
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.pretrained import read_pretrained
from jaxdocmt.systems.saving import BESIDE_CHECKPOINTS, MANIFEST, is_checkpoint, read_checkpoint, read_system
from jaxdocmt.systems.settings import SearchSettings
from jaxdocmt.systems.system import System
from jaxdocmt.systems.validation import extensions_of, utilities_of, utility_names, validate
from jaxdocmt.text.languages import same_language

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def load_system(
    model: str,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    dtype: str | None = None,
    prompt: str | os.PathLike[str] | None = None,
    **search: Any,
) -> System:
    """Opens a model, with the search settings in `search`. An option that is `None` stays as the system has it."""
    require(dtype in (None, "float32", "bfloat16", "int8"), f"dtype is {dtype!r}. Use float32, bfloat16 or int8.")
    changes = {name: x.item() if isinstance(x, np.generic) else x for name, x in search.items() if x is not None}
    try:
        msgspec.convert(changes, SearchSettings)
        msgspec.convert({"source_lang": source_lang, "target_lang": target_lang}, dict[str, str | None])
    except msgspec.ValidationError as error:
        raise UserError(f"An option has the wrong type. {str(error).replace('`$.', '`')}.") from None
    wording = None if prompt is None else read_prompt(Path(prompt).expanduser())
    system = open_model(model, Direction(source_lang, target_lang, prompt=wording))
    system = dataclasses.replace(_in_dtype(system, dtype), origin=model, context_given="context_sentences" in changes)
    system = system.with_search(**changes)
    if "mbr_metric" in changes:
        require(
            utilities_of(system) or any(utility_names(system)),
            "--mbr_metric chooses among samples. Give --mbr_samples too.",
        )
    elif models := [name for name in utility_names(system) if ":" in name]:
        system = system.with_search(mbr_metric=UNTRUSTED + models[0])
    return system


def _in_dtype(system: Any, dtype: str | None) -> System:
    changes: dict[str, Any] = {name: _in_dtype(part, dtype) for name, part in system.parts.items()}
    if isinstance(system, DirectSystem):
        # A system that was trained here translates as its study did.
        changes = {"dtype": dtype, "searches_in_int8": bool(not dtype and system.stamp and native.has_fast_products())}
    return dataclasses.replace(system, **changes)


def open_model(model: str, direction: Direction) -> System:
    """Reads and checks a saved system or a Hugging Face model, which must translate in this direction."""
    folder = _find_folder(model)
    read = read_system if (folder / MANIFEST).is_file() else read_checkpoint if is_checkpoint(folder) else None
    start_devices()  # Before the model is read, which must not be blamed if there are none.
    try:
        stamp = disk_cache.Stamp.of(folder, "**/*" if read else "*")
        system = read(folder) if read else _read_published(folder, model, direction, stamp)
        stamp = getattr(system, "stamp", None) or stamp
        disk_cache.kept("checked", (stamp.folder, direction), lambda: validate(system), stamp)  # It reads every weight.
    except (PermissionError, jax.errors.JaxRuntimeError) as error:  # The latter is a device without enough memory.
        raise UserError(f"Cannot load the model in {folder}: {error}") from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise UserError(f"The model in {folder} is damaged ({cause}).\nCopy the whole folder again.") from error
    require(
        not read or direction.prompt is None or direction.as_language_model,
        f"{folder} is a saved system, which is asked as it was in training. Leave the prompt out.",
    )
    for extension in extensions_of(system):
        extension.resolve()  # Missing code is reported now, and not in the middle of a document.
    direction = direction._replace(source=None) if isinstance(system, LanguageModel) else direction
    if isinstance(system, DirectSystem) and system.bidirectional and not direction.fits(*system.languages):
        system = system.reversed() if direction.fits(*system.languages[::-1]) else system
    own = system.languages
    for side, asked, language in zip(("source", "target"), direction[:2], own, strict=True):
        require(
            not read or asked is None or same_language(asked, language),
            f"{direction.flag(side)} is {asked}, but {folder} translates {own[0]} to {own[1]}.",
        )
    return system


def _read_published(folder: Path, name: str, direction: Direction, stamp: disk_cache.Stamp) -> System:
    if (folder / CONFIG).is_file():
        return read_pretrained(Checkpoint(folder), name, direction, stamp)
    base = _find_folder(name := base_of(folder))
    both = stamp._replace(files=stamp.files + disk_cache.Stamp.of(base, "*").files)
    return read_pretrained(Checkpoint(base, adapter=folder), name, direction, both)


def _find_folder(model: str) -> Path:
    folder = Path(os.path.expanduser(model))  # Unlike pathlib, it does not fail if there is no home folder.
    # If even its first part is on disk, it is a mistyped path, which the hub need not hear of.
    if _HUB_NAME.fullmatch(model) and not Path(folder.parts[0]).exists():
        from jaxdocmt.models.pretrained.hub import download  # Slow to import.

        return download(model)
    has_no_weights = folder.name == BESIDE_CHECKPOINTS and any(map(is_checkpoint, folder.parent.glob("[0-9]*")))
    is_published = (folder / CONFIG).is_file() or (folder / ADAPTER_CONFIG).is_file()
    if ((folder / MANIFEST).is_file() and not has_no_weights) or is_published or is_checkpoint(folder):
        return folder
    for place in (folder, folder.parent):
        steps = sorted(int(path.name) for path in place.glob("[0-9]*") if path.name.isdecimal() and is_checkpoint(path))
        kept = ", ".join(map(str, steps))
        require(not steps, f"{folder} is not a checkpoint. Give {place / 'STEP'}, with one of the steps {kept}.")
    nearby = [path for pattern in ("systems/[!.]*", "[!.]*") for path in folder.glob(f"{pattern}/{MANIFEST}")]
    nearby = nearby if folder.exists() else [*folder.parent.glob(f"[!.]*/{MANIFEST}")]
    cure = "Give a folder such as runs/demo/systems/doc2doc, or a model such as google-t5/t5-small."
    cure = f"Did you mean {' or '.join(sorted(str(path.parent) for path in nearby))}?" if nearby else cure
    raise UserError(f"{folder} is not a saved system or a model: it has no {MANIFEST} or {CONFIG}.\n{cure}")
