"""The steps before training: vocabularies, and examples as arrays."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.conversations import write_conversations
from jaxdocmt.data.examples import SIDES, Examples, Statistics, Tokeniser, write_examples
from jaxdocmt.data.upsampling import Cues
from jaxdocmt.errors import require
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.store import Step, digest_of
from jaxdocmt.prompts.chat import Chat
from jaxdocmt.text.documents import Row
from jaxdocmt.text.moses import MosesPreprocessor, MosesSettings
from jaxdocmt.vocabulary.storage import read_vocabulary, write_vocabulary
from jaxdocmt.vocabulary.subwords import OwnVocabulary, PreparedVocabulary, train_vocabulary

_log = logging.getLogger(__name__)


def learn_vocabularies(run: RunContext, part: Model) -> list[Tokeniser]:
    """Returns tokenisers for the source and the target, learnt from the true pairs of the model's corpus."""
    setup, datasets = run.setup, run.parallel(part.corpus)
    settings = setup.vocabulary_of(part)

    def make(folder: Path) -> None:
        _log.info("Learning the vocabulary.")
        preprocessors = learn_preprocessors(run, datasets, setup.moses) if setup.moses else []

        def learn(sides: list[int]) -> bytes:
            texts = ((side, row.texts[side]) for row in _rows(datasets) for side in sides)
            sentences = (preprocessors[side].prepare(text) if preprocessors else text for side, text in texts)
            vocabulary = train_vocabulary(sentences, settings, len(sides))
            name = "joint" if settings.joint else SIDES[sides[0]]
            _log.info(f"The {name} vocabulary has {len(vocabulary):,} pieces, of at most {settings.size:,}.")
            return vocabulary.files["spm"]

        for side, pieces in enumerate([learn([0, 1])] * 2 if settings.joint else [learn([0]), learn([1])]):
            vocabulary = PreparedVocabulary(pieces, preprocessors[side]) if preprocessors else OwnVocabulary(pieces)
            write_vocabulary(folder, SIDES[side], vocabulary)

    moses = [setup.moses, setup.data.source_lang, setup.data.target_lang] if setup.moses else None
    inputs = {"settings": settings, "moses": moses, "data": [dataset.content for dataset in datasets]}
    folder = run.store.step("vocabulary", inputs, make).folder
    return [Tokeniser(read_vocabulary(folder, side)) for side in SIDES]


def learn_preprocessors(
    run: RunContext, datasets: Sequence[Dataset], settings: MosesSettings
) -> list[MosesPreprocessor]:
    return [
        MosesPreprocessor.learn(language, settings, (row.texts[side] for row in _rows(datasets)))
        for side, language in enumerate((run.setup.data.source_lang, run.setup.data.target_lang))
    ]


def _rows(datasets: Sequence[Dataset]) -> Iterator[Row]:
    rows = (row for dataset in datasets for row in dataset.split.pairs())
    first = list(itertools.islice(rows, 1))
    require(first, f"{datasets[0].split.source} and its other side hold no pairs to train on.")
    return itertools.chain(first, rows)


def encode_examples(
    run: RunContext,
    label: str,
    datasets: Sequence[Dataset],
    tokenisers: Sequence[Tokeniser],
    scheme: ContextScheme,
    cues: Cues | None = None,
) -> Step:
    """Returns the step that holds the datasets as token arrays. Its result is their `Statistics`."""
    pseudo_documents = run.setup.data.pseudo_documents and scheme.max_sentences > 1

    def make(folder: Path) -> Statistics:
        splits = [dataset.split for dataset in datasets]
        statistics = write_examples(folder, splits, tokenisers, scheme, pseudo_documents, cues)
        dropped = "".join(f" Dropped {count:,} where {why}." for why, count in statistics.dropped.items())
        _log.info(f"{label}: {statistics.examples:,} examples.{dropped or ' None dropped.'}")
        if cues:
            report = _log.info if statistics.cued else _log.warning
            report(f"{label}: {statistics.cued:,} windows are repeated for augment.cue_words or augment.registers.")
        lacking = f"{statistics.lacking:,} of {statistics.pairs:,} pairs have a character that the vocabulary lacks"
        require(2 * statistics.lacking <= statistics.pairs, f"{label}: {lacking}.\nStart from a model for this script.")
        if statistics.lacking:
            _log.warning(f"{label}: {lacking}. The model cannot learn to write those.")
        return statistics

    inputs = {
        "data": [dataset.content for dataset in datasets],
        "encoders": [[digest_of(vocabulary.files.values()), frame] for vocabulary, frame in tokenisers],
        "scheme": scheme,
        "pseudo_documents": pseudo_documents,
        "cues": cues,
    }
    return run.store.step("examples", inputs, make)


def as_conversations(run: RunContext, examples: Step, chat: Chat) -> Step:
    """Returns the step that holds the same examples as a prompted model reads them."""

    def make(folder: Path) -> None:
        write_conversations(folder, Examples.open(examples.folder), chat)

    vocabulary = digest_of(chat.vocabulary.files.values())
    inputs = {
        "examples": examples.content,
        "prompting": chat.prompting,
        "languages": chat.languages,
        "vocabulary": vocabulary,
    }
    return run.store.step("examples", inputs, make)
