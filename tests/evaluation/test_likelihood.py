import math

import pytest

from jaxdocmt.evaluation.likelihood import cxmi, perplexity
from jaxdocmt.text.documents import Row
from tests.helpers import untrained_lm

ROWS = [Row(("a", "Wir sind."), True), Row(("b", "Ich."), False), Row(("c", "Du."), True)]


def subwords(model):
    return sum(len(model.target_vocabulary.encode(row.texts[1])) + 1 for row in ROWS)


def test_cxmi_is_the_gain_of_each_sentence_from_its_own_document(untrained):
    (_, after), (alone,) = untrained.score([["a", "b"], ["b"]], [["Wir sind.", "Ich."], ["Ich."]])
    assert cxmi(untrained, ROWS) == pytest.approx((after - alone) / subwords(untrained), abs=1e-5)
    assert cxmi(untrained, ROWS, context=0) == 0


def test_a_model_that_knows_nothing_has_the_perplexity_of_its_vocabulary():
    model = untrained_lm()
    model.members[0] = model.members[0] | {"target_embedding": 0 * model.members[0]["target_embedding"]}
    size, found = len(model.target_vocabulary), perplexity(model, ROWS)
    assert found["perplexity"] == pytest.approx(size, rel=1e-4)
    assert math.log(found["word_perplexity"], size) == pytest.approx(subwords(model) / 7, rel=1e-4)
