import itertools

import numpy as np
import pytest

from jaxdocmt.data import packing, variations
from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.examples import Examples, Tokeniser, write_examples
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.data.variations import Regularization, VariedExamples
from jaxdocmt.training.history import History
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR, VocabularySettings, train_vocabulary
from tests.helpers import pairs, small_vocabulary

BOTH_WAYS = Template(EOS, SEPARATOR, (901, 902), (903,)), Template(EOS, SEPARATOR, (904,), (905, 906))


def test_a_vocabulary_knows_whether_it_is_a_unigram_model():
    bpe = train_vocabulary([text for pair in pairs(50) for text in pair], VocabularySettings(size=400, algorithm="bpe"))
    assert (small_vocabulary().is_unigram, bpe.is_unigram) == (True, False)


def examples_of(batches):
    return [
        (tuple(source[source_numbers == number].tolist()), tuple(target[target_numbers == number].tolist()))
        for batch in batches
        for source, source_numbers, target, target_numbers in zip(*batch[:4], strict=True)
        for number in range(1, source_numbers.max() + 1)
    ]


def stored(corpus, frames):
    tokenisers = [Tokeniser(small_vocabulary(), frame) for frame in frames]
    write_examples(
        corpus, [find_split(corpus / "train", "en", "de")], tokenisers, ContextScheme(max_sentences=2), False
    )
    return Examples.open(corpus)


def texts(examples):
    def sentences(side):
        return [
            [x for x in side if x >= 900],
            *map(small_vocabulary().decode, OWN_TEMPLATE.split(x for x in side if x < 900)),
        ]

    return sorted([*map(sentences, example)] for example in examples)


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(packing, "EXAMPLES_A_SLICE", 25)
    monkeypatch.setattr(variations, "TOKENS_A_GROUP", 0)
    monkeypatch.setattr(variations, "BATCHES_A_GROUP", 1)


def sampled(plain):
    return VariedExamples(plain, Regularization(nbest=16), [small_vocabulary()] * 2)


def until_epoch(epoch, course, share=None):
    return list(
        itertools.takewhile(lambda x: x[1].epoch < epoch, packing.batches(course, 256, 3, packing.Cursor(), share))
    )


@pytest.mark.parametrize("frames", [[OWN_TEMPLATE] * 2, BOTH_WAYS])
def test_each_epoch_has_the_same_text_in_other_subwords_and_resumes_anywhere(corpus, small_groups, frames):
    plain = stored(corpus, frames)
    run = until_epoch(2, sampled(plain))
    epochs = [examples_of(batch for batch, cursor in run if cursor.epoch == epoch) for epoch in (0, 1)]
    assert texts(epochs[0]) == texts(epochs[1]) == texts(examples_of(packing.one_pass(plain, 256)))
    assert not set(epochs[0]) & set(epochs[1])
    assert {cursor.group for _, cursor in run} > {0}
    for (_, cursor), (following, after) in itertools.pairwise(run[:15]):
        batch, resumed = next(packing.batches(sampled(plain), 256, 3, cursor))
        assert (examples_of([batch]), resumed) == (examples_of([following]), after)


def test_a_cursor_without_a_group_skips_as_many_batches_of_its_slice(corpus, small_groups):
    course = sampled(stored(corpus, [OWN_TEMPLATE] * 2))
    cursors = [cursor for _, cursor in until_epoch(1, course) if cursor.slice == 0]
    history = History.from_json({"cursor": [0, 0, len(cursors) - 1], "train": [], "dev": []})  # As 0.1.0 stored it.
    assert next(packing.batches(course, 256, 3, history.cursor))[1] == cursors[-1]
    assert cursors[-1].group > 0


def test_the_shares_of_several_processes_add_up_to_the_batches_of_one(corpus, small_groups):
    course = sampled(stored(corpus, [OWN_TEMPLATE] * 2))
    shares = [lambda rows, own=own: np.arange(rows) % 2 == own for own in (0, 1)]
    runs = [np.concatenate([np.ravel(x[:4]) for x, _ in until_epoch(1, course, share=own)]) for own in (None, *shares)]
    assert (runs[0] == runs[1] + runs[2]).all()
    assert all(run.any() for run in runs)


def test_both_directions_have_each_example_with_their_own_openings(corpus):
    plain = examples_of(packing.one_pass(stored(corpus, [OWN_TEMPLATE] * 2), 256))
    found = examples_of(packing.one_pass(VariedExamples(stored(corpus, BOTH_WAYS)), 256))
    expected = [each for x, y in plain for each in [((901, 902, *x), (904, *y)), ((905, 906, *y), (903, *x))]]
    assert sorted(found) == sorted(expected)
