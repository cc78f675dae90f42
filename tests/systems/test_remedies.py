"""Source-contrastive decoding and minimum Bayes risk, against their plain formulas."""

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.engine.coroutines import run
from jaxdocmt.engine.requests import ScoreRequest
from jaxdocmt.metrics.distractors import outlasting
from jaxdocmt.metrics.mbr import agreement
from jaxdocmt.systems.window_model import Prompt
from tests.helpers import answers, untrained_system

SOURCE = ["We are here.", "I am not."]


def mean_chrf(texts):
    return [
        np.mean([sacrebleu.sentence_chrf(text, [other]).score for other in texts[:at] + texts[at + 1 :]])
        for at, text in enumerate(texts)
    ]


@given(st.lists(st.text("ab c", max_size=12), min_size=2, max_size=5))
def test_agreement_is_the_mean_of_sacrebleus_chrf(texts):
    assert agreement(texts) == pytest.approx(mean_chrf(texts))


def test_mbr_keeps_the_sample_that_agrees_best_whatever_its_neighbours():
    system = untrained_system(1).with_search(mbr_samples=5, temperature=2.0)
    samples = run(system.model.search(Prompt([system.source_vocabulary.encode(SOURCE[0])])))
    texts = [system.target_vocabulary.decode(ids) for (ids,) in samples]
    assert len(texts) == 5
    assert mean_chrf(texts)[0] == pytest.approx(max(mean_chrf(texts)))
    assert (
        system.translate([SOURCE[::-1]])[0][1] == system.translate([SOURCE[:1]])[0][0] == texts[0].replace("\ufffd", "")
    )


def test_contrastive_search_scores_each_token_by_the_difference_of_two_probabilities():
    system = untrained_system(1).with_search(source_contrast=0.7)
    source = system.source_vocabulary.encode(SOURCE[0])
    (((tokens, score), *_),) = answers(system.engine, [system.model._request(Prompt([source]), 1)])

    sources = source, outlasting(source, system.source_vocabulary.encode)
    pairs = [((*ids, tokens[-1]), tuple(tokens)) for ids in sources]
    own, other = np.exp(*answers(system.engine, [ScoreRequest(pairs)]))
    assert score == pytest.approx(np.log(np.maximum(own - 0.7 * other, 1e-6 * own)).sum(), rel=1e-4)


@given(st.lists(st.integers(0, 99), max_size=300))
def test_the_contrast_is_whole_sentences_that_outlast_the_source(source):
    words = outlasting(source, str.split)
    ends = [0] + [at for at, word in enumerate(words, 1) if word.endswith(".")]
    assert ends[-1] == len(words) >= 2 * len(source)
    assert ends[-2] < max(1, 2 * len(source))


def test_a_contrast_is_no_longer_than_a_window():
    system = untrained_system()
    sources = [[5] * 70, [6] * 30]
    contrast = system.model._distractor(sources)
    assert len(contrast) == pytest.approx(system.settings.context.max_tokens, abs=2)


@pytest.mark.parametrize("options", [{"source_contrast": 0.99}, {"mbr_samples": 3, "source_contrast": 0.7}])
def test_a_document_still_gets_a_line_for_each_line(options):
    system = untrained_system(2, focused="mbr_samples" in options).with_search(**options)
    assert all(system.translate([SOURCE * 2])[0])
