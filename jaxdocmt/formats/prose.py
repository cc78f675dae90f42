"""Plain text in paragraphs, which may be hard-wrapped."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from jaxdocmt.formats.parts import Part, Segment, Source, Splice, lines_of, spliced
from jaxdocmt.text.markup.marks import TAG, Marked, plain
from jaxdocmt.text.sentences import has_letters, join_lines

WIDEST_WRAP, NARROWEST_WRAP = 120, 60  # A longer line is a whole paragraph.
_KEPT_SPACE = "\ufdd0"  # No character, so no text has it.
_LEAD = re.compile(r"(\s*(?:> ?)*)((?:[-*+•–]|\d{1,3}[.)])\s+)?")

Lines = list[tuple[int, re.Match[str]]]


def read_prose(source: Source) -> Iterator[Part]:
    text = source.text()
    paragraphs = _paragraphs(text)
    segments = [Segment([join_lines(x[1][len(_lead(x)[0]) :] for _, x in own)], own[0][0]) for own in paragraphs]

    def write(translations: Sequence[Marked]) -> str:
        rows = zip(paragraphs, segments, translations, strict=True)
        return spliced(text, [_wrapped(own, plain(y), source) for own, x, y in rows if y is not x.content])

    yield Part(segments, write)


def _lead(line: re.Match[str]) -> re.Match[str]:
    return next(_LEAD.finditer(line[1]))


def _paragraphs(text: str) -> list[Lines]:
    paragraphs: list[Lines] = []
    for number, line in enumerate(lines_of(text), start=1):
        if not any(map(str.isalnum, line[1])):  # Blank, or a rule.
            continue
        if paragraphs and paragraphs[-1][-1][0] == number - 1 and _continues(paragraphs[-1][-1][1], line):
            paragraphs[-1].append((number, line))
        else:
            paragraphs.append([(number, line)])
    return [own for own in paragraphs if any(has_letters(line[1]) for _, line in own)]


def _continues(before: re.Match[str], line: re.Match[str]) -> bool:
    """Whether a line belongs to the paragraph of the line before. A bullet or an indent opens a new one."""
    lead, earlier = _lead(line), _lead(before)
    return not lead[2] and len(lead[1]) <= len(earlier[0]) and len(before[1].rstrip()) <= WIDEST_WRAP


def _wrapped(paragraph: Lines, translation: str, source: Source) -> Splice:
    first, last = paragraph[0][1], paragraph[-1][1]
    lines = [_lead(first)[0] + translation]
    if len(paragraph) > 1:
        lines = textwrap.wrap(
            re.sub(TAG, lambda tag: tag[0].replace(" ", _KEPT_SPACE), translation),
            max(NARROWEST_WRAP, *(len(line[1].rstrip()) for _, line in paragraph)),
            initial_indent=_lead(first)[0],
            subsequent_indent=_lead(last)[0],
            break_long_words=False,
            break_on_hyphens=False,
        )
    return Splice(first.start(), last.end(1), source.saved.newline.join(lines).replace(_KEPT_SPACE, " "))
