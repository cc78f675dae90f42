"""Tells which of a system's two languages a sentence is in."""

import functools
from typing import Any

import regex

from jaxdocmt.text.languages import base_language

# By the number of words, from one up. Chosen on the dev sets in docs/translating.md.
LEAST_CONFIDENCE = (0.95, 0.95, 0.95, 0.8, 0.8, 0.7)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'’-]*")


def is_in(language: str, text: str, *, rather_than: str, least: float | None = None) -> bool:
    """Whether the text is in that language, clearly or with the `least` confidence. Never, if one is unknown."""
    identifier, words = _identifier(base_language(language), base_language(rather_than)), _WORD.findall(text)
    if not identifier or not words:
        return False
    detector, wanted = identifier
    least, of_common = (least, least / 2) if least else (LEAST_CONFIDENCE[: len(words)][-1], 0.5)
    if detector.compute_language_confidence(" ".join(words), wanted) < least:
        return False
    # Names are no evidence: "Angela Merkel visits Düsseldorf" is English.
    common = [word for word in words if not word[0].isupper()]
    return not common or bool(detector.compute_language_confidence(" ".join(common), wanted) > of_common)


@functools.cache
def _identifier(language: str, other: str) -> tuple[Any, Any] | None:
    import lingua  # Only the guard needs it.

    known = {x.iso_code_639_1.name.lower(): x for x in lingua.Language.all()} | {"no": lingua.Language.BOKMAL}
    if language == other or not {language, other} <= known.keys():
        return None
    return lingua.LanguageDetectorBuilder.from_languages(known[language], known[other]).build(), known[language]
