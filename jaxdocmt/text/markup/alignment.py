"""Finds where a phrase stands in a translation, though it may be inflected or reworded."""

import functools
import unicodedata
from collections.abc import Callable, Iterable

import regex

from jaxdocmt.text.markup.placeholders import UNSPACED

MOST_WORDS, FARTHEST = 40, 400  # Of a phrase; and in characters from where it is expected.
LEAST_LIKENESS = 0.45
WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[\w--[{UNSPACED}]]+", regex.V1)

Interval = tuple[int, int]


def locate(phrases: Iterable[str], text: str, expected: int, allowed: Callable[[Interval], bool]) -> Interval | None:
    """The run of words with most character trigrams in common with any of the phrases. Of equals, the nearest."""
    best, found = LEAST_LIKENESS, None
    for phrase in phrases:
        sought = WORD.findall(phrase)
        if not 0 < len(sought) <= MOST_WORDS:
            continue
        wanted = set().union(*map(_trigrams, sought))
        start, stop = max(0, expected - FARTHEST), expected + len(phrase) + FARTHEST
        # The first and last words in reach may be parts of words.
        words = [*WORD.finditer(text, start, stop)][start > 0 : -1 if stop < len(text) else None]
        trigrams = [_trigrams(word[0]) for word in words]
        for first in (first for first, own in enumerate(trigrams) if own & wanted):
            held: set[str] = set()
            for last in range(first, min(len(words), first + 2 + 3 * len(sought) // 2)):
                held |= trigrams[last]
                interval = words[first].start(), words[last].end()
                likeness = 2 * len(held & wanted) / (len(held) + len(wanted))
                if (score := likeness - 0.05 * abs(interval[0] - expected) / FARTHEST) > best and allowed(interval):
                    best, found = score, interval
    return found


@functools.lru_cache(maxsize=10_000)
def _trigrams(word: str) -> frozenset[str]:
    """Accents are left out, since inflection changes them: muß, müssen."""
    padded = " {} ".format(regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.casefold())))
    return frozenset(padded[at : at + 3] for at in range(len(padded) - 2))
