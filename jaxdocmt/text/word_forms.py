"""Makes a sentence inconsistent in the ways that another translation of it is, and in no others."""

import difflib
from collections.abc import Callable

import regex

_WORD = regex.compile(r"(\p{L}[\p{L}\p{M}]*)")
SHORTEST_STEM, LEAST_LIKENESS = 3, 0.6


def with_variants(sentence: str, other: str, register_of: Callable[[str], int] = lambda word: 0) -> str:
    """Returns the sentence with those words replaced of which `other` has another form, spelling or register.

    `register_of` gives a word's register, such as that of a form of address, or 0 if it has none.
    """
    pieces, offered = _WORD.split(sentence), _WORD.findall(other)
    own, theirs = ({word.casefold() for word in words} for words in (pieces[1::2], offered))
    offered = [word for word in offered if word.casefold() not in own]

    def likeness(word: str, variant: str) -> float:
        word, variant = word.casefold(), variant.casefold()
        ratio = difflib.SequenceMatcher(None, word, variant).ratio()
        if register_of(word) and register_of(variant) not in (0, register_of(word)):  # Pronouns share no letters.
            return LEAST_LIKENESS + (ratio + min(len(word), len(variant)) / max(len(word), len(variant))) / 4
        long_enough = word[:SHORTEST_STEM] == variant[:SHORTEST_STEM] or len(word) > SHORTEST_STEM + 1
        return ratio if long_enough and word[0] == variant[0] else 0

    for at in range(1, len(pieces), 2):
        word = pieces[at]
        if word.casefold() not in theirs and offered:
            best, variant = max((likeness(word, variant), variant) for variant in offered)
            if best >= LEAST_LIKENESS:
                offered.remove(variant)
                pieces[at] = (variant[0].upper() if word[0].isupper() else variant[0].lower()) + variant[1:]
    return "".join(pieces)
