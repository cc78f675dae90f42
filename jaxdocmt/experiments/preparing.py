"""The steps before training: vocabularies, and examples as arrays."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.examples import SIDES, Encoder, Statistics, write_examples
from jaxdocmt.errors import require
from jaxdocmt.experiments.datasets import Dataset
from jaxdocmt.experiments.store import Step, digest_of
from jaxdocmt.experiments.workshop import Workshop
from jaxdocmt.text.vocabulary import Vocabulary, train_vocabulary
from jaxdocmt.text.vocabulary_files import read_vocabulary, write_vocabulary

_log = logging.getLogger(__name__)


def learn_vocabularies(shop: Workshop) -> list[Encoder]:
    settings, datasets = shop.setup.vocabulary, shop.data.train

    def learn(sides: slice) -> Vocabulary:
        sentences = (text for dataset in datasets for row in dataset.split.pairs() for text in row.texts[sides])
        first = list(itertools.islice(sentences, 1))
        require(first, f"{datasets[0].split.source} and its other side hold no pairs to train on.")
        return train_vocabulary(itertools.chain(first, sentences), settings)

    def make(folder: Path) -> None:
        _log.info("Learning the vocabulary.")
        learnt = [learn(slice(2))] * 2 if settings.joint else [learn(slice(0, 1)), learn(slice(1, 2))]
        for side, vocabulary in zip(SIDES, learnt, strict=True):
            write_vocabulary(folder, side, vocabulary)

    inputs = {"settings": settings, "data": [dataset.content for dataset in datasets]}
    folder = shop.store.step("vocabulary", inputs, make).folder
    return [Encoder(read_vocabulary(folder, side)) for side in SIDES]


def encode_examples(
    shop: Workshop, label: str, datasets: Sequence[Dataset], encoders: Sequence[Encoder], scheme: ContextScheme
) -> Step:
    """The step's result is the examples' `Statistics`."""
    pseudo_documents = shop.setup.data.pseudo_documents and scheme.max_sentences > 1

    def make(folder: Path) -> Statistics:
        splits = [dataset.split for dataset in datasets]
        statistics = write_examples(folder, splits, encoders, scheme, pseudo_documents)
        dropped = "".join(f" Dropped {count:,} where {why}." for why, count in statistics.dropped.items())
        _log.info(f"{label}: {statistics.examples:,} examples.{dropped or ' None dropped.'}")
        lacking = f"{statistics.lacking:,} of {statistics.pairs:,} pairs have a character that the vocabulary lacks"
        require(2 * statistics.lacking <= statistics.pairs, f"{label}: {lacking}.\nStart from a model for this script.")
        if statistics.lacking:
            _log.warning(f"{label}: {lacking}. The model cannot learn to write those.")
        return statistics

    inputs = {
        "data": [dataset.content for dataset in datasets],
        "encoders": [[digest_of(vocabulary.files.values()), frame] for vocabulary, frame in encoders],
        "scheme": scheme,
        "pseudo_documents": pseudo_documents,
    }
    return shop.store.step("examples", inputs, make)
