"""Chooses a system's length penalty, or its reranking weights, by BLEU on dev.

Shapes: W settings of the weights, F terms, N candidates.
"""

import dataclasses
import functools
import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from jaxdocmt.engine import coroutines
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.shards import SHARDS, in_shards, one_for_each_process
from jaxdocmt.experiments.store import Step
from jaxdocmt.metrics.corpus import CorpusMetric, new_metrics
from jaxdocmt.metrics.mert import Entry, Pool, Weights, grid_search, mert
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.noisy_channel import Candidates, NoisyChannel
from jaxdocmt.systems.sentence import Sentence, Translation, Window
from jaxdocmt.systems.settings import Formula, SearchSettings
from jaxdocmt.text.documents import Row, in_blocks
from jaxdocmt.vocabulary.subwords import OwnVocabulary

CANDIDATES = "candidates.jsonl"
MOST_PASSES = 4
FEATURE_WEIGHTS = np.append(0, np.outer(np.geomspace(1e-3, 1e3, 61), [1, -1]))  # A user's feature may have any scale.
# Where tuning starts, and what a system has without a dev set. The last are the paper's for German to English.
FIRST_WEIGHTS = {
    Formula.SUMS: (1.0, 1.0, 1.0, 1.0),
    Formula.PER_SOURCE_TOKEN: (1.0, 1.0, 1.0, 0.0),
    Formula.MEANS: (0.7, 0.26, 0.04, 0.04),
}

_log = logging.getLogger(__name__)


def untuned(run: RunContext, built: TrainedSystem) -> TrainedSystem:
    return _searching(built, _searches(run)[0])


def tune_search(run: RunContext, built: TrainedSystem) -> TrainedSystem:
    """Returns the system with the length penalty that has the best dev BLEU: of equals, the nearest to 1."""
    if len(run.setup.searches) == 1 or not run.data.dev:
        return untuned(run, built)

    def dev_bleu(search: SearchSettings) -> float:
        name = f"dev at length penalty {search.length_penalty}"
        apart = _searching(built, dataclasses.replace(search, context_sentences=0))  # Chunks then batch best.
        return float(evaluation.score_sets(run, apart, name, run.data.dev)[run.setup.data.metric])

    best = max(_searches(run), key=dev_bleu)
    _log.info(f"{built.label}: length penalty {best.length_penalty}, dev BLEU {dev_bleu(best):.1f}.")
    return _searching(built, best)


def _searches(run: RunContext) -> list[SearchSettings]:
    return sorted(run.setup.searches, key=lambda search: abs(search.length_penalty - 1))


def _searching(built: TrainedSystem, search: SearchSettings) -> TrainedSystem:
    """Returns the system with this search, but no more context than it reads. A sliding window keeps its own."""
    changes = dict(vars(search))
    context, model = (
        changes.pop("context_sentences"),
        cast(DirectSystem, built.system.parts.get("repairer", built.system)),
    )
    if not isinstance(model.target_vocabulary, OwnVocabulary):  # It began as a published model, which seldom repeats.
        del changes["repetition_penalty"]
    if model.settings.source_lang != model.settings.target_lang:  # Only a repairer has a draft to keep.
        del changes["edit_cost"]
    if not model.settings.context.stepwise:
        changes["context_sentences"] = min(context, built.system.max_sentences - 1)
    return built.with_search(**changes)


def tune_weights(run: RunContext, built: TrainedSystem) -> TrainedSystem:
    system = cast(NoisyChannel, built.system)
    system = system.with_search(
        context_sentences=min(run.setup.searches[0].context_sentences, system.lm.max_sentences - 1)
    )
    if not run.data.dev:
        return built._replace(system=system)
    best = best_weights(run, built._replace(system=system), "dev", run.data.dev)
    bonus = "length" if system.settings.formula is Formula.SUMS else ""
    terms = ["direct", "channel", "language model", bonus, *(feature.name for feature in system.settings.features)]
    weights = ", ".join(f"{term} {weight:.3g}" for term, weight in zip(terms, best["weights"], strict=True) if term)
    _log.info(f"{built.label}: weights {weights}, dev BLEU {best['bleu']:.1f}.")
    return built._replace(system=system.with_settings(weights=best["weights"]))


