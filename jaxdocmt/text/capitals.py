"""Text in capitals, which a model has rarely seen, is read in sentence case."""

import regex

from jaxdocmt.text.markup.stand_ins import STAND_IN

_LOWERED = regex.compile(rf"({STAND_IN}|\bI\b)|\p{{Lu}}")
_OPENING = regex.compile(r"(?:^|[.!?]\s)\P{L}{0,5}\K\p{Ll}")


def in_capitals(text: str) -> bool:
    """A script without case, with an acronym in it, is not."""
    return bool(regex.search(r"\p{Lu}{2}", text)) and not regex.search(r"[^\P{L}\p{Lu}ß]", text)


def in_sentence_case(text: str) -> str:
    lowered = _LOWERED.sub(lambda match: match[1] or match[0].replace("İ", "I").lower(), text)
    return str(_OPENING.sub(lambda match: match[0].upper(), lowered))
