"""Glossaries in systems with random weights, and with a model whose translations are written down here."""

import dataclasses
import logging

import pytest

from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.window_model import WindowModel
from tests.helpers import alignment_of, replace_search, untrained_reranker, untrained_system

LINKS = {"lamp": "Lampe", "lamps": "Lampen", "door": "Tür", "shade": "Lampenschirm", "Create": "Erstellen"}
# The model prefers the earlier of a source's translations, and can write no other.
TRANSLATIONS = {
    "I see the lamp.": ["Ich sehe die Lampe.", "Ich sehe die Leuchter.", "Ich sehe den Leuchter."],
    "I see the Leuchter.": ["Ich sehe den Leuchter."],
    "I see the lamps.": ["Ich sehe die Lampen.", "Ich sehe die Leuchter."],
    "A lamp, a door.": ["Eine Lampe, eine Tür.", "Ein Leuchter, eine Tür.", "Ein Leuchter, ein Tor."],
    "A Leuchter, a door.": ["Ein Leuchter, eine Tür."],
    "A lamp, a Tor.": ["Ein Leuchter, ein Tor."],
    "The lamp has 12 bulbs.": ["Die Lampe hat 12 Birnen.", "Die Leuchte hat 21 Birnen."],
    "Create a lamp.": ["Erstellen Sie eine Lampe.", "Legen Sie eine Lampe an.", "Anlegen Sie eine Lampe."],
    "Use X now.": ["Nimm jetzt X."],
    "Lamp:": ["Lampe:"],
}


@pytest.fixture
def prompts(monkeypatch, untrained):
    decode, encode = untrained.target_vocabulary.decode, untrained.target_vocabulary.encode

    def score(source, text):
        ranks = [at for at, x in enumerate(TRANSLATIONS.get(decode(source), ())) if x.startswith(text)]
        return -float(min(ranks, default=50 + len(text)))

    def search(prompt):
        known, begun = TRANSLATIONS.get(decode(prompt.sources[-1]), ()), decode(prompt.begun)
        return [[encode(next((x for x in known if x.startswith(begun)), f"{begun} ..."))]]

    async def align_words(_, source, target, *ids):
        return alignment_of(source, target, **LINKS)

    async def score_openings(_, source, openings):
        return [score(source, decode(x)) for x in openings]

    async def score_windows(_, windows):
        return [[score(sources[-1], decode(targets[-1]))] for sources, targets in windows]

    for name, method in {"align_words": align_words, "score_openings": score_openings, "score": score_windows}.items():
        monkeypatch.setattr(WindowModel, name, method)
    return replace_search(monkeypatch, search)


@pytest.fixture
def system(prompts):
    own = untrained_system(1).with_search(guard=True)
    return dataclasses.replace(own, settings=dataclasses.replace(own.settings, max_sentence_tokens=99))


@pytest.mark.parametrize(
    ("source", "glossary", "expected"),
    [
        ("I see the lamp.", {"lamp": "Leuchter"}, "Ich sehe den Leuchter."),
        ("I SEE THE LAMP.", {"lamp": "Leuchter"}, "ICH SEHE DEN LEUCHTER."),
        ("I see the lamps.", {"lamp": "Leuchter"}, "Ich sehe die Leuchter."),
        ("A lamp, a door.", {"door": "Tor", "lamp": "Leuchter"}, "Ein Leuchter, ein Tor."),
        ("The lamp has 12 bulbs.", {"lamp": "Leuchte"}, "Die Leuchte hat 12 Birnen."),
        ("Create a lamp.", {"create": "anlegen"}, "Legen Sie eine Lampe an."),
        ("Lamp:", {"lamp": "Leuchter"}, "Leuchter:"),
    ],
)
def test_a_term_takes_the_place_of_the_models_word(system, source, glossary, expected):
    assert system.translate([[source]], glossary=glossary) == [[expected]]


@pytest.mark.parametrize(
    ("source", "glossary"),
    [
        ("I see the lamps.", {"lamp": "Lampe"}),
        ("I see the lamps.", [("lamp", "Leuchter"), ("lamp", "Lampe")]),
        ("Use {lamp} now.", {"lamp": "Leuchter", "X": "Twitter"}),
    ],
)
def test_a_draft_that_needs_no_term_is_searched_once(system, prompts, source, glossary):
    assert system.translate([[source]], glossary=glossary) == system.translate([[source]])
    assert len(prompts) == 2


def test_a_term_that_cannot_be_placed_gets_a_warning(system, monkeypatch, caplog):
    monkeypatch.setattr("jaxdocmt.systems.term_placing.places_of", lambda *_: [])
    with caplog.at_level(logging.WARNING, "jaxdocmt"):
        assert system.translate([["I see the lamps."]], glossary={"lamp": "Leuchter"}) == [["Ich sehe die Lampen."]]
        system.translate([["Lamp:"]], glossary={"lamp": "Leuchter"})  # A label takes another way.
    assert caplog.messages == ["On line 1, the translation lacks a term of the glossary."] * 2


@pytest.mark.parametrize(
    "make",
    [
        untrained_system,
        lambda: untrained_system(stepwise=True).with_search(context_sentences=1),
        lambda: untrained_system(focused=True),
        untrained_reranker,
        lambda: RepairSystem(draft=untrained_system(1), repairer=untrained_system()),
    ],
)
def test_any_weights_give_the_terms(make, write):
    glossary = write("terms.tsv", "dog\tKöter\nTom\tTom\n")
    ((first, second),) = make().translate([["Tom sees a dog.", "Two dogs run."]], glossary=glossary)
    assert "Tom" in first
    assert "köter" in first.lower()
    assert "köter" in second.lower()
