import pytest

from jaxdocmt.text.negation import negations


@pytest.mark.parametrize(
    ("language", "sentence", "opposites"),
    [
        ("en", "I can’t go, and she won't stay.", ["I can go, and she won't stay.", "I can’t go, and she will stay."]),
        ("en", "No, thanks.", ["Yes, thanks."]),
        ("en-GB", "Nobody knows the note.", ["Somebody knows the note."]),
        ("en", "It is a no-go area for nomads.", []),
        ("de", "Wir haben keine Zeit.", ["Wir haben eine Zeit."]),
        ("de", "Das geht nicht.", ["Das geht."]),
        ("fr", "Il n'est pas là.", ["Il est là."]),
        ("es", "No veo nada.", ["Veo algo."]),
        ("it", "Non vedo nessuna nave.", ["Vedo una nave."]),
        ("pt", "Ela não veio.", ["Ela veio."]),
        ("ro", "Ea nu vine.", ["Ea vine."]),
        ("nl", "Ik zie niemand.", ["Ik zie iemand."]),
        ("pl", "Nie wiem.", ["Wiem."]),
        ("cs", "Dnes nepřijde pes nebo kočka.", ["Dnes přijde pes nebo kočka."]),
        ("ru", "Я никогда не спал.", ["Я спал."]),
        ("fi", "En tiedä.", []),
    ],
)
def test_a_sentence_without_each_of_its_negations(language, sentence, opposites):
    assert [negation.opposite for negation in negations(sentence, language)] == opposites
