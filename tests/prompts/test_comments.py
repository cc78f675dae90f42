import pytest

from jaxdocmt.prompts.comments import is_announcement, without_comments


@pytest.mark.parametrize(
    "answer",
    [
        "Here is the translation: Guten Tag.",
        'Sure! The German translation is: "Guten Tag."',
        "**German:** Guten Tag.",
        "Hier ist die Übersetzung: „Guten Tag.“",
        "Guten Tag. (Note: this is formal.)",
        "Guten Tag. (literally good day)",
        "Guten Tag. Note: Hallo works too.",
    ],
)
def test_what_is_said_around_a_translation_goes(answer):
    assert without_comments("Good day.", answer, "German") == "Guten Tag."


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("Here is the translation: none.", "Hier ist die Übersetzung: keine."),
        ("The translation is due at half past ten.", "Die Übersetzung ist um 10:30 fällig."),
        ("He said it was late.", "Er sagte: Es ist spät."),
        ("Call us (informal).", "Ruf an (informal)."),
        ('"Good day."', "„Guten Tag.“"),
        ("The WHO agrees.", "Die Weltgesundheitsorganisation stimmt zu (WHO)."),
        ("Yes or no", '"Ja" oder "Nein"'),
        ('The translator said, "It is late."', "Der Übersetzer sagte: „Es ist spät.“"),
        ("The transfer fee is 5 euros.", "Комиссия за перевод: 5 евро."),
        ("Das brauchen Sie – Mehl und Eier.", "Here is what you need: flour and eggs."),
        ("Send the deed, translated if need be.", "Senden Sie die Urkunde (gegebenenfalls übersetzt)."),
        ("‘Go away.’", "„Geh weg.“"),
        ("— Привет.", '"Hello."'),
    ],
)
def test_what_belongs_to_a_translation_stays(source, answer):
    assert without_comments(source, answer, "German") == answer


def test_an_announcement_is_told_from_a_translation_that_ends_in_a_colon():
    assert is_announcement("We meet at 10:30.", "Here is the translation:")
    assert not is_announcement("Dear Mr Smith,", "Estimado señor Smith:")
    assert not is_announcement("The translation follows.", "Die Übersetzung folgt:")
