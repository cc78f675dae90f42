import pytest

from jaxdocmt.data.upsampling import Cues
from jaxdocmt.text.word_forms import with_variants

REGISTERS = Cues((), 1, (("ты", "тебя", "*ешь"), ("вы", "вас", "*ете"))).registers_of


@pytest.mark.parametrize(
    ("sentence", "other", "expected"),
    [
        ("Ты знаешь, где он?", "А вы не знаете дорогу!", "Вы знаете, где он?"),
        ("Я тебя видел, а ты нет.", "Вы что, я вас видела?", "Я вас видела, а вы нет."),
        ("Где Джулия?", "Куда ушла Джулиа", "Где Джулиа?"),
        ("Дом стоит у реки.", "Совсем другие слова", "Дом стоит у реки."),
        ("Ты и вы.", "Вы и ты.", "Ты и вы."),
        ("12, 13…", "", "12, 13…"),
    ],
)
def test_only_the_words_that_the_other_sentence_has_in_another_form_change(sentence, other, expected):
    assert with_variants(sentence, other, REGISTERS) == expected