def best_weights(run: RunContext, built: TrainedSystem, name: str, datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Returns the weights that do best on these sets, their BLEU, and its gain over the system's own weights."""
    system, stored = cast(NoisyChannel, built.system), _store_candidates(run, built, name, datasets)

    def make(folder: Path) -> dict[str, Any]:
        with open(stored.folder / CANDIDATES, encoding="utf-8") as file:
            records = [json.loads(line) for line in file]
        windows = [[Candidates(x["texts"], np.array(x["terms"])) for x in record] for record in records]
        counts = [[np.array(x["counts"]) for x in record] for record in records]
        return search_weights(system, windows, counts, new_metrics(run.setup.data.target_lang)["bleu"])

    return dict(run.store.step("weights", {"candidates": stored}, make).result)


def search_weights(
    system: NoisyChannel,
    windows: Sequence[Sequence[Candidates]],
    counts: Sequence[Sequence[np.ndarray]],
    bleu: CorpusMetric,
) -> dict[str, Any]:
    """Returns the best weights for these candidates, their BLEU, and its gain over the system's own weights.

    A document language model's scores depend on the earlier picks, and so on the weights. That takes several passes.
    """
    start, lists = system.settings.weights, list[list[Entry]]()

    def decode(weights: Weights) -> list[list[Entry]]:
        if lists and system.lm.max_sentences == 1:  # They have every candidate, with scores that no weight changes.
            return [sorted(entries, key=lambda entry: -np.dot(entry[0], weights)) for entries in lists]
        found = coroutines.run(coroutines.gather(system.read(x, weights, system.settings.nbest) for x in windows))
        lists[:] = [
            [(picked(terms, picks), picked(own, picks)) for picks, terms in hypotheses]
            for hypotheses, own in zip(found, counts, strict=True)
        ]
        return lists

    def picked(tables: Sequence[np.ndarray], picks: Sequence[int]) -> Any:
        return sum(table[pick] for table, pick in zip(tables, picks, strict=True))

    grid_W4 = np.concatenate([[start[:4]], grid(system.settings.formula)])
    tried = mert(decode, functools.partial(_optimise, grid_W4), start, MOST_PASSES, bleu)
    best = max(tried, key=tried.__getitem__)
    return {"weights": [*map(float, best)], "bleu": tried[best], "gain": tried[best] - tried[start]}


def _optimise(grid_W4: np.ndarray, pool: Pool, weights_F: np.ndarray) -> np.ndarray:
    """Searches the grid for the models' weights. Before and after that, it searches a line for each user's feature."""

    def search(columns: slice, values: np.ndarray) -> None:
        tried_WF = np.tile(weights_F, (len(values), 1))
        tried_WF[:, columns] = values
        weights_F[:] = grid_search(pool, tried_WF)

    def search_features() -> None:
        for column in range(4, len(weights_F)):
            search(slice(column, column + 1), np.append(weights_F[column], FEATURE_WEIGHTS)[:, None])

    search_features()
    search(slice(4), grid_W4)
    search_features()
    return weights_F


def grid(formula: Formula) -> np.ndarray:
    """Returns the [W, 4] settings of the weights that are tried for this formula."""
    if formula is Formula.MEANS:  # In hundredths: in floats, two points would have a channel weight just under 0.
        points = itertools.product(range(100, -1, -10), [*range(10), *range(10, 101, 10)])
        return np.array([(direct, 100 - direct - lm, lm, lm) for direct, lm in points if direct + lm <= 100]) / 100
    if formula is Formula.PER_SOURCE_TOKEN:  # One weight for the channel and the language model together.
        return np.array([(1, weight, weight, 0) for weight in np.arange(301) / 100])
    channel, lm, length = np.random.default_rng(0).random((3, 1000))
    # Beside a direct weight of 1, and denser near 0. Equation 1 then gives the language model the weight 1.
    drawn_W4 = np.stack([np.ones(1000), 3 * channel**2, 0.01 + 3 * lm**2, 3 * length], axis=1)
    return drawn_W4 / drawn_W4[:, 2:3]


def _store_candidates(run: RunContext, built: TrainedSystem, name: str, datasets: Sequence[Dataset]) -> Step:
    """Returns a step with a JSON line for each window of the sets: its n-best lists, their terms and BLEU counts."""

    def rescore(rows: list[Row]) -> Iterator[str]:
        system = cast(NoisyChannel, built.system).with_search(split_sentences=False, context_sentences=0)
        bleu = new_metrics(system.languages[1])["bleu"]
        windows, references = list[Window](), dict[Sentence, str]()

        async def note(window: Window) -> list[Translation]:
            windows.append(window)
            return [sentence.target for sentence in window.new]

        lines = system.in_windows(in_blocks(rows), lambda x: system.direct.nbest(x, system.settings.nbest, True), note)
        with run.progress(f"Listing translations of {name} for {built.label}", len(rows), "line") as advance:
            for done, line in enumerate(lines, start=1):
                references.update({line.sentences[0]: line.row.texts[1]} if len(line.sentences) == 1 else {})
                advance(done)
        lists = [(x.source, x.target.candidates) for window in windows for x in window.new]
        gathered = iter(coroutines.run(system.terms(lists)))

        def record(sentence: Sentence) -> dict[str, Any]:
            texts, terms_NF, _ = next(gathered)
            # A piece of a line that was too long has no reference, and counts for nothing.
            pairs = [(text, references[sentence]) if sentence in references else ("", "") for text in texts]
            return {"texts": texts, "terms": terms_NF.tolist(), "counts": [bleu.add(*pair).tolist() for pair in pairs]}

        return (json.dumps([*map(record, window.new)]) for window in windows)

    def make(folder: Path) -> None:
        rows = [row for dataset in datasets for row in dataset.split.pairs()]
        in_shards(run.store, folder / CANDIDATES, one_for_each_process(rows, built.system.max_sentences), rescore)

    inputs = {"system": built.content, "data": [dataset.content for dataset in datasets]}
    step = run.store.step("candidates", inputs, make, shared=True)
    run.store.discard(step.folder / SHARDS)
    return step
