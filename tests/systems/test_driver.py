"""The driver's speculation against going through each document in order, and one system on many threads."""

import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.systems.driver import Order, Windowing, drive
from jaxdocmt.systems.sentence import Sentence, Translation
from jaxdocmt.text.documents import Row, batched
from jaxdocmt.vocabulary.unknown_characters import Replacements
from tests.helpers import pairs


def translated(rows, scheme, order, block, states):
    """With a model whose translation is one of so many states, and follows from its source and its context."""

    async def process(window):
        context = [sentence.target.text for sentence in window.context]
        return [Translation(str(zlib.crc32(repr((x.source, context)).encode()) % states)) for x in window.new]

    def to_sentences(row):
        return [Sentence(row.texts[0], [5], Replacements())]

    lines = drive(batched(rows, block), Windowing(scheme, 2, 1.0), to_sentences, process, order)
    return [line.target.text for line in lines]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("order", "stepwise"), [(Order.FROM_DRAFTS, True), (Order.FROM_NOTHING, False)])
def test_speculation_gives_what_going_in_order_gives(seed, order, stepwise):
    draw, scheme = random.Random(seed), ContextScheme(max_sentences=3 if stepwise else 4, stepwise=stepwise)
    rows = [Row((str(at),), draw.random() < 0.02, aside=draw.random() < 0.05) for at in range(200)]
    states, block = draw.choice([2, 1000]), draw.choice([1, 7, 90, 1000])
    assert translated(rows, scheme, order, block, states) == translated(rows, scheme, Order.IN_TURN, 1000, states)


def test_eight_threads_get_what_each_would_get_alone(untrained):
    def work(number):
        system = untrained.with_search(context_sentences=number % 2)
        document = [english for english, _ in pairs(1 + number, number)]
        translations = system.translate([document])
        return translations, pytest.approx(system.score([document], translations)[0], abs=1e-3)

    alone = [*map(work, range(8))]
    with ThreadPoolExecutor(8) as threads:
        assert [(texts, scores.expected) for texts, scores in threads.map(work, range(8))] == alone
