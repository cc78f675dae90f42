"""The main job: builds a config's system and its baselines, tests them and saves them."""

import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.domains import share_judge
from jaxdocmt.experiments.provenance import provenance
from jaxdocmt.experiments.results import Baseline, results_of
from jaxdocmt.experiments.rows import TableRow, baseline_of, make_rows
from jaxdocmt.experiments.seeds import Repeats, over_seeds
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.store import Store, as_json
from jaxdocmt.experiments.workdir.ownership import require_room_for_study
from jaxdocmt.experiments.workdir.publishing import publish
from jaxdocmt.experiments.workdir.runs import link_checkpoints
from jaxdocmt.experiments.workdir.translations import write_plain_texts, write_test_sets
from jaxdocmt.files.atomic import write_json
from jaxdocmt.progress import Progress, no_progress
from jaxdocmt.runtime import cluster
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
    study = store.workdir / f"{name or named.name}.json" if isinstance(named.config.system, parts.Study) else None
    if study:
        require_room_for_study(store, study)
    rows = make_rows(named, store, name, progress)
    first, done = baseline_of(rows[0].plan), dict[str, Repeats]()
    for row in sorted(rows, key=lambda row: row.label != first):
        done[row.label] = _complete(row, done.get(first), named.name)
    repeats = [done[row.label] for row in rows]
    results = {
        built.label: own for row in repeats for built, own in zip(row.systems.values(), row.results, strict=True)
    }
    if study and cluster.is_leader():
        require_room_for_study(store, study)
        write_json(study, results)
        if store.bucket:
            store.bucket.send(study)
    systems, run = [row.first for row in repeats], done[first].run
    translates = all(built.translates for built in systems)
    same_sets = all([*map(repr, x.run.data.test.items())] == [*map(repr, run.data.test.items())] for x in repeats)
    with store.files.unchanged():
        sample = _sample(run, systems) if translates and same_sets else []
    has_extensions = any(any(extensions_of(built.system)) for built in systems)
    return Outcome(as_json(results), sample, study, translates, first, store, has_extensions)


def _complete(row: TableRow, baseline: Repeats | None, config_name: str) -> Repeats:
    """Builds, tests and saves a row's system with each of its seeds."""
    part, first_run = row.plan[row.label], row.trials[0].run
    repeats = Repeats(first_run, {}, [], by_chance=any(parts.models_in(part)))
    for trial in row.trials:
        label, run = row.label_of(trial), trial.run
        built = repeats.systems[trial.config.seed] = build(run, part, label)
        if isinstance(part, parts.Model):  # It may have been trained under another name, as in a sweep.
            link_checkpoints(run.store, label, built.models[0].folder)
        share_judge(first_run, run, row.plan)
        other = baseline and Baseline(baseline.systems.get(trial.config.seed, baseline.first), baseline.run)
        results = results_of(run, row.plan | {label: part}, built, other)
        results["provenance"] = provenance(run, config_name, trial.config, part)
        repeats.results.append(results | ({"repeat_of": row.label} if repeats.results else {}))
        _save(run, built, repeats.results[-1])
    if len(repeats.systems) > 1 or (baseline and len(baseline.systems) > 1):
        repeats.results[0]["over_seeds"] = over_seeds(repeats, baseline)
        _save(first_run, repeats.first, repeats.results[0])
    return repeats


def _save(run: RunContext, built: TrainedSystem, results: dict[str, Any]) -> None:
    tests, store = run.data.test.items() if built.translates else (), run.store
    with store.files.unchanged():
        translated = {name: evaluation.translated_set(run, built, name, dataset) for name, dataset in tests}
        texts = {name: evaluation.as_plain_text(run, built, name) for name in translated}
    if cluster.is_leader():
        publish(store, built, results)
        written = write_plain_texts(store.workdir, built.label, texts, run.setup.data.target_lang)
        for path in [*written, write_test_sets(store.workdir, built.label, translated)]:
            if store.bucket:
                store.bucket.send(path)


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
