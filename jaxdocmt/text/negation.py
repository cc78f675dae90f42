"""Finds a sentence's negations, and says the sentence without each."""

import functools
import tomllib
from pathlib import Path
from typing import NamedTuple

import regex

from jaxdocmt.text.languages import base_language

FARTHEST_PARTNER = 2  # Words between two that make one negation, as ne and pas do.


class Negation(NamedTuple):
    words: str
    opposite: str  # The sentence without it.


def negations(sentence: str, language: str) -> list[Negation]:
    """Returns none for a language that `negations.toml` lacks."""
    found = dict[int, tuple[int, str]]()
    for pattern, affirmative in _patterns().get(base_language(language), ()):
        for match in pattern.finditer(sentence):
            found.setdefault(match.start(), (match.end(), match.expand(affirmative)))
    groups = list[list[int]]()
    for start in sorted(found):
        between = sentence[found[groups[-1][-1]][0] : start] if groups else "."
        if len(between.split()) > FARTHEST_PARTNER or regex.search(r"[.,;:!?]", between):
            groups.append([])
        groups[-1].append(start)

    def without(starts: list[int]) -> Negation:
        text = sentence
        for start in reversed(starts):
            text = text[:start] + found[start][1] + text[found[start][0] :]
        text = regex.sub(r" (?=[.,])", "", " ".join(text.split())).lstrip(", ")
        opposite = text[:1].upper() + text[1:] if sentence[0].isupper() else text
        return Negation(sentence[starts[0] : found[starts[-1]][0]], opposite)

    return [*map(without, groups)]


@functools.cache
def _patterns() -> dict[str, list[tuple[regex.Pattern[str], str]]]:
    tables = tomllib.loads(Path(__file__).with_name("negations.toml").read_text(encoding="utf-8"))
    return {
        language: [(regex.compile(rf"(?i)\b(?:{word})(?:(?<!\w)|(?![\w-]))"), other) for word, other in table.items()]
        for language, table in tables.items()
    }
