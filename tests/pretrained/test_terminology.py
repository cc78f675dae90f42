"""Terms with t5-small, whose German shows whether the rest of a sentence follows a term."""

import re

import pytest

import jaxdocmt

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("optimised")]

GLOSSARY = {
    "lamp": "Leuchter",
    "order": "Auftrag",
    "Windows": "Windows",
    "Rocket Garden": "Rocket Garden",
    "editor": "Änderungswerkzeug",
    "create": "anlegen",
    "settings": "Vorgaben",
    "button": "Taste",
    "cable": "cable",
}
CASES = {
    "The lamp is old.": r"Der Leuchter ist alt\.",
    "We have received three orders.": r"Wir haben drei Aufträge \w+\.",
    "The children love Rocket Garden.": r"Die Kinder lieben .*Rocket Garden\.",
    "Open the <b>editor</b> with {key}.": r"Öffnen Sie .*<b>Änderungswerkzeug</b> mit \{key\}\.",
    "Create a folder.": r"Legen Sie einen Ordner an\.",
    "Call <code>lamp</code> first.": r"(?!.*Leuchter).*<code>lamp</code>.*",
    "🎉 Dvořák has placed an order.": r"🎉 Dvořák hat einen Auftrag \w+\.",
    "YOUR ORDER IS READY": r"IHR AUFTRAG [^a-z]+",
    "Settings": "Vorgaben",
    "Press the red button twice.": r"Drücken Sie .*die rote Taste.*",
    "The cable is old.": r".* [cC]able .*",
}


@pytest.fixture(scope="module")
def system(model_folder):
    return jaxdocmt.load(model_folder("google-t5/t5-small"), source_lang="en", target_lang="de")


def test_a_sentence_follows_its_terms(system):
    found = system.translate([[source] for source in CASES], glossary=GLOSSARY)
    assert [
        text for (text,), pattern in zip(found, CASES.values(), strict=True) if not re.fullmatch(pattern, text)
    ] == []


def test_a_pronoun_and_a_form_of_address_go_with_a_term(system):
    document = ["I bought a lamp.", "It is very old.", "Can you send me your order?"]
    _, pronoun, address = system.translate([document], glossary=GLOSSARY, formality="informal")[0]
    assert pronoun == "Er ist sehr alt."
    assert re.fullmatch(r"Kannst du .*deinen Auftrag \w+\?", address)


@pytest.mark.parametrize(
    ("document", "last"),
    [
        (["Mr Baker is our manager.", "Mr Baker lives in Reading.", "I like the baker."], "Ich mag den Bäcker."),
        (["The bank lends money.", "I opened an account at the bank.", "We sat on the bank of the river."], "am Ufer"),
        (["It contains a cable and a cartridge.", "Take the cartridge out and shake it."], "schütteln Sie sie."),
    ],
)
def test_context_leaves_a_right_draft_alone(system, document, last):
    assert last in system.translate([document])[0][-1]
