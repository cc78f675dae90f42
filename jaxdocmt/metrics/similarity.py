"""Whether context has led a translation astray: far from the sentence's own, or into a copy of the source."""

import regex
from sacrebleu.metrics import CHRF

# Chosen on the dev sets in docs/pretrained.md. Tighter ones also turn away the pronouns that context puts right.
MOST_STRETCH, LEAST_CHRF = 1.28, 40
COPIED_SHARE = 0.8
_WORD = regex.compile(r"\p{L}(?:\S*\p{L})?")  # An address is one word.


def resemble(one: str, other: str) -> bool:
    """Whether two translations differ only as much as context should make them."""
    shorter, longer = sorted(10 + len(text) for text in (one, other))  # Short lines vary most.
    chrf = min(CHRF().sentence_score(text, [reference]).score for text, reference in ((one, other), (other, one)))
    # Sind Sie müde? and Bist du müde? share few letters.
    same_shape = len(one.split()) == len(other.split()) and any(map(str.__eq__, one.split(), other.split()))
    return longer <= MOST_STRETCH * shorter and (chrf >= LEAST_CHRF or same_shape)


def untranslated(source: str, target: str) -> bool:
    """Unlike `check`'s symptom, it finds short copies, and is not swayed by one long word that both languages have."""
    words, written = _WORD.findall(source), set(_WORD.findall(target.casefold()))
    copied = [word for word in words if word.casefold() in written]
    only_names = all(word[0].isupper() for word in copied)
    return len(copied) >= COPIED_SHARE * len(words) and not only_names
