"""Text in capitals, which a model has rarely seen, is read in sentence case. Its translation is put in capitals."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import regex

from jaxdocmt.text.acronyms import acronyms_in
from jaxdocmt.text.languages import base_language
from jaxdocmt.text.markup.stand_ins import find_stand_ins

_DOTTED_I = {"tr", "az"}  # Their i has the capital İ, and their I is the capital of ı.
_OPENING = regex.compile(r"(?:^|[.!?]\s)\P{L}{0,5}\K\p{Ll}")


class SentenceCase(NamedTuple):
    text: str
    acronyms: set[str]
    has_words: bool  # Besides its acronyms.


def in_capitals(text: str) -> bool:
    """Whether all of a text's letters are capitals. A script without case, with an acronym in it, is not."""
    return bool(regex.search(r"\p{Lu}{2}", text)) and not regex.search(r"[^\P{L}\p{Lu}ß]", text)


def in_sentence_case(text: str, language: str, cost: Callable[[str], int] = lambda _: 1) -> SentenceCase:
    """Acronyms and stand-ins stay in capitals. `cost` counts a word's subwords, if there is a vocabulary."""
    language = base_language(language)
    acronyms = acronyms_in(text, language, cost)
    kept = [*acronyms, *(x.span() for x in find_stand_ins(text))]
    kept += [x.span() for x in regex.finditer(r"\bI\b", text) if language == "en"]
    pieces, words, done = [], "", 0
    for start, stop in [*sorted(kept), (len(text), len(text))]:
        pieces += [_lower(text[done:start], language), text[max(start, done) : stop]]
        words, done = words + pieces[-2], max(done, stop)
    opened = _OPENING.sub(lambda match: _upper(match[0], language), "".join(pieces))
    return SentenceCase(opened, {text[start:stop] for start, stop in acronyms}, any(map(str.isalpha, words)))


def to_capitals(text: str, language: str) -> str:
    """Returns the text in capitals, by its language's own rules."""
    text = _upper(text, base_language(language))
    if base_language(language) == "el":  # Greek capitals take no accent.
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).replace("\u0301", ""))
    return text


def _upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in _DOTTED_I else text).upper()


def _lower(text: str, language: str) -> str:
    return (text.replace("I", "ı") if language in _DOTTED_I else text).replace("İ", "i").lower()
