import pytest

from jaxdocmt.text.capitals import in_sentence_case, to_capitals


@pytest.mark.parametrize(
    "read",
    [
        "US troops leave",
        "Made in the USA for US schools",
        "WHO report",
        "Ask the IT department",
        "REST API",
        "Send a PDF or an MP3 to the U.N.",
        "Who are you?",
        "People who smoke",
        "Contact us today",
        "Come with us",
        "It is cold",
        "It never works",
        "Rest in peace",
        "Why am I here?",
    ],
)
def test_acronyms_stay_in_capitals_and_words_do_not(read):
    assert in_sentence_case(read.upper(), "en").text == read


def test_a_word_that_the_vocabulary_knows_best_in_capitals_is_an_acronym():
    costs = {"OSCE": 1, "osce": 3, "Osce": 2, "TALKS": 3}
    assert in_sentence_case("OSCE TALKS", "en", lambda word: costs.get(word, 1))[:2] == ("OSCE talks", {"OSCE"})


def test_acronyms_alone_are_no_words():
    assert not in_sentence_case("HTML, REST", "en").has_words


@pytest.mark.parametrize(
    ("language", "text", "capitals"),
    [("tr", "Ilık bir gün", "ILIK BİR GÜN"), ("el", "Καλή μέρα", "ΚΑΛΗ ΜΕΡΑ"), ("de", "Ein Fuß", "EIN FUSS")],
)
def test_capitals_follow_their_language(language, text, capitals):
    assert to_capitals(text, language) == capitals
    assert language != "tr" or in_sentence_case(capitals, language).text == text
