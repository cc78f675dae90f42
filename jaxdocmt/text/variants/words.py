"""Replaces words in a sentence, and keeps its capitals and spaces right."""

import difflib
import itertools
import operator
from typing import NamedTuple

import regex

LEAST_SHARED = 0.85  # Of two translations' words.
NEXT_WORDS = regex.compile(r"\w*(?:\W+\w+){0,2}[^\w\s]?")  # They are scored with a changed word, to show that it fits.
_OPENING = regex.compile(r"(?r)(?:^|[.!?:…]\s|[\"„“«¿¡])\W*\Z")
_VOWEL = regex.compile(r" [aeiouyhàâéèêîô]", regex.IGNORECASE)
_LETTERS = regex.compile(r"(\w+)")


class Variant(NamedTuple):
    """A sentence with other words in one place."""

    text: str
    stop: int  # Where they end.

    @property
    def opening(self) -> str:
        return self.text[: self.stop]


def opens_sentence(text: str, at: int) -> bool:
    """Whether any word would have a capital there."""
    return bool(_OPENING.match(text, 0, at)) or text.isupper()


def replaced(text: str, word: regex.Match[str], new: str) -> Variant:
    """Puts a word in the place of another. One that ends with an apostrophe has no space after it."""
    start, old, rest = word.start(), word[0], text[word.end() :]
    if text.isupper():
        new = new.upper()
    elif old[0].isupper() and opens_sentence(text, start):
        new = new[0].upper() + new[1:]
    if new.endswith("'"):
        rest = rest.lstrip()
    elif old.endswith("'"):
        rest = f" {rest}"
    return Variant(text[:start] + new + rest, start + len(new))


def fitting(words: list[str], rest: str) -> list[str]:
    """Returns the words that can stand before a text: before a vowel, "t'" takes the place of "te"."""
    elided = [word for word in words if word.endswith("'")]
    unfit = [x for x in words if x not in elided and f"{x[:-1]}'" in elided] if _VOWEL.match(rest) else elided
    return [word for word in words if word not in unfit]


def with_endings_of(text: str, others: list[str]) -> str | None:
    """Returns a text with the word endings of the first other translation that has nearly its words, if one has."""
    words = _LETTERS.split(text)
    for other in others:
        own, theirs = [*words], _LETTERS.split(other)
        for _, start, stop, their_start, their_stop in difflib.SequenceMatcher(
            None, words, theirs, False
        ).get_opcodes():
            for at, new in enumerate(theirs[their_start:their_stop], start):
                if stop - start == their_stop - their_start and _same_stem(words[at], new):
                    own[at] = new
        if difflib.SequenceMatcher(None, own[1::2], theirs[1::2], False).ratio() >= LEAST_SHARED:
            return "".join(own)
    return None


def _same_stem(one: str, other: str) -> bool:
    shared = sum(itertools.takewhile(bool, map(operator.eq, one, other)))
    return one.isalpha() and other.isalpha() and shared >= max(2, min(len(one), len(other)) / 2)
