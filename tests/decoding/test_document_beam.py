import itertools

import jax
import numpy as np
import pytest

from jaxdocmt.data.batches import Batch, pad
from jaxdocmt.decoding.document_beam import Choice
from jaxdocmt.engine.requests import PathRequest
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.vocabulary.subwords import SEPARATOR
from tests.helpers import answers, bare_engine, model_settings, random_params


def random_document(rng, sentences):
    def candidates():
        tokens = [(*rng.integers(4, 7, rng.integers(1, 5)).tolist(), SEPARATOR) for _ in range(3)]
        return Choice(tokens, rng.normal(size=3), rng.uniform(0.5, 2))

    return [candidates() for _ in range(sentences)]


def every_total(score, params, document):
    """Reads each combination from its start, with no cache and no tree."""
    combinations = list(itertools.product(range(3), repeat=len(document)))
    texts = [[choice.tokens[pick] for choice, pick in zip(document, picks, strict=True)] for picks in combinations]
    scores = np.asarray(score(params, Batch(None, None, *pad([sum(text, ()) for text in texts], 27, 16))))
    totals = {}
    for picks, text, row in zip(combinations, texts, scores, strict=False):
        sentences = np.split(row, np.cumsum([*map(len, text)]))
        totals[picks] = sum(
            x.scores_N[n] + x.lm_weight * y.sum() for x, n, y in zip(document, picks, sentences, strict=False)
        )
    return totals


@pytest.mark.parametrize(
    "changes",
    [{}, {"local": True, "priors": True}, {"sentence_aware": False, "positions": "learned", "position_rows": 16}],
)
def test_a_wide_beam_finds_what_trying_every_combination_finds(changes):
    rng, settings = np.random.default_rng(0), model_settings(7, encoder_layers=0, **changes)
    score, params = jax.jit(TransformerDecoder(settings).score), random_params(settings)
    documents = [random_document(rng, sentences) for sentences in (3, 1, 2, 3, 3)]
    wide, narrow = (
        answers(bare_engine(settings, [params]), [PathRequest(x, size, 27) for x in documents]) for size in (9, 1)
    )
    for document, paths, (greedy, *_) in zip(documents, wide, narrow, strict=True):
        totals = every_total(score, params, document)
        assert {path.picks: path.total for path in paths} == pytest.approx(totals, abs=1e-4)
        assert totals[paths[0].picks] == max(totals.values())
        for stop in range(1, len(document) + 1):  # A beam of one takes the best next sentence each time.
            so_far = every_total(score, params, document[:stop])
            assert greedy.picks[:stop] == max((x for x in so_far if x[:-1] == greedy.picks[: stop - 1]), key=so_far.get)
