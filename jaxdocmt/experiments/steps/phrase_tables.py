"""The steps that train a phrase-based system and tune its weights."""

import dataclasses
import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxdocmt.data.examples import SIDES
from jaxdocmt.errors import require
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.model_system import training_style
from jaxdocmt.experiments.steps.preprocessing import learn_preprocessors
from jaxdocmt.experiments.store import Step
from jaxdocmt.metrics.corpus import new_metrics
from jaxdocmt.metrics.mert import Entry, Weights, coordinate_ascent, mert
from jaxdocmt.systems import thot
from jaxdocmt.systems.phrase_based import MAX_TOKENS, PhraseBased
from jaxdocmt.systems.saving import read_phrase_based, write_preprocessors
from jaxdocmt.text.moses import MosesPreprocessor

LIST_LENGTH = 50
LONGEST_TUNED = 40  # Words. A longer sentence costs more time than it teaches.

_log = logging.getLogger(__name__)


def build_phrase_based(run: RunContext, datasets: Sequence[Dataset], label: str) -> TrainedSystem:
    with run.store.files.unchanged():
        dev = [row.texts for dataset in run.data.dev for row in dataset.split.pairs()]
    dev = [pair for pair in dev if len(pair[0].split()) <= LONGEST_TUNED] or dev
    count = min(len(dev), run.setup.smt_tuning.dev_pairs)
    dev = [dev[index * len(dev) // count] for index in range(count)]
    tables = _train(run, datasets, label)
    system = read_phrase_based(tables.folder, dataclasses.replace(run.setup.smt, style=training_style(run)))
    built, dev = TrainedSystem(label, system, [tables]), [pair for pair in dev if system.fits(pair[0])]
    if not dev:
        return built
    inputs = {"system": built.content, "dev": [x.content for x in run.data.dev], "tuning": run.setup.smt_tuning}
    best = run.store.step("weights", inputs, lambda folder: _tune(run, system, dev, label)).result
    _log.info(f"{label}: BLEU {best['bleu']:.1f} on the {len(dev):,} dev pairs that it is tuned on.")
    return built._replace(system=system.with_settings(weights=best["weights"]))


def _train(run: RunContext, datasets: Sequence[Dataset], label: str) -> Step:
    moses = dataclasses.replace(run.setup.moses, tokenise=True, truecase=True)

    def make(folder: Path) -> dict[str, Any]:
        started, files = time.monotonic(), [folder / f"{side}.txt" for side in SIDES]
        with run.progress(f"Training {label}", thot.PHASES, "phase") as advance:
            preprocessors = learn_preprocessors(run, datasets, moses)
            write_preprocessors(folder, preprocessors)
            pairs = _write_tokens(files, datasets, preprocessors, label)
            held_out = [preprocessors[1].prepare(row.texts[1]) for x in run.data.dev for row in x.split.pairs()]
            thot.train_tables(folder, files, [*map(thot.escape, held_out)], run.setup.smt.aligner, advance)
        for path in files:
            path.unlink()
        return {"pairs": pairs, "seconds": time.monotonic() - started}

    inputs = {
        "data": [[dataset.content for dataset in own] for own in (datasets, run.data.dev)],
        "languages": [run.setup.data.source_lang, run.setup.data.target_lang],
        "moses": moses,
        "aligner": run.setup.smt.aligner,
    }
    return run.store.step("phrases", inputs, make)


def _write_tokens(
    files: list[Path], datasets: Sequence[Dataset], preprocessors: list[MosesPreprocessor], label: str
) -> int:
    kept, dropped = 0, Counter[str]()
    with open(files[0], "w", encoding="ascii") as source, open(files[1], "w", encoding="ascii") as target:
        for row in (row for dataset in datasets for row in dataset.split.pairs(dropped)):
            lines = [
                thot.escape(preprocessor.prepare(text))
                for preprocessor, text in zip(preprocessors, row.texts, strict=True)
            ]
            if all(0 < len(line.split()) <= MAX_TOKENS for line in lines):
                print(lines[0], file=source)
                print(lines[1], file=target)
                kept += 1
            else:
                dropped[f"a side has over {MAX_TOKENS} tokens"] += 1
    reasons = "".join(f" Dropped {count:,} where {why}." for why, count in dropped.items())
    _log.info(f"{label}: {kept:,} pairs.{reasons or ' None dropped.'}")
    require(kept, f"No training pair has at most {MAX_TOKENS} tokens a side. Put one sentence on each line.")
    return kept


def _tune(run: RunContext, system: PhraseBased, dev: list[tuple[str, ...]], label: str) -> dict[str, Any]:
    """Returns the weights that MERT finds best on dev, their BLEU, and the BLEU of every pass."""
    bleu, most_passes = new_metrics(system.languages[1])["bleu"], run.setup.smt_tuning.rounds + 1
    passes = itertools.count(1)

    def decode(weights: Weights) -> Iterator[list[Entry]]:
        found = system.with_settings(weights=weights).search([source for source, _ in dev], LIST_LENGTH)
        with run.progress(f"Tuning {label}, pass {next(passes)} of up to {most_passes}", len(dev), "line") as advance:
            for done, ((source, reference), entries) in enumerate(zip(dev, found, strict=True), start=1):
                entries = entries or [thot.Entry(source, [0.0] * len(weights))]
                counts = {text: bleu.add(text, reference) for text in {text for text, _ in entries}}
                yield [(features, counts[text]) for text, features in entries]
                advance(done)

    tried = mert(decode, coordinate_ascent, system.settings.weights, most_passes, bleu)
    best = max(tried, key=tried.__getitem__)
    return {"weights": best, "bleu": tried[best], "rounds": [*tried.values()]}
