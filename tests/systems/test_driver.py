"""The driver's speculation against going through each document in order, and one system on many threads."""

import itertools
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.systems import revising
from jaxdocmt.systems.driver import Order, Windowing, drive
from jaxdocmt.systems.sentence import Sentence, Translation
from jaxdocmt.text.documents import Row, batched
from jaxdocmt.vocabulary.unknown_characters import Replacements
from tests.helpers import pairs


def translated(rows, scheme, order, block, states, revisers=lambda _: ()):
    """With a model whose translation is one of so many states, and follows from its source and its context."""

    async def process(window):
        context = [sentence.target.text for sentence in window.context]
        return [Translation(str(zlib.crc32(repr((x.source, context)).encode()) % states)) for x in window.new]

    def to_sentences(row):
        return [Sentence(row.texts[0], [5], Replacements())]

    lines = drive(batched(rows, block), Windowing(scheme, 2, 1.0), to_sentences, process, order, revisers)
    return [line.target.text for line in lines]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("order", "stepwise"), [(Order.FROM_DRAFTS, True), (Order.FROM_NOTHING, False)])
def test_speculation_gives_what_going_in_order_gives(seed, order, stepwise):
    draw, scheme = random.Random(seed), ContextScheme(max_sentences=3 if stepwise else 4, stepwise=stepwise)
    rows = [Row((str(at),), draw.random() < 0.02) for at in range(200)]
    states, block = draw.choice([2, 1000]), draw.choice([1, 7, 90, 1000])
    assert translated(rows, scheme, order, block, states) == translated(rows, scheme, Order.IN_TURN, 1000, states)


def numbering(_):
    """Makes a reviser that adds to each draft which passage of its document it is in, and that passage's length."""
    numbers = itertools.count()

    async def revise(lines):
        number = next(numbers)
        for (sentence,) in (line.sentences for line in lines):
            sentence.translation = Translation(f"{sentence.draft.text} {number} {len(lines)}")

    return [revise]


@pytest.mark.parametrize("block", [1, 4, 100])
def test_revisers_get_the_same_passages_however_the_input_is_cut(monkeypatch, block):
    monkeypatch.setattr(revising, "PASSAGE_LINES", 3)
    rows = [Row((str(at),), at == 8) for at in range(10)]
    arguments = rows, ContextScheme(max_sentences=3, stepwise=True), Order.IN_TURN, block, 1000
    added = [" 0 3", " 0 3", " 0 3", " 1 3", " 1 3", " 1 3", " 2 2", " 2 2", " 0 2", " 0 2"]
    assert translated(*arguments, numbering) == [x + y for x, y in zip(translated(*arguments), added, strict=True)]


def test_eight_threads_get_what_each_would_get_alone(untrained):
    def work(number):
        system = untrained.with_search(context_sentences=number % 2)
        document = [english for english, _ in pairs(1 + number, number)]
        translations = system.translate([document])
        return translations, pytest.approx(system.score([document], translations)[0], abs=1e-3)

    alone = [*map(work, range(8))]
    with ThreadPoolExecutor(8) as threads:
        assert [(texts, scores.expected) for texts, scores in threads.map(work, range(8))] == alone


def test_a_repeated_sentence_is_searched_once(untrained, monkeypatch):
    system, searched, submit = untrained.with_search(guard=False, revise=False), [], untrained.engine.submit
    documents = [["We are here."], ["We are here."], ["You are there."]]
    expected = [system.translate([document])[0] for document in documents]
    monkeypatch.setattr(system.engine, "submit", lambda *own: searched.extend(own[0]) or submit(*own))
    assert (system.translate(documents), len(searched)) == (expected, 2)
