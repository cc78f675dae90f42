"""The main job: builds a config's system and its baselines, tests them and saves them."""

import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.domains import choose_judge, measure_domains
from jaxdocmt.experiments.plan import check_plan, make_plan
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.experiments.store import Store, as_json
from jaxdocmt.experiments.workdir.ownership import require_room_for_study
from jaxdocmt.experiments.workdir.publishing import publish
from jaxdocmt.experiments.workdir.translations import write_test_sets
from jaxdocmt.files.atomic import write_json
from jaxdocmt.metrics.corpus import new_metrics
from jaxdocmt.progress import Progress, no_progress
from jaxdocmt.runtime import cluster
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.validation import extensions_of
from jaxdocmt.text.documents import Row, group
from jaxdocmt.training import signals

SAMPLE_SENTENCES = 4


class Outcome(NamedTuple):
    results: dict[str, dict[str, Any]]  # By folder: the baselines, and then the config's own.
    sample: list[tuple[str, ...]]  # For each sentence: the source, the reference and every system's translation.
    study: Path | None
    translates: bool
    baseline: str
    store: Store
    has_extensions: bool  # Whether a saved system needs the user's code.


def run_experiment(
    named: NamedConfig, workdir: str | os.PathLike[str] | None, name: str | None, progress: Progress
) -> Outcome:
    """Builds, tests and saves every system of a config. In a job of several processes, each must call it.

    `name` names the config's own system, and begins the other systems' names, so that they replace no earlier ones.
    """
    cluster.join()
    with signals.on_sigterm(signals.stop):
        outcome = _run(named, Store(named.workdir(workdir)), name, progress if cluster.is_leader() else no_progress)
        cluster.gather()
    return outcome


def _run(named: NamedConfig, store: Store, name: str | None, progress: Progress) -> Outcome:
    plan = make_plan(named.config, name or named.name, f"{name}-" if name else "")
    setup = Setup.from_config(named.config)
    new_metrics(setup.data.target_lang)  # A missing tokeniser should not show only after training.
    study = store.workdir / f"{name or named.name}.json" if isinstance(named.config.system, parts.Study) else None
    if study:
        require_room_for_study(store, study)
    run = RunContext(setup, find_datasets(setup.data, store), store, progress)
    check_plan(run, plan)

    first = baseline_of(plan)
    systems, results = dict[str, TrainedSystem](), {label: dict[str, Any]() for label in plan}
    for label in sorted(plan, key=first.__ne__):
        systems[label] = build(run, plan[label], label)
        results[label] = results_of(run, plan, systems[label], None if label == first else systems[first])
        _save(run, systems[label], results[label])
    if study and cluster.is_leader():
        require_room_for_study(store, study)
        write_json(study, results)
        if store.bucket:
            store.bucket.send(study)
    translates = all(map(_translates, systems.values()))
    with store.files.unchanged():
        sample = _sample(run, [*map(systems.__getitem__, plan)]) if translates else []
    has_extensions = any(any(extensions_of(built.system)) for built in systems.values())
    return Outcome(as_json(results), sample, study, translates, first, store, has_extensions)


def baseline_of(plan: dict[str, parts.System]) -> str:
    """Returns the name of the system that the others are compared with: the first neural one that is trained here."""
    return next((label for label, part in plan.items() if any(parts.models_in(part))), next(iter(plan)))


def _save(run: RunContext, built: TrainedSystem, results: dict[str, Any]) -> None:
    tests = run.data.test.items() if _translates(built) else ()
    with run.store.files.unchanged():
        translated = {name: evaluation.translated_set(run, built, name, dataset) for name, dataset in tests}
    if cluster.is_leader():
        publish(run.store, built, results)
        translations = write_test_sets(run.store.workdir, built.label, translated)
        if run.store.bucket:
            run.store.bucket.send(translations)


def _translates(built: TrainedSystem) -> bool:
    return not isinstance(built.system, LanguageModel)


def results_of(
    run: RunContext, plan: dict[str, parts.System], built: TrainedSystem, baseline: TrainedSystem | None
) -> dict[str, Any]:
    """Tests a system, and returns the content of its `results.json`."""
    tests: dict[str, Any] = {}
    for name, dataset in run.data.test.items():
        tests[name] = evaluation.measure_likelihood(run, built, dataset)
        if _translates(built):
            tests[name] |= evaluation.score_sets(run, built, name, [dataset])
            tests[name]["intervals"] = evaluation.intervals_on_set(run, built, name, dataset)
        if baseline and _translates(built) and _translates(baseline):
            tests[name]["against"] = {baseline.label: evaluation.compare_on_set(run, built, baseline, name, dataset)}
    suites = [
        name
        for name, suite in run.data.suites.items()
        if (_translates(built) if suite.examples[0].expected else built.system.scores)
    ]
    domains = {}
    if run.data.by_domain and tests and _translates(built):
        judge = run.once("the run's judge", lambda: choose_judge(run, plan))
        domains["domains"] = measure_domains(run, plan[built.label], built, tests, judge)
    roles = [role for role, part in built.system.parts.items() for _ in part.members] or [""] * len(built.models)
    return {
        "format_version": 1,
        "fingerprint": built.fingerprint,
        "baseline": {baseline.label: baseline.fingerprint} if baseline else {},
        "synthetic": run.data.synthetic,
        "languages": built.system.languages,
        "metric": run.setup.data.metric,
        "cleaning": run.data.dropped,
        "test": tests,
        "contrastive": {name: evaluation.score_contrasts(run, built, name, baseline) for name in suites},
        **domains,
        **({"weights": built.system.settings.weights} if isinstance(built.system, NoisyChannel) else {}),
        "total_steps": built.total_steps,
        "training": [model.result | {"part": role} for model, role in zip(built.models, roles, strict=True)],
    }


def _sample(run: RunContext, systems: list[TrainedSystem]) -> list[tuple[str, ...]]:
    """Returns the first sentences of a test document, preferably one that the systems translate differently."""
    first: list[tuple[str, ...]] = []
    for name, dataset in run.data.test.items():
        translations = [
            evaluation.read_translation(evaluation.translate_set(run, built, name, dataset)) for built in systems
        ]
        lines = zip(dataset.split.pairs(), *translations, strict=True)
        for document in group(Row((*row.texts, *texts), row.opens_document) for row, *texts in lines):
            opening = [row.texts for row in itertools.islice(document, SAMPLE_SENTENCES)]
            if any(len(set(texts[2:])) > 1 for texts in opening):
                return opening
            first = first or opening
    return first
