"""The main job: builds a config's system and its baselines, tests them and saves them."""

import itertools
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import require
from jaxdocmt.experiments import testing
from jaxdocmt.experiments.assembling import Built, build_system, publish, system_folder
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.datasets import find_datasets
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.workshop import Progress, Workshop
from jaxdocmt.text.documents import Row, group
from jaxdocmt.text.metrics import new_tallies

SAMPLE_SENTENCES = 4

_log = logging.getLogger(__name__)


class Saved(NamedTuple):
    folder: Path
    results: dict[str, Any]


class Outcome(NamedTuple):
    systems: list[Saved]  # The baselines, and then the config's own.
    sample: list[tuple[str, ...]]  # For each sentence: the source, the reference and every system's translation.


def run_experiment(named: NamedConfig, workdir: Path, name: str | None, progress: Progress) -> Outcome:
    """With `name`, the baselines' folders begin with it too, so that they replace no others."""
    parts = _parts(named.config, name or named.name, f"{name}-" if name else "")
    setup, store = Setup.from_config(named.config), Store(workdir)
    new_tallies(setup.data.target_lang)  # A missing tokeniser should not show only after training.
    shop = Workshop(setup, find_datasets(setup.data, store), store, progress)
    _check_plan(shop, parts)

    systems, saved = list[Built](), list[Saved]()
    for label, part in parts.items():
        built = testing.tune_search(shop, build_system(shop, part, label))
        results = _results(shop, built, baseline=systems[0] if systems else None)
        systems.append(built)
        saved.append(Saved(publish(store, label, built, results), results))
    return Outcome(saved, _sample(shop, systems))


def _parts(config: ConfigDict, name: str, prefix: str) -> dict[str, Model]:
    baselines = {prefix + label: part for label, part in (config.baselines or {}).items()}
    require(name not in baselines, f"The system and a baseline are both called {name}. Give --name.")
    parts = baselines | {name: config.system}
    for label, part in parts.items():
        require(re.fullmatch(r"\w[\w .+=,-]{0,99}", label), f"{label!r} cannot name a folder. Give a plainer --name.")
        require(isinstance(part, Model), f"The config's {label} is not a system. Make it with parts.model().")
    return parts


def _check_plan(shop: Workshop, parts: dict[str, Model]) -> None:
    """Says now what would otherwise show after hours of training."""
    setup = shop.setup
    start = setup.model.pretrained and Path(setup.model.pretrained).expanduser().resolve()
    require(
        all(system_folder(shop.store, label).resolve() != start for label in parts),
        f"This run would replace {setup.model.pretrained}, which it starts from. Give the new system a --name.",
    )
    if not shop.data.dev:
        _log.warning("There is no dev set, so training runs to its last step and the length penalty is not tuned.")
    needs_marks = any(setup.scheme(part).max_sentences > 1 for part in parts.values())
    if needs_marks and not (setup.data.pseudo_documents or any(x.split.marks_documents() for x in shop.data.train)):
        _log.warning(
            "The training files mark no documents, so every system will learn from lone sentences. If the lines are "
            "in their original order, add a train.docids file or --config.data.pseudo_documents=true."
        )


def _results(shop: Workshop, built: Built, baseline: Built | None) -> dict[str, Any]:
    tests = {name: testing.score_sets(shop, built, name, [dataset]) for name, dataset in shop.data.test.items()}
    if baseline:
        for name, dataset in shop.data.test.items():
            tests[name]["against"] = {baseline.label: testing.compare_on_set(shop, built, baseline, name, dataset)}
    return {
        "format_version": 1,
        "synthetic": shop.data.synthetic,
        "test": tests,
        "contrastive": {name: testing.score_contrasts(shop, built, name) for name in shop.data.suites},
        "training": [model.result for model in built.models],
    }


def _sample(shop: Workshop, systems: list[Built]) -> list[tuple[str, ...]]:
    """The opening of the first test document that the systems translate differently, or else of the first."""
    first: list[tuple[str, ...]] = []
    for name, dataset in shop.data.test.items():
        translations = [
            testing.read_translation(testing.translate_set(shop, built, name, dataset)) for built in systems
        ]
        lines = zip(dataset.split.pairs(), *translations, strict=True)
        for document in group(Row((*row.texts, *texts), row.opens_document) for row, *texts in lines):
            opening = [row.texts for row in itertools.islice(document, SAMPLE_SENTENCES)]
            if any(len(set(texts[2:])) > 1 for texts in opening):
                return opening
            first = first or opening
    return first
