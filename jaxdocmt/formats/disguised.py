"""Notices a file that is read as lines of text but holds another format, whose markup would be scored as words."""

import itertools
from collections.abc import Iterable, Iterator

import regex

from jaxdocmt.errors import UserError

SAMPLE_LINES = 200
_ANY_LINE, _MOST_LINES = 0.0, 0.8
# What a line of each format has, the share of lines above which that decides, and the format's name.
_SIGNS = [
    (r"^WEBVTT", _ANY_LINE, "vtt"),
    (r"^\d+:\d\d[\d:,.]* *--> *\d+:\d\d", _ANY_LINE, "srt"),
    (r"^<(?:src|ref|tst)set\b", _ANY_LINE, "sgml"),
    (r"^<(?:\?xml |xliff\b|tmx\b|dataset\b)", _ANY_LINE, "xml"),
    (r"^\d+ \|\|\| ", _MOST_LINES, "nbest"),
    (r'^\{ *"[^"]+" *:.*\}$', _MOST_LINES, "jsonl"),
    (r"\t", _MOST_LINES, "tsv"),
    (r'[\p{Latin}\p{Cyrillic}\d.!?"。][,;]"?\p{L}|^"[^"]*"[,;]"', _MOST_LINES, "csv"),  # Prose has a space there.
]


def plain_lines(lines: Iterable[str], name: str, flag: str) -> Iterator[str]:
    """Yields the lines, unless the first of them show another format. `flag` is the one that names the format."""
    lines = iter(lines)
    opening = [*itertools.islice(lines, SAMPLE_LINES)]
    sample = [line.strip() for line in opening if line.strip()]
    for pattern, share, format in _SIGNS:
        if sum(bool(regex.search(pattern, line)) for line in sample) > share * len(sample):
            problem = (
                "an n-best list. Choose from it with `jaxdocmt rerank`"
                if format == "nbest"
                else f"{format.upper()}, not lines of text. Give {flag}={format}"
            )
            raise UserError(f"{name} seems to be {problem}.\nTo score its lines as they are, give {flag}=lines.")
    yield from itertools.chain(opening, lines)
