"""Faults of a translation that show in its text alone."""

import regex

from jaxdocmt.text.numbers import numbers_differ
from jaxdocmt.text.sentences import content_length

# These three were chosen on the odd rows of the set in docs/hallucinations.md.
REPEATED_RUN, MOST_REPETITION, SHORTEST_SHARE = 8, 0.15, 0.55
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


def symptoms(source: str, target: str) -> list[str]:
    found = {
        "repetition": repetition(source, target) > MOST_REPETITION,
        "omission": content_length(target) < SHORTEST_SHARE * content_length(source) or (source and not target),
        "copied_source": _copies(source, target),
        "changed_numbers": numbers_differ(source, target),
    }
    return [name for name, present in found.items() if present]


def repetition(source: str, target: str) -> float:
    """How much more of the target than of the source is runs of characters that stood in it before, from 0 to 1."""

    def share(text: str) -> float:
        runs = [text[at : at + REPEATED_RUN] for at in range(len(text) - REPEATED_RUN + 1)]
        return 1 - len(set(runs)) / len(runs) if runs else 0

    return max(0, share(target.casefold()) - share(source.casefold()))


def _copies(source: str, target: str) -> bool:
    """Names are rightly copied, so words with a capital are not counted."""
    words, read = [word for word in _WORD.findall(target) if not word.istitle()], set(_WORD.findall(source))
    copied = [word for word in words if word in read]
    return sum(map(len, copied)) >= max(10, 0.8 * sum(map(len, words)))
