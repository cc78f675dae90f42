"""Draws the passages to rate."""

import logging
import random
from collections.abc import Iterable, Iterator, Sequence

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.campaign import REFERENCE, Passage
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.files.lines import clean
from jaxdocmt.systems.system import System
from jaxdocmt.text.documents import Row, batched, group
from jaxdocmt.text.styles import Style, restyler, style_of

_log = logging.getLogger(__name__)


def passages_of_rows(name: str, rows: Iterable[Row], systems: Sequence[str], sentences: int) -> Iterator[Passage]:
    """Cuts each document into passages of so many sentences. A row is a source and each system's translation."""
    numbered = (row._replace(texts=(str(number), *map(clean, row.texts))) for number, row in enumerate(rows, start=1))
    for document in group(numbered):
        for chunk in batched((row.texts for row in document if row.texts[1]), sentences):
            numbers, source, *translations = map(list, zip(*chunk, strict=True))
            yield Passage(name, f"line {numbers[0]}", source, dict(zip(systems, translations, strict=True)))


def passages_of_suite(name: str, part: str, examples: Sequence[Example], languages: Sequence[str]) -> list[Passage]:
    """Returns a passage for each distinct source, as plain text: a tokenised reference would give itself away."""
    given = style_of(sentence for example in examples for sentence in example.source)
    source, target = (restyler(language, given, Style()) for language in languages)
    distinct = {tuple(example.source): (number, example) for number, example in enumerate(examples, start=1)}
    return [
        Passage(
            name, f"{part} {number}", [*map(source, x.source)], {REFERENCE: [*map(target, x.right)]} if x.right else {}
        )
        for number, x in distinct.values()
    ]


def draw(name: str, passages: Iterable[Passage], count: int, seed: int) -> list[Passage]:
    """Returns a seeded sample of passages. It depends on the sources alone, so it stays when a system is added."""
    passages = list(passages)
    require(passages, f"{name} has no text to rate.")
    if len(passages) < count:
        _log.info(f"{name} has only {len(passages):,} passages, so all are taken.")
    return [passages[at] for at in sorted(random.Random(seed).sample(range(len(passages)), min(count, len(passages))))]


def translated(passages: Sequence[Passage], name: str, system: System) -> list[Passage]:
    """Adds the system's translation to each passage that has none of that name."""
    given = style_of(line for passage in passages for line in passage.source)
    there, back = restyler(system.languages[0], given, system.style), restyler(system.languages[1], system.style, given)
    found = iter(system.translate([[*map(there, x.source)] for x in passages if name not in x.translations]))
    return [
        x if name in x.translations else x._replace(translations=x.translations | {name: [*map(back, next(found))]})
        for x in passages
    ]
