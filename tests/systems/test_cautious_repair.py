import pytest

from jaxdocmt.systems.cautious_repair import changes, word_for_word
from jaxdocmt.systems.window_model import WindowModel
from tests.helpers import replace_search

DRAFT, REWRITTEN, MENDED = "Es ist rot.", "Sie ist ganz rot.", "Sie ist rot."


def test_only_changes_of_one_word_for_another_are_taken_over():
    assert word_for_word(DRAFT, REWRITTEN) == MENDED
    assert [changes(DRAFT, x) for x in (DRAFT, MENDED, REWRITTEN)] == [0, 1, 2]


@pytest.mark.parametrize(("cost", "expected"), [(0.1, REWRITTEN), (1.0, MENDED), (4.0, DRAFT)])
def test_a_change_must_gain_its_cost_from_context(untrained, monkeypatch, cost, expected):
    async def score(model, windows):
        """Context gains 3 nats for the pronoun, and half a nat for the other word."""
        gains = {DRAFT: 0.0, MENDED: 3.0, REWRITTEN: 3.5}
        return [[gains[vocabulary.decode(own[-1])] * (len(own) > 1)] * len(own) for _, own in windows]

    vocabulary = untrained.target_vocabulary
    replace_search(monkeypatch, lambda _: [[vocabulary.encode(REWRITTEN)]])
    monkeypatch.setattr(WindowModel, "score", score)
    repairer = untrained.with_search(edit_cost=cost, guard=False)
    assert repairer.translate([["Die Lampe.", DRAFT]]) == [["Die Lampe.", expected]]
