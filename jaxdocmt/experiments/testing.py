"""The steps that judge a system: translations of dev and test sets, their scores, and contrastive sets."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.evaluation.contrastive import score_suite
from jaxdocmt.evaluation.significance import compare
from jaxdocmt.experiments.assembling import Built
from jaxdocmt.experiments.datasets import Dataset
from jaxdocmt.experiments.store import Step
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.systems.flow import in_blocks
from jaxdocmt.text.documents import Row
from jaxdocmt.text.metrics import measure

TRANSLATION = "translation.txt"

_log = logging.getLogger(__name__)


def translate_set(shop: Workshop, built: Built, name: str, dataset: Dataset) -> Step:
    def make(folder: Path) -> None:
        total = sum(1 for _ in dataset.split.pairs())
        with (
            shop.progress(f"Translating {name} with {built.label}", total, "line") as advance,
            open(folder / TRANSLATION, "w", encoding="utf-8", newline="\n") as file,
        ):
            for done, line in enumerate(built.system.translate_lines(in_blocks(dataset.split.pairs())), start=1):
                print(line, file=file)
                advance(done)

    return shop.store.step("translation", {"system": built.content, "data": dataset.content}, make)


def read_translation(step: Step) -> Iterator[str]:
    with open(step.folder / TRANSLATION, encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


def tune_search(shop: Workshop, built: Built) -> Built:
    """Keeps the search with the best dev BLEU. Of equals, and with no dev set, the length penalty nearest 1."""
    candidates = list(map(built.with_search, sorted(shop.setup.searches, key=lambda s: abs(s.length_penalty - 1))))
    if len(candidates) == 1 or not shop.data.dev:
        return candidates[0]

    def dev_bleu(candidate: Built) -> float:
        name = f"dev at length penalty {candidate.system.settings.search.length_penalty}"
        return float(score_sets(shop, candidate, name, shop.data.dev)["bleu"])

    best = max(candidates, key=dev_bleu)
    _log.info(
        f"{built.label}: length penalty {best.system.settings.search.length_penalty}, dev BLEU {dev_bleu(best):.1f}."
    )
    return best


def score_sets(shop: Workshop, built: Built, name: str, datasets: Sequence[Dataset]) -> dict[str, Any]:
    """The metrics of the sets taken together."""
    translations = [translate_set(shop, built, name, dataset) for dataset in datasets]

    def make(folder: Path) -> dict[str, Any]:
        return measure(itertools.chain(*map(_judged_rows, datasets, translations)), shop.setup.data.target_lang)

    return dict(shop.store.step("scores", {"translations": translations}, make).result)


def compare_on_set(shop: Workshop, built: Built, baseline: Built, name: str, dataset: Dataset) -> Any:
    translations = [translate_set(shop, system, name, dataset) for system in (built, baseline)]

    def make(folder: Path) -> dict[str, Any]:
        return compare(_judged_rows(dataset, *translations), shop.setup.data.target_lang)

    return shop.store.step("comparison", {"translations": translations}, make).result


def score_contrasts(shop: Workshop, built: Built, name: str) -> Any:
    suite = shop.data.suites[name]

    def make(folder: Path) -> dict[str, float]:
        with shop.progress(f"Scoring {name} with {built.label}", len(suite.examples), "example") as advance:
            return score_suite(built.system, suite.examples, advance)

    return shop.store.step("contrastive", {"system": built.content, "suite": suite.content}, make).result


def _judged_rows(dataset: Dataset, *translations: Step) -> Iterator[Row]:
    """The first translation, the reference, and any other translations."""
    for row, first, *others in zip(dataset.split.pairs(), *map(read_translation, translations), strict=True):
        yield Row((first, row.texts[1], *others), row.opens_document)
