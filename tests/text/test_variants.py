"""The variants that each language's file gives, on sentences whose right form is known."""

import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.text.dialogue import Speakers, are_quoted
from jaxdocmt.text.variants.address import Addressing
from jaxdocmt.text.variants.pronouns import next_choice
from jaxdocmt.text.variants.tables import FOLDER_VARIABLE, variants_of
from jaxdocmt.text.variants.words import with_endings_of


def from_english(language):
    return variants_of("en"), variants_of(language)


@pytest.mark.parametrize(
    ("language", "source", "draft", "variant"),
    [
        ("de", "It’s old.", "Es ist alt.", "Sie ist alt."),
        ("de", "IT IS OLD.", "ES IST ALT.", "ER IST ALT."),
        ("de", "Can you see it?", "Können Sie es sehen?", "Können Sie ihn sehen?"),
        ("de", "She has it.", "Sie hat es.", "Sie hat ihn."),
        ("de", "It helps.", "Das hilft.", "Er hilft."),
        ("de", "I like its colour.", "Ich mag seine Farbe.", "Ich mag ihre Farbe."),
        ("fr", "They are old.", "Ils sont vieux.", "Elles sont vieux."),
        ("fr-CA", "It is old.", "C’est vieux.", "Elle est vieux."),
        ("fr", "I put it in the box.", "Je le mets dans la boîte.", "Je la mets dans la boîte."),
        ("es", "It is broken.", "Está roto.", "Está rota."),
        ("es", "I want to buy it.", "Quiero comprarlo.", "Quiero comprarla."),
        ("it", "It is broken.", "È rotto.", "È rotta."),
        ("pt", "It fell.", "Ele caiu.", "Ela caiu."),
        ("rus_Cyrl", "I see it.", "Я вижу его.", "Я вижу её."),
    ],
)
def test_a_pronoun_has_its_other_genders_as_variants(language, source, draft, variant):
    first, *others = (x.text for x in next_choice(source, draft, 0, from_english(language)).variants)
    assert (first, variant in others, draft in others) == (draft, True, False)


@pytest.mark.parametrize(
    ("language", "source", "draft"),
    [
        ("de", "The girl laughs because she can.", "Das Mädchen lacht, weil es kann."),
        ("de", "The girl in IT says so.", "Das Mädchen aus der IT sagt es."),
        ("de", "It is raining.", "Es regnet."),
        ("de", "It's hard to say.", "Es ist schwer zu sagen."),
        ("de", "It looks like we won.", "Es sieht so aus, als hätten wir gewonnen."),
        ("de", "There is no reason for it.", "Es gibt keinen Grund dafür."),
        ("de", "He paid for it.", "Er hat dafür bezahlt."),
        ("de", "You paid for it.", "Sie haben dafür bezahlt."),
        ("de", "The house is worth it all.", "Das Haus lohnt sich."),
        ("fr", "It must be done.", "Il faut agir."),
        ("nl", "It is old.", "Het is oud."),
    ],
)
def test_a_word_that_refers_to_no_earlier_thing_has_no_variants(language, source, draft):
    assert next_choice(source, draft, 0, from_english(language)) is None


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["Elle est verte et belle."], "Elle est verte et belle."),
        (["Elle est verte et jolie.", "Elle est verte et belle!"], "Elle est verte et belle."),
        (["Elle a une jolie couleur."], None),
    ],
)
def test_only_endings_are_taken_from_a_second_search(others, expected):
    assert with_endings_of("Elle est vert et beau.", others) == expected


@pytest.mark.parametrize(
    ("language", "source", "target", "form"),
    [
        ("de", "You are late.", "Sie sind spät.", "formal"),
        ("de", "They are late.", "Sie sind spät.", None),
        ("de", "She loves you.", "Sie liebt dich.", "informal"),
        ("de", "You know them.", "Sie kennen sie.", "formal"),
        ("de", "Her car is here.", "Ihr Auto ist hier.", None),
        ("de", "You saw Cirque du Soleil.", "Sie sahen den Cirque du Soleil.", "formal"),
        ("de", "You are late, children.", "Ihr seid spät, Kinder.", None),
        ("fr", "Sanchez won.", "Sanchez a gagné.", None),
        ("de", "Wait.", "Warten Sie.", "formal"),
        ("de", "WAIT.", "WARTEN SIE.", "formal"),
        ("de", "THEY WAIT.", "SIE WARTEN.", None),
        ("fr", "Wait here.", "Attendez ici.", "formal"),
        ("fr", "I have an appointment.", "J'ai un rendez-vous chez lui.", None),
        ("fr", "The tone is warm.", "Le ton est chaleureux.", None),
        ("fr", "I love you.", "Je t’aime.", "informal"),
        ("fr", "You guys are late.", "Vous êtes en retard.", None),
        ("es", "His car is here.", "Su coche está aquí.", None),
        ("es", "Your car is here.", "Su coche está aquí.", "formal"),
        ("it", "She is here.", "Lei è qui.", None),
        ("de", "These help you.", "Sie helfen dir.", "informal"),
        ("de", "You may keep your key.", "Sie dürfen deinen Schlüssel behalten.", None),
        ("fr", "Watch the tone of your voice.", "Surveillez le ton de votre voix.", "formal"),
        ("fr", "Then he fell silent.", "Puis il s'est tu.", None),
        ("fr", "I have a date.", "J'ai rendez-vous.", None),
        ("es", "You can ask Anna for the number.", "Le puedes pedir a Anna su número.", "informal"),
        ("it", "You should ask Anna about the mother.", "Chiedi ad Anna di sua madre.", None),
        ("ru", "It is on the site.", "Это на сайте.", None),
    ],
)
def test_a_form_of_address_is_told_from_a_third_person(language, source, target, form):
    assert Addressing(source, from_english(language), target).form(target) == form


