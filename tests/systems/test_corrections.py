from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.systems.corrections import editable, with_text
from jaxdocmt.text.markup.marks import Mark, Role, tag_mark

OPEN, CLOSE, BREAK, FIELD = tag_mark("<b>"), tag_mark("</b>"), tag_mark("<br/>"), Mark("PAGE", Role.WORD)
LINK, LINK_END = (Mark("", role, "a", needs_text=True) for role in (Role.OPEN, Role.CLOSE))
OLD = ["See the ", OPEN, "red lamp", CLOSE, " on page ", FIELD, "."]
WORDS = st.lists(st.sampled_from(["See", "the", "red", "lamp", " ", ".", "<b>"]), max_size=6).map("".join)


def test_formatting_stays_at_its_words():
    new = with_text(OLD, "Find the red bulb on sheet ◆.")
    assert new == ["Find the ", OPEN, "red bulb", CLOSE, " on sheet ", FIELD, "."]
    assert with_text(OLD, editable(OLD)) == OLD


def test_a_link_and_a_line_break_go_where_their_signs_are():
    old = ["Read ", LINK, "this", LINK_END, BREAK, "now"]
    assert editable(old) == "Read ⟦this⟧↵now"
    assert with_text(old, "First ⟦the guide⟧ $↵Go") == ["First ", LINK, "the guide", LINK_END, " $", BREAK, "Go"]


@given(WORDS, WORDS)
def test_any_correction_is_kept_and_no_mark_is_lost(before, after):
    new = with_text(OLD, f"{before}◆{after}")
    assert ([x for x in new if isinstance(x, Mark)], editable(new)) == ([OPEN, CLOSE, FIELD], f"{before}◆{after}")


def test_a_sign_that_is_text_takes_no_field():
    assert with_text(["Press ◆. See ", FIELD], "Push ◆. See ◆") == ["Push ◆. See ", FIELD]
