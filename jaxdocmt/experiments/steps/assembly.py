"""Makes a system of trained models, with the identity that names the steps which use it."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.errors import UserError, require
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.initialisation import digest_of_weights
from jaxdocmt.experiments.steps.model_system import model_system
from jaxdocmt.experiments.steps.training import TrainedModel
from jaxdocmt.experiments.store import Step, as_json, digest_of
from jaxdocmt.files.atomic import write_json
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.saving import own_settings
from jaxdocmt.systems.system import System

_log = logging.getLogger(__name__)


class TrainedSystem(NamedTuple):
    label: str
    system: System
    models: list[Step]
    total_steps: int = 0  # Of the longest-trained model that writes its translations, with those of its starts.

    @property
    def content(self) -> Any:
        settings = [own_settings(system) for system in (self.system, *self.system.parts.values())]
        return as_json({"models": [model.content for model in self.models], "settings": settings})

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.content, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def translates(self) -> bool:
        return not isinstance(self.system, LanguageModel)

    def with_search(self, **changes: Any) -> "TrainedSystem":
        return self._replace(system=self.system.with_search(**changes))


def assemble(run: RunContext, part: Model, label: str, members: list[TrainedModel]) -> TrainedSystem:
    """Returns trained models as one system."""
    scheme, start, seen = run.setup.scheme(part), members[0].start, members[0].statistics
    if seen.most_sentences < scheme.max_sentences:
        _log.warning(
            f"No training example has more than {seen.most_sentences} of the {scheme.max_sentences} sentences that "
            f"{label} could read, so it will read no more."
        )
    system = model_system(run, part.trained_as, start, seen, [member.params() for member in members])
    system = system if part == part.trained_as else system.reversed()
    return TrainedSystem(label, system, [x.step for x in members], max(x.total_steps for x in members))


def load_pretrained(setup: Setup) -> DirectSystem:
    name, data = setup.model.pretrained, setup.data
    require(name, "This config needs a model to start from. Give --config.model.pretrained.")
    languages: dict[str, Any] = {"source_lang": data.source_lang, "target_lang": data.target_lang}
    system = load_system(name, **languages, dtype=setup.runtime.dtype or None, prompt=setup.model.prompt or None)
    if not isinstance(system, DirectSystem) or isinstance(system, LanguageModel):
        raise UserError(f"model.pretrained is {name}, which is not one model that translates.")
    return system


def pretrained_baseline(run: RunContext, label: str) -> TrainedSystem:
    """Returns `model.pretrained`. Its step holds only the model's identity, which names the steps that follow."""
    name, system = run.setup.model.pretrained, load_pretrained(run.setup)
    identity = identity_of(system)

    def make(folder: Path) -> dict[str, int]:
        write_json(folder / "identity.json", identity)
        return {"steps": 0}

    return TrainedSystem(label or name, system, [run.store.step("pretrained", identity, make)])


def identity_of(model: DirectSystem) -> dict[str, Any]:
    """Returns what decides the output of a model from outside the run, besides its settings.

    A model of the run needs only its weights, since they depend on the rest. A dtype that the device chose is `None`.
    """
    vocabularies = [digest_of(x.files.values()) for x in (model.source_vocabulary, model.target_vocabulary)]
    return {"weights": digest_of_weights(model.members), "vocabularies": vocabularies, "dtype": model.dtype}