@pytest.mark.parametrize(
    ("language", "formal", "informal"),
    [
        ("de", "Haben Sie Zeit?", "Hast du Zeit?"),
        ("de", "Sie arbeiten viel.", "Du arbeitest viel."),
        ("de", "Gut, wenn Sie das Geld ausgeben.", "Gut, wenn du das Geld ausgibst."),
        ("de", "Ich danke Ihnen.", "Ich danke dir."),
        ("de", "WIR SEHEN SIE.", "WIR SEHEN DICH."),
        ("fr", "Je vous aime.", "Je t'aime."),
        ("fr", "Vous ne le comprenez pas.", "Tu ne le comprends pas."),
        ("es", "Usted habla bien.", "Tú hablas bien."),
        ("it", "Lei parla bene.", "Tu parli bene."),
        ("pt", "Você tem razão.", "Tu tens razão."),
        ("ru", "Вы это знаете.", "Ты это знаешь."),
    ],
)
def test_each_form_of_address_is_among_the_variants_of_the_other(language, formal, informal):
    addressing = Addressing("you", from_english(language))
    for text, form, expected in ((formal, "informal", informal), (informal, "formal", formal)):
        found = addressing.rewritings(text, form)
        assert expected in [x.text for x in found.as_other + found.with_verb]


@pytest.mark.parametrize(
    ("language", "formal", "informal"),
    [
        ("de", "Bitte lesen Sie das.", "Bitte lies das."),
        ("fr", "Lavez-vous !", "Lave-toi !"),
        ("ru", "Читайте.", "Читай."),
    ],
)
def test_an_imperative_is_made_informal(language, formal, informal):
    found = Addressing("Do so.", from_english(language)).rewritings(formal, "informal")
    assert informal in [x.text for x in found.with_verb]


def test_a_ban_spares_what_the_source_needs():
    assert {"Sie", "sie", "ihnen"} <= set(Addressing("Do you sing?", from_english("de")).banned("formal"))
    assert {"sie", "ihnen"}.isdisjoint(Addressing("Do you know them?", from_english("de")).banned("formal"))


def test_a_user_adds_a_language_as_an_editor_saves_it(write, monkeypatch):
    path = write("nl.toml", '\ufeff[address]\r\nformal = ["u"]\r\ninformal = ["jij"]\r\n'.encode())
    monkeypatch.setenv(FOLDER_VARIABLE, str(path.parent))
    assert Addressing("You.", from_english("nl-BE")).form("U bent er.") == "formal"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[address", "line 1|end of document"),
        ("[adress]", "adress"),
        ('[address]\nformal = ["u"]', "informal"),
        ('[address]\nformal = ["u"]\ninformal = ["je"]\npairs = ["u je"]', r"pairs\[0\]"),
        ('set_phrases = ["(het"]', r"\(het"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(write, monkeypatch, text, named):
    monkeypatch.setenv(FOLDER_VARIABLE, str(write("nl.toml", text).parent))
    with pytest.raises(UserError, match=rf"nl\.toml .*({named})"):
        variants_of("nl")


@pytest.mark.parametrize(
    ("lines", "several"),
    [
        (["Anna: Are you in?", "Dr. Roth: Yes.", "And you?"], True),
        (["[10:02] agent: Hello.", "[10:03] customer: Hi."], True),
        (["<anna> Are you in?", "<bo> Yes."], True),
        (["Note: Save your work.", "Note: Close it."], False),
        (["Note: Save.", "Tip: Close.", *["Click it."] * 5], False),
    ],
)
def test_a_chat_is_known_by_its_labels(lines, several):
    speakers = Speakers()
    for line in lines:
        speakers.add([line])
    assert speakers.are_several == several


def test_speech_is_quoted_and_a_title_is_not():
    line = 'He said, "Come in. Are you cold?" Open "Your files" now.'
    sentences = ['He said, "Come in.', 'Are you cold?"', 'Open "Your files" now.']
    assert are_quoted(sentences, line) == [True, True, False]
