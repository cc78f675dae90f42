"""Tells which of a few languages a text is in."""

import functools
from collections.abc import Sequence
from typing import Any

import regex

from jaxdocmt.text.languages import base_language

# By the number of words, from one up. Chosen on the dev sets in docs/translating.md.
LEAST_CONFIDENCE = (0.95, 0.95, 0.95, 0.8, 0.8, 0.7)
# Trigrams alone settle nine lines in ten, and so spare a short job the half second in which the full models load.
LEAST_ROUGH_CONFIDENCE = 0.2
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'’-]*")


def is_in(language: str, text: str, *, rather_than: str, least: float | None = None) -> bool:
    """Whether the text is in that language, clearly or with the `least` confidence. Never, if one is unknown."""
    pair, words = (base_language(language), base_language(rather_than)), _WORD.findall(text)
    least, of_common = (least, least / 2) if least else (LEAST_CONFIDENCE[: len(words) or 1][-1], 0.5)
    if _confidence(pair, words, rough=True) < LEAST_ROUGH_CONFIDENCE or _confidence(pair, words) < least:
        return False
    # Names are no evidence: "Angela Merkel visits Düsseldorf" is English.
    common = [word for word in words if not word[0].isupper()]
    return not common or _confidence(pair, common) > of_common


def confidences(text: str, languages: Sequence[str]) -> list[tuple[str, float]]:
    """Returns the languages, likeliest first, with confidences that add up to 1 at most. An unknown one gets 0."""
    known = {x: _known().get(base_language(x)) for x in languages}
    own = frozenset(filter(None, known.values()))
    found = {x.language: x.value for x in _detector(own, False).compute_language_confidence_values(text)} if own else {}
    return sorted(((x, float(found.get(known[x], 0))) for x in languages), key=lambda pair: -pair[1])


def _confidence(pair: tuple[str, str], words: list[str], rough: bool = False) -> float:
    """Returns the confidence in the first of two languages, which is 0 if either is unknown."""
    if not words or not (identifier := _identifier(*pair, rough)):
        return 0
    detector, wanted = identifier
    return float(detector.compute_language_confidence(" ".join(words), wanted))


@functools.cache
def _identifier(language: str, other: str, rough: bool) -> tuple[Any, Any] | None:
    known = _known()
    if language == other or not {language, other} <= known.keys():
        return None
    return _detector(frozenset([known[language], known[other]]), rough), known[language]


@functools.cache
def _known() -> dict[str, Any]:
    import lingua  # Few commands need it.

    return {x.iso_code_639_1.name.lower(): x for x in lingua.Language.all()} | {"no": lingua.Language.BOKMAL}


@functools.cache
def _detector(languages: frozenset[Any], rough: bool) -> Any:
    import lingua

    builder = lingua.LanguageDetectorBuilder.from_languages(*languages)
    return (builder.with_low_accuracy_mode() if rough else builder).build()
