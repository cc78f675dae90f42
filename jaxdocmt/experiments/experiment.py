"""The main job: builds a config's system and its baselines, tests them and saves them."""

import itertools
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxdocmt.errors import require
from jaxdocmt.experiments import parts, testing
from jaxdocmt.experiments.assembling import Built, publish, system_folder
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.datasets import find_datasets
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.workshop import Progress, Workshop
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.text.documents import Row, group
from jaxdocmt.text.metrics import new_tallies
from jaxdocmt.text.output import write_json

SAMPLE_SENTENCES = 4

_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    results: dict[str, dict[str, Any]]  # By folder: the baselines, and then the config's own.
    sample: list[tuple[str, ...]]  # For each sentence: the source, the reference and every system's translation.
    study: Path | None
    translates: bool


def run_experiment(named: NamedConfig, workdir: Path, name: str | None, progress: Progress) -> Outcome:
    """With `name`, the other systems' folders begin with it too, so that they replace none."""
    plan = _plan(named.config, name or named.name, f"{name}-" if name else "")
    setup, store = Setup.from_config(named.config), Store(workdir)
    new_tallies(setup.data.target_lang)  # A missing tokeniser should not show only after training.
    shop = Workshop(setup, find_datasets(setup.data, store), store, progress)
    _check_plan(shop, plan)

    systems, results = list[Built](), {}
    for label, part in plan.items():
        systems.append(build(shop, part, label))
        results[label] = _results(shop, systems[-1], baseline=systems[0] if len(systems) > 1 else None)
        publish(store, label, systems[-1], results[label])
    study = workdir / f"{name or named.name}.json" if isinstance(named.config.system, parts.Study) else None
    if study:
        write_json(study, results)
    translates = all(map(_translates, systems))
    return Outcome(results, _sample(shop, systems) if translates else [], study, translates)


def _plan(config: ConfigDict, name: str, prefix: str) -> dict[str, parts.System]:
    is_study = isinstance(config.system, parts.Study)
    others = {**(config.baselines or {}), **(config.system.systems if is_study else {})}
    plan = {prefix + label: part for label, part in others.items()}
    require(name not in plan, f"The system and a baseline are both called {name}. Give --name.")
    plan |= {} if is_study else {name: config.system}
    for label in (name, *plan):
        require(re.fullmatch(r"\w[\w .+=,-]{0,99}", label), f"{label!r} cannot name a folder. Give a plainer --name.")
    for label, part in plan.items():
        require(isinstance(part, parts.System), f"The config's {label} is not a system. Make it with parts.model().")
        require(
            not isinstance(part, parts.Model) or part.is_language_model or (part.translates and not part.reverse),
            f"The config's {label} does not translate from data.source_lang, so it can only be part of a system.",
        )
    return plan


def _check_plan(shop: Workshop, plan: dict[str, parts.System]) -> None:
    """Says now what would otherwise show after hours of training."""
    setup, data = shop.setup, shop.data
    models = {model for part in plan.values() for model in parts.models_in(part)}
    for start in {setup.pretrained(model) for model in models} - {""}:
        path = Path(start).expanduser().resolve()
        require(
            not any(path.is_relative_to(system_folder(shop.store, label).resolve()) for label in plan),
            f"This run would replace {start}, which it starts from. Give the new system a --name.",
        )
    corpora = {type(model.corpus) for model in models}
    require(
        data.mono or not corpora & {parts.BackTranslated, parts.RoundTrip},
        f"This system needs monolingual text. Give --config.data.mono, a folder with train.{setup.data.target_lang}.",
    )
    unread = {
        "data.mono": setup.data.mono and corpora == {parts.Parallel},
        "model.pretrained_reverse": setup.model.pretrained_reverse and not any(model.reverse for model in models),
        "lm.pretrained": setup.lm.pretrained and parts.Monolingual not in corpora,
    }
    for key in filter(unread.get, unread):
        _log.warning(f"No part of this system reads {key}.")
    if not data.dev:
        require(
            all(len(setup.recipes(model)) == 1 for model in models),
            "A training setting is a list, and there is no dev set to choose on. Give --config.data.dev, or one value.",
        )
        _log.warning("There is no dev set, so training runs to its last step and nothing is tuned.")
    for name, datasets in (("training", data.documents), ("monolingual", data.mono)):
        readers = [x for x in models if isinstance(x.corpus, parts.Parallel) == (name == "training")]
        needs_marks = datasets and any(setup.scheme(model).max_sentences > 1 for model in readers)
        if needs_marks and not (setup.data.pseudo_documents or any(x.split.marks_documents() for x in datasets)):
            _log.warning(
                f"The {name} files mark no documents, so they will be learnt as lone sentences. If the lines are "
                "in their original order, add a train.docids file or --config.data.pseudo_documents=true."
            )


def _translates(built: Built) -> bool:
    return not isinstance(built.system, LanguageModel)


def _results(shop: Workshop, built: Built, baseline: Built | None) -> dict[str, Any]:
    tests: dict[str, Any] = {}
    for name, dataset in shop.data.test.items():
        tests[name] = testing.score_sets(shop, built, name, [dataset]) if _translates(built) else {}
        tests[name] |= testing.measure_likelihood(shop, built, dataset)
        if baseline and _translates(built) and _translates(baseline):
            tests[name]["against"] = {baseline.label: testing.compare_on_set(shop, built, baseline, name, dataset)}
    suites = [name for name, suite in shop.data.suites.items() if _translates(built) or not suite.examples[0].expected]
    return {
        "format_version": 1,
        "synthetic": shop.data.synthetic,
        "test": tests,
        "contrastive": {name: testing.score_contrasts(shop, built, name, baseline) for name in suites},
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
