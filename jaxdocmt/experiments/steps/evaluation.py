"""The steps that judge a system: translations of dev and test sets, their scores, and contrastive sets."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.evaluation.contrastive import Verdict, judge, summarise
from jaxdocmt.evaluation.likelihood import cxmi, perplexity
from jaxdocmt.evaluation.significance import compare, compare_wins, intervals
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.shards import SHARDS, in_shards, one_for_each_process
from jaxdocmt.experiments.store import VERSIONS, Step
from jaxdocmt.experiments.workdir.translations import TestSet
from jaxdocmt.metrics.corpus import measure
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.validation import utilities_of
from jaxdocmt.text.documents import Row

TRANSLATION = "translation.txt"


def translate_set(run: RunContext, built: TrainedSystem, name: str, dataset: Dataset) -> Step:
    def translate(rows: list[Row]) -> Iterator[str]:
        with run.progress(f"Translating {name} with {built.label}", len(rows), "line") as advance:
            for done, line in enumerate(built.system.translate_rows(rows, warn=is_test), start=1):
                yield line
                advance(done)

    def make(folder: Path) -> None:
        shards = one_for_each_process([*dataset.split.pairs()], built.system.max_sentences)
        in_shards(run.store, folder / TRANSLATION, shards, translate)

    is_test = any(dataset is test for test in run.data.test.values())
    inputs = {"system": built.content, "data": dataset.content} | (_test_version() if is_test else {})
    if utilities := [metric.signature for metric in utilities_of(built.system)]:
        inputs["mbr"] = utilities
    step = run.store.step("translation", inputs, make, shared=True)
    run.store.discard(step.folder / SHARDS)
    return step


def _test_version() -> dict[str, int]:
    return {"test": VERSIONS["test translation"]} if VERSIONS["test translation"] else {}


def read_translation(step: Step) -> Iterator[str]:
    with open(step.folder / TRANSLATION, encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


def score_sets(run: RunContext, built: TrainedSystem, name: str, datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Returns a system's BLEU and chrF on the sets taken together."""
    translations = [translate_set(run, built, name, dataset) for dataset in datasets]

    def make(folder: Path) -> dict[str, Any]:
        return measure(itertools.chain(*map(judged_rows, datasets, translations)), run.setup.data.target_lang)

    return dict(run.store.step("scores", {"translations": translations}, make).result)


def intervals_on_set(run: RunContext, built: TrainedSystem, name: str, dataset: Dataset) -> Any:
    translation = translate_set(run, built, name, dataset)

    def make(folder: Path) -> dict[str, list[float]]:
        return intervals(judged_rows(dataset, translation), run.setup.data.target_lang)

    return run.store.step("intervals", {"translation": translation}, make).result


def translated_set(run: RunContext, built: TrainedSystem, name: str, dataset: Dataset) -> TestSet:
    lines = zip(dataset.split.pairs(), read_translation(translate_set(run, built, name, dataset)), strict=True)
    rows = [row._replace(texts=(*row.texts, line)) for row, line in lines]
    return TestSet([built.label], rows, name not in run.data.other_domains)


def as_plain_text(run: RunContext, built: TrainedSystem, name: str) -> str:
    """Returns a test set's translation with a line for each of its files', which is blank where they have no pair."""
    dataset = run.data.test[name]
    lines = iter([*read_translation(translate_set(run, built, name, dataset))])
    return "".join(f"{next(lines) if pair else ''}\n" for pair in dataset.split.pair_of_each_line())


def compare_on_set(run: RunContext, built: TrainedSystem, baseline: TrainedSystem, name: str, dataset: Dataset) -> Any:
    translations = [translate_set(run, system, name, dataset) for system in (built, baseline)]

    def make(folder: Path) -> dict[str, Any]:
        return compare(judged_rows(dataset, *translations), run.setup.data.target_lang)

    return run.store.step("comparison", {"translations": translations}, make).result


def measure_likelihood(run: RunContext, built: TrainedSystem, dataset: Dataset) -> dict[str, float]:
    """Returns a language model's perplexity, and the CXMI of any single model that reads context."""
    model = built.system
    if not isinstance(model, DirectSystem) or not (isinstance(model, LanguageModel) or model.max_sentences > 1):
        return {}

    def make(folder: Path) -> dict[str, float]:
        results = perplexity(model, dataset.split.pairs()) if isinstance(model, LanguageModel) else {}
        return results | ({"cxmi": cxmi(model, dataset.split.pairs())} if model.max_sentences > 1 else {})

    return dict(run.store.step("likelihood", {"system": built.content, "data": dataset.content}, make).result)


def score_contrasts(run: RunContext, built: TrainedSystem, name: str, baseline: TrainedSystem | None) -> dict[str, Any]:
    results = summarise(run.data.suites[name].examples, verdicts_on(run, built, name))
    if baseline:
        wins = ([x.win for x in verdicts_on(run, own, name)] for own in (built, baseline))
        results["against"] = {baseline.label: compare_wins(*wins)}
    return results


def verdicts_on(run: RunContext, built: TrainedSystem, name: str) -> list[Verdict]:
    suite = run.data.suites[name]

    def make(folder: Path) -> list[tuple[bool, bool]]:
        with run.progress(f"Testing {name} with {built.label}", len(suite.examples), "example") as advance:
            return [(verdict.win, verdict.tie) for verdict in judge(built.system, suite.examples, advance)]

    translating = {"translation": VERSIONS["translation"]} | _test_version() if suite.examples[0].expected else {}
    step = run.store.step("contrastive", {"system": built.content, "suite": suite.content} | translating, make)
    return [Verdict(*verdict) for verdict in step.result]


def judged_rows(dataset: Dataset, *translations: Step) -> Iterator[Row]:
    """Yields rows of the first translation, the reference, and any other translations."""
    for row, first, *others in zip(dataset.split.pairs(), *map(read_translation, translations), strict=True):
        yield row._replace(texts=(first, row.texts[1], *others))
