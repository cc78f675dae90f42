import itertools

import numpy as np
import pytest
import sacrebleu

from jaxdocmt.experiments.tuning import search_weights
from jaxdocmt.text.documents import Alternative
from jaxdocmt.text.metrics import new_tallies
from tests.helpers import pairs, untrained_reranker


@pytest.mark.parametrize(("lm_sentences", "per_token"), [(1, True), (2, False)])
def test_the_weights_come_to_trust_the_one_model_that_knows_the_reference(lm_sentences, per_token):
    system, bleu = untrained_reranker(lm_sentences, per_token=per_token, nbest=4), new_tallies("de")["bleu"]
    (sources, references), wrong = zip(*pairs(12), strict=True), [text for _, text in pairs(12, seed=1)]
    lists = [
        (x, [Alternative(z, -8.0), Alternative(y, -1.0)]) for x, y, z in zip(sources, references, wrong, strict=True)
    ]
    gathered = system.gather(lists)
    counts = [np.array([bleu.add(text, y) for text in x.texts]) for x, y in zip(gathered, references, strict=True)]
    windows, counts = ([x[at : at + lm_sentences] for at in range(0, 12, lm_sentences)] for x in (gathered, counts))

    def true_bleu(weights):
        picks = itertools.chain(*(best.picks for (best,) in system.read(windows, weights, keep=1)))
        return sacrebleu.corpus_bleu(
            [x.texts[pick] for x, pick in zip(gathered, picks, strict=True)], [references]
        ).score

    best = search_weights(system, windows, counts, bleu)
    assert true_bleu((1, 1, 1, 1 - per_token)) < best["bleu"] == pytest.approx(true_bleu(best["weights"]))
    assert best["bleu"] == pytest.approx(100)
