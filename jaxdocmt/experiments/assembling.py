"""Makes a system of trained models, and saves it."""

import dataclasses
import logging
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError
from jaxdocmt.experiments.models import train_model
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.store import Step, Store, as_json
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.saving import save_system
from jaxdocmt.systems.settings import DirectSettings, SearchSettings
from jaxdocmt.text.output import read_json, whole_folder, write_json

ORIGIN, RESULTS = "origin.json", "results.json"

_log = logging.getLogger(__name__)


class Built(NamedTuple):
    label: str
    system: DirectSystem
    models: list[Step]

    @property
    def content(self) -> Any:
        return as_json({"models": [model.content for model in self.models], "settings": self.system.settings})

    def with_search(self, search: SearchSettings) -> "Built":
        """A model takes no more context than it reads."""
        context = min(search.context_sentences, self.system.settings.context.max_sentences - 1)
        return self._replace(system=self.system.with_search(**vars(search) | {"context_sentences": context}))


def build_system(shop: Workshop, part: Model, label: str) -> Built:
    setup, scheme, count = shop.setup, shop.setup.scheme(part), shop.setup.model.ensemble
    models = [train_model(shop, part, f"{label} #{index + 1}" if count > 1 else label, index) for index in range(count)]
    _, start, seen = models[0]
    if seen.most_sentences < scheme.max_sentences:
        _log.warning(
            f"No training example has more than {seen.most_sentences} of the {scheme.max_sentences} sentences that "
            f"{label} could read, so it will read no more."
        )
    settings = DirectSettings(
        source_lang=setup.data.source_lang,
        target_lang=setup.data.target_lang,
        source_frame=start.source.frame,
        target_frame=start.target.frame,
        model=start.settings,
        context=dataclasses.replace(scheme, max_sentences=seen.most_sentences),
        search=SearchSettings(),
        max_sentence_tokens=min(max(seen.longest_source_sentence, start.sentence_tokens), scheme.max_tokens),
        length_ratio=seen.target_tokens / seen.source_tokens,
    )
    system = DirectSystem(
        settings=settings,
        source_vocabulary=start.source.vocabulary,
        target_vocabulary=start.target.vocabulary,
        members=[model.params() for model in models],
        dtype=setup.run.dtype or None,
    )
    return Built(label, system, [model.step for model in models])


def publish(store: Store, name: str, built: Built, results: dict[str, Any]) -> Path:
    """Saves the system with its results. A folder that already holds it is kept, with any other files in it."""
    folder = system_folder(store, name)
    with store.lock(f"system-{name}"):
        origin = _origin(folder)
        if origin == built.content:
            write_json(folder / RESULTS, results)
            return folder
        if origin is not None:
            _log.warning(f"Replacing {folder}, which had other settings. Its steps stay stored; --name keeps both.")
        with whole_folder(folder) as draft:
            save_system(built.system, draft)
            write_json(draft / ORIGIN, built.content)
            write_json(draft / RESULTS, results)
    return folder


def system_folder(store: Store, name: str) -> Path:
    return store.workdir / "systems" / name


def _origin(folder: Path) -> Any:
    """`None` for a folder that is missing or damaged."""
    try:
        load_system(str(folder.resolve()))
        return read_json(folder / ORIGIN)
    except (UserError, OSError, ValueError):
        return None
