import math
import random
from collections import Counter

import numpy as np
import pytest
import sentencepiece
from hypothesis import example, given
from hypothesis import strategies as st

from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.vocabulary import sampling
from jaxdocmt.vocabulary.lattice import Pieces
from jaxdocmt.vocabulary.subwords import SEPARATOR
from tests.helpers import pairs, small_vocabulary


class Chances:
    """In place of a generator. With an alpha of 0, even chances draw each of the best segmentations in order."""

    def __init__(self, counts):
        self.values = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])

    def random(self, _):
        return self.values


def draw(sentences, nbest, alpha, rng, pieces=None):
    ids = np.array([token for sentence in sentences for token in (*sentence, SEPARATOR)])
    drawn = sampling.draw_segmentations(pieces or small_vocabulary().unigram_pieces, ids, SEPARATOR, nbest, alpha, rng)
    return [*map(tuple, OWN_TEMPLATE.split(drawn.tolist()))]


def every_segmentation(text, pieces):
    ids, ending_at = {piece: index for index, piece in enumerate(pieces)}, [[()]]
    for stop in range(1, len(text) + 1):
        starts = [start for start in range(stop) if text[start:stop] in ids]
        ending_at.append([(*before, ids[text[start:stop]]) for start in starts for before in ending_at[start]])
    return ending_at[-1]


def assert_lists_are_the_best(lists, scores, nbest, pieces=None):
    """`lists` has each sentence's best segmentations. Those of equal score may stand for each other."""
    sentences = [best[-1] for best in lists for _ in best]
    drawn = iter(draw(sentences, nbest, 0, Chances(map(len, lists)), pieces))
    for best in lists:
        own = [next(drawn) for _ in best]
        found, expected = ([sum(scores[token] for token in ids) for ids in each] for each in (own, best))
        assert len(set(own)) == len(best)
        assert found == pytest.approx(expected, abs=2e-3)
        yield own


@pytest.fixture
def model():
    return sentencepiece.SentencePieceProcessor(model_proto=small_vocabulary().files["spm"])


@pytest.mark.parametrize("nbest", [1, 2, 64, 512])
def test_the_candidates_are_sentencepieces_n_best(model, nbest):
    texts = [text for pair in pairs(6) for text in pair]
    texts += ["Wir", "hier  hier\thier 🙂 Dvořák", " ".join(texts[:6]), "".join("".join(texts[:4]).split())]
    lists = [model.nbest_encode_as_ids(text, nbest) if nbest > 1 else [model.encode(text)] for text in texts]
    found = assert_lists_are_the_best(lists, model.get_score([*range(len(model))]), nbest)
    assert [{*map(small_vocabulary().decode, own)} for own in found] == [{text} for text in texts]


@pytest.mark.parametrize("seed", range(20))
def test_the_candidates_are_those_of_brute_force_where_pieces_overlap_and_scores_tie(seed):
    rng = random.Random(seed)
    longer = sorted({"".join(rng.choices("ab▁", k=rng.randint(2, 5))) for _ in range(rng.randint(3, 60))})
    texts = [None] * 4 + ["a", "b", "▁", "cc", "ac", *longer]  # A lone c is no piece, so some prefixes have no path.
    scores, nbest = [-rng.randint(1, 6) for _ in texts], rng.choice([3, 8, 64])
    sentences = ["".join(rng.choices(texts[4:9], [4, 4, 2, 1, 1], k=rng.randint(0, 11))) for _ in range(20)]
    every = [sorted(every_segmentation(x, texts), key=lambda ids: -sum(scores[y] for y in ids)) for x in sentences]
    found = assert_lists_are_the_best([x[:nbest] for x in every], scores, nbest, Pieces(texts, scores))
    assert all(set(own) <= set(possible) for own, possible in zip(found, every, strict=True))


@pytest.mark.parametrize(("alpha", "nbest"), [(0.1, 64), (0.5, 5)])
def test_segmentations_are_drawn_among_the_best_in_proportion_to_a_power_of_their_probability(model, alpha, nbest):
    text, draws = "Niemand ist heute hier. Wir sind hungrig.", 5000
    every = every_segmentation("▁" + text.replace(" ", "▁"), model.id_to_piece([*range(len(model))]))
    scores = model.get_score([*range(len(model))])
    weights = {ids: math.exp(alpha * sum(scores[token] for token in ids)) for ids in every}
    total = sum(sorted(weights.values())[-nbest:])
    counts = Counter(draw([model.encode(text)] * draws, nbest, alpha, np.random.default_rng(0)))
    assert len(counts) == nbest < len(weights)
    for ids, count in counts.items():
        share = weights[ids] / total
        assert count / draws == pytest.approx(share, abs=4 * math.sqrt(share / draws))


@given(st.text("Wir sndhe.▁🙂\0"))
@example("Wir  sind\there <sep> </s> <0x41>")
def test_any_segmentation_gives_the_text_back(text):
    drawn = draw([small_vocabulary().encode(text)] * 8, 8, 0, np.random.default_rng(0))
    assert [*map(small_vocabulary().decode, drawn)] == [text] * 8


def test_a_draw_does_not_depend_on_which_sentences_share_a_lattice(monkeypatch):
    sentences = [small_vocabulary().encode(text) for pair in pairs(20) for text in pair]
    together = draw(sentences, 64, 0.1, np.random.default_rng(0))
    monkeypatch.setattr(sampling, "_TOKENS_TIMES_RANKS", 64 * 30)
    assert draw(sentences, 64, 0.1, np.random.default_rng(0)) == together != [*map(tuple, sentences)]
