from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.systems.corrections import SIGN, editable, with_text
from jaxdocmt.text.markup.marks import Mark, Role

OPEN, CLOSE, FIELD = Mark("<b>", Role.OPEN, "b"), Mark("</b>", Role.CLOSE, "b"), Mark("PAGE", Role.WORD)
OLD = ["See the ", OPEN, "red lamp", CLOSE, " on page ", FIELD, "."]


def test_tags_stay_at_their_words_and_a_field_goes_where_its_sign_is():
    new = with_text(OLD, f"Page {SIGN} has the red bulb on it.")
    assert new == ["Page ", FIELD, " has the ", OPEN, "red bulb", CLOSE, " on it."]
    assert with_text(OLD, editable(OLD)) == OLD


WORDS = st.lists(st.sampled_from(["See", "the", "red", "lamp", " ", ".", "<b>"]), max_size=6).map("".join)


@given(WORDS, WORDS)
def test_any_correction_is_kept_and_no_mark_is_lost(before, after):
    new = with_text(OLD, before + SIGN + after)
    assert [x for x in new if x in (OPEN, CLOSE)] == [OPEN, CLOSE]
    assert (new.count(FIELD), editable(new)) == (1, before + SIGN + after)


def test_a_sign_that_is_text_takes_no_field():
    assert with_text([f"Press {SIGN}. See ", FIELD], f"Push {SIGN}. See {SIGN}") == [f"Push {SIGN}. See ", FIELD]
