"""Finds the character that a model meant where it wrote its unknown token.

T5's vocabulary has ä but no Ä, so it writes its unknown token for the Ä of Ärzte. A word of the source may show the
character. Otherwise each letter that could stand there is put in a form that the model can read, to be scored.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex
from anyascii import anyascii

from jaxdocmt.text.languages import base_language

UNWRITTEN = "\N{REPLACEMENT CHARACTER}"  # What a vocabulary decodes its unknown token to.
# The letters beyond ASCII in a language's own words, the commonest first.
_LETTERS = {
    "ca": "óàéíèòçúïü", "cs": "íáěéřýčžšůúňťďó", "da": "åøæé", "de": "üäöß", "en": "éï", "es": "óíáéñúü",
    "et": "äõüöšž", "fi": "äö", "fr": "éàèêçôîùâûœïë", "hr": "čšžćđ", "hu": "éáöőóíüúű", "is": "ðáíþóæúéöý",
    "it": "èàùòìé", "lt": "ėšųįžąūčę", "lv": "āīēšūņļžķģč", "nb": "åøæé", "nl": "ëéïèöü", "no": "åøæé",
    "pl": "łęążóśćńź", "pt": "ãçéáíóêõúàâô", "ro": "ăîțșâ", "sk": "áíýčžéúšťľôňďóäĺŕ", "sl": "čšž", "sv": "äåöé",
    "tr": "ıüşçğöâ",
}  # fmt: skip
_WORD = regex.compile(rf"[\p{{L}}\p{{M}}{UNWRITTEN}]+")
_FOLLOWING = regex.compile(r"\S*(?: \S+)?")  # What a letter's score is taken from: its word, and the next.


class Gap(NamedTuple):
    """The place of one unknown token, with the characters that it may be and the text that the model reads for each."""

    at: int
    readings: dict[str, str]


def with_source_words(translation: str, source: str) -> str:
    """Returns the translation with the source's word for each that is that word but for unknown tokens."""
    words = dict.fromkeys(_WORD.findall(source)) if UNWRITTEN in translation else {}

    def spelled(match: regex.Match[str]) -> str:
        pattern = regex.escape(match[0]).replace(UNWRITTEN, r"[^\x00-\x7f]{1,3}")
        known = (word for word in words if match[0].strip(UNWRITTEN) and regex.fullmatch(pattern, word))
        return next(known, match[0]) if UNWRITTEN in match[0] else str(match[0])

    return str(_WORD.sub(spelled, translation)) if words else translation


def gaps(translation: str, language: str, lacks: Callable[[str], bool]) -> Iterator[Gap]:
    """Yields each unknown token. One for which the language has no character gets no readings."""
    for match in regex.finditer(UNWRITTEN, translation):
        letters = _LETTERS.get(base_language(language), "")
        before, after = translation[: match.start()], translation[match.end() :]
        opens_word = not before[-1:].isalpha()
        in_capitals = before[-2:].isupper() and after[:1].isupper()
        choices = [*letters.upper()] if in_capitals else [*letters.upper() * opens_word, *letters]
        if opens_word and regex.match("[^‚‘]+‘", after) and "‚" not in before:
            choices = ["‚"]
        before, after = (x.replace(UNWRITTEN, "") for x in (before, _FOLLOWING.match(after)[0]))
        readable = {x: anyascii(x).lower() if lacks(x.lower()) else x.lower() for x in choices if lacks(x)}
        yield Gap(match.start(), {x: before + read + after for x, read in readable.items()})


def filled(translation: str, characters: dict[int, str]) -> str:
    """Returns the translation with each unknown token replaced by the character for its place, or else left out."""
    text = regex.sub(UNWRITTEN, lambda match: characters.get(match.start(), ""), translation)
    return " ".join(filter(None, text.split(" "))) if text != translation else translation
