"""How alike two texts are: two translations of one sentence, or a translation and its source."""

from collections.abc import Callable

import regex

# Chosen on the dev sets in docs/pretrained.md. Tighter ones also turn away the pronouns that context puts right.
MOST_STRETCH, LEAST_CHRF = 1.28, 40
COPIED_SHARE, FEWEST_COPIED_LETTERS = 0.8, 10
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_WORD = regex.compile(r"\p{L}(?:\S*\p{L})?")  # An address is one word.


def resemble(one: str, other: str) -> bool:
    """Whether two translations differ only as much as context should make them."""
    from sacrebleu.metrics import CHRF  # Slow to import.

    shorter, longer = sorted(10 + len(text) for text in (one, other))  # Short lines vary most.
    chrf = min(CHRF().sentence_score(text, [reference]).score for text, reference in ((one, other), (other, one)))
    # Sind Sie müde? and Bist du müde? share few letters.
    same_shape = len(one.split()) == len(other.split()) and any(map(str.__eq__, one.split(), other.split()))
    return longer <= MOST_STRETCH * shorter and (chrf >= LEAST_CHRF or same_shape)


def untranslated(source: str, target: str) -> bool:
    """Whether most of the source's words are in the target, and not only names. It finds short copies too."""
    words, copied = _shared_words(source, target, _WORD, str.casefold)
    return len(copied) >= COPIED_SHARE * len(words) and not all(word[0].isupper() for word in copied)


def mostly_copied(source: str, target: str) -> bool:
    """Whether most of the target's letters, names aside, are in words of the source. Stored results count by this."""
    words, copied = _shared_words(target, source, _LETTERS, str)
    total, shared = (sum(len(word) for word in own if not word.istitle()) for own in (words, copied))
    return shared >= max(FEWEST_COPIED_LETTERS, COPIED_SHARE * total)


def _shared_words(
    text: str, other: str, word: regex.Pattern[str], fold: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    """Returns a text's words, and those of them that the other text has too, once both are folded."""
    words, others = word.findall(text), set(word.findall(fold(other)))
    return words, [each for each in words if fold(each) in others]
