"""A sentence that stays untranslated must not take the rest of its document with it."""

import dataclasses

import pytest

from jaxdocmt.metrics.similarity import untranslated
from tests.helpers import replace_search, untrained_system

STUBBORN = "Mirrored gold furniture."
GERMAN = {
    "We bought another lamp.": "Wir kauften eine Lampe.",
    "It stands by the window.": "Es steht am Fenster.",
    "The room looks larger.": "Das Zimmer wirkt weit.",
    "Thank you.": "Danke.",
}
FIRST, SECOND, THIRD, SHORT = GERMAN


@pytest.fixture
def requests(monkeypatch):
    """The model copies STUBBORN, and whatever follows a copy in its window. Only context gives it *Sie*."""

    def written(request):
        sources, targets = ([*map(vocabulary.decode, side)] for side in (request.sources, request.known))
        for source in sources[len(targets) :][: request.wanted]:
            text = source if set(targets) & set(sources) else GERMAN.get(source, source)
            targets.append(text.replace("Es ", "Sie ") if GERMAN[FIRST] in targets else text)
        return [*map(vocabulary.encode, targets[len(request.known) :])]

    vocabulary = untrained_system().target_vocabulary
    return replace_search(monkeypatch, lambda prompt: [written(prompt)])


def system(context=1, stepwise=True, **changes):
    plain = untrained_system(max_sentences=2 if stepwise else 4, stepwise=stepwise)
    settings = dataclasses.replace(plain.settings, max_sentence_tokens=64, length_ratio=0.5, **changes)
    return dataclasses.replace(plain, settings=settings).with_search(context_sentences=context)


@pytest.mark.parametrize(("context", "stepwise"), [(1, True), (0, False), (2, False)])
def test_the_sentences_after_a_copy_are_translated(requests, context, stepwise):
    rest = [SHORT, FIRST, THIRD, FIRST, THIRD]
    assert system(context, stepwise).translate([[STUBBORN, *rest]]) == [[STUBBORN, *map(GERMAN.get, rest)]]


def test_text_in_capitals_is_guarded_too(requests):
    assert system().translate([[STUBBORN.upper(), THIRD.upper()]]) == [[STUBBORN.upper(), GERMAN[THIRD].upper()]]


def test_a_second_copy_does_not_replace_the_first(requests, monkeypatch):
    monkeypatch.setitem(GERMAN, THIRD, "The room looks larger!")
    assert system().translate([[STUBBORN, THIRD]]) == [[STUBBORN, THIRD]]


def test_a_sliding_window_has_its_context_back_one_sentence_later(requests):
    assert system().translate([[STUBBORN, FIRST, SECOND]]) == [[STUBBORN, GERMAN[FIRST], "Sie steht am Fenster."]]


@pytest.mark.parametrize("document", [[FIRST, SECOND, THIRD], [FIRST, "Ada King Lovelace."], [STUBBORN]])
def test_translations_names_and_lone_sentences_are_searched_once(requests, document):
    system().translate([document])
    assert len(requests) == len(document)


def test_a_repairer_and_a_sample_may_copy(requests):
    for each in (system(source_lang="de"), system().with_search(temperature=1.0)):
        assert each.translate([[STUBBORN, FIRST]]) == [[STUBBORN, FIRST]]


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("I don't know.", "I don't know.", True),
        ("At the door, mirrored units hold glassware.", "At the door, mirror units hold glassware.", True),
        ("我们买了一盏灯。", "我们买了一盏灯。", True),
        ("Is it international?", "Ist sie international?", False),
        ("Visit www.example.com/help/now", "Besuchen Sie www.example.com/help/now", False),
        ("Hope!", "Hope!", False),
        ("Weimar, Jena, Gotha and Erfurt", "Weimar, Jena, Gotha und Erfurt", False),
        ("12:30", "12:30", False),
    ],
)
def test_a_copy_is_told_from_names_and_shared_words(source, target, verdict):
    assert untranslated(source, target) is verdict
