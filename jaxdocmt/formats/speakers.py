"""Finds the speakers' names that open lines of subtitles, as in "Ada Byron: Good evening"."""

from collections import Counter
from collections.abc import Sequence

import regex

LEAD = regex.compile(r"(?:[-–—](?!\d)|>>|&gt;&gt;|#\s|[♪♫♬\s])*+")  # What may stand before a line's words.
_WORD = r"[\p{Lu}\p{Lo}][\p{L}\p{M}\d'’.-]{0,30}+"
_LABEL = regex.compile(
    rf"{LEAD.pattern}({_WORD}(?:,?\s(?:\p{{Ll}}{{2,3}}\s){{0,2}}{_WORD}){{0,3}}(?: #?\d{{1,3}}|_\d{{1,3}})?"
    r"(?: ?[(\[][^()\[\]]{1,40}[)\]])?)(?::(?:\s|$)|：)"
)


def label_of(text: str) -> str:
    """Returns the capitalised words before a colon at the start, which may be a name."""
    return str(match[1]) if (match := _LABEL.match(text)) else ""


def speakers_among(texts: Sequence[str]) -> set[str]:
    """One ordinary word, such as "Listen", counts as a name only if it comes again, or most lines have a label."""
    counts = Counter(filter(None, map(label_of, texts)))
    certain = {x for x, count in counts.items() if count > 1 or x.isupper() or (" " in x and not x[-1].isdigit())}
    is_transcript = len(counts) > 1 and counts.total() * 2 >= len(texts)
    return {*counts} if is_transcript else certain
