from jaxdocmt.vocabulary.unknown_tokens import filled, gaps, with_source_words


def lacks(text):
    return any(letter in "ÄÖœ‚ë" for letter in text)


def test_a_word_of_the_source_shows_the_character():
    assert with_source_words("No\ufffdl und \ufffdl", "Noël and oil") == "Noël und \ufffdl"


def test_each_letter_that_could_stand_there_is_read_in_a_form_that_the_model_has():
    (gap,) = gaps("Das \ufffdl ist sehr teuer.", "de", lacks)
    assert gap == (4, {"Ä": "Das äl ist", "Ö": "Das öl ist"})
    (gap,) = gaps("Ma s\ufffdur", "fr", lacks)
    assert gap.readings == {"œ": "Ma soeur", "ë": "Ma seur"}


def test_an_unknown_token_without_a_character_is_left_out():
    assert [gap.readings for gap in gaps("a \ufffd b", "ja", lacks)] == [{}]
    assert filled("\ufffdl \ufffd ja", {0: "Ö"}) == "Öl ja"
