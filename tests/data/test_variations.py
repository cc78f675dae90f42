import itertools
import math
from collections import Counter

import numpy as np
import pytest
import sentencepiece

from jaxdocmt.data import packing
from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.examples import Examples, Tokeniser, write_examples
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.data.variations import Regularization, VariedExamples
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR, OwnVocabulary, VocabularySettings, train_vocabulary
from tests.helpers import pairs, small_vocabulary


def every_segmentation(text, scores):
    if not text:
        yield ()
    for cut in range(1, len(text) + 1):
        if text[:cut] in scores:
            yield from ((text[:cut], *rest) for rest in every_segmentation(text[cut:], scores))


@pytest.mark.parametrize(("alpha", "nbest"), [(0.1, 64), (0.5, 5)])
def test_segmentations_are_drawn_among_the_best_in_proportion_to_a_power_of_their_probability(alpha, nbest):
    vocabulary, text, draws = small_vocabulary(), "Niemand ist heute hier. Wir sind nicht hungrig.", 20_000
    model = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.files["spm"])
    scores = {model.id_to_piece(index): model.get_score(index) for index in range(260, len(model))}
    totals = {x: sum(map(scores.get, x)) for x in every_segmentation("▁" + text.replace(" ", "▁"), scores)}
    weights = {x: math.exp(alpha * totals[x]) for x in sorted(totals, key=totals.get)[-nbest:]}
    assert len(totals) > nbest

    drawn = Regularization(alpha=alpha, nbest=nbest).draw(
        vocabulary, [vocabulary.encode(text)] * draws, np.random.default_rng(0)
    )
    counts = Counter(tuple(model.id_to_piece(ids)) for ids in drawn)
    assert len(counts) == nbest
    assert min(totals[x] for x in counts) >= min(totals[x] for x in weights) - 1e-4
    for segmentation, count in counts.items():
        share = math.exp(alpha * totals[segmentation]) / sum(weights.values())
        assert count / draws == pytest.approx(share, abs=4 * math.sqrt(share / draws))


def test_segmenting_a_long_line_prints_nothing_where_another_process_trained_the_vocabulary(capfd):
    files = small_vocabulary().files
    sentencepiece.set_min_log_level(0)  # Training raises it.
    vocabulary = OwnVocabulary(files["spm"])
    assert len(vocabulary.segmentations(vocabulary.encode("Niemand ist heute hier. " * 20), 512)) == 512
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("text", ["Wir sind hier.", "Wir  sind\there 🙂 <sep> </s>", "Wir▁sind hier.", "", "Dvořák\0"])
def test_any_segmentation_gives_the_text_back(text):
    vocabulary = small_vocabulary()
    drawn = Regularization().draw(vocabulary, [vocabulary.encode(text)] * 50, np.random.default_rng(0))
    assert set(map(vocabulary.decode, drawn)) == {text}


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


def test_each_epoch_has_the_same_text_in_other_subwords_and_resumes_anywhere(corpus):
    plain = stored(corpus, [OWN_TEMPLATE] * 2)
    course = VariedExamples(plain, Regularization(), [small_vocabulary()] * 2)
    run = list(itertools.takewhile(lambda x: x[1].epoch < 2, packing.batches(course, 256, 3, packing.Cursor())))
    epochs = [examples_of(batch for batch, cursor in run if cursor.epoch == epoch) for epoch in (0, 1)]

    def texts(examples):
        return sorted([[*map(small_vocabulary().decode, OWN_TEMPLATE.split(side))] for side in x] for x in examples)

    assert texts(epochs[0]) == texts(epochs[1]) == texts(examples_of(packing.one_pass(plain, 256)))
    assert not set(epochs[0]) & set(epochs[1])
    for (_, cursor), (following, _) in itertools.pairwise(run):
        assert examples_of([next(packing.batches(course, 256, 3, cursor))[0]]) == examples_of([following])


def test_both_directions_have_each_example_with_their_own_openings(corpus):
    plain = examples_of(packing.one_pass(stored(corpus, [OWN_TEMPLATE] * 2), 256))
    frames = Template(EOS, SEPARATOR, (901, 902), (903,)), Template(EOS, SEPARATOR, (904,), (905, 906))
    found = examples_of(packing.one_pass(VariedExamples(stored(corpus, frames)), 256))
    expected = [each for x, y in plain for each in [((901, 902, *x), (904, *y)), ((905, 906, *y), (903, *x))]]
    assert sorted(found) == sorted(expected)
