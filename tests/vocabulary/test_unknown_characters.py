import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.vocabulary.subwords import Vocabulary
from jaxdocmt.vocabulary.unknown_characters import carry


class Narrow(Vocabulary):
    """ASCII and á, a character an id."""

    unknown, texts = 0, None

    def __len__(self):
        return 256

    def encode(self, text):
        return [ord(character) if character in string.printable + "á" else 0 for character in text]

    def decode(self, ids):
        return "".join(map(chr, ids))


@pytest.mark.parametrize(
    ("source", "read", "written", "expected"),
    [
        ("Dvořák came.", "Dvorák came.", "Es kam Dvorák.", "Es kam Dvořák."),
        ("Dvořák came.", "Dvorák came.", "Dvorak kam.", "Dvořák kam."),
        ("👍🏽 Good 👨‍👩‍👧", "Good", "Gut", "👍🏽 Gut 👨‍👩‍👧"),
        ("I ❤️ cats 🐈🐈 a lot", "I # cats # a lot", "Ich # Katzen # sehr", "Ich ❤️ Katzen 🐈🐈 sehr"),
        ("Room #1 ✓ is free", "Room #1 * is free", "Raum #1 * ist frei", "Raum #1 ✓ ist frei"),
        ("Dvořák's music", "Dvorák's music", "Dvoráks Musik", "Dvořáks Musik"),
        ("¥500 is the price.", "#500 is the price.", "Der Preis ist #500.", "Der Preis ist ¥500."),
    ],
)
def test_what_the_vocabulary_lacks_comes_back(source, read, written, expected):
    carried = carry(source, Narrow())
    assert carried.text == read
    assert carried.restore(written) == (expected, True)


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("Dvořák came.", "Er kam.", "Er kam."),
        ("Äthiopien ist hier.", "Ethiopie est ici.", "Ethiopie est ici."),
        ("It takes ≈15 days.", "Es dauert 15 Tage.", "Es dauert ≈15 Tage."),
        ("A 🎻 plays", "Es spielt", "Es spielt 🎻"),
        ("One 🏆 here", "Die # 1 # hier", "Die 🏆 1 # hier"),
    ],
)
def test_what_does_not_find_its_place_is_reported(source, written, expected):
    assert carry(source, Narrow()).restore(written) == (expected, False)


@given(st.text("ab Dřá😀→#.Ж中", max_size=20).map(str.strip))
def test_a_model_that_copies_gives_any_text_back(text):
    carried = carry(text, Narrow())
    assert not Narrow().lacks(carried.text)
    assert carried.restore(carried.text) == (text, True)


def test_punctuation_that_the_vocabulary_lacks_gets_its_plain_form():
    carried = carry("“We’re here – look…”", Narrow())
    assert carried.text == '"We\'re here - look..."'
    assert carried.restore("„Da sind wir“") == ("„Da sind wir“", True)
