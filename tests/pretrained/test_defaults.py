"""t5-small with default settings. A stand-in model that copies its source would hide most of these faults."""

import logging
import re

import pytest

import jaxdocmt
from jaxdocmt.evaluation.hallucination import Checker

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("optimised")]

# Each source, and a pattern that any good translation fits.
CASES = {
    "The disk is %d%% full.": r"Die .* %d%% .*\.",
    "We wrote to %s %d days ago.": r"Wir .*%s.* %d Tage.*",
    "The counter {id} was sold by {seller} on {day}.": r"Der Zähler \{id\} .*\{seller\}.*\{day\}.*",
    "Your photos are in pictures/winter/snow.jpg.": r"Ihre .* pictures/winter/snow\.jpg\.",
    'Press <span translate="no">Open</span> to start.': r'Drücken .*<span translate="no">Open</span>.*',
    "US ARMY": r"US[- ]ARMEE",
    "PLEASE CLOSE THE WINDOW.": r"[^a-z]*FENSTER[^a-z]*",
    "You <b>must</b> lock the gate.": r"Sie <b>müssen</b> [\w ]+\.",
    "She has <i>bought</i> the <b>old house</b> today.": r"Sie hat .*das <b>alte Haus</b>.* <i>gekauft</i>\.",
    "The dog saw the <b>dog</b> next door.": r"Der Hund .* <b>Hund</b> .*",
    "Put &lt;title&gt; in the field.": r"\w+ .*&lt;title&gt; .*Feld.*\.",
    "The ticket costs 12&nbsp;euros.": r".* 12&nbsp;Euro\.",
    "City\tCountry": "Stadt\tLand",
    "{n, plural, one {One house} other {# houses}}": r"\{n, plural, one \{Ein Haus\} other \{# Häuser\}\}",
    "&Help": "&Hilfe",
    "Good morning everyone :sunny: #monday #work": r"Guten Morgen.* :sunny: #monday #work",
    "Austria buys oil from Egypt.": r"Österreich .*Öl .*Ägypten\.",
    "The tower is 90 feet high.": r".* 90 Fuß .*",
    "We counted 5,300,007 birds.": r".* 5[. ,]300[. ,]007 .*",
    "Der Hut war fast so alt wie das Kind.": r"Der Hut war fast so alt wie das Kind\.",
    "The staff.": r"(Das Personal|Die Mitarbeiter)\.",
    "The flat has 60 m².": r".* 60 m²\.",
}


@pytest.fixture(scope="module")
def system(model_folder):
    return jaxdocmt.load(model_folder("google-t5/t5-small"), source_lang="en", target_lang="de")


@pytest.fixture(scope="module")
def translations(system):
    return dict(zip(CASES, system.translate([[*CASES]])[0], strict=True))


@pytest.mark.parametrize("source", CASES)
def test_a_translation_keeps_what_is_not_language_and_its_meaning(translations, source):
    assert re.fullmatch(CASES[source], translations[source])


def test_without_the_guard_the_search_has_its_way_but_writes_no_unknown_character(system):
    (found,) = system.with_search(guard=False).translate([["The staff.", "The oil is old."]])
    assert "freundlich" in found[0]
    assert found[1] == "Das Öl ist alt."


@pytest.mark.parametrize("backward", [False, True])
def test_check_names_a_changed_name_or_negation_and_a_missing_clause(system, backward):
    english = "The mayor of Bremen did not sign the contract, because the price was too high."
    german = "Der Bürgermeister von Bremen hat den Vertrag nicht unterschrieben, weil der Preis zu hoch war."
    source, target = (german, english) if backward else (english, german)
    wrong = [target.replace("Bremen", "Kassel"), re.sub(" (nicht|not)", "", target), re.sub(",.*", ".", target)]
    (findings,) = Checker(system, backward).check([[source] * 4], [[target, *wrong]])
    assert [[x.label for x in own.reasons] for own in findings] == [[], ["name"], ["negation"], ["omission"]]


def test_a_line_that_cannot_be_mended_is_named(system, caplog):
    with caplog.at_level(logging.WARNING, "jaxdocmt"):
        system.translate([["Hello.", "Il neige depuis hier soir et nous restons chez nous."]])
    assert caplog.messages == ["On line 2, the model did not translate the text."]


def test_a_primer_without_a_full_stop_leaves_no_comma(system):
    window = system.with_search(context_sentences=1)
    (found,) = window.translate([["Your order is ready."]], primer=[("Good morning", "Guten Morgen")])
    assert found[0].startswith("Ihr")


@pytest.mark.parametrize("context", [0, 1], ids=["by choosing", "in a window"])
def test_context_carries_a_gender_down_a_document_whatever_the_drafts_say(system, context):
    document = ["Where is the lamp?", "It is on the table.", *["It is old.", "It is green."] * 4]
    (found,) = system.with_search(context_sentences=context).translate([document])
    assert [line.split()[0] for line in found[1:]] == ["Sie"] * 9


def test_only_a_pronoun_that_refers_back_changes(system):
    document = ["Where is the key?", "I have lost it.", "The door is open.", "It is raining."]
    assert system.translate([document])[0][1::2] == ["Ich habe ihn verloren.", "Es regnet."]


def test_french_adjectives_follow_their_pronoun(model_folder):
    system = jaxdocmt.load(model_folder("google-t5/t5-small"), source_lang="en", target_lang="fr")
    assert system.translate([["I bought a car.", "It is green and beautiful."]])[0][1] == "Elle est verte et belle."


def test_an_informal_translation_has_informal_verbs_and_keeps_its_third_persons(system):
    expected = {
        "Are you tired?": "Bist du müde?",
        "They have your book.": "Sie haben dein Buch.",
        "You can register here.": "Du kannst dich hier anmelden.",
        "Don't forget to call us.": "Vergiss nicht, uns anzurufen.",
    }
    assert system.translate([[*expected]], formality="informal") == [[*expected.values()]]
