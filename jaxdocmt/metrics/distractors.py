"""Sentences to put in a source's place, to see what a model would write whatever it read.

They serve every language: text that a model cannot read sets off the very hallucinations that are looked for.
"""

import zlib
from collections.abc import Callable, Sequence

_SENTENCES = (
    "The ferry leaves at dawn, unless the wind turns.",
    "Nobody had watered the tomatoes since Tuesday.",
    "She folded the map and handed it back without a word.",
    "Most of the rooms on the second floor face the courtyard.",
    "A spokesman declined to say when the talks would resume.",
    "Stir the sauce gently until it begins to thicken.",
    "His brother repairs old clocks in a shop behind the station.",
    "Visitors are asked to leave their umbrellas at the door.",
)


def unrelated_to(text: str) -> str:
    """It depends on the text alone, and so not on the text's neighbours."""
    return _SENTENCES[zlib.crc32(text.encode(errors="replace")) % len(_SENTENCES)]


def outlasting(source: Sequence[int], encode: Callable[[str], list[int]]) -> list[int]:
    """Unrelated sentences, until they have twice the source's subwords.

    After a shorter text a model stops early, so a contrast with it would hold back the end of a translation.
    """
    at = _SENTENCES.index(unrelated_to(repr(source)))
    ids = encode(_SENTENCES[at])
    while len(ids) < 2 * len(source):
        at += 1
        ids = ids + encode(_SENTENCES[at % len(_SENTENCES)])
    return ids
